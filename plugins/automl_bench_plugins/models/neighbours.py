"""Nearest neighbours."""

from typing import Any

from automl_bench import ALL_TASKS, Context, Model
from automl_bench_plugins.spaces import Params, choice, configurations, log_range, sklearn_class


def _max_neighbours(context: Context) -> int:
    return max(1, min(100, context.rows // 3))


def _knn(context: Context) -> Any:
    return sklearn_class("neighbors.KNeighbors", context.task)(n_neighbors=min(5, context.rows or 5))


def _space(trial: Any, context: Context) -> Params:
    neighbours = log_range(trial, "n_neighbors", 1, _max_neighbours(context))
    return neighbours | choice(trial, "weights", "uniform", "distance") | choice(trial, "p", 2, 1)


def _starts(context: Context) -> list[Params]:
    rows = [(min(count, _max_neighbours(context)), "distance", p) for count, p in ((20, 2), (10, 1), (50, 1))]
    return configurations("n_neighbors weights p", *rows)


MODELS = [
    Model(
        "knn",
        ALL_TASKS,
        _knn,
        _space,
        starts=_starts,
        complexity="n_neighbors",
        max_rows=50_000,
        cost=lambda context: 0.003 + context.rows**2 * (6e-10 + 1e-11 * context.features),
        predicting=1,
        priority=0.5,
        description="The vote or mean of the nearest rows",
    )
]
