"""Typed reads and writes of one data set's part of a run."""

import ast
import io
import pickle
from dataclasses import replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import cloudpickle
import msgspec
import numpy as np

from automl_bench.contract import InputError, Params
from automl_bench.data.problem import Problem
from automl_bench.data.profiles import with_profiles
from automl_bench.data.splits.folds import Folds
from automl_bench.data.summary import Summary
from automl_bench.settings.options import build
from automl_bench.settings.run import RunSettings
from automl_bench.store import schema
from automl_bench.store.database import Store, to_json
from automl_bench.store.schema import DatasetRecord, Ensemble, Trial, TrialKey, Variant
from automl_bench.store.snapshot import Signature, Snapshot

T = TypeVar("T")

ONE_TRIAL = "kind IN ('search', 'ensemble') AND model = ? AND number = ?"
# Outer predictions are rows of the trials table, in which the number says which variant they are of.
VARIANT_NUMBERS: dict[Variant, int] = {"default": -1, "tuned": 0, "chosen": 0}
ANY_MODEL = "*"  # the model of the variant "chosen"


class Document(Generic[T]):
    """An attribute that is kept in the database under its own name. It is None until it is set."""

    def __init__(self, kind: type[T]) -> None:
        self.kind = kind

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, dataset: "StoredDataset", owner: type) -> T | None:
        return dataset.store.get(dataset.record.id, self.name, self.kind)

    def __set__(self, dataset: "StoredDataset", value: T) -> None:
        dataset.store.put(dataset.record.id, self.name, value)


