"""Everything that differs between scikit-learn 1.9 and 1.10."""

from importlib import import_module
from typing import Any

import sklearn
from sklearn.linear_model import LogisticRegression

BEFORE_1_10 = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 10)
SAGA_ROW_VISITS = 600_000


def logistic_regression(C: float, l1_ratio: float, rows: int = 1, **params: Any) -> LogisticRegression:
    """A `LogisticRegression` from `C` and `l1_ratio`, with a solver that suits them unless one is named."""
    if not BEFORE_1_10:
        return LogisticRegression(alpha=1 / C, l1_ratio=l1_ratio, **params)
    if params.get("solver", "auto") == "auto":
        params["solver"] = "saga" if l1_ratio else "lbfgs"
        # SAGA gets near the optimum quickly, in fewer passes on more rows, and then converges very slowly.
        if l1_ratio:
            passes = min(max(SAGA_ROW_VISITS // rows, 15), 300, params.get("max_iter", 100))
            params.update(tol=10 * params.get("tol", 1e-4), max_iter=passes)
    return LogisticRegression(C=C, l1_ratio=l1_ratio, **params)


def iterative_imputer(**params: Any) -> Any:
    if BEFORE_1_10:
        import_module("sklearn.experimental.enable_iterative_imputer")
    return import_module("sklearn.impute").IterativeImputer(**params)
