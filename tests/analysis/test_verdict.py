import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.metrics import f1_score, precision_score, roc_auc_score

from automl_bench import REGRESSION, Model


def noise(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.normal(size=(rows, columns))).assign(y=random.permutation(rows) % 2)


def rare_positives(rows, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    return pd.DataFrame(
        {"x": x, "z": random.normal(size=rows), "y": 1 * (1.5 * x + random.logistic(size=rows) > 5)}
    )


def test_on_noise_nothing_beats_the_baseline(run):
    finished = run(noise(200, 10), "y", models="knn,decision_tree,lightgbm", trials=10)
    expected = finished.expected()
    assert expected["low"] < 0.5 < expected["high"]
    assert expected["score"] < finished.leaderboard().score.max()
    assert finished.verdict().startswith("Nothing beats the baseline")


def test_a_clear_loser_is_not_tied_and_the_fastest_equal_is_named(run, customers):
    table = customers(2000).drop(columns="spend")
    finished = run(table, "churn", models="logistic,probit,decision_tree", ensemble=False)
    tied = finished.leaderboard().set_index("model").tied
    assert tied.to_dict() == {"logistic": True, "probit": True, "decision_tree": False, "baseline": False}
    assert "the fastest model tied with it is" in finished.verdict()
    assert "too few rows" not in finished.verdict()


@pytest.mark.parametrize(("rows", "columns"), [(12, 3), (50, 5000)])
def test_tiny_and_wide_tables_get_wide_intervals(run, rows, columns):
    expected = run(noise(rows, columns), "y", models="logistic,knn,lightgbm", repeats=1).expected()
    assert expected["high"] - expected["low"] > 0.24


def test_a_label_metric_tunes_the_threshold_that_predict_then_uses(run):
    finished, new = (
        run(rare_positives(4000, 0), "y", models=["logistic"], metric="f1"),
        rare_positives(8000, 1),
    )
    threshold = finished.to_dict()["datasets"][0]["decision"]["threshold"]
    probability, predicted = finished.predict_proba(new)[1], finished.predict(new)
    assert list(predicted) == list(1 * (probability > threshold))
    assert f1_score(new.y, predicted) > f1_score(new.y, 1 * (probability > 0.5)) + 0.1
    assert finished.expected()["low"] < f1_score(new.y, predicted) < finished.expected()["high"]


def test_with_rare_positives_the_verdict_gives_the_threshold(run):
    finished, new = run(rare_positives(4000, 0), "y", models=["logistic"]), rare_positives(8000, 1)
    decision = finished.to_dict()["datasets"][0]["decision"]
    assert decision["precision"] == pytest.approx(precision_score(new.y, finished.predict(new)), abs=0.12)
    assert f"recall {decision['recall']:.0%}" in finished.verdict()


def test_costs_set_the_threshold(run, churn):
    (dataset,) = run(churn, "churn", models=["logistic"], costs=(1, 9), positive="yes").to_dict()["datasets"]
    assert dataset["metric"] == "cost"
    assert dataset["decision"]["threshold"] < 0.25


def test_a_test_file_is_scored_once_with_the_final_model(run, churn, customers):
    test = customers(150, seed=1)
    finished = run(churn, "churn", models="logistic,knn", test=test)
    holdout = finished.to_dict()["datasets"][0]["holdout"]
    assert holdout["score"] == pytest.approx(roc_auc_score(test.churn, finished.predict_proba(test)["yes"]))


def test_the_search_never_sees_the_holdout(run, churn):
    finished = run(churn, "churn", models=["logistic"], holdout=0.2)
    unseen = churn.drop(index=finished.out_of_fold().row.unique())
    holdout = finished.to_dict()["datasets"][0]["holdout"]
    assert len(unseen) == 60
    assert holdout["score"] == pytest.approx(
        roc_auc_score(unseen.churn, finished.predict_proba(unseen)["yes"])
    )


def test_grouped_folds_stop_a_model_from_recognising_its_groups(run):
    table = noise(80, 5).assign(person=np.arange(80)).loc[np.repeat(np.arange(80), 5)].reset_index(drop=True)
    table[0] += np.random.default_rng(0).normal(0, 1e-3, 400)
    flattered, honest = (
        run(table, "y", models=["knn"], exclude="baseline", **how).expected()
        for how in ({"drop": "person"}, {"group": "person"})
    )
    assert flattered["score"] > 0.9
    assert honest["low"] < 0.5 < honest["high"]


def test_the_users_own_folds_are_used(run, churn):
    finished = run(churn.assign(site=np.arange(300) % 3), "churn", models=["knn"], fold_column="site")
    frame = finished.out_of_fold()
    assert list(frame.fold) == list(frame.row % 3)


def test_nested_scores_are_those_of_separate_searches_on_each_training_fold(run, churn):
    settings = {"models": ["knn"], "trials": 5, "folds": 2, "repeats": 1, "positive": "yes"}
    audited, outer = run(churn, "churn", nested=True, **settings), []
    for _, fold in audited.out_of_fold().groupby("fold"):
        inner, valid = run(churn.drop(index=fold.row), "churn", **settings), churn.loc[fold.row]
        outer.append(roc_auc_score(valid.churn, inner.predict_proba(valid, "knn")["yes"]))
    assert audited.leaderboard().set_index("model").nested["knn"] == pytest.approx(np.mean(outer))
    assert audited.expected()["score"] == pytest.approx(np.mean(outer))


def test_a_model_with_the_first_rows_predictions_is_tied_whatever_luck_it_was_docked(run):
    """The tuned model's best trial is the untuned model, so only the adjustment for luck parts them."""
    table = noise(200, 10).assign(y=np.random.default_rng(1).normal(size=200))

    def constant(value):
        return lambda context: DummyRegressor(strategy="constant", constant=value)

    best, others = table.y.mean(), [{"constant": table.y.mean() + step} for step in (-0.05, 0.05, 0.1)]
    models = [
        Model("plain", REGRESSION, constant(best)),
        Model("tuned", REGRESSION, constant(best), starts=others),
    ]
    options = {"trials": 4, "racing": False, "ensemble": False, "exclude": "baseline", "metric": "mse"}
    plain, tuned = run(table, "y", models=models, **options).leaderboard().itertuples()
    assert plain.score == tuned.score < tuned.adjusted
    assert tuned.tied
    assert tuned.difference["low"] <= 0 < tuned.difference["high"]
