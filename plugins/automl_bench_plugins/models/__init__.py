"""The built-in models. Each module here is one family, listed in its `MODELS`."""

import pkgutil
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module

from automl_bench import Model, hookimpl
from automl_bench_plugins.spaces import default_jobs


@hookimpl
def automl_bench_models() -> Iterator[Model]:
    for family in pkgutil.iter_modules(__path__, prefix=f"{__name__}."):
        for model in import_module(family.name).MODELS:
            yield replace(model, default_for=default_jobs(model.name))
