"""Starting a run."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from automl_bench.api.run import Run
from automl_bench.contract import InputError
from automl_bench.report.progress import watch
from automl_bench.runs.create import NewRun
from automl_bench.runs.objects import name_objects, registry_with, save_objects
from automl_bench.runs.runner import finish_run
from automl_bench.settings.config import read_config
from automl_bench.settings.options import build
from automl_bench.settings.run import BUDGETS, RunSettings
from automl_bench.workers.pool import open_pool
from automl_bench.workers.process import warm_up


def compare(
    data: Any = None,
    target: str | int | None = None,
    *,
    cv: Any = None,
    config: str | Path | None = None,
    verbose: bool | None = None,
    **settings: Any,
) -> Run:
    """Tune and compare models on a table, or on each of a list of them.

    `data` is a DataFrame, an array, a path or a data set's name. Every flag of `automl-bench run` is a keyword.
    `models` also takes `Model` objects and estimators, `metric` a `Metric`, `test` a DataFrame, `scheduler` a
    Dask client and `cv` any scikit-learn splitter. Progress shows in a terminal or notebook unless `verbose` is
    false.

    >>> compare("titanic", time=10).leaderboard()  # doctest: +SKIP
    """
    return start_run(data, {"target": target, **settings}, config, verbose, time.monotonic(), cv=cv)


def start_run(
    data: Any,
    options: dict[str, Any],
    config: str | Path | None,
    verbose: bool | None,
    started: float,
    *,
    cv: Any = None,
    command: str | None = None,
) -> Run:
    options = {key: value for key, value in options.items() if value is not None}
    objects = name_objects(options)
    # A DataFrame or a Dask client cannot be stored as a setting, so it is passed on separately.
    test = None if _is_text(options.get("test", "")) else options.pop("test")
    client = None if _is_text(options.get("scheduler", "")) else options.pop("scheduler")
    if isinstance(cv, int):
        options["folds"], cv = cv, None
    elif isinstance(cv, Iterator):  # it is split more than once
        cv = list(cv)
    configured = read_config(config) if config else {}
    if options.keys() & set(BUDGETS):
        configured = {key: value for key, value in configured.items() if key not in BUDGETS}
    settings = build(RunSettings, _overridden(configured, options))
    data = settings.data if data is None else data
    sources = list(data) if isinstance(data, list | tuple) else [data]
    if not sources:
        raise InputError("Name the data: a file, or a built-in data set such as titanic")
    # Absolute paths, so that the run's saved config works from any directory.
    located = {
        "data": [_absolute(source) for source in sources if _is_text(source)],
        "plugin": [_absolute(file) for file in settings.plugin],
        "test": settings.test and _absolute(settings.test),
    }
    settings = build(RunSettings, vars(settings) | located)
    if client is None and settings.scheduler is None:
        warm_up(settings.workers)
    else:
        with open_pool(scheduler=client or settings.scheduler):
            pass  # an unusable cluster is refused before the data is read and the run's folder made
    registry = registry_with(settings.plugin, objects)
    with watch(verbose) as show:
        store, head_starts = NewRun(settings, registry, cv, test).create(sources, command)
        if len(head_starts) == 1:
            head_starts[0] = time.monotonic() - started
        with store.writing():
            save_objects(store.folder, objects)
            finish_run(store, registry, show, client, head_starts)
    return Run(store, registry)


def _overridden(configured: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """Flags outrank the file, including its tables for single data sets."""
    tables = {
        name: {key: value for key, value in table.items() if key not in options}
        for name, table in configured.get("dataset", {}).items()
    }
    return configured | {"dataset": tables} | options


def _is_text(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _absolute(name: str | os.PathLike) -> str:
    return str(Path(name).resolve()) if os.path.isfile(name) else os.fspath(name)  # noqa: PTH113 (never raises)
