"""One column's cells as floats, under a kind that is already decided. Training and prediction share this.

Training settles how to read a cell that could mean two things, and stores that in the `Column`. A column that has
a `profile` is being read again, for new rows: those decisions then stand, so that no row depends on another.
"""

from dataclasses import replace

import numpy as np

from automl_bench.data.columns import dates, units
from automl_bench.data.columns.cells import GAPS_AMONG_NUMBERS, Cells, read_cells, stored_numbers
from automl_bench.data.columns.date_reader import read_dates, zoned
from automl_bench.data.columns.labels import match_levels, match_synonyms
from automl_bench.data.columns.number_reader import in_one_unit, read_numbers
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
    series, column = table.frame[name], replace(column, spoilt=0) if column.spoilt else column
    stored_unit = (
        units.SECONDS if series.dtype.kind == "m" else units.FRACTION if name in table.percentages else ""
    )
    if column.kind == "number" and (values := stored_numbers(series)) is not None:
        return _finite(in_one_unit(Numbers(values, {}), column, stored_unit))
    if column.kind == "date" and (values := dates.stored_dates(series)) is not None:
        return zoned(Reading(column, values), series)
    cells = cells or read_cells(series)
    if column.kind == "number":
        return _finite(read_numbers(cells.without(GAPS_AMONG_NUMBERS), column, table, settings, stored_unit))
    if column.kind == "date":
        return zoned(read_dates(cells.without(GAPS_AMONG_NUMBERS), column, table, settings), series)
    return _read_labels(cells, column)


def _read_labels(cells: Cells, column: Column) -> Reading:
    """Values that are not among the levels become new levels, after the known ones."""
    codes, warnings = match_levels(cells.texts, column.levels, exactly=column.kind == "text"), []
    if column.profile and column.kind != "text" and (unmatched := codes < 0).any():
        codes[unmatched] = match_synonyms(cells.texts[unmatched], column.levels)
        if rows := cells.counts[unmatched & (codes >= 0)].sum():
            warnings.append(
                f"{column.name!r} is not coded as in training in {counted(rows, 'row')}; they are matched by "
                "meaning, as M is to Male."
            )
        gaps = (codes < 0) & np.isin(cells.texts, list(GAPS_AMONG_NUMBERS))  # as pandas reads them
        if gaps.any():
            cells, codes = cells.only(~gaps), codes[~gaps]
    unseen = codes < 0
    codes[unseen] = len(column.levels) + np.arange(unseen.sum())
    column = replace(column, levels=(*column.levels, *map(str, cells.texts[unseen])))
    return Reading(column, cells.spread(codes), warnings=tuple(warnings))


def _finite(reading: Reading) -> Reading:
    infinite = np.isinf(reading.values)
    if not infinite.any():
        return reading
    column, count = reading.column, int(infinite.sum())
    return replace(
        reading,
        column=replace(column, spoilt=column.spoilt + count),
        values=np.where(infinite, np.nan, reading.values),
        losses=(
            *reading.losses,
            f"{column.name!r} has {counted(count, 'infinite value')}, taken as missing.",
        ),
    )
