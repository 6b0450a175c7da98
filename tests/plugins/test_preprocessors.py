"""Built-in preprocessors, where they add something to scikit-learn's."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.cluster import MiniBatchKMeans
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

from automl_bench import Context
from automl_bench.registry import load_registry

RANDOM = np.random.default_rng


def build(name, X, task="regression", **params):
    context = Context(task, rows=len(X), features=X.shape[1])
    return load_registry().get("preprocessor", name).build(context).set_params(**params)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "name", ["impute_mean", "impute_median", "impute_mode", "impute_knn", "impute_iterative"]
)
@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(X=arrays(float, (8, 3), elements=st.sampled_from([np.nan, -2.0, 0.0, 0.5, 1e6])))
def test_an_imputer_fills_every_missing_value_and_changes_nothing_else(name, X):
    filled = build(name, X).fit_transform(X.copy(), np.arange(8.0))
    assert np.isfinite(filled).all()
    assert (filled[~np.isnan(X)] == X[~np.isnan(X)]).all()


def test_neighbours_impute_alike_in_any_units():
    X = RANDOM(0).normal(size=(40, 3))
    X[::5, 0] = np.nan
    plain, stretched = (build("impute_knn", X).fit_transform(X * units) for units in (1, [1, 1e6, 1]))
    assert plain[:, 0] == pytest.approx(stretched[:, 0])


def test_one_hot_can_drop_the_first_level():
    X = np.array([[0.0], [1.0], [2.0]])
    assert build("one_hot", X, drop="first").fit_transform(X).tolist() == [[0, 0], [1, 0], [0, 1]]
    assert build("one_hot", X).fit(X).transform(np.array([[np.nan]])).tolist() == [[0, 0, 0]]


def test_ordinal_keeps_the_order_and_puts_missing_values_first():
    X = np.array([[2.0], [np.nan], [0.0]])
    assert build("ordinal", X).fit_transform(X).ravel().tolist() == [2, -1, 0]


def test_target_encoding_does_not_show_a_row_its_own_target():
    X, y = np.arange(200.0)[:, None] // 2, RANDOM(0).normal(size=200)
    assert abs(np.corrcoef(build("target_encode", X).fit_transform(X, y)[:, 0], y)[0, 1]) < 0.25


def test_mean_normalisation_divides_by_the_range():
    X = RANDOM(0).exponential(size=(30, 2))
    expected = (X - X.mean(axis=0)) / np.ptp(X, axis=0)
    assert build("scale_mean_norm", X).fit_transform(X) == pytest.approx(expected)


@pytest.mark.parametrize("degree", [2, 3])
def test_polynomial_stays_bounded_on_a_wide_table_and_keeps_what_matters(degree):
    X = RANDOM(0).normal(size=(200, 3000))
    terms = build("polynomial", X, degree=degree).fit_transform(X, X[:, 17] + X[:, 2900])
    assert 200 < terms.shape[1] <= 300
    assert np.isclose(terms, (X[:, 17] * X[:, 2900])[:, None]).all(axis=0).any()


def test_kmeans_gives_distances_to_centres_in_mini_batches_on_a_large_table():
    X = RANDOM(0).normal(size=(12_000, 2))
    clusters = build("kmeans", X).fit(X)
    assert isinstance(clusters, MiniBatchKMeans)
    expected = np.linalg.norm(X[:5, None] - clusters.cluster_centers_, axis=2)
    assert clusters.transform(X[:5]) == pytest.approx(expected)


@given(seed=st.integers(0, 999), rows=st.integers(2, 700), missing_share=st.floats(0, 1))
def test_the_default_imputer_and_scaler_give_scikit_learns_answers(seed, rows, missing_share):
    X = RANDOM(seed).lognormal(size=(rows, 3)) * [1, 1e6, 0]
    X[RANDOM(seed).random(X.shape) < missing_share] = np.nan
    filled = build("impute_median", X).fit_transform(X)
    assert filled == pytest.approx(
        SimpleImputer(strategy="median", keep_empty_features=True).fit_transform(X)
    )
    with mock.patch("automl_bench_plugins.estimators.defaults.BLOCK_CELLS", 200):
        scaled = build("scale_standard", X).fit_transform(filled)
    assert scaled == pytest.approx(StandardScaler().fit_transform(filled), abs=1e-6)
