"""What several plugins share: pieces of search spaces, preprocessing choices and lazy imports."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from automl_bench import Context

Params = dict[str, Any]

NATIVE = ("no_impute", "no_encode", "no_scale")  # for models that handle missing values and categories
SQUASHED = ("missing_indicator", "scale_squash")  # for models that are sensitive to scale and outliers
# What the leading models try. A linear one follows a trend by itself.
FOR_LINEAR = ("text_ngrams", "recent_rows", "log_target")
FOR_CURVED = (*FOR_LINEAR, "detrend", "log_detrend")
MANY_CLASSES = 10
FOREST_CELLS = 30_000  # on larger tables a forest is slow
FEW_FEATURES = 3  # up to this many, sampling or coarsely binning features saves little time and loses signal


def sklearn_class(path: str, task: str | None = None) -> Any:
    """Import a class such as "decomposition.PCA". A `task` adds "Regressor" or "Classifier" to its name."""
    module, name = f"sklearn.{path}".rsplit(".", 1)
    if task:
        name += "Regressor" if task == "regression" else "Classifier"
    return getattr(import_module(module), name)


def default_jobs(name: str) -> Callable[[Context], list[str]]:
    """The `default_for` of the built-in model `name`: whether it selects or ranks columns if the user names none."""

    def jobs(context: Context) -> list[str]:
        # With many classes ridge needs no iterations, and a booster would grow a tree for each class.
        many_classes, small = context.classes > MANY_CLASSES, context.rows * context.features <= FOREST_CELLS
        defaults = {
            "select": "logistic" if context.classes and not many_classes else "ridge",
            "criterion": "logistic" if context.classes else "linear",
            "importance": "random_forest" if small else "neural_net" if many_classes else "lightgbm",
        }
        return [job for job, default in defaults.items() if default == name]

    return jobs


def is_absolute(context: Context) -> bool:
    """Whether to train for the absolute error. The relative error is that, with weights that the harness sets."""
    return context.loss in ("absolute", "relative")


def class_weight(trial: Any, context: Context, name: str = "class_weight") -> Params:
    """Whether to balance the classes, searched only where the metric rewards it."""
    if context.task == "regression" or not (context.metric and context.metric.rewards_balance):
        return {}
    return choice(trial, name, None, "balanced")


def log_range(trial: Any, name: str, low: float, high: float) -> Params:
    """Suggest one parameter on a logarithmic scale. It is an integer if `low` and `high` both are."""
    suggest = trial.suggest_int if isinstance(low, int) and isinstance(high, int) else trial.suggest_float
    return {name: suggest(name, low, max(low, high), log=True)}


def choice(trial: Any, name: str, *options: Any) -> Params:
    return {name: trial.suggest_categorical(name, options)}


def configurations(names: str, *rows: tuple) -> list[Params]:
    """Turn a table into parameter dicts: `names` is its space-separated header, and each row gives one dict."""
    return [dict(zip(names.split(), row, strict=True)) for row in rows]
