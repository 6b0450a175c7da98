"""A row's prediction depends on that row and the model alone, and stays sane."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.metrics import accuracy_score, f1_score, log_loss, root_mean_squared_error

from automl_bench import InputError, InputWarning

WORDS = ["good", "bad", "late", "cheap", "broken", "fine", "fast", "again"]


def orders(rows, seed=0):
    """A column of each kind, with gaps in all."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "price": random.lognormal(6, 1, rows).round(2),
            "share": random.integers(0, 100, rows) / 100,
            "items": random.poisson(3, rows),
            "plan": random.choice(["basic", "plus", "Łódź pro"], rows),
            "shop": [f"shop {number}" for number in random.integers(0, 90, rows)],
            "member": random.random(rows) < 0.5,
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
            "wait": pd.to_timedelta(random.integers(61, 3000, rows), "min"),
            "review": [" ".join(random.choice(WORDS, 6)) for _ in range(rows)],
        }
    )
    signal = np.log(table.price) + 3 * table.share + table.member + table.wait / pd.Timedelta(days=1)
    table = table.astype({"member": object}).mask(random.random(table.shape) < 0.1)
    return table.assign(y=signal + random.normal(size=rows))


@pytest.fixture(scope="module")
def fitted(run):
    models = ["ridge", "lightgbm", "knn", "random_forest"]
    finished = run(orders(400), "y", models=models, folds=3, repeats=1)
    return finished, {name: finished.estimator(name) for name in (*models, "ensemble")}


def saved(rows, form, folder):
    if form == "frame":
        return rows
    path = folder / f"rows.{form}"
    if form == "xlsx":
        rows = rows.assign(wait=rows.wait.astype(str))  # pandas would write a bare number of days
    {"csv": rows.to_csv, "xlsx": rows.to_excel, "parquet": rows.to_parquet}[form](path, index=False)
    return path


@settings(max_examples=20)
@given(st.integers(1, 10**6), st.sampled_from(["csv", "xlsx", "parquet", "frame"]), st.data())
def test_a_batch_predicts_as_its_rows_do_in_any_order_and_format(fitted, tmp_path_factory, seed, form, data):
    model, folder = fitted[1][data.draw(st.sampled_from(list(fitted[1])))], tmp_path_factory.mktemp("rows")
    rows = orders(6, seed).drop(columns="y")
    order = data.draw(st.permutations(range(6)))
    expected = model.predict(rows)
    assert model.predict(saved(rows.iloc[order], form, folder)) == pytest.approx(expected[order], rel=1e-5)
    alone = [model.predict(saved(rows.iloc[[at]], form, folder))[0] for at in order[:3]]
    assert alone == pytest.approx(expected[order[:3]], rel=1e-5)


SPELLINGS = {
    "price": ["{:,.2f}".format, lambda price: f" {price:.2f} ".replace(".", ","), "{:e}".format],
    "share": ["{:.0%}".format, str],
    "items": ["{:.0f}".format, "{:.1f}".format],
    "plan": [str.upper, " {} ".format],
    "shop": [str.title, "{}.".format],
    "member": [int, float, lambda member: "Yes" if member else "no"],
    "day": ["{:%d %b %Y}".format, "{:%b %d, %y}".format, "{:%Y%m%d}".format, pd.Timestamp.date],
    "wait": [str, lambda wait: f"{wait.total_seconds() / 60:.0f} min", pd.Timedelta.isoformat],
    "review": [str.upper, lambda text: text.replace(" ", "  ")],
}


@settings(max_examples=20)
@given(
    st.integers(1, 10**6),
    st.fixed_dictionaries({name: st.sampled_from(ways) for name, ways in SPELLINGS.items()}),
)
def test_an_equal_values_spelling_changes_no_prediction(fitted, seed, spellings):
    rows, model = orders(10, seed), fitted[1]["ensemble"]
    spelled = pd.DataFrame(
        {name: rows[name].astype(object).map(spell, "ignore") for name, spell in spellings.items()}
    )
    assert model.predict(spelled) == pytest.approx(model.predict(rows), rel=1e-5)


@settings(max_examples=6)
@given(st.sampled_from([1e-30, 1e-9, 1e-5, 1e9, 1e20]), st.sampled_from([0, 1e8]))
def test_a_columns_scale_changes_no_score(run, unit, offset):
    X = np.random.default_rng(0).normal(size=(300, 2))
    y, models = X[:, 0] + X[:, 1] ** 2, ["decision_tree", "extra_trees", "xgboost", "ridge"]
    plain, scaled = (
        run(pd.DataFrame(values).assign(y=y), "y", models=models, repeats=1)
        .leaderboard()
        .set_index("model")
        .score
        for values in (X, (X + offset) * unit)
    )
    assert list(scaled[models]) == pytest.approx(list(plain[models]), rel=0.03)


