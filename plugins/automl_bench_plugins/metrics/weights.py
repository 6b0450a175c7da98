"""Row weights, as every metric takes them."""

import numpy as np

Weights = np.ndarray | None


def shares(y: np.ndarray, sample_weight: Weights) -> np.ndarray:
    """Each row's share of the total weight, or NaN if there is no weight to share."""
    weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    return weights / (weights.sum() or np.nan)
