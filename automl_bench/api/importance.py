"""Ranking a table's columns."""

import os
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from automl_bench.api.single_model import choose_model, make_cache, read_settings
from automl_bench.contract import COLUMN_STAGES, InputError
from automl_bench.contract.messages import tell
from automl_bench.data.problem import Problem
from automl_bench.data.sources import load_table
from automl_bench.data.splits.shuffle_check import make_checked_problem
from automl_bench.data.wording import counted, listed
from automl_bench.diagnostics.measures import correlated_sets, measure
from automl_bench.diagnostics.permutation import fit_importances
from automl_bench.evaluation.candidates import default_choices, make_pipeline
from automl_bench.evaluation.fitting import default_timeout
from automl_bench.evaluation.pipeline import PipelineSpec
from automl_bench.registry import Registry
from automl_bench.report.documents import importance_frame
from automl_bench.settings.selection import ImportanceSettings
from automl_bench.store.database import DATABASE
from automl_bench.store.schema import DatasetRecord
from automl_bench.workers.pool import open_pool
from automl_bench.workers.process import warm_up

MAX_SETS_NAMED = 5
MEASURES = {
    "forest": "each column's share of a random forest's decrease in impurity",
    "coefficients": "the size of each column's standardised coefficient in a linear model",
    "mutual_info": "each column's mutual information with the target, in nats",
}


def rank_features(
    table: Any, target: str | int | None = None, *, cv: Any = None, **settings: Any
) -> pd.DataFrame:
    """Each column's `importance` with its 95% interval (`low`, `high`), the largest first.

    `table` is data, or a run's folder. Every flag of `automl-bench importance` is a keyword. The result's `attrs`
    say what was measured (`measure`), and hold `notes`, `warnings` and the sets of `correlated` columns.

    >>> rank_features("titanic", method="mutual_info")["name"][0]  # doctest: +SKIP
    'Sex'
    """
    chosen, registry, deadline = read_settings(ImportanceSettings, {"target": target, **settings})
    if isinstance(table, str | os.PathLike) and os.path.isfile(Path(table, DATABASE)):  # noqa: PTH113 (never raises)
        from automl_bench.api.run import open_run

        run = open_run(Path(table), chosen.plugin)
        dataset, leaderboard = (result := run.result(chosen.dataset)).dataset, result.leaderboard()
        if chosen.method == "permutation" and not (chosen.model or chosen.metric or chosen.param):
            stored = run.importances(chosen.dataset, trusted=False)
            description = _shuffling(str(leaderboard.chosen), leaderboard.metric)
            return _ranking(stored, dataset.problem, registry, description)
        _check_encoders(dataset.record, registry)
        chosen = replace(chosen, metric=chosen.metric or dataset.record.metric, costs=dataset.settings.costs)
        problem, cv = dataset.problem, cv or list(zip(dataset.folds.train, dataset.folds.valid, strict=True))
    else:
        warm_up(chosen.workers)
        problem = make_checked_problem(load_table(table, chosen, registry), chosen, cv)[0]
    cache = make_cache(problem, chosen, registry, cv)
    timeout = chosen.fit_timeout or default_timeout(cache)
    with open_pool(chosen.workers, chosen.memory_bytes()) as pool:
        if chosen.method == "permutation":
            _, spec = choose_model(cache, chosen, registry, "importance")
            found = fit_importances(pool, cache, spec, timeout, deadline - time.time())
            description = _shuffling(spec.name, cache.scorer.metric.name)
        else:
            encoders = _encoders(problem, registry)
            found = measure(pool, cache, encoders, chosen.method, chosen.params(), timeout, deadline)
            description = MEASURES[chosen.method]
    return _ranking(importance_frame(found), problem, registry, description)


def _check_encoders(record: DatasetRecord, registry: Registry) -> None:
    """Without the plugin that encoded a run's dates, text or categories, a built-in would silently take its place."""
    used = {model.pipeline.get(stage, ["no_"])[0] for model in record.models for stage in COLUMN_STAGES}
    for name in used - registry.available("preprocessor").keys():
        if not name.startswith("no_"):
            raise InputError(f"The run's columns were encoded by {name}: give its --plugin file")


def _encoders(problem: Problem, registry: Registry) -> PipelineSpec:
    return make_pipeline(default_choices(registry, problem.task, COLUMN_STAGES), {})


def _shuffling(model: str, metric: str) -> str:
    return f"how much worse the {metric} of {model} gets on validation rows when a column is shuffled"


def _ranking(frame: pd.DataFrame, problem: Problem, registry: Registry, description: str) -> pd.DataFrame:
    correlated = correlated_sets(problem, _encoders(problem, registry), frame["name"].tolist())
    warnings = [
        f"{listed(names)} are strongly correlated (up to {strength:.2f}), and can hide each other's importance."
        for names, strength in correlated[:MAX_SETS_NAMED]
    ]
    if missing := len(problem.features.columns) - len(frame):
        warnings.append(f"{counted(missing, 'column')} could not be measured, for lack of time or of rows.")
    notes, warnings = list(problem.notes), [*problem.warnings, *warnings]
    sets = [names for names, _ in correlated]
    frame.attrs.update(measure=description, correlated=sets, notes=notes, warnings=warnings)
    tell(notes, warnings)
    return frame
