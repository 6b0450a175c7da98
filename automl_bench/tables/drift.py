"""Checking a column of new rows against its `Profile`.

A fault in one cell is always counted. What only many rows can show is said only if chance cannot explain it.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import bdtrc

from automl_bench.tables.columns.dates import date_text
from automl_bench.tables.columns.reading import Reading
from automl_bench.tables.problem import Column, Profile
from automl_bench.tables.profiles import QUANTILES, sample_positions
from automl_bench.tables.wording import counted

CHANCE = 1e-5
NOTABLE_RISE = 0.1  # in the share of gaps, or of values outside the training range
LARGE_SHIFT = 0.5  # Kuiper's distance between two distributions, from 0 to 1
SHIFT_ERRORS = 3  # standard errors of that distance
OVERLAP = 0.5  # with more of their ranges in common, the rows are merely another mix
FEWEST_VALUES = 10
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
        return _shift(values, trained) if trained.kind == "number" and not seen.trend else None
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
    return (values < seen.low - seen.reach) | (values > seen.high + seen.reach)


def extrapolated(values: np.ndarray, trained: Column) -> np.ndarray:
    """Marks the numbers that lie more than the whole training range outside it, without being faults."""
    seen = trained.profile
    if trained.kind != "number" or not seen or seen.trend:
        return np.zeros(len(values), bool)
    return (values < 2 * seen.low - seen.high) | (values > 2 * seen.high - seen.low)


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


def _shift(values: np.ndarray, trained: Column) -> Finding | None:
    """A change of unit or of coding, judged on a sample."""
    seen, name = trained.profile, trained.name
    assert seen is not None
    sample = values[sample_positions(len(values))]
    sample, trained_rows = np.sort(sample[~np.isnan(sample)]), seen.rows - seen.gaps
    if len(sample) < 2 or not seen.quantiles:
        return None
    of_rows, amounts = f"of {counted(len(values), 'row')}", sample[sample != 0]
    outside = np.count_nonzero((sample < seen.low) | (sample > seen.high))
    if outside >= NOTABLE_RISE * len(sample) and _exceeds(int(outside), len(sample), 2, trained_rows):
        count = np.count_nonzero((values < seen.low) | (values > seen.high))
        return Finding(f"{name!r} is outside its training range, {_range(trained)}, in {count:,} {of_rows}.")
    if not seen.continuous:
        return None
    zeros, trained_zeros = len(sample) - len(amounts), round(seen.zeros * trained_rows)
    if zeros / len(sample) - seen.zeros >= LARGE_SHIFT and _exceeds(
        zeros, len(sample), trained_zeros, trained_rows
    ):
        count = np.count_nonzero(values == 0)
        return Finding(f"{name!r} is 0 in {count:,} {of_rows}, against {seen.zeros:.0%} in training.")
    if np.count_nonzero(np.diff(amounts)) < FEWEST_VALUES:  # the rows of one shop, say
        return None
    below, up_to = (np.searchsorted(amounts, seen.quantiles, side) / len(amounts) for side in _SIDES)
    distance = (below - QUANTILES).max(initial=0) + (QUANTILES - up_to).max(initial=0)
    error = math.sqrt(1 / len(amounts) + 1 / max(trained_rows - trained_zeros, 1))
    (low, high), was_low, was_high = (
        np.quantile(amounts, QUANTILES[[1, -2]]),
        seen.quantiles[1],
        seen.quantiles[-2],
    )
    overlaps = min(high, was_high) - max(low, was_low) > OVERLAP * (max(high, was_high) - min(low, was_low))
    if overlaps or distance < max(LARGE_SHIFT, SHIFT_ERRORS * error):
        return None
    return Finding(
        f"{name!r} is mostly {low:.4g} to {high:.4g} in these {len(values):,} rows, against {was_low:.4g} to "
        f"{was_high:.4g} in training: check its unit."
    )


def _range(trained: Column) -> str:
    assert trained.profile is not None
    ends = (trained.profile.low, trained.profile.high)
    return " to ".join(date_text(end)[:10] if trained.kind == "date" else f"{end:.6g}" for end in ends)
