"""The columns with a role in validation: weights, groups, time order and folds that the user gave."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl_bench.contract import InputError
from automl_bench.data.columns.cells import read_cells
from automl_bench.data.columns.centuries import BIRTH_NAME
from automl_bench.data.columns.identifiers import NAMED_SHARE, is_key_name
from automl_bench.data.columns.kinds import TypedColumn
from automl_bench.data.columns.labels import match_levels, sorted_levels
from automl_bench.data.columns.reading import Reading
from automl_bench.data.problem import Problem
from automl_bench.data.spans import ranks_back
from automl_bench.data.table import Table
from automl_bench.data.wording import counted, listed
from automl_bench.settings.table import TableSettings

MIN_GROUPS = 5
LATEST = 5 / 6  # the quantile of the dates at which the latest rows begin
NEARLY_ALL = 0.9
EXACT_IN_A_FLOAT = 2**53


@dataclass(frozen=True)
class Roles:
    """The column that has each role, named as the table spells it."""

    target: str | None
    weight: str | None
    group: str | None
    order_by: str | None
    fold_column: str | None

    @property
    def names(self) -> set[str]:
        return {name for name in vars(self).values() if name is not None}


def find_roles(table: Table, settings: TableSettings) -> Roles:
    target = table.target if settings.target is None else settings.target
    weight = settings.weight or (None if table.weight in map(table.lookup, settings.drop) else table.weight)
    given = (target, weight, settings.group, settings.order_by, settings.fold_column)
    roles = Roles(*(None if name is None else table.find(name) for name in given))
    for role, name in vars(roles).items():
        if role != "target" and name is not None and name == roles.target:
            raise InputError(f"{name!r} cannot be both the target and the --{role.replace('_', '-')} column")
    return roles


def read_weights(reading: Reading, rows: np.ndarray) -> np.ndarray:
    weights = reading.values[rows]
    if reading.column.kind != "number":
        raise InputError(f"The weights in {reading.column.name!r} must be numbers")
    if len(bad := rows[~(weights >= 0)]):
        where = f"in {counted(len(bad), 'row')}, from data row {bad[0] + 1:,}"
        raise InputError(f"The weight in {reading.column.name!r} is missing or negative {where}")
    return weights


def with_roles(problem: Problem, table: Table, readings: Mapping[str, Reading], roles: Roles) -> Problem:
    """The problem with its weights, groups, time order and user-given folds, where there are columns for them."""
    rows = problem.rows
    return replace(
        problem,
        weight=None if roles.weight is None else readings[roles.weight].values[rows],
        groups=None if roles.group is None else _read_groups(table, readings[roles.group], rows),
        order=None if roles.order_by is None else _read_order(readings[roles.order_by], rows),
        fold_ids=None if roles.fold_column is None else _read_folds(readings[roles.fold_column], rows),
    )


def with_spans(problem: Problem, order: Reading | None, settings: TableSettings) -> Problem:
    """The problem with its `--horizon` and `--gap`, measured along the column of `--order-by`."""
    spans: dict[str, Any] = {}
    for name, span in (("horizon", settings.horizon), ("gap", settings.gap)):
        if span is None:
            continue
        if order is None:
            raise InputError(f"--{name} needs --order-by")
        times = order.values[problem.rows]
        spans[f"{name}_start"] = ranks_back(times, order.column, f"--{name}", span, inclusive=name == "gap")
    if "horizon_start" in spans and (spans["horizon_start"] > problem.order).any():
        raise InputError("--horizon must be above zero")
    return replace(problem, **spans)


def _read_groups(table: Table, reading: Reading, rows: np.ndarray) -> np.ndarray:
    """Group codes. Each row whose group is missing forms a group by itself."""
    values = reading.values
    if reading.non_missing and np.abs(reading.distinct).max() >= EXACT_IN_A_FLOAT:
        values = read_cells(table.frame[reading.column.name]).float_codes()
    return _codes(values[rows], reading, "--group")


def _read_order(reading: Reading, rows: np.ndarray) -> np.ndarray:
    values = reading.values[rows]
    if reading.column.kind == "text":
        levels = np.array(reading.column.levels, object)
        values = match_levels(levels, sorted_levels(levels), exactly=True)[values.astype(np.intp)]
    return _codes(values, reading, "--order-by")


def _read_folds(reading: Reading, rows: np.ndarray) -> np.ndarray:
    if missing := np.isnan(reading.values[rows]).sum():
        raise InputError(f"The --fold-column {reading.column.name!r} is empty in {counted(missing, 'row')}")
    return _codes(reading.values[rows], reading, "--fold-column")


def validation_warnings(typed: Mapping[str, TypedColumn], roles: Roles) -> list[str]:
    """Warnings where shuffled folds may give optimistic scores, each naming the flag that helps."""
    if roles.order_by is not None:
        column = typed[roles.order_by].reading.column
        if column.kind not in ("number", "date") and not column.ordered:
            return [f"{column.name!r} holds neither dates nor numbers, so --order-by sorts it by spelling."]
    if roles.fold_column is not None or roles.order_by is not None:
        return []
    dates = [name for name, column in typed.items() if column.kind == "date" and name not in roles.names]
    keys = split_candidates(typed, roles)[1]
    if roles.group is not None:
        keys = []
        dates = [name for name in dates if not _recurs(typed[roles.group].reading, typed[name].reading)]
    if dates and keys and _recurs(typed[keys[0]].reading, typed[dates[0]].reading):
        choice = "to predict their later rows give --order-by, or to predict new ones give --group"
        return [f"Each {keys[0]!r} recurs over {dates[0]!r}: {choice}, but not both."]
    by_time = f"Dates in {listed(dates)}: to predict later rows from earlier ones, give --order-by."
    by_group = f"A key repeats in {listed(keys)}: to keep its rows in one fold, give --group."
    return [warning for warning, names in ((by_time, dates), (by_group, keys)) if names]


def split_candidates(typed: Mapping[str, TypedColumn], roles: Roles) -> tuple[list[str], list[str]]:
    """The date columns that could serve as `--order-by`, and the keys that could serve as `--group`."""
    others = {name: column for name, column in typed.items() if name not in roles.names}
    dates = [name for name, column in others.items() if column.kind == "date" and not BIRTH_NAME.search(name)]
    complete = [name for name in dates if typed[name].reading.non_missing == len(typed[name].reading.values)]
    return complete, [name for name, column in others.items() if _is_repeating_key(name, column)]


def _recurs(key: Reading, date: Reading) -> bool:
    """Whether nearly all earlier rows belong to a key that the latest rows have too, as in panel data."""
    latest = date.values >= np.nanquantile(date.values, LATEST)
    return bool((~latest).any() and np.isin(key.values[~latest], key.values[latest]).mean() > NEARLY_ALL)


def _is_repeating_key(name: str, typed: TypedColumn) -> bool:
    distinct, non_missing = len(typed.reading.distinct), typed.reading.non_missing
    if typed.kind == "id":  # an identifier that repeats more often does so only in copies of whole rows
        return NAMED_SHARE * non_missing <= distinct < 0.99 * non_missing
    return typed.kind != "text" and is_key_name(name) and MIN_GROUPS <= distinct < 0.99 * non_missing


def _codes(values: np.ndarray, reading: Reading, flag: str) -> np.ndarray:
    distinct, codes = np.unique(values, return_inverse=True, equal_nan=False)
    if len(distinct) < 2 or not reading.non_missing:
        raise InputError(f"The {flag} column {reading.column.name!r} needs at least two different values")
    return codes
