"""The job that workers run: fit one configuration on some folds."""

import contextlib
import math
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import cloudpickle
import numpy as np

from automl_bench.contract import Model, Params, Steps, Task, UnavailableError
from automl_bench.evaluation.calibration import Calibration, fit_calibration, logits
from automl_bench.evaluation.learner import Learner
from automl_bench.evaluation.pipeline import Recipe, describe
from automl_bench.evaluation.scoring import mean_score, smooth_loss
from automl_bench.evaluation.workspace import Prepared, Workspace
from automl_bench.registry.loading import missing_requirement

CHECKPOINT_GROWTH = 1.2
STALLED_AFTER = 1.4  # times the best step
CHECKPOINT_CELLS = 8_000_000  # above this many kept predictions, the oldest checkpoint goes
TRAINING_SCORE_ROWS = 500
TIMED_ROWS = 128
FLOAT32_ABOVE_CELLS = 20_000


@dataclass(frozen=True)
class Plan:
    """Everything that decides what is fitted."""

    model: Model
    params: Params = field(default_factory=dict)
    recipe: Recipe = ()
    seed: int = 0
    rows: int | None = None  # train on a sample of this size
    seconds: float | None = None  # an iterative model stops here and keeps what it has
    cut_off: float = math.inf  # it stops here too, without being told in advance
    step: int | None = None  # an iterative model trains exactly this far

    @property
    def steps(self) -> Steps | None:
        """How to train step by step, unless the number of steps is itself fixed or tuned."""
        steps = self.model.steps
        return steps if steps and steps.parameter not in {*self.params, *self.model.params} else None


@dataclass(frozen=True)
class Bar:
    """A trial stops when its mean loss so far, and its mean smooth loss, are both above these."""

    loss: float = math.inf
    smooth: float = -math.inf

    def stops(self, outcomes: Sequence["Outcome"]) -> bool:
        loss = mean_score([outcome.loss for outcome in outcomes])
        return loss > self.loss and mean_score([outcome.smooth for outcome in outcomes]) > self.smooth


@dataclass
class Outcome:
    """One fit. A plain model has one checkpoint, at step 0."""

    fold: int
    gives_scores: bool
    outputs: dict[int, np.ndarray] = field(default_factory=dict)  # on the validation rows, by step
    losses: dict[int, float] = field(default_factory=dict)  # the smooth loss of each checkpoint
    training_losses: dict[int, float] = field(default_factory=dict)
    # These two judge the fit on its own validation rows. They steer the search and are never reported.
    loss: float = math.nan
    smooth: float = math.nan
    training_score: float | None = None
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    fitted: bytes = b""  # the pickled transform and learner


def fit_folds(
    workspace: Workspace, plan: Plan, folds: Sequence[int], bars: Sequence[Bar] = ()
) -> Iterator[Outcome | None]:
    """Fit fold after fold until one of `bars` stops the trial. None tells the pool that a fit begins."""
    from sklearn import config_context

    for plugin in (plan.model, *(step.preprocessor for step in plan.recipe)):
        if reason := missing_requirement(plugin, load=True):
            raise UnavailableError(reason)
    outcomes: list[Outcome] = []
    for fold in folds:
        prepared = workspace.prepare(fold, plan.recipe, plan.rows)
        context = replace(describe(workspace.context, prepared.train), seed=plan.seed, seconds=plan.seconds)
        learner = Learner.build(plan.model, plan.params, context, prepared.train_truth.y)
        if not outcomes:
            yield None
        with config_context(skip_parameter_validation=fold > 0):  # the first fold has checked them
            outcome = _fit(learner, plan, prepared, fold, context.task)
            best = min(outcome.losses, key=outcome.losses.__getitem__)
            calibration = _judge(outcome, best, plan, prepared, workspace)
            outcomes.append(outcome)
            stopped = len(outcomes) <= len(bars) and bars[len(outcomes) - 1].stops(outcomes)
            if not stopped:
                outcome.fitted = cloudpickle.dumps((prepared.pickled_transform, learner))
            if best and not stopped:  # checkpoints were part of the fit, so a prediction is timed apart
                learner.estimator.rewind(max(best, min(outcome.outputs)))
                sample, start = prepared.valid.values[:TIMED_ROWS].copy(), time.perf_counter()
                learner.output(sample)
                outcome.predict_seconds = (
                    (time.perf_counter() - start) * len(prepared.valid.values) / len(sample)
                )
            if fold == 0 and not stopped:
                outcome.training_score = _training_score(learner, calibration, prepared, workspace)
        yield outcome
        if stopped:
            return


