"""Inferring each column's kind, unless the user gave it."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from automl_bench.contract import InputError, unknown
from automl_bench.data.columns import labels
from automl_bench.data.columns.cells import MISSING_AMONG_NUMBERS, Cells, cell_text, holds_numbers, read_cells
from automl_bench.data.columns.date_reader import check_time_zones
from automl_bench.data.columns.date_spellings import is_date
from automl_bench.data.columns.dates import are_numeric_dates, stored_dates
from automl_bench.data.columns.identifiers import is_number_id, is_numbered_code, is_text_id
from automl_bench.data.columns.missing import mask_missing_codes, missing_codes
from automl_bench.data.columns.numbers import is_number, is_zero_padded
from automl_bench.data.columns.reader import read_column
from automl_bench.data.columns.reading import Reading
from automl_bench.data.problem import Column, Kind
from automl_bench.data.table import Table
from automl_bench.data.wording import counted, listed
from automl_bench.settings.table import TableSettings

CHOICES = ("number", "category", "boolean", "date", "text", "id")
FEW_VALUES = 10  # up to here, numbers beside a word or two (1, 2, 3+) are categories
MANY_VALUES = 30  # up to here, reading a column as a category loses nothing
STRAY_SHARE = 0.05
MAX_STRAY_WORDS = 2
NEARLY_ALL = 0.85
_LETTERED = re.compile(r"\d+[A-Za-z]")  # a few of these are labels, such as 1B and 2B, and not billions
# Chinese, Japanese, Thai, Lao, Khmer and Burmese put no spaces between words, which are this many letters long.
_UNSPACED = {re.compile("[\u3040-\u9fff]"): 2, re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"): 5}


@dataclass(frozen=True)
class TypedColumn:
    """A column's kind as shown to the user, and its values. An id has values too, as `--columns` may ask for it."""

    kind: Kind
    reading: Reading


def type_columns(table: Table, settings: TableSettings) -> dict[str, TypedColumn]:
    """Every column's kind and values. The result is cached on the table."""
    overrides = (settings.kind, settings.date_format, settings.category_order, settings.last_year)
    key = repr((overrides, settings.date_order, settings.merge_spellings, settings.missing))
    if key not in table.cache:
        by_column = [{table.find(name): value for name, value in given.items()} for given in overrides]
        codes = missing_codes(table, settings.missing)
        masked, typed = mask_missing_codes(table, codes), {}
        for name in table.frame.columns:
            typed[name] = _type_column(masked, name, settings, *(given.get(name) for given in by_column))
            if name in codes:
                reading = typed[name].reading
                column = replace(reading.column, missing=codes[name])
                typed[name] = replace(typed[name], reading=replace(reading, column=column))
        table.cache[key] = typed
    return table.cache[key]


def read_as_labels(cells: Cells, name: str, settings: TableSettings) -> Reading:
    """A category, or a boolean if its two values mean no and yes."""
    merged = labels.merge_spellings(cells) if settings.merge_spellings else cells
    notes = []
    if variants := len(cells.texts) - len(merged.texts):
        notes.append(
            f"Merged {counted(variants, 'spelling')} in {name!r} with another that differs only in case or "
            "punctuation; --no-merge-spellings keeps them apart."
        )
    levels = labels.sorted_levels(merged.texts)
    boolean = len(levels) == 2 and {labels.parse_boolean(level) for level in levels} == {False, True}
    if boolean:
        levels.sort(key=lambda level: bool(labels.parse_boolean(level)))
    column = Column(name, "boolean" if boolean else "category", tuple(map(str, levels)))
    return Reading(column, merged.to_rows(labels.match_levels(merged.texts, levels)), notes=tuple(notes))


def _type_column(
    table: Table, name: str, settings: TableSettings, kind: Any, date_format: Any, order: Any, last_year: Any
) -> TypedColumn:
    series = table.frame[name]
    if kind is not None and kind not in CHOICES:
        raise unknown("kind", kind, CHOICES)
    if order is None and isinstance(series.dtype, pd.CategoricalDtype) and series.cat.ordered and not kind:
        order = series.cat.categories
    if order is not None:
        return TypedColumn("category", _read_in_order(table, name, order, settings))
    if date_format or last_year or kind in ("number", "date"):
        kind = kind or "date"
        column = Column(name, kind, decimal=table.decimal, date_format=date_format, last_year=last_year)
        reading = read_column(table, name, column, settings)
        if reading.unparsed and not reading.non_missing:
            raise InputError(f"No cell of {name!r} can be read as a {column.kind}")
        return TypedColumn(column.kind if reading.non_missing else "empty", reading)
    if kind == "text":
        return TypedColumn("text", _read_as_text(read_cells(series), name))
    if kind in ("category", "boolean") or (name in table.categories and not kind):
        return _unless_unusable(read_as_labels(read_cells(series), name, settings))
    typed = _infer_type(table, name, settings)
    return replace(typed, kind="id") if kind == "id" else typed


def _infer_type(table: Table, name: str, settings: TableSettings) -> TypedColumn:
    series, as_number = table.frame[name], Column(name, "number")
    reading: Reading | None
    if holds_numbers(series):
        reading = read_column(table, name, as_number, settings)
    elif (days := stored_dates(series)) is not None:
        reading = check_time_zones(Reading(Column(name, "date"), days), series)
    else:
        cells = read_cells(series)
        sample = cells.sample()
        if all(map(str.isdecimal, sample)) and are_numeric_dates(name, np.array(sample, float)):
            reading = read_column(table, name, as_number, settings, cells)
        elif not (reading := _try_numbers_or_dates(table, name, cells, settings)):
            return _type_strings(table, name, cells, settings)
    return _type_number_or_date(table, reading, settings)


