"""scikit-learn's own gradient boosting."""

from typing import Any

from automl_bench import ALL_TASKS, Context, Model, Steps
from automl_bench_plugins.spaces import NATIVE, Params, class_weight, configurations, is_absolute, log_range


def _build(context: Context) -> Any:
    from automl_bench_plugins.estimators.histogram_boosting import HistogramBoosting

    return HistogramBoosting(
        context.task == "regression",
        absolute=is_absolute(context),
        min_samples_leaf=max(1, min(20, context.rows // 10)),
        categorical_features=context.positions("category") or None,
        random_state=context.seed,
        seconds=context.seconds,
    )


def _space(trial: Any, context: Context) -> Params:
    return (
        log_range(trial, "learning_rate", 0.04, 0.25)
        | log_range(trial, "max_leaf_nodes", 3, max(32, min(128, context.rows // 100)))
        | log_range(trial, "min_samples_leaf", 2, 80)
        | log_range(trial, "l2_regularization", 1e-3, 30.0)
        | {"max_features": trial.suggest_float("max_features", 0.15, 1.0)}
        | class_weight(trial, context)
    )


MODELS = [
    Model(
        "gradient_boosting",
        ALL_TASKS,
        _build,
        _space,
        starts=configurations(
            "learning_rate max_leaf_nodes min_samples_leaf l2_regularization max_features",
            (0.1, 5, 10, 1.0, 0.5),
            (0.07, 16, 4, 3.0, 0.25),
            (0.07, 32, 40, 0.01, 0.4),
        ),
        preprocess=NATIVE,
        scale_target=True,
        steps=Steps("max_iter", limit=1000),
        complexity="max_leaf_nodes",
        cost=lambda context: max(1, context.classes - 1) * (0.2 + 1e-6 * context.rows * context.features),
        priority=0.2,
        description="scikit-learn's histogram gradient boosting, with native categories and missing values",
    )
]
