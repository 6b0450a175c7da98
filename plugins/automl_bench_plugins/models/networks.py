"""Neural networks."""

from typing import Any

from automl_bench import ALL_TASKS, Context, Model, Steps
from automl_bench_plugins.spaces import (
    FOR_CURVED,
    SQUASHED,
    Params,
    choice,
    configurations,
    is_absolute,
    log_range,
)


def _mlp(context: Context) -> Any:
    from automl_bench_plugins.estimators.perceptron import Perceptron

    return Perceptron(context.task == "regression", random_state=context.seed)


def _mlp_space(trial: Any) -> Params:
    return (
        log_range(trial, "width", 32, 256)
        | {"depth": trial.suggest_int("depth", 1, 3)}
        | log_range(trial, "alpha", 1e-4, 3.0)
        | log_range(trial, "learning_rate_init", 1e-3, 1e-2)
    )


def _width(context: Context) -> int:
    """The default width of a layer. A wider one helps only with enough rows, and enough time to train it."""
    return 256 if context.rows > 5000 and (context.seconds or 0) > 4 else 128


def _network_starts(context: Context) -> list[Params]:
    return configurations(
        "width depth bins learning_rate weight_decay dropout",
        (_width(context), 2, 0, 0.05, 0.02, 0.1),
        (_width(context), 3, 40, 0.03, 0.1, 0.05),
        (_width(context) // 2, 3, 0, 0.03, 0.15, 0.05),
    )


def _network(context: Context) -> Any:
    from automl_bench_plugins.estimators.network import TabularNetwork

    regression, absolute = context.task == "regression", is_absolute(context)
    return TabularNetwork(regression, _width(context), absolute=absolute, random_state=context.seed)


def _network_space(trial: Any, context: Context) -> Params:
    return (
        log_range(trial, "width", 48, 3 * _width(context) // 2)
        | {"depth": trial.suggest_int("depth", 2, 3)}
        | choice(trial, "bins", 0, 16, 40)
        | log_range(trial, "learning_rate", 0.01, 0.1)
        | log_range(trial, "weight_decay", 0.005, 0.3)
        | {"dropout": trial.suggest_float("dropout", 0, 0.3)}
    )


MODELS = [
    Model(
        "mlp",
        ALL_TASKS,
        _mlp,
        _mlp_space,
        starts=[{"width": 64, "depth": 1, "alpha": 0.3, "learning_rate_init": 0.005}],
        preprocess=SQUASHED,
        scale_target=True,
        steps=Steps("max_iter", limit=500, patience=10),
        complexity="alpha",
        cost=lambda context: 0.05 + context.rows * (8e-5 + 5e-7 * context.features),
        priority=0.2,
        description="scikit-learn's multi-layer perceptron, trained with Adam",
    ),
    Model(
        "neural_net",
        ALL_TASKS,
        _network,
        _network_space,
        starts=_network_starts,
        tries=FOR_CURVED,
        preprocess=SQUASHED,
        scale_target=True,
        steps=Steps("n_steps", limit=2000, patience=10),
        complexity="weight_decay",
        cost=lambda context: 0.1 + context.rows * (4e-5 + 2e-7 * context.features),
        priority=2,
        description="A network made for tables: binned numbers, dropout, Muon and averaged weights",
    ),
]
