"""From the user's data to a new run on disk."""

import math
import platform
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from automl_bench import __version__
from automl_bench.contract import InputError, one_line, unknown
from automl_bench.data.holdout import read_test
from automl_bench.data.new_rows import Origin
from automl_bench.data.problem import Problem
from automl_bench.data.profiles import with_profiles
from automl_bench.data.sources import expand_sources, load_table
from automl_bench.data.splits.folds import Folds
from automl_bench.data.splits.shuffle_check import make_checked_problem
from automl_bench.data.splits.splitting import follow_splitter, split_holdout
from automl_bench.data.summary import summarize
from automl_bench.evaluation.candidates import make_candidates
from automl_bench.evaluation.nested import folds_for_metric, nested_folds
from automl_bench.evaluation.scoring import Scorer, scorer_for
from automl_bench.registry import Registry
from automl_bench.runs.folder import draft_folder, free_name
from automl_bench.runs.registration import versions
from automl_bench.settings.config import check_dataset_table, to_plain
from automl_bench.settings.options import build
from automl_bench.settings.run import RunSettings
from automl_bench.store.database import Store
from automl_bench.store.dataset import StoredDataset
from automl_bench.store.schema import Budget, DatasetRecord, RunRecord
from automl_bench.store.snapshot import Snapshot

LIBRARIES = ("scikit-learn", "optuna", "numpy", "scipy", "pandas")
SUITE_TRIALS = 10
SUITE_OUTER_FOLDS = 3


