"""Checking a column of new rows against its `Profile`.

Unreadable cells and outliers are reported however few they are. A change in the distribution is reported only if
it is statistically significant.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from automl_bench.data.columns.dates import date_text
from automl_bench.data.columns.missing import is_nines
from automl_bench.data.columns.reading import Reading
from automl_bench.data.problem import Column, Profile
from automl_bench.data.profiles import QUANTILES, sample_positions
from automl_bench.data.wording import counted

SIGNIFICANCE = 1e-5
NOTABLE_RISE = 0.1  # in the share of missing values, or of values outside the training range
LARGE_SHIFT = 0.5  # Kuiper's distance between two distributions, from 0 to 1
SHIFT_ERRORS = 3  # standard errors of that distance
OVERLAP = 0.5  # ranges that overlap by more than this share do not suggest another unit
MIN_VALUES = 10
TREND_RANGES = 10  # how many training ranges a trend may advance before it counts as extrapolation
# A column is unusable if this share of its cells are missing or unknown, in a batch of at least this many rows.
NEARLY_ALL = 0.95
MIN_TO_REFUSE = 20


@dataclass(frozen=True)
class Finding:
    text: str
    unusable: bool = False


def check_column(reading: Reading, trained: Column) -> Finding | None:
    """The most serious way in which the column differs from training, if there is one."""
    profile, values, name = trained.profile, reading.values, trained.name
    assert profile is not None
    rows, non_missing = len(values), reading.non_missing
    unknown = 0 if trained.kind == "text" else int(np.count_nonzero(_unknown_cells(values, trained)))
    unreadable, missing = reading.column.unreadable, rows - non_missing
    of_rows, missing_share = f"of {counted(rows, 'row')}", profile.missing / profile.rows

    def more_often(count: int, trained_count: int) -> bool:
        return _exceeds(count, rows, trained_count, profile.rows)

    if unreadable and (not trained.unreadable or more_often(unreadable, trained.unreadable)):
        text = " ".join(reading.unreadable_warnings)
    elif unknown and not trained.levels:
        text = (
            f"{name!r} is far outside its training range, {_range(trained)}, in {unknown:,} {of_rows}, from data "
            f"row {_unknown_cells(values, trained).argmax() + 1:,}; the nearest end of that range is used instead."
        )
    elif unknown and _many_new_labels(unknown, non_missing, profile):
        text = f"{name!r} has a value that training never saw in {unknown:,} {of_rows}, taken as missing."
    elif missing / max(rows, 1) - missing_share >= NOTABLE_RISE and more_often(missing, profile.missing):
        text = f"{name!r} is empty in {missing:,} {of_rows}, against {missing_share:.0%} in training."
    else:
        warning = _new_missing_code(values, trained, profile) or _shift(values, trained, profile)
        return Finding(warning) if warning else None
    lost = unknown + missing
    nearly_all = rows >= MIN_TO_REFUSE and lost >= NEARLY_ALL * rows
    return Finding(text, nearly_all and more_often(lost, profile.missing + profile.singletons))


def _unknown_cells(values: np.ndarray, trained: Column) -> np.ndarray:
    """A mask of the labels that training never saw, or of the numbers and dates that are outliers."""
    profile = trained.profile
    if trained.kind not in ("number", "date"):
        return values >= len(trained.levels)
    if not profile or not profile.reach:
        return np.zeros(len(values), bool)
    return (values < profile.low - profile.reach[0]) | (values > profile.high + profile.reach[1])


def extrapolated(values: np.ndarray, trained: Column) -> np.ndarray:
    """A mask of the values more than one training range outside that range, or ten in a trend's direction."""
    profile = trained.profile
    if not profile or not profile.reach:
        return np.zeros(len(values), bool)
    span = profile.high - profile.low
    below, above = (span * (TREND_RANGES if profile.trend == side else 1) for side in (-1, 1))
    return (values < profile.low - below) | (values > profile.high + above)


def typical_values(profile: Profile, count: int, random: np.random.Generator) -> np.ndarray:
    """Values drawn roughly as in training."""
    return np.where(random.random(count) < profile.zeros, 0, random.choice(profile.quantiles or (0,), count))


def _exceeds(count: int, rows: int, trained_count: int, trained_rows: int) -> bool:
    """A one-sided binomial test of `count` in `rows` against an upper bound on the rate in training."""
    rate = (trained_count + 2 * math.sqrt(trained_count) + 3) / max(trained_rows, 1)
    return count > 0 and rate < 1 and bdtrc(count - 1, rows, rate) < SIGNIFICANCE


