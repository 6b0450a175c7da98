import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline

from automl_bench import REGRESSION, Metric, Model

LIGHT = ["logistic", "knn", "decision_tree"]
TIMINGS = ["seconds", "fit_seconds", "predict_seconds"]


@pytest.fixture(scope="module")
def tuned(run, customers):
    return run(customers().drop(columns="spend"), "churn", models=LIGHT, trials=16, workers=2, repeats=1)


@pytest.fixture(scope="module")
def shrunk(run, customers):
    """A search of ridge's penalty from a poor default, and scikit-learn's RMSE for any parameters."""
    table, cv = customers()[["visits", "spend"]], KFold(3, shuffle=True, random_state=0)
    space = {"alpha": FloatDistribution(1, 1e4, log=True)}
    model = Model("shrunk", REGRESSION, lambda context: Ridge(alpha=300), space, preprocess=["no_scale"])

    def rmse(params):
        ridge, scoring = Ridge(**{"alpha": 300, **params}), "neg_root_mean_squared_error"
        return -cross_val_score(ridge, table[["visits"]], table.spend, cv=cv, scoring=scoring).mean()

    return run(table, "spend", models=[model], cv=cv, trials=6, racing=False, workers=1), rmse


def test_the_number_of_workers_changes_nothing(run, churn, tuned):
    alone = run(churn, "churn", models=LIGHT, trials=16, workers=1, repeats=1)
    assert alone.leaderboard().drop(columns=TIMINGS).equals(tuned.leaderboard().drop(columns=TIMINGS))
    other_seed = run(churn, "churn", models=["knn"], trials=16, repeats=1, seed=1)
    assert list(other_seed.trials().query("model == 'knn'").params) != list(
        tuned.trials().query("model == 'knn'").params
    )


def test_every_model_gets_its_trials_and_starts_from_its_defaults(tuned):
    board, trials = tuned.leaderboard().set_index("model").loc[LIGHT], tuned.trials()
    assert list(board.trials) == [16] * 3
    assert list(trials.query("trial == 0").params) == [{}] * 4
    assert board.score["decision_tree"] > board.default_score["decision_tree"] + 0.03


def test_a_models_row_has_scikit_learns_scores_for_its_defaults_and_for_its_best_trial(shrunk):
    finished, rmse = shrunk
    row = finished.leaderboard().set_index("model").loc["shrunk"]
    tried = finished.trials().query("model == 'shrunk'").params
    assert row.params == min(tried, key=rmse) != {}
    assert (row.default_score, row.score) == pytest.approx((rmse({}), rmse(row.params)))


def test_a_stopped_trial_counts_but_is_never_ranked(run, churn, tuned):
    trials = tuned.trials()
    stopped = trials.query("status == 'pruned'")
    assert len(stopped) > 5
    assert stopped.score.isna().all()
    assert (stopped.fold_scores.map(len) < 5).all()
    unraced = run(churn, "churn", models=["knn"], trials=16, racing=False, repeats=1).trials()
    assert set(unraced.fold_scores.map(len)) == {5}


def test_the_study_is_optunas_and_holds_each_trials_parameters_with_their_score(shrunk, tuned):
    finished, rmse = shrunk
    study = finished.study("shrunk")
    assert isinstance(study, optuna.Study)
    scores = [rmse(trial.params) for trial in study.trials]
    assert len(set(scores)) == 6
    assert [trial.value for trial in study.trials] == pytest.approx(scores)
    assert study.best_value == pytest.approx(min(scores))
    with_pruned_trials, row = tuned.study("knn"), tuned.leaderboard().set_index("model").loc["knn"]
    assert (len(with_pruned_trials.trials), with_pruned_trials.best_params) == (16, row.params)


def test_out_of_fold_predictions_give_the_fold_scores(tuned, churn):
    frame = tuned.out_of_fold("logistic")
    assert list(frame.actual) == list(churn.churn)
    by_fold = [roc_auc_score(fold.actual, fold.proba_yes) for _, fold in frame.groupby("fold")]
    assert tuned.leaderboard().set_index("model").fold_scores["logistic"] == pytest.approx(by_fold)


def test_a_timed_search_of_built_in_models_finds_the_signal(run, churn):
    finished = run(churn, "churn", time=4, models=["lightgbm", "logistic", "knn"], repeats=1)
    assert finished.leaderboard().adjusted.max() > 0.75


