"""Built-in metrics against scikit-learn, and their influence against finite differences."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from sklearn import metrics

from automl_bench.registry import load_registry

METRICS = {
    name: entry.plugin
    for name, entry in load_registry().of_kind("metric").items()
    if entry.source == "automl-bench"
}
CASES = [(name, task) for name, metric in METRICS.items() for task in sorted(metric.tasks)]


def reference(name, task):
    averaged = {"average": "binary" if task == "binary" else "macro", "zero_division": 0}
    return {
        "roc_auc": partial(metrics.roc_auc_score, multi_class="ovr"),
        "average_precision": metrics.average_precision_score,
        "log_loss": metrics.log_loss,
        "brier": metrics.brier_score_loss,
        "accuracy": metrics.accuracy_score,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "precision": partial(metrics.precision_score, **averaged),
        "recall": partial(metrics.recall_score, **averaged),
        "f1": partial(metrics.f1_score, **averaged),
        "mcc": metrics.matthews_corrcoef,
        "cost": metrics.zero_one_loss,
        "rmse": metrics.root_mean_squared_error,
        "mse": metrics.mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
        "mape": metrics.mean_absolute_percentage_error,
        "rmsle": metrics.root_mean_squared_log_error,
        "poisson_deviance": metrics.mean_poisson_deviance,
    }[name]


def sample(name, task, seed, rows=30):
    """Every class is present, and the probabilities have ties."""
    random = np.random.default_rng(seed)
    weight = random.uniform(0.1, 3, rows)
    if task == "regression":
        draw = random.lognormal if name in ("rmsle", "poisson_deviance") else random.normal
        return draw(size=rows), draw(size=rows), weight
    classes = 2 if task == "binary" else 4
    y = np.r_[np.arange(classes), random.integers(classes, size=rows - classes)]
    votes = random.integers(1, 5, size=(rows, classes)) + np.eye(classes)[y]
    probability = votes / votes.sum(axis=1, keepdims=True)
    if METRICS[name].needs == "prediction":
        return y, probability.argmax(axis=1), weight
    return y, probability[:, 1] if task == "binary" else probability, weight


@pytest.mark.parametrize(("name", "task"), CASES)
@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**32 - 1))
def test_a_metric_matches_scikit_learn_with_and_without_weights(name, task, seed):
    y, prediction, weight = sample(name, task, seed)
    for options in ({}, {"sample_weight": weight}):
        expected = reference(name, task)(y, prediction, **options)
        assert METRICS[name].score(y, prediction, **options) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "task"), CASES)
def test_influence_is_the_weight_times_the_derivative(name, task):
    y, prediction, weight = sample(name, task, seed=1)
    score = partial(METRICS[name].score, y, prediction)
    steps = 1e-6 * np.diag(weight)
    slopes = [
        (score(sample_weight=weight + step) - score(sample_weight=weight - step)) / 2e-6 for step in steps
    ]
    assert METRICS[name].influence(y, prediction, sample_weight=weight) == pytest.approx(slopes, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "y", "prediction"),
    [
        ("roc_auc", [1, 1], [0.2, 0.7]),
        ("mape", [0, 1], [1, 1]),
        ("rmsle", [1, 1], [-2, 1]),
        ("poisson_deviance", [1, 1], [0, 1]),
        ("average_precision", [0, 0], [0.2, 0.7]),
        ("precision", [0, 1], [0, 0]),
        ("recall", [0, 0], [0, 1]),
        ("f1", [0, 0], [0, 0]),
        ("mcc", [1, 1], [0, 1]),
        ("r2", [0.1, 0.1, 0.1], [0.0, 0.1, 0.2]),
    ],
)
def test_an_undefined_score_is_nan_not_zero(name, y, prediction):
    assert math.isnan(METRICS[name].score(np.array(y), np.array(prediction)))


def test_a_constant_prediction_has_no_correlation():
    y, constant = np.array([0, 1, 1, 0, 1, 1, 1]), np.ones(7, int)
    assert METRICS["mcc"].score(y, constant) == 0
    assert not METRICS["mcc"].influence(y, constant).any()


def test_auc_leaves_out_a_class_that_the_fold_lacks():
    y, probability, _ = sample("roc_auc", "multiclass", seed=2)
    y, probability = y[y != 2], probability[y != 2]
    expected = np.mean([metrics.roc_auc_score(y == label, probability[:, label]) for label in (0, 1, 3)])
    assert METRICS["roc_auc"].score(y, probability) == pytest.approx(expected)


def test_a_multiclass_fold_with_two_classes_is_still_averaged():
    y, prediction = np.array([0, 0, 0, 1, 1]), np.array([0, 0, 0, 0, 1])
    assert METRICS["recall"].score(y, prediction, classes=3) == pytest.approx(0.75)


def test_cost_prices_each_kind_of_error():
    y, prediction = np.array([0, 0, 1, 1, 1]), np.array([1, 0, 0, 0, 1])
    assert METRICS["cost"].score(y, prediction, costs=(1, 10)) == pytest.approx(21 / 5)
