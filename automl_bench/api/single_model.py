"""What selecting and ranking columns share: their settings, their folds, and the one model that scores columns."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeVar

from automl_bench.contract import InputError, Model, one_line
from automl_bench.data.problem import Problem
from automl_bench.data.splits.splitting import follow_splitter
from automl_bench.evaluation.candidates import make_candidate
from automl_bench.evaluation.fit_spec import FitSpec
from automl_bench.evaluation.fold_cache import FoldCache, describe_problem
from automl_bench.evaluation.nested import folds_for_metric
from automl_bench.evaluation.pipeline import with_params
from automl_bench.evaluation.scoring import scorer_for
from automl_bench.registry import Registry
from automl_bench.runs.objects import name_objects, registry_with
from automl_bench.settings.options import build
from automl_bench.settings.selection import ModelSettings

Settings = TypeVar("Settings", bound=ModelSettings)


def read_settings(kind: type[Settings], options: dict[str, Any]) -> tuple[Settings, Registry, float]:
    """The settings, a registry that has any objects among them, and the `time.time()` at which their time is up.

    That time counts from now, or from the `time.monotonic()` that the command line passes as `started`.
    """
    spent = time.monotonic() - options.pop("started", time.monotonic())
    model = options.pop("model", None)
    options["models"] = None if model is None else [model]
    objects = name_objects(options)
    settings = build(kind, {"model": (options.pop("models") or [None])[0], **options})
    deadline = time.time() - spent + (settings.time or float("inf"))
    return settings, registry_with(settings.plugin, objects), deadline


def make_cache(problem: Problem, settings: ModelSettings, registry: Registry, cv: Any) -> FoldCache:
    scorer = scorer_for(problem, registry, settings)
    if cv is not None:
        cv = list(cv) if isinstance(cv, Iterator) else cv
        problem = follow_splitter(problem, cv)
    return FoldCache(folds_for_metric(problem, scorer, settings, cv), scorer, settings.seed)


def choose_model(
    cache: FoldCache, settings: ModelSettings, registry: Registry, job: str
) -> tuple[Model, FitSpec]:
    """The model that the user named, or else the default for this `job`, with its first choice of preprocessing."""
    task, context = cache.problem.task, describe_problem(cache.problem)
    suited = {name: model for name, model in registry.by_precedence("model").items() if task in model.tasks}
    declared = ((name, model.default_for) for name, model in suited.items())
    defaults = (name for name, default_for in declared if default_for and job in default_for(context))
    choices = f"Choices: {', '.join(suited)}"
    if not (name := settings.model or next(defaults, None)):
        raise InputError(f"No model is the default for this table: give --model. {choices}")
    if task not in (model := registry.get("model", name)).tasks:
        raise InputError(f"The model {model.name!r} does not suit a {task} task. {choices}")
    entry = replace(registry.entry("model", name), plugin=model.variant(model.name, params=settings.params()))
    candidate = make_candidate(entry, registry, task, settings.preprocess)
    if candidate.skip_reason:
        raise InputError(f"{model.name} cannot be used: {candidate.skip_reason}")
    spec = candidate.spec({}, settings.seed, model.max_rows)
    try:
        if settings.param:
            with_params(spec.build(cache.context), spec.params)
    except Exception as error:
        raise InputError(f"Bad --param for {model.name}: {one_line(error)}") from None
    return model, spec
