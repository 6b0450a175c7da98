"""From the user's data to the start of a run on disk."""

import hashlib
import math
import platform
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from automl_bench import __version__
from automl_bench.api.folder import draft_folder, free_name
from automl_bench.api.validation import pose_strictly, suited
from automl_bench.contract import InputError, Metric, one_line, unknown
from automl_bench.data.holdout import read_test
from automl_bench.data.new_rows import Origin
from automl_bench.data.problem import Problem
from automl_bench.data.profiles import with_profiles
from automl_bench.data.sources import expand_sources, load_table
from automl_bench.data.splits.folds import Folds
from automl_bench.data.splits.splitting import follow_splitter, inner_folds, make_folds, split_holdout
from automl_bench.data.summary import summarize
from automl_bench.data.table import Table
from automl_bench.evaluation.scoring import Scorer, make_scorer
from automl_bench.registry import Registry
from automl_bench.registry.models import library_version
from automl_bench.search.entrants import enter_models
from automl_bench.settings.config import check_dataset_table, to_plain
from automl_bench.settings.options import build
from automl_bench.settings.run import RunSettings
from automl_bench.store import snapshot
from automl_bench.store.database import WHOLE_RUN, Store
from automl_bench.store.records import Budget, DatasetRecord, RunRecord

LIBRARIES = ("scikit-learn", "optuna", "numpy", "scipy", "pandas")
SUITE_TRIALS = 10
SUITE_OUTER_FOLDS = 3


