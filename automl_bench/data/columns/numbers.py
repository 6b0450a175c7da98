"""Numbers as people write them: 1.234,5 and $56.7M and (12%) and 36 months."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from automl_bench.data.columns.cells import Numeral
from automl_bench.data.columns.durations import read_duration
from automl_bench.data.columns.units import Amount

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿]|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|Rp|Rs|RM|kr)(?![^\W\d])\.?)"
_POWERS = {"": 0, "k": 3, "K": 3, "M": 6, "B": 9, "bn": 9, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8}
_POWER_WORDS = {"thousand": 3, "lakh": 5, "million": 6, "mn": 6, "mio": 6, "crore": 7, "billion": 9, "bn": 9}
_MONEY_POWERS = {"m": 6, "mm": 6, "b": 9}  # only beside a currency
_WRITTEN = re.compile(
    rf"(?P<sign>[-+(]?) ?(?P<currency>{_CURRENCY})? ?(?P<inner>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?:[eE](?P<power>[-+]?\d{1,3})|,--?)?"
    rf"(?P<scale>{'|'.join(filter(None, _POWERS))})?"
    rf"(?: ?(?P<unit>{_CURRENCY}|%|°?[^\W\d_]{{1,12}}[23]?(?:/[^\W\d_]{{1,4}})?|°))??"
    r"(?P<close>[-)]?)"
)
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY}) ?-|- ?({_CURRENCY})")
_DIGITS = {
    # The last alternative is India's 1,25,000.
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d*)?"),
}
_PUNCTUATION = str.maketrans("−–’", "--'")
OTHER_MARK = {".": ",", ",": "."}
_PLAIN_FRACTION = re.compile(r"-?\d+\.(?:\d\d?|\d{4,})")
_ZERO_PADDED = re.compile(r"0\d{2,}")


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray  # one per text; NaN where it is not a number
    units: dict[str, list[int]]  # the positions of the texts that are written with each unit


def parse_numbers(texts: np.ndarray, mark: str) -> Numbers:
    values = np.full(len(texts), np.nan)
    if mark == ".":
        values[:] = pd.to_numeric(texts, errors="coerce")
    units: dict[str, list[int]] = {}
    for at in np.flatnonzero(np.isnan(values)).tolist():
        if amount := read_amount(texts[at], mark):
            values[at] = amount.value
            if amount.unit:
                units.setdefault(amount.unit, []).append(at)
    return Numbers(values, units)


def read_amount(text: str, mark: str) -> Amount | None:
    """The decimal `mark` decides only where the text could be read with either."""
    if isinstance(text, Numeral):
        return Amount(float(text))
    if not (match := _match(text)):
        zero = _ACCOUNTING_ZERO.fullmatch(text)
        return Amount(0, zero[1] or zero[2]) if zero else read_duration(text)
    if not _DIGITS[mark].fullmatch(match["digits"]):
        mark = OTHER_MARK[mark]
        if not _DIGITS[mark].fullmatch(match["digits"]):
            return None
    if (match["unit"] or "").lower() in ("am", "pm") and (clock := read_duration(text)):
        return clock
    signs = match["sign"] + match["inner"] + match["close"]
    if signs not in {"", "+", "-", "()"}:
        return None
    scale, unit = match["scale"] or "", match["unit"] or ""
    if scale.isascii() and unit.isalnum() and not match["currency"]:  # the k of kg, the M of MB
        scale, unit = "", scale + unit
    power, word = _POWERS[scale] + int(match["power"] or 0), unit.lower().removesuffix("s")
    if word in (words := _POWER_WORDS | _MONEY_POWERS if match["currency"] else _POWER_WORDS):
        power, unit = power + words[word], ""
    digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
    value = float(f"{digits}e{power}")
    singular = unit.removesuffix("s") if len(unit) > 3 else unit
    return Amount(-value if signs in {"-", "()"} else value, (match["currency"] or "") + singular)


def mark_votes(texts: Iterable[str]) -> Counter[str]:
    """For each decimal mark, how many texts can be read with it alone."""
    return Counter(marks for marks in map(_possible_marks, texts) if len(marks) == 1)


def decimal_mark(texts: Iterable[str]) -> str | None:
    votes = mark_votes(texts)
    return max(votes, key=votes.__getitem__, default=None)


def is_number(text: str) -> bool:
    infinite = text.lstrip("+-").lower() == "inf"
    return bool(_possible_marks(text) or read_duration(text) or _ACCOUNTING_ZERO.fullmatch(text) or infinite)


def is_ambiguous(text: str) -> bool:
    return len(_possible_marks(text)) == 2 and read_amount(text, ".") != read_amount(text, ",")


def is_zero_padded(text: str) -> bool:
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
