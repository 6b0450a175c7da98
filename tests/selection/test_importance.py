import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.datasets import load_diabetes, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import KFold, train_test_split
from sklearn.preprocessing import StandardScaler

from automl_bench import rank_features
from automl_bench.evaluation.scoring import Targets
from automl_bench.selection.design import Design
from automl_bench.selection.linear import l1_path


def by_name(ranking):
    return ranking.set_index("name")["importance"]


def test_forest_importances_on_wine_are_scikit_learns():
    table, _ = train_test_split(load_wine(as_frame=True).frame, test_size=0.3, random_state=0)
    X = table.drop(columns="target")
    forest = RandomForestClassifier(1000, random_state=0).fit(
        StandardScaler().fit_transform(X), table["target"]
    )
    found = by_name(rank_features(table, target="target", method="forest"))
    assert found[X.columns].to_numpy() == pytest.approx(forest.feature_importances_)
    assert [name[:5] for name in found.index[:5]] == ["color", "proli", "flava", "od280", "alcoh"]
    assert found[:5].to_numpy() == pytest.approx([0.1906, 0.1592, 0.1491, 0.1372, 0.1035], abs=0.01)


def test_permutation_agrees_with_scikit_learn_on_validation_rows():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    X, drops = X[["age", "bmi", "s5"]], []
    for train, valid in KFold(3).split(X):
        model = LinearRegression().fit(X.iloc[train], y[train])
        options = {"scoring": "r2", "n_repeats": 10, "random_state": 0}
        drops.append(permutation_importance(model, X.iloc[valid], y[valid], **options).importances_mean)
    found = rank_features(X.assign(y=y), target="y", model="linear", metric="r2", cv=KFold(3))
    assert by_name(found)[X.columns].to_numpy() == pytest.approx(np.mean(drops, axis=0), abs=0.05)


def test_a_column_that_a_model_memorises_has_no_importance(spend):
    table = spend.assign(noise=np.random.default_rng(1).normal(size=len(spend)))
    found = rank_features(table, target="spend", model="decision_tree").set_index("name")
    assert found.loc["noise", "low"] < 0 < found.loc["noise", "high"]
    assert (found.loc[["age", "visits"], "low"] > 0).all()


def test_coefficients_are_those_of_least_squares_on_standardised_data():
    table = load_diabetes(as_frame=True).frame
    standard = StandardScaler().fit_transform(table)
    expected = np.abs(LinearRegression().fit(standard[:, :-1], standard[:, -1]).coef_)
    found = rank_features(table, target="target", method="coefficients")
    assert by_name(found)[table.columns[:-1]].to_numpy() == pytest.approx(expected, abs=1e-3)
    assert found.attrs["correlated"] == [["s1", "s2"]]


def test_mutual_information_takes_a_category_as_one_variable(churn):
    found = by_name(rank_features(churn, target="churn", method="mutual_info"))
    assert sorted(found.index) == ["age", "plan", "visits"]
    assert found["plan"] == pytest.approx(mutual_info_score(churn["plan"], churn["churn"]))


def test_a_run_stores_its_importances_and_its_table_serves_other_methods(run, cli, spend):
    finished = run(spend, "spend", models="ridge", report=True)
    stored = cli("importance", finished.folder, "--format", "json").json["features"]
    pd.testing.assert_frame_equal(pd.DataFrame(stored), finished.importances())
    assert stored[-1]["name"] == "plan"
    assert "visits" in cli("importance", finished.folder, "--method", "coefficients").out


@pytest.mark.parametrize("classes", [0, 2])
def test_the_l1_path_starts_at_zero_and_solves_each_penalty(classes):
    random = np.random.default_rng(0)
    X = StandardScaler().fit_transform(random.normal(size=(200, 5)))
    y = X @ [0, 1, 0, -3, 2] + 2 * random.normal(size=200)
    y = (y > 0).astype(int) if classes else (y - y.mean()) / y.std()
    path = l1_path(Design(X, (), np.arange(5), Targets(y, None), classes))
    assert not path.weights[0].any()
    assert list(path.entry_order()[:3]) == [3, 4, 1]
    penalty = path.penalties[8]
    if classes:
        expected = (
            sm.Logit(y, sm.add_constant(X))
            .fit_regularized(alpha=[0] + [200 * penalty] * 5, disp=False)
            .params[1:]
        )
    else:
        expected = Lasso(penalty).fit(X, y).coef_
    assert path.weights[8, :, 0] == pytest.approx(expected, abs=2e-3)


def test_with_no_time_the_columns_given_up_are_the_unpromising_ones():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 300))).assign(
        y=lambda frame: frame[7] + frame[9] / 3
    )
    found = rank_features(table, target="y", model="decision_tree", folds=2, time=1e-3)
    assert found["name"][0] == "7"
    assert len(found) == 300 or f"{300 - len(found)} column" in found.attrs["warnings"][-1]