def as_scores(output: np.ndarray, gives_scores: bool) -> np.ndarray:
    """What a calibration takes."""
    return output if gives_scores else logits(output.astype(float))


def _fit(learner: Learner, plan: Plan, prepared: Prepared, fold: int, task: Task) -> Outcome:
    outcome = Outcome(fold, learner.gives_scores)
    np.random.seed(plan.seed)  # for plugins that ignore the context's seed
    random.seed(plan.seed)
    # Copies, so that a plugin that writes to its input cannot spoil the cached fold.
    X, X_valid = prepared.train.values.copy(order="C"), prepared.valid.values.copy(order="C")
    start = time.perf_counter()
    if plan.steps and not learner.trivial:
        _fit_steps(outcome, learner, plan, X, X_valid, prepared, task)
    else:
        learner.fit(X, prepared.train_truth)
        predicting = time.perf_counter()
        outcome.outputs[0], outcome.losses[0] = _compact(learner.output(X_valid), task), 0.0
        outcome.predict_seconds = time.perf_counter() - predicting
    outcome.fit_seconds = time.perf_counter() - start - outcome.predict_seconds
    return outcome


def _fit_steps(
    outcome: Outcome,
    learner: Learner,
    plan: Plan,
    X: np.ndarray,
    X_valid: np.ndarray,
    prepared: Prepared,
    task: Task,
) -> None:
    """Train until the validation loss stalls. Stopping only saves time: other folds choose the step used."""
    steps, truth = plan.steps, prepared.valid_truth
    assert steps is not None
    deadline = time.perf_counter() + min(
        plan.seconds if plan.seconds and not plan.step else math.inf, plan.cut_off
    )

    def checkpoint(step: int, training_loss: float | None) -> float:
        output = learner.checkpoint(len(X_valid))
        outcome.outputs[step] = _compact(output, task)
        if len(outcome.outputs) > max(4, CHECKPOINT_CELLS / output.size):
            del outcome.outputs[min(outcome.outputs)]
        if training_loss is not None:
            outcome.training_losses[step] = float(training_loss)
        if plan.model.calibrate and learner.classes:
            scores = logits(output)
            output = fit_calibration(scores, *truth)(scores)
        outcome.losses[step] = smooth_loss(task, truth, output)
        return outcome.losses[step]

    step, due, best_step, best_loss, training_loss = 0, plan.step or 1, 0, math.inf, None
    with contextlib.closing(learner.fit_steps(X, prepared.train_truth, X_valid)) as training:
        for step, training_loss in enumerate(training, 1):
            last = step >= (plan.step or steps.limit) or time.perf_counter() > deadline
            if step < due and not last:
                continue
            due = int(step * CHECKPOINT_GROWTH) + 2
            if (loss := checkpoint(step, training_loss)) < best_loss * (1 - 2e-4):
                best_step, best_loss = step, loss
            if last or step >= max(best_step * STALLED_AFTER, best_step + steps.patience):
                break
    if step not in outcome.outputs:  # the model finished by itself
        checkpoint(step, training_loss)


def _judge(
    outcome: Outcome, step: int, plan: Plan, prepared: Prepared, workspace: Workspace
) -> Calibration | None:
    """Set the losses that racing looks at, and return the calibration if the model's scores need one."""
    scorer, truth = workspace.scorer, prepared.valid_truth
    prediction = calibrated = outcome.outputs[max(step, min(outcome.outputs))]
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


def _training_score(
    learner: Learner, calibration: Calibration | None, prepared: Prepared, workspace: Workspace
) -> float:
    rows = slice(None, None, 1 + len(prepared.train.values) // TRAINING_SCORE_ROWS)
    output = learner.output(prepared.train.values[rows].copy())
    prediction = calibration(as_scores(output, learner.gives_scores)) if calibration else output
    truth = prepared.train_truth.take(rows)
    return workspace.scorer.score(truth, prediction)


def _compact(output: np.ndarray, task: Task) -> np.ndarray:
    large = task != "regression" and output.size > FLOAT32_ABOVE_CELLS
    return output.astype(np.float32) if large else output
