"""The built-in models. Each module here is one family, listed in its `MODELS`."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module

from automl_bench import Model, hookimpl


@hookimpl
def automl_bench_models() -> Iterator[Model]:
    for family in pkgutil.iter_modules(__path__, prefix=f"{__name__}."):
        yield from import_module(family.name).MODELS
