"""How far a score could be off for lack of evidence, which resampling cannot see.

Six positives that are all ranked well resample to the same good score, though the next six may not be. So each end of
an interval also allows for errors of a size that the sample could have missed, as Wilson's interval does for a share.
"""

import math

import numpy as np

from automl_bench.evaluation.fold_scoring import FoldScorer

PLENTY_OF_ROWS = 2000  # of the rarest class: one more hardly moves a metric of probabilities
BADLY_WRONG = 0.1  # the quantile of other classes' predictions that stands for an error


def one_unit_effects(fold_scorer: FoldScorer, decided: np.ndarray) -> tuple[float, float]:
    """How much worse the score gets if one more row or group is wrong, and how much better if one more is right."""
    problem, y = fold_scorer.folds.problem, fold_scorer.targets.y
    counts = np.bincount(y) if problem.classes else np.zeros(0)
    present = np.flatnonzero(counts[: len(problem.classes)])  # a test file may have one that training lacks
    probabilities = fold_scorer.scorer.metric.needs == "probability"
    plenty = problem.units is None and probabilities and counts[present].min(initial=len(y)) > PLENTY_OF_ROWS
    varies = (np.ptp(decided[part.positions], axis=0).any() for part in fold_scorer.parts)
    if len(present) < 2 or plenty or (probabilities and not any(varies)):
        return 0.0, 0.0
    rows = fold_scorer.folds.rows
    units = rows if problem.units is None else problem.units[rows]
    changes = [0.0]
    for label in {present[counts[present].argmin()], present[counts[present].argmax()]}:
        support = decided[:, label] if decided.ndim == 2 else decided if label else 1 - decided
        members, others = np.flatnonzero(y == label), np.flatnonzero(y != label)
        best, worst = members[support[members].argmax()], members[support[members].argmin()]
        wrong = decided[others[np.argsort(support[others])[int(BADLY_WRONG * len(others))]]]
        right = decided[best]
        if probabilities and not fold_scorer.compares_rows:
            # A loss has no worst case, so the mean prediction stands for an error.
            wrong = decided.mean(axis=0)
        elif decided.ndim == 1 and not probabilities:
            wrong, right = 1 - label, label
        for row, prediction in ((best, wrong), (worst, right)):
            changes.append(_change(fold_scorer, decided, (units == units[row]) & (y == label), prediction))
    return max(changes), -min(changes)


def score_bound(error: float, step: float, quantile: float, room: float) -> float:
    """How far one end lies, for a standard `error` and errors of size `step`, on a scale `room` wide.

    For a share of n rows with no error it is Wilson's bound, and on an unbounded scale the score bound on a count.
    """
    shift = quantile**2 * step / 2
    return (shift + math.hypot(quantile * error, shift)) / (1 + 2 * shift / room)


def _change(
    fold_scorer: FoldScorer, decided: np.ndarray, marked: np.ndarray, prediction: np.ndarray | int
) -> float:
    """The rise in the loss if the `marked` rows got that prediction."""
    changed = decided.copy()
    changed[marked] = prediction
    touched = [part for part in fold_scorer.parts if marked[part.positions].any()]
    score = fold_scorer.part_score
    rise = sum(score(part, changed) - score(part, decided) for part in touched)
    return float(np.nan_to_num(fold_scorer.scorer.sign * rise / len(fold_scorer.parts)))
