"""Ranking a table's columns."""

import os
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from automl_bench.api.judging import fit_timeout, make_plan, make_workspace, read_settings, starting_time
from automl_bench.api.validation import pose_strictly
from automl_bench.contract.messages import tell
from automl_bench.data.problem import Problem
from automl_bench.data.sources import load_table
from automl_bench.data.wording import counted, listed
from automl_bench.selection.importance import Importance
from automl_bench.selection.measures import correlated_sets, measure
from automl_bench.selection.permutation import permute
from automl_bench.settings.selection import ImportanceSettings
from automl_bench.store.database import DATABASE
from automl_bench.workers.pool import open_pool
from automl_bench.workers.process import warm_up

FOREST_CELLS = 30_000  # larger tables are ranked with a booster by default
BOOSTER_CLASSES = 10  # it grows a tree for each class, so with more a network is many times quicker
MOST_SETS_NAMED = 5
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
    started = starting_time(settings)
    chosen, registry = read_settings(ImportanceSettings, {"target": target, **settings})
    if isinstance(table, str | os.PathLike) and os.path.isfile(Path(table, DATABASE)):  # noqa: PTH113 (never raises)
        from automl_bench.api.run import open_run

        run = open_run(Path(table), chosen.plugin)
        result = run.result(chosen.dataset)
        if chosen.method == "permutation" and not (chosen.model or chosen.metric or chosen.param):
            stored, standings = run.importances(chosen.dataset, trusted=False), result.standings()
            return _ranking(stored, result.problem, _shuffling(str(standings.chosen), standings.metric))
        chosen = replace(chosen, metric=chosen.metric or result.record.metric, costs=result.settings.costs)
        problem, cv = result.problem, cv or list(zip(result.folds.train, result.folds.valid, strict=True))
    else:
        warm_up(chosen.workers)
        problem = pose_strictly(load_table(table, chosen, registry), chosen, cv)[0]
    workspace = make_workspace(problem, chosen, registry, cv)
    timeout, deadline = fit_timeout(workspace, chosen), chosen.time and started + chosen.time
    with open_pool(chosen.workers, chosen.memory_bytes()) as pool:
        if chosen.method == "permutation":
            plan = make_plan(workspace, chosen, registry, _default_model(problem))
            found = permute(pool, workspace, plan, timeout, deadline)
            what = _shuffling(plan.model.name, workspace.scorer.metric.name)
        else:
            found = measure(pool, workspace, chosen.method, chosen.params(), timeout, deadline)
            what = MEASURES[chosen.method]
    frame = pd.DataFrame(map(asdict, found), columns=[field.name for field in fields(Importance)])
    return _ranking(frame, problem, what)


def _default_model(problem: Problem) -> str:
    if problem.features.values.size <= FOREST_CELLS:
        return "random_forest"
    return "lightgbm" if len(problem.classes) <= BOOSTER_CLASSES else "neural_net"


def _shuffling(model: str, metric: str) -> str:
    return f"how much worse the {metric} of {model} gets on validation rows when a column is shuffled"


def _ranking(frame: pd.DataFrame, problem: Problem, what: str) -> pd.DataFrame:
    frame = frame.astype({"importance": float, "low": float, "high": float})
    correlated = correlated_sets(problem, frame["name"].tolist())
    warnings = [
        f"{listed(names)} are strongly correlated (up to {strength:.2f}), and can hide each other's importance."
        for names, strength in correlated[:MOST_SETS_NAMED]
    ]
    if missing := len(problem.features.columns) - len(frame):
        warnings.append(f"{counted(missing, 'column')} could not be measured, for lack of time or of rows.")
    frame.attrs.update(
        measure=what,
        correlated=[names for names, _ in correlated],
        notes=list(problem.notes),
        warnings=[*problem.warnings, *warnings],
    )
    tell(frame.attrs["notes"], frame.attrs["warnings"])
    return frame
