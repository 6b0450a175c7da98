"""A column of dates as days since 1970 in UTC, and what the column shows about how it is written."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from automl_bench.contract import InputError
from automl_bench.data.columns.cells import cell_text
from automl_bench.data.columns.date_spellings import SEASON, YEAR_FIRST, YEAR_LAST, is_season, year_first

HEAD_ROWS = 20
SEASONS = "%Y-%y"  # the format of 2023-24, which strptime would read as 2024
SERIAL_OF_1970 = 25_569  # spreadsheets count days from 1900
DAYS_IN_ANY_MONTH = 28
_DAY_NUMBERS = [(10_000, 80_000), (1900_01_01, 2100_12_31)]
# Common enough to be worth a try before pandas' "mixed", which is a hundred times slower.
_FORMATS = ["ISO8601", "%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p", "mixed"]
_DATE_NAME = re.compile(r"(?i:(?<![a-z])date(?![a-z]))|[a-z]Date$")
_MONTH_NAME = re.compile(r"(?i)(?<![a-z])(?:month|period)$")
_YEAR_AT_END = re.compile(r"([0-3]?\d)([0-3]\d)((?:19|20)\d\d)")  # 19 or 20 is never the month of 20240131
_MONTH_POINT_YEAR = re.compile(r"(0?[1-9]|1[0-2])\.((?:19|20)\d\d?)")
_COMPACT = re.compile(r"\d{8}|[12]\d{3}")
_COUNTED = re.compile(r"(?P<days>\d{5}(?:\.\d+)?)|(?P<seconds>\d{9,10})|(?P<milliseconds>-?\d{11,13})")
_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?(?:(?:GMT|UTC)?[-+](\d\d(?::?\d\d)?)|Z|GMT|UTC)")
_ISO_TIMESTAMP = re.compile(r"[\d-]{10}[T ]\d\d:.*")


def are_numeric_dates(name: str, values: np.ndarray) -> bool:
    """Whether a column called a date holds 20240131, 31012024, 1.2024, or 45322 as a spreadsheet counts that day."""
    if not (_DATE_NAME.search(name) or _MONTH_NAME.search(name)) or np.isnan(values).all():
        return False
    if all(with_separators(cell_text(value)) for value in values[~np.isnan(values)][:HEAD_ROWS]):
        return True
    low, high = np.nanmin(values), np.nanmax(values)
    in_range = any(first <= low and high <= last for first, last in _DAY_NUMBERS)
    return in_range and bool(_DATE_NAME.search(name))


def with_separators(text: str) -> str | None:
    """31012024 as 31/01/2024 and 1.2024 as 1/2024, allowing for the zeros that a number loses."""
    if match := _YEAR_AT_END.fullmatch(text):
        return "/".join(match.groups())
    match = _MONTH_POINT_YEAR.fullmatch(text)
    return f"{match[1]}/{match[2]:0<4}" if match else None


def order_votes(texts: Iterable[str]) -> Counter[bool | None]:
    """How many dates like 01/02/2024 can only be day-first (True), only month-first (False), or either (None)."""
    matches = filter(None, map(YEAR_LAST.fullmatch, texts))
    fields = ((int(match["first"]), int(match["second"])) for match in matches)
    return Counter(first > 12 if max(first, second) > 12 else None for first, second in fields)


def voted_day_first(votes: Counter[bool | None]) -> bool | None:
    return None if votes[True] == votes[False] else votes[True] > votes[False]


def likely_day_first(texts: Iterable[str]) -> bool:
    """A guess where no day is above 12: dots are European, and monthly figures fall on the first."""
    matches = [match for match in map(YEAR_LAST.fullmatch, texts) if match]
    dotted = all("." in match["mark"] for match in matches)
    return dotted or all(int(match["first"]) == 1 for match in matches)


def infer_format(texts: np.ndarray) -> str | None:
    """A format that only the whole column can show: seasons like 2023-24, or 24-01-31 with the year first."""
    if len(texts) and all(map(is_season, texts)):
        return SEASONS
    if not (date_format := _short_year_first_format(texts)):
        return None
    firsts, months, lasts = ({text[at : at + 2] for text in texts} for at in (0, 3, 6))
    days_last = max(lasts) <= "31" and min(lasts) > "00" and len(months) > 1 and max(months) <= "12"
    years_first = max(firsts) > "31" or len(firsts) < DAYS_IN_ANY_MONTH <= len(lasts)
    return date_format if days_last and years_first else None


def parse_dates(
    texts: np.ndarray, day_first: bool | None, date_format: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Days for each text, or NaN; and which have a two-digit year, whose century is yet to be set."""
    days = _by_format(texts, date_format)
    short = ~np.isnan(days) & (date_format != SEASONS and "%y" in (date_format or ""))
    spelled = np.full(len(texts), "", object)
    for at in np.flatnonzero(np.isnan(days)).tolist():
        text = texts[at]
        if counted := _COUNTED.fullmatch(text):
            per_day = 86_400 if counted["seconds"] else 86_400_000
            days[at] = float(text) - SERIAL_OF_1970 if counted["days"] else float(text) / per_day
        elif _COMPACT.fullmatch(text):
            spelled[at] = text
        else:
            spelled[at], short[at] = year_first(text, day_first)
    for attempt in _FORMATS:  # each sees only the texts that are still unread
        if len(unread := np.flatnonzero(np.isnan(days) & (spelled != ""))):
            days[unread] = _days(spelled[unread], attempt)
    return days, short & ~np.isnan(days)


