import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_iris, load_wine
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GroupKFold, cross_val_score, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from automl_bench import SequentialSelector
from automl_bench.selection import selector


@parametrize_with_checks(
    [SequentialSelector(KNeighborsClassifier(2), cv=2), SequentialSelector(Ridge(), "forward", cv=2)]
)
def test_it_passes_the_estimator_checks(estimator, check):
    check(estimator)


def test_backward_selection_on_wine_follows_the_textbook_path():
    X, y = load_wine(return_X_y=True, as_frame=True)
    X, _, y, _ = train_test_split(X, y, test_size=0.3, random_state=0)
    split = train_test_split(np.arange(len(y)), test_size=0.25, random_state=1)
    found = SequentialSelector(KNeighborsClassifier(2), cv=[split]).fit(StandardScaler().fit_transform(X), y)

    accuracies = [0.9355, 0.9677, 1, 1, 1, 1, 1, 1, 1, 0.9355, 0.9677, 0.8710, 0.8387]
    assert found.scores_ == pytest.approx(accuracies, abs=1e-4)
    steps = zip(found.subsets_, found.subsets_[1:], strict=False)
    dropped = " ".join(X.columns[(set(before) - set(after)).pop()] for before, after in steps)
    assert dropped == (
        "magnesium total_phenols od280/od315_of_diluted_wines color_intensity nonflavanoid_phenols ash "
        "proanthocyanins flavanoids alcalinity_of_ash proline malic_acid hue"
    )
    assert found.subsets_[8] == (0, 1, 3, 10, 12)


@pytest.mark.parametrize(
    ("estimator", "scoring"),
    [
        (DecisionTreeClassifier(random_state=0), None),
        (GaussianNB(), "neg_log_loss"),
        (make_pipeline(StandardScaler(), KNeighborsClassifier()), "roc_auc"),
        (make_pipeline(StandardScaler(), LogisticRegression()), None),
        (RidgeClassifier(), "average_precision"),
        (RidgeClassifier(), "f1_macro"),
        (KNeighborsClassifier(), lambda model, X, y: model.score(X, y) - model.n_features_in_),
    ],
)
def test_scores_are_those_of_cross_val_score(estimator, scoring):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 4)) * [1, 10, 100, 1]
    y = np.where(X[:, 0] + random.normal(size=60) > 0, 1, -1)
    found = SequentialSelector(estimator, cv=3, scoring=scoring).fit(X, y)
    expected = [
        cross_val_score(estimator, X[:, subset], y, cv=3, scoring=scoring).mean() for subset in found.subsets_
    ]
    assert found.scores_ == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_it_chooses_what_scikit_learn_does(direction):
    X, y = load_diabetes(return_X_y=True)
    theirs = SequentialFeatureSelector(LinearRegression(), n_features_to_select=5, direction=direction, cv=3)
    ours = SequentialSelector(LinearRegression(), direction, 5, cv=3)
    assert (ours.fit(X, y).get_support() == theirs.fit(X, y).get_support()).all()


def test_floating_takes_back_a_column_that_later_ones_make_redundant():
    random = np.random.default_rng(0)
    parts = random.normal(size=(300, 3))
    y = parts.sum(axis=1)
    X = np.column_stack([y + random.normal(size=300), parts, random.normal(size=300)])
    y = y + random.normal(scale=0.01, size=300)
    assert (1, 2, 3) not in SequentialSelector(Ridge(), "forward", 4).fit(X, y).subsets_
    assert (1, 2, 3) in SequentialSelector(Ridge(), "floating_forward", 4).fit(X, y).subsets_


def test_a_tie_drops_the_last_column_and_adds_the_first():
    X, y = load_diabetes(return_X_y=True)
    X = X[:, :3]
    assert SequentialSelector(DummyRegressor()).fit(X, y).subsets_ == [(0, 1, 2), (0, 1), (0,)]
    assert SequentialSelector(DummyRegressor(), "forward", 2).fit(X, y).subsets_ == [(0,), (0, 1)]
    copies = np.tile(X[:, 2:], 5)
    assert SequentialSelector(Ridge(), n_features=2).fit(copies, y).subsets_[-1] == (0, 1)


def test_pinned_columns_stay_and_columns_of_one_source_move_together():
    X, y = load_iris(return_X_y=True, as_frame=True)
    found = SequentialSelector(GaussianNB(), n_features=2, keep=["sepal width (cm)"], sources="abcc").fit(
        X, y
    )
    assert list(found.get_feature_names_out()) == list(X.columns[1:])


def test_auto_keeps_the_informative_columns_only():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 12))
    found = SequentialSelector(Ridge(), n_features="auto").fit(X, X[:, 2] - X[:, 7] + random.normal(size=200))
    assert list(found.get_support(indices=True)) == [2, 7]


def test_gaps_reach_a_pipeline_and_groups_reach_the_splitter():
    X, y = load_diabetes(return_X_y=True)
    X, groups = X[:, :3].copy(), np.arange(len(y)) // 40
    X[::7, 2] = np.nan
    model = make_pipeline(SimpleImputer(), Ridge())
    found = SequentialSelector(model, n_features=3, cv=GroupKFold(3)).fit(X, y, groups=groups)
    assert found.scores_ == pytest.approx(
        [cross_val_score(model, X, y, groups=groups, cv=GroupKFold(3)).mean()]
    )


def test_workers_change_nothing(monkeypatch):
    X, y = load_iris(return_X_y=True)
    alone = SequentialSelector(DecisionTreeClassifier(random_state=0)).fit(X, y)
    monkeypatch.setattr(selector, "SERIAL_SECONDS", 1e-9)  # or it would end before it called on them
    shared = SequentialSelector(DecisionTreeClassifier(random_state=0), n_jobs=2).fit(X, y)
    assert (shared.subsets_, shared.scores_) == (alone.subsets_, alone.scores_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_features": 9}, "from 1 to the 4"),
        ({"method": "backwards"}, "'backward'"),
        ({"keep": [7]}, "column"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        SequentialSelector(GaussianNB(), **options).fit(*load_iris(return_X_y=True))
