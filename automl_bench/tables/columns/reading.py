"""One column's cells as floats, under a kind that is already decided. Training and prediction share this.

Training settles how to read a cell that could mean two things, and stores that in the `Column`. A column that has
a `profile` is being read again, for new rows: those decisions then stand, so that no row depends on another.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from automl_bench.settings.table import ReadSettings
from automl_bench.tables.columns import centuries, dates, units
from automl_bench.tables.columns.cells import GAPS_AMONG_NUMBERS, Cells, read_cells, stored_numbers
from automl_bench.tables.columns.durations import shows_stopwatch
from automl_bench.tables.columns.labels import match_levels, match_synonyms, truth
from automl_bench.tables.columns.numbers import OTHER_MARK, Numbers, is_ambiguous, mark_votes, parse_numbers
from automl_bench.tables.problem import Column
from automl_bench.tables.table import Table
from automl_bench.tables.wording import counted

T = TypeVar("T")
FEWEST_WITNESSES = 3  # different cells, to prove that a new column follows another convention than training
PLAINLY_POINTS = 10  # a column of shares that reaches this counts in percent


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


def read_column(
    table: Table, name: str, column: Column, settings: ReadSettings, cells: Cells | None = None
) -> Reading:
    """The table's column `name`, read as `column` says. Pass its `cells` if they are at hand."""
    series, column = table.frame[name], replace(column, spoilt=0) if column.spoilt else column
    stored_unit = (
        units.SECONDS if series.dtype.kind == "m" else units.FRACTION if name in table.percentages else ""
    )
    if column.kind == "number" and (values := stored_numbers(series)) is not None:
        return _finite(_in_one_unit(Numbers(values, {}), column, stored_unit))
    if column.kind == "date" and (values := dates.stored_dates(series)) is not None:
        return Reading(column, values)
    cells = cells or read_cells(series)
    if column.kind == "number":
        return _finite(_read_numbers(cells.without(GAPS_AMONG_NUMBERS), column, table, settings, stored_unit))
    if column.kind == "date":
        return _read_dates(cells.without(GAPS_AMONG_NUMBERS), column, table, settings)
    return _read_labels(cells, column)


def _proves(votes: Counter[T], other: T, expected: T, witnesses: int = FEWEST_WITNESSES) -> bool:
    """Whether a whole column is written the `other` way, as when a file was saved in another country."""
    return votes[other] >= witnesses and not votes[expected]


def _read_numbers(
    cells: Cells, column: Column, table: Table, settings: ReadSettings, bare_unit: str
) -> Reading:
    sample, seen = cells.sample(), column.profile
    votes, mark, notes = mark_votes(sample), settings.decimal or column.decimal, []
    if not seen:
        mark = max(votes, key=votes.__getitem__, default=table.decimal if table.decimal_known else mark)
    elif not settings.decimal:
        other = OTHER_MARK[mark]
        # The file's separator and its other columns are witnesses too.
        witnesses = FEWEST_WITNESSES if table.decimal != other else 0 if table.decimal_known else 1
        mark = other if _proves(votes, other, mark, witnesses) else mark
    unsure = not votes[mark] and not table.decimal_known and any(map(is_ambiguous, sample))
    if unsure and (mark == "," or any("," in text for text in sample)):
        other = OTHER_MARK[mark]
        notes.append(
            f"In {column.name!r}, 1{other}234 is read as 1234; if it is a fraction, give --decimal '{other}'."
        )

    numbers = parse_numbers(cells.texts, mark)
    if seen and (seen.low, seen.high) == (0, 1):
        for at in np.flatnonzero(np.isnan(numbers.values)):
            numbers.values[at] = truth(cells.texts[at])
    clocks = numbers.units.get(units.CLOCK, [])
    if column.unit == units.STOPWATCH or (not seen and shows_stopwatch(cells.texts[clocks])):
        column = replace(column, unit=units.STOPWATCH)
        numbers.values[[at for at in clocks if cells.texts[at].count(":") == 1]] /= 60
    converted = _in_one_unit(numbers, replace(column, decimal=mark), bare_unit)
    reading = _parsed(cells, converted.values, converted.column)
    return replace(reading, notes=(*notes, *converted.notes), warnings=converted.warnings)


def _in_one_unit(numbers: Numbers, column: Column, bare_unit: str) -> Reading:
    """The numbers in the column's unit, or NaN. `bare_unit` is that of those with none written, if it is known."""
    if not numbers.units and not bare_unit:
        return Reading(column, numbers.values)
    notes, warnings, written = [], [], numbers.units
    if not column.profile and not column.unit:
        mixed_times = units.SECONDS in written and len(written) > 1
        commonest = (
            units.SECONDS if mixed_times else max(written, key=lambda unit: len(written[unit]), default="")
        )
        column = replace(column, unit=bare_unit or commonest)
        times = set(filter(None, map(units.time_name, [column.unit, *written])))
        if units.time_name(column.unit) and (len(times) > 1 or column.unit == units.SECONDS):
            notes.append(f"Read the lengths of time in {column.name!r} as {units.time_name(column.unit)}.")

    def ratio(unit: str) -> float:
        if wanted := column.unit or _implied_unit(column, unit):
            return units.ratio(unit, wanted)
        if unit != bare_unit or unit == units.FRACTION:
            warnings.append(
                f"{column.name!r} had no unit in training, and its amounts in {unit} are taken as they are."
            )
        return 1

    ratios = np.full(len(numbers.values), ratio(bare_unit) if bare_unit else 1, float)
    for unit, positions in written.items():
        ratios[positions] = ratio(unit)
    return Reading(column, numbers.values * ratios, notes=tuple(notes), warnings=tuple(warnings[:1]))


