"""Selecting and ranking a table's columns."""

import os
import time
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from automl_bench.api.objects import name_objects, registry_with
from automl_bench.contract import InputError, one_line
from automl_bench.evaluation.fitting import Plan
from automl_bench.evaluation.folds import make_folds
from automl_bench.evaluation.pipeline import build as build_estimator
from automl_bench.evaluation.pipeline import default_recipe, stage_choices
from automl_bench.evaluation.scoring import make_scorer
from automl_bench.evaluation.workspace import Workspace
from automl_bench.registry import Registry
from automl_bench.report.columns import watch_steps
from automl_bench.report.text import write_frame
from automl_bench.selection.importance import Importance
from automl_bench.selection.measures import correlated_sets, measure
from automl_bench.selection.methods import CRITERIA, Method
from automl_bench.selection.nested import NestedSelection
from automl_bench.selection.permutation import permute
from automl_bench.selection.result import Selection
from automl_bench.settings.options import build
from automl_bench.settings.selection import ImportanceSettings, ModelSettings, SelectSettings
from automl_bench.store.database import DATABASE
from automl_bench.tables.posing import pose_problem
from automl_bench.tables.problem import Problem
from automl_bench.tables.roles import find_roles
from automl_bench.tables.sources import load_table
from automl_bench.tables.table import Table
from automl_bench.tables.wording import counted, listed
from automl_bench.workers.pool import open_pool
from automl_bench.workers.process import warm_up

BACKWARD_COLUMNS = 40  # wider tables are searched forward by default
FOREST_CELLS = 30_000  # larger tables are ranked with a booster by default
MOST_SETS_NAMED = 5
MEASURES = {
    "forest": "each column's share of a random forest's decrease in impurity",
    "coefficients": "the size of each column's standardised coefficient in a linear model",
    "mutual_info": "each column's mutual information with the target, in nats",
}

Settings = TypeVar("Settings", bound=ModelSettings)


def select_features(
    data: Any,
    target: str | int | None = None,
    *,
    cv: Any = None,
    verbose: bool | None = None,
    **settings: Any,
) -> Selection:
    """Find the fewest columns that predict well, and what they score on rows that had no say in the choice.

    Every flag of `automl-bench select` is a keyword. `model` also takes a `Model` or an estimator, `metric` a
    `Metric` and `cv` any scikit-learn splitter.

    >>> select_features("titanic", features=3).selected  # doctest: +SKIP
    ('Pclass', 'Sex', 'Age')
    """
    started = _start(settings)
    chosen, registry = _settings(SelectSettings, {"target": target, **settings})
    for output in filter(None, (chosen.out, chosen.html)):
        if _is_path(data) and Path(data).expanduser().resolve() == Path(output).expanduser().resolve():
            raise InputError(f"{output} is the data itself, and is never overwritten: name another file")
    warm_up(chosen.workers)
    table = load_table(data, chosen, registry)
    workspace = _workspace(pose_problem(table, chosen), chosen, registry, cv)
    method = _method(table, workspace.problem, chosen)
    linear = "linear" if method.name in CRITERIA else "ridge"
    plan = _plan(workspace, chosen, registry, "logistic" if workspace.problem.classes else linear)
    deadline = started + (chosen.time or float("inf"))
    with open_pool(chosen.workers, chosen.memory_bytes()) as pool, watch_steps(verbose) as report:
        timeout = _fit_timeout(workspace, chosen)
        selection = NestedSelection(
            workspace, plan, method, chosen, cv, pool, timeout, deadline, report
        ).run()
    if chosen.out:
        kept = {*selection.selected, *vars(find_roles(table, chosen)).values()}
        write_frame(table.frame[[name for name in table.frame.columns if name in kept]], chosen.out)
    if chosen.html:
        from automl_bench.report.pages import write_selection

        write_selection(selection, Path(chosen.html))
    return selection


