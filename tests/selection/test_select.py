import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import load_diabetes
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from automl_bench import select_features
from automl_bench.selection import nested

QUICK = {"folds": 3, "repeats": 1}
SYNTHETIC = "synthetic_{}:rows=500,features=8,informative=3"
RMSE = "neg_root_mean_squared_error"


@pytest.mark.parametrize("method", ["sbs", "sfs", "sbfs", "sffs", "bic", "l1", "rfe"])
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_the_informative_columns_are_recovered(task, method):
    found = select_features(SYNTHETIC.format(task), method=method, **QUICK)
    assert found.selected == ("x1", "x2", "x3")
    assert [found.stability[name] for name in found.selected] == [1, 1, 1]


def test_elimination_works_for_a_model_with_no_coefficients():
    found = select_features(SYNTHETIC.format("regression"), method="rfe", model="knn", **QUICK)
    assert found.selected == ("x1", "x2", "x3")


def test_on_noise_the_path_flatters_but_the_quoted_score_is_at_chance():
    quoted, on_path = [], []
    for seed in range(5):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(random.normal(size=(100, 200))).assign(y=np.arange(100) % 2)
        found = select_features(table, "y", model="ridge", features=3, folds=2, repeats=1)
        quoted.append(found.expected.score)
        on_path.append(found.path[-1].score)
    assert np.mean(on_path) > 0.7
    assert np.mean(quoted) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("name", "imputer"), [("median", SimpleImputer(strategy="median")), ("knn", KNNImputer())]
)
def test_a_dropped_column_plays_no_part_in_a_score(name, imputer):
    table = load_diabetes(as_frame=True).frame[["bmi", "s1", "s2", "target"]]
    table.loc[::3, "s1"] = np.nan
    cv, model = KFold(2), make_pipeline(imputer, StandardScaler(), Ridge(20))
    found = select_features(
        table, "target", preprocess=f"impute_{name}", param={"alpha": "20"}, keep="s1", cv=cv
    )
    for step in found.path:
        scores = cross_val_score(model, table[list(step.columns)], table["target"], cv=cv, scoring=RMSE)
        assert step.score == pytest.approx(-scores.mean(), rel=1e-3)


def test_logistic_scores_are_those_of_the_converged_model(churn):
    table, cv = churn.dropna().drop(columns="plan"), KFold(3)
    model = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10))
    for step in select_features(table, "churn", metric="log_loss", cv=cv).path:
        scores = cross_val_score(
            model, table[list(step.columns)], table["churn"], cv=cv, scoring="neg_log_loss"
        )
        assert step.score == pytest.approx(-scores.mean(), abs=1e-6)


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_aic_counts_a_category_by_its_levels_and_moves_it_whole(spend, direction):
    table = spend.dropna().assign(noise=lambda frame: np.resize(list("abcde"), len(frame)))
    found = select_features(table, "spend", method="aic", direction=direction, **QUICK)
    assert found.selected == ("age", "visits", "plan")
    design = sm.add_constant(pd.get_dummies(table[list(found.selected)], drop_first=True, dtype=float))
    assert found.path[-1].score == pytest.approx(sm.OLS(table["spend"], design).fit().aic)


def test_bic_may_choose_no_column_at_all():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=list("abcy"))
    found = select_features(table, "y", method="bic", **QUICK)
    assert found.selected == ()
    assert found.expected.score == pytest.approx(table["y"].std(), rel=0.02)


