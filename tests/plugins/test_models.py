"""Built-in models against textbook results and independent implementations."""

import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
from sklearn import datasets, ensemble, linear_model, naive_bayes, tree
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.class_weight import compute_class_weight

from automl_bench import Context, InputError, get_model


def build(name, task, X, kinds=None, **params):
    context = Context(task, rows=len(X), features=X.shape[1], kinds=kinds or ("number",) * X.shape[1])
    return get_model(name).build(context).set_params(**params)


@pytest.fixture(scope="module")
def wine():
    X, X_test, y, y_test = train_test_split(
        *datasets.load_wine(return_X_y=True), test_size=0.3, random_state=0
    )
    scaler = StandardScaler().fit(X)
    return scaler.transform(X), y, scaler.transform(X_test), y_test


@pytest.fixture(scope="module")
def diabetes():
    X, y = datasets.load_diabetes(return_X_y=True)
    return scale(X), scale(y)


def test_loading_the_registry_imports_no_heavy_library():
    code = "import sys; from automl_bench.registry import load_registry; load_registry(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "automl_bench_plugins.models.catboost" in loaded
    assert not {"lightgbm", "xgboost", "catboost", "sklearn", "optuna"} & set(loaded)


@pytest.mark.filterwarnings("ignore:The solver 'liblinear' was deprecated")
def test_l1_logistic_reproduces_the_textbook_accuracies_on_wine(wine):
    X, y, X_test, y_test = wine
    model = build("logistic", "multiclass", X, C=0.1, l1_ratio=1.0, solver="liblinear").fit(X, y)
    assert model.score(X, y) == pytest.approx(0.98387, abs=1e-5)
    assert model.score(X_test, y_test) == pytest.approx(0.98148, abs=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")  # the classes are separable
def test_l1_weights_start_at_zero_and_leave_it_gradually(wine):
    X, y, *_ = wine
    fits = [
        build("lasso", "multiclass", X, C=10.0**power, one_vs_rest=True).fit(X, y) for power in range(-4, 6)
    ]
    in_use = [np.count_nonzero(fit.coef_[1]) for fit in fits]
    assert in_use[0] == 0
    assert 0 < in_use[3] < in_use[4] <= in_use[-1]


@pytest.mark.parametrize("C", [1.0, 50.0])
def test_logistic_equals_scikit_learns(wine, C):
    X, y, X_test, _ = wine
    # Weighting every row by C is the same problem, and needs no parameter that differs between versions.
    theirs = linear_model.LogisticRegression(tol=1e-9, max_iter=5000).fit(X, y, np.full(len(y), C))
    ours = build("logistic", "multiclass", X, C=C, tol=1e-9).fit(X, y)
    assert ours.predict_proba(X_test) == pytest.approx(theirs.predict_proba(X_test), abs=1e-4)


def test_full_batch_descent_converges_to_least_squares():
    X, y = datasets.make_regression(200, 6, effective_rank=6, noise=5, bias=3, random_state=0)
    X = scale(X)
    ours = build("sgd", "regression", X, batch_size="full", alpha=0, learning_rate=0.1, epochs=1500).fit(X, y)
    exact = linear_model.LinearRegression().fit(X, y)
    assert ours.coef_ == pytest.approx(exact.coef_, abs=1e-6)
    assert ours.intercept_ == pytest.approx(exact.intercept_)


@pytest.mark.parametrize("learning_rate", [0.001, 0.1, 1000.0])
def test_full_batch_cost_falls_with_every_pass_at_any_rate(diabetes, learning_rate):
    X, y = diabetes
    model = build("sgd", "regression", X, batch_size="full", alpha=0, learning_rate=learning_rate)
    assert (np.diff(list(islice(model.fit_steps(X, y, None, X), 100))) < 0).all()


def test_stochastic_descent_comes_close_to_least_squares(diabetes):
    X, y = diabetes
    ours = build("sgd", "regression", X, batch_size=1, epochs=20, learning_rate=0.01).fit(X, y)
    assert np.std(ours.predict(X) - linear_model.LinearRegression().fit(X, y).predict(X)) < 0.1


def test_probit_equals_statsmodels(diabetes):
    from statsmodels.discrete.discrete_model import Probit

    X, y = diabetes[0], (diabetes[1] > 0).astype(int)
    theirs = Probit(y, np.column_stack([np.ones(len(y)), X])).fit(disp=False)
    ours = build("probit", "binary", X, alpha=0).fit(X, y)
    assert np.r_[ours.intercept_, ours.coef_[0]] == pytest.approx(theirs.params, abs=1e-5)
    assert build("probit", "binary", X).fit(X, y).predict_proba(X)[:, 1] == pytest.approx(
        theirs.predict(), abs=1e-3
    )


def test_probit_fits_separable_classes_on_a_wide_table():
    X, y = np.random.default_rng(0).normal(size=(20, 2000)), np.arange(20) % 2
    assert (build("probit", "binary", X).fit(X, y).predict(X) == y).all()


def test_naive_bayes_multiplies_a_gaussian_by_a_categorical_likelihood(wine):
    numbers, y = wine[0][:, :3], wine[1]
    codes = np.digitize(wine[0][:, [6]], [-0.5, 0.5])
    X = np.column_stack([numbers, codes])
    ours = build("naive_bayes", "multiclass", X, ("number",) * 3 + ("category",), var_smoothing=1e-9).fit(
        X, y
    )
    gaussian = naive_bayes.GaussianNB().fit(numbers, y)
    categorical = naive_bayes.CategoricalNB(min_categories=4).fit(codes, y)
    joint = gaussian.predict_proba(numbers) * categorical.predict_proba(codes) / gaussian.class_prior_
    assert ours.predict_proba(X) == pytest.approx(joint / joint.sum(axis=1, keepdims=True))
    assert np.isfinite(ours.predict_proba(np.array([[0, 0, 0, np.nan], [0, 0, 0, 9], [0, 0, 0, -1]]))).all()


def test_the_default_tree_reproduces_the_textbook_folds():
    X, y = datasets.load_iris(return_X_y=True)
    scores = cross_val_score(build("decision_tree", "multiclass", X), X, y, cv=10)
    assert scores == pytest.approx([1, 0.933, 1, 0.933, 0.933, 0.867, 0.933, 1, 1, 1], abs=1e-3)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_adaboost_rewound_equals_scikit_learns_shorter_fit(diabetes, task):
    X, y = diabetes[0], diabetes[1] if task == "regression" else (diabetes[1] > 0).astype(int)
    ours = build("adaboost", task, X, max_depth=3, n_estimators=12).fit(X, y)
    ours.rewind(8)
    if task == "regression":
        theirs = ensemble.AdaBoostRegressor(tree.DecisionTreeRegressor(max_depth=3))
    else:
        theirs = ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=3))
    theirs.set_params(n_estimators=8, learning_rate=ours.learning_rate, random_state=0).fit(X, y)
    assert ours.predict(X) == pytest.approx(theirs.predict(X))


