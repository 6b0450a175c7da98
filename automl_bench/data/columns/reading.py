"""A column's values, and what the readers of numbers and of dates share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from automl_bench.data.columns import units
from automl_bench.data.columns.cells import Cells
from automl_bench.data.problem import Column, Features
from automl_bench.data.wording import counted

T = TypeVar("T")
MIN_VOTES = 3  # distinct cells needed to show that a new column follows another convention than training


@dataclass(frozen=True)
class Reading:
    """A column's values in the form that `Features` holds them, with the messages from reading them."""

    column: Column
    values: np.ndarray
    unparsed: int = 0  # cells that failed to parse; `column.unreadable` counts infinite values too
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    unreadable_warnings: tuple[str, ...] = ()

    @cached_property
    def distinct(self) -> np.ndarray:
        """Each value once, sorted."""
        if self.column.kind not in ("number", "date"):
            return np.arange(len(self.column.levels))
        ordered = np.sort(self.values)[: self.non_missing]
        return ordered[np.append(True, ordered[1:] != ordered[:-1])] if self.non_missing else ordered

    @cached_property
    def non_missing(self) -> int:
        return len(self.values) - int(np.count_nonzero(np.isnan(self.values)))


def stack_features(readings: Sequence[Reading], rows: np.ndarray | int) -> Features:
    """The readings side by side: on some `rows`, or on all of them, given their number."""
    count = rows if isinstance(rows, int) else len(rows)
    values = np.empty((count, len(readings)), order="F")
    for position, reading in enumerate(readings):
        values[:, position] = reading.values if count == len(reading.values) else reading.values[rows]
    return Features(tuple(reading.column for reading in readings), values)


def is_unanimous(votes: Counter[T], other: T, expected: T, min_votes: int) -> bool:
    """Whether enough cells can only be read the `other` way, and none only the `expected` way."""
    return votes[other] >= min_votes and not votes[expected]


def reading_from_texts(cells: Cells, by_text: np.ndarray, column: Column) -> Reading:
    """Expand the value parsed from each distinct text to the rows, and report the cells that gave NaN."""
    values = cells.to_rows(by_text)
    if not np.isnan(by_text).any():
        return Reading(column, values)
    rows = np.flatnonzero(np.isnan(values) & (cells.codes >= 0))
    unit = "" if column.unit in ("", units.COUNT, units.FRACTION) else f" in {column.unit}"
    unread = f"{column.name!r} has {counted(len(rows), 'cell')} that cannot be read as a {column.kind}{unit}"
    warning = f"{unread}, taken as missing; the first is in data row {rows[0] + 1:,}."
    return Reading(replace(column, unreadable=len(rows)), values, len(rows), unreadable_warnings=(warning,))
