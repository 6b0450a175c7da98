"""The built-in estimators that replace a library's own fit or predict give that library's answers."""

import pickle

import lightgbm
import numpy as np
import pytest
import xgboost
from scipy.spatial.distance import cdist
from scipy.stats import kurtosis
from sklearn.datasets import make_classification, make_friedman1
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, SVR

from automl_bench_plugins.estimators.boosters import LightGBM, XGBoost
from automl_bench_plugins.estimators.kernels import (
    AdaptiveKernelRidge,
    SupportVectorClassifier,
    SupportVectorRegressor,
)
from automl_bench_plugins.estimators.network import TabularNetwork
from automl_bench_plugins.estimators.perceptron import Perceptron
from automl_bench_plugins.estimators.squash import Squash

X, labels = make_classification(240, 6, n_informative=4, n_classes=3, class_sep=1.5, random_state=0)
X_values, values = make_friedman1(400, 10, random_state=0)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(LightGBM, lightgbm.LGBMClassifier), (XGBoost, xgboost.XGBClassifier)]
)
@pytest.mark.parametrize("y", [labels, labels % 2])
def test_boosters_match_their_libraries(ours, theirs, y):
    params = {"n_estimators": 15, "learning_rate": 0.2, "max_depth": 3, "n_jobs": 1}
    quiet = {"verbosity": -1} if ours is LightGBM else {}
    expected = theirs(**params, **quiet).fit(X, y).predict_proba(X)
    assert ours().set_params(**params).fit(X, y).predict_proba(X) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "model", [LightGBM(), XGBoost(n_jobs=1), TabularNetwork(), Perceptron(), AdaptiveKernelRidge()]
)
def test_a_rewound_model_predicts_its_checkpoint(model):
    training, checkpoints = model.fit_steps(X[:200], labels[:200], None, X[200:]), {}
    for step, _ in zip(range(1, 5), training, strict=False):
        checkpoints[step] = model.checkpoint() if step > 1 else None
    training.close()
    for step in (2, 3):
        restored = pickle.loads(pickle.dumps(model))
        restored.rewind(step)
        assert restored.predict_proba(X[200:]) == pytest.approx(checkpoints[step], abs=1e-5)


def test_support_vector_machines_match_libsvm():
    assert SupportVectorRegressor().fit(X_values, values).predict(X_values) == pytest.approx(
        SVR().fit(X_values, values).predict(X_values)
    )
    two = labels % 2
    assert SupportVectorClassifier().fit(X, two).decision_function(X) == pytest.approx(
        SVC().fit(X, two).decision_function(X)
    )
    winners = SupportVectorClassifier().fit(X, labels).decision_function(X).argmax(axis=1)
    assert np.mean(winners == SVC().fit(X, labels).predict(X)) > 0.98


def test_kernel_ridge_starts_as_the_plain_one_and_learns_which_columns_matter():
    train, test = slice(300), slice(300, None)
    first, later = (
        AdaptiveKernelRidge(True, exponent=1.0, n_steps=n).fit(X_values[train], values[train]) for n in (1, 3)
    )
    kernel = np.exp(-cdist(X_values, X_values[train]) / (2 * np.sqrt(2 * X_values[train].var(axis=0).sum())))
    mean = values[train].mean()
    plain = (
        KernelRidge(0.01, kernel="precomputed").fit(kernel[train], values[train] - mean).predict(kernel[test])
        + mean
    )
    assert first.predict(X_values[test]) == pytest.approx(plain, abs=0.01)
    assert np.std(later.predict(X_values[test]) - values[test]) < 0.7 * np.std(plain - values[test])


def test_the_network_gradients_match_finite_differences():
    random, network = np.random.default_rng(0), TabularNetwork()
    layers = [random.normal(size=shape) / 5 for shape in [(6, 5), 5, (5, 5), 5, (5, 3), 3]]
    masks = [2.0 * random.integers(2, size=(len(X), 5)) for _ in range(2)]
    loss, gradients = network._gradients(layers, X, labels, 1 / len(X), masks)
    for layer, gradient in zip(layers, gradients, strict=True):
        direction = 1e-7 * random.normal(size=layer.shape)
        layer += direction
        moved, _ = network._gradients(layers, X, labels, 1 / len(X), masks)
        layer -= direction
        assert moved - loss == pytest.approx((gradient * direction).sum(), rel=0.05)


def test_squash_tames_long_tails_and_leaves_normal_columns_alone():
    normal = np.random.default_rng(0).normal(size=1000)
    squashed = Squash().fit_transform(np.column_stack([normal, np.exp(1.5 * normal), np.ones(1000)]))
    assert squashed[:, 0] == pytest.approx(normal, abs=0.15)
    assert kurtosis(squashed[:, 1]) < 2 < kurtosis(np.exp(1.5 * normal))
    assert not squashed[:, 2].any()