def _many_new_labels(count: int, non_missing: int, profile: Profile) -> bool:
    trained = profile.rows - profile.missing
    closed = not profile.singletons and 50 * non_missing <= trained  # then even one new label is surprising
    return closed or _exceeds(count, non_missing, profile.singletons, trained)


def _new_missing_code(values: np.ndarray, trained: Column, profile: Profile) -> str | None:
    """A warning about values like -99, which may stand for a missing value and which training never had."""
    if trained.kind != "number" or not len(values):
        return None
    name, margin = trained.name, profile.high - profile.low
    for end in (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))):
        if abs(end) > 9 and is_nines(end) and not profile.low - margin <= end <= profile.high + margin:
            rows, advice = counted(int(np.sum(values == end)), "row"), f"give --missing {name}={end:g}"
            found = f"{name!r} is {end:g} in {rows}, outside its training range, {_range(trained)}"
            return f"{found}. If that means missing, {advice}."
    return None


def _shift(values: np.ndarray, trained: Column, profile: Profile) -> str | None:
    """A warning if a sample of the values suggests a change of unit or of coding."""
    name, sample = trained.name, values[sample_positions(len(values))]
    sample, trained_rows = np.sort(sample[~np.isnan(sample)]), profile.rows - profile.missing
    if len(sample) < 2 or not profile.quantiles or profile.trend:
        return None

    def rose(mask: np.ndarray, share: float, least: float) -> bool:
        """Whether the mask covers at least `least` more of the sample than its `share` in training."""
        count, expected = int(mask.sum()), round(share * trained_rows)
        return count / len(sample) - share >= least and _exceeds(count, len(sample), expected, trained_rows)

    def rows(mask: np.ndarray) -> str:
        return f"{np.count_nonzero(mask):,} of {counted(len(values), 'row')}"

    low, high = profile.low, profile.high
    if not trained.levels and rose((sample < low) | (sample > high), 2 / trained_rows, NOTABLE_RISE):
        outside = (values < low) | (values > high)
        return f"{name!r} is outside its training range, {_range(trained)}, in {rows(outside)}."
    if profile.majority and rose(sample != profile.majority[0], 1 - profile.majority[1], LARGE_SHIFT):
        usual, share = profile.majority
        return f"{name!r} has its usual value in {rows(values == usual)}, not {share:.0%}: check its coding."
    if not profile.continuous:
        return None
    middle, zeros = sample[len(sample) // 2] + 0.0, profile.zeros  # adding 0.0 turns -0.0 into 0.0
    share = zeros if middle == 0 else (1 - zeros) * profile.quantiles.count(middle) / len(QUANTILES)
    if len(sample) >= MIN_VALUES and rose(sample == middle, share, LARGE_SHIFT):
        return f"{name!r} is {middle:g} in {rows(values == middle)}, against {share:.0%} in training."
    return _moved(sample[sample != 0], name, profile, len(values))


def _moved(nonzero: np.ndarray, name: str, profile: Profile, rows: int) -> str | None:
    """A warning if the sorted, `nonzero` values are distributed far from those in training (Kuiper's test)."""
    if np.count_nonzero(np.diff(nonzero)) < MIN_VALUES:  # too few distinct values to show a distribution
        return None
    below = np.searchsorted(nonzero, profile.quantiles, "left") / len(nonzero)
    up_to = np.searchsorted(nonzero, profile.quantiles, "right") / len(nonzero)
    distance = (below - QUANTILES).max(initial=0) + (QUANTILES - up_to).max(initial=0)
    error = math.sqrt(1 / len(nonzero) + 1 / max((profile.rows - profile.missing) * (1 - profile.zeros), 1))
    low, high = np.quantile(nonzero, QUANTILES[[1, -2]])
    was_low, was_high = profile.quantiles[1], profile.quantiles[-2]
    overlaps = min(high, was_high) - max(low, was_low) > OVERLAP * (max(high, was_high) - min(low, was_low))
    if overlaps or distance < max(LARGE_SHIFT, SHIFT_ERRORS * error):
        return None
    now, before = f"{low:.4g} to {high:.4g}", f"{was_low:.4g} to {was_high:.4g}"
    return f"{name!r} is mostly {now} in these {rows:,} rows, against {before} in training: check its unit."


def _range(trained: Column) -> str:
    assert trained.profile is not None
    ends = (trained.profile.low, trained.profile.high)
    return " to ".join(date_text(end)[:10] if trained.kind == "date" else f"{end:.6g}" for end in ends)
