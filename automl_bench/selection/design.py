"""A problem's columns as a textbook design matrix: complete, dummy-coded and standardised."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from automl_bench.data.problem import Problem
from automl_bench.data.splits.folds import sample_rows
from automl_bench.evaluation.features import Featurizer
from automl_bench.evaluation.fold_cache import describe_problem
from automl_bench.evaluation.pipeline import PipelineSpec
from automl_bench.evaluation.scoring import Targets

MOST_CELLS = 30_000_000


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


def make_design(problem: Problem, encoders: PipelineSpec, most_rows: int | None = None) -> Design:
    """The design of all rows, or of a sample. A missing value takes the median, or in a category is a level."""
    most_rows = most_rows or MOST_CELLS // len(problem.features.columns)
    rows = sample_rows(np.arange(len(problem.y)), most_rows, problem.labels)
    found = sorted(_features(problem, rows, encoders), key=lambda feature: feature[0])
    found = [feature for feature in found if np.ptp(feature[2])]
    values = np.array([values for _, _, values in found], float).reshape(len(found), len(rows)).T
    values -= values.mean(axis=0)
    values /= np.abs(values).max(axis=0)  # first, so that no square underflows
    values /= values.std(axis=0)
    sources = np.array([source for source, _, _ in found], int)
    names = tuple(name for _, name, _ in found)
    return Design(values, names, sources, Targets.of(problem, rows), len(problem.classes))


def _features(
    problem: Problem, rows: np.ndarray, encoders: PipelineSpec
) -> Iterator[tuple[int, str, np.ndarray]]:
    featurizer, matrix = Featurizer.fit_transform(problem, rows, encoders, describe_problem(problem))
    counts, seen = np.bincount(matrix.sources), np.zeros(len(problem.features.columns), int)
    for values, kind, source in zip(matrix.values.T, matrix.kinds, matrix.sources, strict=True):
        column, missing = problem.features.columns[source], np.isnan(values)
        seen[source] += 1
        if kind == "category":
            codes = np.flatnonzero(~np.isnan(featurizer.codes[source]))
            dummies = [(column.levels[code], values == at) for at, code in enumerate(codes)]
            dummies += [("(other)", missing)] if missing.any() else []
            for level, dummy in dummies[len(dummies) == 2 :]:  # of two levels, one says it all
                yield source, f"{column.name} = {level}", dummy.astype(float)
        elif not missing.all():
            name = column.name if counts[source] == 1 else f"{column.name} (part {seen[source]})"
            yield (
                source,
                name,
                np.where(missing, np.median(values[~missing]), values) if missing.any() else values,
            )