def test_a_timed_search_tunes_and_blends(run):
    """Each model sees one of two equal causes. Its RMSE is √2 at its defaults and 1 tuned, and their mean's √½."""

    def seeing(column):
        def build(context):
            picked = make_column_transformer(("passthrough", [column]))
            return make_pipeline(picked, Ridge(alpha=1e6))

        space = {"ridge__alpha": FloatDistribution(1e-2, 10, log=True)}
        return Model(f"sees_{column}", REGRESSION, build, space)

    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 2)), columns=["a", "b"]).eval(
        "y = a + b"
    )
    finished = run(table, "y", time=1, models=[seeing(0), seeing(1)], folds=2, repeats=1, workers=1)
    for _ in range(20):  # a busy machine needs longer
        if finished.trials().query("trial > 0 and status == 'ok'").model.nunique() == 2:
            break
        finished.resume(time=1)
    board = finished.leaderboard().set_index("model")
    assert list(board.default_score[["sees_0", "sees_1"]]) == pytest.approx([2**0.5] * 2, rel=0.06)
    assert list(board.score[["sees_0", "sees_1"]]) == pytest.approx([1, 1], rel=0.06)
    assert board.score["ensemble"] == pytest.approx(0.5**0.5, rel=0.06)
    assert finished.predict(pd.DataFrame({"a": [2.0], "b": [0.0]}))[0] == pytest.approx(1, rel=0.15)


def test_however_short_the_time_a_usable_model_comes_back(run, customers):
    table = customers(20_000).drop(columns="spend")
    finished = run(table, "churn", time=0.01)
    assert roc_auc_score(table.churn, finished.predict_proba(table)["yes"]) > 0.7
    skipped = finished.leaderboard().query("status == 'skipped'")
    assert "it got no time" in set(skipped.error)
    assert skipped.score.isna().all()


def test_the_shortest_extension_still_adds_a_trial(run):
    finished = run("iris", models=["knn"], trials=2)
    assert len(finished.resume(time=1e-6).trials()) == 4


def test_the_first_budget_reached_ends_the_search(run, churn):
    by_trials = run(churn, "churn", models=["knn"], trials=3, time=500, time_per_model=500)
    by_cost = run(churn, "churn", models=["knn", "logistic"], trials=10**6, time_per_model=1e-4)
    assert by_trials.leaderboard().set_index("model").trials["knn"] == 3
    assert set(by_cost.leaderboard().trials) == {1}


def test_a_plugin_metric_is_tuned_in_its_own_direction(run, spend):
    def distance_from_mean(y, prediction):
        return float(np.abs(prediction - y.mean()).mean())

    model = Model(
        "shrunk", REGRESSION, lambda context: Ridge(), {"alpha": FloatDistribution(1e-2, 1e5, log=True)}
    )
    metric = Metric("timid", REGRESSION, distance_from_mean, greater_is_better=False)
    board = run(spend, "spend", models=[model], metric=metric, trials=15, exclude="baseline").leaderboard()
    assert board.params[0]["alpha"] > 1000
    assert board.low[0] < board.adjusted[0] < board.high[0] < board.default_score[0]


@pytest.mark.filterwarnings("ignore:Choices for a categorical")
def test_conditional_spaces_and_choices_that_are_not_plain(run, spend):
    def conditional(trial):
        solver = trial.suggest_categorical("solver", ["svd", "lsqr"])
        return {"solver": solver} | (
            {"tol": trial.suggest_float("tol", 1e-4, 1e-2)} if solver == "lsqr" else {}
        )

    layers = {"hidden_layer_sizes": CategoricalDistribution([(2,), (2, 2)])}
    models = [
        Model("either", REGRESSION, lambda context: Ridge(), conditional),
        Model("layers", REGRESSION, lambda context: MLPRegressor(max_iter=2), layers),
    ]
    trials = run(spend, "spend", models=models, trials=12, folds=2, repeats=1).trials().query("trial > 0")
    assert trials.error.isna().all()
    either, layered = (trials[trials.model == name].params for name in ("either", "layers"))
    assert {tuple(params) for params in either} == {("solver",), ("solver", "tol")}
    assert {tuple(params["hidden_layer_sizes"]) for params in layered} == {(2,), (2, 2)}
