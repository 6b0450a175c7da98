"""A selection and a ranking of columns in the terminal."""

import math
from typing import Any

import pandas as pd

from automl_bench.data.wording import counted, listed
from automl_bench.report.text import console, print_json, print_table, say
from automl_bench.report.verdict import with_interval
from automl_bench.selection.result import PathStep, Selection

BAR_WIDTH = 20


def print_selection(selection: Selection, format: str) -> None:
    if format == "json":
        print_json(selection)
    elif format == "csv":
        print_table([vars(step) for step in selection.path], format)
    else:
        direction = "higher" if selection.greater_is_better else "lower"
        how = f"{selection.method} with {selection.model}; {selection.criterion}, {direction} is better"
        say(f"{selection.name}: {how}", format, "bold")
        styles = ["bold green" if step.chosen else "" for step in selection.path]
        print_table([_step_cells(step, selection.criterion) for step in selection.path], format, styles)
        say("These scores guided the search, so they flatter it.", format, "dim")
    count, chosen = counted(len(selection.stability), "column"), ", ".join(selection.selected) or "none"
    say(f"Chose {len(selection.selected)} of {count}: {chosen}", format, "bold")
    scores = f"{with_interval(selection.expected)}; with all columns, {with_interval(selection.all_columns)}"
    say(f"On rows that the selection never saw, {selection.metric} is {scores}.", format)
    if selection.folds > 1:
        say(_stability(selection), format)


def print_ranking(ranking: pd.DataFrame, format: str) -> None:
    records = ranking.to_dict("records")
    if format == "json":
        print_json({"features": records, **ranking.attrs})
        return
    say(f"Importance, with a 95% interval: {ranking.attrs['measure']}", format, "bold")
    if format == "table" and console().encoding == "utf-8" and (largest := ranking["importance"].max()) > 0:
        for record in records:
            record[""] = "█" * round(BAR_WIDTH * record["importance"] / largest)
    print_table(records, format, ("dim" if record["low"] <= 0 else "" for record in records))


def _step_cells(step: PathStep, criterion: str) -> dict[str, Any]:
    moves = {"add": step.added, "drop": step.dropped}
    changes = [f"{verb} {listed(names)}" for verb, names in moves.items() if names]
    spread = {} if criterion in {"aic", "bic"} else {"std. error": step.error}
    return {
        "features": step.features,
        criterion: f"{step.score:,.2f}" if not spread and math.isfinite(step.score) else step.score,
        **spread,
        "step": "; ".join(changes) or "start",
        "chosen": "yes" if step.chosen else "",
    }


def _stability(selection: Selection) -> str:
    """The columns by how many folds chose them. Selected columns are named even if no fold did."""
    by_votes: dict[int, list[str]] = {}
    for name, share in selection.stability.items():
        if share or name in selection.selected:
            by_votes.setdefault(round(share * selection.folds), []).append(name)
    parts = [f"{votes} chose {listed(names)}" for votes, names in sorted(by_votes.items(), reverse=True)]
    return f"Stability: of {counted(selection.folds, 'fold')}, {'; '.join(parts) or 'none chose any column'}."