def test_one_row_may_be_a_dict_or_a_series_and_may_hold_a_word(fitted):
    finished, rows = fitted[0], orders(30, 1).astype({"price": object})
    rows.loc[0, "price"] = "unknown"
    expected = finished.predict(rows)[0]
    for row in (rows[:1], rows.iloc[0], rows.iloc[0].to_dict(), rows[:1].to_dict("records")):
        assert list(finished.predict(row)) == pytest.approx([expected])


@pytest.mark.parametrize("target", ["churn", "spend", "plan"])
def test_no_rows_give_no_predictions(run, customers, cli, tmp_path, target):
    finished, empty = run(customers(), target, models=["knn"]), customers()[:0]
    empty.to_csv(tmp_path / "new.csv", index=False)
    done = cli("predict", finished.folder, tmp_path / "new.csv", *["--proba"] * (target != "spend"))
    classes = [] if target == "spend" else sorted(customers()[target].unique())
    assert (done.status, done.out) == (0, ",".join(["prediction", *map("proba_{}".format, classes)]) + "\n")
    assert len(finished.predict(empty)) == len(finished.predict([])) == 0


def test_kept_columns_are_copied_as_written(run, spend, cli, tmp_path):
    finished = run(spend, "spend", models=["ridge"])
    kept = {"visits": ["123456789012345671", "", "1.50"], "age": ["41", "", "040"]}
    pd.DataFrame({"plan": "pro", **kept}).to_csv(tmp_path / "new.csv", index=False)
    done = cli("predict", finished.folder, tmp_path / "new.csv", "--keep", "visits,age")
    assert (
        pd.read_csv(io.StringIO(done.out), dtype=str, keep_default_na=False)[list(kept)].to_dict("list")
        == kept
    )


def traffic(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "temp": random.normal(10, 8, rows),
            "road": random.choice(["a", "b", "c"], rows),
            "noise": random.random(rows),
        }
    )
    return table.assign(cars=2500 + 30 * table.temp + 500 * (table.road == "a") + random.normal(0, 50, rows))


@pytest.fixture(scope="module")
def cars(run):
    return run(traffic(600, 0), "cars", models=["ridge"])


def test_an_unusable_column_is_refused_only_if_it_matters_and_the_user_does_not_insist(cars, cli, tmp_path):
    rows = traffic(100, 1)
    rows.assign(road=rows.road + "1").to_csv(tmp_path / "new.csv", index=False)
    refused, forced = (cli("predict", cars.folder, tmp_path / "new.csv", *flag) for flag in ([], ["--force"]))
    assert (refused.status, refused.out, "'road'" in refused.err, "--force" in refused.err) == (
        2,
        "",
        True,
        True,
    )
    assert (forced.status, forced.err.count("Warning: 'road'"), len(forced.out.split())) == (0, 1, 101)
    with pytest.raises(InputError, match="'temp' is empty in 100 of 100 rows"):
        cars.estimator().predict(rows.assign(temp=None))
    with pytest.warns(InputWarning, match="'noise' is empty in 100 of 100 rows"):
        assert root_mean_squared_error(rows.cars, cars.predict(rows.assign(noise=None))) < 60


def test_a_faulty_reading_is_counted_and_its_prediction_stays_sane(cars):
    with pytest.warns(InputWarning, match="'temp' is far outside its training range.* in 1 of 2 rows"):
        predicted = cars.predict({"temp": [9999, 10], "road": "b", "noise": 0.5})
    assert list(predicted) == pytest.approx([2500 + 30 * traffic(600, 0).temp.max(), 2800], rel=0.02)
    with pytest.warns(InputWarning, match="'temp' is well outside its training range in 1 row"):
        assert cars.predict({"temp": 150, "road": "b", "noise": 0.5})[0] == pytest.approx(7000, rel=0.02)


def test_a_heavy_tailed_column_that_does_not_matter_does_no_harm(run):
    def table(rows, seed):
        random = np.random.default_rng(seed)
        x = random.normal(size=rows)
        return pd.DataFrame({"x": x, "tail": random.pareto(0.7, rows), "y": x + random.normal(size=rows)})

    new = table(20_000, 1)
    assert root_mean_squared_error(new.y, run(table(500, 0), "y", models=["ridge"]).predict(new)) < 1.1


@pytest.mark.parametrize(
    "stamp", [lambda steps: steps, lambda steps: pd.Timestamp("2020") + pd.to_timedelta(steps, "D")]
)
def test_a_trend_in_time_still_extrapolates_even_below_zero(run, stamp):
    steps, later = np.arange(200) // 2, np.arange(900, 930)
    table = pd.DataFrame(
        {"when": stamp(steps), "y": 150 - steps + np.random.default_rng(0).normal(0, 0.1, 200)}
    )
    finished = run(table, "y", models=["linear"], order_by="when")
    with warnings.catch_warnings(action="error", category=InputWarning):
        assert list(finished.predict(pd.DataFrame({"when": stamp(later)}))) == pytest.approx(
            150 - later, rel=0.03
        )


