"""One column's cells as floats, under a kind that is already decided. Training and prediction share this.

Training settles how to read a cell that could mean two things, and stores that in the `Column`. A column that has
a `profile` is being read again, for new rows: those decisions then stand, so that no row depends on another.
"""

from dataclasses import replace

import numpy as np

from automl_bench.data.columns import dates, units
from automl_bench.data.columns.cells import MISSING_AMONG_NUMBERS, Cells, read_cells, stored_numbers
from automl_bench.data.columns.date_reader import check_time_zones, read_dates
from automl_bench.data.columns.labels import match_levels, match_synonyms
from automl_bench.data.columns.number_reader import convert_units, read_numbers
from automl_bench.data.columns.numbers import Numbers
from automl_bench.data.columns.reading import Reading
from automl_bench.data.problem import Column
from automl_bench.data.table import Table
from automl_bench.data.wording import counted
from automl_bench.settings.table import ReadSettings


def read_column(
    table: Table, name: str, column: Column, settings: ReadSettings, cells: Cells | None = None
) -> Reading:
    """The table's column `name`, read as `column` says. Pass its `cells` if they are at hand."""
    series = table.frame[name]
    if column.unreadable:  # that count is from training
        column = replace(column, unreadable=0)
    if column.kind not in ("number", "date"):
        return _read_labels(cells or read_cells(series), column)

    def written() -> Cells:
        return (cells or read_cells(series)).without(MISSING_AMONG_NUMBERS)

    if column.kind == "date":
        days = dates.stored_dates(series)
        reading = read_dates(written(), column, table, settings) if days is None else Reading(column, days)
        return check_time_zones(reading, series)
    unit = units.SECONDS if series.dtype.kind == "m" else units.FRACTION if name in table.percentages else ""
    if (values := stored_numbers(series)) is not None:
        return _finite(convert_units(Numbers(values, {}), column, unit))
    return _finite(read_numbers(written(), column, table, settings, unit))


def _read_labels(cells: Cells, column: Column) -> Reading:
    """Values that are not among the levels become new levels, after the known ones."""
    codes, warnings = match_levels(cells.texts, column.levels, exactly=column.kind == "text"), []
    if column.profile and column.kind != "text" and (unmatched := codes < 0).any():
        codes[unmatched] = match_synonyms(cells.texts[unmatched], column.levels)
        if rows := cells.counts[unmatched & (codes >= 0)].sum():
            recoded = f"{column.name!r} is not coded as in training in {counted(rows, 'row')}"
            warnings.append(f"{recoded}; they are matched by meaning, as M is to Male.")
        missing = (codes < 0) & np.isin(cells.texts, list(MISSING_AMONG_NUMBERS))  # as pandas reads them
        if missing.any():
            cells, codes = cells.only(~missing), codes[~missing]
    unseen = codes < 0
    codes[unseen] = len(column.levels) + np.arange(unseen.sum())
    column = replace(column, levels=(*column.levels, *map(str, cells.texts[unseen])))
    return Reading(column, cells.to_rows(codes), warnings=tuple(warnings))


def _finite(reading: Reading) -> Reading:
    infinite = np.isinf(reading.values)
    if not infinite.any():
        return reading
    column, count = reading.column, int(infinite.sum())
    warning = f"{column.name!r} has {counted(count, 'infinite value')}, taken as missing."
    column = replace(column, unreadable=column.unreadable + count)
    values, warnings = np.where(infinite, np.nan, reading.values), (*reading.unreadable_warnings, warning)
    return replace(reading, column=column, values=values, unreadable_warnings=warnings)
