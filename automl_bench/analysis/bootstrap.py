"""Intervals, and the correction for picking the best of many: the bootstrap of Tsamardinos et al. (2018).

Each trial's score is split into one share per independent unit (a row, a group or a stretch of time),
through the metric's influence function. Resampling is then a matrix product, whatever the metric.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from automl_bench.analysis.evidence import one_unit_effects, score_bound
from automl_bench.data.splits.folds import Folds, periods
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.scoring import mean_score
from automl_bench.store.schema import Estimate

RESAMPLES = 1000
MAX_UNITS = 1000  # more are merged at random, which changes no variance
TIME_BLOCKS = 30
JACKKNIFE_UNITS = 20  # for a metric with no influence function, which is called once per unit
ALPHA = 0.05
TRIMMED = 0.05  # the share of the largest paired differences that are clipped


@dataclass(frozen=True)
class Scored:
    """One trial's score, and its shares by unit, which sum to it."""

    score: float
    fold_scores: list[float]
    shares: np.ndarray


class Bootstrap:
    """The same resamples for every trial, so that comparisons are paired."""

    def __init__(self, fold_scorer: FoldScorer) -> None:
        self.fold_scorer, self.scorer = fold_scorer, fold_scorer.scorer
        max_units = MAX_UNITS if self.scorer.metric.influence else JACKKNIFE_UNITS
        self._unit = _units(fold_scorer.folds, max_units)
        self._count = int(self._unit.max()) + 1
        self._row_mass = np.zeros(len(self._unit))
        for part in fold_scorer.parts:
            weight = np.ones(len(part.targets.y)) if part.targets.weight is None else part.targets.weight
            self._row_mass[part.positions] = weight / (weight.sum() or 1) / len(fold_scorer.parts)
        self._mass = np.bincount(self._unit, self._row_mass)

        picks = np.random.default_rng(0).integers(self._count, size=(RESAMPLES, self._count))
        picks += np.arange(RESAMPLES)[:, None] * self._count
        drawn = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)
        left_out = (drawn == 0) | (self._count == 1)
        usable = (left_out @ self._mass > 0) & (drawn @ self._mass > 0)
        self._drawn = drawn[usable] / (drawn[usable] @ self._mass)[:, None]
        self._left_out = left_out[usable] / (left_out[usable] @ self._mass)[:, None]

    def score(self, predictions: np.ndarray) -> Scored:
        """`predictions` are stacked as the folds' rows are."""
        fold_scorer, scorer = self.fold_scorer, self.scorer
        decided = fold_scorer.decided(predictions)
        mean, fold_scores = fold_scorer.score(decided)
        # For each row: the score of its part, and the row's influence on that score.
        levels, influences = np.zeros((2, len(decided)))
        parts_are_folds = len(fold_scorer.parts) == len(fold_scores) and not np.isnan(fold_scores).any()
        for at, part in enumerate(fold_scorer.parts if mean == mean else ()):
            rows = part.positions
            levels[rows] = fold_scores[at] if parts_are_folds else fold_scorer.part_score(part, decided)
            if scorer.metric.influence:
                influences[rows] = scorer.call(scorer.metric.influence, part.targets, decided[rows], 0.5)
        if scorer.metric.influence:
            influence = np.bincount(self._unit, np.nan_to_num(influences)) / len(fold_scorer.parts)
        else:  # the jackknife
            rests = (self._unit != unit for unit in range(self._count))
            without = [scorer.score(fold_scorer.targets.take(rest), decided[rest], 0.5) for rest in rests]
            influence = np.nan_to_num(mean_score(without) - np.array(without)) * (1 - self._mass)
        shares = np.bincount(self._unit, levels * self._row_mass)
        return Scored(mean, fold_scores, shares + influence - influence.sum() * self._mass)

    def luck(self, scores: Sequence[Scored], kept: int = 1) -> float:
        """The selection bias of the best `kept` scores: pick on the rows drawn, and score on those left out."""
        losses = self.scorer.sign * np.column_stack([scored.shares for scored in scores])
        if kept >= len(scores):
            return 0.0
        picked = np.argpartition(self._drawn @ losses, kept - 1, axis=1)[:, :kept]
        best, left_out = np.argsort(losses.sum(axis=0), kind="stable")[:kept], self._left_out @ losses
        return max(0.0, float(np.take_along_axis(left_out, picked, axis=1).mean() - left_out[:, best].mean()))

    def estimate(self, scored: Scored, predictions: np.ndarray, luck: float = 0.0) -> Estimate:
        """The score less its `luck`, with an interval. `scored` must be the score of these `predictions`."""
        sign, (low, high) = self.scorer.sign, self.scorer.metric.bounds
        losses = sign * scored.shares
        # The rows left out are fewer than those drawn, which allows for the folds' models varying too.
        outcomes = self._left_out @ losses
        spread = np.quantile(outcomes, [1 - ALPHA / 2, ALPHA / 2]) - outcomes.mean()
        quantile, error = self._quantile(ALPHA), float(np.std(self._drawn @ losses))
        worse, better = one_unit_effects(self.fold_scorer, self.fold_scorer.decided(predictions))
        worse = max(worse, float((losses - losses.sum() * self._mass).max()))
        ends = []  # the distances to the worse end, then to the better one
        for side, end, step in zip((1, -1), spread, (worse, better), strict=True):
            resampled = side * end * quantile / ndtri(1 - ALPHA / 2)
            ends.append(side * max(resampled, score_bound(error, step, quantile, high - low)))
        score = scored.score + sign * luck
        is_error = sign > 0 and (low, high) == (0, np.inf) and not self.fold_scorer.folds.problem.classes
        if is_error and score > 0:
            # An error's size is skewed, so it is spread on the log scale.
            ends = [score * np.expm1(min(end / score, 1)) for end in ends]
        return Estimate(*np.clip([score, *sorted(score + sign * end for end in ends)], low, high).tolist())

    def interval(self, predictions: np.ndarray) -> Estimate:
        """The score of predictions that were not chosen among others."""
        scored = self.score(predictions)
        return self.estimate(scored, predictions) if scored.score == scored.score else Estimate(*[np.nan] * 3)

    def margin(self, first: Scored, second: Scored, comparisons: int) -> float:
        """Half the interval of a paired difference, wide enough for all `comparisons` at once (Bonferroni)."""
        error = float(np.std(self._drawn @ (first.shares - second.shares)))
        return error * self._quantile(ALPHA / comparisons)

    def mostly_worse(self, first: Scored, second: Scored, handicap: float, comparisons: int) -> bool:
        """Whether `first` is clearly worse once the largest differences are clipped, with `handicap` added to its loss.

        A few huge losses make a difference uncertain, yet they should not hide that the other rows are worse too.
        """
        differences = self.scorer.sign * (first.shares - second.shares)
        differences = differences.clip(None, np.quantile(differences, 1 - TRIMMED))
        margin = np.std(self._drawn @ differences) * self._quantile(ALPHA / comparisons)
        return bool(differences.sum() + handicap > margin)

    def _quantile(self, alpha: float) -> float:
        """The quantile of Student's t, which matters when there are only a few groups."""
        return float(stdtrit(max(self._count - 1, 1), 1 - alpha / 2))


def _units(folds: Folds, max_units: int) -> np.ndarray:
    """The unit of each validation row. A row's repeats and copies, and a group's rows, share one."""
    problem, rows = folds.problem, folds.rows
    if problem.order is not None:
        unit = periods(problem.order[rows], min(max_units, TIME_BLOCKS))
    else:
        unit = np.unique(rows if problem.units is None else problem.units[rows], return_inverse=True)[1]
        unit = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % max_units
    return np.unique(unit, return_inverse=True)[1]
