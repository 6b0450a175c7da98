"""Posing the prediction problem: which rows and columns count, and what the user should know about them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace

import numpy as np

from automl_bench.contract import InputError
from automl_bench.data import roles as steering
from automl_bench.data.columns.identifiers import is_counter
from automl_bench.data.columns.kinds import UNUSABLE, type_columns
from automl_bench.data.columns.missing import suspect_values
from automl_bench.data.columns.reading import Reading
from automl_bench.data.copies import PARTED, SHARED, find_copies
from automl_bench.data.leaks import find_leaks, is_copy, tracks_target
from automl_bench.data.problem import Features, Problem
from automl_bench.data.profiles import with_profiles
from automl_bench.data.roles import Roles, find_roles
from automl_bench.data.table import Table
from automl_bench.data.target import read_target
from automl_bench.data.wording import abridged, counted, listed
from automl_bench.settings.table import TableSettings

COPY = "copy of the target"
_REASONS = {"id": "identifier", "constant": "constant", "empty": "empty"}


def make_problem(table: Table, settings: TableSettings) -> Problem:
    """The features and target that `settings` ask for, with notes on every decision made for the user."""
    key = repr(
        [getattr(settings, own.name) for own in fields(TableSettings)] + [getattr(settings, "folds", None)]
    )
    if key not in table.cache:
        table.cache[key] = _pose(table, settings)
    return table.cache[key]


def choose_columns(table: Table, settings: TableSettings) -> tuple[list[str], dict[str, str]]:
    """The candidate features in the table's order, and the reason for each column that is of no use."""
    typed, roles = type_columns(table, settings), find_roles(table, settings)
    dropped = {table.find(name) for name in settings.drop}
    if settings.columns:
        asked = {table.find(name) for name in settings.columns}
        if roles.target in asked:
            raise InputError(f"The target {roles.target!r} cannot also be one of the --columns")
        return [name for name in typed if name in asked - dropped], {}
    taken = (
        dropped
        | {roles.target, roles.weight, roles.group, roles.fold_column}
        | (table.index_columns - {roles.order_by})
    )
    free = [name for name in typed if name not in taken]
    unusable = {name: _REASONS[typed[name].kind] for name in free if typed[name].kind in UNUSABLE}
    return [name for name in free if name not in unusable], unusable


def gather(readings: Sequence[Reading], rows: np.ndarray | int) -> Features:
    """The readings side by side: on some `rows`, or on all of them, given their number."""
    count = rows if isinstance(rows, int) else len(rows)
    values = np.empty((count, len(readings)), order="F")
    for position, reading in enumerate(readings):
        values[:, position] = reading.values if count == len(reading.values) else reading.values[rows]
    return Features(tuple(reading.column for reading in readings), values)


def remarks(table: Table, readings: Iterable[Reading]) -> tuple[list[str], list[str]]:
    """The notes and the warnings from reading the table and these columns."""
    notes, warnings = list(table.notes), list(table.warnings)
    for reading in readings:
        notes += reading.notes
        warnings += [*reading.warnings, *reading.losses]
    return abridged(notes), abridged(warnings)


def left_out_notes(reasons: Mapping[str, str]) -> list[str]:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    parts = "; ".join(f"{listed(own)} ({reason})" for reason, own in names.items())
    return [f"Left out {parts}. --columns brings a column back."] if parts else []


