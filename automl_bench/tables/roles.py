"""The columns that steer validation: weights, groups, time order and the user's own folds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from automl_bench.contract import InputError
from automl_bench.settings.table import TableSettings
from automl_bench.tables.columns.cells import read_cells
from automl_bench.tables.columns.identifiers import NAMED_SHARE, is_key_name
from automl_bench.tables.columns.kinds import Typed
from automl_bench.tables.columns.labels import sorted_levels
from automl_bench.tables.columns.reading import Reading
from automl_bench.tables.table import Table
from automl_bench.tables.wording import counted, listed

FEWEST_GROUPS = 5
EXACT_IN_A_FLOAT = 2**53


@dataclass(frozen=True)
class Roles:
    """The table's own name for each column that the settings single out."""

    target: str | None
    weight: str | None
    group: str | None
    order_by: str | None
    fold_column: str | None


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
        raise InputError(
            f"The weight in {reading.column.name!r} is missing or negative in {counted(len(bad), 'row')}, "
            f"from data row {bad[0] + 1:,}"
        )
    return weights


def read_groups(table: Table, reading: Reading, rows: np.ndarray) -> np.ndarray:
    """A row without a group is a group of its own."""
    values = reading.values
    if reading.filled and np.abs(reading.distinct).max() >= EXACT_IN_A_FLOAT:
        cells = read_cells(table.frame[reading.column.name])
        values = cells.spread(np.arange(len(cells.texts)))
    return _codes(values[rows], reading, "--group")


def read_order(reading: Reading, rows: np.ndarray) -> np.ndarray:
    values = reading.values[rows]
    if reading.column.kind == "text":
        levels = np.array(reading.column.levels, object)
        ranks = {level: rank for rank, level in enumerate(sorted_levels(levels))}
        values = np.array([ranks[level] for level in levels])[values.astype(np.intp)]
    return _codes(values, reading, "--order-by")


def read_folds(reading: Reading, rows: np.ndarray) -> np.ndarray:
    if gaps := np.isnan(reading.values[rows]).sum():
        raise InputError(f"The --fold-column {reading.column.name!r} is empty in {counted(gaps, 'row')}")
    return _codes(reading.values[rows], reading, "--fold-column")


def validation_warnings(typed: Mapping[str, Typed], roles: Roles) -> list[str]:
    """Where shuffled folds may flatter the models, and the flag that helps."""
    warnings = []
    if roles.order_by is not None:
        column = typed[roles.order_by].reading.column
        if column.kind not in ("number", "date") and not column.ordered:
            warnings.append(
                f"{column.name!r} holds neither dates nor numbers, so --order-by sorts it by spelling."
            )
    if roles.fold_column is not None or roles.order_by is not None:
        return warnings
    others = {name: own for name, own in typed.items() if name not in vars(roles).values()}
    if dates := [name for name, own in others.items() if own.kind == "date"]:
        warnings.append(
            f"Dates in {listed(dates)}: to predict later rows from earlier ones, give --order-by."
        )
    if roles.group is None and (
        keys := [name for name, own in others.items() if _is_repeating_key(name, own)]
    ):
        warnings.append(f"A key repeats in {listed(keys)}: to keep its rows in one fold, give --group.")
    return warnings


def _is_repeating_key(name: str, typed: Typed) -> bool:
    distinct, filled = len(typed.reading.distinct), typed.reading.filled
    if typed.kind == "id":  # one that repeats more than this owes it to copies of whole rows
        return NAMED_SHARE * filled <= distinct < 0.99 * filled
    return typed.kind != "text" and is_key_name(name) and FEWEST_GROUPS <= distinct < 0.99 * filled


def _codes(values: np.ndarray, reading: Reading, flag: str) -> np.ndarray:
    distinct, codes = np.unique(values, return_inverse=True, equal_nan=False)
    if len(distinct) < 2 or not reading.filled:
        raise InputError(f"The {flag} column {reading.column.name!r} needs at least two different values")
    return codes
