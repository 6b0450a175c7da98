"""Driving a stored run to its end. A new run and a resumed one take the same path."""

import sqlite3
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from automl_bench.contract import InputError, one_line
from automl_bench.data.wording import counted
from automl_bench.registry import Registry
from automl_bench.report.files import Output
from automl_bench.report.pages import write_report
from automl_bench.search.driver import search_dataset
from automl_bench.search.entrants import enter_models
from automl_bench.search.session import Observer, Session
from automl_bench.settings.config import to_toml
from automl_bench.settings.options import build
from automl_bench.settings.run import RunSettings
from automl_bench.statistics.result import Result
from automl_bench.store.database import Store
from automl_bench.workers.pool import Pool, open_pool

REPORT = "report.html"
CONFIG = "config.toml"
REPORT_GRACE = 0.5  # seconds past the deadline, so that even a short run's report can switch metrics


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a search. Every finished trial is in `folder`."""

    def __init__(self, folder: Path, results: list[Result]) -> None:
        super().__init__(f"open_run({str(folder)!r}).resume() continues this run")
        self.folder, self.results = folder, results


@dataclass
class Execution:
    """To be run while the store is open for writing."""

    store: Store
    registry: Registry
    observer: Observer
    scheduler: Any = None
    head_starts: Mapping[int, float] = field(default_factory=dict)  # seconds of each budget gone on reading

    def run(self) -> None:
        plain = self.store.run().settings
        settings = build(RunSettings, plain)
        Output(self.store.folder / CONFIG).write(to_toml(plain).encode())
        results = [Result(self.store, record, self.registry) for record in self.store.datasets()]
        scheduler, deadline = self.scheduler or settings.scheduler, None
        try:
            if settings.report:  # its slowest import, while the workers start and not after the deadline
                import_module("automl_bench.selection.linear")
            with open_pool(settings.workers, settings.memory_bytes(), self.store.folder, scheduler) as pool:
                for result in results:
                    self._introduce(result)
                    if not result.record.error:
                        deadline = self._search(result, pool, alone=len(results) == 1)
            if settings.report:
                deadline = deadline and max(deadline, time.monotonic()) + REPORT_GRACE
                write_report(results, Output(self.store.folder / REPORT), deadline=deadline)
        except KeyboardInterrupt:
            raise Interrupted(self.store.folder, results) from None
        except (sqlite3.OperationalError, OSError) as error:  # such as a full disk
            advice = "Finished trials are kept: put that right, then resume the run"
            raise InputError(f"Cannot write to {self.store.folder}: {error}. {advice}") from None

    def _search(self, result: Result, pool: Pool, alone: bool) -> float | None:
        """Search one data set, and return the deadline that it had."""
        resumed = time.monotonic() - self.head_starts.get(result.record.id, 0)
        entrants = enter_models(self.registry, result.settings, result.schema.task)
        session = Session(result, entrants, pool, self.observer, result.seconds_spent, resumed)
        try:
            search_dataset(session)
        except (ValueError, ArithmeticError, MemoryError) as error:  # one data set's failure stops no other
            if alone:
                raise
            session.warn(f"The search of {result.record.name} ended early: {one_line(error)}")
        if not alone:
            result.release_table()
        return session.deadline

    def _introduce(self, result: Result) -> None:
        record = result.record
        if record.error:
            self.observer.note(f"{record.name} is skipped: {record.error}", warning=True)
            return
        budget = record.budget
        limits = [
            budget.time and f"{budget.time:.4g} s",
            budget.trials and f"{counted(budget.trials, 'trial')} per model",
            budget.time_per_model and f"{budget.time_per_model:g} s per model",
        ]
        again = (
            f", and again in each of {len(result.outer_folds)} outer folds" if result.settings.nested else ""
        )
        self.observer.note(
            f"{record.name}: {record.rows:,} rows, {record.task}, {record.metric} over {record.folds} folds."
            f" Budget: {' or '.join(limit for limit in limits if limit)}{again}."
        )
        for text in record.notes:
            self.observer.note(text)
        for text in record.warnings:
            self.observer.note(text, warning=True)
