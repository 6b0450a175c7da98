"""Models from names, `Model` objects, plain estimators and `[model.NAME]` tables."""

import copy
from functools import cache, partial
from importlib import metadata
from typing import Any

from automl_bench.contract import CLASSIFICATION, REGRESSION, Context, InputError, Model
from automl_bench.registry.loading import Registry
from automl_bench.settings.run import Range, Variant


def as_model(given: Any, registry: Registry) -> Model:
    """A plain estimator becomes a model named after its class, with no search space."""
    if isinstance(given, str):
        return registry.get("model", given)
    if isinstance(given, Model):
        return given
    if isinstance(given, type) or not hasattr(given, "fit"):
        advice = "give a name, a Model, or an estimator object with a fit method"
        raise InputError(f"{given!r} is not a model: {advice}")
    classifies = hasattr(given, "predict_proba") or hasattr(given, "decision_function")
    if not classifies and hasattr(given, "__sklearn_tags__"):
        from sklearn.base import is_classifier

        classifies = is_classifier(given)
    return Model(type(given).__name__, CLASSIFICATION if classifies else REGRESSION, partial(_fresh, given))


def make_variant(name: str, variant: Variant, base: Model) -> Model:
    changes: dict[str, Any] = {"params": variant.params, "preprocess": variant.preprocess or base.overrides}
    if variant.space is not None:
        space = variant.space.items()
        changes["space"] = {key: _distribution(f"model.{name}.space.{key}", value) for key, value in space}
    return base.variant(name, **changes)


@cache
def library_version(module: str) -> str | None:
    """The installed version of `module`, found without importing it."""
    for name in ({"sklearn": "scikit-learn"}.get(module, module), f"{module}-cpu"):
        for distribution in metadata.distributions(name=name):
            return distribution.version
    return None


def _fresh(estimator: Any, context: Context) -> Any:
    """Copy the estimator for one fit. Pickles in stored runs refer to this function by its module and name."""
    if not hasattr(estimator, "get_params"):
        return copy.deepcopy(estimator)
    from sklearn.base import clone

    params = estimator.get_params()
    unseeded = [key for key, value in params.items() if key.endswith("random_state") and value is None]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, context.seed))


def _distribution(key: str, value: Range | list[Any]) -> Any:
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    try:
        if isinstance(value, list):
            return CategoricalDistribution(value)
        if isinstance(value.low, int) and isinstance(value.high, int):
            return IntDistribution(value.low, value.high, log=value.log)
        return FloatDistribution(value.low, value.high, log=value.log)
    except ValueError as error:
        raise InputError(f"Bad setting {key}: {error}") from None
