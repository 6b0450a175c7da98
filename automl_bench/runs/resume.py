"""Changing a stored run's budget and models before it goes on."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from automl_bench.contract import InputError
from automl_bench.contract.messages import tell
from automl_bench.evaluation.candidates import make_candidates
from automl_bench.registry import Entry, Registry, load_registry
from automl_bench.registry.loading import BUILT_IN
from automl_bench.runs.create import file_stamp
from automl_bench.runs.objects import SOURCE
from automl_bench.runs.registration import RESTART, describe_models, has_changed
from automl_bench.settings.config import to_plain
from automl_bench.settings.options import build
from automl_bench.settings.run import BUDGETS, RESUMABLE, RestartSettings, RunSettings
from automl_bench.store.database import Store
from automl_bench.store.dataset import StoredDataset
from automl_bench.store.schema import Budget


def extended_settings(store: Store, options: dict[str, Any]) -> RunSettings:
    """The run's settings with `options` applied. Models and plugin files are added to those that it has."""
    options = {key: value for key, value in options.items() if key != "restart"}
    given, before = build(RunSettings, options), build(RunSettings, store.run.settings)
    if fixed := sorted(options.keys() - set(RESUMABLE)):
        allowed = ", ".join(RESUMABLE)
        raise InputError(f"{fixed[0]} cannot change on resume: start a new run. These can: {allowed}")
    changes = {key: getattr(given, key) for key in {*options, "scheduler"}}  # the earlier cluster may be gone
    if options.keys() & set(BUDGETS):
        changes = dict.fromkeys(BUDGETS) | changes
    if given.models:
        stored = [model.name for record in store.datasets() for model in record.models]
        changes["models"] = tuple(dict.fromkeys([*(before.models or stored), *given.models]))
        changes["exclude"] = tuple(name for name in before.exclude if name not in given.models)
    changes["plugin"] = plugin_files(before.plugin, given.plugin)
    return replace(before, **changes)


def plugin_files(stored: Sequence[str], given: Sequence[str]) -> tuple[str, ...]:
    """The stored and the given files. A given file replaces a stored one of the same name that no longer exists."""
    names = {Path(file).name for file in given}
    kept = [file for file in stored if Path(file).name not in names or Path(file).exists()]
    return tuple(dict.fromkeys([*kept, *(str(Path(file).resolve()) for file in given)]))


def changed_models(dataset: StoredDataset, names: Collection[str], plugin: Sequence[str]) -> list[str]:
    """The named models whose plugin code has changed since they were scored. Empty if it cannot be loaded."""
    from_plugins = (model for model in dataset.record.models if model.source not in (BUILT_IN, SOURCE))
    if not (scored := {model.name: model for model in from_plugins if model.name in names}):
        return []
    settings = replace(dataset.settings, models=tuple(scored), exclude=tuple(dataset.record.baselines))
    try:
        registry = load_registry(plugin_files(settings.plugin, plugin))
        candidates = make_candidates(registry, settings, dataset.signature.task)
    except InputError:  # a fitted model needs no plugin file
        return []
    now = {model.name: model for model in describe_models(candidates, registry, settings.preprocess)}
    return [name for name, before in scored.items() if has_changed(dataset, before, now[name])]


def extend(
    store: Store, settings: RunSettings, options: dict[str, Any], registry: Registry, replaced: set[str]
) -> None:
    """Store the new settings and budgets: `time` is added to what was spent; the other two are totals.

    `replaced` names the models that were given again as Python objects.
    """
    datasets = [StoredDataset(store, record) for record in store.datasets() if record.task]
    for dataset in datasets:  # a misspelt model must fail before anything is changed
        dataset_settings = build(RunSettings, to_plain(settings) | dataset.record.settings)
        make_candidates(registry, dataset_settings, dataset.signature.task)
    models = [model for dataset in datasets for model in dataset.record.models]
    stored = Registry([Entry("model", model.name, model.source) for model in models])
    asked = build(RestartSettings, {"restart": options.get("restart")}).restart
    restarted = {stored.entry("model", name).name for name in asked}
    # Format 1 has no fingerprints, so a model that is given again is assumed to have changed.
    restarted |= {model.name for model in models if model.name in replaced and not model.fingerprint}
    store.run = replace(store.run, settings=to_plain(settings))
    for dataset in datasets:
        if (file := dataset.record.file) and file_stamp(file) != dataset.record.file_stamp:
            consequence = "The run goes on with its own copy of the rows it began with"
            tell(warnings=[f"{file} has changed or gone. {consequence}."])
        if options.keys() & set(BUDGETS):
            time = settings.time and dataset.seconds_spent + settings.time
            dataset.update(budget=Budget(time, settings.trials, settings.time_per_model))
    if restarted:
        _mark_for_restart(store, restarted)


def _mark_for_restart(store: Store, names: set[str], parent: int | None = None) -> None:
    """Each search acts on the mark as it begins, the inner ones of nested cross-validation too."""
    for record in store.datasets(parent):
        models = {model.name: model for model in record.models}
        models |= {name: replace(models[name], fingerprint=RESTART) for name in names & models.keys()}
        StoredDataset(store, record).update(models=tuple(models.values()))
        _mark_for_restart(store, names, record.id)
