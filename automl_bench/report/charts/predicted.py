"""The out-of-fold predictions that the charts of errors are drawn from."""

from dataclasses import dataclass

import numpy as np

MAX_SORTED_ROWS = 100_000  # curves of more rows look no different


@dataclass(frozen=True)
class Predicted:
    """One prediction for each validated row."""

    y: np.ndarray
    prediction: np.ndarray
    weight: np.ndarray

    def sample(self, size: int) -> "Predicted":
        if len(self.y) <= size:
            return self
        rows = np.random.default_rng(0).choice(len(self.y), size, replace=False)
        return Predicted(self.y[rows], self.prediction[rows], self.weight[rows])
