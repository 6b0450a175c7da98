import itertools

import choix
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats
from sklearn.neighbors import KNeighborsClassifier
from statsmodels.stats.multitest import multipletests

from automl_bench.analysis.ranking import SHRINKAGE, elo, head_to_head, mean_ranks, significance


def losses(seed, datasets=12, models=4):
    return np.random.default_rng(seed).normal(size=(datasets, models)) + np.arange(models)


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(2, 12))
def test_elo_agrees_with_choix(seed, datasets):
    table = losses(seed, datasets)
    games = [(a, b) for row in table for a, b in itertools.permutations(range(4), 2) if row[a] < row[b]]
    expected = 1000 + 400 / np.log(10) * choix.opt_pairwise(4, games, alpha=SHRINKAGE, tol=1e-10)
    assert elo(head_to_head(table).sum(axis=0)) == pytest.approx(expected, abs=0.5)


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_ranks_and_tests_agree_with_pandas_scipy_and_statsmodels(seed):
    frame = pd.DataFrame(losses(seed), columns=list("abcd"))
    friedman_p, pairs = significance(frame.to_numpy(), list(frame))
    ranks = frame.rank(axis=1).mean()
    assert mean_ranks(frame.to_numpy()) == pytest.approx(ranks.to_numpy())
    assert friedman_p == pytest.approx(stats.chi2.sf(12 * 12 / (4 * 5) * ((ranks - 2.5) ** 2).sum(), 3))
    raw = [stats.wilcoxon(frame[pair.better], frame[pair.worse]).pvalue for pair in pairs]
    assert [pair.p_value for pair in pairs] == pytest.approx(multipletests(raw, method="holm")[1])


def test_a_suite_ranks_its_models_and_one_bad_table_stops_no_other(cli, churn, spend, plugin_file, tmp_path):
    churn.to_csv(tmp_path / "churn.csv", index=False)
    spend.to_csv(tmp_path / "spend.csv", index=False)
    lines = [
        "name,file,target,task",
        "a,churn.csv,churn,binary",
        "b,gone.csv,y,binary",
        "c,spend.csv,spend,regression",
    ]
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    broken = plugin_file(
        "@hookimpl\ndef automl_bench_models():\n    yield Model('broken', ALL_TASKS, lambda _: 1 / 0)"
    )
    flags = ["--models", "ridge,decision_tree,broken", "--plugin", broken, "--trials", 1, "--no-ensemble"]
    done = cli("run", tmp_path / "manifest.csv", *flags, "--out", tmp_path / "run", "--format", "json")
    assert (done.status, [bool(dataset["error"]) for dataset in done.json["datasets"]]) == (
        0,
        [False, True, False],
    )
    ranks = {rank["model"]: rank for rank in done.json["ranking"]}
    assert (ranks["ridge"]["mean_rank"], ranks["ridge"]["wins"]) == (1, 2)
    (baseline,) = done.json["references"]
    assert (baseline["pairwise_wins"]["broken"], ranks["broken"]["failures"]) == (1, 2)  # two draws
    assert all(rank["elo_low"] <= rank["elo"] <= rank["elo_high"] for rank in ranks.values())
    assert "too few for a significance test" in cli("leaderboard", tmp_path / "run").out


def test_the_direction_comes_from_the_same_test_as_the_p_value():
    table = np.random.default_rng(0).normal(0.5, 0.01, (30, 20))
    table[:, 0], table[:, 1] = 0.1, 0.1 + np.linspace(0.001, 0.002, 30)
    table[:2, 0] = 1  # two failures cost A many ranks
    pairs = significance(table, ["A", "B", *map(str, range(18))])[1]
    assert mean_ranks(table)[0] > mean_ranks(table)[1]
    assert (pairs[0].better, pairs[0].worse, pairs[0].significant) == ("A", "B", True)


