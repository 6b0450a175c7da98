"""Row weights, as every metric takes them."""

import numpy as np

Weights = np.ndarray | None


def row_weights(y: np.ndarray, sample_weight: Weights) -> np.ndarray:
    return np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, dtype=float)


def total(values: np.ndarray) -> float:
    """The sum, or NaN if it is zero, so that dividing by it gives an undefined score."""
    return values.sum() or np.nan