class StoredDataset:
    """Loads each part when it is first used."""

    summary = Document(Summary)
    # These follow from the trials, so `reopen` drops them.
    leaderboard = Document(schema.Leaderboard)  # under the tuned metric
    holdout = Document(schema.Estimate)  # the chosen model's score on the rows of `--holdout` or `--test`
    holdout_decision = Document(schema.Decision)
    importances = Document(list[schema.Importance])
    refitted = Document(list[TrialKey])  # the trials that were also fitted on all rows

    def __init__(self, store: Store, record: DatasetRecord) -> None:
        self.store, self.record = store, record
        self.snapshot = Snapshot(store.folder / "data" / str(record.id))
        self.diagnostics_file = store.folder / "data" / f"{record.id}-diagnostics.json"
        self.derived: dict[str, Any] = {}  # a memo of what follows from the trials, emptied when they change

    @cached_property
    def settings(self) -> RunSettings:
        return build(RunSettings, self.store.run.settings | self.record.settings)

    @cached_property
    def signature(self) -> Signature:
        return self.snapshot.signature()

    @cached_property
    def profiled_signature(self) -> Signature:
        """With the profiles that new rows are checked against."""
        if self.signature.target.profile:
            return self.signature
        return replace(self.signature, target=self.problem.target, columns=self.problem.features.columns)

    @cached_property
    def problem(self) -> Problem:
        """The rows that the search saw. Format 1 has no profiles of their columns, so those are made here."""
        problem = self._required(self.snapshot.problem())
        return problem if problem.target.profile else with_profiles(problem)

    @cached_property
    def folds(self) -> Folds:
        return self._required(self.snapshot.folds(self.problem))

    @property
    def outer_folds(self) -> Folds:
        """Those of nested cross-validation."""
        return self.snapshot.part("outer").folds(self.problem) or self.folds.first_repeat()

    @property
    def trials(self) -> dict[TrialKey, Trial]:
        """In the order of their keys."""
        if "trials" not in self.derived:
            rows = self._select("json", "kind = 'search' ORDER BY model, number")
            trials = (msgspec.json.decode(text, type=Trial) for (text,) in rows)
            self.derived["trials"] = {trial.key: trial for trial in trials}
        return self.derived["trials"]

    @property
    def ensemble(self) -> Ensemble | None:
        rows = self._select("json", "kind = 'ensemble'")
        return msgspec.json.decode(rows[0][0], type=Ensemble) if rows else None

    @property
    def seconds_spent(self) -> float:
        return max([self.record.seconds, *(trial.finished_at for trial in self.trials.values())])

    def trials_of(self, model: str) -> list[Trial]:
        return [trial for trial in self.trials.values() if trial.model == model]

    def predictions(self, key: TrialKey) -> np.ndarray:
        """The out-of-fold predictions of a trial or the ensemble, stacked in fold order."""
        return _array(self._select("predictions", ONE_TRIAL, *key)[0][0])

    def prediction_sizes(self) -> dict[TrialKey, int]:
        """The bytes of each trial's predictions. Failures, duplicates and evicted trials have none."""
        rows = self._select("model, number, length(predictions)", "kind = 'search'")
        return {(model, number): size for model, number, size in rows if size}

    def outer_predictions(self) -> dict[tuple[str, Variant], np.ndarray]:
        """What the inner searches predicted for the outer folds, by model and variant."""
        return {
            (model, "chosen" if model == ANY_MODEL else "default" if number else "tuned"): _array(blob)
            for model, number, blob in self._select("model, number, predictions", "kind = 'nested'")
        }

    def params(self, trial: Trial, *, trusted: bool) -> Params:
        """A trial's parameters as the objects that they were. Only a `trusted` run's pickles are opened."""
        ((pickled,),) = self._select("exact_params", ONE_TRIAL, *trial.key)
        if not pickled:
            return ast.literal_eval(trial.params_literal) if trial.params_literal else trial.params
        if trusted:
            return pickle.loads(pickled)
        raise InputError(
            f"the parameters of {trial.model} are stored as a pickle, which this command never opens"
        )

    def update(self, **changes: Any) -> None:
        """Change fields of the record, here and in the store."""
        self.record = replace(self.record, **changes)
        self.store.put(self.record.id, "dataset", self.record)

    def save_table_and_folds(self, folds: Folds) -> None:
        """Write the table and the folds of a new data set, and then its record with the facts about them."""
        fingerprint = self.snapshot.save_problem(folds.problem)
        self.snapshot.save_folds(folds)
        self.update(
            rows=len(folds.problem.y),
            fingerprint=fingerprint,
            folds=len(folds),
            validated_rows=len(folds.rows),
            needs_refit=folds.leave_rows_unseen(),
        )

    def add_trial(self, trial: Trial, predictions: np.ndarray | None = None) -> Trial:
        """Returns the trial as it will be read back, with its parameters as JSON holds them."""
        plain, pickled = msgspec.json.decode(to_json(trial.params)), None
        if (literal := repr(trial.params)) != repr(plain) and not trial.failed:
            try:
                ast.literal_eval(literal)
                trial = replace(trial, params_literal=literal)
            except (ValueError, SyntaxError):  # they hold objects
                pickled = cloudpickle.dumps(trial.params)
        trial = replace(trial, params=plain)
        self._insert("search", trial.key, trial, predictions, pickled)
        return trial

    def add_ensemble(self, ensemble: Ensemble, predictions: np.ndarray) -> None:
        self._insert("ensemble", ensemble.key, ensemble, predictions)

    def add_outer_predictions(self, model: str, variant: Variant, predictions: np.ndarray) -> None:
        self._insert("nested", (model, VARIANT_NUMBERS[variant]), {}, predictions)

    def evict_predictions(self, key: TrialKey) -> None:
        self._change("UPDATE trials SET predictions = NULL", ONE_TRIAL, *key)

    def retire(self, model: str) -> None:
        """Set a model's trials aside. They stay in the file and count for nothing."""
        self._change("UPDATE trials SET kind = 'retired'", "model = ?", model)

    def reopen(self) -> None:
        """Drop all that was derived from the trials, before they change."""
        self.update(finished=False)
        self.diagnostics_file.unlink(missing_ok=True)
        self._change("DELETE FROM documents", "name NOT IN ('dataset', 'summary')")
        self._change("DELETE FROM trials", "kind IN ('nested', 'ensemble')")

    def release_table(self) -> None:
        """Free the memory that grows with the rows, so that a suite holds one table at a time."""
        for name in ("problem", "folds"):
            vars(self).pop(name, None)

    def _select(self, columns: str, where: str, *values: Any) -> list[Any]:
        query = f"SELECT {columns} FROM trials WHERE dataset = ? AND {where}"
        return self.store.read(query, self.record.id, *values)

    def _change(self, statement: str, where: str, *values: Any) -> None:
        self.derived.clear()
        self.store.write(f"{statement} WHERE dataset = ? AND {where}", self.record.id, *values)

    def _insert(
        self, kind: str, key: TrialKey, record: Any, array: np.ndarray | None, pickled: bytes | None = None
    ) -> None:
        self.derived.clear()
        blob = io.BytesIO()
        if array is not None:
            np.save(blob, array, allow_pickle=False)
        row = (self.record.id, kind, *key, to_json(record), pickled, blob.getvalue() or None)
        self.store.write("INSERT INTO trials VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *row)

    def _required(self, part: T | None) -> T:
        if part is None:
            folder = self.snapshot.stem.parent
            raise InputError(f"The run's copy of {self.record.name} is missing from {folder}")
        return part


def _array(blob: bytes) -> np.ndarray:
    return np.load(io.BytesIO(blob), allow_pickle=False)
