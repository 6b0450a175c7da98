"""A run as plain records: the JSON document, and the rows of the CSV files and DataFrames."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from automl_bench.analysis.result import Result
from automl_bench.contract import Metric
from automl_bench.report.verdict import verdict

Metrics = Sequence[Metric | str]


def metric_list(metric: Metric | str | Metrics | None) -> Metrics:
    if isinstance(metric, str):
        return [name.strip() for name in metric.split(",")]
    return [metric] if isinstance(metric, Metric) else metric or []


def metrics_for(result: Result, metrics: Metrics, alone: bool) -> Metrics:
    """In a suite of mixed tasks, a data set keeps its own metric where those asked for do not apply."""
    if alone:
        return metrics
    plugins = (
        result.registry.get("metric", metric) if isinstance(metric, str) else metric for metric in metrics
    )
    return [metric for metric in plugins if result.record.task in metric.tasks]


def run_document(folder: Path, results: Sequence[Result], metrics: Metrics = ()) -> dict[str, Any]:
    alone = len(results) == 1
    document: dict[str, Any] = {
        "run": str(folder),
        "datasets": [_dataset(result, metrics_for(result, metrics, alone)) for result in results],
    }
    if not alone:
        from automl_bench.analysis.ranking import rank_across

        leaderboards = [result.leaderboard(*metrics_for(result, metrics, alone)[:1]) for result in results]
        ranking = rank_across(results, leaderboards)
        document["ranking"] = [asdict(rank) for rank in ranking.ranks] if ranking else []
        if ranking:
            document["references"] = [asdict(rank) for rank in ranking.references]
            document["significance"] = {
                "friedman_p": ranking.friedman_p,
                "pairs": list(map(asdict, ranking.pairs)),
            }
            document["notes"] = ranking.notes
    return document


def leaderboard_records(results: Sequence[Result], metrics: Metrics = ()) -> list[dict[str, Any]]:
    alone = len(results) == 1
    return [
        ({} if alone else {"dataset": result.record.name}) | row
        for result in results
        for row in _rows(result, metrics_for(result, metrics, alone))
    ]


def trial_records(results: Sequence[Result], folds: bool) -> list[dict[str, Any]]:
    """Tidy rows: one per trial, or one per trial and fold. A failure keeps a row either way."""
    records = []
    for result in results:
        for trial in result.dataset.trials.values():
            head = {
                "dataset": result.record.name,
                "model": trial.model,
                "trial": trial.number,
                "status": trial.status,
            }
            tail = {
                "metric": result.record.metric,
                "params": trial.params,
                "error": trial.error if trial.failed else None,
            }
            if not folds:
                middle = {"score": trial.score, "fold_scores": trial.fold_scores, "seconds": trial.seconds}
                records.append(head | middle | tail | {"traceback": trial.traceback})
                continue
            for fold, score in enumerate(trial.fold_scores):
                times = {
                    "fit_seconds": trial.fit_seconds[fold],
                    "predict_seconds": trial.predict_seconds[fold],
                }
                records.append(head | {"fold": fold, "score": score} | times | tail)
            if not trial.fold_scores:
                records.append(
                    head | dict.fromkeys(("fold", "score", "fit_seconds", "predict_seconds")) | tail
                )
    return records


def _dataset(result: Result, metrics: Metrics) -> dict[str, Any]:
    record, leaderboard = result.record, result.leaderboard(*metrics[:1])
    parts = {
        "expected": leaderboard.expected,
        "holdout": result.dataset.holdout,
        "decision": leaderboard.decision,
    }
    parts["holdout_decision"] = result.dataset.holdout_decision
    return {
        "name": record.name,
        "task": record.task,
        "metric": leaderboard.metric or None,
        "tuned_metric": record.metric,
        "greater_is_better": leaderboard.greater_is_better,
        "rows": record.rows,
        "budget": asdict(record.budget),
        "finished": record.finished,
        "error": record.error,
        "notes": list(record.notes),
        "warnings": [*record.warnings, *filter(None, [record.error])],
        "best": leaderboard.chosen,
        **{name: asdict(part) if part else None for name, part in parts.items()},
        "verdict": " ".join(verdict(result, leaderboard)),
        "leaderboard": _rows(result, metrics),
    }


def _rows(result: Result, metrics: Metrics) -> list[dict[str, Any]]:
    """The first metric ranks; when there are several, each also gets a column of its own."""
    leaderboards = [result.leaderboard(metric) for metric in metrics] if len(metrics) > 1 else []
    rows = result.leaderboard(*metrics[:1]).rows
    return [
        asdict(row) | {board.metric: board.row(row.model).adjusted for board in leaderboards} for row in rows
    ]
