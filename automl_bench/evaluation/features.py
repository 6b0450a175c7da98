"""From the table's own columns to a numeric matrix. Everything here is learnt from the training fold."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from automl_bench.contract import FeatureKind
from automl_bench.data.problem import Column, Features, Problem
from automl_bench.evaluation.ranges import Ranges
from automl_bench.evaluation.terms import TermEncoder, only, phrase, term_matrix, whole, words

MOST_LEVELS = 64  # a category with more keeps only its common levels, and is encoded by its terms too
COMMON_TERMS = 24
MOST_ENCODED_CLASSES = 8
FLOAT32_ABOVE_CELLS = 5_000_000
BLOCK_CELLS = 50_000

Block = tuple[np.ndarray, FeatureKind]


@dataclass(frozen=True)
class Matrix:
    """Numeric features, each with its kind and the table column that it came from (-1 for a mixture)."""

    values: np.ndarray
    kinds: tuple[FeatureKind, ...]
    sources: tuple[int, ...]

    @classmethod
    def of(cls, values: np.ndarray, kind: FeatureKind, sources: tuple[int, ...]) -> "Matrix":
        return cls(values, (kind,) * len(sources), sources)

    def select(self, positions: list[int]) -> "Matrix":
        kinds, sources = (tuple(own[at] for at in positions) for own in (self.kinds, self.sources))
        whole_matrix = positions == list(range(len(self.kinds)))
        return Matrix(self.values if whole_matrix else self.values[:, positions], kinds, sources)  # type: ignore[arg-type]

    @classmethod
    def join(cls, parts: list["Matrix"], dtype: np.dtype) -> "Matrix":
        parts = [part for part in parts if part.kinds] or parts[:1]
        values = [part.values for part in parts]
        return cls(
            np.hstack(values, dtype=dtype) if values[1:] else values[0].astype(dtype, copy=False),
            tuple(kind for part in parts for kind in part.kinds),
            tuple(source for part in parts for source in part.sources),
        )


@dataclass
class Featurizer:
    """Numbers first; then category codes, date parts, and what text says."""

    dtype: np.dtype
    ranges: Ranges
    codes: dict[int, np.ndarray] = field(default_factory=dict)
    common_words: dict[int, np.ndarray] = field(default_factory=dict)
    encoders: dict[tuple[int, str], TermEncoder] = field(default_factory=dict)
    timed: set[int] = field(default_factory=set)

    @classmethod
    def fit_transform(cls, problem: Problem, rows: np.ndarray) -> tuple["Featurizer", Matrix]:
        large = problem.features.values.size > FLOAT32_ABOVE_CELLS
        featurizer = cls(np.dtype(np.float32 if large else np.float64), Ranges.of(problem.features.columns))
        return featurizer, featurizer.transform(problem.features, rows, training=problem)

    def transform(
        self, features: Features, rows: np.ndarray | slice, training: Problem | None = None
    ) -> Matrix:
        columns = dict(enumerate(features.columns))
        numbers = [at for at, column in columns.items() if column.kind in {"number", "boolean"}]
        parts = [self._numbers(features.values, rows, numbers, training is not None)]
        targets = _targets(training, rows) if training and len(numbers) < len(columns) else None
        for at in sorted(columns.keys() - numbers):
            values = features.values[rows, at]
            if columns[at].kind == "date":
                blocks = self._date(at, values, training is not None)
            else:
                blocks = self._words(at, columns[at], values, targets)
            for block, kind in blocks:
                block = block.reshape(len(values), -1)
                parts.append(Matrix.of(block, kind, (at,) * block.shape[1]))
        return Matrix.join(parts, self.dtype)

    def _numbers(
        self, table: np.ndarray, rows: np.ndarray | slice, positions: list[int], learn: bool
    ) -> Matrix:
        numbers = np.empty((len(table[rows, :0]), len(positions)), self.dtype, order="F")
        width = max(1, BLOCK_CELLS // max(len(table), 1))  # a large table is never copied whole
        for start in range(0, len(positions), width):
            columns = np.array(positions[start : start + width])
            numbers[:, start : start + width] = self.ranges.apply(table[:, columns][rows], columns, learn)
        return Matrix.of(numbers, "number", tuple(positions))

    def _date(self, at: int, days: np.ndarray, learn: bool) -> Iterator[Block]:
        if learn and np.nan_to_num(days % 1).any():
            self.timed.add(at)
        level = self.ranges.apply(days[:, None].copy(), np.array([at]), learn)
        day = np.floor(np.nan_to_num(days)).astype(np.int64).astype("datetime64[D]")
        month = day.astype("datetime64[M]")
        weekday = (day.astype(int) + 3) % 7
        parts = [level, month.astype(int) % 12, (day - month).astype(int), weekday]
        if at in self.timed:
            parts.append(days % 1 * 24)
        yield np.where(np.isnan(days)[:, None], np.nan, np.column_stack(parts)), "number"

    def _words(
        self, at: int, column: Column, values: np.ndarray, training: tuple[np.ndarray, np.ndarray] | None
    ) -> Iterator[Block]:
        """A category or a text: both are codes that stand for strings."""
        if column.kind == "text":
            terms = term_matrix(values, column.levels, words)
            if training:
                known, counts = np.unique(terms.indices, return_counts=True)
                self.common_words[at] = known[_common(counts, len(values))]
            yield only(terms, self.common_words[at]).toarray(), "indicator"
            lengths = np.fromiter(map(len, (*column.levels, "")), float)
            yield np.log1p(lengths[np.nan_to_num(values, nan=-1).astype(int)]), "number"
            splits = [words, phrase]
        else:
            if training:
                counts = np.bincount(values[~np.isnan(values)].astype(int), minlength=len(column.levels))
                many = int(np.count_nonzero(counts)) > MOST_LEVELS
                kept = _common(counts, len(values)) if many else np.flatnonzero(counts)
                self.codes[at] = np.full(len(counts) + 1, np.nan)  # the last is for gaps and unseen values
                self.codes[at][kept] = np.arange(len(kept))
            else:
                many = (at, whole.__name__) in self.encoders
            yield self.codes[at][np.fmin(values, len(self.codes[at]) - 1).astype(int)], "category"
            splits = [whole] if many else []
        for split in splits:
            terms, key = term_matrix(values, column.levels, split), (at, split.__name__)
            if training:
                self.encoders[key], encoded = TermEncoder.fit_transform(terms, *training)
            yield encoded if training else self.encoders[key].transform(terms), "number"


def _common(counts: np.ndarray, rows: int) -> np.ndarray:
    top = np.argsort(-counts, kind="stable")[:COMMON_TERMS]
    return np.sort(top[counts[top] >= max(5, rows / 50)])


def _targets(problem: Problem, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
    """The columns that terms are encoded against, and the groups that must not encode themselves."""
    y = problem.y[rows]
    groups = np.arange(len(y)) if problem.units is None else problem.units[rows]
    if not problem.classes:
        return (y / (y.std() or 1))[:, None], groups
    frequent = np.argsort(-np.bincount(y), kind="stable")[
        : min(len(problem.classes) - 1, MOST_ENCODED_CLASSES)
    ]
    return (y[:, None] == frequent).astype(float), groups
