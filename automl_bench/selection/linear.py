"""The weights of linear models on standardised features, with and without an L1 penalty."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge, lasso_path

from automl_bench.selection.design import Design

WEAKEST_PENALTY = 1e-3  # as a share of the one that zeroes every weight
WEAKEST_PENALTY_WIDE = 5e-2  # with more features than rows, weaker ones only fit noise
MAX_REWEIGHTINGS = 10


@dataclass(frozen=True)
class L1Path:
    """`weights[penalty, feature, output]`, from the strongest penalty to the weakest.

    There is one output, or in a multiclass task one for each class against the rest.
    """

    penalties: np.ndarray
    weights: np.ndarray

    def entry_order(self) -> np.ndarray:
        """The features in the order in which they leave zero; if together, the larger weight first."""
        sizes = np.abs(self.weights).max(axis=2)
        entry = np.where(sizes.any(axis=0), (sizes > 0).argmax(axis=0), len(sizes) - 1)
        return np.lexsort((-sizes[entry, np.arange(len(entry))], entry))


def coefficients(design: Design) -> np.ndarray:
    """`weights[feature, output]`: standard deviations of the target, or log odds, per standard deviation.

    A light ridge penalty keeps collinear features and separable classes finite.
    """
    if design.classes:
        model, y = LogisticRegression(max_iter=300), design.targets.y
    else:
        model, y = Ridge(alpha=1e-6 * len(design.values)), _targets(design)[0]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return np.atleast_2d(model.fit(design.values, y, sample_weight=design.weight).coef_).T


def l1_path(design: Design, count: int = 30) -> L1Path:
    """The lasso, or L1 logistic regression, at `count` penalties on the mean loss."""
    X, weight, targets = design.values, design.weight, _targets(design)
    residuals = targets - np.average(targets, axis=1, weights=weight)[:, None]
    strongest = np.abs(residuals * weight @ X).max(initial=1e-9) / len(X) * (1 + 1e-9)
    weakest = WEAKEST_PENALTY if len(X) > X.shape[1] else WEAKEST_PENALTY_WIDE
    penalties = strongest * np.geomspace(1, weakest, count)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        solve = _logistic_lasso if design.classes else _lasso
        return L1Path(penalties, np.stack([solve(X, y, weight, penalties) for y in targets], axis=2))


def _targets(design: Design) -> np.ndarray:
    y = design.targets.y
    if not design.classes:
        return ((y - y.mean()) / (y.std() or 1))[None]
    return (y == np.arange(design.classes == 2, design.classes)[:, None]).astype(float)


def _lasso(
    X: np.ndarray, y: np.ndarray, weight: np.ndarray, penalties: np.ndarray, start: np.ndarray | None = None
) -> np.ndarray:
    root = np.sqrt(weight)
    X = np.asfortranarray((X - weight @ X / weight.sum()) * root[:, None])
    y = (y - weight @ y / weight.sum()) * root
    gram = {"precompute": X.T @ X, "Xy": X.T @ y} if len(X) > X.shape[1] else {"precompute": False}
    return lasso_path(X, y, alphas=penalties, coef_init=start, tol=1e-6, check_input=False, **gram)[1].T


def _logistic_lasso(X: np.ndarray, y: np.ndarray, weight: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Reweighted lasso fits, each started from the last (Friedman, Hastie and Tibshirani 2010)."""
    path, weights = [], np.zeros(X.shape[1])
    scores = np.full(len(y), logit(np.clip(np.average(y, weights=weight), 1e-6, 1 - 1e-6)))
    for penalty in penalties:
        for _ in range(MAX_REWEIGHTINGS):
            probability = expit(scores)
            curvature = np.maximum(probability * (1 - probability), 1e-4)
            working_response = scores + (y - probability) / curvature
            before = weights
            (weights,) = _lasso(X, working_response, weight * curvature, penalty[None], before.copy())
            scores = X @ weights
            scores += np.average(working_response - scores, weights=weight * curvature)
            if np.abs(weights - before).max() < 0.02:  # convergence is quadratic, so this is close enough
                break
        path.append(weights)
    return np.array(path)
