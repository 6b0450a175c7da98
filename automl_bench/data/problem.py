"""A typed table, and the prediction problem made from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from automl_bench.contract import Task

Kind = Literal["number", "category", "boolean", "date", "text", "id", "constant", "empty"]
Label = bool | int | float | str


@dataclass(frozen=True)
class Profile:
    """A column's statistics in training, to check new rows against. Labels are treated as their codes."""

    rows: int
    missing: int
    singletons: int = 0  # labels that occur once, which is about how often a new one turns up (Good 1953)
    low: float = 0.0
    high: float = 0.0
    reach: tuple[float, float] | None = None  # how far below `low`, or above `high`, a value is an outlier
    zeros: float = 0.0  # the share of the values that are zero
    quantiles: tuple[float, ...] = ()  # of the nonzero values, at even steps from 0 to 1
    majority: tuple[float, float] | None = None  # the value that most rows have, and its share
    continuous: bool = False
    trend: int = 0  # 1 if it rises with time and -1 if it falls, so that new values are expected


@dataclass(frozen=True)
class Column:
    """What was decided about a column at training time: all that is needed to read it again the same way."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()  # of a category, boolean or text: the value behind each code
    ordered: bool = False  # the user gave the order of the levels
    decimal: str = "."  # of a number written as text
    unit: str = ""  # what was written beside the numbers, such as $ or kg
    day_first: bool | None = None  # of dates like 01/02/2024, if the column had any
    date_format: str | None = None
    last_year: int | None = None  # two-digit years fall in the hundred that end here, if the column had any
    zoned: bool = False  # its times had an offset from UTC
    missing: tuple[str, ...] = ()  # the codes that the user declared to mean a missing value
    unreadable: int = 0  # how many cells were unreadable or infinite
    bounds: tuple[float | None, float | None] = (None, None)  # of a target: no prediction passes them
    profile: Profile | None = None  # set after training, so its presence means that rows are new


@dataclass(frozen=True)
class Features:
    """The feature columns as one float64 matrix, with NaN for missing values.

    A number is itself, a date is days since 1970, and a category, boolean or text is a position in `levels`.
    """

    columns: tuple[Column, ...]
    values: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Features:
        return replace(self, values=self.values[rows])

    def select(self, positions: Sequence[int]) -> Features:
        columns = tuple(self.columns[position] for position in positions)
        return Features(columns, self.values[:, list(positions)])


@dataclass(frozen=True)
class Problem:
    """Features and a target. Every array has one entry per usable row."""

    name: str
    task: Task
    target: Column
    classes: tuple[Label, ...]  # the original labels, sorted; in a binary task, (negative, positive)
    features: Features
    y: np.ndarray  # positions in `classes`, or float64 values
    rows: np.ndarray  # each row's position in the table as read
    weight: np.ndarray | None = None
    groups: np.ndarray | None = None  # codes 0, 1, ...: rows with one code share a fold
    copies: np.ndarray | None = None  # rows with one code are copies of each other
    order: np.ndarray | None = None  # ranks in time; equal times have equal ranks
    horizon_start: np.ndarray | None = None  # the rank at which a `--horizon` that ends with the row starts
    gap_start: np.ndarray | None = None  # the rank at which the `--gap` before the row starts
    fold_ids: np.ndarray | None = None  # codes of the folds that the user gave
    notes: tuple[str, ...] = ()  # how the table was read
    warnings: tuple[str, ...] = ()  # what may make the scores misleading
    leaks: tuple[str, ...] = ()  # the warnings about leaks, which are repeated beside the results

    @cached_property
    def units(self) -> np.ndarray | None:
        """Codes of the rows that must stay together in any split: groups and copies, joined where they overlap."""
        if self.groups is None or self.copies is None:
            return self.copies if self.groups is None else self.groups
        from scipy.sparse import coo_array, csgraph

        ends = (self.groups, self.groups.max() + 1 + self.copies)
        links = coo_array((np.ones(len(self.y)), ends), shape=(ends[1].max() + 1,) * 2)
        return csgraph.connected_components(links, directed=False)[1][self.groups]

    def first_unknown(self, rows: np.ndarray) -> int:
        """The first rank in time whose targets are not yet known when these rows are predicted."""
        ranks = self.order if self.gap_start is None else self.gap_start
        assert ranks is not None
        return int(ranks[rows].min())

    def known_before(self, rows: np.ndarray, later: np.ndarray) -> np.ndarray:
        """Those of `rows` that may train a model for the `later` ones. Without a time order, all may."""
        return rows if self.order is None else rows[self.order[rows] < self.first_unknown(later)]

    @property
    def labels(self) -> np.ndarray | None:
        """The targets, if they are classes."""
        return self.y if self.classes else None

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """The fields that have one entry per row, apart from the features."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def take(self, rows: np.ndarray) -> Problem:
        arrays: dict[str, Any] = {name: value[rows] for name, value in self.arrays.items()}
        return replace(self, features=self.features.take(rows), **arrays)
