"""Reading a column of numbers by one decimal mark, in one unit."""

from dataclasses import replace

import numpy as np

from automl_bench.data.columns import units
from automl_bench.data.columns.cells import Cells
from automl_bench.data.columns.durations import shows_stopwatch
from automl_bench.data.columns.labels import parse_boolean
from automl_bench.data.columns.numbers import OTHER_MARK, Numbers, is_ambiguous, mark_votes, parse_numbers
from automl_bench.data.columns.reading import MIN_VOTES, Reading, is_unanimous, reading_from_texts
from automl_bench.data.problem import Column
from automl_bench.data.table import Table
from automl_bench.settings.table import ReadSettings

PERCENT_SCALE = 10  # plain numbers that reach this in training are percentages, not fractions


def read_numbers(cells: Cells, column: Column, table: Table, settings: ReadSettings, unit: str) -> Reading:
    """`unit` is that of the numbers that have none written beside them, if the source gives it."""
    sample, profile = cells.sample(), column.profile
    votes, mark, notes = mark_votes(sample), settings.decimal or column.decimal, []
    if not profile:
        mark = max(votes, key=votes.__getitem__, default=table.decimal if table.decimal_known else mark)
    elif not settings.decimal:
        other = OTHER_MARK[mark]
        # Fewer cells are needed to overrule training if the file's separator or other columns suggest it too.
        min_votes = MIN_VOTES if table.decimal != other else 0 if table.decimal_known else 1
        mark = other if is_unanimous(votes, other, mark, min_votes) else mark
    in_doubt = not votes[mark] and not table.decimal_known
    if in_doubt and (example := next(filter(is_ambiguous, sample), None)):
        hint = f"see --decimal '{OTHER_MARK[mark]}'"
        notes.append(f"In {column.name!r}, {example} is read with {mark!r} as its decimal mark; {hint}.")

    numbers = parse_numbers(cells.texts, mark)
    if profile and (profile.low, profile.high) == (0, 1):
        for at in np.flatnonzero(np.isnan(numbers.values)):
            numbers.values[at] = parse_boolean(cells.texts[at])
    if not profile and numbers.units and set(map(str.lower, numbers.units)) <= units.MULTIPLES.keys():
        scaled = any(text.endswith(("k", "K", "M")) for text in sample)
        column = replace(column, unit=units.COUNT) if scaled else column
    clocks = numbers.units.get(units.CLOCK, [])
    if column.unit == units.STOPWATCH or (not profile and shows_stopwatch(cells.texts[clocks])):
        column = replace(column, unit=units.STOPWATCH)
        numbers.values[[at for at in clocks if cells.texts[at].count(":") == 1]] /= 60
    converted = convert_units(numbers, replace(column, decimal=mark), unit)
    reading = reading_from_texts(cells, converted.values, converted.column)
    warnings = (*converted.warnings, *_ignored_word(numbers, reading.column))
    return replace(reading, notes=(*notes, *converted.notes), warnings=warnings)


def convert_units(numbers: Numbers, column: Column, stored_unit: str) -> Reading:
    """The numbers in the column's unit, or NaN. `stored_unit` applies to those with no unit written, if known."""
    if not numbers.units and not stored_unit:
        return Reading(column, numbers.values)
    notes, warnings, written = [], [], numbers.units
    if not column.profile and not column.unit:
        mixed_times = units.SECONDS in written and len(written) > 1
        commonest = max(written, key=lambda unit: len(written[unit]), default="")
        column = replace(column, unit=stored_unit or (units.SECONDS if mixed_times else commonest))
        times = set(filter(None, map(units.time_name, [column.unit, *written])))
        if units.time_name(column.unit) and (len(times) > 1 or column.unit == units.SECONDS):
            notes.append(f"Read the lengths of time in {column.name!r} as {units.time_name(column.unit)}.")

    def ratio(unit: str) -> float:
        if wanted := column.unit or _implied_unit(column, unit):
            return units.ratio(unit, wanted)
        if unit != stored_unit or unit == units.FRACTION:
            outcome = f"its amounts in {unit} are taken as they are"
            warnings.append(f"{column.name!r} had no unit in training, and {outcome}.")
        return 1

    ratios = np.full(len(numbers.values), ratio(stored_unit) if stored_unit else 1, float)
    for unit, positions in written.items():
        ratios[positions] = ratio(unit)
    return Reading(column, numbers.values * ratios, notes=tuple(notes), warnings=tuple(warnings[:1]))


def _implied_unit(column: Column, unit: str) -> str:
    """The unit to convert a new percentage to, if the range of training's plain numbers makes it clear."""
    if not column.profile or unit not in (units.PERCENT, units.FRACTION):
        return ""
    size = max(-column.profile.low, column.profile.high)
    return units.FRACTION if size <= 1 else units.PERCENT if size >= PERCENT_SCALE else ""


def _ignored_word(numbers: Numbers, column: Column) -> list[str]:
    """A warning if a word follows only some numbers, where it may be a sign or a scale and not their unit."""
    worded = sum(map(len, numbers.units.values()))
    unitless = int(np.count_nonzero(np.nan_to_num(numbers.values))) - worded
    if column.profile or not column.unit.isalpha() or units.time_name(column.unit) or unitless < worded / 4:
        return []
    return [f"Only some numbers in {column.name!r} have {column.unit!r} beside them, and it is ignored."]