def test_a_model_on_some_data_sets_moves_no_other_rank():
    table = losses(0)
    partial = np.column_stack([table, np.r_[-9, np.full(11, np.nan)]])
    assert mean_ranks(partial).tolist() == [*pd.DataFrame(table).rank(axis=1).mean(), 1]


def test_references_are_rated_and_move_no_rating():
    wins = head_to_head(losses(0)[:, [1, 2, 0, 3]]).sum(axis=0)
    ratings = elo(wins, 2)
    assert ratings[:2] == pytest.approx(elo(wins[:2, :2]))
    assert ratings[2] > ratings[0] > ratings[1] > ratings[3]


@pytest.fixture(scope="module")
def suite(run, customers):
    tables = [customers(80, seed).drop(columns="spend").rename(columns={"churn": "y"}) for seed in range(6)]
    tables.append(customers(80).drop(columns="churn").rename(columns={"spend": "y"}))
    options = {"models": ["knn", "decision_tree", "linear"], "trials": 2, "folds": 2, "repeats": 1}
    return run(tables, "y", outer_folds=2, **options), run(tables, "y", nested=False, **options)


def test_a_suite_is_ranked_on_outer_folds_and_only_those_are_tested(suite):
    nested, quick = (finished.to_dict() for finished in suite)
    scores = suite[0].leaderboard().pivot(index="dataset", columns="model", values="nested")
    scores.loc[scores.linear.isna()] *= -1
    ranks = scores[["knn", "decision_tree"]].rank(axis=1).mean()
    assert {rank["model"]: rank["mean_rank"] for rank in nested["ranking"][:2]} == pytest.approx(
        ranks.to_dict()
    )
    assert (len(nested["significance"]["pairs"]), quick["significance"]["pairs"]) == (1, [])
    assert nested["ranking"][-1]["model"] == "linear"  # it suits one table, where it wins
    assert suite[0].leaderboard().nested.notna().all() and suite[1].leaderboard().nested.isna().all()


def test_the_ensemble_and_the_baseline_stand_apart_and_predict_still_works(suite, customers):
    document = suite[0].to_dict()
    references = {rank["model"]: rank for rank in document["references"]}
    assert (references.keys(), sum(rank["wins"] for rank in document["ranking"])) == (
        {"ensemble", "baseline"},
        7,
    )
    assert references["ensemble"]["seconds"] > sum(rank["seconds"] for rank in document["ranking"])
    assert set(suite[0].predict(customers(), dataset="table")) == {"yes", "no"}


def test_defaults_and_tuned_models_share_one_scale(suite):
    ranks = suite[0].ranking().set_index("model")
    assert ranks.elo["linear"] == pytest.approx(ranks.default_elo["linear"])  # it has nothing to tune
    assert (ranks.elo.sum() + ranks.default_elo.sum()) / 6 == pytest.approx(1000)


def test_a_timed_run_resumed_with_trials_still_gives_its_true_counts(run):
    finished = run(["iris", "wine"], models=["knn", "decision_tree"], time=1, nested=False).resume(trials=1)
    counts = finished.leaderboard(dataset="iris").set_index("model").trials
    (note,) = (text for text in finished.to_dict()["notes"] if "unequal" in text)
    assert f"knn {counts['knn']}" in note


class NeedsRows(KNeighborsClassifier):
    def fit(self, X, y):
        if len(X) < 60:
            raise ValueError("too few rows")
        return super().fit(X, y)


def test_a_failure_inside_an_outer_fold_is_said_and_loses_even_with_no_baseline(run, customers):
    tables = [customers(120, 0).drop(columns="spend")] * 2
    finished = run(
        tables, "churn", models=[NeedsRows(), "knn"], exclude="baseline", folds=3, repeats=1, ensemble=False
    )
    document = finished.to_dict()
    assert [(rank["model"], rank["wins"]) for rank in document["ranking"]] == [("knn", 2), ("NeedsRows", 0)]
    assert (
        "no outer score" in document["datasets"][0]["warnings"][0]
        and "too few rows" in document["datasets"][0]["warnings"][0]
    )