def _pose(table: Table, settings: TableSettings) -> Problem:
    roles = find_roles(table, settings)
    if roles.target is None:
        raise InputError(
            f"Name the column to predict with --target. Choices: {', '.join(table.frame.columns[:40])}"
        )
    typed = type_columns(table, settings)
    readings = {name: own.reading for name, own in typed.items()}
    names, left_out = choose_columns(table, settings)
    rows, row_notes = _usable_rows(readings, roles, names if settings.drop_incomplete else [])
    target = read_target(table, readings[roles.target], rows, settings)

    features = gather([readings[name] for name in names], rows)
    if not settings.columns:
        left_out |= _spent_columns(features, target.y, target.task == "regression")
        if len(kept := [at for at, name in enumerate(names) if name not in left_out]) < len(names):
            features = features.select(kept)
    if not features.columns:
        raise InputError(
            " ".join([f"No usable feature is left to predict {roles.target!r}.", *left_out_notes(left_out)])
        )

    used = {column.name for column in features.columns} | set(vars(roles).values())
    notes, warnings = remarks(table, (readings[name] for name in readings if name in used))
    problem = Problem(
        table.name,
        target.task,
        target.column,
        target.classes,
        features,
        target.y,
        rows,
        weight=None if roles.weight is None else readings[roles.weight].values[rows],
        groups=None if roles.group is None else steering.read_groups(table, readings[roles.group], rows),
        order=None if roles.order_by is None else steering.read_order(readings[roles.order_by], rows),
        fold_ids=None
        if roles.fold_column is None
        else steering.read_folds(readings[roles.fold_column], rows),
        notes=(*notes, *target.notes, *row_notes, *left_out_notes(left_out)),
    )
    problem = _with_copies(problem)
    leaks = find_leaks(problem)
    known = {*used, *left_out, *table.index_columns}
    relevant = {name: column for name, column in typed.items() if name in known}
    amounts = [column.name for column in features.columns] + [roles.target] * (not target.classes)
    warnings += abridged([text for name in amounts for text in suspect_values(readings[name])])
    warnings += [
        f"{name!r} is left out as a row number, yet {roles.target!r} changes along it. If it counts steps or time, "
        f"give --kind {name}=number."
        for name in left_out
        if typed[name].kind == "id"
        and is_counter(readings[name])
        and tracks_target(readings[name].values[rows], problem)
    ]
    warnings = [
        *leaks,
        *warnings,
        *target.warnings,
        *problem.warnings,
        *steering.validation_warnings(relevant, roles),
    ]
    return with_profiles(replace(problem, warnings=tuple(warnings), leaks=leaks))


def _with_copies(problem: Problem) -> Problem:
    if (copies := find_copies(problem)) is None:
        return problem
    found = f"{counted(len(copies) - len(np.unique(copies)), 'row')} exactly repeat another, more than chance explains"
    parted = problem.fold_ids is not None and (problem.fold_ids != problem.fold_ids[copies]).any()
    return replace(
        problem, copies=copies, warnings=(*problem.warnings, f"{found}; {PARTED if parted else SHARED}")
    )


def _usable_rows(
    readings: Mapping[str, Reading], roles: Roles, complete: list[str]
) -> tuple[np.ndarray, list[str]]:
    assert roles.target is not None
    rows, notes = np.arange(len(readings[roles.target].values)), []

    def leave_out(unusable: np.ndarray, reason: str) -> None:
        nonlocal rows
        if unusable.all():
            raise InputError(f"No rows are left: every one has {reason}")
        if unusable.any():
            notes.append(f"Left out {counted(unusable.sum(), 'row')} with {reason}.")
            rows = rows[~unusable]

    leave_out(np.isnan(readings[roles.target].values), f"no value for the target {roles.target!r}")
    if roles.order_by is not None:
        leave_out(
            np.isnan(readings[roles.order_by].values[rows]), f"no value in {roles.order_by!r} to order by"
        )
    if complete:
        leave_out(np.any([np.isnan(readings[name].values[rows]) for name in complete], axis=0), "a gap")
    if roles.weight is not None:
        leave_out(steering.read_weights(readings[roles.weight], rows) == 0, "a weight of 0")
    return rows, notes


def _spent_columns(features: Features, y: np.ndarray, amounts: bool) -> dict[str, str]:
    """Features that copy the target, or that no longer vary on the rows that are used."""
    reasons = {}
    for column, values in zip(features.columns, features.values.T, strict=True):
        if np.isnan(values).all():
            reasons[column.name] = "empty"
        elif (values == values[0]).all():
            reasons[column.name] = "constant"
        elif is_copy(values, y, amounts):
            reasons[column.name] = COPY
    return reasons
