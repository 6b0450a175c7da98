"""Every fast path against a plain refit, on tables with duplicate, collinear and constant columns."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings, strategies as st
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from automl_bench import SequentialSelector
from automl_bench.evaluation.scoring import Targets
from automl_bench.selection.criteria import CriterionScorer
from automl_bench.selection.design import Design
from automl_bench.selection.fast import Fold, feature_masks, find_shortcut, neighbours
from automl_bench.selection.sequential import STAY

quick = settings(max_examples=20)
QUIRKS = {
    "duplicate": lambda X: X[:, 0],
    "collinear": lambda X: X[:, 0] - 2 * X[:, 1],
    "constant": lambda X: np.full(len(X), 0.1),
    "large": lambda X: np.roll(X[:, 2], 1) * 300 + 2000,
}


@st.composite
def tables(draw, classes=0, quirks=tuple(QUIRKS)):
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    X = random.normal(size=(90, draw(st.integers(3, 6))))
    y = X[:, 0] - X[:, 1] + 2 * random.normal(size=len(X))
    X = np.column_stack(
        [X, *(QUIRKS[name](X) for name in draw(st.lists(st.sampled_from(quirks), max_size=2)))]
    )
    return X, np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y


@st.composite
def steps(draw, width):
    """Each feature's column, where the last two features may be one; a subset; and every drop or every add."""
    sources = np.minimum(np.arange(width), width - draw(st.integers(1, 2)))
    columns = set(sources.tolist())
    if draw(st.booleans()):
        subset = sorted(draw(st.sets(st.sampled_from(sorted(columns)), min_size=2)))
        return sources, tuple(subset), [STAY, *subset]
    subset = draw(st.sets(st.sampled_from(sorted(columns)), max_size=len(columns) - 1))
    return sources, tuple(sorted(subset)), sorted(columns - subset)


def masks_for(data, X):
    sources, subset, moves = data.draw(steps(X.shape[1]))
    return feature_masks(subset, moves, sources)


@pytest.mark.parametrize(
    ("estimator", "classes", "method"),
    [
        (Ridge(), 0, "predict"),
        (Ridge(30, fit_intercept=False), 0, "predict"),
        (RidgeClassifier(), 3, "decision_function"),
        (LogisticRegression(tol=1e-10, solver="newton-cholesky"), 2, "predict_proba"),
        (LogisticRegression(tol=1e-10, solver="newton-cholesky"), 3, "predict_proba"),
    ],
)
@quick
@given(data=st.data(), weighted=st.booleans())
def test_linear_fast_paths_predict_as_a_refit_does(estimator, classes, method, data, weighted):
    X, y = data.draw(tables(classes, quirks=("duplicate", "collinear", "constant")))
    weight = np.linspace(0.2, 2, 70) if weighted else None
    current, masks = masks_for(data, X)
    outputs = find_shortcut(estimator, Fold(X[:70], y[:70], X[70:], classes, weight))(current, masks)
    for mask, output in zip(masks, outputs, strict=True):
        refit = clone(estimator).fit(X[:70, mask], y[:70], sample_weight=weight)
        assert output == pytest.approx(getattr(refit, method)(X[70:, mask]), abs=1e-6)


@pytest.mark.parametrize("estimator", [LinearRegression(), Ridge(1e-3)])
@settings(quick, max_examples=12)
@given(table=tables(), method=st.sampled_from(["sbs", "sbfs", "sfs", "sffs"]))
def test_least_squares_scores_equal_a_refit_even_when_singular(estimator, table, method):
    X, y = table
    found = SequentialSelector(estimator, method, 1 if "b" in method else 1.0, cv=2).fit(X, y)
    expected = [cross_val_score(estimator, X[:, subset], y, cv=2).mean() for subset in found.subsets_]
    assert found.scores_ == pytest.approx(expected, abs=1e-7)


@quick
@given(data=st.data(), count=st.sampled_from([1, 4, 30]), weights=st.sampled_from(["uniform", "distance"]))
def test_neighbours_predict_as_scikit_learn_does_when_none_tie(data, count, weights):
    X, y = data.draw(tables(3, quirks=("duplicate", "collinear", "large")))
    current, masks = masks_for(data, X)
    estimator = KNeighborsClassifier(count, weights=weights, algorithm="kd_tree")
    outputs = find_shortcut(estimator, Fold(X[:70], y[:70], X[70:], 3))(current, masks)
    for mask, output in zip(masks, outputs, strict=True):
        assert output == pytest.approx(estimator.fit(X[:70, mask], y[:70]).predict_proba(X[70:, mask]))


@quick
@given(data=st.data(), count=st.sampled_from([1, 4, 30]), block=st.sampled_from([200, 10**6]))
def test_of_equally_near_rows_the_last_win_whatever_the_rounding(data, count, block):
    X, y = data.draw(tables())
    whole = X.round().astype(int)
    current, masks = masks_for(data, X)
    rounded = whole * 0.1 + 0.7
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "BLOCK_CELLS", block)
        fold = Fold(rounded[:70], y[:70], rounded[70:])
        outputs = find_shortcut(KNeighborsRegressor(count), fold)(current, masks)
    for mask, output in zip(masks, outputs, strict=True):
        exact = np.square(whole[70:, None, mask] - whole[:70, mask]).sum(axis=2)
        assert output == pytest.approx(y[69 - exact[:, ::-1].argsort(kind="stable")[:, :count]].mean(axis=1))


@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (Ridge(positive=True), 0),
        (Ridge(solver="sag"), 0),
        (type("Own", (Ridge,), {})(), 0),
        (KNeighborsRegressor(p=1), 0),
        (RidgeClassifier(class_weight="balanced"), 2),
        (LogisticRegression(), 2),
        (LogisticRegression(tol=1e-8, l1_ratio=1, solver="saga"), 2),
    ],
)
def test_no_fast_path_is_used_where_it_would_answer_differently(estimator, classes):
    X = np.random.default_rng(0).normal(size=(20, 3))
    assert find_shortcut(estimator, Fold(X, np.arange(20) % 2, X, classes)) is None


@pytest.mark.parametrize(("classes", "model"), [(0, sm.OLS), (2, sm.Logit), (3, sm.MNLogit)])
@quick
@given(data=st.data(), criterion=st.sampled_from(["aic", "bic"]))
def test_criteria_equal_those_of_statsmodels(classes, model, data, criterion):
    X, y = data.draw(tables(classes, quirks=("duplicate", "collinear", "large")))
    sources, subset, moves = data.draw(steps(X.shape[1]))
    design = Design((X - X.mean(axis=0)) / X.std(axis=0), (), sources, Targets(y, None), classes)
    (scores,) = CriterionScorer(design, criterion).scores(subset, moves)
    for mask, score in zip(feature_masks(subset, moves, sources)[1], scores, strict=True):
        # statsmodels cannot fit a logit to collinear columns, so it gets a basis of them.
        basis, sizes, _ = np.linalg.svd(sm.add_constant(X[:, mask]), full_matrices=False)
        fitted = model(y, basis[:, sizes > 1e-8]).fit(**({"disp": False} if classes else {}))
        assert -score == pytest.approx(getattr(fitted, criterion), abs=1e-6)
