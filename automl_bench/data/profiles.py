"""Each column's statistics in training, and the bounds of a regression target."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from automl_bench.data.problem import Column, Problem, Profile

SAMPLE_ROWS = 2_000
QUANTILES = np.linspace(0, 1, 21)
FEW_VALUES = 20
# A value is an outlier if it lies this many times the training range outside it: more for a long-tailed column.
REACH = (5, 20)
CALENDAR_REACH = 100  # the same, above the range, for a column that counts years or periods
DATE_REACH_DAYS = 50 * 365
TREND_CORRELATION = 0.7  # the rank correlation with the column of `--order-by`
LARGEST = 1e300
SKEWED = 2
CROWDED = 0.4  # a target whose median is below this share of its maximum is bounded by zero
PILED = 0.01  # a value at the end of the range is a bound if this share of the rows have it
_CALENDAR_NAME = re.compile(
    r"(?i)(?:^|[\W_])(?:year|yr|quarter|month|mnth|week|day|date|time|timestamp|period|step|t)"
    r"(?:[\W_]?(?:of[\W_]?year|number|num|no|index|idx|id))?$"
)
_RATE_NAME = re.compile(r"(?i)per[\W_]|[a-z][\W_]time$")  # hours per week, response time


def with_profiles(problem: Problem) -> Problem:
    """The problem with a `Profile` on each of its columns."""
    rows = sample_positions(len(problem.y))
    times = None if problem.order is None else problem.order[rows]

    def profiled(column: Column, values: np.ndarray) -> Column:
        return replace(column, profile=_profile(column, values, rows, times))

    columns = tuple(map(profiled, problem.features.columns, problem.features.values.T))
    features = replace(problem.features, columns=columns)
    return replace(problem, target=profiled(problem.target, problem.y), features=features)


def sample_positions(rows: int) -> np.ndarray:
    """A random sample of row positions. A fixed step could coincide with a cycle in the table."""
    if rows <= SAMPLE_ROWS:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).integers(rows, size=SAMPLE_ROWS))


def midranks(values: Sequence[float] | np.ndarray) -> np.ndarray:
    """Ranks from 0, where ties share the mean of theirs. SciPy's `rankdata` is slow to import."""
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts + 1) / 2)[positions]


def centered_ranks(values: np.ndarray) -> np.ndarray:
    ranks = np.searchsorted(np.sort(values), values)
    return ranks - ranks.mean()


def is_skewed(y: np.ndarray) -> bool:
    """Whether the values reach much further above their median than below it."""
    low, middle, high = np.quantile(y[sample_positions(len(y))], [0.02, 0.5, 0.98])
    return bool(high - middle > SKEWED * (middle - low))


def target_bounds(y: np.ndarray) -> tuple[float | None, float | None]:
    """Lower and upper bounds: 0 for targets that are skewed towards it, and 1 or 100 for shares that reach it.

    Other targets have none, since a temperature or a trend may well cross zero.
    """
    low, high, sample = y.min(), y.max(), y[sample_positions(len(y))]
    if low < 0:
        return None, None

    def piled(end: float) -> bool:
        return int(np.count_nonzero(sample == end)) >= max(2, PILED * len(sample))

    median = np.median(sample)
    share = 1 - PILED <= high <= 1
    floor = share or piled(0) or median < CROWDED * high
    return 0.0 if floor else None, 1.0 if share else 100.0 if high == 100 and piled(100) else None


def _profile(column: Column, values: np.ndarray, rows: np.ndarray, times: np.ndarray | None) -> Profile:
    is_missing = np.isnan(values)
    profile = Profile(len(values), int(np.count_nonzero(is_missing)))
    if profile.missing == profile.rows or column.kind == "text":
        return profile
    present = ~is_missing[rows]
    sample = values[rows][present] if present.any() else values[~is_missing]
    ordered = np.sort(sample)
    nonzero, middle = ordered[ordered != 0], float(ordered[len(ordered) // 2])
    quantiles = nonzero[np.rint(QUANTILES * (len(nonzero) - 1)).astype(int)] if len(nonzero) else nonzero
    share = np.count_nonzero(ordered == middle) / len(ordered)
    zeros, majority = 1 - len(nonzero) / len(sample), (middle, float(share)) if share > 0.5 else None
    profile = replace(profile, zeros=zeros, quantiles=tuple(quantiles.tolist()), majority=majority)
    if column.levels:
        counts = np.bincount((values[~is_missing] if profile.missing else values).astype(np.intp))
        return replace(profile, singletons=int(np.count_nonzero(counts == 1)))

    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    span = min(high - low, LARGEST) or abs(high) or 1
    bulk = float(quantiles[-2]) - float(quantiles[1]) if profile.zeros < 0.5 else 0
    below = above = span * (min(max(REACH[0] / 2 * span / bulk, REACH[0]), REACH[1]) if bulk else REACH[1])
    calendar = column.kind == "date" or _is_calendar(column.name, sample, low, high)
    if calendar or _rises_evenly(values[:SAMPLE_ROWS]):
        trend, above = 1, max(above, DATE_REACH_DAYS if column.kind == "date" else CALENDAR_REACH * span)
    elif trend := (0 if times is None else _direction(sample, times[present])):
        below = above = span * REACH[1]
    continuous = bool(np.count_nonzero(nonzero[1:] != nonzero[:-1]) >= FEW_VALUES)
    reach = (min(below, LARGEST), min(above, LARGEST))
    return replace(profile, low=low, high=high, reach=reach, continuous=continuous, trend=trend)


def _is_calendar(name: str, sample: np.ndarray, low: float, high: float) -> bool:
    """Whether the numbers are years, or count periods or seconds since 1970."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    if _CALENDAR_NAME.search(name) and not _RATE_NAME.search(name):
        return True
    spans = ((1900, 2100), (9e8, 3e9), (9e11, 3e12))
    return any(first <= low and high <= last for first, last in spans) and not (sample % 1).any()


def _rises_evenly(values: np.ndarray) -> bool:
    """Whether the values rise row by row in equal steps, like a time index and unlike merely sorted values."""
    if not values[0] < values[-1] < LARGEST or not (values[1:] >= values[:-1]).all():
        return False
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < FEW_VALUES:
        return False
    steps = np.diff(distinct)
    return bool(np.allclose(steps, steps[0], rtol=0.01, atol=0) and np.ptp(counts[1:-1]) <= 1)


def _direction(sample: np.ndarray, times: np.ndarray) -> int:
    """1 or -1 if the sample rises or falls with `times`, by rank correlation, and otherwise 0."""
    if len(sample) != len(times) or len(sample) < FEW_VALUES:
        return 0
    first, second = centered_ranks(sample), centered_ranks(times)
    follows = abs(first @ second) > TREND_CORRELATION * np.sqrt((first @ first) * (second @ second))
    return int(np.sign(first @ second)) if follows else 0
