"""Intervals, and the correction for picking the best of many: the bootstrap of Tsamardinos et al. (2018).

Each candidate's score is split into one share per independent unit (a row, a group or a stretch of time),
through the metric's influence function. Resampling is then a matrix product, whatever the metric.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from automl_bench.evaluation.folds import Folds
from automl_bench.evaluation.scoring import Scorer, Truth, decide, mean_score
from automl_bench.tables.problem import Problem

RESAMPLES = 1000
MOST_UNITS = 1000  # more are merged at random, which changes no variance
TIME_BLOCKS = 30
JACKKNIFE_UNITS = 20  # for a metric with no influence function, which is called once per unit
ALPHA = 0.05
# The rows left out have still trained the fold models and steered the search, so the bootstrap sees only
# about five sixths of the luck on pure noise (benchmarks/honesty.py).
UNSEEN_LUCK = 1.2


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

    def __init__(self, scorer: Scorer, problem: Problem, folds: Folds) -> None:
        self.scorer, self.folds = scorer, folds
        self.truths = [Truth.of(problem, rows) for rows in folds.valid]
        stacked = np.concatenate(folds.valid)
        self._rows = len(np.unique(stacked))
        self._unit = _units(problem, stacked, MOST_UNITS if scorer.metric.influence else JACKKNIFE_UNITS)
        self._count = int(self._unit.max()) + 1
        weights = [np.ones(len(y)) if weight is None else weight for y, weight in self.truths]
        self._row_mass = np.concatenate([weight / (weight.sum() or 1) for weight in weights]) / len(folds)
        self._mass = np.bincount(self._unit, self._row_mass)

        picks = np.random.default_rng(0).integers(self._count, size=(RESAMPLES, self._count))
        picks += np.arange(RESAMPLES)[:, None] * self._count
        drawn = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)
        left_out = (drawn == 0) | (self._count == 1)
        usable = (left_out @ self._mass > 0) & (drawn @ self._mass > 0)
        self._drawn, self._left_out = (
            counts[usable] / (counts[usable] @ self._mass)[:, None] for counts in (drawn, left_out)
        )

    def score(self, predictions: Sequence[np.ndarray], threshold: float | None = None) -> Scored:
        """Score each fold apart and average: pooling folds biases AUC low.

        Where the metric tunes a `threshold` and none is given, the other folds choose each fold's.
        """
        scorer = self.scorer
        if scorer.tunes_threshold and threshold is None:
            cuts = scorer.thresholds(self.truths, predictions, self.folds.others)
            predictions, threshold = [decide(*pair) for pair in zip(predictions, cuts, strict=True)], 0.5
        scores = [scorer.score(*fold, threshold) for fold in zip(self.truths, predictions, strict=True)]
        mean, defined = mean_score(scores), ~np.isnan(scores)
        levels = np.repeat(np.where(defined, scores, mean), [len(own) for own in predictions])
        shares = np.bincount(self._unit, levels * self._row_mass)
        if scorer.metric.influence:
            influences = [
                scorer.call(scorer.metric.influence, truth, own, threshold) if ok else np.zeros(len(own))
                for truth, own, ok in zip(self.truths, predictions, defined, strict=True)
            ]
            influence = np.bincount(self._unit, np.nan_to_num(np.concatenate(influences))) / max(
                defined.sum(), 1
            )
        else:
            truth, pooled = Truth.join(self.truths), np.concatenate(predictions)
            rests = (self._unit != unit for unit in range(self._count))
            without = np.array([scorer.score(truth.take(rest), pooled[rest], threshold) for rest in rests])
            influence = np.nan_to_num(mean_score(list(without)) - without) * (1 - self._mass)
        return Scored(mean, scores, shares + influence - influence.sum() * self._mass)

    def best_of(self, candidates: Sequence[Scored]) -> Estimate:
        """What picking the best candidate is worth: pick on the rows drawn, score on those left out."""
        sign = self.scorer.sign
        shares = np.column_stack([candidate.shares for candidate in candidates])
        best = min(candidates, key=lambda candidate: sign * candidate.score)
        picked = (sign * self._drawn @ shares).argmin(axis=1)
        outcomes = np.einsum("ru,ur->r", self._left_out, shares[:, picked])
        # Measured against the best on the same rows, so that a lone candidate keeps its score exactly.
        luck = max(0.0, sign * float(np.mean(outcomes - self._left_out @ best.shares)))
        score = best.score + sign * luck * UNSEEN_LUCK if len(candidates) > 1 else best.score
        spread = (np.quantile(outcomes, [ALPHA / 2, 1 - ALPHA / 2]) - outcomes.mean()) * self._few_units(
            ALPHA
        )
        low, high = self.scorer.metric.bounds
        if math.isfinite(high - low):  # a perfect score on n rows still allows 3/n of errors
            margin = 3 / self._rows * (high - low)
            spread = np.array([min(spread[0], high - margin - score), max(spread[1], low + margin - score)])
        return Estimate(
            *np.clip([score, score + min(spread[0], 0), score + max(spread[1], 0)], low, high).tolist()
        )

    def interval(self, predictions: Sequence[np.ndarray], threshold: float | None = None) -> Estimate:
        """The score of predictions that were not chosen among others."""
        return self.best_of([self.score(predictions, threshold)])

    def margin(self, first: Scored, second: Scored, comparisons: int) -> float:
        """Half the interval of a paired difference, wide enough for all `comparisons` at once (Bonferroni)."""
        alpha = ALPHA / comparisons
        error = float(np.std(self._drawn @ (first.shares - second.shares)))
        return error * float(ndtri(1 - alpha / 2)) * self._few_units(alpha)

    def _few_units(self, alpha: float) -> float:
        """Student's widening, which matters when there are only a few groups."""
        return float(stdtrit(max(self._count - 1, 1), 1 - alpha / 2) / ndtri(1 - alpha / 2))


def _units(problem: Problem, rows: np.ndarray, most: int) -> np.ndarray:
    """The unit of each of `rows`. A row's repeats, and a group's rows, share one."""
    if problem.order is not None:
        order = problem.order[rows]
        unit = np.searchsorted(np.sort(order), order) * min(most, TIME_BLOCKS) // len(rows)
    else:
        unit = np.unique(rows if problem.groups is None else problem.groups[rows], return_inverse=True)[1]
        unit = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % most
    return np.unique(unit, return_inverse=True)[1]
