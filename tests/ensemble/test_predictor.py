"""Blending, and an ensemble that has another among its members."""

import shutil

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import gmean
from sklearn.linear_model import LinearRegression

from automl_bench import open_run
from automl_bench.ensemble import predictor
from automl_bench.ensemble.predictor import blend
from automl_bench.store.schema import Ensemble, Member

A, B, C = ("ridge", 0), ("knn", 0), ("decision_tree", 0)
INNER = Ensemble([Member(A, 0.25), Member(B, 0.75)])
OUTER = Ensemble([Member(INNER, 0.4), Member(A, 0.1), Member(C, 0.5)])
SHARES = {A: 0.2, B: 0.3, C: 0.5}  # of OUTER, worked by hand


@pytest.fixture(scope="module")
def finished(run, customers):
    models = [name for name, _ in SHARES]
    return run(customers().drop(columns="churn"), "spend", models=models, folds=3, repeats=1, workers=1)


@pytest.fixture
def with_ensemble(finished, tmp_path):
    """A copy of the run, opened afresh after its ensemble was replaced."""

    def store(ensemble):
        dataset = open_run(shutil.copytree(finished.folder, tmp_path / "copy")).result().dataset
        with dataset.store.writing():
            dataset.reopen()
            dataset.add_ensemble(ensemble, blend(OUTER, dataset.predictions))
        return open_run(tmp_path / "copy")

    return store


@given(st.integers(0, 999), st.integers(2, 5))
def test_the_geometric_mean_is_scipys_scaled_to_sum_to_one(seed, classes):
    random = np.random.default_rng(seed)
    chances, weights = random.dirichlet([5] * classes, size=(3, 10)), random.dirichlet([1] * 3)
    expected = gmean(chances, weights=weights[:, None, None])
    expected /= expected.sum(axis=1, keepdims=True)
    if classes == 2:
        chances, expected = chances[:, :, 1], expected[:, 1]
    ensemble = Ensemble(list(map(Member, SHARES, weights)), geometric=True)
    assert blend(ensemble, dict(zip(SHARES, chances, strict=True)).get) == pytest.approx(expected, abs=1e-4)


def test_each_level_of_an_ensemble_applies_its_calibrators_and_its_kind_of_mean():
    chances = {A: np.array([2 / 3]), B: np.array([1 / 2]), C: np.array([1 / 5])}  # odds of 2, 1 and 1/4
    # Squared, A's odds are 4. Their geometric mean with B's is 2, and doubled that is 4: a chance of 4/5.
    inner = Ensemble([Member(A, 0.5, (2, 0)), Member(B, 0.5)], geometric=True, calibrator=(1, np.log(2)))
    # The plain mean is 3/5, which is odds of 3/2. Squared they are 9/4.
    outer = Ensemble([Member(inner, 2 / 3), Member(C, 1 / 3)], calibrator=(2, 0))
    assert blend(inner, chances.get) == pytest.approx([4 / 5], abs=1e-4)
    assert blend(outer, chances.get) == pytest.approx([9 / 13], abs=1e-4)


def test_a_trials_weight_is_summed_over_every_way_that_leads_to_it():
    assert OUTER.weights == pytest.approx(SHARES)
    deeper = Ensemble([Member(OUTER, 0.5), Member(INNER, 0.5)])
    assert deeper.weights == pytest.approx({A: 0.225, B: 0.525, C: 0.25})


def test_an_ensemble_of_ensembles_is_read_back_as_it_was_stored(with_ensemble):
    inner = Ensemble([Member(A, 0.5, (2.0, -1.0)), Member(OUTER, 0.5)], geometric=True, calibrator=(0.5, 1.0))
    ensemble = Ensemble([Member(inner, 0.75, (3.0, 0.0)), Member(B, 0.25)], seconds=1.5)
    assert with_ensemble(ensemble).result().dataset.ensemble == ensemble


def test_a_stored_ensemble_of_ensembles_predicts_the_weighted_mean_of_its_trials(with_ensemble, customers):
    reopened, rows = with_ensemble(OUTER), customers(40, seed=1)
    expected = sum(share * reopened.predict(rows, name) for (name, _), share in SHARES.items())
    assert list(reopened.predict(rows, "ensemble")) == pytest.approx(list(expected))
    shown = reopened.leaderboard().set_index("model").params["ensemble"]
    assert sorted(shown.values()) == pytest.approx(sorted(SHARES.values()))


def test_a_trial_predicts_the_mean_of_its_fold_models(run, spend):
    table = spend[["visits", "spend"]]
    finished = run(table, "spend", models=["linear"], folds=3, repeats=1, workers=1)
    fold = finished.out_of_fold("linear").fold
    fits = [LinearRegression().fit(table[fold != at][["visits"]], table.spend[fold != at]) for at in range(3)]
    rows = table[["visits"]].clip(-1, 1)
    expected = np.mean([fit.predict(rows) for fit in fits], axis=0)
    assert finished.predict(rows, "linear").to_numpy() == pytest.approx(expected)


def test_rows_that_are_predicted_in_chunks_come_back_whole_and_in_order(finished, customers, monkeypatch):
    rows = customers(40, seed=1)
    expected = list(finished.predict(rows, "ensemble"))
    monkeypatch.setattr(predictor, "CHUNK_ROWS", 13)
    assert list(finished.predict(rows, "ensemble")) == pytest.approx(expected)
