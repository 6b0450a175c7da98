"""One data set, from its stored rows to its final model."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from automl_bench.analysis.result import Result
from automl_bench.contract import InputError
from automl_bench.contract.messages import ShowProgress
from automl_bench.data.problem import Features
from automl_bench.ensemble.refit import Refitter
from automl_bench.evaluation.candidates import Candidate
from automl_bench.evaluation.fold_cache import FoldCache
from automl_bench.evaluation.nested import nested_folds
from automl_bench.runs.finalize import add_ensemble, finalize, warn
from automl_bench.runs.registration import register
from automl_bench.search.deadline import Timer, fit_timeout
from automl_bench.search.tuning import tune
from automl_bench.store.dataset import ANY_MODEL, StoredDataset
from automl_bench.store.schema import ModelRecord, Variant
from automl_bench.workers.jobs import Clock, Pool


@dataclass(frozen=True)
class Search:
    """The models to compare, and the means to fit them. Nested cross-validation runs it again on each outer fold."""

    candidates: Sequence[Candidate]
    models: Sequence[ModelRecord]  # the same, as they are stored
    pool: Pool
    show: ShowProgress
    clock: Clock = time.monotonic

    def run(self, result: Result, started: float) -> Timer:
        """Spend what is left of the budget, counted from `started`, and finalise. Safe to repeat after any stop."""
        dataset, budget, spent = result.dataset, result.record.budget, result.dataset.seconds_spent
        timer, new_models, only = Timer(started - spent, clock=self.clock), register(dataset, self.models), []
        if budget.time and spent < budget.time:
            timer.deadline = timer.start + budget.time
        elif budget.time:  # models that are new to a finished search get the time that the others had
            if not new_models and dataset.record.finished:
                return timer
            timer.deadline, only = started + (budget.time if new_models else 0), new_models
        dataset.reopen()
        self.pool.share(cache := result.fold_cache())
        studies = tune(dataset, cache, self.candidates, self.pool, timer, self.show, only)
        reasons = {study.name: study.skip_reason for study in studies}
        late = [study.name for study in studies if study.running and not study.trials]
        reasons |= dict.fromkeys(late, "time ran out during its first trial")
        models = (replace(model, skip_reason=reasons.get(model.name)) for model in dataset.record.models)
        dataset.update(models=tuple(models))
        add_ensemble(dataset, cache, timer)
        if result.leaderboard().chosen:
            try:
                finalize(result, self._refitter(dataset, cache), timer)
                if dataset.settings.nested and dataset.record.parent is None:
                    self._nest(result)
            except InputError as error:  # the leaderboard stands even if its winner fails now
                warn(dataset, str(error))
        dataset.leaderboard = result.leaderboard()
        dataset.update(finished=True, seconds=max(timer.elapsed, budget.time or 0))
        return timer

    def _nest(self, result: Result) -> None:
        """Search again on each outer fold's training rows, and store what that predicts for the fold."""
        dataset, outer, errors = result.dataset, result.dataset.outer_folds, dict[str, str]()
        predictions: dict[tuple[str, Variant], list[np.ndarray]] = {}
        for fold, valid in enumerate(outer.valid):
            inner = Result(_inner_dataset(result, fold), result.registry)
            self.run(inner, self.clock())
            errors |= {row.model: f" ({row.error})" for row in inner.leaderboard().rows if row.trial is None}
            for key, predicted in self._predict(inner, dataset.problem.features.take(valid)).items():
                predictions.setdefault(key, []).append(predicted)
        for row in result.leaderboard().rows:
            if row.status == "ok" and len(predictions.get((row.model, "tuned"), ())) < len(outer):
                reason = f"an inner search left it without one{errors.get(row.model, '')}"
                warn(dataset, f"{row.model} has no outer score on {dataset.record.name}: {reason}.")
        for (model, variant), by_fold in predictions.items():
            if len(by_fold) == len(outer):
                dataset.add_outer_predictions(model, variant, np.concatenate(by_fold))

    def _predict(self, inner: Result, features: Features) -> dict[tuple[str, Variant], np.ndarray]:
        """With each model of an inner search, tuned and at its defaults. One that fails gets no outer score."""
        self.pool.share(cache := inner.fold_cache())
        refitter, leaderboard = self._refitter(inner.dataset, cache), inner.leaderboard()
        found: dict[tuple[str, Variant], np.ndarray] = {}
        for row in (row for row in leaderboard.rows if row.status == "ok"):
            with contextlib.suppress(InputError):
                tuned = found[row.model, "tuned"] = refitter.predict(inner.best(row.model), features)
                if row.model == leaderboard.chosen:
                    found[ANY_MODEL, "chosen"] = tuned
                if row.default_score is not None:
                    default = inner.dataset.trials[row.model, 0]
                    found[row.model, "default"] = refitter.predict(default, features) if row.trial else tuned
        return found

    def _refitter(self, dataset: StoredDataset, cache: FoldCache) -> Refitter:
        return Refitter(dataset, self.candidates, self.pool, fit_timeout(dataset, cache))


def _inner_dataset(result: Result, fold: int) -> StoredDataset:
    """An inner search is a hidden data set of the same run, so it resumes like any other."""
    outer, parent, store = result.dataset, result.record, result.dataset.store
    name = f"{parent.name}, outer fold {fold + 1}"
    if record := next((inner for inner in store.datasets(parent.id) if inner.name == name), None):
        return StoredDataset(store, replace(record, budget=parent.budget))
    record = replace(parent, id=store.next_dataset_id(), name=name, parent=parent.id, models=(), seconds=0)
    # The user's splitter is not stored, so the inner folds that it made are. Format 1 has none.
    folds = outer.snapshot.part(f"inner{fold}").folds(outer.problem.take(outer.outer_folds.train[fold]))
    inner = StoredDataset(store, record)
    folds = folds or list(nested_folds(outer.outer_folds, result.scorer(), outer.settings))[fold]
    inner.save_table_and_folds(folds)
    return inner
