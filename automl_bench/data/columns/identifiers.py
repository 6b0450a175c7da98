"""Telling a row number or key from a measurement whose values happen to differ."""

import re

import numpy as np
import pandas as pd

from automl_bench.data.columns.cells import Cells
from automl_bench.data.columns.reading import Reading
from automl_bench.data.table import UNNAMED

_KEY_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|guid)$|^(?:id[\W_]|key$))|[a-z]I[Dd]$|^I[Dd][A-Z]"
    r"|(?i:^(?:user|customer|client|patient|order|record|row|item|account|employee)[ _]?(?:id|key|number)$)"
)
_ROW_NAME = re.compile(rf"(?i)^(?:{UNNAMED}\d+|#|index|idx|row|row[ _]?(?:names?|num))$|(?:^|[\W_])n[or]\.?$")
_SUBJECT_NAME = re.compile(
    r"(?i)(?:patient|subject|user|cust|customer|client|participant|session|person|member|account|household|student"
    r"|employee|player)(?:[ _]?(?:name|key|number|num|no|code))?|e-?mail"
)
_TIME_NAME = re.compile(r"(?i)year|time|date|day|week|month")
_POSTCODE_NAME = re.compile(r"(?i)(?<![a-z])(?:zip|plz|cep|fips)(?![a-z])|(?:zip|post|postal|pin)[\W_]?code")
_CODE_NAME = re.compile(r"(?i:(?<!of)[\W_]code$|^code$)|(?<!Of)(?<=[a-z])Code$")
# The share of rows that must be unique, with and without a name like an identifier's. Below it, a key is a category.
NAMED_SHARE = 0.85
UNNAMED_SHARE = 0.98
MAX_COPIES = 5  # how many times a file may have been pasted into itself
HEAD_ROWS = 1_000
MIN_ROWS = 5
MIN_UNNAMED = 20  # with fewer rows, chance alone makes values differ
UNLIKELY_COLLISIONS = 50


def is_key_name(name: str) -> bool:
    """Whether the name suggests a key, though perhaps one that repeats."""
    return bool(_KEY_NAME.search(name) or _SUBJECT_NAME.fullmatch(name))


def is_number_id(reading: Reading, frame: pd.DataFrame) -> bool:
    name, values = reading.column.name, reading.values
    head = values[:HEAD_ROWS][~np.isnan(values[:HEAD_ROWS])]
    if not is_whole(head) or len(np.unique(head)) < len(head) / MAX_COPIES:  # spares most columns a sort
        return False
    distinct = reading.distinct
    if len(distinct) < MIN_ROWS or not is_whole(distinct):
        return False
    if _is_id_name(name):
        return _is_unique(values, len(distinct), NAMED_SHARE, frame)
    could_count_rows = reading.non_missing == len(values) and not _TIME_NAME.search(name)
    return could_count_rows and _counts_rows(values, distinct) and _is_unique(values, len(distinct), 1, frame)


def is_numbered_code(reading: Reading) -> bool:
    """Whether whole numbers are labels by their name: postcodes, or other codes of one length."""
    postal = _POSTCODE_NAME.search(reading.column.name)
    if not (postal or _CODE_NAME.search(reading.column.name)) or len(distinct := reading.distinct) <= 2:
        return False
    one_length = len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}")
    return is_whole(distinct) and not reading.column.unit and bool(postal or one_length)


def is_counter(reading: Reading) -> bool:
    """Whether an identifier is numeric and not named like one, so that it could also count steps or days."""
    return reading.column.kind == "number" and not _is_id_name(reading.column.name)


def is_text_id(name: str, cells: Cells, frame: pd.DataFrame) -> bool:
    count, sample = len(cells.texts), cells.sample()
    if count < max(MIN_ROWS, cells.counts.sum() / MAX_COPIES):
        return False
    values = cells.float_codes()
    if _is_id_name(name) or all(text.startswith("http") for text in sample):
        return _is_unique(values, count, NAMED_SHARE, frame)
    patterns = {re.sub(r"\d+", "0", text) for text in sample}
    numbered = len(patterns) == 1 and sample[0].count(" ") <= 1  # Customer 17, A-0042
    # Chinese and Japanese sentences have no spaces either.
    tokens = count >= MIN_UNNAMED and all(" " not in text and text.isascii() for text in sample)
    non_missing = cells.counts.sum() >= NAMED_SHARE * len(values)
    return (numbered or tokens) and non_missing and _is_unique(values, count, UNNAMED_SHARE, frame)


def is_whole(values: np.ndarray) -> bool:
    return np.array_equal(values, np.rint(values))


def _is_id_name(name: str) -> bool:
    return bool(_KEY_NAME.search(name) or _ROW_NAME.search(name))


def _counts_rows(values: np.ndarray, distinct: np.ndarray) -> bool:
    """Whether whole numbers run 1, 2, 3, or are so dense that measurements would repeat (the birthday problem)."""
    count, span = len(distinct), float(distinct[-1]) - float(distinct[0]) + 1
    from_start = distinct[0] in (0, 1)
    if from_start and span == count and np.array_equal(values[:count], distinct):
        return True
    collisions = count**2 / (2 * span)
    unlikely = MIN_UNNAMED / 2 if from_start else UNLIKELY_COLLISIONS
    return collisions >= unlikely and np.diff(distinct).min() == 1


def _is_unique(values: np.ndarray, distinct: int, share: float, frame: pd.DataFrame) -> bool:
    """Whether at least that `share` of the rows have a unique value, not counting copies of whole rows."""
    non_missing = values[~np.isnan(values)]
    if distinct >= share * len(non_missing):
        return True
    if distinct < len(non_missing) / MAX_COPIES:
        return False
    probes = np.unique(non_missing[:: len(non_missing) // 100 + 1])
    rows = frame.iloc[np.flatnonzero(np.isin(values, probes))]
    different = len(rows.astype(str).drop_duplicates())
    return different < len(rows) and len(probes) >= share * different
