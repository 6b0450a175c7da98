"""One decision tree, and scikit-learn's simple ensembles of them."""

from typing import Any

from automl_bench import ALL_TASKS, Context, Model
from automl_bench_plugins.spaces import Params, choice, class_weight, log_range

MEDIAN_SPLIT_ROWS = 5_000  # the absolute-error criterion is several times slower


def _tree(context: Context, **params: Any) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    kind = DecisionTreeRegressor if context.task == "regression" else DecisionTreeClassifier
    return kind(random_state=context.seed, **params)


def _criteria(context: Context) -> list[str]:
    if context.task != "regression":
        return ["gini", "entropy"]
    return ["squared_error", "absolute_error"] if context.rows <= MEDIAN_SPLIT_ROWS else ["squared_error"]


def _largest_leaf(context: Context) -> int:
    return max(2, min(200, context.rows // 10))


def _tree_cost(context: Context) -> float:
    return 0.001 + 1.5e-7 * context.rows * context.features


def _tree_space(trial: Any, context: Context) -> Params:
    return (
        choice(trial, "criterion", *_criteria(context))
        | log_range(trial, "max_depth", 2, 32)
        | log_range(trial, "min_samples_leaf", 1, _largest_leaf(context))
        | log_range(trial, "min_samples_split", 2, 2 * _largest_leaf(context))
        | class_weight(trial, context)
    )


def _tree_starts(context: Context) -> list[Params]:
    return [
        {
            "criterion": "squared_error" if context.task == "regression" else "entropy",
            "max_depth": depth,
            "min_samples_leaf": min(leaf, _largest_leaf(context)),
            "min_samples_split": min(4 * leaf, 2 * _largest_leaf(context)),
        }
        for depth, leaf in ((8, 10), (4, 5), (20, 2), (16, 40))
    ]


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
]
