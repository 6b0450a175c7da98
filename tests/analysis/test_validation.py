"""No choice sees the rows that score it, and each figure describes the model that `predict` uses."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from optuna.distributions import IntDistribution
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)

from automl_bench import InputError, Metric, Model, describe, select_features
from automl_bench.store.snapshot import Snapshot


def noise(rows, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.normal(size=(rows, 5)), columns=list("abcde")).assign(
        y=random.permutation(rows) % 2
    )


def signal(rows, seed=0, offset=0):
    table = noise(rows, seed)
    return table.assign(
        y=1 * (table.a + table.b * table.c + np.random.default_rng(seed + 1).logistic(size=rows) > offset)
    )


def document(finished):
    return finished.to_dict()["datasets"][0]


def holds_chance(finished):
    return finished.expected()["low"] < 0.5 < finished.expected()["high"]


COPIED = {
    "doubled, beside equal rows": pd.concat([noise(200), noise(200), noise(50) * 0]),
    "eleven times": pd.concat([noise(100)] * 11),
    "oversampled": pd.concat([noise(300).assign(y=0), *[noise(8, 1).assign(y=1)] * 40]),
}


@pytest.mark.parametrize("case", COPIED)
def test_copies_share_a_fold(run, case):
    table = COPIED[case].reset_index(drop=True)
    finished = run(table, "y", models=["knn"], repeats=1)
    rows = table.join(finished.out_of_fold("knn").set_index("row").fold)
    assert rows.groupby(list("abcde")).fold.nunique().max() == 1
    assert holds_chance(finished) and "copies share a fold" in document(finished)["warnings"][0]


def test_rows_that_repeat_with_other_targets_are_no_copies():
    assert describe(pd.concat([noise(40)] * 20).assign(y=noise(800).y.to_numpy()), target="y").warnings == ()


@pytest.mark.parametrize("times", [2, 11])
def test_the_users_folds_are_kept_and_scored_without_the_copies(run, times):
    table, cv = pd.concat([noise(150)] * times), KFold(5, shuffle=True, random_state=0)
    finished = run(table, "y", models=["extra_trees"], cv=cv)
    valid = [set(rows) for _, rows in cv.split(table)]
    assert all(row in valid[fold] for row, fold in finished.out_of_fold()[["row", "fold"]].to_numpy())
    assert holds_chance(finished) and "your folds part them" in document(finished)["warnings"][0]


def test_copies_bind_groups_the_holdout_and_a_selections_audit(run):
    table = pd.concat([noise(150)] * 2).assign(site=np.arange(300) // 2)
    finished = run(table, "y", models=["extra_trees"], group="site", holdout=0.3, exclude="baseline")
    assert holds_chance(finished) and document(finished)["holdout"]["low"] < 0.5
    assert select_features(table, "y", drop="site", model="knn", features=4).expected.low < 0.5


def visits(seed=0):
    customers = noise(120, seed).assign(customer_id=np.arange(120))
    table = pd.concat([customers] * 5, ignore_index=True)
    return table.assign(a=table.a + np.random.default_rng(seed).normal(0, 0.05, 600))


def test_repeating_customers_are_kept_apart_where_that_matters(run):
    finished = run(visits(), "y", models=["knn", "extra_trees"])
    assert holds_chance(finished) and "on rows with a new 'customer_id'" in finished.verdict()
    assert "--plain-folds" in document(finished)["warnings"][0]
    assert run(visits(), "y", models=["extra_trees"], plain_folds=True).expected()["score"] > 0.95


@pytest.mark.parametrize("indexed", [False, True])
def test_a_trend_is_validated_forward(run, indexed):
    walks = pd.DataFrame(
        np.random.default_rng(0).normal(size=(600, 3)).cumsum(axis=0), columns=["a", "b", "y"]
    )
    table = walks.assign(y=walks.y + np.arange(600) / 10, day=pd.date_range("2020", periods=600))
    table = table.set_index("day") if indexed else table
    finished = run(table[:500], "y", models=["extra_trees"])
    later = metrics.root_mean_squared_error(
        table.y[500:], finished.predict(table[500:].reset_index(drop=indexed))
    )
    assert finished.expected()["score"] > later / 2 and "on later rows by 'day'" in finished.verdict()


def test_a_date_or_key_that_does_not_matter_changes_nothing(run):
    table = signal(600).assign(day=pd.date_range("2020", periods=600), user_id=np.arange(600) // 4)
    assert "on new rows" in run(table, "y", models=["logistic"]).verdict()


def test_a_panel_gets_one_hint_and_an_error_that_names_the_cure(run):
    table = noise(360).assign(
        customer_id=np.arange(360) % 30, day=pd.date_range("2020", periods=12).repeat(30)
    )
    (hint,) = describe(table, target="y").warnings
    assert "but not both" in hint and describe(table, target="y", group="customer_id").warnings == ()
    with pytest.raises(InputError, match="leave out --group"):
        run(table, "y", models=["logistic"], group="customer_id", order_by="day")


@settings(max_examples=8)
@given(st.integers(60, 280), st.sampled_from(["log_loss", "f1", "rmse"]), st.booleans())
def test_later_labels_move_no_earlier_prediction(run, changed_from, metric, calibrate):
    table = signal(300).assign(t=np.arange(300))
    if metric == "rmse":
        table["y"] = table.y * np.exp(table.a)
    changed = table.assign(y=table.y.where(table.t < changed_from, 1 - table.y))
    options = {
        "models": ["lightgbm", "svm", "ridge"],
        "order_by": "t",
        "metric": metric,
        "calibrate": calibrate,
    }
    before, after = (run(rows, "y", **options) for rows in (table, changed))
    for model in (*options["models"], "ensemble"):
        first, second = (
            finished.out_of_fold(model).query(f"row < {changed_from}") for finished in (before, after)
        )
        pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(
    "cv", [[(np.arange(100, 300), np.arange(100))], ShuffleSplit(3, test_size=0.4, random_state=0)]
)
def test_one_split_or_overlapping_ones_never_tune_on_the_scored_row(run, cv):
    models = ["lightgbm", "svm", "knn", "decision_tree"]
    finished = run(noise(300), "y", models=models, cv=cv)
    folds = finished.result().dataset.folds
    for block, positions in enumerate(folds.blocks.positions):
        tuning = np.concatenate(
            [folds.blocks.positions[at] for at in np.flatnonzero(folds.blocks.may_tune[block])]
        )
        assert not set(folds.rows[positions]) & set(folds.rows[tuning])
    # A fit's steps and calibration come from its training rows, so its validation labels change nothing.
    flipped = noise(300).assign(y=lambda table: table.y.mask(table.index.isin(folds.valid[0]), 1 - table.y))
    again = run(flipped, "y", models=models, cv=list(zip(folds.train, folds.valid, strict=True)))
    for model in ("lightgbm", "svm"):
        assert list(again.out_of_fold(model).query("fold == 0").proba_1) == list(
            finished.out_of_fold(model).query("fold == 0").proba_1
        )


def test_inner_folds_and_the_holdout_follow_a_time_series_splitter(run):
    finished = run(
        signal(300), "y", models=["logistic"], cv=TimeSeriesSplit(3, gap=5), nested=True, holdout=0.2
    )
    assert Snapshot(finished.folder / "data" / "0-holdout").problem().rows.tolist() == list(range(240, 300))
    for inner in ("1", "2", "3"):
        snapshot = Snapshot(finished.folder / "data" / inner)
        folds = snapshot.folds(snapshot.problem())
        assert [valid.min() - train.max() for train, valid in zip(folds.train, folds.valid, strict=True)] == [
            6
        ] * 3


@pytest.mark.parametrize(
    ("metric", "score"), [("rmse", metrics.root_mean_squared_error), ("r2", metrics.r2_score)]
)
def test_leave_one_out_keeps_the_metrics_meaning(run, metric, score):
    table = noise(40).assign(y=lambda table: table.a + table.pop("b"))
    predicted = cross_val_predict(LinearRegression(), table.drop(columns="y"), table.y, cv=LeaveOneOut())
    board = (
        run(table, "y", models=["linear"], metric=metric, cv=LeaveOneOut()).leaderboard().set_index("model")
    )
    assert board.score["linear"] == pytest.approx(score(table.y, predicted))


def test_leave_one_out_gives_the_baseline_an_auc_of_one_half(run):
    board = run(signal(40), "y", models=["logistic"], cv=LeaveOneOut()).leaderboard().set_index("model")
    assert board.loc["baseline", ["score", "low", "high"]].tolist() == pytest.approx([0.5] * 3)


def test_when_the_baseline_is_chosen_it_promises_one_half(run):
    table = noise(200)
    table["a"] += 3 * np.where(np.arange(200) < 100, table.y, 1 - table.y)  # each half misleads the other
    finished = run(
        table.assign(half=np.arange(200) // 100), "y", models=["logistic", "knn"], fold_column="half"
    )
    assert (document(finished)["best"], list(finished.expected().values())) == (
        "baseline",
        pytest.approx([0.5] * 3),
    )


def test_a_model_that_some_folds_cannot_score_is_not_ranked_on_the_rest(run):
    def picky(y, prediction):
        return np.abs(y - prediction).mean() if prediction.min() > -9 else np.nan

    table = (
        noise(200).assign(y=lambda table: table.a.clip(-3, 3)).assign(a=lambda table: np.r_[-12, table.a[1:]])
    )
    metric = Metric("picky", {"regression"}, picky, greater_is_better=False)
    board = run(table, "y", models=["linear", "knn"], metric=metric).leaderboard().set_index("model")
    assert (board.status["knn"], board.status["linear"]) == ("ok", "failed")
    assert "undefined on 2 of 10 folds" in board.error["linear"]


class Shy(BaseEstimator):
    """Calls a row positive only where the first column is extreme."""

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return np.eye(2)[1 * (X[:, 0] > 5)]


def test_abstaining_does_not_win_on_precision(run):
    table = signal(1000, offset=1)
    table.loc[0, ["a", "y"]] = 9, 1
    finished = run(table, "y", models=[Shy(), "logistic"], metric="precision", ensemble=False)
    board, fresh = finished.leaderboard().set_index("model"), signal(20_000, 5, offset=1)
    assert (board.index[0], board.fold_scores["Shy"].count(None)) == ("logistic", 4)
    assert board.low.iloc[0] < metrics.precision_score(fresh.y, finished.predict(fresh)) < board.high.iloc[0]


def test_another_metric_uses_the_threshold_of_predict(run):
    finished, fresh = run(signal(2000, offset=2), "y", models=["logistic"]), signal(20_000, 5, offset=2)
    expected = finished.to_dict("f1")["datasets"][0]["expected"]
    assert expected["low"] < metrics.f1_score(fresh.y, finished.predict(fresh)) < expected["high"]


def test_the_holdouts_precision_and_recall_are_its_own(run):
    test = signal(300, 5)
    finished = run(signal(400), "y", models=["logistic"], metric="f1", test=test)
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        test.y, finished.predict(test), average="binary"
    )
    assert finished.verdict().endswith(f"with precision {precision:.0%}, recall {recall:.0%}.")


class Lottery(BaseEstimator):
    """Never reads the labels."""

    def __init__(self, ticket=0):
        self.ticket = ticket

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        chance = X @ np.random.default_rng(self.ticket).normal(0, 1e3, X.shape[1]) % 1
        return np.column_stack([1 - chance, chance])


@pytest.mark.parametrize("racing", [True, False])
def test_the_luck_of_tuning_and_of_racing_is_taken_off(run, racing):
    lottery = Model(
        "lottery",
        {"binary"},
        lambda _: Lottery(),
        {"ticket": IntDistribution(0, 10**6)},
        preprocess=["no_scale"],
    )
    rows = pd.concat(
        run(noise(500, seed), "y", models=[lottery], trials=25, racing=racing, seed=seed)
        .leaderboard()
        .query("model == 'lottery'")
        for seed in range(10)
    )
    assert rows.score.mean() > 0.53
    assert rows.adjusted.mean() == pytest.approx(0.5, abs=0.013)


def test_every_model_is_calibrated_alike(run):
    table, cv = signal(300), KFold(3)
    models = [RandomForestClassifier(30, random_state=0), "random_forest"]
    plain, calibrated = (
        run(table, "y", models=models, metric="log_loss", cv=cv, calibrate=wanted) for wanted in (None, True)
    )
    theirs = -cross_val_score(
        models[0], table.drop(columns="y"), table.y, cv=cv, scoring="neg_log_loss"
    ).mean()
    assert plain.leaderboard().set_index("model").score["RandomForestClassifier"] == pytest.approx(
        theirs, rel=1e-3
    )
    for finished, wanted in ((plain, False), (calibrated, True)):
        trials = [finished.result().best(name) for name in ("RandomForestClassifier", "random_forest")]
        assert [trial.postprocessing[0][1] is not None for trial in trials] == [wanted] * 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cv": KFold(3), "group": "customer_id"}, "parts a group"),
        ({"cv": KFold(3), "order_by": "a"}, "trains on later rows"),
        ({"cv": [(np.arange(100), np.arange(50))]}, "its own validation rows"),
    ],
)
def test_folds_that_contradict_the_settings_are_refused(run, options, cause):
    with pytest.raises(InputError, match=cause):
        run(visits(), "y", models=["knn"], **options)


def test_the_holdout_takes_whole_folds_of_the_users(run):
    table = visits().assign(fold=lambda table: table.pop("customer_id") % 5)
    finished = run(table, "y", models=["knn"], exclude="baseline", fold_column="fold", holdout=0.4)
    assert (
        table.fold[finished.out_of_fold().row].nunique() == 3 and document(finished)["holdout"]["low"] < 0.5
    )


def test_average_precision_pools_folds_that_have_few_positives(run):
    finished = run(signal(300, offset=3), "y", models=["logistic"], metric="average_precision", repeats=1)
    rows = finished.out_of_fold("logistic")
    pooled = metrics.average_precision_score(rows.actual, rows.proba_1)
    assert finished.leaderboard().set_index("model").score["logistic"] == pytest.approx(pooled)


def test_a_class_that_some_folds_lack_counts_in_full(run):
    table = signal(200)
    table.loc[[60, 130, 190], "y"] = 2
    finished = run(table, "y", models=["logistic"], metric="balanced_accuracy", repeats=1)
    rows = finished.out_of_fold("logistic")
    pooled = metrics.balanced_accuracy_score(rows.actual, rows.prediction)
    assert finished.leaderboard().set_index("model").score["logistic"] == pytest.approx(pooled)
