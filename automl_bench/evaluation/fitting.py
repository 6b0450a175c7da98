"""The job that workers run: fit one configuration on some folds."""

import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cloudpickle
import numpy as np

from automl_bench.contract import Task, UnavailableError
from automl_bench.data.profiles import target_bounds
from automl_bench.evaluation.calibration import Calibration, as_scores, fit_calibration
from automl_bench.evaluation.learner import Learner
from automl_bench.evaluation.pipeline import describe
from automl_bench.evaluation.plans import Bar, Outcome, Plan, compact
from automl_bench.evaluation.scoring import Scorer, Truth, smooth_loss
from automl_bench.evaluation.stepping import fit_steps
from automl_bench.evaluation.workspace import ALL_ROWS, Prepared, Workspace
from automl_bench.registry.loading import missing_requirement

TRAINING_SCORE_ROWS = 500
TIMED_ROWS = 128
TUNING_TIME = 0.55  # of a fit's, for finding the number of steps that the rest then trains


def fit_folds(
    workspace: Workspace, plan: Plan, folds: Sequence[int], bars: Sequence[Bar] = ()
) -> Iterator[Outcome | None]:
    """Fit fold after fold until one of `bars` stops the trial. None tells the pool that a fit begins."""
    for plugin in (plan.model, *(step.preprocessor for step in plan.recipe)):
        if reason := missing_requirement(plugin, load=True):
            raise UnavailableError(reason)
    held: list[_Fit] = []  # pickling can take a quarter of a fit's time, so it waits for the last bar
    for count, fold in enumerate(folds, 1):
        prepared = workspace.prepare(fold, plan.recipe, plan.rows)
        learner = _learner(workspace, plan, prepared)
        if held or count == 1:
            yield None
        tuning = _tune_within(workspace, plan, fold, learner)
        if tuning:
            yield None
        exact = replace(plan, step=tuning.best_step) if tuning and tuning.best_step else plan
        held.append(_fit(learner, exact, prepared, fold, workspace.scorer))
        if tuning:
            held[-1].outcome.tuning = replace(tuning, outputs={})
            held[-1].outcome.fit_seconds += tuning.fit_seconds
        del prepared, learner  # before the next fold's are made
        outcomes = [fit.outcome for fit in held]
        if count <= len(bars) and bars[count - 1].stops(outcomes):
            yield from outcomes
            return
        while held and count >= min(len(bars), len(folds)):
            yield held.pop(0).completed(workspace.scorer)


def _learner(workspace: Workspace, plan: Plan, prepared: Prepared) -> Learner:
    context = replace(describe(workspace.context, prepared.train), seed=plan.seed, seconds=plan.seconds)
    learner = Learner.build(plan.model, plan.params, context, prepared.train_truth.y)
    problem = workspace.problem
    from_the_past = problem.order is not None and not problem.classes
    learner.bounds = target_bounds(prepared.train_truth.y) if from_the_past else problem.target.bounds
    return learner


def _tune_within(workspace: Workspace, plan: Plan, fold: int, learner: Learner) -> Outcome | None:
    """A fit on part of the training rows, if that is the only fair way to a number of steps or a calibration."""
    folds = workspace.folds
    if fold == ALL_ROWS or plan.step or not folds.stops_itself(fold):
        return None
    calibrated = learner.classes and (learner.gives_scores or plan.model.calibrate)
    if not (plan.steps or (calibrated and not folds.may_tune[fold].any())):
        return None
    prepared = workspace.prepare(fold, plan.recipe, plan.rows, tuning=True)
    hurried = replace(
        plan, seconds=plan.seconds and plan.seconds * TUNING_TIME, cut_off=plan.cut_off * TUNING_TIME
    )
    fit = _fit(_learner(workspace, plan, prepared), hurried, prepared, fold, workspace.scorer)
    if plan.steps and fit.learner.trivial:  # those rows hold one class, so they show nothing
        return replace(
            fit.outcome, outputs={plan.steps.patience: np.zeros(0)}, losses={plan.steps.patience: 0.0}
        )
    return replace(fit.outcome, calibration=fit.calibration)


