"""Changing a stored run's budget and models before it goes on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from automl_bench.api.intake import file_stamp
from automl_bench.api.objects import SOURCE
from automl_bench.contract import InputError
from automl_bench.data.sources import BUILT_IN_PACKAGE
from automl_bench.registry import Entry, Registry, load_registry
from automl_bench.search.enrolment import RESTART
from automl_bench.search.entrants import enter_models
from automl_bench.search.session import Observer
from automl_bench.settings.config import BUDGETS, to_plain
from automl_bench.settings.options import build
from automl_bench.settings.run import RESUMABLE, RestartSettings, RunSettings
from automl_bench.statistics.result import Result
from automl_bench.store.database import WHOLE_RUN, Store
from automl_bench.store.records import Budget, DatasetRecord, Trial


def extended_settings(store: Store, options: dict[str, Any]) -> RunSettings:
    """The run's settings with `options` applied. Models and plugin files are added to those that it has."""
    options = {key: value for key, value in options.items() if key != "restart"}
    given = build(RunSettings, options)
    if fixed := sorted(options.keys() - set(RESUMABLE)):
        raise InputError(
            f"{fixed[0]} cannot change on resume: start a new run. These can: {', '.join(RESUMABLE)}"
        )
    before = build(RunSettings, store.run().settings)
    changes = {key: getattr(given, key) for key in {*options, "scheduler"}}  # yesterday's cluster is gone
    if options.keys() & set(BUDGETS):
        changes = dict.fromkeys(BUDGETS) | changes
    if given.models:
        entered = [model.name for record in store.datasets() for model in record.models]
        changes["models"] = tuple(dict.fromkeys([*(before.models or entered), *given.models]))
        changes["exclude"] = tuple(name for name in before.exclude if name not in given.models)
    changes["plugin"] = plugin_files(before.plugin, given.plugin)
    return replace(before, **changes)


def plugin_files(stored: Sequence[str], given: Sequence[str]) -> tuple[str, ...]:
    """Both, except that a file which is given takes the place of a stored one of its name that has gone."""
    names = {Path(file).name for file in given}
    kept = [file for file in stored if Path(file).name not in names or Path(file).exists()]
    return tuple(dict.fromkeys([*kept, *(str(Path(file).resolve()) for file in given)]))


def changed_models(result: Result, trials: Sequence[Trial], plugin: Sequence[str]) -> list[str]:
    """The plugins' models among `trials` whose code is no longer what was scored, as far as it is at hand."""
    used = {trial.model for trial in trials}
    scored = {
        model.name: model.fingerprint
        for model in result.record.models
        if model.name in used and model.source not in (BUILT_IN_PACKAGE, SOURCE)
    }
    if not scored:
        return []
    settings = replace(result.settings, models=tuple(scored), exclude=tuple(result.record.baselines))
    try:
        entrants = enter_models(
            load_registry(plugin_files(settings.plugin, plugin)), settings, result.schema.task
        )
    except InputError:  # a fitted model needs no plugin file
        return []
    now = {entrant.model.name: entrant.record.fingerprint for entrant in entrants}
    return [name for name, before in scored.items() if not now[name].startswith(before)]


def extend(
    store: Store, settings: RunSettings, options: dict[str, Any], registry: Registry, observer: Observer
) -> None:
    """Store the new settings and budgets: `time` is added to what was spent; the other two are totals."""
    records = [record for record in store.datasets() if record.task]
    for record in records:  # a misspelt model must fail before anything is changed
        assert record.task is not None
        enter_models(registry, build(RunSettings, to_plain(settings) | record.settings), record.task)
    restarted = _models_to_restart(records, options)
    store.put(WHOLE_RUN, "run", replace(store.run(), settings=to_plain(settings)))
    for record in records:
        if record.file and file_stamp(record.file) != record.file_stamp:
            text = f"{record.file} has changed or gone. The run goes on with its own copy of the rows it began with."
            observer.note(text, warning=True)
        if options.keys() & set(BUDGETS):
            time = settings.time and Result(store, record).seconds_spent + settings.time
            store.put(
                record.id,
                "dataset",
                replace(record, budget=Budget(time, settings.trials, settings.time_per_model)),
            )
    if restarted:
        _mark_for_restart(store, restarted)


def _models_to_restart(records: list[DatasetRecord], options: dict[str, Any]) -> set[str]:
    names = build(RestartSettings, {"restart": options.get("restart")}).restart
    entered = Registry(
        [Entry("model", model.name, model.source) for record in records for model in record.models]
    )
    return {entered.entry("model", name).name for name in names}


def _mark_for_restart(store: Store, names: set[str], parent: int | None = None) -> None:
    """Each search acts on the mark as it begins, a nested audit's inner ones too."""
    for record in store.datasets(parent):
        models = (
            replace(model, fingerprint=RESTART) if model.name in names else model for model in record.models
        )
        store.put(record.id, "dataset", replace(record, models=tuple(models)))
        _mark_for_restart(store, names, record.id)