def rank_features(
    table: Any, target: str | int | None = None, *, cv: Any = None, **settings: Any
) -> pd.DataFrame:
    """Each column's `importance` with its 95% interval (`low`, `high`), the largest first.

    `table` is data, or a run's folder. Every flag of `automl-bench importance` is a keyword. The result's `attrs`
    say what was measured (`measure`), and hold `notes`, `warnings` and the sets of `correlated` columns.

    >>> rank_features("titanic", method="mutual_info")["name"][0]  # doctest: +SKIP
    'Sex'
    """
    started = _start(settings)
    chosen, registry = _settings(ImportanceSettings, {"target": target, **settings})
    if _is_path(table) and os.path.isfile(Path(table, DATABASE)):  # noqa: PTH113 (never raises)
        from automl_bench.api.run import open_run

        run = open_run(table, chosen.plugin)
        result = run.result(chosen.dataset)
        if chosen.method == "permutation" and not (chosen.model or chosen.metric or chosen.param):
            stored, standings = run.importances(chosen.dataset), result.standings()
            return _ranking(stored, result.problem, _shuffling(str(standings.chosen), standings.metric))
        chosen = replace(chosen, metric=chosen.metric or result.record.metric, costs=result.settings.costs)
        problem, cv = result.problem, cv or list(zip(result.folds.train, result.folds.valid, strict=True))
    else:
        warm_up(chosen.workers)
        problem = pose_problem(load_table(table, chosen, registry), chosen)
    workspace = _workspace(problem, chosen, registry, cv)
    timeout, deadline = _fit_timeout(workspace, chosen), chosen.time and started + chosen.time
    with open_pool(chosen.workers, chosen.memory_bytes()) as pool:
        if chosen.method == "permutation":
            small = problem.features.values.size <= FOREST_CELLS
            plan = _plan(workspace, chosen, registry, "random_forest" if small else "lightgbm")
            found = permute(pool, workspace, plan, timeout, deadline)
            what = _shuffling(plan.model.name, workspace.scorer.metric.name)
        else:
            found = measure(pool, workspace, chosen.method, chosen.params(), timeout, deadline)
            what = MEASURES[chosen.method]
    frame = pd.DataFrame(map(asdict, found), columns=[field.name for field in fields(Importance)])
    return _ranking(frame, problem, what)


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
    return frame


def _start(options: dict[str, Any]) -> float:
    """When `time` began to count: now, or at the `time.monotonic()` that the command line passes as `started`."""
    now = time.monotonic()
    return time.time() - (now - options.pop("started", now))


def _settings(kind: type[Settings], options: dict[str, Any]) -> tuple[Settings, Registry]:
    """Models and metrics that are given as objects join the registry."""
    model = options.pop("model", None)
    options["models"] = None if model is None else [model]
    objects = name_objects(options)
    settings = build(kind, {"model": (options.pop("models") or [None])[0], **options})
    return settings, registry_with(settings.plugin, objects)


def _workspace(problem: Problem, settings: ModelSettings, registry: Registry, cv: Any) -> Workspace:
    scorer = make_scorer(registry, problem.task, settings, classes=len(problem.classes))
    return Workspace(problem, make_folds(problem, settings, cv), scorer, settings.seed)


def _plan(workspace: Workspace, settings: ModelSettings, registry: Registry, default: str) -> Plan:
    """The model with its fixed parameters, and the first choice of each preprocessing stage."""
    model, task, params = (
        registry.get("model", settings.model or default),
        workspace.problem.task,
        settings.params(),
    )
    if task not in model.tasks:
        suited = [name for name, own in registry.available("model").items() if task in own.tasks]
        raise InputError(
            f"The model {model.name!r} does not suit a {task} task. Choices: {', '.join(suited)}"
        )
    if params:
        try:
            build_estimator(model, params, workspace.context)
        except Exception as error:
            raise InputError(f"Bad --param for {model.name}: {one_line(error)}") from None
    recipe = default_recipe(stage_choices(model, settings.preprocess, registry, task))
    return Plan(model, params, recipe, settings.seed, model.max_rows)


def _method(table: Table, problem: Problem, settings: SelectSettings) -> Method:
    positions = {column.name: at for at, column in enumerate(problem.features.columns)}
    pinned = set(map(table.find, settings.keep))
    if unused := sorted(pinned - positions.keys()):
        raise InputError(f"--keep names {listed(unused)}, which is not among the features: see --columns")
    if settings.features and not len(pinned) <= settings.features <= len(positions):
        raise InputError(
            f"--features must be from {max(len(pinned), 1)} to {len(positions)}, not {settings.features}"
        )
    narrow = len(positions) <= min(BACKWARD_COLUMNS, len(problem.y) / 2)
    keep = tuple(sorted(positions[name] for name in pinned))
    return Method(
        settings.method or ("sbs" if narrow else "sfs"), settings.direction or "both", keep, settings.features
    )


def _fit_timeout(workspace: Workspace, settings: ModelSettings) -> float:
    """The user's limit, else a minute and more for a large table."""
    return settings.fit_timeout or 60 + workspace.problem.features.values.size / 1000


def _is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)
