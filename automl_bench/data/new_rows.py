"""Reading new rows under the decisions made in training. `predict`, `--test` and the estimators all come here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from automl_bench.contract import InputError
from automl_bench.data import drift
from automl_bench.data.columns.missing import declared_codes, without_codes
from automl_bench.data.columns.reader import read_column
from automl_bench.data.columns.reading import Reading
from automl_bench.data.formats.layout import UNITS_NOTE, Wanted
from automl_bench.data.make_problem import gather
from automl_bench.data.problem import Column, Features
from automl_bench.data.sources import load_table
from automl_bench.data.summary import Summary
from automl_bench.data.table import NUMBERED, Table, name_key
from automl_bench.data.wording import abridged, counted, listed
from automl_bench.settings.table import ReadSettings


@dataclass(frozen=True)
class Origin:
    """How the training table was laid out."""

    names: tuple[str, ...] = ()  # all its columns, used or not
    target: str | None = None
    units_row: bool = False  # it had one below its header

    @classmethod
    def of(cls, summary: Summary) -> "Origin":
        names = tuple(column.name for column in summary.columns if column.role != "index")
        return cls(names, summary.target, UNITS_NOTE in summary.notes)


@dataclass(frozen=True)
class NewRows:
    """One row of features for each row given. Labels that training never saw have codes after the known ones."""

    table: Table  # with its cells as they were written
    features: Features
    notes: list[str]
    warnings: list[str]
    findings: dict[int, drift.Finding]  # by the feature's position; `warnings` has their texts too


def read_new_rows(
    source: Any, columns: Sequence[Column], origin: Origin, settings: ReadSettings, keep: Collection[str] = ()
) -> NewRows:
    """The `keep` columns stay in the table exactly as they are written."""
    names, kept = [column.name for column in columns], set(map(name_key, keep))
    numbers = [
        column.name
        for column in columns
        if column.kind == "number" and column.decimal == "." and name_key(column.name) not in kept
    ]
    if isinstance(source, list) and not source:
        source = pd.DataFrame(columns=names)
    table = load_table(source, settings, wanted=Wanted(names, numbers, origin.units_row))
    table = _named(table, names, origin, labelled=isinstance(source, pd.DataFrame))
    readings = read_like(table, columns, settings)
    findings = {
        at: finding
        for at, (reading, column) in enumerate(zip(readings, columns, strict=True))
        if (finding := drift.check_column(reading, column))
    }
    features = gather(readings, len(table.frame))
    for at, column in enumerate(columns):
        if column.kind == "boolean":  # models take it as a number, so a third label must be a gap
            features.values[features.values[:, at] > 1, at] = np.nan
    notes = [*table.notes, *(note for reading in readings for note in reading.notes)]
    warnings = [*table.warnings, *(warning for reading in readings for warning in reading.warnings)]
    warnings += [
        f"Several columns are called {name!r}, and the first is used."
        for name in names
        if f"{name}.1" in table.frame and f"{name}.1" not in origin.names
    ]
    warnings += [finding.text for finding in findings.values()]
    return NewRows(table, features, abridged(notes), abridged(warnings, most=30), findings)


def read_like(table: Table, columns: Sequence[Column], settings: ReadSettings) -> list[Reading]:
    """The table's columns of these names, each read as its `Column` says."""
    exact = {column.name for column in columns}
    found = {column.name: table.lookup(column.name) for column in columns}
    # A forgiving match must not borrow a column that has a use of its own.
    if missing := [
        name for name, match in found.items() if match is None or (match != name and match in exact)
    ]:
        has = "has no header row" if table.headerless else f"has {listed(table.frame.columns)}"
        raise InputError(
            f"The new table lacks {counted(len(missing), 'column')} used in training: {listed(missing)}. It {has}"
        )
    pairs = list(zip(filter(None, found.values()), columns, strict=True))
    declared = declared_codes(table, settings.missing)
    table = without_codes(table, {name: (*column.missing, *declared.get(name, ())) for name, column in pairs})
    return [read_column(table, name, column, settings) for name, column in pairs]


def _named(table: Table, features: list[str], origin: Origin, labelled: bool) -> Table:
    """Names for columns that have only positions: all of training's, those without the target, or the features."""
    given = [name for name in table.frame.columns if name not in table.index_columns]
    if not _are_positions(given):
        return table
    without_target = [name for name in origin.names if name != origin.target]
    for names in (features, without_target, origin.names):
        if labelled and set(names) == set(given):  # a frame's 0, 1, 2 are training's own names
            return table
        if len(names) == len(given):
            return replace(table, frame=table.frame.rename(columns=dict(zip(given, names, strict=True))))
    widths = sorted({len(features), len(without_target), len(origin.names)} - {0})
    raise InputError(
        f"The new rows have {counted(len(given), 'unnamed column')}, and the model needs "
        f"{' or '.join(map(str, widths))}: the features {listed(features)}, or the training table's columns in "
        "their order, with or without the target"
    )


def _are_positions(names: Sequence[str]) -> bool:
    return all(name in (str(at), f"{NUMBERED}{at + 1}") for at, name in enumerate(names))
