"""Training an iterative model step by step, with its predictions at checkpoints."""

import contextlib
import math
import time

import numpy as np

from automl_bench.evaluation.calibration import fit_calibrator, logits
from automl_bench.evaluation.fit_spec import FitSpec, FoldResult
from automl_bench.evaluation.fold_cache import FoldData
from automl_bench.evaluation.learner import Learner
from automl_bench.evaluation.scoring import surrogate_loss

CHECKPOINT_GROWTH = 1.2
STALLED_AFTER = 1.4  # times the best step
CHECKPOINT_CELLS = 8_000_000  # above this many kept predictions, the oldest checkpoint goes


def fit_steps(
    result: FoldResult, learner: Learner, spec: FitSpec, X: np.ndarray, X_valid: np.ndarray, data: FoldData
) -> None:
    """Train until the validation loss stalls. Stopping only saves time: other folds choose the step used."""
    steps, targets = spec.steps, data.valid_targets
    assert steps is not None
    seconds = spec.seconds if spec.seconds and not spec.step else math.inf
    deadline = time.perf_counter() + min(seconds, spec.cut_off)

    def checkpoint(step: int, training_loss: float | None) -> float:
        output = learner.checkpoint(X_valid)
        result.outputs[step] = learner.compact(output)
        if len(result.outputs) > max(4, CHECKPOINT_CELLS / output.size):
            del result.outputs[min(result.outputs)]
        if training_loss is not None:
            result.training_losses[step] = float(training_loss)
        if spec.calibrate and learner.classes:
            scores = logits(output)
            output = fit_calibrator(scores, *targets)(scores)
        result.losses[step] = surrogate_loss(data.context.task, targets, output, data.context.loss)
        return result.losses[step]

    step, due, best_step, best_loss, training_loss = 0, spec.step or 1, 0, math.inf, None
    with contextlib.closing(learner.fit_steps(X, data.fit_targets, X_valid)) as training:
        for step, training_loss in enumerate(training, 1):
            last = step >= (spec.step or steps.limit) or time.perf_counter() > deadline
            if step < due and not last:
                continue
            due = int(step * CHECKPOINT_GROWTH) + 2
            if (loss := checkpoint(step, training_loss)) < best_loss * (1 - 2e-4):
                best_step, best_loss = step, loss
            if last or step >= max(best_step * STALLED_AFTER, best_step + steps.patience):
                break
    if step not in result.outputs:  # the model finished by itself
        checkpoint(step, training_loss)
