"""Checking a column of new rows against its `Profile`.

A fault in one cell is always counted. What only many rows can show is said only if chance cannot explain it.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import bdtrc

from automl_bench.data.columns.dates import date_text
from automl_bench.data.columns.missing import is_nines
from automl_bench.data.columns.reading import Reading
from automl_bench.data.problem import Column, Profile
from automl_bench.data.profiles import QUANTILES, sample_positions
from automl_bench.data.wording import counted

CHANCE = 1e-5
NOTABLE_RISE = 0.1  # in the share of gaps, or of values outside the training range
LARGE_SHIFT = 0.5  # Kuiper's distance between two distributions, from 0 to 1
SHIFT_ERRORS = 3  # standard errors of that distance
OVERLAP = 0.5  # with more of their ranges in common, the rows are merely another mix
FEWEST_VALUES = 10
TREND_RANGES = 10  # how far a trend may move on before its predictions are in doubt
# A column is unusable if training saw nothing like this share of at least this many cells.
NEARLY_ALL = 0.95
FEWEST_TO_REFUSE = 20
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


@dataclass(frozen=True)
class Finding:
    text: str
    unusable: bool = False


def check_column(reading: Reading, trained: Column) -> Finding | None:
    """The gravest way in which the column differs from training, if there is one."""
    seen, values, name = trained.profile, reading.values, trained.name
    assert seen is not None
    rows, filled = len(values), reading.filled
    unknown = 0 if trained.kind == "text" else int(np.count_nonzero(unknown_cells(values, trained)))
    spoilt, gaps = reading.column.spoilt, rows - filled
    of_rows = f"of {counted(rows, 'row')}"
    if spoilt and (not trained.spoilt or _exceeds(spoilt, rows, trained.spoilt, seen.rows)):
        text = " ".join(reading.losses)
    elif unknown and not trained.levels:
        text = (
            f"{name!r} is far outside its training range, {_range(trained)}, in {unknown:,} {of_rows}, from data "
            f"row {unknown_cells(values, trained).argmax() + 1:,}; the nearest end of that range is used instead."
        )
    elif unknown and _many_new_labels(unknown, filled, seen):
        text = f"{name!r} has a value that training never saw in {unknown:,} {of_rows}, taken as missing."
    elif gaps / max(rows, 1) - seen.gaps / seen.rows >= NOTABLE_RISE and _exceeds(
        gaps, rows, seen.gaps, seen.rows
    ):
        text = f"{name!r} is empty in {gaps:,} {of_rows}, against {seen.gaps / seen.rows:.0%} in training."
    else:
        said = _codes(values, trained) or _shift(values, trained)
        return Finding(said) if said else None
    lost, expected = unknown + gaps, seen.gaps + seen.singletons
    wholly = rows >= FEWEST_TO_REFUSE and lost >= NEARLY_ALL * rows
    return Finding(text, wholly and _exceeds(lost, rows, expected, seen.rows))


def unknown_cells(values: np.ndarray, trained: Column) -> np.ndarray:
    """Marks the labels that training never saw, or the numbers and dates that are taken for faults."""
    seen = trained.profile
    if trained.kind not in ("number", "date"):
        return values >= len(trained.levels)
    if not seen or not seen.reach:
        return np.zeros(len(values), bool)
    return (values < seen.low - seen.reach[0]) | (values > seen.high + seen.reach[1])


def extrapolated(values: np.ndarray, trained: Column) -> np.ndarray:
    """Marks the values that lie more than the whole training range outside it, or ten in a trend's direction."""
    seen = trained.profile
    if not seen or not seen.reach:
        return np.zeros(len(values), bool)
    below, above = ((seen.high - seen.low) * (TREND_RANGES if seen.trend == side else 1) for side in (-1, 1))
    return (values < seen.low - below) | (values > seen.high + above)


def typical_values(seen: Profile, count: int, random: np.random.Generator) -> np.ndarray:
    """Values drawn roughly as in training."""
    return np.where(random.random(count) < seen.zeros, 0, random.choice(seen.quantiles or (0,), count))


def _exceeds(count: int, rows: int, trained_count: int, trained_rows: int) -> bool:
    """Whether `count` in `rows` is more than even the highest rate that training allows would give."""
    rate = (trained_count + 2 * math.sqrt(trained_count) + 3) / max(trained_rows, 1)
    return count > 0 and rate < 1 and bdtrc(count - 1, rows, rate) < CHANCE


