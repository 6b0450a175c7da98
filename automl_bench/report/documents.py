"""A run as plain records: the JSON document, and the rows of the CSV files and DataFrames."""

import itertools
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from automl_bench.analysis.result import Result
from automl_bench.contract import InputError, Metric
from automl_bench.registry.metrics import as_metric
from automl_bench.report.verdict import verdict
from automl_bench.store.schema import Importance, Trial

Metrics = Sequence[Metric | str]


def metric_list(metric: Metric | str | Metrics | None) -> Metrics:
    if isinstance(metric, str):
        return [name.strip() for name in metric.split(",")]
    listed = [metric] if isinstance(metric, Metric) or callable(metric) else metric or []
    metrics = [given if isinstance(given, str) else as_metric(given) for given in listed]
    if len({getattr(each, "name", each) for each in metrics}) < len(metrics):
        raise InputError("Each metric becomes a column, so they need different names")
    return metrics


def _metrics_for(result: Result, metrics: Metrics, alone: bool) -> Metrics:
    """In a suite of mixed tasks, a data set keeps its own metric where those asked for do not apply."""
    if alone:
        return metrics
    plugins = (result.registry.get("metric", name) if isinstance(name, str) else name for name in metrics)
    return [metric for metric in plugins if result.record.task in metric.tasks]


def run_document(folder: Path, results: Sequence[Result], metrics: Metrics = ()) -> dict[str, Any]:
    alone = len(results) == 1
    datasets = [_dataset(result, _metrics_for(result, metrics, alone)) for result in results]
    document: dict[str, Any] = {"run": str(folder), "datasets": datasets}
    if not alone:
        from automl_bench.analysis.ranking import rank_across

        leaderboards = [result.leaderboard(*_metrics_for(result, metrics, alone)[:1]) for result in results]
        ranking = rank_across(results, leaderboards)
        document["ranking"] = [asdict(rank) for rank in ranking.ranks] if ranking else []
        if ranking:
            document["references"] = [asdict(rank) for rank in ranking.references]
            pairs = [asdict(pair) for pair in ranking.pairs]
            document["significance"] = {"friedman_p": ranking.friedman_p, "pairs": pairs}
            document["notes"] = ranking.notes
    return document


def leaderboard_records(results: Sequence[Result], metrics: Metrics = ()) -> list[dict[str, Any]]:
    alone = len(results) == 1
    return [
        ({} if alone else {"dataset": result.record.name}) | row
        for result in results
        for row in _rows(result, _metrics_for(result, metrics, alone))
    ]


def trial_records(results: Sequence[Result], folds: bool) -> list[dict[str, Any]]:
    """Tidy rows: one per trial, or one per trial and fold. A failure keeps a row either way."""
    records = []
    for result in results:
        name, metric = result.record.name, result.record.metric
        for trial in result.dataset.trials.values():
            head = {"dataset": name, "model": trial.model, "trial": trial.number, "status": trial.status}
            tail = {"metric": metric, "params": trial.params, "error": trial.error if trial.failed else None}
            if folds:
                records += [head | scores | tail for scores in _fold_records(trial)]
            else:
                scores = {"score": trial.score, "fold_scores": trial.fold_scores, "seconds": trial.seconds}
                records.append(head | scores | tail | {"traceback": trial.traceback})
    return records


def importance_frame(importances: Sequence[Importance]) -> pd.DataFrame:
    """The largest first."""
    frame = pd.DataFrame(map(asdict, importances), columns=["name", "importance", "low", "high"])
    frame = frame.astype(dict.fromkeys(frame.columns[1:], float))
    return frame.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def _fold_records(trial: Trial) -> list[dict[str, Any]]:
    keys = ("fold", "score", "fit_seconds", "predict_seconds")
    folds = zip(itertools.count(), trial.fold_scores, trial.fit_seconds, trial.predict_seconds)
    return [dict(zip(keys, fold, strict=True)) for fold in folds] or [dict.fromkeys(keys)]


def _dataset(result: Result, metrics: Metrics) -> dict[str, Any]:
    record, leaderboard = result.record, result.leaderboard(*metrics[:1])
    parts: dict[str, Any] = {"expected": leaderboard.expected, "holdout": result.dataset.holdout}
    parts |= {"decision": leaderboard.decision, "holdout_decision": result.dataset.holdout_decision}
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
    shown = [result.leaderboard(metric) for metric in metrics] if len(metrics) > 1 else []
    rows = result.leaderboard(*metrics[:1]).rows
    return [asdict(row) | {other.metric: other.row(row.model).adjusted for other in shown} for row in rows]
