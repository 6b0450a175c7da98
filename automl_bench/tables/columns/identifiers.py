"""Telling a row number or key from a measurement whose values happen to differ."""

import re

import numpy as np

from automl_bench.tables.columns.cells import Cells
from automl_bench.tables.columns.reading import Reading
from automl_bench.tables.table import UNNAMED

_KEY_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|guid|key)$|^id[\W_])|[a-z]I[Dd]$|^I[Dd][A-Z]")
_ROW_NAME = re.compile(
    rf"(?i)^(?:{UNNAMED}\d+|#|index|idx|row ?names?|rows?|row_?num(?:ber)?)$|(?:^|[\W_])n[or]\.?$"
    r"|^(?:user|customer|client|patient|order|record|row|item|account|employee)[ _]?(?:id|number)$"
)
_SUBJECT_NAME = re.compile(r"(?i)patient|subject|user|customer|client|participant|session")
_TIME_NAME = re.compile(r"(?i)year|time|date|day|week|month")
NAMED_SHARE = 0.45  # a key is still one in a file that was pasted in twice
TOKEN_SHARE = 0.8
HEAD_ROWS = 1_000
FEWEST_ROWS = 5
FEWEST_UNNAMED = 20  # with fewer rows, chance alone makes values differ
UNLIKELY_CLASHES = 50


def is_key_name(name: str) -> bool:
    """Whether the name suggests a key, though perhaps one that repeats."""
    return bool(_KEY_NAME.search(name) or _SUBJECT_NAME.fullmatch(name))


def is_number_id(reading: Reading) -> bool:
    name, values = reading.column.name, reading.values
    head = values[:HEAD_ROWS][~np.isnan(values[:HEAD_ROWS])]
    if not is_whole(head) or len(np.unique(head)) < NAMED_SHARE * len(head):  # spares most columns a sort
        return False
    distinct = reading.distinct
    count = len(distinct)
    if count < max(FEWEST_ROWS, NAMED_SHARE * len(values)) or not is_whole(distinct):
        return False
    if _KEY_NAME.search(name) or (_ROW_NAME.search(name) and count >= TOKEN_SHARE * len(values)):
        return True
    if _TIME_NAME.search(name):
        return False
    span = float(distinct[-1]) - float(distinct[0]) + 1
    if distinct[0] in (0, 1) and span == count and np.array_equal(values[:count], distinct):
        return True
    # Measurements this dense would clash, as birthdays do; only a key avoids it.
    needed = FEWEST_UNNAMED / 2 if distinct[0] in (0, 1) else UNLIKELY_CLASHES
    return count == len(values) and count**2 / (2 * span) >= needed and np.diff(distinct).min() == 1


def is_text_id(name: str, cells: Cells) -> bool:
    count, rows = len(cells.texts), len(cells.codes)
    if _KEY_NAME.search(name) and count >= max(FEWEST_ROWS, NAMED_SHARE * rows):
        return True
    if count < TOKEN_SHARE * rows:
        return False
    if _ROW_NAME.search(name):
        return count >= FEWEST_ROWS
    sample = cells.sample()
    if len({re.sub(r"\d+", "0", text) for text in sample}) == 1:  # Customer 17, A-0042
        return count >= FEWEST_ROWS
    # Chinese and Japanese sentences have no spaces either.
    return count >= FEWEST_UNNAMED and all(" " not in text and text.isascii() for text in sample)


def is_whole(values: np.ndarray) -> bool:
    return np.array_equal(values, np.rint(values))
