"""Numbers as people write them: 1.234,5 and $56.7M and (12%) and 36 months."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from automl_bench.tables.columns.cells import Cells, Numeral

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿]|(?:USD|EUR|GBP|CHF|JPY|CNY|INR)\b)"
_WRITTEN = re.compile(
    rf"(?P<sign>[-+(]?) ?(?P<currency>{_CURRENCY})? ?(?P<inner>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?:[eE](?P<power>[-+]?\d{1,3}))?"
    r"(?P<scale>[kKMB]|bn)?"
    rf"(?: ?(?P<unit>{_CURRENCY}|%|°?[^\W\d_]{{1,12}}[23]?(?:/[^\W\d_]{{1,4}})?|°))??"
    r"(?P<close>[-)]?)"
)
_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AP])M)?", re.I)
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:[{mark}]\d*)?"
    )
    for mark, group in (".,", ",.")
}
_POWERS = {"": 0, "k": 3, "K": 3, "M": 6, "B": 9, "bn": 9}
_PUNCTUATION = str.maketrans("−–’", "--'")
_PLAIN_FRACTION = re.compile(r"-?\d+\.(?:\d\d?|\d{4,})")
_ZERO_PADDED = re.compile(r"0\d{2,}")
CLOCK_UNIT = "h:mm"


class Amount(NamedTuple):
    value: float
    unit: str = ""


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray  # one per text; NaN where it is not a number in this unit
    decimal: str
    unit: str
    guessed: bool  # the other decimal mark would give other values, and the column does not tell


def parse_numbers(cells: Cells, usual_mark: str, unit: str | None = None) -> Numbers:
    """Read each text with the column's own decimal mark if it shows one, and in its commonest unit."""
    sample = cells.sample()
    shown = decimal_mark(sample)
    mark = shown or usual_mark
    values = np.full(len(cells.texts), np.nan)
    if mark == ".":
        values[:] = pd.to_numeric(cells.texts, errors="coerce")
    rest = np.flatnonzero(np.isnan(values))
    amounts = [read_amount(text, mark) for text in cells.texts[rest]]
    if not unit:
        units = Counter(amount.unit for amount in amounts if amount and amount.unit)
        unit = max(units, key=units.__getitem__, default="")
    values[rest] = [amount.value if amount and amount.unit in ("", unit) else np.nan for amount in amounts]
    return Numbers(values, mark, unit, guessed=not shown and any(map(is_ambiguous, sample)))


def read_amount(text: str, mark: str) -> Amount | None:
    if isinstance(text, Numeral):
        return Amount(float(text))
    if clock := _CLOCK.fullmatch(text):
        *parts, half = clock.groups("")
        hours = sum(float(part or 0) / 60**at for at, part in enumerate(parts))
        return Amount(hours % 12 + 12 * (half in "pP") if half else hours, CLOCK_UNIT)
    if not (match := _match(text)) or not _DIGITS[mark].fullmatch(match["digits"]):
        return None
    signs = match["sign"] + match["inner"] + match["close"]
    if signs not in {"", "+", "-", "()"}:
        return None
    scale, unit = match["scale"] or "", match["unit"] or ""
    if scale and unit.isalnum() and not match["currency"]:  # the k of kg, the M of MB
        scale, unit = "", scale + unit
    digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
    value = float(f"{digits}e{int(match['power'] or 0) + _POWERS[scale]}")
    singular = unit.removesuffix("s") if len(unit) > 3 else unit
    return Amount(-value if signs in {"-", "()"} else value, (match["currency"] or "") + singular)


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark that most texts need, among those that can be read only one way."""
    votes = Counter(marks[0] for marks in map(_possible_marks, texts) if len(marks) == 1)
    return max(votes, key=votes.__getitem__, default=None)


def is_number(text: str) -> bool:
    return bool(_possible_marks(text) or _CLOCK.fullmatch(text)) or text.lstrip("+-").lower() == "inf"


def is_ambiguous(text: str) -> bool:
    return len(_possible_marks(text)) == 2 and read_amount(text, ".") != read_amount(text, ",")


def is_code(text: str) -> bool:
    """Whether leading zeros show that these digits are a label, such as a postcode."""
    return bool(_ZERO_PADDED.fullmatch(text))


def _possible_marks(text: str) -> str:
    if isinstance(text, Numeral) or text.isdecimal():
        return ".,"
    if _PLAIN_FRACTION.fullmatch(text):  # by far the commonest case
        return "."
    if not (match := _match(text)):
        return ""
    marks = "".join(mark for mark, digits in _DIGITS.items() if digits.fullmatch(match["digits"]))
    english = match["currency"] in {"$", "£"} and not match["digits"].isdecimal()
    return "." if english and "." in marks else marks


def _match(text: str) -> re.Match[str] | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)
    return _WRITTEN.fullmatch(text) if len(text) < 60 else None
