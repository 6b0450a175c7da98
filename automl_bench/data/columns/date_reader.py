"""Reading a column of dates by one order of day and month, in one span of a hundred years."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from automl_bench.data.columns import centuries, dates
from automl_bench.data.columns.cells import Cells
from automl_bench.data.columns.reading import MIN_VOTES, Reading, is_unanimous, reading_from_texts
from automl_bench.data.problem import Column
from automl_bench.data.table import Table
from automl_bench.settings.table import ReadSettings

_ORDERS = {True: "day-first", False: "month-first"}


def read_dates(cells: Cells, column: Column, table: Table, settings: ReadSettings) -> Reading:
    notes, warnings = [], list[str]()
    if not column.date_format and any(map(dates.with_separators, cells.sample())):
        cells = cells.renamed([dates.with_separators(text) or text for text in cells.texts])
    profile = column.profile
    if not (profile or column.date_format) and (shown := dates.infer_format(cells.texts)):
        column = replace(column, date_format=shown)
        notes.append(f"Read the dates in {column.name!r} as {shown}; --date-format overrides it.")
    undecided = not column.date_format and column.day_first is None and not settings.date_order
    if profile and undecided and (shown := dates.year_first_fits(cells.texts, profile.low, profile.high)):
        column = replace(column, date_format=shown)
        reason = "which alone puts them near training's"
        warnings.append(f"The dates in {column.name!r} are read as {shown}, {reason}.")
    if not column.date_format and (votes := dates.order_votes(cells.texts)):
        day_first, warnings = _date_order(cells, votes, column, table, settings)
        column = replace(column, day_first=day_first)
    days, short = dates.parse_dates(cells.texts, column.day_first, column.date_format)
    if short.any():
        last_year = column.last_year or _last_year(column, days, short)
        days[short] = centuries.moved_into_span(days[short], last_year)
        if not column.last_year:
            hint = "" if profile else f"; --last-year {column.name}=YEAR picks another century"
            span = f"{last_year - 99} to {last_year}"
            notes.append(f"Two-digit years in {column.name!r} are read as {span}{hint}.")
        column = replace(column, last_year=last_year)
    return replace(reading_from_texts(cells, days, column), notes=tuple(notes), warnings=tuple(warnings))


def check_time_zones(reading: Reading, series: pd.Series) -> Reading:
    """Record whether training had time zones, or warn if new times lack them and so are taken as UTC."""
    column, offsets = reading.column, dates.first_offsets(series)
    if not column.profile:
        return replace(reading, column=replace(column, zoned=any(offsets)))
    if column.zoned and None in offsets:
        warning = f"{column.name!r} had time zones in training; new times without one are taken as UTC."
        return replace(reading, warnings=(*reading.warnings, warning))
    return reading


def _date_order(
    cells: Cells, votes: Counter[bool | None], column: Column, table: Table, settings: ReadSettings
) -> tuple[bool, list[str]]:
    """Whether 01/02/2024 has its day first, and warnings if that is a guess or the column is inconsistent."""
    shown, dates_in = dates.voted_day_first(votes), f"The dates in {column.name!r}"
    expected = column.day_first if settings.date_order is None else settings.date_order == "day-first"
    day_first = shown if expected is None else expected
    if day_first is None:
        guess = dates.likely_day_first(cells.texts) if table.day_first is None else table.day_first
        doubt = f"{dates_in} could be day-first or month-first, and are read as {_ORDERS[guess]}"
        return guess, [f"{doubt}; --date-order {_ORDERS[not guess]} reads them the other way."]
    other = not day_first
    if is_unanimous(votes, other, day_first, MIN_VOTES if column.profile else 1):
        unlike = "despite --date-order" if settings.date_order else "unlike those in training"
        return other, [f"{dates_in} can only be {_ORDERS[other]}, {unlike}."]
    warning = (
        f"{dates_in} are read as {_ORDERS[day_first]} wherever they can be, yet {votes[other]:,} can only be "
        f"{_ORDERS[other]}; --date-order sets the order."
    )
    return day_first, [warning] if votes[other] else []


def _last_year(column: Column, days: np.ndarray, short: np.ndarray) -> int:
    if profile := column.profile:  # its range may end in a placeholder such as 9999-12-31
        middle = centuries.years_of(np.median(profile.quantiles or 0))
        first, last = centuries.years_of(np.array([profile.low, profile.high]))
        return centuries.last_year_around(*((first, last) if last - first < 100 else (middle, middle)))
    full = ~short & ~np.isnan(days)
    short_years, full_years = centuries.years_of(days[short]), centuries.years_of(days[full])
    return centuries.likely_last_year(column.name, short_years, full_years)
