"""Models from names, `Model` objects, plain estimators and `[model.NAME]` tables."""

import copy
import hashlib
import inspect
import sys
from collections.abc import Iterable, Mapping
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from types import CodeType
from typing import Any

from automl_bench.contract import CLASSIFICATION, REGRESSION, Context, InputError, Model
from automl_bench.registry.loading import Registry
from automl_bench.settings.run import Range, Variant


def as_model(given: Any, registry: Registry) -> Model:
    """A plain estimator enters under its class's name, with no search space."""
    if isinstance(given, str):
        return registry.get("model", given)
    if isinstance(given, Model):
        return given
    if isinstance(given, type) or not hasattr(given, "fit"):
        raise InputError(
            f"{given!r} is not a model: give a name, a Model, or an estimator object with a fit method"
        )
    classifies = hasattr(given, "predict_proba") or hasattr(given, "decision_function")
    if not classifies and hasattr(given, "__sklearn_tags__"):
        from sklearn.base import is_classifier

        classifies = is_classifier(given)
    return Model(type(given).__name__, CLASSIFICATION if classifies else REGRESSION, partial(_fresh, given))


def make_variant(name: str, variant: Variant, base: Model) -> Model:
    changes: dict[str, Any] = {"params": variant.params, "preprocess": variant.preprocess or base.overrides}
    if variant.space is not None:
        changes["space"] = {
            key: _distribution(f"model.{name}.space.{key}", value) for key, value in variant.space.items()
        }
    return base.variant(name, **changes)


def fingerprint(plugins: Iterable[Any], files: Iterable[str | None]) -> str:
    """Changes when the code, the parameters or the libraries behind these plugins change."""
    parts: list[Any] = [_read(file) for file in files if file]
    for plugin in plugins:
        parts += [_code(plugin.build), _code(plugin.space), _code(getattr(plugin, "params", None))]
        parts += [library_version(module) for module in ("sklearn", *plugin.requires)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def library_version(module: str) -> str | None:
    """Found without importing it."""
    for name in ({"sklearn": "scikit-learn"}.get(module, module), f"{module}-cpu"):
        for distribution in metadata.distributions(name=name):
            return distribution.version
    return None


def _fresh(estimator: Any, context: Context) -> Any:
    if not hasattr(estimator, "get_params"):
        return copy.deepcopy(estimator)
    from sklearn.base import clone

    unseeded = [
        key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
    ]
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


def _code(thing: Any, depth: int = 0) -> Any:
    """A description that is equal across processes, and follows a notebook's code into what it refers to."""
    describe = partial(_code, depth=depth + 1)
    if thing is None or isinstance(thing, str | bytes | int | float):
        return thing
    if depth > 8:
        return None
    if isinstance(thing, partial):
        return describe((thing.func, thing.args, thing.keywords))
    if isinstance(thing, Mapping):
        return [
            (str(key), describe(value))
            for key, value in thing.items()
            if not str(key).startswith(("_abc", "__sl"))
        ]
    if isinstance(thing, list | tuple):
        return [describe(item) for item in thing]
    if isinstance(thing, CodeType):
        return thing.co_code, thing.co_names, describe(thing.co_consts)
    if inspect.isfunction(thing) or inspect.isclass(thing) or inspect.ismodule(thing):
        module = thing.__name__ if inspect.ismodule(thing) else thing.__module__
        file = getattr(sys.modules.get(module), "__file__", None)
        if inspect.isfunction(thing) and (depth == 0 or module == "__main__"):
            used = {name: thing.__globals__.get(name) for name in thing.__code__.co_names}
            held = [cell.cell_contents for cell in thing.__closure__ or ()]
            return _read(file) if module != "__main__" else None, describe((thing.__code__, used, held))
        if inspect.isclass(thing) and module == "__main__":
            return describe({name: own for name, own in vars(thing).items() if inspect.isfunction(own)})
        return _read(file)
    return describe((type(thing), getattr(thing, "__dict__", None)))


def _read(file: str | None) -> str | None:
    path = Path(file or "")
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.suffix == ".py" and path.is_file() else None
