"""The boosters' parameters and objectives, against the plain libraries."""

import pickle
import tomllib
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from xgboost import XGBClassifier, XGBRegressor

from automl_bench import Context, InputError, compare, get_model

random = np.random.default_rng(0)
X = random.normal(size=(400, 5))
AMOUNTS = random.gamma(8, np.exp(1 + X[:, 0] / 2))
TARGETS = {
    "regression": AMOUNTS,
    "binary": (AMOUNTS > 25) * 1,
    "multiclass": np.digitize(AMOUNTS, [15, 30]),
}
ROUNDS = 15


def build(name, task="regression", X=X, **params):
    pytest.importorskip(name)
    return get_model(name).build(Context(task, rows=len(X), features=X.shape[1])).set_params(**params)


def plain(name, ours):
    """The library's own estimator with the same parameters."""
    params = ours.get_params()
    regression, _, _ = params.pop("regression"), params.pop("categories"), params.pop("class_weight")
    if name == "xgboost":
        return (XGBRegressor if regression else XGBClassifier)(**params)
    return (LGBMRegressor if regression else LGBMClassifier)(**{"verbose": -1, "subsample_freq": 1} | params)


def output(model, X):
    if not hasattr(model, "predict_proba"):
        return model.predict(X)
    shares = model.predict_proba(X)
    return shares / shares.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("name", "task", "params"),
    [
        *(
            ("lightgbm", "regression", {"objective": objective})
            for objective in ("l2", "rmse", "mae", "fair", "mape", "poisson", "gamma")
        ),
        ("lightgbm", "regression", {"objective": "tweedie", "tweedie_variance_power": 1.2}),
        ("lightgbm", "regression", {"objective": "quantile", "alpha": 0.8}),
        ("lightgbm", "regression", {"objective": "huber", "alpha": 5.0}),
        ("lightgbm", "regression", {"reg_sqrt": True}),
        ("lightgbm", "regression", {"boost_from_average": False}),
        ("lightgbm", "regression", {"lambda_l1": 40.0}),
        ("lightgbm", "regression", {"min_split_gain": 500.0}),
        ("lightgbm", "regression", {"linear_tree": True}),
        ("lightgbm", "regression", {"force_row_wise": True}),
        ("lightgbm", "regression", {"monotone_constraints": [-1, 0, 0, 0, 0]}),
        ("lightgbm", "regression", {"subsample": 0.5, "subsample_freq": 3}),
        ("lightgbm", "regression", {"boosting_type": "goss", "top_rate": 0.3}),
        ("lightgbm", "binary", {"sigmoid": 2.0}),
        ("lightgbm", "binary", {"objective": "xentropy"}),
        ("lightgbm", "binary", {"is_unbalance": True}),
        ("lightgbm", "multiclass", {"objective": "multiclassova"}),
        ("lightgbm", "multiclass", {"objective": "softmax", "num_class": 3}),
        *(("lightgbm", task, {"boosting_type": "dart", "drop_rate": 0.5}) for task in TARGETS),
        *(
            ("xgboost", "regression", {"objective": objective})
            for objective in ("count:poisson", "reg:gamma", "reg:absoluteerror", "reg:squaredlogerror")
        ),
        ("xgboost", "regression", {"objective": "reg:tweedie", "tweedie_variance_power": 1.2}),
        ("xgboost", "regression", {"objective": "reg:quantileerror", "quantile_alpha": 0.8}),
        ("xgboost", "regression", {"objective": "reg:pseudohubererror", "huber_slope": 20.0}),
        ("xgboost", "regression", {"base_score": 20.0}),
        ("xgboost", "regression", {"gamma": 500.0}),
        ("xgboost", "regression", {"alpha": 40.0, "verbosity": 1}),
        ("xgboost", "regression", {"monotone_constraints": (-1, 0, 0, 0, 0)}),
        ("xgboost", "regression", {"interaction_constraints": "[[0, 1], [2, 3, 4]]"}),
        ("xgboost", "regression", {"num_parallel_tree": 3, "tree_method": "approx", "device": "cpu"}),
        ("xgboost", "binary", {"scale_pos_weight": 3.0}),
        ("xgboost", "multiclass", {"objective": "multi:softprob", "num_class": 3}),
        *(("xgboost", task, {"booster": "dart", "rate_drop": 0.3}) for task in TARGETS),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:(?s).*deprecated:UserWarning")  # names that XGBoost is retiring
def test_a_checkpoint_a_rewound_model_and_a_fit_all_equal_the_library(name, task, params):
    y, ours = TARGETS[task], build(name, task, n_estimators=ROUNDS, **params)
    if task == "regression" and "dart" in params.values():  # it drops the tree that holds the target's mean
        y = (y - y[:300].mean()) / y[:300].std()
    expected = pytest.approx(output(plain(name, ours).fit(X[:300], y[:300]), X[300:]), rel=1e-4, abs=1e-5)
    assert output(clone(ours).fit(X[:300], y[:300]), X[300:]) == expected
    training = ours.fit_steps(X[:300], y[:300], None, X[300:])
    checkpoints = [ours.checkpoint() for _ in islice(training, 2 * ROUNDS)]
    training.close()
    assert checkpoints[ROUNDS - 1] == expected
    restored = pickle.loads(pickle.dumps(ours))
    restored.rewind(ROUNDS)
    assert output(restored, X[300:]) == expected


def test_xgboost_takes_constraints_as_lists_which_is_all_that_toml_has():
    ours = build("xgboost", monotone_constraints=[0, 1, 0, 0, 0], interaction_constraints=[[0, 1], [2, 3, 4]])
    theirs = plain("xgboost", ours)
    theirs.set_params(monotone_constraints="(0,1,0,0,0)", interaction_constraints="[[0,1],[2,3,4]]")
    assert ours.fit(X, AMOUNTS).predict(X) == pytest.approx(theirs.fit(X, AMOUNTS).predict(X), rel=1e-4)


@pytest.mark.parametrize(("name", "objective"), [("lightgbm", "cross_entropy"), ("xgboost", "reg:logistic")])
def test_shares_are_fitted_through_the_logistic_link(name, objective):
    shares, ours = AMOUNTS / AMOUNTS.max(), build(name, objective=objective, n_estimators=ROUNDS)
    assert ours.fit(X, shares).predict(X) == pytest.approx(plain(name, ours).fit(X, shares).predict(X))


@pytest.mark.parametrize(
    ("name", "params", "advice"),
    [
        ("lightgbm", {"eta": 0.1}, "Give it as 'learning_rate'"),
        ("lightgbm", {"lambda": 1}, "Give it as 'reg_lambda'"),
        ("lightgbm", {"num_iterations": 5}, "Give it as 'n_estimators'"),
        ("lightgbm", {"min_data_in_leaf": 5}, "Give it as 'min_child_samples'"),
        ("lightgbm", {"bagging_fraction": 0.5}, "Give it as 'subsample'"),
        ("lightgbm", {"extra_tree": True}, "Give it as 'extra_trees'"),
        ("lightgbm", {"reg_alpha": 1, "lambda_l1": 2}, "Give it as 'reg_alpha'"),
        ("lightgbm", {"num_leafs": 5}, "'num_leafs'.*Did you mean 'num_leaves'"),
        ("lightgbm", {"class_weights": "balanced"}, "Did you mean 'class_weight'"),
        ("lightgbm", {"early_stopping_rounds": 5}, "no effect"),
        ("lightgbm", {"categorical_feature": [0]}, "no effect"),
        ("lightgbm", {"alpha": 0.5}, "only with huber or quantile"),
        ("lightgbm", {"drop_rate": 0.5}, "only with dart"),
        ("lightgbm", {"boosting_type": "rf"}, "random_forest"),
        ("lightgbm", {"boosting": "random_forest"}, "use the model random_forest"),
        ("lightgbm", {"objective": "binary"}, "Choices: regression,"),
        ("lightgbm", {"loss": "poison"}, "Choices: .*poisson"),
        ("xgboost", {"eta": 0.3}, "Give it as 'learning_rate'"),
        ("xgboost", {"lambda": 1}, "Give it as 'reg_lambda'"),
        ("xgboost", {"seed": 1}, "Give it as 'random_state'"),
        ("xgboost", {"gamma": 1, "min_split_loss": 2}, "Give it as 'gamma'"),
        ("xgboost", {"num_boost_round": 5}, "'n_estimators'"),
        ("xgboost", {"num_trees": 5}, "No parameter named 'num_trees'"),
        ("xgboost", {"max_dept": 5}, "Did you mean 'max_depth'"),
        ("xgboost", {"huber_slope": 2}, "No parameter named 'huber_slope'"),
        ("xgboost", {"eval_metric": "mae"}, "no effect"),
        ("xgboost", {"scale_pos_weight": 2}, "'scale_pos_weight'"),
        ("xgboost", {"booster": "gblinear"}, "elastic_net"),
        ("xgboost", {"objective": "binary:logistic"}, "Choices: reg:squarederror"),
        ("xgboost", {"objective": "rank:pairwise"}, "Choices: reg:squarederror"),
        ("catboost", {"eta": 0.1}, "Give it as 'learning_rate'"),
        ("catboost", {"n_estimators": 5}, "Give it as 'iterations'"),
        ("catboost", {"random_seed": 5}, "Give it as 'random_state'"),
        ("catboost", {"dept": 5}, "Did you mean 'depth'"),
        ("catboost", {"loss_function": "Poisson"}, "No parameter named 'loss_function'"),
    ],
    ids=str,
)
def test_a_parameter_that_would_not_be_used_is_refused(name, params, advice):
    with pytest.raises(InputError, match=advice):
        build(name, **params).fit(X, AMOUNTS)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_every_searched_parameter_has_a_default_so_that_its_aliases_are_refused(name):
    from optuna import create_study

    drawn = get_model(name).space(create_study().ask(), Context("binary", rows=400, features=5))
    assert drawn.keys() <= build(name).get_params().keys()


@pytest.mark.parametrize(("name", "objective"), [("lightgbm", "mape"), ("xgboost", "count:poisson")])
def test_an_objective_that_needs_an_uncentred_target_refuses_a_standardised_one(name, objective):
    with pytest.raises(InputError, match="Subtract a constant"):
        build(name, objective=objective).fit(X, (AMOUNTS - AMOUNTS.mean()) / AMOUNTS.std())


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_the_targets_unit_does_not_matter_by_default(name):
    expected = build(name, n_estimators=ROUNDS).fit(X, AMOUNTS).predict(X)
    assert build(name, n_estimators=ROUNDS).fit(X, AMOUNTS / 1e5).predict(X) * 1e5 == pytest.approx(expected)


def test_a_run_predicts_as_well_as_its_leaderboard_says_and_as_the_library_does(tmp_path):
    random = np.random.default_rng(1)
    table = pd.DataFrame(random.normal(size=(2600, 4)), columns=list("abcd"))
    table["y"] = 20 + 5 * np.tanh(table["a"]) + random.normal(size=len(table))
    train, new = table[:600], table[600:]
    variants = {
        "lightgbm_dart": {"boosting_type": "dart"},
        "lightgbm_poisson": {"objective": "poisson"},
        "xgboost_gamma": {"objective": "reg:gamma"},
    }
    models = [get_model(name.split("_")[0]).variant(name, params=params) for name, params in variants.items()]
    run = compare(train, "y", models=models, metric="rmse", trials=1, report=False, out=tmp_path / "run")
    reported = run.leaderboard().set_index("model").score
    library = LGBMRegressor(objective="poisson", verbose=-1, n_jobs=1).fit(train[list("abcd")], train["y"])
    library_error = np.sqrt(np.mean((library.predict(new[list("abcd")]) - new["y"]) ** 2))
    for name in variants:
        error = np.sqrt(np.mean((np.ravel(run.predict(new, model=name)) - new["y"]) ** 2))
        assert error == pytest.approx(reported[name], rel=0.1)
        assert error == pytest.approx(library_error, rel=0.1)


def bands(features, classes):
    """The first feature tells the classes apart."""
    random = np.random.default_rng(0)
    X, y = random.normal(size=(500, features)), random.integers(0, classes, 500)
    X[:, 0] = y + X[:, 0] / 10
    return X, y


def accuracy(model, X, y):
    return cross_val_score(model, X, y, cv=3, scoring="accuracy").mean()


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost"])
@pytest.mark.parametrize(("features", "classes"), [(1, 4), (2, 4), (2, 10), (3, 4)])
def test_few_features_score_as_plain_lightgbm(name, features, classes):
    pytest.importorskip(name)
    X, y = bands(features, classes)
    ours = build(name, "multiclass", X, **{get_model(name).steps.parameter: 40})
    assert accuracy(ours, X, y) > accuracy(LGBMClassifier(verbose=-1, n_jobs=1, n_estimators=20), X, y) - 0.04


@pytest.mark.parametrize("features", [2, 3])
def test_lightgbm_finds_an_interaction_of_all_its_few_features(features):
    X = np.random.default_rng(0).normal(size=(900, features))
    y = X.prod(axis=1) > 0
    expected = accuracy(LGBMClassifier(verbose=-1, n_jobs=1), X, y)
    assert accuracy(build("lightgbm", "binary", X), X, y) > expected - 0.04


@pytest.mark.parametrize(("features", "constants", "share"), [(2, 0, 0.5), (4, 0, 0.3), (2, 3, 0.7)])
def test_every_class_sees_every_feature_when_a_tree_gets_one(features, constants, share):
    X, y = bands(features, 4)
    X = np.column_stack([X, np.zeros((len(X), constants))])
    expected = accuracy(LGBMClassifier(verbose=-1, n_jobs=1, n_estimators=20), X, y)
    assert accuracy(build("lightgbm", "multiclass", X, colsample_bytree=share), X, y) > expected - 0.04


def test_no_dependency_shares_its_files_with_a_users_xgboost():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))
    required = [line for line in project["project"]["dependencies"] if line.startswith("xgboost")]
    assert [line.split(">")[0] for line in required] == ["xgboost"]