def _implied_unit(column: Column, unit: str) -> str:
    """What a new percentage must be turned into, where training's plain numbers leave no doubt."""
    if not column.profile or unit not in (units.PERCENT, units.FRACTION):
        return ""
    size = max(-column.profile.low, column.profile.high)
    return units.FRACTION if size <= 1 else units.PERCENT if size >= PLAINLY_POINTS else ""


def _read_dates(cells: Cells, column: Column, table: Table, settings: ReadSettings) -> Reading:
    notes, warnings = [], list[str]()
    if (
        not (column.profile or column.date_format)
        and len(cells.texts)
        and (shown := dates.shown_format(cells.texts))
    ):
        column = replace(column, date_format=shown)
        notes.append(f"Read the dates in {column.name!r} as {shown}; --date-format overrides it.")
    if not column.date_format and (votes := dates.order_votes(cells.texts)):
        day_first, warnings = _date_order(cells, votes, column, table, settings)
        column = replace(column, day_first=day_first)
    days, short = dates.parse_dates(cells.texts, column.day_first, column.date_format)
    if short.any():
        last_year = column.last_year or _last_year(column, days, short)
        days[short] = centuries.moved_into_span(days[short], last_year)
        if not column.last_year:
            notes.append(
                f"Two-digit years in {column.name!r} are read as {last_year - 99} to {last_year}"
                + ("." if column.profile else f"; --last-year {column.name}=YEAR picks another century.")
            )
        column = replace(column, last_year=last_year)
    return replace(_parsed(cells, days, column), notes=tuple(notes), warnings=tuple(warnings))


def _date_order(
    cells: Cells, votes: Counter[bool | None], column: Column, table: Table, settings: ReadSettings
) -> tuple[bool, list[str]]:
    """Whether 01/02/2024 has its day first."""
    shown, dates_in = dates.shown_day_first(votes), f"The dates in {column.name!r}"
    expected = column.day_first if settings.date_order is None else settings.date_order == "day-first"
    if expected is None and shown is None:
        guess = dates.likely_day_first(cells.texts) if table.day_first is None else table.day_first
        return guess, [
            f"{dates_in} could be day-first or month-first, and are read as {_order(guess)}; "
            f"--date-order {_order(not guess)} reads them the other way."
        ]
    day_first = bool(shown if expected is None else expected)
    if _proves(votes, not day_first, day_first, FEWEST_WITNESSES if column.profile else 1):
        unlike = "despite --date-order" if settings.date_order else "unlike those in training"
        return not day_first, [f"{dates_in} can only be {_order(not day_first)}, {unlike}."]
    if votes[not day_first]:
        return day_first, [
            f"{dates_in} are read as {_order(day_first)} wherever they can be, yet {votes[not day_first]:,} can "
            f"only be {_order(not day_first)}; --date-order sets the order."
        ]
    return day_first, []


def _last_year(column: Column, days: np.ndarray, short: np.ndarray) -> int:
    if seen := column.profile:  # its ends may be codes, such as 9999-12-31
        middle = centuries.years_of(np.median(seen.quantiles or 0))
        first, last = centuries.years_of(np.array([seen.low, seen.high]))
        return centuries.last_year_around(*((first, last) if last - first < 100 else (middle, middle)))
    full = ~short & ~np.isnan(days)
    return centuries.likely_last_year(
        column.name, centuries.years_of(days[short]), centuries.years_of(days[full])
    )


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
        if (
            gaps := (codes < 0) & np.isin(cells.texts, list(GAPS_AMONG_NUMBERS))
        ).any():  # pandas reads them so
            cells, codes = cells.only(~gaps), codes[~gaps]
    unseen = codes < 0
    codes[unseen] = len(column.levels) + np.arange(unseen.sum())
    column = replace(column, levels=(*column.levels, *map(str, cells.texts[unseen])))
    return Reading(column, cells.spread(codes), warnings=tuple(warnings))


def _parsed(cells: Cells, parsed: np.ndarray, column: Column) -> Reading:
    values = cells.spread(parsed)
    if not np.isnan(parsed).any():
        return Reading(column, values)
    rows = np.flatnonzero(np.isnan(values) & (cells.codes >= 0))
    kind = f"{column.kind} in {column.unit}" if column.unit else column.kind
    loss = (
        f"{column.name!r} has {counted(len(rows), 'cell')} that cannot be read as a {kind}, taken as "
        f"missing; the first is in data row {rows[0] + 1:,}."
    )
    return Reading(replace(column, spoilt=len(rows)), values, len(rows), losses=(loss,))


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


def _order(day_first: bool) -> str:
    return "day-first" if day_first else "month-first"
