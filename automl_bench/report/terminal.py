"""The leaderboard for people: in the terminal, as Markdown or as LaTeX."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from automl_bench.analysis.result import Result
from automl_bench.report import documents
from automl_bench.report.text import Record, difference, number, print_json, print_table, say
from automl_bench.store.schema import ENSEMBLE

MAX_PAIRS_LISTED = 12


def print_run(folder: Path, results: Sequence[Result], format: str, metrics: Sequence[str] = ()) -> None:
    document = documents.run_document(folder, results, metrics)
    if format == "json":
        print_json(document)
    elif format == "csv":
        print_table(documents.leaderboard_records(results, metrics), format)
    for dataset in document["datasets"]:
        if format in {"json", "csv"}:
            say(dataset["verdict"], format)
        else:
            _print_dataset(dataset, format, metrics)
    if document.get("ranking") and format not in {"json", "csv"}:
        _print_ranking(document, format)


def _print_dataset(dataset: dict[str, Any], format: str, metrics: Sequence[str]) -> None:
    rows, chosen = dataset["leaderboard"], dataset["best"]
    if rows:
        direction = "higher" if dataset["greater_is_better"] else "lower"
        unfinished = "" if dataset["finished"] else ", unfinished"
        say(f"{dataset['name']}: {dataset['metric']}, {direction} is better{unfinished}", format, "bold")
        nested = any(row["nested"] is not None for row in rows)
        styles = ["bold green" if row["model"] == chosen else "" if row["tied"] else "dim" for row in rows]
        print_table([_cells(row, rows[0], chosen, metrics, nested) for row in rows], format, styles)
    for line in _footnotes(rows):
        say(line, format, "dim")
    say(dataset["verdict"], format, "bold")
    if format == "table":
        print()


def _cells(row: Record, best: Record, chosen: str, metrics: Sequence[str], nested: bool) -> dict[str, Any]:
    scored = row["status"] == "ok"
    cells = {
        "model": row["model"],
        "adjusted": row["adjusted"],
        "95% interval": _span(number(row["low"], 3), number(row["high"], 3)) if scored else row["status"],
        **({"nested": row["nested"]} if nested else {}),
    }
    if len(metrics) > 1:
        return cells | {name: row[name] for name in metrics[1:] if name in row}
    return cells | {
        "CV": row["score"],
        "gain": None if row["gain"] is None else difference(row["gain"], best["adjusted"]),
        "tied": "chosen" if row["model"] == chosen else "best" if row is best and scored else row["tied"],
        "trials": row["trials"] if row["model"] != ENSEMBLE else None,
        "time": f"{row['seconds']:.1f}s",
    }


def _span(low: str, high: str) -> str:
    """An interval. A negative one is written with "to", because a dash beside a minus sign is misread."""
    return f"{low} to {high}" if low.startswith("-") else f"{low}–{high}"


def _footnotes(rows: list[dict[str, Any]]) -> list[str]:
    lines = []
    by_reason: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        if row["model"] == ENSEMBLE and row["params"]:
            members = (f"{weight:.0%} {name}" for name, weight in row["params"].items())
            lines.append(f"ensemble = {' + '.join(members)}")
        if row["error"]:
            some_failed = f"{row['failed_trials']} of {row['trials']} trials failed"
            what = some_failed if row["status"] == "ok" else row["status"]
            by_reason.setdefault((what, row["error"]), []).append(row["model"])
    lines += [f"{', '.join(models)}: {what}: {reason}" for (what, reason), models in by_reason.items()]
    if sampled := [f"{row['model']} {row['sampled_rows']:,}" for row in rows if row["sampled_rows"]]:
        lines.append(f"Fitted on a sample of the rows: {', '.join(sampled)}")
    return lines


def _print_ranking(document: dict[str, Any], format: str) -> None:
    say("Across data sets", format, "bold")
    records = [
        {
            "model": rank["model"],
            "rank": None if rank["mean_rank"] is None else f"{rank['mean_rank']:.1f}",
            "Elo": round(rank["elo"]),
            "95% interval": _span(f"{rank['elo_low']:.0f}", f"{rank['elo_high']:.0f}"),
            "wins": rank["wins"],
            "time": f"{rank['seconds']:.1f}s",
            "default: Elo": None if rank["default_elo"] is None else round(rank["default_elo"]),
            "default: time": None if rank["default_seconds"] is None else f"{rank['default_seconds']:.1f}s",
        }
        for rank in (*document["ranking"], *document["references"])
    ]
    print_table(records, format, ("" if record["rank"] else "dim" for record in records))
    for note in document["notes"]:
        say(note, format)
    tested = document["significance"]["pairs"]
    if pairs := [f"{pair['better']} > {pair['worse']}" for pair in tested if pair["significant"]]:
        more = ", ..." if pairs[MAX_PAIRS_LISTED:] else ""
        say(f"Significant: {', '.join(pairs[:MAX_PAIRS_LISTED])}{more}", format)
