"""What selecting and ranking columns share: their settings, their folds, and the one model that judges."""

import time
from collections.abc import Iterator
from typing import Any, TypeVar

from automl_bench.api.objects import name_objects, registry_with
from automl_bench.api.validation import suited
from automl_bench.contract import InputError, one_line
from automl_bench.data.problem import Problem
from automl_bench.data.splits.splitting import follow_splitter, make_folds
from automl_bench.evaluation.pipeline import build as build_estimator
from automl_bench.evaluation.pipeline import default_recipe, stage_choices
from automl_bench.evaluation.plans import Plan
from automl_bench.evaluation.scoring import make_scorer
from automl_bench.evaluation.workspace import Workspace
from automl_bench.registry import Registry
from automl_bench.settings.options import build
from automl_bench.settings.selection import ModelSettings

Settings = TypeVar("Settings", bound=ModelSettings)


def starting_time(options: dict[str, Any]) -> float:
    """When `time` began to count: now, or at the `time.monotonic()` that the command line passes as `started`."""
    now = time.monotonic()
    return time.time() - (now - options.pop("started", now))


def read_settings(kind: type[Settings], options: dict[str, Any]) -> tuple[Settings, Registry]:
    """Models and metrics that are given as objects join the registry."""
    model = options.pop("model", None)
    options["models"] = None if model is None else [model]
    objects = name_objects(options)
    settings = build(kind, {"model": (options.pop("models") or [None])[0], **options})
    return settings, registry_with(settings.plugin, objects)


def make_workspace(problem: Problem, settings: ModelSettings, registry: Registry, cv: Any) -> Workspace:
    scorer = make_scorer(registry, problem.task, settings, classes=len(problem.classes))
    if cv is not None:
        cv = list(cv) if isinstance(cv, Iterator) else cv
        problem = follow_splitter(problem, cv)
    return Workspace(problem, suited(make_folds(problem, settings, cv), scorer), scorer, settings.seed)


def make_plan(workspace: Workspace, settings: ModelSettings, registry: Registry, default: str) -> Plan:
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


def fit_timeout(workspace: Workspace, settings: ModelSettings) -> float:
    """The user's limit, else a minute and more for a large table."""
    return settings.fit_timeout or 60 + workspace.problem.features.values.size / 1000
