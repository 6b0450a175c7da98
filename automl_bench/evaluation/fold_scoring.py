"""From out-of-fold predictions to one score. Every model is scored on the same rows, in the same way."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from automl_bench.data.splits.folds import Folds
from automl_bench.evaluation.scoring import Scorer, Truth, decide

FEWEST_OF_A_CLASS = 5  # in a fold, for the mean of a ratio such as F1 to be near the ratio itself
FEWEST_TO_RANK = 10  # likewise for average precision
CERTAINTY = 0.9


@dataclass(frozen=True)
class Pool:
    """Validation rows that the metric is applied to at once."""

    positions: np.ndarray | slice  # along `Folds.rows`
    truth: Truth


@dataclass(frozen=True)
class FoldScorer:
    """A score is the mean over the folds. Folds that are too small for the metric are pooled instead."""

    scorer: Scorer
    folds: Folds
    decider: Scorer | None = None  # chooses the threshold, if not the metric itself
    threshold: float | None = None  # or else it is fixed

    @cached_property
    def truth(self) -> Truth:
        return Truth.of(self.folds.problem, self.folds.rows)

    @cached_property
    def pools(self) -> list[Pool]:
        """Decided from the targets alone."""
        whole = [Pool(slice(None), self.truth)]
        scorable = [pool for pool in self._by_fold if self._can_score(pool.truth)]
        if self.ranks:  # scores from different models do not sort together, so pooling is the last resort
            rarest = min(
                (np.bincount(pool.truth.y)[np.unique(pool.truth.y)].min() for pool in scorable), default=0
            )
            inflated = rarest < FEWEST_TO_RANK and self._flatters_small_folds
            return scorable if len(scorable) >= len(self.folds) / 2 and not inflated else whole
        thin = self._scores_labels and any(self._lacks_a_class(pool.truth) for pool in scorable)
        return whole if thin or self.folds.tiny or len(scorable) < len(self.folds) else scorable

    @property
    def pooled(self) -> bool:
        return len(self.folds) > 1 and self.pools[0].positions == slice(None)

    @cached_property
    def ranks(self) -> bool:
        """Whether the metric compares rows' probabilities across classes, as AUC does."""
        if not self.folds.problem.classes or self._scores_labels:
            return False
        return not self._can_score(Truth(np.zeros(2, int), None))

    def decided(self, predictions: np.ndarray) -> np.ndarray:
        """What the metric is given: the stacked predictions, or for a metric of two labels 0 and 1."""
        if not (self._scores_labels and predictions.ndim == 1):
            return predictions
        if self.threshold is not None:
            return decide(predictions, self.threshold).astype(float)
        labels = np.empty(len(predictions))
        for positions, threshold in zip(
            self.folds.blocks.positions, self.thresholds(predictions), strict=False
        ):
            labels[positions] = decide(predictions[positions], threshold)
        return labels

    def thresholds(self, predictions: np.ndarray) -> list[float]:
        """Each block's, chosen on the blocks that may tune it; then the one for new rows, chosen on all."""
        blocks, decider = self.folds.blocks, self.decider or self.scorer
        if not decider.tunes_threshold:
            return [decider.plain_threshold] * (len(blocks.positions) + 1)
        truths = [self.truth.take(positions) for positions in blocks.positions]
        parts = [predictions[positions] for positions in blocks.positions]
        voters = np.vstack([blocks.may_tune, np.ones(len(parts), bool)])
        if self.folds.problem.order is None:
            return decider.thresholds(truths, parts, voters)
        return [  # later predictions must not even set the candidates
            decider.thresholds(
                [truths[at] for at in past], [parts[at] for at in past], np.ones((1, len(past)), bool)
            )[0]
            if len(past := np.flatnonzero(marked))
            else decider.plain_threshold
            for marked in voters
        ]

    def pool_score(self, pool: Pool, decided: np.ndarray) -> float:
        """Labels that leave the metric undefined, as calling nothing positive does for precision, count as a guess."""
        score = self.scorer.score(pool.truth, decided[pool.positions], 0.5)
        if math.isnan(score) and self._scores_labels and decided.ndim == 1:
            return self.scorer.score(pool.truth, np.ones(len(pool.truth.y)), 0.5)
        return score

    def score(self, decided: np.ndarray) -> tuple[float, list[float]]:
        """The score, which is NaN unless every pool has one, and each fold's own."""
        by_fold = [self.scorer.score(pool.truth, decided[pool.positions], 0.5) for pool in self._by_fold]
        if len(self.pools) == len(by_fold) and not np.isnan(by_fold).any():
            return sum(by_fold) / len(by_fold), by_fold
        return float(np.mean([self.pool_score(pool, decided) for pool in self.pools])), by_fold

    @cached_property
    def _by_fold(self) -> list[Pool]:
        ends = np.cumsum(self.folds.sizes).tolist()
        return [Pool(part, self.truth.take(part)) for part in map(slice, [0, *ends], ends)]

    @property
    def _scores_labels(self) -> bool:
        return self.scorer.task != "regression" and self.scorer.metric.needs == "prediction"

    def _lacks_a_class(self, truth: Truth) -> bool:
        """A mean over classes skips an absent one, which is the rarest and usually the hardest."""
        classes = len(self.folds.problem.classes)
        fewest = FEWEST_OF_A_CLASS if classes == 2 else 1
        return bool(np.bincount(truth.y, minlength=classes).min() < fewest)

    @property
    def _flatters_small_folds(self) -> bool:
        """Whether a random order scores better than no order. It does under average precision, and not under AUC."""
        if self.scorer.task != "binary":
            return False
        chances = np.linspace(0.2, 0.8, 4)
        shuffled = np.mean([self.scorer.score(Truth(y, None), chances) for y in np.eye(4, dtype=int)])
        return not math.isclose(
            shuffled, self.scorer.score(Truth(np.eye(4, dtype=int)[0], None), np.full(4, 0.5))
        )

    def _can_score(self, truth: Truth) -> bool:
        """Whether predictions that are all right would get a score."""
        classes = len(self.folds.problem.classes)
        if classes:  # a few rows of each class tell as much as all
            truth = truth.take(np.tile(np.unique(truth.y, return_index=True)[1], 2))
        right = (
            ((truth.y[:, None] == np.arange(classes)) * CERTAINTY + (1 - CERTAINTY) / classes)
            if classes
            else truth.y
        )
        with warnings.catch_warnings(action="ignore"):  # a plugin's metric may warn that it is undefined
            return not math.isnan(self.scorer.score(truth, right[:, 1] if classes == 2 else right, 0.5))
