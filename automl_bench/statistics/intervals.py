"""Intervals, and the correction for picking the best of many: the bootstrap of Tsamardinos et al. (2018).

Each candidate's score is split into one share per independent unit (a row, a group or a stretch of time),
through the metric's influence function. Resampling is then a matrix product, whatever the metric.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from automl_bench.data.splits.folds import Folds, periods
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.scoring import mean_score
from automl_bench.statistics.evidence import one_unit_effects, score_bound

RESAMPLES = 1000
MOST_UNITS = 1000  # more are merged at random, which changes no variance
TIME_BLOCKS = 30
JACKKNIFE_UNITS = 20  # for a metric with no influence function, which is called once per unit
ALPHA = 0.05
TRIMMED = 0.05  # of the differences between two candidates


@dataclass(frozen=True)
class Estimate:
    """A score with its 95% interval."""

    score: float
    low: float
    high: float


@dataclass(frozen=True)
class Scored:
    """One candidate's score, and its shares by unit, which sum to it."""

    score: float
    fold_scores: list[float]
    shares: np.ndarray


class Bootstrap:
    """The same resamples for every candidate, so that comparisons are paired."""

    def __init__(self, by_folds: FoldScorer) -> None:
        self.by_folds, self.scorer = by_folds, by_folds.scorer
        self._unit = _units(by_folds.folds, MOST_UNITS if self.scorer.metric.influence else JACKKNIFE_UNITS)
        self._count = int(self._unit.max()) + 1
        self._row_mass = np.zeros(len(self._unit))
        for pool in by_folds.pools:
            weight = np.ones(len(pool.truth.y)) if pool.truth.weight is None else pool.truth.weight
            self._row_mass[pool.positions] = weight / (weight.sum() or 1) / len(by_folds.pools)
        self._mass = np.bincount(self._unit, self._row_mass)

        picks = np.random.default_rng(0).integers(self._count, size=(RESAMPLES, self._count))
        picks += np.arange(RESAMPLES)[:, None] * self._count
        drawn = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)
        left_out = (drawn == 0) | (self._count == 1)
        usable = (left_out @ self._mass > 0) & (drawn @ self._mass > 0)
        self._drawn, self._left_out = (
            counts[usable] / (counts[usable] @ self._mass)[:, None] for counts in (drawn, left_out)
        )

    def score(self, predictions: np.ndarray) -> Scored:
        """`predictions` are stacked as the folds' rows are."""
        by_folds, scorer = self.by_folds, self.scorer
        decided = by_folds.decided(predictions)
        mean, fold_scores = by_folds.score(decided)
        levels, influences = np.zeros((2, len(decided)))
        one_each = len(by_folds.pools) == len(fold_scores) and not np.isnan(fold_scores).any()
        for at, pool in enumerate(by_folds.pools if mean == mean else ()):
            levels[pool.positions] = fold_scores[at] if one_each else by_folds.pool_score(pool, decided)
            if scorer.metric.influence:
                influences[pool.positions] = scorer.call(
                    scorer.metric.influence, pool.truth, decided[pool.positions], 0.5
                )
        if scorer.metric.influence:
            influence = np.bincount(self._unit, np.nan_to_num(influences)) / len(by_folds.pools)
        else:
            rests = (self._unit != unit for unit in range(self._count))
            without = np.array(
                [scorer.score(by_folds.truth.take(rest), decided[rest], 0.5) for rest in rests]
            )
            influence = np.nan_to_num(mean_score(list(without)) - without) * (1 - self._mass)
        shares = np.bincount(self._unit, levels * self._row_mass)
        return Scored(mean, fold_scores, shares + influence - influence.sum() * self._mass)

    def luck(self, candidates: Sequence[Scored], kept: int = 1) -> float:
        """By how much the best `kept` candidates flatter: pick on the rows drawn, and score on those left out."""
        losses = self.scorer.sign * np.column_stack([candidate.shares for candidate in candidates])
        if kept >= len(candidates):
            return 0.0
        picked = np.argpartition(self._drawn @ losses, kept - 1, axis=1)[:, :kept]
        best, left_out = np.argsort(losses.sum(axis=0), kind="stable")[:kept], self._left_out @ losses
        return max(0.0, float(np.take_along_axis(left_out, picked, axis=1).mean() - left_out[:, best].mean()))

    def estimate(self, candidate: Scored, predictions: np.ndarray, luck: float = 0.0) -> Estimate:
        """The candidate's score less its `luck`, with an interval. The `predictions` are its own."""
        sign, (low, high) = self.scorer.sign, self.scorer.metric.bounds
        losses = sign * candidate.shares
        # The rows left out are fewer than those drawn, which allows for the folds' models varying too.
        outcomes = self._left_out @ losses
        spread = np.quantile(outcomes, [1 - ALPHA / 2, ALPHA / 2]) - outcomes.mean()
        quantile, error = self._quantile(ALPHA), float(np.std(self._drawn @ losses))
        worse, better = one_unit_effects(self.by_folds, self.by_folds.decided(predictions))
        worse = max(worse, float((losses - losses.sum() * self._mass).max()))
        ends = [
            side
            * max(
                side * end * quantile / ndtri(1 - ALPHA / 2), score_bound(error, step, quantile, high - low)
            )
            for side, end, step in zip((1, -1), spread, (worse, better), strict=True)
        ]
        score = candidate.score + sign * luck
        if sign > 0 and (low, high) == (0, np.inf) and not self.by_folds.folds.problem.classes and score > 0:
            # An error's size is skewed, so it is spread on the log scale.
            ends = [score * np.expm1(min(end / score, 1)) for end in ends]
        return Estimate(*np.clip([score, *sorted(score + sign * end for end in ends)], low, high).tolist())

    def interval(self, predictions: np.ndarray) -> Estimate:
        """The score of predictions that were not chosen among others."""
        scored = self.score(predictions)
        return self.estimate(scored, predictions) if scored.score == scored.score else Estimate(*[np.nan] * 3)

    def margin(self, first: Scored, second: Scored, comparisons: int) -> float:
        """Half the interval of a paired difference, wide enough for all `comparisons` at once (Bonferroni)."""
        return float(np.std(self._drawn @ (first.shares - second.shares))) * self._quantile(
            ALPHA / comparisons
        )

    def mostly_worse(self, first: Scored, second: Scored, handicap: float, comparisons: int) -> bool:
        """Whether `first` is clearly worse once the largest differences are pulled in, with `handicap` added.

        A few huge losses make a difference uncertain, yet they should not hide that the other rows are worse too.
        """
        gaps = self.scorer.sign * (first.shares - second.shares)
        gaps = gaps.clip(None, np.quantile(gaps, 1 - TRIMMED))
        return bool(gaps.sum() + handicap > np.std(self._drawn @ gaps) * self._quantile(ALPHA / comparisons))

    def _quantile(self, alpha: float) -> float:
        """Student's, which matters when there are only a few groups."""
        return float(stdtrit(max(self._count - 1, 1), 1 - alpha / 2))


def _units(folds: Folds, most: int) -> np.ndarray:
    """The unit of each validation row. A row's repeats and copies, and a group's rows, share one."""
    problem, rows = folds.problem, folds.rows
    if problem.order is not None:
        unit = periods(problem.order[rows], min(most, TIME_BLOCKS))
    else:
        unit = np.unique(rows if problem.units is None else problem.units[rows], return_inverse=True)[1]
        unit = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % most
    return np.unique(unit, return_inverse=True)[1]
