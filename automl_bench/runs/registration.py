"""Matching today's models with those in the store, so that the trials of old and of new code never mix."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from automl_bench.contract.messages import tell
from automl_bench.evaluation.candidates import Candidate
from automl_bench.registry import Registry
from automl_bench.registry.fingerprint import Fingerprinter
from automl_bench.registry.loading import BUILT_IN
from automl_bench.registry.models import library_version
from automl_bench.store.database import to_json
from automl_bench.store.dataset import StoredDataset
from automl_bench.store.fitted import FittedModels
from automl_bench.store.schema import ModelRecord

RESTART = "restart"  # in place of a fingerprint: the user has asked for the model to start again


def describe_models(
    candidates: Sequence[Candidate], registry: Registry, preprocess: Sequence[str]
) -> list[ModelRecord]:
    """What the store keeps of each candidate. `preprocess` is the user's setting."""
    fingerprinter, records = Fingerprinter(), []
    for candidate in candidates:
        model, asked = candidate.model, {*preprocess, *candidate.model.overrides}
        preprocessors = [registry.entry("preprocessor", step.name) for step in candidate.preprocessors]
        stages = {stage: list(options) for stage, options in candidate.choices.items()}
        sole_choices = {stage: names[0] for stage, names in stages.items() if len(names) == 1}
        fixed = {f"preprocess.{stage}": name for stage, name in sole_choices.items() if name in asked}
        record = ModelRecord(
            model.name,
            candidate.entry.source,
            fingerprinter.fingerprint([candidate.entry, *preprocessors]),
            model.description,
            model.baseline,
            stages,
            model.complexity,
            model.steps.parameter if model.steps else None,
            json.loads(to_json({**model.params, **fixed})),
            candidate.skip_reason,
        )
        records.append(record)
    return records


def register(dataset: StoredDataset, models: Sequence[ModelRecord]) -> list[str]:
    """Store the models of this search, and return the names of those that have yet to start or must start again."""
    stored, fresh = {model.name: model for model in dataset.record.models}, []
    for now in models:
        before = stored.setdefault(now.name, now)
        if not now.skip_reason:
            if _retire_if_stale(dataset, before, now) or before is now or before.skip_reason:
                fresh.append(now.name)
            stored[now.name] = now
    dataset.update(models=tuple(stored.values()))
    return fresh


def has_changed(dataset: StoredDataset, before: ModelRecord, now: ModelRecord) -> bool:
    """A model from format 1 has no fingerprint, so it goes by the versions that its run recorded."""
    if before.fingerprint:
        return before.fingerprint != now.fingerprint
    recorded = dataset.store.run.versions
    current = versions({"scikit-learn", now.name, now.source} - {BUILT_IN})
    return any(recorded.get(name, version) != version for name, version in current.items())


def versions(names: Iterable[str]) -> dict[str, str]:
    """The version of each of these libraries that is installed, and the hash of each plugin file."""
    found = {}
    for name in names:
        if name.endswith(".py"):
            found[Path(name).name] = hashlib.sha256(Path(name).read_bytes()).hexdigest()[:12]
        elif version := library_version(name):
            found[name] = version
    return found


def _retire_if_stale(dataset: StoredDataset, before: ModelRecord, now: ModelRecord) -> bool:
    """Set aside the trials of code that has changed, and of a model that only ever failed."""
    changed, trials = has_changed(dataset, before, now), dataset.trials_of(now.name)
    if not trials or not (changed or all(trial.failed for trial in trials)):
        return changed
    if before.fingerprint == RESTART:
        tell([f"{now.name} starts again, as asked."])
    else:
        tell([f"{now.name} {'has changed' if changed else 'had failed'}, so it starts again."])
    dataset.reopen()
    FittedModels(dataset).evict_model(now.name)
    dataset.retire(now.name)
    return True
