"""From a trial's fits to its out-of-fold predictions.

The number of steps and the calibration are choices too, so each fold's are made on the other folds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from automl_bench.evaluation.calibration import Calibration, as_scores, fit_calibration
from automl_bench.evaluation.plans import Outcome
from automl_bench.evaluation.scoring import Truth


@dataclass(frozen=True)
class Finish:
    """How a fitted fold model is used."""

    step: int = 0
    calibration: Calibration | None = None


def cross_fit(
    outcomes: Sequence[Outcome], truths: Sequence[Truth], others: np.ndarray, calibrate: bool
) -> tuple[list[np.ndarray], list[Finish]]:
    """Each fold's predictions, and how its model must be used to make them."""
    steps = _choose_steps(outcomes, others)
    outputs = [outcome.outputs[step] for outcome, step in zip(outcomes, steps, strict=True)]
    if not (calibrate or outcomes[0].gives_scores):
        return outputs, [Finish(step) for step in steps]
    scores = [as_scores(output, outcomes[0].gives_scores) for output in outputs]
    calibrations = [calibrate_on(np.flatnonzero(marked), scores, truths) for marked in others]
    predictions = [
        calibration(own).astype(output.dtype)
        for calibration, own, output in zip(calibrations, scores, outputs, strict=True)
    ]
    return predictions, [Finish(*pair) for pair in zip(steps, calibrations, strict=True)]


def calibrate_on(folds: np.ndarray, scores: Sequence[np.ndarray], truths: Sequence[Truth]) -> Calibration:
    truth = Truth.join([truths[fold] for fold in folds])
    return fit_calibration(np.concatenate([scores[fold] for fold in folds]), *truth)


def _choose_steps(outcomes: Sequence[Outcome], others: np.ndarray) -> list[int]:
    candidates = np.array(sorted({step for outcome in outcomes for step in outcome.losses}, reverse=True))
    if len(candidates) == 1:
        return [int(candidates[0])] * len(outcomes)
    losses = np.array(
        [np.interp(candidates, list(own.losses), list(own.losses.values())) for own in outcomes]
    )
    best = candidates[(others @ losses).argmin(axis=1)]
    # Where the others never stalled, the most that this fold reached is best.
    return [
        max(own.outputs)
        if wanted >= max(max(outcomes[fold].losses) for fold in np.flatnonzero(marked).tolist())
        else min(own.outputs, key=lambda step: abs(step - wanted))
        for own, wanted, marked in zip(outcomes, best, others, strict=True)
    ]
