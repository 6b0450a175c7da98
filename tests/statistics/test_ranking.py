import itertools

import choix
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from automl_bench.statistics.ranking import SHRINKAGE, elo, head_to_head, mean_ranks, significance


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
    assert (done.status, [bool(own["error"]) for own in done.json["datasets"]]) == (0, [False, True, False])
    ranks = {rank["model"]: rank for rank in done.json["ranking"]}
    assert (ranks["ridge"]["mean_rank"], ranks["ridge"]["wins"]) == (1, 2)
    assert (ranks["broken"]["mean_rank"], ranks["broken"]["failures"]) == (ranks["baseline"]["mean_rank"], 2)
    assert all(rank["elo_low"] <= rank["elo"] <= rank["elo_high"] for rank in ranks.values())
    assert "too few for a significance test" in cli("leaderboard", tmp_path / "run").out
