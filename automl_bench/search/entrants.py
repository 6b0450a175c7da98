"""The models that enter a search, each with its preprocessing choices."""

import json
from dataclasses import dataclass, replace

from automl_bench.contract import InputError, Model, Params, Task
from automl_bench.evaluation.pipeline import Choices, Step, stage_choices
from automl_bench.evaluation.plans import Plan
from automl_bench.registry import Entry, Registry
from automl_bench.registry.dependencies import Dependencies
from automl_bench.registry.models import fingerprint, make_variant
from automl_bench.settings.run import RunSettings
from automl_bench.store.database import to_json
from automl_bench.store.records import ENSEMBLE, ModelRecord


@dataclass(frozen=True)
class Entrant:
    """Its parameters are the estimator's, plus `preprocess.STAGE` choices and `PREPROCESSOR.parameter` values."""

    model: Model
    choices: Choices
    record: ModelRecord

    def chosen(self, stage: str, params: Params) -> str:
        return params.get(f"preprocess.{stage}", next(iter(self.choices[stage])))

    def plan(self, params: Params, seed: int, rows: int | None, seconds: float | None = None) -> Plan:
        """What a worker needs. Spaces stay behind, so that workers need not import Optuna."""
        params = {**params, **self.model.params}
        chosen = (self.choices[stage][self.chosen(stage, params)] for stage in self.choices)
        recipe = tuple(Step(replace(step, space={}), _under(step.name, params)) for step in chosen if step)
        model = replace(self.model, space={}, starts=(), params={})
        return Plan(
            model,
            {key: value for key, value in params.items() if "." not in key},
            recipe,
            seed,
            rows,
            seconds,
        )


def enter_models(registry: Registry, settings: RunSettings, task: Task) -> list[Entrant]:
    """The baseline, and the named models or else all that are available and suit the task."""
    entries = registry.of_kind("model")
    for name, variant in settings.model.items():
        base = registry.entry("model", variant.base or name)
        entries[name] = replace(base, name=name, plugin=make_variant(name, variant, base.plugin))
    known = Registry([*entries.values(), *registry.of_kind("plugin").values()])
    excluded = {known.entry("model", name).name for name in settings.exclude if name != ENSEMBLE}
    named = [known.entry("model", name).name for name in settings.models if name != ENSEMBLE]
    suited = [name for name, entry in entries.items() if not entry.reason and task in entry.plugin.tasks]
    baselines = [name for name in suited if entries[name].plugin.baseline]
    names = [name for name in dict.fromkeys([*baselines, *(named or suited)]) if name not in excluded]
    if ENSEMBLE in names:
        raise InputError(f"A model cannot be named {ENSEMBLE!r}: that row is the harness's own")
    if not any(name in suited and name not in excluded for name in named or suited):
        reasons = [
            f"{name}: {entries[name].reason or f'does not suit a {task} task'}"
            for name in named
            if name in names
        ]
        raise InputError(
            f"No model is left to run ({'; '.join(reasons) or 'all excluded'}). Choices: {', '.join(suited)}"
        )
    dependencies = Dependencies()
    return [
        _enter(entries[name], registry, settings, task, dependencies)
        for name in names
        if entries[name].reason or name in suited
    ]


def _enter(
    entry: Entry, registry: Registry, settings: RunSettings, task: Task, dependencies: Dependencies
) -> Entrant:
    model: Model = entry.plugin
    unavailable = entry.reason
    try:
        choices = stage_choices(model, settings.preprocess, registry, task)
    except InputError as error:
        # The user's mistake is raised again here. A plugin's own makes only that plugin unavailable.
        stage_choices(replace(model, preprocess=()), settings.preprocess, registry, task)
        choices, unavailable = {}, str(error)
    preprocessors = [step for options in choices.values() for step in options.values() if step]
    prefixes = {"preprocess", *(step.name for step in preprocessors)}
    for name in model.params if not unavailable else ():
        if "." in name and name.partition(".")[0] not in prefixes:
            unavailable = (
                f"the parameter {name!r} would have no effect: {model.name} has no such preprocessor"
            )
    entries = [entry, *(registry.entry("preprocessor", step.name) for step in preprocessors)]
    code = fingerprint([model, *preprocessors], [member.file for member in entries])
    asked = {*settings.preprocess, *model.overrides}
    fixed = {
        f"preprocess.{stage}": name for stage, (name, *rest) in choices.items() if name in asked and not rest
    }
    record = ModelRecord(
        model.name,
        entry.source,
        f"{code}-{dependencies.fingerprint(entries)}",
        model.description,
        model.baseline,
        {stage: list(options) for stage, options in choices.items()},
        model.complexity,
        model.steps.parameter if model.steps else None,
        json.loads(to_json({**model.params, **fixed})),
        unavailable,
    )
    calibrate = model.calibrate or bool(settings.calibrate and not model.baseline)
    return Entrant(replace(model, calibrate=calibrate), choices, record)


def _under(prefix: str, params: Params) -> Params:
    return {
        key.removeprefix(f"{prefix}."): value for key, value in params.items() if key.startswith(f"{prefix}.")
    }
