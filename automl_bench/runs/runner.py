"""Running a stored run's searches to completion, one data set at a time. New and resumed runs take this same path."""

import math
import sqlite3
import time
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from automl_bench.analysis.result import Result
from automl_bench.contract import InputError, one_line
from automl_bench.contract.messages import ShowProgress, tell
from automl_bench.data.wording import counted
from automl_bench.diagnostics.explain import diagnose
from automl_bench.evaluation.candidates import make_candidates
from automl_bench.registry import Registry
from automl_bench.report.files import Output
from automl_bench.report.pages import write_report
from automl_bench.runs.finalize import warn
from automl_bench.runs.registration import describe_models
from automl_bench.runs.search import Search
from automl_bench.settings.config import to_toml
from automl_bench.settings.options import build
from automl_bench.settings.run import RunSettings
from automl_bench.store.database import Store
from automl_bench.store.dataset import StoredDataset
from automl_bench.workers.jobs import Pool
from automl_bench.workers.pool import open_pool

REPORT = "report.html"
CONFIG = "config.toml"
REPORT_GRACE = 0.5  # seconds past the deadline, so that even a short run's report can switch metrics


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a search. Every finished trial is in `folder`."""

    def __init__(self, folder: Path, results: list[Result]) -> None:
        super().__init__(f"open_run({str(folder)!r}).resume() continues this run")
        self.folder, self.results = folder, results


def open_results(store: Store, registry: Registry | None) -> list[Result]:
    return [Result(StoredDataset(store, record), registry) for record in store.datasets()]


def finish_run(
    store: Store, registry: Registry, show: ShowProgress, client: Any, head_starts: Mapping[int, float]
) -> None:
    """The store must be open for writing. `head_starts` are the seconds of each budget that reading has used."""
    settings, results = build(RunSettings, store.run.settings), open_results(store, registry)
    Output(store.folder / CONFIG).write(to_toml(store.run.settings).encode())
    deadline, scheduler = math.inf, client or settings.scheduler
    try:
        if settings.report:  # do the report's slowest import while the workers start, not after the deadline
            import_module("automl_bench.selection.linear")
        with open_pool(settings.workers, settings.memory_bytes(), store.folder, scheduler) as pool:
            for result in results:
                if result.record.error:
                    tell(warnings=[f"{result.record.name} is skipped: {result.record.error}"])
                    continue
                _announce(result.dataset)
                started = time.monotonic() - head_starts.get(result.record.id, 0)
                search = make_search(result, pool, show)
                try:
                    deadline = search.run(result, started).deadline
                except (ValueError, ArithmeticError, MemoryError) as error:
                    if len(results) == 1:  # in a suite, one data set's failure stops no other
                        raise
                    warn(result.dataset, f"The search of {result.record.name} ended early: {one_line(error)}")
                if len(results) > 1:
                    result.dataset.release_table()
        if settings.report:
            deadline = max(deadline, time.monotonic()) + REPORT_GRACE
            write_report(results, Output(store.folder / REPORT), diagnose, deadline=deadline)
    except KeyboardInterrupt:
        raise Interrupted(store.folder, results) from None
    except (sqlite3.OperationalError, OSError) as error:  # such as a full disk
        advice = "Finished trials are kept: put that right, then resume the run"
        raise InputError(f"Cannot write to {store.folder}: {error}. {advice}") from None


def make_search(result: Result, pool: Pool, show: ShowProgress) -> Search:
    """A model is skipped if its plugin is unavailable here, or if the pool's workers lack its libraries."""
    settings, candidates = result.dataset.settings, []
    wanted = make_candidates(result.registry, settings, result.dataset.signature.task)
    missing = pool.missing(sorted({name for candidate in wanted for name in candidate.model.requires}))
    for candidate in wanted:
        lacking = (missing[name] for name in candidate.model.requires if name in missing)
        if reason := candidate.skip_reason or next(lacking, None):
            tell(warnings=[f"{candidate.name} is skipped: {reason}"])
        candidates.append(replace(candidate, skip_reason=reason))
    return Search(candidates, describe_models(candidates, result.registry, settings.preprocess), pool, show)


def _announce(dataset: StoredDataset) -> None:
    record, budget = dataset.record, dataset.record.budget
    limits = [
        budget.time and f"{budget.time:.4g} s",
        budget.trials and f"{counted(budget.trials, 'trial')} per model",
        budget.time_per_model and f"{budget.time_per_model:g} s per model",
    ]
    again = ""
    if dataset.settings.nested:
        again = f", and again in each of {len(dataset.outer_folds)} outer folds"
    facts = f"{record.name}: {record.rows:,} rows, {record.task}, {record.metric} over {record.folds} folds."
    spent_on = " or ".join(limit for limit in limits if limit)
    tell([f"{facts} Budget: {spent_on}{again}.", *record.notes], record.warnings)
