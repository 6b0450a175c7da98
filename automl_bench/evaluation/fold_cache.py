"""What a worker keeps between fits: the folds of a problem, and each fold's preprocessed matrices."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np

from automl_bench.contract import COLUMN_STAGES, Context, InputError
from automl_bench.data.problem import Problem
from automl_bench.data.profiles import is_skewed, midranks, target_bounds
from automl_bench.data.splits.folds import Folds, sample_rows
from automl_bench.evaluation.features import Featurizer
from automl_bench.evaluation.losses import Log1p, lowest_prediction
from automl_bench.evaluation.pipeline import (
    FittedPipeline,
    FittedStep,
    Matrix,
    PipelineSpec,
    PipelineStep,
    dense,
)
from automl_bench.evaluation.scoring import Scorer, Targets

CACHE_BYTES = 350 * 2**20
ALL_ROWS = -1  # the fold that trains on everything, for a final refit


@dataclass(frozen=True)
class FoldData:
    """One fold, ready for a model."""

    pipeline: FittedPipeline
    train: Matrix
    valid: Matrix
    train_targets: Targets
    valid_targets: Targets
    context: Context
    bounds: tuple[float | None, float | None]  # that no predicted value may pass
    train_rows: np.ndarray  # positions in the problem
    fit_targets: Targets  # what a model is fitted to: `train_targets`, reweighted or on another scale
    target_steps: tuple[Any, ...] = ()  # their `inverse_transform`s, in turn, lead back from that scale

    @cached_property
    def pickled_pipeline(self) -> bytes:
        return cloudpickle.dumps(self.pipeline)

    @property
    def nbytes(self) -> int:
        return self.train.values.nbytes + self.valid.values.nbytes + 2**16

    @property
    def model_context(self) -> Context:
        """For building the model. The Poisson loss is for counts, which a transformed target no longer is."""
        loss = "squared" if self.target_steps and self.context.loss == "poisson" else self.context.loss
        return replace(self.train.describe(self.context), loss=loss)

    def reweighted(self, factor: np.ndarray) -> "FoldData":
        y, weight = self.fit_targets
        if not (np.isfinite(factor).all() and factor.min() >= 0 and factor.any()):
            raise InputError("the rows' weights must be finite, none negative and not all zero")
        return replace(self, fit_targets=Targets(y, factor if weight is None else factor * weight))

    def retargeted(self, y: np.ndarray, transformer: Any) -> "FoldData":
        targets, steps = Targets(y, self.fit_targets.weight), (transformer, *self.target_steps)
        return replace(self, fit_targets=targets, target_steps=steps)


@dataclass
class FoldCache:
    folds: Folds
    scorer: Scorer
    seed: int = 0
    _entries: OrderedDict[tuple, FoldData] = field(default_factory=OrderedDict, init=False)

    @property
    def problem(self) -> Problem:
        return self.folds.problem

    @cached_property
    def context(self) -> Context:
        """The job as it looks before any preprocessing."""
        return describe_problem(self.problem, self.seed, self.scorer, max(map(len, self.folds.train)))

    def narrowed(self, columns: Sequence[int]) -> "FoldCache":
        """The same folds of fewer columns."""
        problem = replace(self.problem, features=self.problem.features.select(columns))
        return replace(self, folds=replace(self.folds, problem=problem))

    def get(
        self, fold: int, pipeline: PipelineSpec, rows: int | None = None, inner: bool = False
    ) -> FoldData:
        """The fold after `pipeline`, fitted on at most `rows` training rows. Pipelines share their common start.

        With `inner`, it is the fold's training rows that are split into training and validation rows.
        """
        key = (fold, rows, inner, *(step.key for step in pipeline))
        if key not in self._entries:
            if not pipeline or pipeline[-1].preprocessor.stage in COLUMN_STAGES:
                self._make_room(self.problem.features.values.nbytes // 2)
                self._entries[key] = self._featurize(fold, pipeline, rows, inner)
            else:
                before = self.get(fold, pipeline[:-1], rows, inner)
                self._make_room(before.nbytes)
                self._entries[key] = self._apply(pipeline[-1], before)
        self._entries.move_to_end(key)
        return self._entries[key]

    def _make_room(self, needed: int) -> None:
        """Evict before a fold is made, because on a large table two at once would set the peak of memory."""
        while self._entries and needed + sum(data.nbytes for data in self._entries.values()) > CACHE_BYTES:
            self._entries.popitem(last=False)

    def _featurize(self, fold: int, encoders: PipelineSpec, rows: int | None, inner: bool) -> FoldData:
        problem, valid = self.problem, self.folds.valid[fold]
        train = np.arange(len(problem.y)) if fold == ALL_ROWS else self.folds.train[fold]
        if inner:
            train, valid = self.folds.inner_split(fold)
        train = sample_rows(train, rows or len(train), problem.labels)
        featurizer, matrix = Featurizer.fit_transform(problem, train, encoders, self.context)
        # In a table that is ordered in time, even the target's bounds may come only from the past.
        forward = problem.order is not None and not problem.classes
        bounds = target_bounds(problem.y[train]) if forward else problem.target.bounds
        matrices = matrix, featurizer.transform(problem.features, valid)
        targets = Targets.of(problem, train), Targets.of(problem, valid)
        pipeline = FittedPipeline(featurizer.transform)
        return _for_loss(FoldData(pipeline, *matrices, *targets, self.context, bounds, train, targets[0]))

    def _apply(self, step: PipelineStep, before: FoldData) -> FoldData:
        np.random.seed(self.seed)  # for plugins that ignore the context's seed
        y, weight = before.fit_targets.y.copy(), before.fit_targets.weight
        if step.preprocessor.stage == "weight":
            weigher, times = step.build(self.context), self._times(before.train_rows, step.preprocessor.name)
            return before.reweighted(dense(weigher.fit_transform(times, y)).reshape(len(y)))
        if step.preprocessor.stage == "target":
            transformer, X = step.build(before.train.describe(self.context)), before.train.values.copy()
            return before.retargeted(transformer.fit_transform(X, y, weight), transformer)
        fitted, train = FittedStep.fit_transform(step, before.train, y, self.context)
        pipeline = replace(before.pipeline, steps=(*before.pipeline.steps, fitted))
        return replace(before, pipeline=pipeline, train=train, valid=fitted.transform(before.valid))

    def _times(self, rows: np.ndarray, wanted_by: str) -> np.ndarray:
        """A column of these rows' places in time, from 0 to 1."""
        if self.problem.order is None:
            raise InputError(f"{wanted_by} weights rows by their time, so it needs --order-by")
        return midranks(self.problem.order[rows])[:, None] / len(rows)


def _for_loss(data: FoldData) -> FoldData:
    """The part of training for the metric's loss that every model gets: weights, a scale or a floor."""
    loss, y, (low, high) = data.context.loss, data.train_targets.y, data.bounds
    if (floor := lowest_prediction(loss, y)) is not None:
        data = replace(data, bounds=(max(floor, low or 0), high))
    if loss == "relative":
        return data.reweighted(1 / np.abs(y))
    return data.retargeted(np.log1p(y), Log1p()) if loss == "squared_log" else data


def describe_problem(problem: Problem, seed: int = 0, scorer: Scorer | None = None, rows: int = 0) -> Context:
    """The context for a fit on this many `rows`, or else on all."""
    return Context(
        problem.task,
        seed,
        metric=scorer.metric if scorer else None,
        rows=rows or len(problem.y),
        features=len(problem.features.columns),
        classes=len(problem.classes),
        labels=problem.classes,
        loss=scorer.loss if scorer else "squared",
        ordered=problem.order is not None,
        skewed=not problem.classes and is_skewed(problem.y),
        has_text=any(column.kind == "text" for column in problem.features.columns),
    )
