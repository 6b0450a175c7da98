"""What every fast path takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# Takes a mask of the current features, and one mask for each candidate (each adds or drops one column's).
# Gives each candidate's output on the validation rows: values, or a probability or a score for every class.
# None means that the answer might be inaccurate, and the candidates are refitted.
Shortcut = Callable[[np.ndarray, np.ndarray], np.ndarray | None]


@dataclass(frozen=True)
class Fold:
    train: np.ndarray
    y: np.ndarray  # values, or class numbers from 0
    valid: np.ndarray
    classes: int = 0
    weight: np.ndarray | None = None

    @property
    def weight_or_ones(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.weight is None else self.weight
