"""Two-digit years. A column puts them all in one span of a hundred years, known by its last year."""

import re
from datetime import date

import numpy as np

FURTHEST_AHEAD = 40  # years: a mortgage's end, say
BIRTH_NAME = re.compile(r"(?i)birth|born|(?<![a-z])dob(?![a-z])")


def years_of(days: np.ndarray | float) -> np.ndarray:
    return np.floor(days).astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 1970


def likely_last_year(name: str, short_years: np.ndarray, full_years: np.ndarray) -> int:
    """The end of the hundred years in which a column's two-digit years most likely fall.

    Births are in the past. Other years lie around those written in full, or else in the latest century in which
    they have begun and do not end too far ahead.
    """
    today = date.today().year
    if BIRTH_NAME.search(name):
        return today
    if len(full_years) > len(short_years):
        return last_year_around(full_years.min(), full_years.max())
    years = np.unique(short_years % 100)
    pauses = np.diff(years, append=years[0] + 100)
    length = 100 - int(pauses.max())
    latest = min(today + 1 + length, today + FURTHEST_AHEAD)  # the first year is next year at the latest
    end = latest - (latest - int(years[pauses.argmax()])) % 100
    return last_year_around(end - length, end)


def last_year_around(first: int, last: int) -> int:
    """The end of the hundred years that are centred on these, moved later if that would leave out `last`."""
    return int(max((first + last) // 2 + 50, min(last, first + 99)))


def moved_into_span(days: np.ndarray, last_year: int) -> np.ndarray:
    months = np.floor(days).astype("datetime64[D]").astype("datetime64[M]")
    moved = months + (last_year - years_of(days)) // 100 * np.timedelta64(1200, "M")
    return days + (moved.astype("datetime64[D]") - months.astype("datetime64[D]")).astype(int)
