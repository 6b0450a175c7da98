"""The target column: its task, its classes as the user wrote them, and each row's value."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from automl_bench.contract import InputError, Task, unknown
from automl_bench.data.columns.cells import MISSING_AMONG_NUMBERS, cell_text, read_cells, stored_type
from automl_bench.data.columns.identifiers import is_whole
from automl_bench.data.columns.kinds import read_as_labels
from automl_bench.data.columns.labels import match_levels, parse_binary
from automl_bench.data.columns.reader import read_column
from automl_bench.data.columns.reading import Reading
from automl_bench.data.limits import MAX_CLASSES
from automl_bench.data.problem import Column, Label
from automl_bench.data.profiles import target_bounds
from automl_bench.data.table import Table
from automl_bench.data.wording import counted, listed
from automl_bench.settings.table import TableSettings

MAX_NUMBERED_CLASSES = 10
MAX_NAMED_CLASSES = 100  # if the column's name says that its numbers are classes
USUAL_FOLDS = 5
_CLASS_NAME = re.compile(r"(?i)class|label|categor|type|species|cluster|digit|letter")
_NUMERAL = re.compile(r"-?(?:0|[1-9]\d{0,17})(\.\d+)?")


@dataclass(frozen=True)
class Target:
    task: Task
    column: Column  # in classification, its levels are the classes' texts, in the same order
    classes: tuple[Label, ...]
    y: np.ndarray
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def read_target(table: Table, reading: Reading, rows: np.ndarray, settings: TableSettings) -> Target:
    """The target on `rows`, in none of which it is missing."""
    name = reading.column.name
    given = settings.task or (table.task if name == table.target else None)
    values = reading.values[rows]
    distinct = reading.distinct if len(rows) == reading.non_missing else np.unique(values)
    if len(distinct) < 2:
        raise InputError(f"The target {name!r} has only one class or value, so there is nothing to predict")
    if reading.column.kind == "date":
        advice = f"predict a number of days, or give --kind {name}=category"
        raise InputError(f"The target {name!r} holds dates: {advice}")
    numeric = reading.column.kind == "number"
    continuous = numeric and not _numbers_are_classes(name, distinct, len(rows))
    if given == "regression" or (not given and continuous):
        if not numeric:
            reading = _as_numbers(table, reading, rows, settings)
        if settings.positive is not None:
            raise InputError(f"--positive needs a binary task, and {name!r} is a regression target")
        note = f"Task: regression, inferred from {len(distinct):,} distinct numbers in {name!r}; --task overrides it."
        column = replace(reading.column, bounds=target_bounds(reading.values[rows]))
        notes = [note] * (not given) + _bounds_notes(column)
        return Target("regression", column, (), reading.values[rows], tuple(notes), ())

    _check_class_count(name, len(distinct), len(rows), given)
    target = _classify(table, reading, rows, settings)
    if given == target.task:
        return target
    ordinal = numeric and len(distinct) > 2
    hint = "--task regression treats them as amounts" if ordinal else "--task overrides it"
    note = f"Task: {target.task}, inferred from {counted(len(target.classes), 'class')} in {name!r}; {hint}."
    return replace(target, notes=(note, *target.notes))


def _bounds_notes(column: Column) -> list[str]:
    bounds = zip(("below", "above"), column.bounds, strict=True)
    beyond = " or ".join(f"{side} {bound:g}" for side, bound in bounds if bound is not None)
    return [f"No prediction goes {beyond}, since no value of {column.name!r} does."] if beyond else []


def _numbers_are_classes(name: str, distinct: np.ndarray, rows: int) -> bool:
    most = MAX_NAMED_CLASSES if _CLASS_NAME.search(name) else MAX_NUMBERED_CLASSES
    return len(distinct) == 2 or (len(distinct) <= min(most, rows / 3) and is_whole(distinct))


def _as_numbers(table: Table, reading: Reading, rows: np.ndarray, settings: TableSettings) -> Reading:
    name = reading.column.name
    numbers = read_column(table, name, Column(name, "number", decimal=table.decimal), settings)
    if len(words := rows[np.isnan(numbers.values[rows])]):
        where = f"in {counted(len(words), 'row')}, from data row {words[0] + 1:,}"
        cause = f"Regression needs numbers, and {name!r} has something else {where}"
        raise InputError(f"{cause}; --kind {name}=number leaves those out")
    return replace(numbers, column=replace(numbers.column, missing=reading.column.missing))


def _check_class_count(name: str, classes: int, rows: int, given: Task | None) -> None:
    if given == "binary" and classes > 2:
        raise InputError(f"A binary task needs two classes, and {name!r} has {classes:,}")
    found = f"The target {name!r} has {classes:,} classes"
    if classes > MAX_CLASSES:
        raise InputError(f"{found}, over the limit of {MAX_CLASSES:,}")
    if classes > max(2, 0.8 * rows):
        raise InputError(f"{found} in {rows:,} rows: too few rows of each to learn")


def _classify(table: Table, reading: Reading, rows: np.ndarray, settings: TableSettings) -> Target:
    name, series, missing = reading.column.name, table.frame[reading.column.name], reading.column.missing
    if reading.column.kind == "text":
        reading = read_as_labels(read_cells(series), name, settings)
    codes, present = pd.factorize(reading.values[rows], sort=True)
    if reading.column.kind == "number":  # each number as the table spells it
        examples = np.empty(len(present), np.intp)
        examples[codes] = rows
        texts = [str(cell_text(value)) for value in series.iloc[examples]]
    else:
        texts = [reading.column.levels[int(code)] for code in present]
    spellings, notes = _spellings(series, table.from_file)
    labels = _original_labels([spellings.get(text, text) for text in texts], series, table.from_file)
    counts = np.bincount(codes)
    order = sorted(range(len(labels)), key=labels.__getitem__)

    if len(labels) == 2:
        positive = _positive(texts, counts, order, settings.positive)
        order = [1 - positive, positive]
        if settings.positive is None:
            label, share = labels[positive], counts[positive] / len(rows)
            notes.append(f"Positive class: {label!r}, {share:.1%} of rows; --positive picks the other.")
    elif settings.positive is not None:
        raise InputError(f"--positive needs a binary task, and {name!r} has {counted(len(labels), 'class')}")
    task: Task = "binary" if len(labels) == 2 else "multiclass"
    column = Column(name, "category", tuple(texts[at] for at in order), missing=missing)
    classes, y = tuple(labels[at] for at in order), np.argsort(order)[codes]
    warnings = _class_warnings(name, labels, counts, getattr(settings, "folds", USUAL_FOLDS))
    return Target(task, column, classes, y, tuple(notes), warnings)


def _original_labels(texts: list[str], series: pd.Series, from_file: bool) -> list[Label]:
    """The classes in the type that the user has them in."""
    stored = stored_type(series)
    if stored == "boolean":
        return [text == "True" for text in texts]
    numerals = stored == "floating" or all(map(_NUMERAL.fullmatch, texts))
    if not numerals or (stored == "string" and not from_file):
        return list(texts)
    # pandas stores integers as floats when some are missing, so those are turned back.
    whole = all(text.lstrip("-").isdigit() for text in texts) and (stored != "floating" or series.hasnans)
    labels: list[Label] = [int(text) if whole else float(text) for text in texts]
    return labels if len(set(labels)) == len(labels) else list(texts)


def _positive(texts: list[str], counts: np.ndarray, order: list[int], given: str | None) -> int:
    """The position of the positive class: the `given` one, else the one that means yes, else the rarer one."""
    if given is None:
        meanings = [False if text in ("-1", "-1.0") else parse_binary(text) for text in texts]
        if set(meanings) == {False, True}:
            return meanings.index(True)
        return min(reversed(order), key=counts.__getitem__)
    (code,) = match_levels(np.array([cell_text(given)], object), texts)
    if code < 0:
        raise unknown("class", given, texts)
    return int(code)


def _spellings(series: pd.Series, from_file: bool) -> tuple[dict[str, str], list[str]]:
    """The user's commonest spelling of each cleaned text, and a note if some text has several."""
    if stored_type(series) != "string":
        return {}, []
    counts = series.value_counts(ascending=True)
    written = [value for value in counts.index[counts > 0] if isinstance(value, str) and value.strip()]
    spellings = {cell_text(value): value.strip() if from_file else str(value) for value in written}
    note = f"Merged spellings in {series.name!r} that differ only in spaces or in how accents are stored."
    return spellings, [note] * (len(spellings) < len(written))


def _class_warnings(name: str, labels: list[Label], counts: np.ndarray, folds: int) -> tuple[str, ...]:
    warnings = []
    if rare := [label for label, count in zip(labels, counts, strict=True) if count < folds]:
        warnings.append(
            f"{name!r} has {counted(len(rare), 'rare class')} with fewer rows than the {folds} folds, so some "
            f"folds lack {'it' if len(rare) == 1 else 'them'}: {listed(rare)} (fewest: {counted(counts.min(), 'row')})."
        )
    if markers := sorted(MISSING_AMONG_NUMBERS.intersection(labels) - {"None", "none", "-"}):
        advice = "if it marks a missing value, empty those cells"
        warnings.append(f"{listed(markers)} counts as a class of {name!r}; {advice}.")
    return tuple(warnings)
