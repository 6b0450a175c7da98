"""Scoring subsets of columns with a model plugin and a metric, under the preprocessing that `run` would give it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl_bench.contract import one_line
from automl_bench.evaluation.calibration import fit_calibrator, probabilities
from automl_bench.evaluation.fit_spec import FitSpec
from automl_bench.evaluation.fitting import fit_fold
from automl_bench.evaluation.fold_cache import FoldCache, FoldData
from automl_bench.evaluation.learner import Learner
from automl_bench.evaluation.scoring import Targets
from automl_bench.selection.fast import Fold, feature_masks, find_shortcut, score_moves
from automl_bench.selection.sequential import Subset, moved

PROBE_ROWS = 100


@dataclass(frozen=True)
class SelectionModel:
    """The model whose scores guide a selection. Calling it makes the scorer for one fold."""

    cache: FoldCache
    spec: FitSpec
    plain: Callable[[Any], Any] | None  # as in `Model`
    separable: bool = False  # see `is_separable`

    def __call__(self, fold: int) -> "ModelScorer":
        return ModelScorer(self, fold)


class ModelScorer:
    def __init__(self, model: SelectionModel, fold: int) -> None:
        self._model, self._fold_number, self._checked = model, fold, False
        # The fast paths neither stop early nor clip predictions, so refits do not either.
        self._spec = replace(model.spec, steps=None)
        self._targets = Targets.of(model.cache.problem, model.cache.folds.valid[fold])
        self._whole = self._preprocess(replace(model.cache)) if model.separable else None
        self.nbytes = 3 * self._whole.nbytes if self._whole else 0
        if whole := self._whole:
            learner, (y, weight) = Learner.build(self._spec, whole), whole.fit_targets
            weight = None if weight is None else weight / weight.mean()
            self._fold = Fold(whole.train.values, y, whole.valid.values, learner.classes, weight)
            estimator = model.plain(learner.estimator) if model.plain else learner.estimator
            self._shortcut = None if whole.bounds[0] is not None else find_shortcut(estimator, self._fold)
            self._sources, self._gives_scores = np.array(whole.train.sources, int), learner.gives_scores

    def scores(self, subset: Subset, moves: Sequence[int]) -> Iterator[Sequence[float] | str]:
        if self._whole is None:
            return (self._refit(moved(subset, move)) for move in moves)
        return score_moves(subset, moves, self._sources, self._fold, self._shortcut, self._score, self._refit)

    def fit(self, subset: Subset) -> tuple[Learner, FoldData, np.ndarray]:
        """The fitted model, what it was fitted to, and its output on the validation rows."""
        if whole := self._whole:
            features = feature_masks(subset, [], self._sources)[0].nonzero()[0].tolist()
            data = replace(whole, train=whole.train.select(features), valid=whole.valid.select(features))
        else:
            data = self._preprocess(self._model.cache.narrowed(subset))
        learner = Learner.build(self._spec, data)
        result = fit_fold(learner, self._spec, data, self._fold_number, self._checked)
        self._checked = True
        return learner, data, result.outputs[0]

    def _preprocess(self, cache: FoldCache) -> FoldData:
        """Callers pass a throwaway `cache`, so that only what the scorer keeps stays in memory."""
        data = cache.get(self._fold_number, self._spec.pipeline, self._spec.rows)
        return data if data.context.loss in ("squared_log", "poisson") else replace(data, bounds=(None, None))

    def _refit(self, subset: Subset) -> Sequence[float] | str:
        try:
            learner, _, output = self.fit(subset)
            return [self._score_one(output, learner.gives_scores)]
        except Exception as error:
            return one_line(error)

    def _score(self, outputs: np.ndarray) -> Sequence[float]:
        outputs = np.ascontiguousarray(outputs[..., 1] if self._fold.classes == 2 else outputs)
        return [self._score_one(output, self._gives_scores) for output in outputs]

    def _score_one(self, output: np.ndarray, gives_scores: bool) -> float:
        scorer = self._model.cache.scorer
        if gives_scores:  # calibrating on the validation rows is harmless, as this score only guides
            needed = scorer.metric.needs == "probability"
            output = fit_calibrator(output, *self._targets)(output) if needed else probabilities(output)
        return -scorer.sign * scorer.score(self._targets, output)


def is_separable(cache: FoldCache, spec: FitSpec) -> Iterator[bool]:
    """A job: whether every feature depends on its own column alone, so that a fold is preprocessed only once.

    Otherwise a dropped column would live on, in a principal component or in another column's imputed values.
    It is found by experiment: some columns are rotated by a row, and the features of the others must not change.
    """
    data, features = cache.get(0, spec.pipeline, spec.rows), cache.problem.features
    sources = np.array(data.train.sources, int)
    if (sources < 0).any() or any(step.preprocessor.stage in ("select", "target") for step in spec.pipeline):
        yield False
        return
    probe = features.take(np.argsort(-np.isnan(features.values).sum(axis=1), kind="stable")[:PROBE_ROWS])
    before, columns = data.pipeline.transform(probe), np.arange(len(features.columns))

    def others_unchanged(rotated: np.ndarray) -> bool:
        values = np.where(rotated, np.roll(probe.values, 1, axis=0), probe.values)
        after, others = data.pipeline.transform(replace(probe, values=values)), ~rotated[sources]
        return np.allclose(before[:, others], after[:, others], equal_nan=True)

    # Any two positions differ in some bit, so each column is rotated without each other one.
    bits = range(math.ceil(math.log2(len(columns))))
    yield all(others_unchanged(columns >> bit & 1 == side) for bit in bits for side in (0, 1))
