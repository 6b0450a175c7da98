"""The models that take part in a run, each with the preprocessors that it may use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from automl_bench.contract import (
    COLUMN_STAGES,
    ENSEMBLE,
    STAGES,
    InputError,
    Model,
    Params,
    Preprocessor,
    Task,
)
from automl_bench.evaluation.fit_spec import FitSpec
from automl_bench.evaluation.pipeline import PipelineSpec, PipelineStep
from automl_bench.registry import Entry, Registry
from automl_bench.registry.models import make_variant
from automl_bench.settings.run import RunSettings

# For each stage, the preprocessors to choose from by name; `no_STAGE` maps to None.
Choices = dict[str, dict[str, Preprocessor | None]]


@dataclass(frozen=True)
class Candidate:
    """Its parameters are the estimator's, plus `preprocess.STAGE` choices and `PREPROCESSOR.parameter` values."""

    entry: Entry  # where it comes from
    model: Model
    choices: Choices
    skip_reason: str | None = None
    optional: frozenset[str] = frozenset()  # the choices that the model only `tries`, where they suit

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def preprocessors(self) -> list[Preprocessor]:
        return [option for options in self.choices.values() for option in options.values() if option]

    def spec(
        self, params: Params, seed: int, rows: int | None = None, seconds: float | None = None
    ) -> FitSpec:
        model, params = self.model, {**params, **self.model.params}
        of_model = model.name, model.build, model.requires, model.scale_target, model.calibrate
        steps = None if model.steps and model.steps.parameter in params else model.steps
        own_params = {key: value for key, value in params.items() if "." not in key}
        return FitSpec(*of_model, steps, own_params, make_pipeline(self.choices, params), seed, rows, seconds)


def make_candidates(registry: Registry, settings: RunSettings, task: Task) -> list[Candidate]:
    """The baseline, and the named models or else all that are available and suit the task."""
    entries = model_entries(registry, settings)
    known = Registry([*entries.values(), *registry.of_kind("plugin").values()])
    excluded = {known.entry("model", name).name for name in settings.exclude if name != ENSEMBLE}
    named = [known.entry("model", name).name for name in settings.models if name != ENSEMBLE]
    suited = [name for name, entry in entries.items() if not entry.reason and task in entry.plugin.tasks]
    baselines = [name for name in suited if entries[name].plugin.baseline]
    names = [name for name in dict.fromkeys([*baselines, *(named or suited)]) if name not in excluded]
    if ENSEMBLE in names:
        raise InputError(f"A model cannot be named {ENSEMBLE!r}: that row is the harness's own")
    if not any(name in suited and name not in excluded for name in named or suited):
        unsuited = f"does not suit a {task} task"
        reasons = "; ".join(f"{name}: {entries[name].reason or unsuited}" for name in named if name in names)
        problem = f"No model is left to run ({reasons or 'all excluded'})"
        raise InputError(f"{problem}. Choices: {', '.join(suited)}")
    return [
        make_candidate(entries[name], registry, task, settings.preprocess, bool(settings.calibrate))
        for name in names
        if entries[name].reason or name in suited
    ]


def model_entries(registry: Registry, settings: RunSettings) -> dict[str, Entry]:
    """The registry's models, with the variants that the settings define."""
    entries = registry.of_kind("model")
    for name, variant in settings.model.items():
        base = registry.entry("model", variant.base or name)
        entries[name] = replace(base, name=name, plugin=make_variant(name, variant, base.plugin))
    return entries


def make_candidate(
    entry: Entry, registry: Registry, task: Task, preprocess: Sequence[str] = (), calibrate: bool = False
) -> Candidate:
    """A mistake in `preprocess` is the user's, and raises. One in the plugin only makes this model skipped."""
    model: Model = entry.plugin
    model = replace(model, calibrate=model.calibrate or (calibrate and not model.baseline))
    requested = _by_stage(preprocess, registry, task) | _by_stage(model.overrides, registry, task)
    try:
        preferred = _by_stage(model.preprocess, registry, task)
        tries = [registry.entry("preprocessor", name) for name in model.tries]
    except InputError as error:
        return Candidate(entry, model, {}, str(error))
    if any(option for stage in ("expand", "select") for option in requested.get(stage, {}).values()):
        # These stages need complete, scaled numbers, even where the model itself does not.
        preferred = {stage: options for stage, options in preferred.items() if any(options.values())}
    choices, optional = default_choices(registry, task) | preferred | requested, set()
    for tried in (found.plugin for found in tries if not found.reason):
        if task in tried.tasks and tried.stage not in requested:
            options = choices.get(tried.stage, {f"no_{tried.stage}": None})
            optional |= {tried.name} - options.keys()
            choices[tried.stage] = options | {tried.name: tried}
    if model.baseline:  # with the same encoders as the other models, it shares their cached folds
        choices = default_choices(registry, task, COLUMN_STAGES)
    candidate = Candidate(entry, model, _in_order(choices, STAGES), entry.reason, frozenset(optional))
    prefixes = {"preprocess", *(preprocessor.name for preprocessor in candidate.preprocessors)}
    for name in model.params if not entry.reason else ():
        if "." in name and name.partition(".")[0] not in prefixes:
            reason = f"the parameter {name!r} would have no effect: {model.name} has no such preprocessor"
            return replace(candidate, skip_reason=reason)
    return candidate


def default_choices(registry: Registry, task: Task, stages: Sequence[str] = STAGES) -> Choices:
    """In each stage, the one default that takes precedence among those that suit the task."""
    choices: Choices = {}
    for name, preprocessor in registry.by_precedence("preprocessor").items():
        if preprocessor.default and task in preprocessor.tasks:
            choices.setdefault(preprocessor.stage, {name: preprocessor})
    return _in_order(choices, stages)


def chosen_preprocessor(choices: Choices, stage: str, params: Params) -> Preprocessor | None:
    """The one that `params` name, or else the first."""
    return choices[stage][params.get(f"preprocess.{stage}", next(iter(choices[stage])))]


def make_pipeline(choices: Choices, params: Params) -> PipelineSpec:
    """Search spaces are left out, so that workers need not import Optuna."""
    steps = []
    for preprocessor in filter(None, (chosen_preprocessor(choices, stage, params) for stage in choices)):
        prefix = f"{preprocessor.name}."
        given = {key.removeprefix(prefix): value for key, value in params.items() if key.startswith(prefix)}
        steps.append(PipelineStep(replace(preprocessor, space={}), given))
    return tuple(steps)


def _in_order(choices: Choices, stages: Sequence[str]) -> Choices:
    return {stage: choices[stage] for stage in stages if stage in choices}


def _by_stage(names: Sequence[str], registry: Registry, task: Task) -> Choices:
    choices: Choices = {}
    for name in names:
        if name.startswith("no_") and name.removeprefix("no_") in STAGES:
            choices.setdefault(name.removeprefix("no_"), {})[name] = None
            continue
        preprocessor = registry.get("preprocessor", name)
        if task not in preprocessor.tasks:
            raise InputError(f"The preprocessor {name!r} does not suit a {task} task")
        choices.setdefault(preprocessor.stage, {})[preprocessor.name] = preprocessor
    return choices
