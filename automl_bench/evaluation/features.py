"""From the table's own columns to a numeric matrix. Everything here is learnt from the training fold."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np

from automl_bench.contract import Context, FeatureKind, Texts
from automl_bench.data.problem import Column, Features, Problem
from automl_bench.evaluation.feature_ranges import Ranges
from automl_bench.evaluation.pipeline import Matrix, PipelineSpec, dense

MAX_LEVELS = 64  # a category with more has high cardinality, and keeps codes for its common levels alone
COMMON_LEVELS = 24
FLOAT32_ABOVE_CELLS = 5_000_000
BLOCK_CELLS = 50_000
Rows = np.ndarray | slice


@dataclass
class Featurizer:
    """Numbers come first. Then each other column gives its date or its category code, and what its encoder adds."""

    dtype: np.dtype
    ranges: Ranges
    codes: dict[int, np.ndarray] = field(default_factory=dict)  # by column: from a level to its code, or NaN
    encoders: dict[int, Any] = field(default_factory=dict)  # by column

    @classmethod
    def fit_transform(
        cls, problem: Problem, rows: np.ndarray, steps: PipelineSpec, context: Context
    ) -> tuple["Featurizer", Matrix]:
        features, by_stage = problem.features, {step.preprocessor.stage: step for step in steps}
        dtype = np.dtype(np.float32 if features.values.size > FLOAT32_ABOVE_CELLS else np.float64)
        featurizer = cls(dtype, Ranges.of(features.columns))
        for at, column in enumerate(features.columns):
            stage: str = column.kind
            if column.kind == "category" and featurizer._learn_codes(at, column, features.values[rows, at]):
                stage = "high_cardinality"
            if stage in by_stage:
                np.random.seed(context.seed)  # for plugins that ignore the context's seed
                featurizer.encoders[at] = by_stage[stage].build(replace(context, rows=len(rows), features=1))
        return featurizer, featurizer.transform(features, rows, training=problem)

    def transform(
        self, features: Features, rows: Rows = slice(None), training: Problem | None = None
    ) -> Matrix:
        """With `training`, the ranges and the encoders are first fitted to these rows of it."""
        columns = dict(enumerate(features.columns))
        numbers = [at for at, column in columns.items() if column.kind in {"number", "boolean"}]
        parts = [self._numbers(features.values, rows, numbers, training is not None)]
        for at in sorted(columns.keys() - numbers):
            parts += self._other(at, features, rows, training)
        return Matrix.join(parts, self.dtype)

    def _learn_codes(self, at: int, column: Column, values: np.ndarray) -> bool:
        """Returns whether the category has high cardinality."""
        counts = np.bincount(values[~np.isnan(values)].astype(int), minlength=len(column.levels))
        kept = np.flatnonzero(counts)
        if many := len(kept) > MAX_LEVELS:
            top = np.argsort(-counts, kind="stable")[:COMMON_LEVELS]
            kept = np.sort(top[counts[top] >= max(5, len(values) / 50)])
        self.codes[at] = np.full(len(counts) + 1, np.nan)  # the last is for missing and unseen values
        self.codes[at][kept] = np.arange(len(kept))
        return many

    def _numbers(self, table: np.ndarray, rows: Rows, positions: list[int], fit: bool) -> Matrix:
        numbers = np.empty((len(table[rows, :0]), len(positions)), self.dtype, order="F")
        width = max(1, BLOCK_CELLS // max(len(table), 1))  # a large table is never copied whole
        for start in range(0, len(positions), width):
            columns = np.array(positions[start : start + width])
            numbers[:, start : start + width] = self.ranges.apply(table[:, columns][rows], columns, fit)
        return Matrix.of(numbers, "number", tuple(positions))

    def _other(self, at: int, features: Features, rows: Rows, training: Problem | None) -> Iterator[Matrix]:
        column, values = features.columns[at], features.values[rows, at]
        X: Any = values[:, None].copy()
        if column.kind == "date":
            yield self._numbers(features.values, rows, [at], training is not None)
        elif column.kind == "category":
            unseen = len(self.codes[at]) - 1
            X[values >= unseen] = np.nan
            yield Matrix.of(self.codes[at][np.fmin(X, unseen).astype(int)], "category", (at,))
        else:
            X = Texts(np.nan_to_num(values, nan=len(column.levels)).astype(np.intp), (*column.levels, ""))
        if (encoder := self.encoders.get(at)) is not None:
            if training:
                groups = None if training.units is None else training.units[rows]
                encoded = dense(fit_transform(encoder, X, training.y[rows].copy(), groups))
            else:
                encoded = dense(encoder.transform(X))
            yield Matrix(encoded, encoded_kinds(encoder, encoded), (at,) * encoded.shape[1])


def column_stage(column: Column) -> str:
    """The column's kind, which for a date or a text is also the name of the stage that encodes it."""
    many = column.kind == "category" and len(column.levels) > MAX_LEVELS
    return "high_cardinality" if many else column.kind


def encoded_kinds(encoder: Any, output: np.ndarray) -> tuple[FeatureKind, ...]:
    """The kind of each column of a fitted encoder's output."""
    if output.ndim != 2:
        raise ValueError(f"it returned the wrong shape: {output.shape} is not 2-D")
    kinds: Any = tuple(getattr(encoder, "kinds_", ["number"] * output.shape[1]))
    if len(kinds) != output.shape[1] or set(kinds) - set(get_args(FeatureKind)):
        raise ValueError(
            f"`kinds_` must give each of {output.shape[1]} columns one of {get_args(FeatureKind)}"
        )
    return kinds


def fit_transform(transformer: Any, X: Any, y: np.ndarray, groups: np.ndarray | None = None) -> Any:
    """Rows with one number in `groups` are a group or copies, so a target encoder must hold them out together."""
    if "groups" not in inspect.signature(transformer.fit_transform).parameters:
        return transformer.fit_transform(X, y)
    return transformer.fit_transform(X, y, groups=np.arange(len(y)) if groups is None else groups)
