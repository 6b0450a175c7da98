"""Generated tables for the benchmarks. No default was tuned on them."""

import numpy as np
import pandas as pd


def synthetic(
    rows: int, columns: int = 20, classes: int = 2, categories: int = 0, seed: int = 0
) -> pd.DataFrame:
    """Classes `y` that depend on a fifth of the columns, with interactions."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, columns), np.float32)
    used = X[:, : max(3, min(columns // 5, 20))]
    signal = used.sum(axis=1) / 2 + (used[:, 1:] * used[:, :-1]).sum(axis=1) / 2 + random.logistic(size=rows)
    table = pd.DataFrame(X.round(4)).add_prefix("x")
    if categories:
        codes = random.integers(categories, size=rows)
        table["shop"], signal = [f"s{code}" for code in codes], signal + np.sin(codes)
    return table.assign(y=np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal))
