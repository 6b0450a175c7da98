"""One decision tree, and scikit-learn's simple ensembles of them."""

import math
from typing import Any

from automl_bench import ALL_TASKS, Context, Model, Steps
from automl_bench_plugins.spaces import Params, choice, class_weight, configurations, log_range, sklearn_class

ABSOLUTE_ERROR_ROWS = 5_000  # larger tables do not search this criterion, which is several times slower
BAGGED_TREES = 50


def _tree(context: Context) -> Any:
    return sklearn_class("tree.DecisionTree", context.task)(random_state=context.seed)


def _criteria(context: Context) -> list[str]:
    if context.task != "regression":
        return ["gini", "entropy"]
    return ["squared_error", "absolute_error"] if context.rows <= ABSOLUTE_ERROR_ROWS else ["squared_error"]


def _largest_leaf(context: Context) -> int:
    return max(2, min(200, context.rows // 10))


def _tree_cost(context: Context) -> float:
    return 0.001 + 2e-8 * context.features * context.rows * math.log2(context.rows + 2)


def _tree_space(trial: Any, context: Context) -> Params:
    return (
        choice(trial, "criterion", *_criteria(context))
        | log_range(trial, "max_depth", 2, 32)
        | log_range(trial, "min_samples_leaf", 1, _largest_leaf(context))
        | log_range(trial, "min_samples_split", 2, 2 * _largest_leaf(context))
        | class_weight(trial, context)
    )


def _tree_starts(context: Context) -> list[Params]:
    criterion = "squared_error" if context.task == "regression" else "entropy"
    largest, shapes = _largest_leaf(context), ((8, 10), (4, 5), (20, 2), (16, 40))
    rows = [(criterion, depth, min(leaf, largest), min(4 * leaf, 2 * largest)) for depth, leaf in shapes]
    return configurations("criterion max_depth min_samples_leaf min_samples_split", *rows)


def _bagging(context: Context) -> Any:
    bagging = sklearn_class("ensemble.Bagging", context.task)
    return bagging(_tree(context), BAGGED_TREES, n_jobs=context.threads, random_state=context.seed)


def _bagging_space(trial: Any, context: Context) -> Params:
    space = {
        "max_samples": trial.suggest_float("max_samples", 0.3, 1.0),
        "max_features": trial.suggest_float("max_features", 0.4, 1.0),
    } | log_range(trial, "estimator__min_samples_leaf", 1, min(30, _largest_leaf(context)))
    if context.task == "regression":
        return space
    criterion = choice(trial, "estimator__criterion", *_criteria(context))
    return space | criterion | class_weight(trial, context, "estimator__class_weight")


def _bagging_starts(context: Context) -> list[Params]:
    criterion = {} if context.task == "regression" else {"estimator__criterion": "entropy"}
    rows = (1.0, 0.6, 1), (0.6, 0.9, min(5, _largest_leaf(context)))
    starts = configurations("max_samples max_features estimator__min_samples_leaf", *rows)
    return [start | criterion for start in starts]


def _adaboost(context: Context) -> Any:
    from automl_bench_plugins.estimators.adaboost import AdaBoost

    depth = 2 if context.task == "binary" else 5
    return AdaBoost(context.task == "regression", max_depth=depth, random_state=context.seed)


def _adaboost_space(trial: Any, context: Context) -> Params:
    space = (
        log_range(trial, "learning_rate", 0.03, 1.2)
        | log_range(trial, "max_depth", 1 if context.task == "binary" else 2, 12)
        | log_range(trial, "min_samples_leaf", 1, min(30, _largest_leaf(context)))
    )
    if context.task == "regression":
        return space | choice(trial, "loss", "linear", "square", "exponential")
    return space | class_weight(trial, context)


def _adaboost_starts(context: Context) -> list[Params]:
    depths = (1, 6) if context.task == "binary" else (3, 10)
    loss = {"loss": "exponential"} if context.task == "regression" else {}
    return [{"learning_rate": 0.3, "max_depth": depth, "min_samples_leaf": 2, **loss} for depth in depths]


MODELS = [
    Model(
        "decision_tree",
        ALL_TASKS,
        _tree,
        _tree_space,
        starts=_tree_starts,
        preprocess=("no_scale",),
        complexity="max_depth",
        cost=_tree_cost,
        priority=0.1,
        description="One CART tree",
    ),
    Model(
        "bagging",
        ALL_TASKS,
        _bagging,
        _bagging_space,
        starts=_bagging_starts,
        preprocess=("no_scale",),
        complexity="estimator__min_samples_leaf",
        max_rows=100_000,
        cost=lambda context: 0.7 * BAGGED_TREES * _tree_cost(context),
        priority=0.1,
        description=f"The mean of {BAGGED_TREES} trees, each on a sample of the rows and features",
    ),
    Model(
        "adaboost",
        ALL_TASKS,
        _adaboost,
        _adaboost_space,
        starts=_adaboost_starts,
        preprocess=("no_scale",),
        steps=Steps("n_estimators", limit=300),
        complexity="max_depth",
        max_rows=100_000,
        cost=lambda context: 0.2 + 30 * _tree_cost(context),
        priority=0.1,
        description="Trees fitted in turn, each with more weight on the rows that the last got wrong",
    ),
]