@dataclass(frozen=True)
class NewRun:
    settings: RunSettings
    registry: Registry
    cv: Any = None
    test: Any = None  # a frame, where `settings.test` is a file

    def create(self, sources: Sequence[Any], command: str | None) -> tuple[Store, dict[int, float]]:
        """Read every table into the run, and say how many seconds each took."""
        expanded, seconds = expand_sources(sources, self.registry), {}
        single, records = len(expanded) == 1, list[DatasetRecord]()
        with draft_folder(self.settings.out) as draft:
            with (store := Store.create(draft.path)).writing():
                store.run = self._run_record(command)
                for position, (source, given) in enumerate(expanded):
                    name = Path(source).name.split(".")[0] if isinstance(source, str | Path) else "table"
                    blank, start = DatasetRecord(position, given.get("name") or name), time.monotonic()
                    dataset = StoredDataset(store, blank)
                    try:
                        self._read(dataset, source, given, single)
                    except Exception as error:  # one data set's failure stops no other
                        if single:
                            raise
                        dataset.record = replace(blank, error=one_line(error))
                    dataset.update(name=free_name(dataset.record.name, {record.name for record in records}))
                    records.append(dataset.record)
                    seconds[position] = time.monotonic() - start
            self._check(records)
            return Store(draft.publish(records[0].name if single else "suite")), seconds

    def _read(self, dataset: StoredDataset, source: Any, given: dict, single: bool) -> None:
        """`given` is the source's row of a manifest; the config's table for the data set outranks it."""
        base, tables = to_plain(self.settings), self.settings.dataset
        overrides = {key: value for key, value in given.items() if key != "name" and value}
        overrides |= tables.get(dataset.record.name, {})
        table = load_table(source, build(RunSettings, base | overrides), self.registry)
        name = given.get("name") or table.name
        overrides |= tables.get(name, {})
        check_dataset_table(name, overrides)
        problem, stricter = make_checked_problem(table, build(RunSettings, base | overrides), self.cv)
        problem, overrides = replace(problem, name=name), overrides | stricter
        settings = build(RunSettings, base | overrides)
        dataset.summary = summary = replace(summarize(table, settings), warnings=problem.warnings)
        scorer = scorer_for(problem, self.registry, settings)

        holdout, test = None, settings.test if self.test is None else self.test
        if hasattr(self.cv, "split"):
            problem = follow_splitter(problem, self.cv)
        if settings.holdout:
            problem, holdout = split_holdout(problem, settings.holdout, settings.seed)
            problem, holdout = with_profiles(problem), replace(holdout, notes=(), warnings=())
        elif test is not None:
            scores_labels = scorer.metric.needs == "prediction"
            holdout = read_test(test, problem, table, Origin.of(summary), settings, scores_labels)
        if self.cv is not None and not hasattr(self.cv, "split"):  # positions among the rows that are left
            problem = follow_splitter(problem, self.cv)
        del table  # frees the memory of a large table

        budget = Budget(settings.time, settings.trials, settings.time_per_model)
        if budget == Budget():
            budget = Budget(time=default_time(problem)) if single else Budget(trials=SUITE_TRIALS)
        # These defaults are stored, so that they do not change when the run is resumed with another budget.
        if settings.nested is None and (not single or settings.outer_folds):
            overrides["nested"] = True
        if settings.calibrate is None and not budget.equal:
            overrides["calibrate"] = True
        stamp = file_stamp(source) if isinstance(source, str | Path) else None
        test_notes, test_warnings = (holdout.notes, holdout.warnings) if holdout else ((), ())
        dataset.update(
            name=name,
            settings=overrides,
            task=problem.task,
            metric=scorer.metric.name,
            loss=scorer.loss,
            budget=budget,
            notes=(*problem.notes, *test_notes),
            warnings=(*problem.warnings, *test_warnings, *self._plugin_warnings(problem, settings)),
            leaks=problem.leaks,
            test_warnings=test_warnings,
            file=str(Path(source).resolve()) if stamp else None,
            file_stamp=stamp,
        )
        if holdout and len(holdout.y):
            dataset.snapshot.part("holdout").save_problem(holdout)
        dataset.save_table_and_folds(folds := folds_for_metric(problem, scorer, settings, self.cv))
        if settings.nested or overrides.get("nested"):
            self._save_nested_folds(dataset.snapshot, folds, scorer, settings, single)

    def _save_nested_folds(
        self, snapshot: Snapshot, folds: Folds, scorer: Scorer, settings: RunSettings, single: bool
    ) -> None:
        """The outer folds, and the folds inside each. The user's own folds are the outer ones too."""
        outer = folds.first_repeat()
        if self.cv is not None and settings.outer_folds:
            raise InputError("cv sets the outer folds too: leave out outer_folds")
        if self.cv is None and not settings.fold_column and (settings.outer_folds or not single):
            count = settings.outer_folds or SUITE_OUTER_FOLDS
            outer = folds_for_metric(folds.problem, scorer, replace(settings, folds=count, repeats=1))
        snapshot.part("outer").save_folds(outer)
        for fold, inner in enumerate(nested_folds(outer, scorer, settings, self.cv)):
            snapshot.part(f"inner{fold}").save_folds(inner)

    def _plugin_warnings(self, problem: Problem, settings: RunSettings) -> list[str]:
        used = {candidate.name for candidate in make_candidates(self.registry, settings, problem.task)}
        left_out = set(settings.models) & self.registry.of_kind("model").keys() - used - set(settings.exclude)
        broken = self.registry.of_kind("plugin").values()
        return [
            *(f"{name} does not suit a {problem.task} task, and is left out." for name in sorted(left_out)),
            *(f"The plugin {entry.source} did not load: {entry.reason}" for entry in broken),
        ]

    def _check(self, records: list[DatasetRecord]) -> None:
        if all(record.error for record in records):
            reasons = dict.fromkeys(record.error or "" for record in records)
            raise InputError("; ".join(reasons) or "No data set was given")
        names = [record.name for record in records]
        for name in self.settings.dataset.keys() - set(names):
            raise InputError(f"Bad setting dataset.{name}: {unknown('data set', name, names)}")

    def _run_record(self, command: str | None) -> RunRecord:
        models = self.registry.available("model").values()
        required = {module for model in models for module in model.requires}
        sources = {entry.source for entry in self.registry.entries}
        found = {"python": platform.python_version(), "automl-bench": __version__}
        found |= versions([*LIBRARIES, *sorted(required | sources)])
        created = datetime.now().astimezone().isoformat(timespec="seconds")
        return RunRecord(to_plain(replace(self.settings, out=None)), found, created, command)


def default_time(problem: Problem) -> int:
    """Ten seconds for a small table, growing with the square root of its size."""
    cells = problem.features.values.size * max(len(problem.classes) / 2, 1)
    return round(min(600, max(10, math.sqrt(cells) / 15)))


def file_stamp(path: str | Path) -> tuple[int, int] | None:
    status = Path(path).stat() if Path(path).is_file() else None
    return (status.st_size, status.st_mtime_ns) if status else None
