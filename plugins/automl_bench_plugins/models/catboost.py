"""CatBoost, which is an extra."""

from typing import Any

from automl_bench import ALL_TASKS, Context, Model, Steps
from automl_bench_plugins.spaces import Params, class_weight, log_range


def _build(context: Context) -> Any:
    from automl_bench_plugins.estimators.batched import CatBoost

    return CatBoost(
        context.task == "regression",
        border_count=min(254, max(32, context.rows // 12)),  # on few rows, the borders are what costs
        categories=context.positions("category"),
        thread_count=context.threads,
        random_state=context.seed,
        seconds=context.seconds,
    )


def _space(trial: Any, context: Context) -> Params:
    return (
        log_range(trial, "learning_rate", 0.04, 0.3)
        | {"depth": trial.suggest_int("depth", 2, 7 if context.rows < 5_000 else 9)}
        | log_range(trial, "l2_leaf_reg", 0.3, 30.0)
        | log_range(trial, "random_strength", 0.1, 5.0)
        | {"rsm": trial.suggest_float("rsm", 0.2, 1.0)}
        | class_weight(trial, context)
    )


_NAMES = ("learning_rate", "depth", "l2_leaf_reg", "random_strength", "rsm")
_STARTS = [(0.1, 4, 3.0, 1.0, 0.5), (0.15, 7, 1.0, 0.5, 0.4), (0.1, 2, 10.0, 2.0, 0.8)]

MODELS = [
    Model(
        "catboost",
        ALL_TASKS,
        _build,
        _space,
        starts=[dict(zip(_NAMES, start, strict=True)) for start in _STARTS],
        preprocess=("no_impute", "no_encode", "no_scale"),
        requires={"catboost": "Install the extra: pip install 'automl-bench[catboost]'"},
        scale_target=True,
        steps=Steps("iterations", limit=2000, patience=40),
        complexity="depth",
        cost=lambda context: (
            max(1, context.classes / 3) * (0.4 + (0.01 + 4e-6 * context.rows) * context.features)
        ),
        description="Gradient boosting of symmetric trees, with native categories and gaps",
    )
]
