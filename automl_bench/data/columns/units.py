"""What is written beside a number, and converting between units that measure the same thing."""

import math
from typing import NamedTuple

SECONDS, PERCENT = "s", "%"
FRACTION = "100%"  # 0.12, which a sheet shows as 12%
CLOCK, STOPWATCH = "h:mm", "m:ss"  # 10:30 as hours, or as minutes
COUNT = "1"  # the unit of a column with values like 500k, in which m means million and not metres

_DAY = 86_400
_TIME_NAMES = {
    0.001: "milliseconds ms",
    1: "seconds second secs sec s 秒",
    60: f"minutes minute mins min m {STOPWATCH} 分 分钟",
    3_600: f"hours hour hrs hr h {CLOCK} 小时 時間",
    _DAY: "days day d 天",
    7 * _DAY: "weeks week wks wk w",
    30.4375 * _DAY: "months month mths mth mos mo",
    365.25 * _DAY: "years year yrs yr y",
}
SECONDS_IN = {name: seconds for seconds, names in _TIME_NAMES.items() for name in names.split()}
_POINTS_IN = {PERCENT: 1, FRACTION: 100}
MULTIPLES = {COUNT: 1, "m": 1e6, "b": 1e9, "g": 1e9, "t": 1e12}
_CURRENCY_SIGNS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "inr": "₹"}
_SYNONYMS = _CURRENCY_SIGNS | {"lbs": "lb", "kgs": "kg", "kms": "km"}


class Amount(NamedTuple):
    value: float
    unit: str = ""


def ratio(unit: str, wanted: str) -> float:
    """How many of `wanted` make one `unit`, or NaN if they measure different things."""
    unit, wanted = (_SYNONYMS.get(name.casefold(), name.casefold()) for name in (unit, wanted))
    if SECONDS_IN.get(wanted if unit == "m" else unit if wanted == "m" else "", 0) >= SECONDS_IN["month"]:
        unit, wanted = ("month" if name == "m" else name for name in (unit, wanted))  # 36m among years
    for sizes in (SECONDS_IN, _POINTS_IN, MULTIPLES if wanted == COUNT else {}):
        if unit in sizes and wanted in sizes:
            return sizes[unit] / sizes[wanted]
    return 1 if unit == wanted else math.nan


def time_name(unit: str) -> str | None:
    """A unit of time in full, such as `minutes`."""
    seconds = SECONDS_IN.get(unit.casefold())
    return _TIME_NAMES[seconds].split()[0] if seconds else None