@pytest.mark.parametrize(
    ("outcome", "low", "high"),
    [
        (lambda x, random: (x > 0) * random.poisson(np.exp(1.5 + x)), 0, np.inf),
        (lambda x, random: np.exp(x + random.normal(0, 0.1, len(x))), 0, np.inf),
        (lambda x, random: 1 / (1 + np.exp(-4 * x)), 0, 1),
    ],
)
def test_counts_amounts_and_shares_stay_within_their_bounds(run, outcome, low, high):
    random = np.random.default_rng(0)
    x = random.normal(size=500)
    finished = run(pd.DataFrame({"x": x, "y": outcome(x, random)}), "y", models=["ridge", "lightgbm"])
    for model in ("ridge", "ensemble"):
        predicted = pd.concat(
            [finished.predict({"x": np.linspace(-3, 3, 50)}, model), finished.out_of_fold(model).prediction]
        )
        assert predicted.between(low, high).all()


def trees(rows, classes, seed):
    random = np.random.default_rng(seed)
    y = random.integers(0, classes, rows)
    return pd.DataFrame(
        {"a": y + random.normal(0, 0.3, rows), "y": np.array(["ash", "birch", "cedar", "yew"])[y]}
    )


@pytest.mark.parametrize(
    ("classes", "metric", "score"),
    [
        (2, "accuracy", accuracy_score),
        (3, "accuracy", accuracy_score),
        (3, "f1", lambda *pair: f1_score(*pair, average="macro")),
    ],
)
def test_test_rows_of_an_unseen_class_count_as_errors(run, classes, metric, score):
    test = trees(200, classes + 1, 1)
    finished = run(trees(300, classes, 0), "y", test=test, metric=metric, models=["logistic"])
    assert finished.to_dict()["datasets"][0]["holdout"]["score"] == pytest.approx(
        score(test.y, finished.predict(test))
    )
    assert f"{(test.y == test.y.max()).sum()} of 200 test rows count as errors" in finished.verdict()


def test_test_rows_that_cannot_be_scored_or_read_are_reported(run):
    test = trees(200, 4, 1).astype(object)
    test.loc[:49, "a"], test.loc[195:, "y"] = "unknown", None
    finished = run(trees(300, 3, 0), "y", test=test, models=["logistic"])
    known = test[test.y.notna() & (test.y != "yew")]
    (document,) = finished.to_dict()["datasets"]
    assert document["holdout"]["score"] == pytest.approx(log_loss(known.y, finished.predict_proba(known)))
    for said in ("'a' has 50 cells", "Left out 5 of 200", f"Left out {(test.y == 'yew').sum()} of 200"):
        assert said in document["verdict"] and any(said in warning for warning in document["warnings"])


def test_test_rows_are_scored_without_copies_of_training_rows(run, tmp_path):
    table, fresh = traffic(300, 0), traffic(100, 1)
    pd.concat([table[:80].round({"cars": 1}), fresh]).to_csv(tmp_path / "test.csv", index=False)
    finished = run(table, "cars", test=tmp_path / "test.csv", models=["extra_trees"])
    holdout = finished.to_dict()["datasets"][0]["holdout"]
    assert holdout["score"] == pytest.approx(root_mean_squared_error(fresh.cars, finished.predict(fresh)))
    assert "Left out 80 of 180 test rows: they are copies" in finished.verdict()
    (only_copies,) = run(table, "cars", test=table[:80], models=["ridge"]).to_dict()["datasets"]
    assert only_copies["holdout"] is None and "80 of 80" in only_copies["verdict"]


def test_rows_that_coincide_by_chance_are_no_copies(run):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (600, 3)), columns=["a", "b", "y"])
    assert (
        run(table[:400], "y", test=table[400:], models=["logistic"]).to_dict()["datasets"][0]["warnings"]
        == []
    )


def test_test_rows_of_known_groups_or_earlier_times_are_pointed_out(run):
    table = traffic(300, 0).assign(day=np.arange(300), site=np.arange(300) % 30)
    test = traffic(40, 1).assign(day=np.arange(280, 320), site=np.arange(20, 60))
    assert (
        "10 of 40 test rows have a 'site'"
        in run(table, "cars", test=test, group="site", models=["ridge"]).verdict()
    )
    assert (
        "19 of 40 test rows are not after"
        in run(table, "cars", test=test, order_by="day", models=["ridge"]).verdict()
    )
