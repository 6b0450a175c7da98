"""Estimators and spaces for both sides of the search benchmark. As a plugin, it uses no optional fast path."""

from typing import Any

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from automl_bench import ALL_TASKS, CLASSIFICATION, Model, hookimpl

SPACES = {
    "plain_logistic": {"C": FloatDistribution(1e-3, 100, log=True)},
    "plain_knn": {
        "n_neighbors": IntDistribution(1, 100, log=True),
        "weights": CategoricalDistribution(["uniform", "distance"]),
        "p": CategoricalDistribution([1, 2]),
    },
    "plain_tree": {
        "max_depth": IntDistribution(2, 30, log=True),
        "min_samples_leaf": IntDistribution(1, 50, log=True),
        "max_features": FloatDistribution(0.3, 1.0),
    },
    "plain_forest": {
        "max_features": FloatDistribution(0.1, 0.8),
        "min_samples_leaf": IntDistribution(1, 20, log=True),
    },
    "plain_booster": {
        "learning_rate": FloatDistribution(0.02, 0.3, log=True),
        "num_leaves": IntDistribution(4, 64, log=True),
        "min_child_samples": IntDistribution(2, 60, log=True),
        "colsample_bytree": FloatDistribution(0.3, 1.0),
    },
}


def estimator(name: str, task: str) -> Any:
    suffix = "Regressor" if task == "regression" else "Classifier"
    if name == "plain_booster":
        import lightgbm

        return getattr(lightgbm, f"LGBM{suffix}")(n_jobs=1, verbosity=-1, random_state=0)
    from sklearn import ensemble, linear_model, neighbors, tree

    return {
        "plain_logistic": lambda: linear_model.LogisticRegression(max_iter=300),
        "plain_knn": lambda: getattr(neighbors, f"KNeighbors{suffix}")(),
        "plain_tree": lambda: getattr(tree, f"DecisionTree{suffix}")(random_state=0),
        "plain_forest": lambda: getattr(ensemble, f"RandomForest{suffix}")(50, random_state=0),
    }[name]()


@hookimpl
def automl_bench_models() -> Any:
    for name, space in SPACES.items():
        tasks = CLASSIFICATION if name == "plain_logistic" else ALL_TASKS
        yield Model(name, tasks, lambda context, name=name: estimator(name, context.task), space)
