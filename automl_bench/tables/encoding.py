"""Reading new rows under the decisions made at training time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from automl_bench.contract import InputError
from automl_bench.settings.table import ReadSettings, TableSettings
from automl_bench.tables.columns.cells import GAPS_AMONG_NUMBERS
from automl_bench.tables.columns.reading import Reading, read_column
from automl_bench.tables.formats.layout import Wanted
from automl_bench.tables.posing import gather, remarks
from automl_bench.tables.problem import Column, Features, Problem
from automl_bench.tables.roles import read_weights
from automl_bench.tables.sources import load_table
from automl_bench.tables.table import Table
from automl_bench.tables.wording import counted, listed


def read_features(source: Any, columns: Sequence[Column], settings: ReadSettings) -> tuple[Table, Features]:
    """One row of features for each row of `source`, and the table with its cells as they were written.

    Labels that training never saw get new codes after the known ones. The table's `notes` say what the user
    should know about the reading, warnings included.
    """
    names = [column.name for column in columns]
    numbers = [column.name for column in columns if column.kind == "number" and column.decimal == "."]
    table = load_table(source, settings, wanted=Wanted(names, numbers))
    found = (
        _by_position(table, names)
        if isinstance(source, np.ndarray) and source.ndim == 2
        else _by_name(table, names)
    )
    readings = [_read(table, name, column, settings) for name, column in zip(found, columns, strict=True)]
    notes, warnings = remarks(table, readings)
    table = replace(table, notes=(*notes, *warnings), warnings=tuple(warnings))
    return table, gather(readings, len(table.frame))


def read_test(source: Any, problem: Problem, settings: TableSettings) -> Problem:
    """Rows to score once at the end, with the features, classes and weights of `problem`."""
    table, features = read_features(source, problem.features.columns, settings)
    (name,) = _by_name(table, [problem.target.name])
    target = _read(table, name, problem.target, settings)
    y, notes, warnings = target.values, [], [*table.warnings, *target.warnings]
    if problem.classes:
        new = target.column.levels[len(problem.classes) :]
        if unseen := [level for level in new if level not in GAPS_AMONG_NUMBERS]:
            warnings.append(f"Left out the test rows of classes that training never saw: {listed(unseen)}.")
        y = np.where(y < len(problem.classes), y, np.nan)
    usable = ~np.isnan(y)
    if settings.drop_incomplete:
        usable &= ~np.isnan(features.values).any(axis=1)
    if not usable.any():
        raise InputError(f"No test row has a usable value for the target {name!r}")
    if not usable.all():
        notes.append(f"Left out {counted((~usable).sum(), 'test row')} with a gap or no known target.")

    rows, weight = np.flatnonzero(usable), None
    if settings.weight is not None:
        (own,) = _by_name(table, [settings.weight])
        weight = read_weights(_read(table, own, Column(own, "number", decimal=table.decimal), settings), rows)
    return Problem(
        problem.name,
        problem.task,
        problem.target,
        problem.classes,
        features.take(rows),
        y[rows].astype(problem.y.dtype),
        rows,
        weight,
        notes=tuple(notes),
        warnings=tuple(warnings),
    )


def _read(table: Table, name: str, column: Column, settings: ReadSettings) -> Reading:
    reading = read_column(table, name, column, settings)
    if reading.unreadable > reading.filled:
        raise InputError(
            f"{column.name!r} held {column.kind}s in training, and most of its new cells are not"
        )
    return reading


def _by_name(table: Table, names: Sequence[str]) -> list[str]:
    exact = set(names)
    found = {name: table.lookup(name) for name in names}
    # A forgiving match must not borrow a column that has a use of its own.
    if missing := [name for name, own in found.items() if own is None or (own != name and own in exact)]:
        has = "has no header row" if table.headerless else f"has {listed(table.frame.columns)}"
        raise InputError(
            f"The new table lacks {counted(len(missing), 'column')} used in training: {listed(missing)}. It {has}"
        )
    return [own for own in found.values() if own is not None]


def _by_position(table: Table, names: Sequence[str]) -> list[str]:
    """An array holds just the features, or all the columns of the array that was trained on."""
    own = list(table.frame.columns)
    if len(own) == len(names):
        return own
    if set(names) <= set(own):
        return list(names)
    raise InputError(
        f"The array has {counted(len(own), 'column')}, and the model needs {len(names):,}: {listed(names)}"
    )
