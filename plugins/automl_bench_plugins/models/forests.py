"""Random forests and extremely randomised trees."""

import math
from functools import partial
from typing import Any

from automl_bench import ALL_TASKS, Context, Model
from automl_bench_plugins.spaces import FOR_CURVED, Params, choice, class_weight, log_range, sklearn_class

TREES = 100
# A forest is pickled for every fold, and its nodes hold a number per class, so its size is limited.
MAX_BYTES = 200e6
MAX_BYTES_WHEN_TIMED = 40e6


def _forest(kind: str, context: Context) -> Any:
    max_bytes = MAX_BYTES if context.seconds is None else MAX_BYTES_WHEN_TIMED
    leaves = max(16, int(max_bytes / TREES / 2 / (64 + 8 * max(context.classes, 1))))
    return sklearn_class(f"ensemble.{kind}", context.task)(
        TREES,
        max_leaf_nodes=leaves if leaves < context.rows else None,
        random_state=context.seed,
        n_jobs=context.threads,
    )


def _space(trial: Any, context: Context) -> Params:
    criteria = () if context.task == "regression" else ("gini", "entropy")
    return (
        {"max_features": trial.suggest_float("max_features", 0.1, 1.0)}
        | log_range(trial, "min_samples_leaf", 1, min(20, context.rows // 10))
        | (choice(trial, "criterion", *criteria) if criteria else {})
        | class_weight(trial, context)
    )


def _starts(context: Context) -> list[Params]:
    criterion = {} if context.task == "regression" else {"criterion": "entropy"}
    return [{"max_features": 0.5, "min_samples_leaf": leaf, **criterion} for leaf in (1, 4)]


def _cost(seconds_per_value: float, context: Context) -> float:
    per_split = context.features if context.task == "regression" else 2 + math.sqrt(context.features)
    return 0.04 + TREES * seconds_per_value * per_split * context.rows * math.log2(context.rows + 2)


FORESTS = [
    ("random_forest", "RandomForest", 1.2e-8, 0.3, "The mean of deep trees, each on a resample of the rows"),
    ("extra_trees", "ExtraTrees", 4e-9, 0.6, "The mean of deep trees with random split points"),
]
MODELS = [
    Model(
        name,
        ALL_TASKS,
        partial(_forest, kind),
        _space,
        starts=_starts,
        preprocess=("ordinal", "no_scale"),
        tries=FOR_CURVED,
        complexity="min_samples_leaf",
        max_rows=200_000,
        cost=partial(_cost, seconds_per_value),
        priority=priority,
        description=description,
    )
    for name, kind, seconds_per_value, priority, description in FORESTS
]