def year_first_fits(texts: np.ndarray, low: float, high: float) -> str | None:
    """The year-first format for new dates like 23-03-15, if only that puts them near the training range."""
    if not (date_format := _short_year_first_format(texts)):
        return None
    margin = max(high - low, 366)

    def near(days: np.ndarray) -> bool:
        return bool(((days >= low - margin) & (days <= high + margin)).all())

    return date_format if near(_days(texts, date_format)) and not near(parse_dates(texts, None)[0]) else None


def first_offsets(series: pd.Series) -> list[bool | None]:
    """For each of its first times, whether its zone differs from UTC, or None if it has no offset."""
    matches = (_OFFSET.search(str(cell)) for cell in series.iloc[:HEAD_ROWS].dropna() if ":" in str(cell))
    return [bool((match[1] or "").strip("0:")) if match else None for match in matches]


def stored_dates(series: pd.Series) -> np.ndarray | None:
    """The column as days, if its type says that it holds dates or it is nothing but ISO timestamps."""
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.start_time
    if series.dtype.kind == "M":
        return _days(series, None)
    head = series.iloc[:HEAD_ROWS].tolist()
    # Timestamps seldom repeat, so finding the distinct ones first would cost more than it saves.
    timestamps = (isinstance(cell, str) and _ISO_TIMESTAMP.fullmatch(cell) for cell in head)
    if head and all(timestamps) and all(map(YEAR_FIRST.fullmatch, head)):
        days = _days(series, "ISO8601")
        return None if np.isnan(days).any() else days
    return None


def date_text(days: float) -> str:
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00").replace("T", " ")


def _short_year_first_format(texts: np.ndarray) -> str | None:
    """The format that reads the year first, if every text is three pairs of digits such as 24-01-31."""
    fits = len(texts) and all(len(text) == 8 and YEAR_LAST.fullmatch(text) for text in texts)
    return texts[0][2].join(["%y", "%m", "%d"]) if fits else None


def _by_format(texts: np.ndarray, date_format: str | None) -> np.ndarray:
    if date_format == SEASONS:
        return _days([match and match["year"] for match in map(SEASON.fullmatch, texts)], "%Y")
    try:
        return _days(texts, date_format) if date_format else np.full(len(texts), np.nan)
    except (ValueError, re.error) as error:
        raise InputError(f"Bad date format {date_format!r}: {error}") from None


def _days(values: Any, date_format: str | None) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(values, format=date_format, errors="coerce", utc=True, cache=False)
    utc = pd.DatetimeIndex(times).tz_localize(None).to_numpy()
    return (utc - np.datetime64(0, "s")) / np.timedelta64(1, "D")