def test_adaboost_predicts_evenly_where_no_tree_beats_chance():
    X, y = np.zeros((10, 1)), np.arange(10) % 2
    assert build("adaboost", "binary", X).fit(X, y).predict_proba(X) == pytest.approx(0.5)


def test_gradient_boosting_in_batches_equals_one_fit(diabetes):
    X, y = diabetes
    ours = build("gradient_boosting", "regression", X)
    list(islice(ours.fit_steps(X, y, None, X), 50))
    theirs = ensemble.HistGradientBoostingRegressor(max_iter=50).fit(X, y)
    assert ours.checkpoint() == pytest.approx(theirs.predict(X))


def test_splines_follow_a_curve_that_a_line_cannot():
    X = np.random.default_rng(0).uniform(-3, 3, size=(600, 2))
    y = np.sin(2 * X[:, 0]) + abs(X[:, 1])
    model = build("spline_linear", "regression", X, pieces=16, alpha=0.3).fit(X[:400], y[:400])
    assert np.std(model.predict(X[400:]) - y[400:]) < 0.1 * y.std()


BALANCING = (
    "lightgbm xgboost catboost gradient_boosting adaboost sgd probit logistic spline_linear random_forest"
)


@pytest.mark.parametrize("name", BALANCING.split())
def test_balanced_classes_count_row_weights(diabetes, name):
    if name == "catboost":
        pytest.importorskip(name)
    X, y = diabetes[0], (diabetes[1] > 0).astype(int)
    weight = np.where(y, 4.0, 1.0) * (1 + np.arange(len(y)) % 2)
    by_class = compute_class_weight("balanced", classes=np.arange(2), y=y, sample_weight=weight)
    brief = {steps.parameter: 10} if (steps := get_model(name).steps) else {}
    expected = build(name, "binary", X, **brief).fit(X, y, weight * by_class[y]).predict_proba(X)
    balanced = build(name, "binary", X, class_weight="balanced", **brief).fit(X, y, weight)
    assert balanced.predict_proba(X) == pytest.approx(expected, abs=1e-3)


def test_balancing_leaves_a_weightless_class_weightless(wine):
    X, y, *_ = wine
    model = build("lightgbm", "multiclass", X, class_weight="balanced").fit(X, y, (y > 0) * 1.0)
    assert set(model.predict(X)) == {1, 2}


@pytest.mark.parametrize(
    ("name", "task", "params", "advice"),
    [
        ("gradient_boosting", "regression", {"max_leaf_node": 3}, "Did you mean 'max_leaf_nodes'"),
        ("gradient_boosting", "regression", {"loss": "poisson"}, "No parameter named 'loss'"),
        ("lightgbm", "regression", {"class_weight": "balanced"}, "no effect"),
        ("spline_linear", "regression", {"class_weight": "balanced"}, "no effect"),
        ("adaboost", "binary", {"loss": "square"}, "only in a regression"),
    ],
)
def test_a_parameter_that_would_not_be_used_is_refused(diabetes, name, task, params, advice):
    X, y = diabetes[0], (diabetes[1] > 0).astype(int)
    with pytest.raises(InputError, match=advice):
        build(name, task, X, **params).fit(X, y)


def test_catboost_predicts_when_a_refit_ends_before_the_step_that_was_asked_for(diabetes):
    pytest.importorskip("catboost")
    X, y = diabetes[:2]
    model = build("catboost", "regression", X, iterations=5).fit(X, y)
    expected = model.predict(X)
    model.rewind(50)
    assert list(model.predict(X)) == list(expected)
