"""The pluggy hooks. Each yields any number of plugins of one kind."""

from collections.abc import Iterable

import pluggy

from automl_bench.contract.plugins import Dataset, Metric, Model, Preprocessor

PROJECT = "automl_bench"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def automl_bench_models() -> Iterable[Model] | None:
    """Yield models."""


@hookspec
def automl_bench_preprocessors() -> Iterable[Preprocessor] | None:
    """Yield preprocessors."""


@hookspec
def automl_bench_metrics() -> Iterable[Metric] | None:
    """Yield metrics."""


@hookspec
def automl_bench_datasets() -> Iterable[Dataset] | None:
    """Yield data sets."""
