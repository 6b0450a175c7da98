"""Fold scores are the ones that scikit-learn gives for the same pipeline and folds."""

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    KFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC


def pipeline(estimator):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    return make_pipeline(
        make_column_transformer((numbers, ["age", "visits"]), (OneHotEncoder(), ["plan"])), estimator
    )


def fold_scores(run, model):
    return run.leaderboard().set_index("model").fold_scores[model]


def test_default_folds_and_the_tuned_model_match(run, churn):
    finished = run(churn, "churn", models=["knn"], trials=6)
    params = finished.leaderboard().set_index("model").params["knn"]
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    expected = cross_val_score(
        pipeline(KNeighborsClassifier(**params)), churn, churn.churn, cv=folds, scoring="roc_auc"
    )
    assert fold_scores(finished, "knn") == pytest.approx(expected)


def test_any_splitter_and_a_lower_is_better_metric(run, spend):
    folds = ShuffleSplit(3, test_size=0.3, random_state=1)
    finished = run(spend, "spend", models=[Ridge(3)], cv=folds, metric="mae")
    expected = cross_val_score(
        pipeline(Ridge(3)), spend, spend.spend, cv=folds, scoring="neg_mean_absolute_error"
    )
    assert fold_scores(finished, "Ridge") == pytest.approx(-expected)


def test_multiclass_log_loss(run):
    X, y = load_wine(return_X_y=True)
    folds, model = StratifiedKFold(3), LogisticRegression()
    expected = cross_val_score(make_pipeline(StandardScaler(), model), X, y, cv=folds, scoring="neg_log_loss")
    assert fold_scores(run("wine", models=[model], cv=folds), "LogisticRegression") == pytest.approx(
        -expected
    )


def test_auc_of_a_model_without_probabilities_comes_from_its_scores(run, churn):
    folds = StratifiedKFold(4)
    finished = run(churn, "churn", models=[SVC()], cv=folds, positive="yes")
    expected = cross_val_score(pipeline(SVC()), churn, churn.churn, cv=folds, scoring="roc_auc")
    assert fold_scores(finished, "SVC") == pytest.approx(expected)
    log_loss = finished.leaderboard("log_loss").set_index("model").score
    assert log_loss["SVC"] < 0.9 * log_loss["baseline"]


def test_weights_reach_the_fit_and_the_score(run, churn):
    weight = np.random.default_rng(0).exponential(size=len(churn))
    folds, y = list(KFold(3).split(churn)), churn.churn == "yes"
    finished = run(
        churn.assign(w=weight), "churn", models=[LogisticRegression()], cv=folds, weight="w", positive="yes"
    )
    for (train, valid), score in zip(folds, fold_scores(finished, "LogisticRegression"), strict=True):
        model = pipeline(LogisticRegression())
        model.fit(
            churn.iloc[train],
            y[train],
            logisticregression__sample_weight=weight[train] / weight[train].mean(),
        )
        probability = model.predict_proba(churn.iloc[valid])[:, 1]
        assert score == pytest.approx(roc_auc_score(y[valid], probability, sample_weight=weight[valid]))


@pytest.mark.parametrize(
    ("data", "metric", "folds", "published"),
    [
        ("iris", "accuracy", StratifiedKFold(10), [1, 0.933, 1, 0.933, 0.933, 0.867, 0.933, 1, 1, 1]),
        (
            "diabetes",
            "r2",
            KFold(10),
            [-0.393, -0.467, 0.028, 0.064, -0.503, 0.164, 0.112, -0.738, -0.31, -0.001],
        ),
    ],
)
def test_textbook_decision_trees(run, data, metric, folds, published):
    finished = run(data, models=["decision_tree"], metric=metric, cv=folds)
    assert fold_scores(finished, "decision_tree") == pytest.approx(published, abs=6e-4)
