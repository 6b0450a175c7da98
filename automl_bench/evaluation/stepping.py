"""Training an iterative model step by step, with its predictions at checkpoints."""

import contextlib
import math
import time

import numpy as np

from automl_bench.contract import Task
from automl_bench.evaluation.calibration import fit_calibration, logits
from automl_bench.evaluation.learner import Learner
from automl_bench.evaluation.plans import Outcome, Plan, compact
from automl_bench.evaluation.scoring import smooth_loss
from automl_bench.evaluation.workspace import Prepared

CHECKPOINT_GROWTH = 1.2
STALLED_AFTER = 1.4  # times the best step
CHECKPOINT_CELLS = 8_000_000  # above this many kept predictions, the oldest checkpoint goes


def fit_steps(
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
        outcome.outputs[step] = compact(output, task)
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