@dataclass(frozen=True)
class _Fit:
    """A fitted fold, with the few of its rows that are still needed."""

    outcome: Outcome
    learner: Learner
    calibration: Calibration | None
    pickled_transform: bytes
    valid: np.ndarray
    train: np.ndarray
    train_truth: Truth

    def completed(self, scorer: Scorer) -> Outcome:
        """The outcome with its model, and what else only a trial that goes on needs."""
        outcome, learner = self.outcome, self.learner
        outcome.fitted = cloudpickle.dumps((self.pickled_transform, learner))
        if step := outcome.best_step:  # checkpoints were part of the fit, so a prediction is timed apart
            learner.estimator.rewind(step)
            start = time.perf_counter()
            learner.output(self.valid)
            outcome.predict_seconds = (
                (time.perf_counter() - start) * len(outcome.outputs[step]) / len(self.valid)
            )
        if outcome.fold == 0:
            output = learner.output(self.train)
            if self.calibration:
                output = self.calibration(as_scores(output, learner.gives_scores))
            outcome.training_score = scorer.score(self.train_truth, output)
        return outcome


def _fit(learner: Learner, plan: Plan, prepared: Prepared, fold: int, scorer: Scorer) -> _Fit:
    from sklearn import config_context

    with config_context(skip_parameter_validation=fold > 0):  # the first fold has checked them
        outcome = _train(learner, plan, prepared, fold, scorer.task)
    some = slice(None, None, 1 + len(prepared.train.values) // TRAINING_SCORE_ROWS)
    return _Fit(
        outcome,
        learner,
        _judge(outcome, plan, prepared.valid_truth, scorer),
        prepared.pickled_transform,
        prepared.valid.values[:TIMED_ROWS].copy(),
        prepared.train.values[some].copy(),
        prepared.train_truth.take(some),
    )


def _train(learner: Learner, plan: Plan, prepared: Prepared, fold: int, task: Task) -> Outcome:
    outcome = Outcome(fold, learner.gives_scores)
    np.random.seed(plan.seed)  # for plugins that ignore the context's seed
    random.seed(plan.seed)
    # Copies, so that a plugin that writes to its input cannot spoil the cached fold.
    X, X_valid = prepared.train.values.copy(order="C"), prepared.valid.values.copy(order="C")
    start = time.perf_counter()
    if plan.steps and not learner.trivial:
        fit_steps(outcome, learner, plan, X, X_valid, prepared, task)
    else:
        learner.fit(X, prepared.train_truth)
        predicting = time.perf_counter()
        outcome.outputs[0], outcome.losses[0] = compact(learner.output(X_valid), task), 0.0
        outcome.predict_seconds = time.perf_counter() - predicting
    outcome.fit_seconds = time.perf_counter() - start - outcome.predict_seconds
    return outcome


def _judge(outcome: Outcome, plan: Plan, truth: Truth, scorer: Scorer) -> Calibration | None:
    """Set the losses that racing looks at, and return the calibration if the model's scores need one."""
    prediction = calibrated = outcome.outputs[outcome.best_step]
    needed = scorer.task != "regression" and (outcome.gives_scores or plan.model.calibrate)
    calibration = None
    if needed or (plan.seconds and scorer.task != "regression"):
        scores = as_scores(prediction, outcome.gives_scores)
        calibration = fit_calibration(scores, *truth)
        calibrated = calibration(scores)
    prediction = calibrated if needed else prediction
    (threshold,) = scorer.thresholds([truth], [prediction], np.ones((1, 1), bool))
    outcome.loss = scorer.sign * scorer.score(truth, prediction, threshold)
    outcome.smooth = smooth_loss(scorer.task, truth, calibrated)
    return calibration if needed else None
