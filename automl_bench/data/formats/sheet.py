"""What a sheet says about its cells besides their values, and how merged cells are filled in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Position = tuple[int, int]  # row and column, from 0
Merge = tuple[Position, Position]  # the first cell and the last
Grid = list[list[Any]]  # rows of equal length, with "" for an empty cell
Parts = Mapping[str, bytes]  # a workbook's XML files, by their names in lower case


@dataclass(frozen=True)
class SheetMetadata:
    merges: list[Merge] = field(default_factory=list)
    percent_cells: list[Position] = field(default_factory=list)
    uncached_formulas: list[Position] = field(default_factory=list)  # saved without their result


def fill_down(rows: Grid, merges: Sequence[Merge], blank_rows_too: bool) -> None:
    """Repeat each merged value down its first column.

    Unless `blank_rows_too`, blank rows stay blank, since merging into them only makes the row above taller.
    """
    for (top, left), (bottom, _) in merges:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and (blank_rows_too or row.count("") < len(row)):
                row[left] = rows[top][left]


def fill_across(rows: Grid, merges: Sequence[Merge], start: int) -> None:
    """Repeat each merged value along its rows, from row `start` on.

    Blank columns stay blank, since merging into them only makes a column wider. Text that is alone in its row
    is a heading or a footnote, and is not repeated.
    """
    wide = [merge for merge in merges if merge[0][1] < merge[1][1] and merge[1][0] >= start]
    columns = enumerate(zip(*rows[start:], strict=True)) if wide else ()
    used = [at for at, cells in columns if cells.count("") < len(cells)]
    for (top, left), (bottom, right) in wide:
        covered = [at for at in used if left < at <= right]
        for row in rows[max(top, start) : bottom + 1]:
            if covered and not (isinstance(row[left], str) and row.count("") == len(row) - 1):
                for at in covered:
                    row[at] = row[left]