@dataclass(frozen=True)
class Intake:
    settings: RunSettings
    registry: Registry
    cv: Any = None
    test: Any = None  # a frame, where `settings.test` is a file

    def create_run(self, sources: Sequence[Any], command: str | None) -> tuple[Store, dict[int, float]]:
        """Read every table into a new run, and say how long each took."""
        expanded, seconds = expand_sources(sources, self.registry), {}
        alone, records = len(expanded) == 1, list[DatasetRecord]()
        with draft_folder(self.settings.out) as draft:
            store = Store.create(draft.path)
            with store.writing():
                store.put(WHOLE_RUN, "run", self._run_record(command))
                for position, (source, given) in enumerate(expanded):
                    start = time.monotonic()
                    name = Path(source).name.split(".")[0] if isinstance(source, str | Path) else "table"
                    record = DatasetRecord(position, given.get("name") or name)
                    try:
                        record = self._read(store, record, source, given, alone)
                    except Exception as error:  # one data set's failure stops no other
                        if alone:
                            raise
                        record = replace(record, error=one_line(error))
                    records.append(
                        replace(record, name=free_name(record.name, {own.name for own in records}))
                    )
                    store.put(position, "dataset", records[-1])
                    seconds[position] = time.monotonic() - start
            self._check(records)
            return Store(draft.publish(records[0].name if alone else "suite")), seconds

    def _read(
        self, store: Store, record: DatasetRecord, source: Any, given: dict, alone: bool
    ) -> DatasetRecord:
        """`given` is the source's row of a manifest; the config's table for the data set outranks it."""
        base, tables = to_plain(self.settings), self.settings.dataset
        overrides = {key: value for key, value in given.items() if key != "name" and value} | tables.get(
            record.name, {}
        )
        table = load_table(source, build(RunSettings, base | overrides), self.registry)
        name = given.get("name") or table.name
        overrides |= tables.get(name, {})
        check_dataset_table(name, overrides)
        settings = build(RunSettings, base | overrides)
        problem, stricter = pose_strictly(table, settings, self.cv)
        problem, overrides = replace(problem, name=name), overrides | stricter
        settings = build(RunSettings, base | overrides)
        store.put(
            record.id, "summary", summary := replace(summarize(table, settings), warnings=problem.warnings)
        )
        scorer = make_scorer(self.registry, problem.task, settings, classes=len(problem.classes))
        if hasattr(self.cv, "split"):
            problem = follow_splitter(problem, self.cv)
        problem, holdout = self._set_aside(problem, table, Origin.of(summary), settings, scorer.metric)
        if self.cv is not None and not hasattr(self.cv, "split"):  # positions among the rows that are left
            problem = follow_splitter(problem, self.cv)
        del table  # a large one should not outlive its use

        budget = Budget(settings.time, settings.trials, settings.time_per_model)
        if budget == Budget():
            budget = Budget(time=default_time(problem)) if alone else Budget(trials=SUITE_TRIALS)
        # What these default to is stored, so that it stays so when the run is resumed with another budget.
        if settings.nested is None and (not alone or settings.outer_folds):
            overrides["nested"] = True
        if settings.calibrate is None and not budget.fair:
            overrides["calibrate"] = True
        stamp = file_stamp(str(source)) if isinstance(source, str | Path) else None
        test_notes, test_warnings = (holdout.notes, holdout.warnings) if holdout else ((), ())
        record = replace(
            record,
            name=name,
            settings=overrides,
            task=problem.task,
            metric=scorer.metric.name,
            budget=budget,
            notes=(*problem.notes, *test_notes),
            warnings=(*problem.warnings, *test_warnings, *self._plugin_warnings(problem, settings)),
            leaks=problem.leaks,
            test_warnings=test_warnings,
            file=str(Path(source).resolve()) if stamp else None,
            file_stamp=stamp,
        )
        if holdout and len(holdout.y):
            snapshot.save_problem(store.folder, f"{record.id}-holdout", holdout)
        folds = suited(make_folds(problem, settings, self.cv), scorer)
        record = snapshot.save(store.folder, record, folds)
        if settings.nested or overrides.get("nested"):
            self._plan_nesting(store.folder, record.id, folds, scorer, settings, alone)
        return record

    def _plan_nesting(
        self, folder: Path, dataset: int, folds: Folds, scorer: Scorer, settings: RunSettings, alone: bool
    ) -> None:
        """Store the outer folds, and the folds inside each. The user's own folds are the outer ones too."""
        outer = folds.first_repeat()
        if self.cv is not None and settings.outer_folds:
            raise InputError("cv sets the outer folds too: leave out outer_folds")
        if self.cv is None and not settings.fold_column and (settings.outer_folds or not alone):
            count = settings.outer_folds or SUITE_OUTER_FOLDS
            outer = suited(make_folds(folds.problem, replace(settings, folds=count, repeats=1)), scorer)
        snapshot.save_folds(folder, f"{dataset}-outer", outer)
        for fold in range(len(outer)):
            inner = suited(inner_folds(outer, fold, settings, self.cv), scorer)
            snapshot.save_folds(folder, f"{dataset}-inner{fold}", inner)

    def _set_aside(
        self, problem: Problem, table: Table, origin: Origin, settings: RunSettings, metric: Metric
    ) -> tuple[Problem, Problem | None]:
        if settings.holdout:
            searched, holdout = split_holdout(problem, settings.holdout, settings.seed)
            return with_profiles(searched), replace(holdout, notes=(), warnings=())
        test = settings.test if self.test is None else self.test
        if test is None:
            return problem, None
        return problem, read_test(
            test, problem, table, origin, settings, scores_labels=metric.needs == "prediction"
        )

    def _plugin_warnings(self, problem: Problem, settings: RunSettings) -> list[str]:
        entered = {entrant.model.name for entrant in enter_models(self.registry, settings, problem.task)}
        left_out = set(settings.models) & self.registry.of_kind("model").keys() - entered - set(
            settings.exclude
        )
        broken = self.registry.of_kind("plugin").values()
        return [
            *(f"{name} does not suit a {problem.task} task, and is left out." for name in sorted(left_out)),
            *(f"The plugin {own.source} did not load: {own.reason}" for own in broken),
        ]

    def _check(self, records: list[DatasetRecord]) -> None:
        if all(record.error for record in records):
            reasons = dict.fromkeys(record.error or "" for record in records)
            raise InputError("; ".join(reasons) or "No data set was given")
        names = [record.name for record in records]
        for name in self.settings.dataset.keys() - set(names):
            raise InputError(f"Bad setting dataset.{name}: {unknown('data set', name, names)}")

    def _run_record(self, command: str | None) -> RunRecord:
        files = self.settings.plugin
        packages = {
            module for model in self.registry.available("model").values() for module in model.requires
        }
        packages |= {entry.source for entry in self.registry.entries if entry.source not in files}
        versions = {"python": platform.python_version(), "automl-bench": __version__}
        versions |= {
            name: found for name in (*LIBRARIES, *sorted(packages)) if (found := library_version(name))
        }
        versions |= {
            Path(file).name: hashlib.sha256(Path(file).read_bytes()).hexdigest()[:12] for file in files
        }
        created = datetime.now().astimezone().isoformat(timespec="seconds")
        return RunRecord(to_plain(replace(self.settings, out=None)), versions, created, command)


def default_time(problem: Problem) -> int:
    """Ten seconds for a small table, growing with the square root of its size."""
    cells = problem.features.values.size * max(len(problem.classes) / 2, 1)
    return round(min(600, max(10, math.sqrt(cells) / 15)))


def file_stamp(path: str) -> tuple[int, int] | None:
    status = Path(path).stat() if Path(path).is_file() else None
    return (status.st_size, status.st_mtime_ns) if status else None
