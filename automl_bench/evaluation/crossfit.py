"""From a trial's fits to its out-of-fold predictions.

The number of steps and the calibration are choices too, so each fold's are made on the folds that may tune it,
or else within its own training rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from automl_bench.data.splits.folds import Folds
from automl_bench.evaluation.calibration import Calibration, as_scores, fit_calibration
from automl_bench.evaluation.plans import Outcome
from automl_bench.evaluation.scoring import Truth


@dataclass(frozen=True)
class Finish:
    """How a fitted fold model is used."""

    step: int = 0
    calibration: Calibration | None = None


def cross_fit(
    outcomes: Sequence[Outcome], folds: Folds, calibrate: bool
) -> tuple[list[np.ndarray], list[Finish]]:
    """Each outcome's predictions, and how its model must be used to make them."""
    numbers = [outcome.fold for outcome in outcomes]
    may_tune = folds.may_tune[np.ix_(numbers, numbers)]
    # A trial that was stopped after one fold is never ranked, and has only that fold to go by.
    alone = ~may_tune.any(axis=1) & np.array([outcome.tuning is None for outcome in outcomes])
    may_tune = may_tune | np.diag(alone)
    steps = _choose_steps(outcomes, may_tune)
    outputs = [outcome.outputs[step] for outcome, step in zip(outcomes, steps, strict=True)]
    if not folds.problem.classes or not (calibrate or outcomes[0].gives_scores):
        return outputs, [Finish(step) for step in steps]
    scores = [as_scores(output, outcomes[0].gives_scores) for output in outputs]

    @cache
    def calibration_on(voters: tuple[int, ...]) -> Calibration:
        truth = Truth.of(folds.problem, np.concatenate([folds.valid[numbers[at]] for at in voters]))
        return fit_calibration(np.concatenate([scores[at] for at in voters]), *truth)

    calibrations = [
        calibration_on(tuple(np.flatnonzero(marked)))
        if marked.any()
        else (outcome.tuning and outcome.tuning.calibration) or Calibration()
        for outcome, marked in zip(outcomes, may_tune, strict=True)
    ]
    predictions = [
        calibration(score).astype(output.dtype)
        for calibration, score, output in zip(calibrations, scores, outputs, strict=True)
    ]
    return predictions, [Finish(*pair) for pair in zip(steps, calibrations, strict=True)]


def _choose_steps(outcomes: Sequence[Outcome], may_tune: np.ndarray) -> list[int]:
    candidates = np.array(sorted({step for outcome in outcomes for step in outcome.losses}, reverse=True))
    reached = np.array([max(outcome.outputs) for outcome in outcomes])
    if len(candidates) == 1:
        return reached.tolist()
    losses = [np.interp(candidates, list(fit.losses), list(fit.losses.values())) for fit in outcomes]
    best = candidates[(may_tune @ np.array(losses)).argmin(axis=1)]
    # Where the others never stalled, the most that this fold reached is best.
    return [
        max(outcome.outputs)
        if outcome.tuning or wanted >= reached[marked].max()
        else min(outcome.outputs, key=lambda step: abs(step - wanted))
        for outcome, wanted, marked in zip(outcomes, best, may_tune, strict=True)
    ]
