"""Codes that stand for a missing value, such as -999: masking declared ones, and spotting likely ones."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from automl_bench.data.columns.cells import cell_text, read_cells, stored_numbers
from automl_bench.data.columns.dates import date_text
from automl_bench.data.columns.labels import match_levels
from automl_bench.data.columns.numbers import parse_numbers, read_amount
from automl_bench.data.columns.reading import Reading
from automl_bench.data.table import Table
from automl_bench.data.wording import counted

MIN_ROWS = 20
MAX_CODES = 3  # at either end of a column
# How far a value lies from all the others, in multiples of their range.
FAR_FOR_NINES = 0.5
FAR_IF_REPEATED = 3
FAR_IF_ALONE = 100
MANY_VALUES = 12  # among more distinct values than this, a lone negative one that repeats may be a code
_NINES = re.compile(r"-9+(?:\.9+)?|9{2,}(?:\.9+)?")


def missing_codes(table: Table, declared: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each column's codes, from entries like `-999` (any column) and `age=99`."""
    codes: dict[str, tuple[str, ...]] = {}
    for entry in declared:
        column, _, code = entry.rpartition("=")
        for name in [table.find(column)] if column else table.frame.columns:
            codes[name] = (*codes.get(name, ()), cell_text(code))
    return codes


def mask_missing_codes(table: Table, codes: Mapping[str, Sequence[str]]) -> Table:
    blanked = {name: _mask_codes(table.frame[name], given) for name, given in codes.items() if given}
    return replace(table, frame=table.frame.assign(**blanked)) if blanked else table


def suspect_values(reading: Reading) -> list[str]:
    """A warning for the values at either end of a column that do not belong with the others."""
    name, kind = reading.column.name, reading.column.kind
    if kind not in ("number", "date") or reading.non_missing < MIN_ROWS:
        return []
    suspects = [*_outliers(reading, reading.distinct), *_outliers(reading, reading.distinct[::-1])]
    if not suspects:
        return []
    rows = int(np.isin(reading.values, suspects).sum())
    texts = [date_text(value) if kind == "date" else cell_text(value) for value in suspects]
    flags = " ".join(f"--missing {name}={text}" for text in texts)
    found = f"{name!r} is {' or '.join(texts)} in {counted(rows, 'row')}, far from its other values"
    return [f"{found}. If that is a mistake or a code for a missing value, give {flags}."]


def is_nines(value: float) -> bool:
    return bool(_NINES.fullmatch(cell_text(value)))


def _outliers(reading: Reading, distinct: np.ndarray) -> list[float]:
    """The first few of `distinct`, if they stand apart from the rest."""
    for count in range(1, min(MAX_CODES, len(distinct) - 3) + 1):
        value, nearest, furthest = map(float, (distinct[count - 1], distinct[count], distinct[-1]))
        distance = abs(nearest - value) / abs(furthest - nearest)
        nines = is_nines(value)
        negative = count == 1 and value < 0 <= nearest and value.is_integer() and len(distinct) > MANY_VALUES
        if not value or not (negative or distance > (FAR_FOR_NINES if nines else FAR_IF_REPEATED)):
            continue  # zero is never suspect: it is usually a real amount
        rows = int(np.count_nonzero(reading.values == value))
        if negative and distance <= FAR_FOR_NINES:  # -1 is a code if it far outnumbers the next value
            apart = rows > max(2, 2 * int(np.count_nonzero(reading.values == nearest)))
        else:
            apart = nines or rows > 2 or distance > FAR_IF_ALONE
        if apart:
            return distinct[:count].tolist()
    return []


def _mask_codes(series: pd.Series, codes: Sequence[str]) -> pd.Series:
    numbers = [amount.value for code in codes if (amount := read_amount(code, "."))]
    if (values := stored_numbers(series)) is not None:
        found = np.isin(values, numbers)
    else:
        cells = read_cells(series)
        amounts = parse_numbers(cells.texts, ".").values  # -999 kg too
        found = cells.to_rows((match_levels(cells.texts, codes) >= 0) | np.isin(amounts, numbers)) == 1
    return series.mask(found) if found.any() else series
