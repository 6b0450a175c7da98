"""Seeded synthetic tables, in which only the first `informative` columns affect the target."""

from typing import TYPE_CHECKING

from automl_bench import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

DEFAULT_FEATURES = 10
DEFAULT_INFORMATIVE = 5
MAX_CELLS = 10**9


def regression(
    rows: int = 1000,
    features: int | None = None,
    informative: int | None = None,
    noise: float = 0.5,
    seed: int = 0,
) -> "DataFrame":
    """The target is a weighted sum with standard deviation 1, plus normal noise with standard deviation `noise`."""
    import numpy as np
    import pandas as pd

    if informative is not None:
        _check_count("informative", informative, 0, MAX_CELLS)
    features = max(DEFAULT_FEATURES, informative or 0) if features is None else features
    _check_count("features", features, max(1, informative or 0), MAX_CELLS)
    _check_count("rows", rows, 2, MAX_CELLS // features)
    _check_count("seed", seed, 0, 2**32)
    if isinstance(noise, str) or not 0 <= noise < np.inf:
        raise InputError(f"noise must be a number from 0 up, not {noise!r}")
    informative = min(DEFAULT_INFORMATIVE, features) if informative is None else informative

    # The weights do not depend on the seed, so another seed gives new rows of the same problem.
    weights = np.linspace(2, 1, informative) * (-1) ** np.arange(informative)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    scores = X[:, :informative] @ (weights / np.linalg.norm(weights)) + noise * rng.normal(size=rows)
    return pd.DataFrame(X, columns=[f"x{number}" for number in range(1, features + 1)]).assign(target=scores)


def classification(
    rows: int = 1000,
    features: int | None = None,
    informative: int | None = None,
    noise: float = 0.5,
    classes: int = 2,
    seed: int = 0,
) -> "DataFrame":
    """The target of `regression`, cut into classes of equal size."""
    frame = regression(rows, features, informative, noise, seed)
    _check_count("classes", classes, 2, rows)
    return frame.assign(target=frame["target"].to_numpy().argsort().argsort() * classes // rows)


def _check_count(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, int) or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
