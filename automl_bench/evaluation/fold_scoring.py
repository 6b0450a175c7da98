"""From out-of-fold predictions to one score. Every model is scored on the same rows, in the same way."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from automl_bench.data.splits.folds import Folds
from automl_bench.evaluation.scoring import Scorer, Targets, decide

MIN_OF_A_CLASS = 5  # in a fold, for the mean of a ratio such as F1 to be near the ratio itself
MIN_TO_RANK = 10  # likewise for average precision
CONFIDENCE = 0.9  # of the right predictions that test whether a metric is defined


@dataclass(frozen=True)
class Part:
    """Validation rows that the metric is applied to at once."""

    positions: np.ndarray | slice  # along `Folds.rows`
    targets: Targets


@dataclass(frozen=True)
class FoldScorer:
    """A score is the mean over the folds. Folds that are too small for the metric are pooled instead."""

    scorer: Scorer
    folds: Folds
    threshold_scorer: Scorer | None = None  # chooses the threshold, if not the metric itself
    threshold: float | None = None  # or else it is fixed

    @cached_property
    def targets(self) -> Targets:
        return Targets.of(self.folds.problem, self.folds.rows)

    @cached_property
    def parts(self) -> list[Part]:
        """The folds that can be scored, or all rows as one part. Only the targets decide which."""
        whole = [Part(slice(None), self.targets)]
        scorable = [part for part in self._by_fold if self._can_score(part.targets)]
        if self.compares_rows:
            # Scores from different models do not sort together, so pooling is the last resort.
            counts = (np.unique_counts(part.targets.y).counts for part in scorable)
            rarest = min(map(min, counts), default=0)
            inflated = rarest < MIN_TO_RANK and self._flatters_small_folds
            return scorable if len(scorable) >= len(self.folds) / 2 and not inflated else whole
        thin = self._scores_labels and any(self._lacks_a_class(part.targets) for part in scorable)
        return whole if thin or self.folds.tiny or len(scorable) < len(self.folds) else scorable

    @property
    def pooled(self) -> bool:
        return len(self.folds) > 1 and self.parts[0].positions == slice(None)

    @cached_property
    def compares_rows(self) -> bool:
        """Whether the metric compares rows' probabilities across classes, as AUC does."""
        if not self.folds.problem.classes or self._scores_labels:
            return False
        return not self._can_score(Targets(np.zeros(2, int), None))

    def decided(self, predictions: np.ndarray) -> np.ndarray:
        """What the metric is given: the stacked predictions, thresholded to 0 or 1 if it scores binary labels."""
        if not (self._scores_labels and predictions.ndim == 1):
            return predictions
        if self.threshold is not None:
            return decide(predictions, self.threshold).astype(float)
        labels, thresholds = np.empty(len(predictions)), self.thresholds(predictions)
        for positions, threshold in zip(self.folds.blocks.positions, thresholds, strict=False):
            labels[positions] = decide(predictions[positions], threshold)
        return labels

    def thresholds(self, predictions: np.ndarray) -> list[float]:
        """Each block's, chosen on the blocks that may tune it; then the one for new rows, chosen on all."""
        blocks, scorer = self.folds.blocks, self.threshold_scorer or self.scorer
        if not scorer.tunes_threshold:
            return [scorer.plain_threshold] * (len(blocks.positions) + 1)
        targets = [self.targets.take(positions) for positions in blocks.positions]
        by_block = [predictions[positions] for positions in blocks.positions]
        may_tune = np.vstack([blocks.may_tune, np.ones(len(by_block), bool)])
        if self.folds.problem.order is None:
            return scorer.thresholds(targets, by_block, may_tune)
        return [  # one at a time, because later predictions must not even set the grid that is searched
            scorer.thresholds(list(compress(targets, past)), list(compress(by_block, past)))[0]
            for past in may_tune
        ]

    def part_score(self, part: Part, decided: np.ndarray) -> float:
        """Labels that leave the metric undefined, as calling nothing positive does for precision, count as a guess."""
        score = self.scorer.score(part.targets, decided[part.positions], 0.5)
        if math.isnan(score) and self._scores_labels and decided.ndim == 1:
            return self.scorer.score(part.targets, np.ones(len(part.targets.y)), 0.5)
        return score

    def score(self, decided: np.ndarray) -> tuple[float, list[float]]:
        """The score, which is NaN unless every part has one, and each fold's own."""
        by_fold = [self.scorer.score(part.targets, decided[part.positions], 0.5) for part in self._by_fold]
        if len(self.parts) == len(by_fold) and not np.isnan(by_fold).any():
            return sum(by_fold) / len(by_fold), by_fold
        return float(np.mean([self.part_score(part, decided) for part in self.parts])), by_fold

    @cached_property
    def _by_fold(self) -> list[Part]:
        ends = np.cumsum(self.folds.sizes).tolist()
        return [Part(rows, self.targets.take(rows)) for rows in map(slice, [0, *ends], ends)]

    @property
    def _scores_labels(self) -> bool:
        return self.scorer.task != "regression" and self.scorer.metric.needs == "prediction"

    def _lacks_a_class(self, targets: Targets) -> bool:
        """A mean over classes skips an absent one, which is the rarest and usually the hardest."""
        classes = len(self.folds.problem.classes)
        fewest = MIN_OF_A_CLASS if classes == 2 else 1
        return bool(np.bincount(targets.y, minlength=classes).min() < fewest)

    @property
    def _flatters_small_folds(self) -> bool:
        """Whether a random order scores better than no order. It does under average precision, and not under AUC."""
        if self.scorer.task != "binary":
            return False
        chances = np.linspace(0.2, 0.8, 4)
        shuffled = np.mean([self.scorer.score(Targets(y, None), chances) for y in np.eye(4, dtype=int)])
        unordered = self.scorer.score(Targets(np.eye(4, dtype=int)[0], None), np.full(4, 0.5))
        return not math.isclose(shuffled, unordered)

    def _can_score(self, targets: Targets) -> bool:
        """Whether predictions that are all right would get a score."""
        classes = len(self.folds.problem.classes)
        if classes:  # a few rows of each class tell as much as all
            targets = targets.take(np.tile(np.unique(targets.y, return_index=True)[1], 2))
        right = targets.y
        if classes:
            right = (right[:, None] == np.arange(classes)) * CONFIDENCE + (1 - CONFIDENCE) / classes
        with warnings.catch_warnings(action="ignore"):  # a plugin's metric may warn that it is undefined
            return not math.isnan(self.scorer.score(targets, right[:, 1] if classes == 2 else right, 0.5))
