"""Keeping numbers where models work: at an ordinary scale, and not absurdly far from the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from automl_bench.data.problem import Column, Profile
from automl_bench.data.profiles import LARGEST

# Libraries' tolerances and float32 suit a column whose spread lies in this range and is not lost in its size.
ORDINARY_SPREAD = (1e-3, 1e12)
LARGEST_OFFSET = 1e4
HUGE = 1e15  # squares of larger numbers overflow float32


@dataclass
class Ranges:
    """Each array has one entry for each of the table's columns."""

    centre: np.ndarray
    unit: np.ndarray
    reach: np.ndarray  # in two rows: how far below `low`, and above `high`, a value is taken for a fault
    span: np.ndarray  # the whole table's range, to scale `reach` down for a narrower fold; 0 for a trend
    low: np.ndarray
    high: np.ndarray
    logged: np.ndarray  # whether values are still so large that their asinh is taken

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Ranges":
        profiles = [column.profile if column.kind in ("number", "date") else None for column in columns]
        centre, unit = np.array([_scale(seen) for seen in profiles]).reshape(-1, 2).T
        reaches = [seen.reach if seen and seen.reach else (np.inf, np.inf) for seen in profiles]
        spans = [min(seen.high - seen.low, LARGEST) if seen and not seen.trend else 0 for seen in profiles]
        low, high = np.zeros((2, len(columns)))
        reach, logged = np.reshape(reaches, (-1, 2)).T, np.zeros(len(columns), bool)
        return cls(centre, unit, reach, np.array(spans), low, high, logged)

    @np.errstate(over="ignore", invalid="ignore")
    def apply(self, values: np.ndarray, columns: np.ndarray, fit: bool) -> np.ndarray:
        """Change the `values` of these `columns` in place. With `fit`, they are the training rows."""
        least, most = np.fmin.reduce(values), np.fmax.reduce(values)
        if fit:
            self._fit(least, most, columns)
        low, high, (below, above) = self.low[columns], self.high[columns], self.reach[:, columns]
        if (least < low - below).any() or (most > high + above).any():
            np.copyto(values, low, where=values < low - below)
            np.copyto(values, high, where=values > high + above)
        rescaled = self.centre[columns].any() or (self.unit[columns] != 1).any()
        if rescaled:
            values = np.clip((values - self.centre[columns]) / self.unit[columns], -LARGEST, LARGEST)
        if (logged := self.logged[columns]).any():
            values[:, logged] = np.arcsinh(values[:, logged])
        return np.clip(values, -HUGE, HUGE) if rescaled or (np.fmax(most, -least) > HUGE).any() else values

    def _fit(self, low: np.ndarray, high: np.ndarray, columns: np.ndarray) -> None:
        span = self.span[columns]
        self.low[columns], self.high[columns] = low, high
        self.reach[:, columns] *= np.divide(high - low, span, out=np.ones(len(span)), where=span > 0)
        largest = np.fmax(high - self.centre[columns], self.centre[columns] - low)
        self.logged[columns] = largest / self.unit[columns] > HUGE


def _scale(seen: Profile | None) -> tuple[float, float]:
    """A centre and a unit that bring the bulk of the values to an ordinary scale, if they are not at one."""
    if not seen or not (quantiles := seen.quantiles):
        return 0, 1
    low, middle, high = quantiles[2], quantiles[len(quantiles) // 2], quantiles[-3]
    spread = high - low or seen.high - seen.low or abs(middle)
    offset = abs(middle) > LARGEST_OFFSET * spread
    if not offset and ORDINARY_SPREAD[0] < spread < ORDINARY_SPREAD[1]:
        return 0, 1
    return middle if offset else 0, 2.0 ** np.frexp(min(spread, LARGEST))[1]
