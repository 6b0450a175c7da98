"""One column's cells as floats, under a kind that is already decided. Training and prediction share this."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from automl_bench.settings.table import ReadSettings
from automl_bench.tables.columns import dates
from automl_bench.tables.columns.cells import GAPS_AMONG_NUMBERS, Cells, read_cells, stored_numbers
from automl_bench.tables.columns.labels import match_levels
from automl_bench.tables.columns.numbers import parse_numbers
from automl_bench.tables.problem import Column
from automl_bench.tables.table import Table
from automl_bench.tables.wording import counted


@dataclass(frozen=True)
class Reading:
    """A column's values in the form that `Features` holds them, and how they were arrived at."""

    column: Column
    values: np.ndarray
    unreadable: int = 0  # cells that hold something, but not this kind of thing
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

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


def read_column(
    table: Table, name: str, column: Column, settings: ReadSettings, cells: Cells | None = None
) -> Reading:
    """The table's column `name`, read as `column` says. Pass its `cells` if they are at hand."""
    series = table.frame[name]
    if column.kind == "number" and (values := stored_numbers(series)) is not None:
        return _finite(Reading(column, values))
    if column.kind == "date" and (values := dates.stored_dates(series)) is not None:
        return Reading(column, values)
    cells = cells or read_cells(series)
    if column.kind == "number":
        return _finite(_read_numbers(cells.without(GAPS_AMONG_NUMBERS), column, table))
    if column.kind == "date":
        return _read_dates(cells.without(GAPS_AMONG_NUMBERS), column, table, settings)
    return _read_labels(cells, column)


def _read_numbers(cells: Cells, column: Column, table: Table) -> Reading:
    numbers = parse_numbers(cells, table.decimal if table.decimal_known else column.decimal, column.unit)
    reading = _parsed(cells, numbers.values, replace(column, decimal=numbers.decimal, unit=numbers.unit))
    doubtful = numbers.decimal == "," or any("," in text for text in cells.sample())
    if numbers.guessed and doubtful and not table.decimal_known:
        other = "." if numbers.decimal == "," else ","
        note = (
            f"In {column.name!r}, 1{other}234 is read as 1234; if it is a fraction, give --decimal '{other}'."
        )
        return replace(reading, notes=(note,))
    return reading


def _read_dates(cells: Cells, column: Column, table: Table, settings: ReadSettings) -> Reading:
    day_first, warnings = column.day_first, []
    if not column.date_format and dates.needs_order(cells.sample()):
        shown = dates.shown_day_first(cells.texts)
        if shown is not None:
            day_first = shown
        elif settings.date_order:
            day_first = settings.date_order == "day-first"
        elif day_first is None:
            day_first = dates.likely_day_first(cells.texts) if table.day_first is None else table.day_first
            warnings.append(
                f"The dates in {column.name!r} could be day-first or month-first, and are read as "
                f"{_order(day_first)}; --date-order {_order(not day_first)} reads them the other way."
            )
        if settings.date_order not in (None, _order(day_first)):
            warnings.append(
                f"The dates in {column.name!r} can only be {_order(day_first)}, despite --date-order."
            )
        elif column.day_first not in (None, day_first):
            warnings.append(
                f"The dates in {column.name!r} are {_order(day_first)}, unlike those in training."
            )
    days = dates.parse_dates(cells.texts, day_first, column.date_format)
    reading = _parsed(cells, days, replace(column, day_first=day_first))
    return replace(reading, warnings=(*warnings, *reading.warnings))


def _read_labels(cells: Cells, column: Column) -> Reading:
    """Values that are not among the levels become new levels, after the known ones."""
    codes = match_levels(cells.texts, column.levels, exactly=column.kind == "text")
    unseen = codes < 0
    codes[unseen] = len(column.levels) + np.arange(unseen.sum())
    return Reading(
        replace(column, levels=(*column.levels, *map(str, cells.texts[unseen]))), cells.spread(codes)
    )


def _parsed(cells: Cells, parsed: np.ndarray, column: Column) -> Reading:
    values = cells.spread(parsed)
    if not np.isnan(parsed).any():
        return Reading(column, values)
    rows = np.flatnonzero(np.isnan(values) & (cells.codes >= 0))
    warning = (
        f"{column.name!r} has {counted(len(rows), 'cell')} that cannot be read as a {column.kind}, taken as "
        f"missing; the first is in data row {rows[0] + 1:,}."
    )
    return Reading(column, values, len(rows), warnings=(warning,))


def _finite(reading: Reading) -> Reading:
    infinite = np.isinf(reading.values)
    if not infinite.any():
        return reading
    warning = f"{reading.column.name!r} has {counted(infinite.sum(), 'infinite value')}, taken as missing."
    return replace(
        reading, values=np.where(infinite, np.nan, reading.values), warnings=(*reading.warnings, warning)
    )


def _order(day_first: bool) -> str:
    return "day-first" if day_first else "month-first"
