"""Turning a finished attempt into a stored trial, and keeping the store within its bounds."""

import json
import math
import time
from dataclasses import replace

import cloudpickle
import numpy as np

from automl_bench.contract import one_line
from automl_bench.evaluation.crossfit import cross_fit
from automl_bench.evaluation.plans import Outcome
from automl_bench.search.session import Session
from automl_bench.search.tuner import Attempt, Tuner
from automl_bench.statistics.ensemble import PER_MODEL
from automl_bench.store.database import to_json
from automl_bench.store.records import Trial, defined
from automl_bench.workers.pool import Failure

PREDICTION_BYTES = 2 * 2**30  # per data set
FITTED_BYTES = 2 * 2**30


class Recorder:
    def __init__(self, session: Session, tuners: list[Tuner]) -> None:
        self._session, self._tuners = session, tuners
        self._store, self._dataset = session.result.store, session.result.record.id
        self._prediction_bytes = sum(self._store.prediction_sizes(self._dataset).values())
        self._fitted_bytes = 0
        self._scorings, self._scoring_seconds = 0, 0.0

    @property
    def scoring_seconds(self) -> float:
        """To score every complete trial, a resumed run's earlier ones too. The statistics need it a few times over."""
        complete = sum(len(tuner.leaders) for tuner in self._tuners)
        return complete * self._scoring_seconds / max(self._scorings, 1)

    def record(self, attempt: Attempt) -> None:
        proposal, plan, start = attempt.proposal, attempt.plan, time.perf_counter()
        outcomes = [attempt.outcomes[fold] for fold in sorted(attempt.outcomes)]
        trial = Trial(
            attempt.tuner.name,
            attempt.number,
            "pruned",
            json.loads(to_json(proposal.params)),
            proposal.draws,
            proposal.distributions,
            race_losses=[defined(outcome.loss) for outcome in outcomes],
            smooth_losses=[min(outcome.smooth, 1e300) for outcome in outcomes],
            fit_seconds=[outcome.fit_seconds for outcome in outcomes],
            predict_seconds=[outcome.predict_seconds for outcome in outcomes],
            finished_at=self._session.elapsed,
            seed=plan.seed,
            rows=plan.rows,
            fit_limit=plan.seconds,
            error=attempt.stopped_because,
        )
        failure, predictions = attempt.failures[min(attempt.failures)] if attempt.failures else None, None
        if failure is None:
            try:
                trial, predictions = self._scored(trial, outcomes, plan.model.calibrate)
            except Exception as error:  # the metric is a plugin too
                failure = Failure(one_line(error))
        if failure:
            status = "timeout" if failure.status == "timeout" else "failed"
            trial = replace(trial, status=status, error=failure.reason, traceback=failure.traceback)  # type: ignore[arg-type]
        trial = replace(trial, seconds=attempt.seconds + time.perf_counter() - start)
        exact = (
            None
            if failure or repr(trial.params) == repr(proposal.params)
            else cloudpickle.dumps(proposal.params)
        )
        self._store.add_trial(self._dataset, trial, predictions, exact=exact)
        attempt.tuner.add(trial)
        self._keep_fitted(attempt.tuner, trial, outcomes)
        self._bound_predictions(0 if predictions is None else predictions.nbytes)

    def record_copy(self, tuner: Tuner, number: int, original: Trial, seconds: float) -> None:
        """The sampler proposed an earlier trial's parameters, so its result stands."""
        idle = [0.0] * len(original.fit_seconds)
        trial = replace(
            original,
            number=number,
            copy_of=original.number,
            fit_seconds=idle,
            predict_seconds=idle,
            seconds=seconds,
            finished_at=self._session.elapsed,
        )
        self._store.add_trial(self._dataset, trial, None)
        tuner.add(trial)

    def _scored(self, trial: Trial, outcomes: list[Outcome], calibrate: bool) -> tuple[Trial, np.ndarray]:
        result, scorer = self._session.result, self._session.scorer
        complete = len(outcomes) == len(result.folds)
        by_fold, finishes = cross_fit(outcomes, result.folds, calibrate)
        predictions = np.concatenate(by_fold)
        if not complete:
            scores = [defined(scorer.sign * outcome.loss) for outcome in outcomes]
            return replace(trial, fold_scores=scores), predictions
        start, by_folds = time.perf_counter(), self._session.by_folds
        score, fold_scores = by_folds.score(by_folds.decided(predictions))
        self._scorings += 1
        self._scoring_seconds += time.perf_counter() - start
        if math.isnan(score):  # it is never ranked on the rest, against models that have all
            scorer.call(scorer.metric.score, by_folds.truth, predictions, None)  # its own error says more
            missing = np.isnan(fold_scores).sum()
            where = "every fold" if missing == len(outcomes) else f"{missing} of {len(outcomes)} folds"
            raise ValueError(f"{scorer.metric.name} is undefined on {where}")
        first, tuned = outcomes[0], outcomes[0].tuning or outcomes[0]
        return replace(
            trial,
            status="ok",
            score=score,
            fold_scores=[defined(own) for own in fold_scores],
            training_score=defined(first.training_score),
            curve=[
                (step, loss, tuned.training_losses.get(step)) for step, loss in tuned.losses.items() if step
            ],
            finishes=finishes,
        ), predictions

    def _keep_fitted(self, tuner: Tuner, trial: Trial, outcomes: list[Outcome]) -> None:
        """Cache the fitted models of each model's leading trials; of runners-up, only while there is room."""
        fitted, size = self._session.fitted, sum(len(outcome.fitted) for outcome in outcomes)
        places = PER_MODEL if self._fitted_bytes + size < FITTED_BYTES else 1
        if not any(leader is trial for leader in tuner.leaders[:places]):
            return
        fitted.save(trial, {outcome.fold: outcome.fitted for outcome in outcomes})
        self._fitted_bytes += size
        for displaced in tuner.leaders[places : PER_MODEL + 1]:
            self._fitted_bytes -= fitted.size(displaced)
            fitted.drop(displaced)

    def _bound_predictions(self, added: int) -> None:
        """Past the limit, stopped trials lose their predictions, then the worst. Defaults and leaders never do."""
        self._prediction_bytes += added
        if self._prediction_bytes <= PREDICTION_BYTES:
            return
        sizes = self._store.prediction_sizes(self._dataset)
        stopped = [own for tuner in self._tuners for own in tuner.trials.values() if own.status == "pruned"]
        trailing = [own for tuner in self._tuners for own in tuner.leaders[PER_MODEL:] if own.number]
        trailing.sort(key=lambda own: -self._session.scorer.sign * (own.score or 0))
        for trial in stopped + trailing:
            if trial.key in sizes and self._prediction_bytes > 0.8 * PREDICTION_BYTES:
                self._store.drop_predictions(self._dataset, trial)
                self._prediction_bytes -= sizes[trial.key]
