"""Times of day and lengths of time: 10:30, 4 pm, 2h 50m, 1 day, 18:36:00 and PT90M."""

import re
from collections.abc import Iterable

import pandas as pd

from automl_bench.data.columns.units import CLOCK, SECONDS, SECONDS_IN, Amount

_SIXTIETHS = r"(?::([0-5]\d(?:\.\d+)?))?"  # the minutes, or the seconds
_CLOCK = re.compile(rf"(?=.*[:m])(-?)(\d{{1,5}}){_SIXTIETHS}{_SIXTIETHS}(?: ?([ap])\.?m\.?)?", re.I)
_FRENCH_CLOCK = re.compile(r"(\d\d?) ?h ?([0-5]\d)")
_ISO_LENGTH = r"-?P(?=.)(?:\d+D)?(?:T(?:[\d.]+[HMS])+)?"
_AS_PANDAS_WRITES = re.compile(rf"-?\d+ days?,? \+?\d+:\d\d:\d\d(?:\.\d+)?|{_ISO_LENGTH}")
_AS_DOT_NET_WRITES = re.compile(r"^(\d+)\.(?=\d\d:\d\d:\d\d)")
_PART = re.compile(rf"(\d+(?:\.\d+)?) ?({'|'.join(sorted(SECONDS_IN, key=len, reverse=True))})\.?", re.I)
_PARTS = re.compile(rf"-?{_PART.pattern}(?:,? ?(?:and )?{_PART.pattern})+", re.I)
LONGEST = 60


def read_duration(text: str) -> Amount | None:
    """A clock's reading in hours, or a length in several units as seconds. `45 min` is a plain amount."""
    if len(text) > LONGEST:
        return None
    if clock := _CLOCK.fullmatch(text):
        sign, *parts, half = clock.groups("")
        hours = sum(float(part or 0) / 60**at for at, part in enumerate(parts))
        if half and hours >= 13 and not parts[1]:  # picometres, say
            return None
        return Amount(hours % 12 + 12 * (half in "pP") if half else -hours if sign else hours, CLOCK)
    if clock := _FRENCH_CLOCK.fullmatch(text):
        return Amount(int(clock[1]) + int(clock[2]) / 60, CLOCK)
    if _PARTS.fullmatch(text):
        counts, names = zip(*_PART.findall(text.casefold()), strict=True)
        sizes = [SECONDS_IN[name] for name in names]
        if sizes[0] == SECONDS_IN["y"]:  # the m of 2y 6m
            sizes = [SECONDS_IN["mo"] if size == SECONDS_IN["m"] else size for size in sizes]
        seconds = sum(float(count) * size for count, size in zip(counts, sizes, strict=True))
        return Amount(-seconds if text[0] == "-" else seconds, SECONDS)
    text = _AS_DOT_NET_WRITES.sub(r"\1 days ", text)
    if _AS_PANDAS_WRITES.fullmatch(text) and pd.notna(length := pd.to_timedelta(text, errors="coerce")):
        return Amount(length.total_seconds(), SECONDS)
    return None


def shows_stopwatch(texts: Iterable[str]) -> bool:
    """Whether 59:30 is minutes and seconds: beside 1:02:15, or with a fraction as in 3:25.4."""
    clocks = [match for match in map(_CLOCK.fullmatch, texts) if match and match[3]]
    short = [match for match in clocks if not match[4]]
    past_a_day = any(int(match[2]) > 24 for match in short)
    return any("." in match[3] for match in short) or (past_a_day and len(short) < len(clocks))
