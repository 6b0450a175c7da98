"""The columns that steer validation: weights, groups, time order and the user's own folds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from automl_bench.contract import InputError
from automl_bench.data.columns.cells import read_cells
from automl_bench.data.columns.centuries import is_birth_name
from automl_bench.data.columns.identifiers import NAMED_SHARE, is_key_name
from automl_bench.data.columns.kinds import Typed
from automl_bench.data.columns.labels import sorted_levels
from automl_bench.data.columns.reading import Reading
from automl_bench.data.table import Table
from automl_bench.data.wording import counted, listed
from automl_bench.settings.table import TableSettings

FEWEST_GROUPS = 5
LATEST, NEARLY_ALL = 5 / 6, 0.9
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
    dates = [
        name for name, column in typed.items() if column.kind == "date" and name not in vars(roles).values()
    ]
    keys = split_candidates(typed, roles)[1]
    if roles.group is not None:
        keys = []
        dates = [name for name in dates if not _recurs(typed[roles.group].reading, typed[name].reading)]
    if dates and keys and _recurs(typed[keys[0]].reading, typed[dates[0]].reading):
        return [
            f"Each {keys[0]!r} recurs over {dates[0]!r}: to predict their later rows give --order-by, or to "
            "predict new ones give --group, but not both."
        ]
    if dates:
        warnings.append(
            f"Dates in {listed(dates)}: to predict later rows from earlier ones, give --order-by."
        )
    if keys:
        warnings.append(f"A key repeats in {listed(keys)}: to keep its rows in one fold, give --group.")
    return warnings


def split_candidates(typed: Mapping[str, Typed], roles: Roles) -> tuple[list[str], list[str]]:
    """The columns that may say when a row arose, and those that may say whose it is."""
    others = {name: column for name, column in typed.items() if name not in vars(roles).values()}
    dates = [
        name
        for name, column in others.items()
        if column.kind == "date"
        and not is_birth_name(name)
        and column.reading.filled == len(column.reading.values)
    ]
    return dates, [name for name, column in others.items() if _is_repeating_key(name, column)]


def _recurs(key: Reading, date: Reading) -> bool:
    """Whether nearly all earlier rows belong to a key that the latest rows have too, as in a panel."""
    latest = date.values >= np.nanquantile(date.values, LATEST)
    return bool((~latest).any() and np.isin(key.values[~latest], key.values[latest]).mean() > NEARLY_ALL)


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
