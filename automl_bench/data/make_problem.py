"""Making the prediction problem: which rows and columns are used, and what the user should know about them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace

import numpy as np

from automl_bench.contract import InputError
from automl_bench.data.columns.identifiers import is_counter
from automl_bench.data.columns.kinds import type_columns
from automl_bench.data.columns.missing import suspect_values
from automl_bench.data.columns.reading import Reading, stack_features
from automl_bench.data.copies import PARTED, SHARED, find_copies
from automl_bench.data.leaks import find_leaks, is_copy, tracks_target
from automl_bench.data.problem import Features, Problem
from automl_bench.data.profiles import with_profiles
from automl_bench.data.roles import (
    Roles,
    find_roles,
    read_weights,
    validation_warnings,
    with_roles,
    with_spans,
)
from automl_bench.data.table import Table
from automl_bench.data.target import read_target
from automl_bench.data.wording import abridged, counted, listed
from automl_bench.settings.table import TableSettings

_UNUSABLE_KINDS = {"id": "identifier", "constant": "constant", "empty": "empty"}


def make_problem(table: Table, settings: TableSettings) -> Problem:
    """The features and target that `settings` ask for, with notes on every decision made for the user."""
    values = [getattr(settings, setting.name) for setting in fields(TableSettings)]
    key = repr([*values, getattr(settings, "folds", None)])
    if key not in table.cache:
        table.cache[key] = _make_problem(table, settings)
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
    taken = dropped | {roles.target, roles.weight, roles.group, roles.fold_column}
    taken |= table.index_columns - {roles.order_by}
    free = {name: column.kind for name, column in typed.items() if name not in taken}
    unusable = {name: _UNUSABLE_KINDS[kind] for name, kind in free.items() if kind in _UNUSABLE_KINDS}
    return [name for name in free if name not in unusable], unusable


def collect_messages(table: Table, readings: Iterable[Reading]) -> tuple[list[str], list[str]]:
    """The notes and the warnings from reading the table and these columns."""
    notes, warnings = list(table.notes), list(table.warnings)
    for reading in readings:
        notes += reading.notes
        warnings += [*reading.warnings, *reading.unreadable_warnings]
    return abridged(notes), abridged(warnings)


def left_out_notes(reasons: Mapping[str, str]) -> list[str]:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    parts = "; ".join(f"{listed(group)} ({reason})" for reason, group in names.items())
    return [f"Left out {parts}. --columns brings a column back."] if parts else []


def _make_problem(table: Table, settings: TableSettings) -> Problem:
    roles = find_roles(table, settings)
    if roles.target is None:
        choices = ", ".join(table.frame.columns[:40])
        raise InputError(f"Name the column to predict with --target. Choices: {choices}")
    typed = type_columns(table, settings)
    readings = {name: column.reading for name, column in typed.items()}
    names, left_out = choose_columns(table, settings)
    rows, row_notes = _usable_rows(readings, roles, names if settings.drop_incomplete else [])
    target = read_target(table, readings[roles.target], rows, settings)

    features = stack_features([readings[name] for name in names], rows)
    if not settings.columns:
        left_out |= _useless_features(features, target.y, target.task == "regression")
        if len(kept := [at for at, name in enumerate(names) if name not in left_out]) < len(names):
            features = features.select(kept)
    if not features.columns:
        cause = f"No usable feature is left to predict {roles.target!r}."
        raise InputError(" ".join([cause, *left_out_notes(left_out)]))

    names = [column.name for column in features.columns]
    used = {*names, *roles.names}
    notes, warnings = collect_messages(table, (readings[name] for name in readings if name in used))
    problem = Problem(table.name, target.task, target.column, target.classes, features, target.y, rows)
    problem = with_roles(problem, table, readings, roles)
    problem = with_spans(problem, None if roles.order_by is None else readings[roles.order_by], settings)
    problem = replace(problem, copies=find_copies(problem))
    leaks = find_leaks(problem)

    checked = names if target.classes else [*names, roles.target]
    warnings += abridged([text for name in checked for text in suspect_values(readings[name])])
    counters = [name for name in left_out if typed[name].kind == "id" and is_counter(readings[name])]
    warnings += [
        f"{name!r} is left out as a row number, yet {roles.target!r} changes along it. If it counts steps or time, "
        f"give --kind {name}=number."
        for name in counters
        if tracks_target(readings[name].values[rows], problem)
    ]
    warnings += [*target.warnings, *_copy_warnings(problem)]
    relevant = {*used, *left_out, *table.index_columns}
    warnings += validation_warnings({name: typed[name] for name in typed if name in relevant}, roles)
    notes += [*target.notes, *row_notes, *left_out_notes(left_out)]
    return with_profiles(replace(problem, notes=tuple(notes), warnings=(*leaks, *warnings), leaks=leaks))


def _copy_warnings(problem: Problem) -> list[str]:
    if (copies := problem.copies) is None:
        return []
    rows = counted(len(copies) - len(np.unique(copies)), "row")
    parted = problem.fold_ids is not None and (problem.fold_ids != problem.fold_ids[copies]).any()
    return [f"{rows} exactly repeat another, more than chance explains; {PARTED if parted else SHARED}"]


def _usable_rows(readings: dict[str, Reading], roles: Roles, full: list[str]) -> tuple[np.ndarray, list[str]]:
    """The positions of the rows to use, and notes on the others. The `full` columns must have a value."""
    assert roles.target is not None
    rows, notes = np.arange(len(readings[roles.target].values)), []

    def leave_out(unusable: np.ndarray, reason: str) -> None:
        nonlocal rows
        if unusable.all():
            raise InputError(f"No rows are left: every one has {reason}")
        if unusable.any():
            notes.append(f"Left out {counted(unusable.sum(), 'row')} with {reason}.")
            rows = rows[~unusable]

    def is_missing(name: str) -> np.ndarray:
        return np.isnan(readings[name].values)[rows]

    leave_out(is_missing(roles.target), f"no value for the target {roles.target!r}")
    if roles.order_by is not None:
        leave_out(is_missing(roles.order_by), f"no value in {roles.order_by!r} to order by")
    if full:
        leave_out(np.any([is_missing(name) for name in full], axis=0), "a missing value")
    if roles.weight is not None:
        leave_out(read_weights(readings[roles.weight], rows) == 0, "a weight of 0")
    return rows, notes


def _useless_features(features: Features, y: np.ndarray, regression: bool) -> dict[str, str]:
    """Features that copy the target, or that no longer vary on the rows that are used."""
    reasons = {}
    for column, values in zip(features.columns, features.values.T, strict=True):
        if np.isnan(values).all():
            reasons[column.name] = "empty"
        elif (values == values[0]).all():
            reasons[column.name] = "constant"
        elif is_copy(values, y, regression):
            reasons[column.name] = "copy of the target"
    return reasons
