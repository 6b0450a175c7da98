"""Parts that several models' declarations share."""

from typing import Any

from automl_bench import Context

Params = dict[str, Any]

NATIVE = ("no_impute", "no_encode", "no_scale")  # for a model that takes gaps and categories as they are
SMOOTH = ("missing_indicator", "scale_squash")  # for one that distances and outliers matter to
FEW_FEATURES = 3  # up to this many, a default that economises on features saves little and loses signal


def class_weight(trial: Any, context: Context, name: str = "class_weight") -> Params:
    """Whether to balance the classes, searched only where the metric rewards it."""
    if context.task == "regression" or not (context.metric and context.metric.rewards_balance):
        return {}
    return choice(trial, name, None, "balanced")


def log_range(trial: Any, name: str, low: float, high: float) -> Params:
    """One parameter on a logarithmic scale; whole numbers if both ends are."""
    suggest = trial.suggest_int if isinstance(low, int) and isinstance(high, int) else trial.suggest_float
    return {name: suggest(name, low, max(low, high), log=True)}


def choice(trial: Any, name: str, *options: Any) -> Params:
    return {name: trial.suggest_categorical(name, options)}


def configurations(names: str, *rows: tuple) -> list[Params]:
    """Starting configurations as a table: the parameters' names with spaces between, then a row for each."""
    return [dict(zip(names.split(), row, strict=True)) for row in rows]
