"""A problem's columns as a textbook design matrix: complete, dummy-coded and standardised."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from automl_bench.data.problem import Problem
from automl_bench.data.splits.folds import sample_rows
from automl_bench.evaluation.features import Featurizer
from automl_bench.evaluation.fold_cache import describe_problem
from automl_bench.evaluation.pipeline import PipelineSpec
from automl_bench.evaluation.scoring import Targets

MAX_CELLS = 30_000_000


@dataclass(frozen=True)
class Design:
    values: np.ndarray
    names: tuple[str, ...]  # such as `Age` or `Embarked = S`
    sources: np.ndarray  # each feature's column in the table
    targets: Targets
    classes: int

    @property
    def weight(self) -> np.ndarray:
        """Row weights with a mean of 1."""
        weight = self.targets.weight
        return np.ones(len(self.values)) if weight is None else weight / weight.mean()


class _Feature(NamedTuple):
    source: int
    name: str
    values: np.ndarray


def make_design(problem: Problem, encoders: PipelineSpec, max_rows: int | None = None) -> Design:
    """The design of all rows, or of a sample. Missing numbers get the median; missing categories get a level."""
    max_rows = max_rows or MAX_CELLS // len(problem.features.columns)
    rows = sample_rows(np.arange(len(problem.y)), max_rows, problem.labels)
    features = [feature for feature in _features(problem, rows, encoders) if np.ptp(feature.values)]
    features.sort(key=lambda feature: feature.source)
    values = np.array([feature.values for feature in features], float).reshape(len(features), len(rows)).T
    values -= values.mean(axis=0)
    values /= np.abs(values).max(axis=0)  # first, so that no square underflows
    values /= values.std(axis=0)
    sources = np.array([feature.source for feature in features], int)
    names = tuple(feature.name for feature in features)
    return Design(values, names, sources, Targets.of(problem, rows), len(problem.classes))


def _features(problem: Problem, rows: np.ndarray, encoders: PipelineSpec) -> Iterator[_Feature]:
    featurizer, matrix = Featurizer.fit_transform(problem, rows, encoders, describe_problem(problem))
    counts, seen = np.bincount(matrix.sources), np.zeros(len(problem.features.columns), int)
    for values, kind, source in zip(matrix.values.T, matrix.kinds, matrix.sources, strict=True):
        column, missing = problem.features.columns[source], np.isnan(values)
        seen[source] += 1
        name = column.name if counts[source] == 1 else f"{column.name} (part {seen[source]})"
        if kind == "category":
            if column.kind == "category" and seen[source] == 1:  # the column itself, not an encoder's output
                name, kept = column.name, np.flatnonzero(~np.isnan(featurizer.codes[source]))
                dummies = [(column.levels[level], values == code) for code, level in enumerate(kept)]
            else:
                dummies = [(f"{code:g}", values == code) for code in np.unique(values[~missing])]
            dummies += [("(other)", missing)] if missing.any() else []
            for level, dummy in dummies[len(dummies) == 2 :]:  # two levels need only one dummy
                yield _Feature(source, f"{name} = {level}", dummy.astype(float))
        elif not missing.all():
            filled = np.where(missing, np.median(values[~missing]), values) if missing.any() else values
            yield _Feature(source, name, filled)
