"""What a worker keeps between fits: the problem, its folds, and each fold's preprocessed matrices."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cloudpickle
import numpy as np

from automl_bench.contract import Context
from automl_bench.data.problem import Problem
from automl_bench.data.splits.folds import Folds, sample_rows
from automl_bench.evaluation.features import Featurizer, Matrix
from automl_bench.evaluation.pipeline import FittedStep, Recipe, Step, Transform
from automl_bench.evaluation.scoring import Scorer, Truth

CACHE_BYTES = 350 * 2**20
ALL_ROWS = -1  # the fold that trains on everything, for a final refit


@dataclass(frozen=True)
class Prepared:
    """One fold, ready for a model."""

    transform: Transform
    train: Matrix
    valid: Matrix
    train_truth: Truth
    valid_truth: Truth

    @cached_property
    def pickled_transform(self) -> bytes:
        return cloudpickle.dumps(self.transform)

    @property
    def nbytes(self) -> int:
        return self.train.values.nbytes + self.valid.values.nbytes + 2**16


@dataclass
class Workspace:
    problem: Problem
    folds: Folds
    scorer: Scorer
    seed: int = 0
    _cache: OrderedDict[tuple, Prepared] = field(default_factory=OrderedDict, init=False)

    @property
    def context(self) -> Context:
        """The job as it looks before any preprocessing."""
        return Context(
            self.problem.task,
            self.seed,
            metric=self.scorer.metric,
            rows=max(map(len, self.folds.train)),
            features=len(self.problem.features.columns),
            classes=len(self.problem.classes),
            labels=self.problem.classes,
        )

    def narrowed(self, columns: Sequence[int]) -> "Workspace":
        """The same folds of fewer columns."""
        return replace(self, problem=replace(self.problem, features=self.problem.features.select(columns)))

    def prepare(self, fold: int, recipe: Recipe, rows: int | None = None, tuning: bool = False) -> Prepared:
        """The fold after `recipe`, fitted on at most `rows` training rows. Recipes share their common start.

        For `tuning`, it is the fold's training rows that are split.
        """
        key = (fold, rows, tuning, *(step.key for step in recipe))
        if key not in self._cache:
            before = self.prepare(fold, recipe[:-1], rows, tuning) if recipe else None
            self._make_room(before.nbytes if before else self.problem.features.values.nbytes // 2)
            self._cache[key] = (
                self._apply(recipe[-1], before) if before else self._featurize(fold, rows, tuning)
            )
        self._cache.move_to_end(key)
        return self._cache[key]

    def _make_room(self, needed: int) -> None:
        """Before a fold is made, not after: on a large table two at once would set the peak."""
        while self._cache and needed + sum(own.nbytes for own in self._cache.values()) > CACHE_BYTES:
            self._cache.popitem(last=False)

    def _featurize(self, fold: int, rows: int | None, tuning: bool) -> Prepared:
        problem, valid = self.problem, self.folds.valid[fold]
        train = np.arange(len(problem.y)) if fold == ALL_ROWS else self.folds.train[fold]
        if tuning:
            train, valid = self.folds.tuning_split(fold)
        train = sample_rows(train, rows or len(train), problem.y if problem.classes else None)
        featurizer, matrix = Featurizer.fit_transform(problem, train)
        valid_matrix = featurizer.transform(problem.features, valid)
        return Prepared(
            Transform(featurizer), matrix, valid_matrix, Truth.of(problem, train), Truth.of(problem, valid)
        )

    def _apply(self, last: Step, before: Prepared) -> Prepared:
        np.random.seed(self.seed)  # for plugins that ignore the context's seed
        step, train = FittedStep.fit_transform(last, before.train, before.train_truth.y.copy(), self.context)
        transform = Transform(before.transform.featurizer, (*before.transform.steps, step))
        return Prepared(
            transform, train, step.transform(before.valid), before.train_truth, before.valid_truth
        )
