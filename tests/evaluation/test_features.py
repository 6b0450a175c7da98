"""Raw columns become features inside the folds."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

from automl_bench.evaluation.calibration import fit_calibrator

random = np.random.default_rng(0)


def scores(run):
    board = run.leaderboard().set_index("model")
    assert set(board.status) == {"ok"}
    return board.adjusted


def test_words_in_free_text_are_used(run):
    title = random.choice(["Mr", "Mrs", "Dr"], 300)
    names = [f"{value}. Given{n} Family{n * 7 % 299}" for n, value in enumerate(title)]
    table = pd.DataFrame(
        {"name": names, "noise": random.normal(size=300), "y": (title == "Mrs") ^ (random.random(300) < 0.1)}
    )
    assert scores(run(table, "y", models=["logistic"]))["logistic"] > 0.8


def test_date_parts_are_used(run):
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=300), "D")
    table = pd.DataFrame({"day": day, "y": (day.day_of_week >= 5) * 10 + random.normal(size=300)})
    assert scores(run(table, "y", models=["decision_tree"]))["decision_tree"] < 2


@pytest.mark.parametrize(("effect", "low", "high"), [(3, 0.8, 1), (0, 0.45, 0.55)])
def test_a_many_valued_category_is_used_without_leaking(run, effect, low, high):
    shop = random.integers(300, size=3000)
    y = effect * random.normal(size=300)[shop] > random.logistic(size=3000)
    table = pd.DataFrame(
        {"shop": [f"shop-{value}" for value in shop], "noise": random.normal(size=3000), "y": y}
    )
    assert low < scores(run(table, "y", models=["logistic"], preprocess=["target_encode"]))["logistic"] < high


def test_huge_values_and_odd_names_stop_no_model(run, churn):
    churn.loc[:5, "visits"] = [1e40, -1e40, np.inf, 1e300, 1e20, 0]
    table = churn.rename(columns={"age": 'a[0],"{x}"\n年齢', "visits": 7})
    models = ["logistic", "decision_tree", "lightgbm", "xgboost", "svm", "kernel_ridge"]
    assert scores(run(table, "churn", models=models, repeats=1))[models].min() > 0.55


@pytest.mark.parametrize("scale", [1e9, 1e-9])
def test_the_target_scale_changes_no_ranking(run, spend, scale):
    models = ["ridge", "lasso", "decision_tree", "svm", "lightgbm"]
    plain = scores(run(spend, "spend", models=models, repeats=1))
    scaled = scores(run(spend.assign(spend=spend.spend * scale), "spend", models=models, repeats=1))
    assert (scaled / scale)[plain.index].tolist() == pytest.approx(plain.tolist(), rel=0.03)


def test_a_class_with_one_row_keeps_its_column_in_every_fold(run, churn):
    churn.loc[0, "churn"] = "maybe"
    finished = run(churn, "churn", models=["logistic", "svm", "lightgbm"], repeats=1)
    assert len(scores(finished)) == 5
    for model in ("logistic", "svm", "lightgbm"):
        probabilities = finished.out_of_fold(model).filter(like="proba_")
        assert list(probabilities) == ["proba_maybe", "proba_no", "proba_yes"]
        assert probabilities.sum(axis=1).to_numpy() == pytest.approx(1)


@given(st.integers(0, 999), st.sampled_from([1, 4]), st.floats(0.05, 20))
def test_calibration_finds_what_a_general_optimiser_finds(seed, columns, stretch):
    random = np.random.default_rng(seed)
    true = 1.5 * random.normal(size=(400, columns))
    if columns == 1:
        y, raw = 1 * (true[:, 0] > random.logistic(size=400)), stretch * (true[:, 0] + 1)
    else:
        y, raw = (true + random.gumbel(size=true.shape)).argmax(axis=1), stretch * true

    def loss(line):
        scaled = line[0] * raw / stretch
        chance = (
            expit((2 * y - 1) * (scaled + line[1]))
            if columns == 1
            else softmax(scaled, axis=1)[np.arange(400), y]
        )
        return -np.log(chance).mean()

    assert log_loss(y, fit_calibrator(raw, y)(raw)) == pytest.approx(minimize(loss, [1, 0]).fun, abs=1e-3)