def _many_new_labels(count: int, filled: int, seen: Profile) -> bool:
    trained = seen.rows - seen.gaps
    closed = not seen.singletons and 50 * filled <= trained  # so few rows should bring no new label at all
    return closed or _exceeds(count, filled, seen.singletons, trained)


def _codes(values: np.ndarray, trained: Column) -> str | None:
    """Values like -99 that training never had."""
    seen, name = trained.profile, trained.name
    if trained.kind != "number" or not seen or not len(values):
        return None
    margin = seen.high - seen.low
    for end in (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))):
        if abs(end) > 9 and is_nines(end) and not seen.low - margin <= end <= seen.high + margin:
            return (
                f"{name!r} is {end:g} in {counted(int(np.sum(values == end)), 'row')}, outside its training "
                f"range, {_range(trained)}. If that means missing, give --missing {name}={end:g}."
            )
    return None


def _shift(values: np.ndarray, trained: Column) -> str | None:
    """A change of unit or of coding, judged on a sample."""
    seen, name = trained.profile, trained.name
    assert seen is not None
    sample = values[sample_positions(len(values))]
    sample, trained_rows = np.sort(sample[~np.isnan(sample)]), seen.rows - seen.gaps
    if len(sample) < 2 or not seen.quantiles:
        return None

    def rose(count: int, share: float, least: float) -> bool:
        expected = round(share * trained_rows)
        return count / len(sample) - share >= least and _exceeds(count, len(sample), expected, trained_rows)

    def rows(marked: np.ndarray) -> str:
        return f"{np.count_nonzero(marked):,} of {counted(len(values), 'row')}"

    low, high = -np.inf if seen.trend else seen.low, np.inf if seen.trend else seen.high
    if not trained.levels and rose(
        int(np.sum((sample < low) | (sample > high))), 2 / trained_rows, NOTABLE_RISE
    ):
        outside = (values < low) | (values > high)
        return f"{name!r} is outside its training range, {_range(trained)}, in {rows(outside)}."
    if seen.trend:
        return None
    if seen.majority and rose(int(np.sum(sample != seen.majority[0])), 1 - seen.majority[1], LARGE_SHIFT):
        usual, share = seen.majority
        return f"{name!r} has its usual value in {rows(values == usual)}, not {share:.0%}: check its coding."
    if not seen.continuous:
        return None
    middle = sample[len(sample) // 2] + 0.0  # never -0
    share = seen.zeros if middle == 0 else (1 - seen.zeros) * seen.quantiles.count(middle) / len(QUANTILES)
    if len(sample) >= FEWEST_VALUES and rose(int(np.sum(sample == middle)), share, LARGE_SHIFT):
        return f"{name!r} is {middle:g} in {rows(values == middle)}, against {share:.0%} in training."
    return _moved(sample[sample != 0], trained, len(values))


def _moved(amounts: np.ndarray, trained: Column, rows: int) -> str | None:
    """`amounts` are sorted, and none is zero."""
    seen = trained.profile
    assert seen is not None
    if np.count_nonzero(np.diff(amounts)) < FEWEST_VALUES:  # the rows of a few shops, say
        return None
    below, up_to = (np.searchsorted(amounts, seen.quantiles, side) / len(amounts) for side in _SIDES)
    distance = (below - QUANTILES).max(initial=0) + (QUANTILES - up_to).max(initial=0)
    error = math.sqrt(1 / len(amounts) + 1 / max((seen.rows - seen.gaps) * (1 - seen.zeros), 1))
    low, high = np.quantile(amounts, QUANTILES[[1, -2]])
    was_low, was_high = seen.quantiles[1], seen.quantiles[-2]
    overlaps = min(high, was_high) - max(low, was_low) > OVERLAP * (max(high, was_high) - min(low, was_low))
    if overlaps or distance < max(LARGE_SHIFT, SHIFT_ERRORS * error):
        return None
    return (
        f"{trained.name!r} is mostly {low:.4g} to {high:.4g} in these {rows:,} rows, against {was_low:.4g} to "
        f"{was_high:.4g} in training: check its unit."
    )


def _range(trained: Column) -> str:
    assert trained.profile is not None
    ends = (trained.profile.low, trained.profile.high)
    return " to ".join(date_text(end)[:10] if trained.kind == "date" else f"{end:.6g}" for end in ends)
