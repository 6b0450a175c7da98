"""Reading new rows the way the training table was read, for `predict`, `--test` and the estimators."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from automl_bench.contract import InputError
from automl_bench.data import drift
from automl_bench.data.columns.missing import mask_missing_codes, missing_codes
from automl_bench.data.columns.reader import read_column
from automl_bench.data.columns.reading import Reading, stack_features
from automl_bench.data.formats.layout import UNITS_NOTE, Wanted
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
    units_row: bool = False  # whether it had a row of units below its header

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
    """Read `source` as the training `columns` say, and check it for drift. `keep` columns stay as written."""
    names, kept = [column.name for column in columns], set(map(name_key, keep))
    plain = (column.name for column in columns if column.kind == "number" and column.decimal == ".")
    numbers = [name for name in plain if name_key(name) not in kept]
    if isinstance(source, list) and not source:
        source = pd.DataFrame(columns=names)
    table = load_table(source, settings, wanted=Wanted(names, numbers, origin.units_row))
    table = _with_training_names(table, names, origin, is_frame=isinstance(source, pd.DataFrame))
    readings = read_like(table, columns, settings)
    features = stack_features(readings, len(table.frame))
    notes, warnings, findings = list(table.notes), list(table.warnings), {}
    for at, (reading, column) in enumerate(zip(readings, columns, strict=True)):
        notes += reading.notes
        warnings += reading.warnings
        if finding := drift.check_column(reading, column):
            findings[at] = finding
        if column.kind == "boolean":  # models take it as 0 or 1, so a third label becomes missing
            features.values[features.values[:, at] > 1, at] = np.nan
    repeated = [name for name in names if f"{name}.1" in table.frame and f"{name}.1" not in origin.names]
    warnings += [f"Several columns are called {name!r}, and the first is used." for name in repeated]
    warnings += [finding.text for finding in findings.values()]
    return NewRows(table, features, abridged(notes), abridged(warnings, most=30), findings)


def read_like(table: Table, columns: Sequence[Column], settings: ReadSettings) -> list[Reading]:
    """The table's columns of these names, each read as its `Column` says."""
    found = {column.name: table.lookup(column.name) for column in columns}
    # A loose match does not count if it is the exact name of another needed column.
    absent = [name for name, match in found.items() if match is None or (match != name and match in found)]
    if absent:
        has = "has no header row" if table.headerless else f"has {listed(table.frame.columns)}"
        lacks = f"lacks {counted(len(absent), 'column')} used in training: {listed(absent)}"
        raise InputError(f"The new table {lacks}. It {has}")
    pairs = list(zip(filter(None, found.values()), columns, strict=True))
    declared = missing_codes(table, settings.missing)
    codes = {name: (*column.missing, *declared.get(name, ())) for name, column in pairs}
    table = mask_missing_codes(table, codes)
    return [read_column(table, name, column, settings) for name, column in pairs]


def _with_training_names(table: Table, features: list[str], origin: Origin, is_frame: bool) -> Table:
    """Give training's names to columns that are only numbered.

    Their count decides whether they are the features, all columns but the target, or all columns.
    """
    given = [name for name in table.frame.columns if name not in table.index_columns]
    if not all(name in (str(at), f"{NUMBERED}{at + 1}") for at, name in enumerate(given)):
        return table
    without_target = [name for name in origin.names if name != origin.target]
    for names in (features, without_target, origin.names):
        if is_frame and set(names) == set(given):  # the training frame was named 0, 1, 2 as well
            return table
        if len(names) == len(given):
            return replace(table, frame=table.frame.rename(columns=dict(zip(given, names, strict=True))))
    widths = sorted({len(features), len(without_target), len(origin.names)} - {0})
    raise InputError(
        f"The new rows have {counted(len(given), 'unnamed column')}, and the model needs "
        f"{' or '.join(map(str, widths))}: the features {listed(features)}, or the training table's columns in "
        "their order, with or without the target"
    )