def _type_strings(table: Table, name: str, cells: Cells, settings: TableSettings) -> TypedColumn:
    # Amounts or dates that could not be read are not identifiers, however varied.
    if (kind := _resembled_kind(cells, NEARLY_ALL)) and not all(map(str.isalnum, cells.sample())):
        reading = read_as_labels(cells, name, settings)
        if len(cells.texts) > MANY_VALUES:
            warning = f"{name!r} mixes {kind}s with other things, so it is read as labels; see --kind {name}={kind}."
            reading = replace(reading, warnings=(warning,))
        return _unless_unusable(reading)
    if is_text_id(name, cells, table.frame):
        return TypedColumn("id", _read_as_text(cells, name))
    reading = _read_as_text(cells, name) if _is_free_text(cells) else read_as_labels(cells, name, settings)
    return _unless_unusable(reading)


def _type_number_or_date(table: Table, reading: Reading, settings: TableSettings) -> TypedColumn:
    name = reading.column.name
    if reading.column.kind == "number" and are_numeric_dates(name, reading.values):
        dated = read_column(table, name, Column(name, "date"), settings)
        if dated.non_missing == reading.non_missing:
            reading = replace(dated, notes=(f"Read the numbers in {name!r} as dates; --kind overrides it.",))
    if reading.column.kind == "number" and is_number_id(reading, table.frame):
        return TypedColumn("id", reading)
    if reading.column.kind == "number" and is_numbered_code(reading):
        hint = f"--kind {name}=number overrides it"
        note = f"Read the numbers in {name!r} as labels, going by its name; {hint}."
        reading = replace(read_as_labels(read_cells(table.frame[name]), name, settings), notes=(note,))
    return _unless_unusable(reading)


def _unless_unusable(reading: Reading) -> TypedColumn:
    """Mark an empty or constant column. One value beside missing ones is not constant: it may be a tick box."""
    if not reading.non_missing:
        return TypedColumn("empty", reading)
    constant = (reading.values == reading.values[0]).all()
    return TypedColumn("constant" if constant else reading.column.kind, reading)


def _try_numbers_or_dates(table: Table, name: str, cells: Cells, settings: TableSettings) -> Reading | None:
    """The column as dates or numbers, if the rest is a few stray cells, or a word or two such as "unknown"."""
    if not (kind := _resembled_kind(cells, 0.5)):
        return None
    reading = read_column(table, name, Column(name, kind, decimal=table.decimal), settings, cells)
    if not reading.unparsed:
        return reading
    if len(cells.texts) <= FEW_VALUES:
        allowed = max(reading.non_missing * STRAY_SHARE / 10, reading.non_missing >= FEW_VALUES)
        return reading if reading.unparsed <= allowed else None
    words = np.unique(cells.without(MISSING_AMONG_NUMBERS).codes[np.isnan(reading.values)])
    few_words = len(cells.texts) > MANY_VALUES and np.count_nonzero(words >= 0) <= MAX_STRAY_WORDS
    return reading if few_words or reading.unparsed <= reading.non_missing * STRAY_SHARE else None


def _resembled_kind(cells: Cells, share: float) -> Kind | None:
    """Date or number, if that share of the texts look like one and nothing marks them as labels."""
    sample = [text for text in cells.sample() if text not in MISSING_AMONG_NUMBERS]
    lettered = len(sample) <= FEW_VALUES and all(map(_LETTERED.fullmatch, sample))
    if not sample or lettered or any(map(is_zero_padded, sample)):
        return None
    if sum(map(is_date, sample)) >= share * len(sample):
        return "date"
    if sum(map(is_number, sample)) < share * len(sample):
        return None
    zero_padded = all(map(str.isdecimal, sample)) and any(map(is_zero_padded, cells.texts))
    return None if zero_padded else "number"


def _is_free_text(cells: Cells) -> bool:
    """Whether there are many distinct values, which are long phrases or else short ones that mostly differ."""
    if len(cells.texts) <= MANY_VALUES and len(cells.texts) < cells.counts.sum():
        return False
    sample = cells.sample()
    words = np.mean([_count_words(text) for text in sample] or [0])
    varied = len(cells.texts) > cells.counts.sum() / 2
    return bool(words >= 5 or (varied and words >= 1.8))


def _count_words(text: str) -> float:
    unspaced = sum(len(letter.findall(text)) / length for letter, length in _UNSPACED.items())
    return max(text.count(" ") + 1, unspaced)


def _read_as_text(cells: Cells, name: str) -> Reading:
    return Reading(Column(name, "text", tuple(map(str, cells.texts.tolist()))), cells.float_codes())


def _read_in_order(table: Table, name: str, order: str | Sequence[Any], settings: TableSettings) -> Reading:
    given = next(csv.reader([order], skipinitialspace=True)) if isinstance(order, str) else order
    levels = tuple(dict.fromkeys(str(cell_text(level)) for level in given))
    reading = read_column(table, name, Column(name, "category", levels, ordered=True), settings)
    if extra := reading.column.levels[len(levels) :]:
        raise InputError(f"The order given for {name!r} leaves out {listed(extra)}")
    return reading
