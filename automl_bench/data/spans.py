"""The spans of `--horizon` and `--gap`: a length of time for dates, or a plain number for a numeric order."""

import math
import re

import numpy as np
import pandas as pd

from automl_bench.contract import InputError
from automl_bench.data.columns.units import time_name
from automl_bench.data.problem import Column

_SPAN = re.compile(r"(\d+\.?\d*|\.\d+) ?([^\W\d]*)")
_MONTHS_IN = {"months": 1, "q": 3, "quarter": 3, "quarters": 3, "years": 12}
SECONDS_A_DAY = 86_400
EASTMOST = 13.5 / 24  # how long before UTC a day can begin
ROUNDING = 1e-6  # of the shortest step between two times


def ranks_back(times: np.ndarray, column: Column, flag: str, span: str, *, inclusive: bool) -> np.ndarray:
    """For each time, the rank of the first that is less than `span` before it or, if `inclusive`, just that much."""
    distinct, ranks = np.unique(times, return_inverse=True)
    if column.zoned:
        distinct = _as_local_days(distinct)
    earlier = _earlier(distinct, column, flag, span)
    slack = max(ROUNDING * np.diff(distinct).min(), 4 * np.spacing(np.abs(distinct).max()))
    return np.searchsorted(distinct, earlier - slack if inclusive else earlier + slack)[ranks]


def _as_local_days(times: np.ndarray) -> np.ndarray:
    """Dates that had a time zone are now in UTC, where daylight saving moves their midnight by an hour."""
    offset = (times[0] + EASTMOST) % 1 - EASTMOST
    days = np.rint(times - offset)
    return days if np.abs(times - offset - days).max() < 1.5 / 24 and np.diff(days).all() else times


def _earlier(times: np.ndarray, column: Column, flag: str, span: str) -> np.ndarray:
    if column.kind not in ("number", "date"):
        raise InputError(f"{flag} needs dates or numbers in {column.name!r}")
    match, dated = _SPAN.fullmatch(span.strip().lower()), column.kind == "date"
    count, unit = (float(match[1]), match[2]) if match else (math.nan, "")
    if count == 0 or (match and not unit and not dated):
        return times - count
    unit = "" if unit == "m" else time_name(unit) or unit  # minutes or months
    try:
        if dated and (months := count * _MONTHS_IN.get(unit, math.nan)).is_integer():
            dates = pd.to_datetime(np.rint(times * SECONDS_A_DAY), unit="s")
            ends = dates.is_month_end.all()  # a month before February 28 is then January 31
            step = pd.offsets.MonthEnd(int(months)) if ends else pd.DateOffset(months=months)
            return times - ((dates - (dates - step)) / pd.Timedelta(days=1)).to_numpy()
        if dated and time_name(unit) and unit not in _MONTHS_IN:
            return times - pd.Timedelta(**{unit: count}) / pd.Timedelta(days=1)
    except (ValueError, OverflowError):
        raise InputError(f"{flag} {span!r} reaches back too far") from None
    wanted = "a span such as 12h, 7d, 2w or 3 months" if dated else "a plain number, in that column's units"
    raise InputError(f"Bad {flag} {span!r} for {column.name!r}: give {wanted}")
