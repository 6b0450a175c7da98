"""A whole selection: once on all rows to choose the columns, then without each fold to see what that is worth."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

from automl_bench.contract import InputError
from automl_bench.data.splits.folds import Folds, sample_rows
from automl_bench.evaluation.features import MOST_LEVELS
from automl_bench.evaluation.plans import Plan
from automl_bench.evaluation.workspace import Workspace
from automl_bench.selection.audit import held_out_score, without_fold
from automl_bench.selection.methods import CRITERIA, Method
from automl_bench.selection.model_judge import ModelJudges, is_separable
from automl_bench.selection.panel import OutOfTimeError, Panel, SelectionError, run_jobs
from automl_bench.selection.result import PathStep, Selection
from automl_bench.selection.walk import STAY, Subset, Visit, best_move, choose, moved, standard_error
from automl_bench.settings.selection import SelectSettings
from automl_bench.statistics.intervals import Estimate
from automl_bench.workers.pool import Pool

# Shares of `--time`, by which each part must have ended.
CHOICE_ENDS = 0.45
CHECKS_END = 0.8
ROWS_PER_SECOND = 300  # of `--time`: a whole search of a sample beats one step on all rows
FEWEST_SAMPLED = 3000
USUAL_SAMPLE = 10_000

Report = Callable[[str, float], None]  # what is going on, and the share of the work that is done


@dataclass(frozen=True)
class Search:
    visits: list[Visit]
    chosen: Visit
    steps: int | None  # if time ran out, how many visits it had made


@dataclass
class NestedSelection:
    workspace: Workspace
    plan: Plan
    method: Method
    settings: SelectSettings
    cv: Any
    pool: Pool
    timeout: float  # for one fit
    deadline: float  # in `time.time()`
    report: Report
    _failures: list[str] = field(default_factory=list)

    def run(self) -> Selection:
        workspace, pool, plan = self.workspace, self.pool, self.plan
        pool.share(workspace)
        [[separable]] = run_jobs(pool, is_separable, [(plan,)], self.timeout)
        start = time.time()
        left = self.deadline - start
        choice_ends, checks_end = start + CHOICE_ENDS * left, start + CHECKS_END * left
        search = self._search(ModelJudges(self._sampled(workspace), plan, separable), 0, choice_ends, None)
        subsets = list(self._repeat_without_folds(separable, checks_end, search.steps)) if search else []
        if not (search and subsets):
            raise InputError(
                f"--time {self.settings.time:g} is too short for a step of {self.method.name} with "
                f"{plan.model.name}: allow more, or try --method l1 or a faster --model"
            )
        pool.share(workspace)
        problem, metric = workspace.problem, workspace.scorer.metric
        by_criterion = self.method.name in CRITERIA
        higher = metric.greater_is_better and not by_criterion
        expected = held_out_score(pool, workspace, plan, subsets, self.timeout)
        try:
            everything = [tuple(range(len(self._names)))] * len(subsets)
            all_columns = held_out_score(pool, workspace, plan, everything, self.timeout)
        except SelectionError as error:  # which may be the very reason to select
            self._failures.append(str(error))
            all_columns = Estimate(math.nan, math.nan, math.nan)
        return Selection(
            name=problem.name,
            task=problem.task,
            rows=len(problem.y),
            method=self.method.name,
            model=plan.model.name,
            metric=metric.name,
            criterion=self.method.name if by_criterion else metric.name,
            greater_is_better=higher,
            selected=self._named(search.chosen.subset),
            path=tuple(self._path(search, 1 if higher else -1)),
            expected=expected,
            all_columns=all_columns,
            folds=len(subsets),
            stability={
                name: sum(column in subset for subset in subsets) / len(subsets)
                for column, name in enumerate(self._names)
            },
            notes=problem.notes,
            warnings=(*problem.warnings, *self._warnings(search, len(subsets))),
        )

    @cached_property
    def _names(self) -> list[str]:
        return [column.name for column in self.workspace.problem.features.columns]

    @property
    def _outer_folds(self) -> int:
        return len(self.workspace.folds.first_repeat())

    @property
    def _sample_size(self) -> int | None:
        """How many rows of each fold the search uses, if not all. Only `--time` limits a method that was named."""
        settings = self.settings
        # A column with many values tells only where they repeat, and in a sample they seldom do.
        varied = any(len(column.levels) > MOST_LEVELS for column in self.workspace.problem.features.columns)
        if self.method.name in CRITERIA or (not settings.time and (settings.method or varied)):
            return None
        size = max(FEWEST_SAMPLED, round(settings.time * ROWS_PER_SECOND)) if settings.time else USUAL_SAMPLE
        return size if 2 * size < max(map(len, self.workspace.folds.train)) else None

    def _sampled(self, workspace: Workspace) -> Workspace:
        if (size := self._sample_size) is None:
            return workspace
        problem, folds = workspace.problem, workspace.folds
        sample = partial(sample_rows, size=size, labels=problem.y if problem.classes else None)
        folds = Folds(problem, tuple(map(sample, folds.train)), tuple(map(sample, folds.valid)))
        return replace(workspace, folds=folds)

    def _repeat_without_folds(self, separable: bool, deadline: float, steps: int | None) -> Iterator[Subset]:
        """Each goes as far as the real search did. One that time cuts shorter counts only if it is the first."""
        for fold in range(self._outer_folds):
            inner = self._sampled(without_fold(self.workspace, fold, self.settings, self.cv))
            search = self._search(ModelJudges(inner, self.plan, separable), fold + 1, deadline, steps)
            if search and (fold == 0 or search.steps in (None, steps)):
                yield search.chosen.subset
            if search is None or time.time() > deadline:
                return

    def _search(self, task: ModelJudges, number: int, deadline: float, steps: int | None) -> Search | None:
        """None if time ran out before there was anything to choose from."""
        judges = replace(self.method.judges(task), memory=self.settings.memory_bytes())
        panel = Panel(judges, lambda: self.pool, 0, self.timeout, deadline, self._failures)
        what = f"Checking without fold {number} of {self._outer_folds}" if number else "Selecting"
        visits: list[Visit] = []
        try:
            for visit in islice(self.method.visits(panel, len(self._names)), steps):
                self._check(visit, first=not visits)
                visits.append(visit)
                done = (number + min(len(visits) / len(self._names), 1)) / (self._outer_folds + 1)
                self.report(f"{what}: {len(visit.subset)} of {len(self._names)} columns", done)
        except OutOfTimeError:
            steps = len(visits)
        size = self.method.size
        if size and all(len(visit.subset) != size for visit in visits):
            ranked = [visit for visit in visits if visit.prospects]
            if not ranked:
                return None
            last, panel.deadline = ranked[-1], math.inf
            leap = moved(last.subset, *last.prospects[: abs(len(last.subset) - size)])
            visits.append(best_move(panel, leap, [STAY]))
        return Search(visits, choose(visits, size, _repeats(task.workspace)), steps) if visits else None

    def _check(self, visit: Visit, first: bool) -> None:
        """A model may fail on all the columns and yet work on fewer, but not on every candidate of a step."""
        whole_table = first and len(visit.subset) == len(self._names) > (self.method.size or 1)
        if visit.score > -math.inf or (whole_table and self._failures):
            return
        if self._failures:
            raise SelectionError(self._failures[-1])
        if self.method.name in CRITERIA:
            raise InputError(
                f"{self.method.name.upper()} needs more rows than features: try --direction forward or --method l1"
            )
        raise InputError(
            f"{self.workspace.scorer.metric.name} is undefined on every fold: try another --metric"
        )

    def _path(self, search: Search, sign: int) -> Iterator[PathStep]:
        subsets = [visit.subset for visit in search.visits]
        start = subsets[0] if len(subsets[0]) == len(self._names) else ()
        for before, visit in zip([start, *subsets], search.visits, strict=False):
            yield PathStep(
                features=len(visit.subset),
                score=sign * visit.score if math.isfinite(visit.score) else math.nan,
                error=standard_error(visit, _repeats(self.workspace)),
                added=self._named(sorted(set(visit.subset) - set(before))),
                dropped=self._named(sorted(set(before) - set(visit.subset))),
                columns=self._named(visit.subset),
                chosen=visit is search.chosen,
            )

    def _warnings(self, search: Search, checks: int) -> Iterator[str]:
        if self._sample_size:
            why = "to fit --time" if self.settings.time else "for speed; naming a --method uses all"
            yield f"Subsets were compared on {self._sample_size:,} rows of each fold, {why}."
        if search.steps is not None:
            rest = " The rest follow the ranking of the last one." if self.method.size else ""
            yield f"--time ended the search after {search.steps} of its steps.{rest}"
        if checks < self._outer_folds:
            yield f"--time allowed the check on {checks} of the {self._outer_folds} folds."
        if self._failures:
            yield f"{len(self._failures)} fits failed, and their subsets were passed over: {self._failures[0]}"

    def _named(self, subset: Sequence[int]) -> tuple[str, ...]:
        return tuple(self._names[at] for at in subset)


def _repeats(workspace: Workspace) -> int:
    return int(workspace.folds.repeat[-1]) + 1
