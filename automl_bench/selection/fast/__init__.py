"""Fast paths: the predictions of many candidate subsets at once, without fitting each from the start."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from automl_bench.selection.fast.fold import Fold, Shortcut
from automl_bench.selection.fast.least_squares import LeastSquares
from automl_bench.selection.fast.logistic import Logistic
from automl_bench.selection.fast.neighbours import Neighbours
from automl_bench.selection.sequential import Subset, moved

OUTPUT_CELLS = 2_000_000  # bounds the predictions, and what a fast path needs to make them
MAX_CANDIDATES = 256
MAX_NEIGHBOUR_ROWS = 100_000  # every pair of rows is compared; beyond this, scikit-learn's trees win
CONVERGED = 1e-6  # with a looser `tol`, where the solver stops is part of the answer


def find_shortcut(estimator: Any, fold: Fold) -> Shortcut | None:
    """The fast path that predicts as `estimator` would. A subclass may differ, so it gets none."""
    kind, finite = type(estimator), np.isfinite(fold.train).all() and np.isfinite(fold.valid).all()
    if not finite or getattr(estimator, "class_weight", None) is not None:
        return None
    if fold.classes and not np.bincount(fold.y, minlength=max(fold.classes, 2)).all():
        return None
    if kind is (KNeighborsClassifier if fold.classes else KNeighborsRegressor):
        return _neighbours(estimator, fold)
    if kind in ({RidgeClassifier} if fold.classes else {LinearRegression, Ridge}):
        return _least_squares(estimator, fold)
    return _logistic(estimator, fold) if kind is LogisticRegression and fold.classes else None


def score_moves(
    subset: Subset,
    moves: Sequence[int],
    sources: np.ndarray,
    fold: Fold,
    shortcut: Shortcut | None,
    score: Callable[[np.ndarray], Sequence[float]],
    refit: Callable[[Subset], Sequence[float] | str],
) -> Iterator[Sequence[float] | str]:
    """`score` the outputs of the fast path where it has them, and `refit` the other candidates."""
    size = min(max(OUTPUT_CELLS // (len(fold.valid) * max(fold.classes, 5)), 1), MAX_CANDIDATES)
    for start in range(0, len(moves), size):
        batch = moves[start : start + size]
        current, masks = feature_masks(subset, batch, sources)
        outputs = shortcut(current, masks) if shortcut and masks.any(axis=1).all() else None
        if outputs is None:
            yield from (refit(moved(subset, move)) for move in batch)
        else:
            yield score(outputs)


def feature_masks(subset: Subset, moves: Sequence[int], sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features of `subset`, and those after each move. `sources` gives each feature's column."""
    inside = np.zeros(max(sources.max(initial=0), *subset[-1:], 0) + 1, bool)
    inside[list(subset)] = True
    current = inside[sources]
    return current, current ^ (sources == np.array(moves, int)[:, None])


def _neighbours(estimator: Any, fold: Fold) -> Shortcut | None:
    euclidean = estimator.metric == "euclidean" or (estimator.metric, estimator.p) == ("minkowski", 2)
    plain = euclidean and not estimator.metric_params and estimator.weights in ("uniform", "distance")
    count = estimator.n_neighbors
    size_suits = _is_number(count) and 1 <= count < len(fold.y) <= MAX_NEIGHBOUR_ROWS
    if plain and size_suits and fold.weight is None:
        return Neighbours(fold, count, estimator.weights == "distance")
    return None


def _least_squares(estimator: Any, fold: Fold) -> Shortcut | None:
    alpha = getattr(estimator, "alpha", 0.0)
    direct = getattr(estimator, "solver", "auto") in ("auto", "cholesky", "svd")
    # With a loose `tol`, LinearRegression drops small singular values.
    exact = type(estimator) is not LinearRegression or estimator.tol <= CONVERGED
    if direct and exact and not estimator.positive and _is_number(alpha):
        return LeastSquares(fold, alpha, estimator.fit_intercept)
    return None


def _logistic(estimator: Any, fold: Fold) -> Shortcut | None:
    if not _is_number(alpha := 1 / estimator.C if _is_number(estimator.C) and estimator.C else None):
        alpha = getattr(estimator, "alpha", None) if estimator.C == "deprecated" else None
    ridge = not estimator.l1_ratio and getattr(estimator, "penalty", "l2") in ("l2", "deprecated")
    exact = estimator.tol <= CONVERGED and estimator.solver != "liblinear"  # it penalises the intercept
    return Logistic(fold, alpha) if alpha and ridge and exact and estimator.fit_intercept else None


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and 0 <= float(value) < math.inf
