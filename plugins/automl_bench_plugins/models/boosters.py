"""LightGBM and XGBoost. Both handle categories and missing values natively.

The builders set every parameter that is searched, because an estimator refuses aliases only of those that are
set. The estimators standardise a regression target themselves, because only some objectives allow it.
"""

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

INSTALL_ADVICE = "Reinstall it; on macOS it also needs OpenMP: brew install libomp"
LARGE_ROWS = 200_000  # a table with more rows no longer fits in the processor's cache
ROUNDS_TIMES_RATE = 25  # boosting converges when the rounds times the learning rate reach about this


# LightGBM's and XGBoost's objective for each loss that their default does not suit.
ABSOLUTE = {"lightgbm": "regression_l1", "xgboost": "reg:absoluteerror"}
POISSON = {"lightgbm": "poisson", "xgboost": "count:poisson"}


def _objective(context: Context, library: str) -> Params:
    names = ABSOLUTE if is_absolute(context) else POISSON if context.loss == "poisson" else None
    return {"objective": names[library]} if names else {}


def _round_seconds(context: Context) -> float:
    trees = context.classes if context.classes > 2 else 1
    per_tree = 1e-4 + 3e-6 * context.features + context.rows * (3e-8 + 1.2e-9 * context.features)
    return trees * per_tree * (2 if context.rows > LARGE_ROWS else 1)


def _rate(context: Context) -> float:
    """The lowest learning rate that converges well within a fit's time. Lower rates score better but are slower."""
    if context.seconds is None:
        return 0.1
    affordable = ROUNDS_TIMES_RATE * _round_seconds(context) / context.seconds
    return float(f"{min(max(affordable, 0.1 * affordable**0.3, 0.015), 0.2):.2g}")


def _leaves(context: Context) -> int:
    return min(max(int(context.rows**0.5 / 3), 12), 96)


def _lightgbm(context: Context) -> Any:
    from automl_bench_plugins.estimators.boosters import LightGBM

    return LightGBM(
        context.task == "regression",
        tuple(context.positions("category")),
        learning_rate=_rate(context),
        num_leaves=_leaves(context),
        min_child_samples=min(max(context.rows // 40, 2), 20),
        colsample_bytree=0.7 if context.features > FEW_FEATURES else 1.0,
        subsample=1.0,
        reg_lambda=0.1,
        extra_trees=False,
        min_child_weight=0.01,
        min_data_per_group=20,
        subsample_for_bin=30_000,
        max_bin=255 if context.rows <= LARGE_ROWS else 63,
        random_state=context.seed,
        n_jobs=context.threads,
        **_objective(context, "lightgbm"),
    )


def _lightgbm_space(trial: Any, context: Context) -> Params:
    rate = _rate(context)
    return (
        log_range(trial, "learning_rate", rate / 2.5, rate * 1.5)
        | log_range(trial, "num_leaves", 3, 3 * _leaves(context))
        | log_range(trial, "min_child_samples", 2, min(100, context.rows // 8))
        | {"colsample_bytree": trial.suggest_float("colsample_bytree", 0.2, 1.0)}
        | {"subsample": trial.suggest_float("subsample", 0.6, 1.0)}
        | log_range(trial, "reg_lambda", 1e-3, 20.0)
        | {"extra_trees": trial.suggest_categorical("extra_trees", (False, True))}
        | class_weight(trial, context)
    )


def _lightgbm_starts(context: Context) -> list[Params]:
    rate, leaves = _rate(context), _leaves(context)
    return configurations(
        "learning_rate num_leaves min_child_samples colsample_bytree subsample reg_lambda extra_trees",
        (rate * 1.4, leaves, 3, 0.8, 1.0, 0.1, True),
        (rate * 1.4, 5, 5, 0.5, 0.8, 1.0, False),
        (rate, 2 * leaves, 5, 0.35, 0.8, 1.0, False),
    )


def _xgboost(context: Context) -> Any:
    from automl_bench_plugins.estimators.boosters import XGBoost

    return XGBoost(
        context.task == "regression",
        tuple(context.positions("category")),
        learning_rate=min(1.5 * _rate(context), 0.3),
        max_depth=6,
        colsample_bynode=0.6,
        min_child_weight=0.5,
        subsample=1.0,
        reg_lambda=1.0,
        random_state=context.seed,
        n_jobs=context.threads,
        **_objective(context, "xgboost"),
    )


def _xgboost_space(trial: Any, context: Context) -> Params:
    rate = _rate(context)
    return (
        log_range(trial, "learning_rate", rate / 2, rate * 2)
        | {"max_depth": trial.suggest_int("max_depth", 2, 10)}
        | log_range(trial, "min_child_weight", 0.05, 20.0)
        | {"colsample_bynode": trial.suggest_float("colsample_bynode", 0.15, 1.0)}
        | {"subsample": trial.suggest_float("subsample", 0.6, 1.0)}
        | log_range(trial, "reg_lambda", 0.05, 20.0)
        | class_weight(trial, context)
    )


def _xgboost_starts(context: Context) -> list[Params]:
    return configurations(
        "learning_rate max_depth min_child_weight colsample_bynode subsample reg_lambda",
        (_rate(context) * 1.5, 3, 1.0, 0.5, 0.8, 1.0),
        (_rate(context), 9, 0.3, 0.25, 0.8, 2.0),
    )


MODELS = [
    Model(
        "lightgbm",
        ALL_TASKS,
        _lightgbm,
        _lightgbm_space,
        starts=_lightgbm_starts,
        preprocess=NATIVE,
        tries=(*FOR_CURVED, "interactions"),
        requires={"lightgbm": INSTALL_ADVICE},
        steps=Steps("n_estimators", limit=5000),
        complexity="num_leaves",
        cost=lambda context: 120 * _round_seconds(context),
        priority=3,
        description="Gradient-boosted trees, grown leaf by leaf",
    ),
    Model(
        "xgboost",
        ALL_TASKS,
        _xgboost,
        _xgboost_space,
        starts=_xgboost_starts,
        preprocess=NATIVE,
        tries=FOR_CURVED,
        requires={"xgboost": INSTALL_ADVICE},
        steps=Steps("n_estimators", limit=5000),
        complexity="max_depth",
        cost=lambda context: 1.6 * 120 * _round_seconds(context),
        priority=0.7,
        description="Gradient-boosted trees, grown level by level",
    ),
]
