"""A column's values, and what the readers of numbers and of dates share."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from automl_bench.data.columns import units
from automl_bench.data.columns.cells import Cells
from automl_bench.data.problem import Column
from automl_bench.data.wording import counted

T = TypeVar("T")
FEWEST_WITNESSES = 3  # different cells, to prove that a new column follows another convention than training


@dataclass(frozen=True)
class Reading:
    """A column's values in the form that `Features` holds them, and how they were arrived at."""

    column: Column
    values: np.ndarray
    unreadable: int = 0  # cells that hold something, but not this kind of thing
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    losses: tuple[str, ...] = ()  # warnings about the cells that `column.spoilt` counts

    @cached_property
    def distinct(self) -> np.ndarray:
        """Each value once, sorted."""
        if self.column.kind not in ("number", "date"):
            return np.arange(len(self.column.levels))
        ordered = np.sort(self.values)[: self.filled]
        return ordered[np.append(True, ordered[1:] != ordered[:-1])] if self.filled else ordered

    @cached_property
    def filled(self) -> int:
        return len(self.values) - int(np.count_nonzero(np.isnan(self.values)))


def proves(votes: Counter[T], other: T, expected: T, witnesses: int = FEWEST_WITNESSES) -> bool:
    """Whether a whole column is written the `other` way, as when a file was saved in another country."""
    return votes[other] >= witnesses and not votes[expected]


def parsed(cells: Cells, by_text: np.ndarray, column: Column) -> Reading:
    values = cells.spread(by_text)
    if not np.isnan(by_text).any():
        return Reading(column, values)
    rows = np.flatnonzero(np.isnan(values) & (cells.codes >= 0))
    kind = (
        f"{column.kind} in {column.unit}"
        if column.unit not in ("", units.COUNT, units.FRACTION)
        else column.kind
    )
    loss = (
        f"{column.name!r} has {counted(len(rows), 'cell')} that cannot be read as a {kind}, taken as "
        f"missing; the first is in data row {rows[0] + 1:,}."
    )
    return Reading(replace(column, spoilt=len(rows)), values, len(rows), losses=(loss,))
