"""Dates in the usual spellings, as days since 1970 in UTC."""

import re
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from automl_bench.contract import InputError

_TIME = (
    r"(?P<time>(?:,? |T)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?"
)
_MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
)
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"[12]\d{3}"
_YEAR_FIRST = re.compile(
    rf"{_YEAR}(?:([-/.])\d\d?\1\d\d?{_TIME}|[-/](?:0[1-9]|1[0-2])|\d{{4}}T\d{{6}}Z?)", re.I
)
_CJK = re.compile(rf"({_YEAR}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]{_TIME}")
# 1.2.10 is a version, so with dots a short year needs a padded day and month.
_YEAR_LAST = re.compile(
    rf"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)(\d\d?)([-/.])(\d\d?)\2({_YEAR}|\d\d){_TIME}", re.I
)
_NAMED = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:(?:{_DAY}[- /]{_MONTH}|{_MONTH}[- ]{_DAY}),?[- /](?:{_YEAR}|\d\d)|{_MONTH}[- ]{_YEAR})"
    + _TIME,
    re.I,
)
HEAD_ROWS = 20
CENTURY_TURNS = 69  # as in POSIX: 68 is 2068, and 69 is 1969
SERIAL_OF_1970 = 25_569  # spreadsheets count days from 1900
_DAY_NUMBERS = [(10_000, 80_000), (1900_01_01, 2100_12_31)]
# Common enough to be worth a try before pandas' "mixed", which is a hundred times slower.
_FORMATS = [
    "ISO8601",
    "%Y-%m-%d %I:%M:%S %p",
    "%Y-%m-%d %I:%M %p",
    "%d %b %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "mixed",
]
_DATE_NAME = re.compile(r"(?i:(?<![a-z])date(?![a-z]))|[a-z]Date$")
_COMPACT = re.compile(r"\d{8}|[12]\d{3}")
_SERIAL = re.compile(r"\d{5}(\.\d+)?")


def is_date(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_YEAR_FIRST, _YEAR_LAST, _NAMED, _CJK))


def are_numbered_days(name: str, values: np.ndarray) -> bool:
    """Whether a column called a date holds 20240131, or 45322 as a spreadsheet counts that day."""
    if not _DATE_NAME.search(name) or np.isnan(values).all():
        return False
    return any(low <= np.nanmin(values) and np.nanmax(values) <= high for low, high in _DAY_NUMBERS)


def needs_order(texts: Iterable[str]) -> bool:
    """Whether any date is written like 01/02/2024."""
    return any(map(_YEAR_LAST.fullmatch, texts))


def shown_day_first(texts: Iterable[str]) -> bool | None:
    """Whether the day comes first, if some day above 12 tells."""
    votes = sum(
        (int(match[1]) > 12) - (int(match[3]) > 12) for match in map(_YEAR_LAST.fullmatch, texts) if match
    )
    return votes > 0 if votes else None


def likely_day_first(texts: Iterable[str]) -> bool:
    """A guess where no day is above 12: dots are European, and monthly figures fall on the first."""
    matches = [match for match in map(_YEAR_LAST.fullmatch, texts) if match]
    return all(match[2] == "." for match in matches) or all(int(match[1]) == 1 for match in matches)


def parse_dates(texts: np.ndarray, day_first: bool | None, date_format: str | None = None) -> np.ndarray:
    """Days for each text, or NaN. Each attempt sees only the texts that are still unread."""
    try:
        days = _days(texts, date_format) if date_format else np.full(len(texts), np.nan)
    except (ValueError, re.error) as error:
        raise InputError(f"Bad date format {date_format!r}: {error}") from None
    unread = np.flatnonzero(np.isnan(days))
    days[unread] = [
        float(text) - SERIAL_OF_1970 if _SERIAL.fullmatch(text) else np.nan for text in texts[unread]
    ]
    spelled = np.array([_year_first(text, day_first) for text in texts], object)
    for attempt in _FORMATS:
        if len(unread := np.flatnonzero(np.isnan(days) & (spelled != ""))):
            days[unread] = _days(spelled[unread], attempt)
    return days


def stored_dates(series: pd.Series) -> np.ndarray | None:
    """The column as days, if its type says that it holds dates or it is nothing but ISO timestamps."""
    if series.dtype.kind == "M":
        return _days(series, None)
    head = series.iloc[:HEAD_ROWS].tolist()
    # Timestamps seldom repeat, so finding the distinct ones first would cost more than it saves.
    if head and all(isinstance(cell, str) and ":" in cell and _YEAR_FIRST.fullmatch(cell) for cell in head):
        days = _days(series, "ISO8601")
        return None if np.isnan(days).any() else days
    return None


def date_text(days: float) -> str:
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00").replace("T", " ")


def _year_first(text: str, day_first: bool | None) -> str:
    """The date in a spelling that leaves no doubt about its order, or nothing if it is not one."""
    if match := _CJK.fullmatch(text):
        return "{}-{}-{}{}".format(*match.groups(""))
    if not (match := _YEAR_LAST.fullmatch(text)):
        return text if is_date(text) or _COMPACT.fullmatch(text) else ""
    first, _, second, year, time = match.groups("")
    day, month = (first, second) if day_first else (second, first)
    century = "" if len(year) == 4 else "20" if int(year) < CENTURY_TURNS else "19"
    return f"{century}{year}-{month}-{day}{time}" if int(month) <= 12 else ""


def _days(values: Any, date_format: str | None) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        moments = pd.to_datetime(values, format=date_format, errors="coerce", utc=True, cache=False)
    return (pd.DatetimeIndex(moments).tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(
        1, "D"
    )