def test_the_command_keeps_pinned_columns_and_writes_the_table_and_the_page(cli, spend, tmp_path):
    data, out, page = (tmp_path / name for name in ("data.csv", "reduced.csv", "path.html"))
    spend.assign(noise=np.resize([1.5, 2.5, 7], len(spend))).to_csv(data, index=False)
    arguments = ("select", data, "--target", "spend", "--features", 3, "--keep", "noise", "--folds", 2)
    done = cli(*arguments, "--out", out, "--html", page, "--format", "json")
    assert done.json["selected"] == ["age", "visits", "noise"]
    assert [(step["features"], step["dropped"]) for step in done.json["path"]] == [(4, []), (3, ["plan"])]
    assert list(pd.read_csv(out)) == ["age", "visits", "spend", "noise"]
    assert "plan" in page.read_text(encoding="utf-8")
    assert "Chose 3 of 4 columns: age, visits, noise" in cli(*arguments).out
    assert "would overwrite" in cli(*arguments, "--out", data).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["iris", "--features", 9], "from 1 to 4"),
        (["titanic", "--keep", "Agee"], "'Age'"),
        (["titanic", "--keep", "PassengerId"], "not among the features"),
        (["iris", "--method", "sbx"], "'sbs'"),
        (["iris", "--direction", "forward"], "aic or bic"),
        (["iris", "--model", "linear"], "does not suit"),
        (["iris", "--model", "knn", "--param", "k=3"], "Bad --param"),
        (["iris", "--preprocess", "pca", "--method", "rfe"], "mix columns"),
        (
            ["synthetic_regression:rows=20,features=30", "--method", "aic", "--direction", "backward"],
            "more rows",
        ),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, message):
    done = cli("select", *arguments)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert message in done.err


def test_a_model_that_always_fails_is_reported_with_its_reason(cli):
    done = cli("select", "iris", "--model", "knn", "--param", "n_neighbors=-1", *("--folds", 2))
    assert done.status == 1
    assert "n_neighbors" in done.err


def test_subsets_that_a_model_fails_on_are_passed_over():
    class Picky(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            if X.shape[1] == 8:
                raise ValueError("too many")
            self.inner_ = Ridge().fit(X, y)
            return self

        def predict(self, X):
            return self.inner_.predict(X)

    found = select_features(SYNTHETIC.format("regression"), model=Picky(), features=7, **QUICK)
    assert len(found.selected) == 7
    assert "too many" in found.warnings[-1]


def test_when_time_runs_out_the_last_ranking_finishes_the_choice(monkeypatch):
    class Hurried(nested.ParallelScorer):
        def __call__(self, subset, moves):
            if len(subset) < 8 and len(moves) > 1:
                self.deadline = 0
            return super().__call__(subset, moves)

    monkeypatch.setattr(nested, "ParallelScorer", Hurried)
    found = select_features(SYNTHETIC.format("regression"), features=3, time=600, **QUICK)
    assert [step.features for step in found.path] == [8, 7, 3]
    assert found.selected == ("x1", "x2", "x3")
    assert "--time ended the search" in found.warnings[0]


def test_under_a_time_limit_a_large_table_is_searched_on_a_sample():
    found = select_features("synthetic_regression:rows=40000,features=5,informative=2", time=30, **QUICK)
    assert found.selected == ("x1", "x2")
    assert "9,000 rows of each fold" in found.warnings[0]


@pytest.mark.parametrize("option", [{"group": "extra"}, {"order_by": "extra"}, {"fold_column": "half"}])
def test_the_fold_options_apply(spend, option):
    rows = np.arange(len(spend))
    found = select_features(spend.assign(extra=rows // 10, half=rows % 2), "spend", folds=2, **option)
    assert {"age", "visits"} <= set(found.selected)
    assert found.folds == 2


def test_the_defaults_suit_a_wide_table_and_many_classes():
    wide = select_features("synthetic_regression:rows=150,features=300,informative=3", **QUICK)
    assert (wide.method, wide.selected[:3]) == ("l1", ("x1", "x2", "x3"))
    many = select_features(SYNTHETIC.format("classification") + ",classes=12", task="multiclass", **QUICK)
    assert (many.model, many.selected[:2]) == ("ridge", ("x1", "x2"))


def test_a_long_table_is_sampled_unless_that_would_hide_a_column(spend, monkeypatch):
    monkeypatch.setattr(nested, "USUAL_SAMPLE", 60)

    def sampled(table, **options):
        return any("60 rows" in text for text in select_features(table, "spend", **QUICK, **options).warnings)

    assert sampled(spend)
    assert not sampled(spend, method="sbs")
    assert not sampled(spend.assign(shop=[f"s{row % 100}" for row in range(len(spend))]))
