"""The metric decides what a regression is trained for; and a metric can be a function or a scorer."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression

from automl_bench import InputError, open_run, select_features

QUICK = {"folds": 3, "repeats": 1, "workers": 1}
SPREAD = 1.0  # of the target's logarithm, around the feature


def skewed(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.integers(2, size=rows)
    return pd.DataFrame({"x": x, "y": np.exp(5 + x + SPREAD * random.normal(size=rows))})


@pytest.mark.parametrize("model", ["lightgbm", "xgboost", "gradient_boosting", "baseline"])
@pytest.mark.parametrize(
    (
        "metric",
        "shift",
    ),  # for a log-normal target, how far the best prediction's logarithm is from the median's
    [
        ("rmse", SPREAD**2 / 2),
        ("poisson_deviance", SPREAD**2 / 2),
        ("mae", 0),
        ("rmsle", 0),
        ("mape", -(SPREAD**2)),
    ],
)
def test_a_model_predicts_what_is_best_under_the_metric(run, model, metric, shift):
    table = skewed(6000)
    table = table.assign(x=table.x.sample(frac=1, random_state=0).to_numpy(), y=table.y / np.exp(table.x))
    finished = run(table, "y", models=[model if model != "baseline" else "ridge"], metric=metric, **QUICK)
    assert np.log(finished.predict(table[:50], model)).mean() == pytest.approx(5 + shift, abs=0.12)


def test_under_rmsle_any_model_is_fitted_to_the_logarithm(run):
    table = skewed(200)
    finished = run(table, "y", models=[LinearRegression()], metric="rmsle", **QUICK)
    found = finished.out_of_fold("LinearRegression")
    for _, fold in found.groupby("fold"):
        train = table.drop(fold.row)
        expected = np.expm1(np.log1p(train.y).groupby(train.x).mean())[table.x[fold.row]]
        assert list(fold.prediction) == pytest.approx(list(expected))


def test_a_selection_under_rmsle_scores_as_a_run_does(run):
    table = skewed(200).assign(z=np.random.default_rng(1).normal(size=200))
    selection = select_features(table, "y", model="linear", metric="rmsle", **QUICK)
    expected = run(table, "y", models=["linear"], metric="rmsle", **QUICK).leaderboard().score[0]
    assert selection.path[0].score == pytest.approx(expected)


def test_a_refit_keeps_the_loss_that_the_run_was_scored_with(run):
    table = skewed(300)
    finished = run(table, "y", models=["lightgbm"], metric="mae", **QUICK)
    before = list(finished.predict(table[:5], "lightgbm"))
    shutil.rmtree(finished.folder / "models")
    assert list(open_run(finished.folder).predict(table[:5], "lightgbm")) == pytest.approx(before)


@pytest.mark.parametrize(
    ("metric", "value", "cause"),
    [("mape", 0, "zero"), ("rmsle", -3, "negative"), ("poisson_deviance", -3, "negative")],
)
def test_a_target_on_which_the_metric_is_undefined_is_refused(run, metric, value, cause):
    table = skewed(50)
    table.loc[7, "y"] = value
    with pytest.raises(InputError, match=f"{metric} is undefined where the target is {cause}"):
        run(table, "y", metric=metric)


@pytest.mark.parametrize(
    ("function", "loss"),
    [
        (metrics.mean_squared_error, "squared"),
        (metrics.r2_score, "squared"),
        (metrics.mean_absolute_error, "absolute"),
        (metrics.mean_absolute_percentage_error, "relative"),
        (metrics.mean_squared_log_error, "squared_log"),
        (metrics.mean_gamma_deviance, "poisson"),
    ],
)
def test_a_plain_function_is_scored_as_it_is_and_trained_for(run, function, loss):
    finished = run(skewed(200), "y", models=["linear"], metric=function, **QUICK)
    folds = finished.out_of_fold("linear").groupby("fold")
    expected = np.mean([function(fold.actual, fold.prediction) for _, fold in folds])
    assert finished.leaderboard().set_index("model").score["linear"] == pytest.approx(expected)
    assert finished.result().leaderboard().greater_is_better == (function is metrics.r2_score)
    assert finished.result().record.loss == loss


@pytest.mark.parametrize("positive", ["yes", "no"])
@pytest.mark.parametrize(
    ("given", "built_in"),
    [
        (metrics.roc_auc_score, "roc_auc"),
        (metrics.average_precision_score, "average_precision"),
        (metrics.f1_score, "f1"),
        (metrics.get_scorer("neg_log_loss"), "log_loss"),
        (metrics.get_scorer("roc_auc"), "roc_auc"),
        (lambda y, predicted: np.mean(y == predicted), "accuracy"),
    ],
)
def test_a_function_or_a_scorer_of_classes_agrees_with_the_built_in_metric(
    run, churn, given, built_in, positive
):
    options = {"models": ["logistic"], "positive": positive, **QUICK}
    found, expected = (
        run(churn, "churn", metric=metric, **options).leaderboard() for metric in (given, built_in)
    )
    assert list(found.model) == list(expected.model)
    assert list(found.score) == pytest.approx(list(expected.score))


def test_a_function_gets_the_users_labels_and_probabilities_in_their_sorted_order(run):
    def chance_of_virginica(y, probabilities):
        return probabilities[y == "virginica", 2].mean()

    finished = run("iris", models=["logistic"], metric=chance_of_virginica, **QUICK)
    folds = finished.out_of_fold("logistic").query("actual == 'virginica'").groupby("fold")
    assert finished.leaderboard().score[0] == pytest.approx(folds.proba_virginica.mean().mean())


@pytest.mark.parametrize(
    ("function", "cause"),
    [(lambda estimator, X, y: 0, "no estimator"), (lambda y, predicted: 1, "which way")],
)
def test_a_function_that_is_no_metric_is_refused(run, function, cause):
    with pytest.raises(InputError, match=cause):
        run(skewed(50), "y", metric=function)


def test_metrics_that_share_a_name_each_get_their_own_scores(run):
    def mae(y, predicted):
        return np.median(np.abs(y - predicted))

    finished = run(skewed(200), "y", models=["linear"], metric="mae", **QUICK)
    folds = finished.out_of_fold("linear").groupby("fold")
    for function in (mae, lambda y, p: np.abs(y - p).max(), lambda y, p: np.square(y - p).mean()):
        expected = np.mean([function(fold.actual, fold.prediction) for _, fold in folds])
        assert finished.leaderboard(function).set_index("model").score["linear"] == pytest.approx(expected)


def test_an_error_of_the_total_is_a_loss_and_a_signed_one_is_refused(run):
    options = {"models": ["linear"], **QUICK}
    finished = run(
        skewed(100), "y", metric=lambda y, predicted: abs(predicted.sum() / y.sum() - 1), **options
    )
    assert not finished.result().leaderboard().greater_is_better
    with pytest.raises(InputError, match="which way"):
        run(skewed(100), "y", metric=lambda y, predicted: np.mean(predicted - y), **options)
