"""From the user's data to the start of a run on disk."""

import hashlib
import math
import platform
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from automl_bench import __version__
from automl_bench.contract import InputError, one_line, unknown
from automl_bench.evaluation.folds import make_folds, split_holdout
from automl_bench.evaluation.scoring import make_scorer
from automl_bench.registry import Registry
from automl_bench.registry.models import library_version
from automl_bench.report.escaping import file_name
from automl_bench.search.entrants import enter_models
from automl_bench.settings.config import check_dataset_table, to_plain
from automl_bench.settings.options import build
from automl_bench.settings.run import RunSettings
from automl_bench.store import snapshot
from automl_bench.store.database import WHOLE_RUN, Store
from automl_bench.store.records import Budget, DatasetRecord, RunRecord
from automl_bench.tables.encoding import read_test
from automl_bench.tables.posing import pose_problem
from automl_bench.tables.problem import Problem
from automl_bench.tables.sources import expand_sources, load_table
from automl_bench.tables.summary import summarize

LIBRARIES = ("sklearn", "optuna", "numpy", "scipy", "pandas")
SUITE_TRIALS = 10


def create_run(
    sources: Sequence[Any], settings: RunSettings, registry: Registry, cv: Any, test: Any, command: str | None
) -> tuple[Store, dict[int, float]]:
    """Read every table into a new run, and say how long each took. The folder appears whole or not at all."""
    expanded = expand_sources(sources, registry)
    out = Path(settings.out).expanduser() if settings.out else None
    if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists, and is never overwritten: name a new folder, or resume it")
    parent = out.absolute().parent if out else Path("reports").absolute()
    parent_is_new = not parent.exists()
    parent.mkdir(parents=True, exist_ok=True)
    draft = Path(mkdtemp(prefix=".draft-", dir=parent)) / "run"
    try:
        draft.mkdir()
        store, seconds = Store.create(draft), {}
        with store.writing():
            store.put(WHOLE_RUN, "run", _run_record(settings, registry, command))
            for position, (source, given) in enumerate(expanded):
                start = time.monotonic()
                _add_dataset(
                    store, position, source, given, settings, registry, cv, test, alone=len(expanded) == 1
                )
                seconds[position] = time.monotonic() - start
            records = store.datasets()
        _check(records, settings)
        folder = (
            out.absolute() if out else _free_name(parent, records[0].name if len(records) == 1 else "suite")
        )
        if folder.exists():  # an empty folder that the user made, and may be standing in
            for part in sorted(draft.iterdir()):
                shutil.move(part, folder)
        else:
            draft.rename(folder)
        return Store(folder), seconds
    finally:
        shutil.rmtree(draft.parent, ignore_errors=True)
        if parent_is_new and not any(parent.iterdir()):
            parent.rmdir()


def default_time(problem: Problem) -> int:
    """Ten seconds for a small table, growing with the square root of its size."""
    cells = problem.features.values.size * max(len(problem.classes) / 2, 1)
    return round(min(600, max(10, math.sqrt(cells) / 15)))


def file_stamp(path: str) -> tuple[int, int] | None:
    status = Path(path).stat() if Path(path).is_file() else None
    return (status.st_size, status.st_mtime_ns) if status else None


def _add_dataset(
    store: Store,
    position: int,
    source: Any,
    given: dict,
    base: RunSettings,
    registry: Registry,
    cv: Any,
    test: Any,
    alone: bool,
) -> None:
    named = isinstance(source, str | Path)
    record = DatasetRecord(
        position, given.get("name") or (Path(source).name.split(".")[0] if named else "table")
    )
    own = {key: value for key, value in given.items() if key != "name" and value}
    try:
        early = own | base.dataset.get(record.name, {})
        table = load_table(source, build(RunSettings, to_plain(base) | early), registry)
        name = given.get("name") or table.name
        own |= base.dataset.get(record.name, {}) | base.dataset.get(name, {})
        check_dataset_table(name, own)
        settings = build(RunSettings, to_plain(base) | own)
        record = replace(record, name=name, settings=own)
        problem = replace(pose_problem(table, settings), name=name)
        store.put(position, "summary", summarize(table, settings))
        del table
        scorer = make_scorer(registry, problem.task, settings)
        entered = {entrant.model.name for entrant in enter_models(registry, settings, problem.task)}
        unsuited = [
            name
            for name in settings.models
            if name not in {*entered, *settings.exclude} and name in registry.of_kind("model")
        ]
        warnings = [
            *problem.warnings,
            *(f"{name} does not suit a {problem.task} task, and is left out." for name in unsuited),
        ]
        warnings += [
            f"The plugin {own.source} did not load: {own.reason}"
            for own in registry.of_kind("plugin").values()
        ]
        holdout, test = None, settings.test if test is None else test
        if settings.holdout:
            problem, holdout = split_holdout(problem, settings.holdout, settings.seed)
        elif test is not None:
            holdout = read_test(test, problem, settings)
        budget = Budget(settings.time, settings.trials, settings.time_per_model)
        if budget == Budget():
            budget = Budget(time=default_time(problem)) if alone else Budget(trials=SUITE_TRIALS)
        record = replace(
            snapshot.save(store.folder, record, problem, make_folds(problem, settings, cv)),
            task=problem.task,
            metric=scorer.metric.name,
            budget=budget,
            notes=problem.notes,
            warnings=tuple(warnings),
            leaks=problem.leaks,
        )
        if holdout:
            snapshot.save_problem(store.folder, f"{position}-holdout", holdout)
        if named and (stamp := file_stamp(str(source))):
            record = replace(record, file=str(Path(source).resolve()), file_stamp=stamp)
    except Exception as error:
        if alone:
            raise
        record = replace(record, error=one_line(error))  # one data set's failure stops no other
    taken = {other.name for other in store.datasets()}
    unique = next(
        name
        for name in (record.name, *(f"{record.name}_{n}" for n in range(2, position + 3)))
        if name not in taken
    )
    store.put(position, "dataset", replace(record, name=unique))


def _check(records: list[DatasetRecord], settings: RunSettings) -> None:
    if all(record.error for record in records):
        raise InputError(
            "; ".join(dict.fromkeys(record.error or "" for record in records)) or "No data set was given"
        )
    names = [record.name for record in records]
    for name in settings.dataset.keys() - set(names):
        raise InputError(f"Bad setting dataset.{name}: {unknown('data set', name, names)}")


def _run_record(settings: RunSettings, registry: Registry, command: str | None) -> RunRecord:
    required = {module for model in registry.available("model").values() for module in model.requires}
    packages = {entry.source for entry in registry.entries if entry.source not in settings.plugin}
    found = {name: library_version(name) for name in (*LIBRARIES, *sorted(required), *sorted(packages))}
    versions = {"python": platform.python_version(), "automl-bench": __version__}
    versions |= {
        "scikit-learn" if name == "sklearn" else name: version for name, version in found.items() if version
    }
    versions |= {
        Path(file).name: hashlib.sha256(Path(file).read_bytes()).hexdigest()[:12] for file in settings.plugin
    }
    created = datetime.now().astimezone().isoformat(timespec="seconds")
    return RunRecord(to_plain(replace(settings, out=None)), versions, created, command)


def _free_name(parent: Path, name: str) -> Path:
    stem = f"{file_name(name)}-{datetime.now():%Y%m%d-%H%M%S}"
    candidates = (parent / (stem if number == 1 else f"{stem}-{number}") for number in range(1, 1000))
    return next(folder for folder in candidates if not folder.exists())
