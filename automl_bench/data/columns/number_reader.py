"""Reading a column of numbers by one decimal mark, in one unit."""

from dataclasses import replace

import numpy as np

from automl_bench.data.columns import units
from automl_bench.data.columns.cells import Cells
from automl_bench.data.columns.durations import shows_stopwatch
from automl_bench.data.columns.labels import truth
from automl_bench.data.columns.numbers import OTHER_MARK, Numbers, is_ambiguous, mark_votes, parse_numbers
from automl_bench.data.columns.reading import FEWEST_WITNESSES, Reading, parsed, proves
from automl_bench.data.problem import Column
from automl_bench.data.table import Table
from automl_bench.settings.table import ReadSettings

PLAINLY_POINTS = 10  # a column of shares that reaches this counts in percent


def read_numbers(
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
        mark = other if proves(votes, other, mark, witnesses) else mark
    unsure = not votes[mark] and not table.decimal_known and any(map(is_ambiguous, sample))
    if unsure:
        other = OTHER_MARK[mark]
        example = next(filter(is_ambiguous, sample))
        notes.append(
            f"In {column.name!r}, {example} is read with {mark!r} as its decimal mark; see --decimal '{other}'."
        )

    numbers = parse_numbers(cells.texts, mark)
    if seen and (seen.low, seen.high) == (0, 1):
        for at in np.flatnonzero(np.isnan(numbers.values)):
            numbers.values[at] = truth(cells.texts[at])
    if not seen and numbers.units and {unit.lower() for unit in numbers.units} <= units.MULTIPLES.keys():
        scaled = any(text.endswith(("k", "K", "M")) for text in sample)
        column = replace(column, unit=units.COUNT) if scaled else column
    clocks = numbers.units.get(units.CLOCK, [])
    if column.unit == units.STOPWATCH or (not seen and shows_stopwatch(cells.texts[clocks])):
        column = replace(column, unit=units.STOPWATCH)
        numbers.values[[at for at in clocks if cells.texts[at].count(":") == 1]] /= 60
    converted = in_one_unit(numbers, replace(column, decimal=mark), bare_unit)
    reading = parsed(cells, converted.values, converted.column)
    return replace(
        reading,
        notes=(*notes, *converted.notes),
        warnings=(*converted.warnings, *_ignored_word(numbers, reading.column)),
    )


def in_one_unit(numbers: Numbers, column: Column, bare_unit: str) -> Reading:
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


def _ignored_word(numbers: Numbers, column: Column) -> list[str]:
    """A warning if a word follows only some numbers, where it may be a sign or a scale and not their unit."""
    worded = sum(map(len, numbers.units.values()))
    bare = int(np.count_nonzero(np.nan_to_num(numbers.values))) - worded
    if column.profile or not column.unit.isalpha() or units.time_name(column.unit) or bare < worded / 4:
        return []
    return [f"Only some numbers in {column.name!r} have {column.unit!r} beside them, and it is ignored."]
