"""CatBoost, which is an optional dependency."""

from typing import Any

from automl_bench import ALL_TASKS, Context, Model, Steps
from automl_bench_plugins.spaces import (
    FEW_FEATURES,
    FOR_CURVED,
    NATIVE,
    Params,
    class_weight,
    configurations,
    is_absolute,
    log_range,
)

MAX_FEATURES_PER_SPLIT = 100


def _feature_share(context: Context) -> float:
    return min(1.0, MAX_FEATURES_PER_SPLIT / max(context.features, 1))


def _cost(context: Context) -> float:
    features_per_split = _feature_share(context) * context.features
    return max(1, context.classes / 3) * (0.4 + (0.01 + 4e-6 * context.rows) * features_per_split)


def _rate(context: Context) -> float:
    """The learning rate. It rises with the rows and classes, which need more rounds, and when time is short."""
    by_size = max(1, context.rows * max(1, context.classes - 1) / 4000) ** 0.25
    by_time = _cost(context) / context.seconds if context.seconds else 0
    return round(min(0.08 * max(by_size, by_time), 0.3), 2)


def _borders(context: Context) -> int:
    """The number of split candidates per feature. On a short table they dominate the cost, so it gets fewer."""
    return min(254, max(32, context.rows // 12)) if context.features > FEW_FEATURES else 254


def _build(context: Context) -> Any:
    from automl_bench_plugins.estimators.catboost import CatBoost

    return CatBoost(
        context.task == "regression",
        absolute=is_absolute(context),
        border_count=_borders(context),
        rsm=_feature_share(context),
        learning_rate=_rate(context),
        categories=context.positions("category"),
        thread_count=context.threads,
        random_state=context.seed,
        seconds=context.seconds,
    )


def _space(trial: Any, context: Context) -> Params:
    return (
        log_range(trial, "learning_rate", _rate(context) / 2, min(3 * _rate(context), 0.5))
        | {"depth": trial.suggest_int("depth", 2, 7 if context.rows < 5_000 else 9)}
        | log_range(trial, "l2_leaf_reg", 0.3, 30.0)
        | log_range(trial, "random_strength", 0.1, 5.0)
        | {"rsm": trial.suggest_float("rsm", 0.2 * _feature_share(context), _feature_share(context))}
        | class_weight(trial, context)
    )


def _starts(context: Context) -> list[Params]:
    rate, share = _rate(context), _feature_share(context)
    return configurations(
        "learning_rate depth l2_leaf_reg random_strength rsm",
        (1.25 * rate, 4, 3.0, 1.0, 0.5 * share),
        (1.5 * rate, 7, 1.0, 0.5, 0.4 * share),
        (1.25 * rate, 2, 10.0, 2.0, 0.8 * share),
    )


MODELS = [
    Model(
        "catboost",
        ALL_TASKS,
        _build,
        _space,
        starts=_starts,
        preprocess=NATIVE,
        tries=FOR_CURVED,
        requires={"catboost": "Install the extra: pip install 'automl-bench[catboost]'"},
        scale_target=True,
        steps=Steps("iterations", limit=1000, patience=40),
        complexity="depth",
        cost=_cost,
        description="Gradient boosting of symmetric trees, with native categories and missing values",
    )
]
