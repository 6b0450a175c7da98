"""A pipeline of preprocessors: its specification, and its fitted steps."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from automl_bench.contract import Context, FeatureKind, Params, Preprocessor
from automl_bench.data.problem import Features


@dataclass(frozen=True)
class PipelineStep:
    preprocessor: Preprocessor
    params: Params = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"{self.preprocessor.name}{sorted(self.params.items())}"

    def build(self, context: Context) -> Any:
        return with_params(self.preprocessor.build(context), self.params)


PipelineSpec = tuple[PipelineStep, ...]  # in the order of the stages


@dataclass(frozen=True)
class Matrix:
    """Numeric features, each with its kind and the table column that it came from (-1 for a mixture)."""

    values: np.ndarray
    kinds: tuple[FeatureKind, ...]
    sources: tuple[int, ...]

    @classmethod
    def of(cls, values: np.ndarray, kind: FeatureKind, sources: tuple[int, ...]) -> "Matrix":
        return cls(values, (kind,) * len(sources), sources)

    @classmethod
    def join(cls, parts: list["Matrix"], dtype: np.dtype) -> "Matrix":
        parts = [part for part in parts if part.kinds] or parts[:1]
        values = [part.values for part in parts]
        joined = np.hstack(values, dtype=dtype) if values[1:] else values[0].astype(dtype, copy=False)
        kinds = tuple(kind for part in parts for kind in part.kinds)
        return cls(joined, kinds, tuple(source for part in parts for source in part.sources))

    def select(self, positions: list[int]) -> "Matrix":
        if positions == list(range(len(self.kinds))):
            return self
        kinds = tuple(self.kinds[at] for at in positions)
        return Matrix(self.values[:, positions], kinds, tuple(self.sources[at] for at in positions))

    def describe(self, context: Context) -> Context:
        """The context of an estimator that is about to get this matrix."""
        rows, features = self.values.shape
        return replace(context, rows=rows, features=features, kinds=self.kinds, sources=self.sources)


@dataclass
class FittedStep:
    """One preprocessor's fitted transformers."""

    appends: bool
    # Each transformer with the positions of its input, and an empty matrix that describes its output.
    parts: list[tuple[list[int], Any, Matrix]] = field(default_factory=list)

    @classmethod
    def fit_transform(
        cls, step: PipelineStep, matrix: Matrix, y: np.ndarray, context: Context
    ) -> tuple["FittedStep", Matrix]:
        fitted, outputs = cls(step.preprocessor.appends), []
        for positions in step_inputs(step.preprocessor, matrix.kinds):
            given = matrix.select(positions)
            transformer = step.build(given.describe(context))
            values = dense(transformer.fit_transform(given.values.copy(), y))
            outputs.append(_described(values, given, step.preprocessor.stage, transformer))
            fitted.parts.append((positions, transformer, replace(outputs[-1], values=values[:0].copy())))
        return fitted, fitted._merge(matrix, outputs)

    def transform(self, matrix: Matrix) -> Matrix:
        outputs = [
            replace(output, values=dense(transformer.transform(matrix.values[:, positions])))
            for positions, transformer, output in self.parts
        ]
        return self._merge(matrix, outputs)

    def _merge(self, matrix: Matrix, outputs: list[Matrix]) -> Matrix:
        """The output takes the place of the first input, or goes last if it is appended."""
        used = set() if self.appends else {at for positions, _, _ in self.parts for at in positions}
        first = min(used, default=len(matrix.kinds))
        before = matrix.select(list(range(first)))
        after = matrix.select([at for at in range(first, len(matrix.kinds)) if at not in used])
        return Matrix.join([before, *outputs, after], matrix.values.dtype)


@dataclass(frozen=True)
class FittedPipeline:
    """A fold's way from the table's columns to a model's input."""

    featurize: Callable[[Features], Matrix]
    steps: tuple[FittedStep, ...] = ()

    def transform(self, features: Features) -> np.ndarray:
        matrix = self.featurize(features)
        for step in self.steps:
            matrix = step.transform(matrix)
        return matrix.values


def with_params(estimator: Any, params: Params) -> Any:
    if params:  # an estimator with nothing to tune need not have `set_params`
        estimator.set_params(**params)
    return estimator


def dense(values: Any) -> np.ndarray:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values)


def step_inputs(preprocessor: Preprocessor, kinds: tuple[FeatureKind, ...]) -> list[list[int]]:
    """The positions of the features that each of its transformers gets."""
    if preprocessor.stage == "encode":
        return [[at] for at, kind in enumerate(kinds) if kind == "category"]
    everything = preprocessor.stage in {"expand", "select"} and not preprocessor.numbers_only
    positions = [at for at, kind in enumerate(kinds) if everything or kind == "number"]
    return [positions] if positions else []


def _described(values: np.ndarray, given: Matrix, stage: str, transformer: Any) -> Matrix:
    """Say what kind each output feature is and where it came from."""
    width = values.shape[1]
    if hasattr(transformer, "get_support"):
        return replace(given.select(np.flatnonzero(transformer.get_support()).tolist()), values=values)
    if stage in {"impute", "scale"} and width == len(given.kinds):
        return replace(given, values=values)
    binary = stage in {"indicate", "encode"} and ((values == 0) | (values == 1)).all()
    source = given.sources[0] if len(set(given.sources)) == 1 else -1
    kinds = getattr(transformer, "kinds_", ["indicator" if binary else "number"] * width)
    return Matrix(values, tuple(kinds), (source,) * width)
