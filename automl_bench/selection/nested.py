"""Nested selection: once on all rows to choose the columns, then without each fold to estimate their score."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

from automl_bench.contract import InputError, JobError
from automl_bench.contract.messages import Progress, ShowProgress
from automl_bench.data.splits.folds import Folds, sample_rows
from automl_bench.evaluation.features import MAX_LEVELS
from automl_bench.evaluation.nested import nested_folds
from automl_bench.selection.methods import CRITERIA, Method
from automl_bench.selection.model_scorer import SelectionModel, is_separable
from automl_bench.selection.outer_scores import outer_score
from automl_bench.selection.parallel import OutOfTimeError, ParallelScorer
from automl_bench.selection.result import PathStep, Selection
from automl_bench.selection.sequential import STAY, ScoredSubset, Subset, best_move, choose, moved
from automl_bench.settings.selection import SelectSettings
from automl_bench.store.schema import Estimate
from automl_bench.workers.jobs import Pool, map_jobs

# Shares of `--time`, by which each part must have ended.
CHOICE_ENDS = 0.45
CHECKS_END = 0.8
ROWS_PER_SECOND = 300  # sampled per second of `--time`: a whole search on a sample beats one step on all rows
MIN_SAMPLED = 3000
USUAL_SAMPLE = 10_000


@dataclass(frozen=True)
class SearchPath:
    steps: list[ScoredSubset]
    chosen: ScoredSubset
    max_steps: int | None  # if time ran out, how many it had made


@dataclass
class NestedSelection:
    model: SelectionModel
    method: Method
    settings: SelectSettings
    cv: Any
    pool: Pool
    timeout: float  # for one fit
    deadline: float  # in `time.time()`
    show: ShowProgress
    _failures: list[str] = field(default_factory=list)

    def run(self) -> Selection:
        cache, pool, spec = self.model.cache, self.pool, self.model.spec
        pool.share(cache)
        [[separable]] = map_jobs(pool, is_separable, [(spec,)], self.timeout)
        self.model = replace(self.model, separable=separable)
        start = time.time()
        left = self.deadline - start
        search = self._search(cache.folds, 0, start + CHOICE_ENDS * left, None)
        checks_end = start + CHECKS_END * left
        subsets = list(self._repeat_without_folds(checks_end, search.max_steps)) if search else []
        if not (search and subsets):
            raise InputError(
                f"--time {self.settings.time:g} is too short for a step of {self.method.name} with "
                f"{spec.name}: allow more, or try --method l1 or a faster --model"
            )
        pool.share(cache)
        problem, metric = cache.problem, cache.scorer.metric
        by_criterion = self.method.name in CRITERIA
        higher = cache.scorer.sign < 0 and not by_criterion
        expected = outer_score(pool, cache, spec, subsets, self.timeout)
        try:
            everything = [tuple(range(len(self._names)))] * len(subsets)
            all_columns = outer_score(pool, cache, spec, everything, self.timeout)
        except JobError as error:  # failing on all columns may be why the user is selecting
            self._failures.append(str(error))
            all_columns = Estimate(math.nan, math.nan, math.nan)
        counts = Counter(column for subset in subsets for column in subset)
        return Selection(
            name=problem.name,
            task=problem.task,
            rows=len(problem.y),
            method=self.method.name,
            model=spec.name,
            metric=metric.name,
            criterion=self.method.name if by_criterion else metric.name,
            greater_is_better=higher,
            selected=self._named(search.chosen.subset),
            path=tuple(self._path(search, 1 if higher else -1)),
            expected=expected,
            all_columns=all_columns,
            folds=len(subsets),
            stability={name: counts[column] / len(subsets) for column, name in enumerate(self._names)},
            notes=problem.notes,
            warnings=(*problem.warnings, *self._warnings(search, len(subsets))),
        )

    @cached_property
    def _names(self) -> list[str]:
        return [column.name for column in self.model.cache.problem.features.columns]

    @property
    def _outer_folds(self) -> int:
        return len(self.model.cache.folds.first_repeat())

    @property
    def _sample_size(self) -> int | None:
        """How many rows of each fold the search uses, if not all. Only `--time` limits a method that was named."""
        settings = self.settings
        # A column with many levels is only useful if they repeat, and in a sample they seldom do.
        varied = any(len(column.levels) > MAX_LEVELS for column in self.model.cache.problem.features.columns)
        if self.method.name in CRITERIA or (not settings.time and (settings.method or varied)):
            return None
        size = max(MIN_SAMPLED, round(settings.time * ROWS_PER_SECOND)) if settings.time else USUAL_SAMPLE
        return size if 2 * size < max(map(len, self.model.cache.folds.train)) else None

    def _sampled(self, folds: Folds) -> Folds:
        if (size := self._sample_size) is None:
            return folds
        sample = partial(sample_rows, size=size, labels=folds.problem.labels)
        return Folds(folds.problem, tuple(map(sample, folds.train)), tuple(map(sample, folds.valid)))

    def _repeat_without_folds(self, deadline: float, max_steps: int | None) -> Iterator[Subset]:
        """The subset chosen without each fold. A search that is cut short of `max_steps` counts only on fold 0."""
        outer, scorer = self.model.cache.folds.first_repeat(), self.model.cache.scorer
        for fold, inner in enumerate(nested_folds(outer, scorer, replace(self.settings, repeats=1), self.cv)):
            search = self._search(inner, fold + 1, deadline, max_steps)
            if search and (fold == 0 or search.max_steps in (None, max_steps)):
                yield search.chosen.subset
            if search is None or time.time() > deadline:
                return

    def _search(self, folds: Folds, number: int, deadline: float, max_steps: int | None) -> SearchPath | None:
        """None if time ran out before there was anything to choose from."""
        model = replace(self.model, cache=replace(self.model.cache, folds=self._sampled(folds)))
        scorers = replace(self.method.scorers(model), memory=self.settings.memory_bytes())
        parallel = ParallelScorer(scorers, lambda: self.pool, 0, self.timeout, deadline, self._failures)
        stage = f"Checking without fold {number} of {self._outer_folds}" if number else "Selecting"
        steps: list[ScoredSubset] = []
        try:
            for step in islice(self.method.steps(parallel, len(self._names)), max_steps):
                self._check(step, first=not steps)
                steps.append(step)
                done = (number + min(len(steps) / len(self._names), 1)) / (self._outer_folds + 1)
                self.show(Progress(f"{stage}: {len(step.subset)} of {len(self._names)} columns", done))
        except OutOfTimeError:
            max_steps = len(steps)
        size = self.method.size
        if size and all(len(step.subset) != size for step in steps):
            ranked = [step for step in steps if step.next_moves]
            if not ranked:
                return None
            last, parallel.deadline = ranked[-1], math.inf
            final = moved(last.subset, *last.next_moves[: abs(len(last.subset) - size)])
            steps.append(best_move(parallel, final, [STAY]))
        return SearchPath(steps, choose(steps, size, _repeats(folds)), max_steps) if steps else None

    def _check(self, step: ScoredSubset, first: bool) -> None:
        """A model may fail on all the columns and yet work on fewer, but not on every candidate of a step."""
        whole_table = first and len(step.subset) == len(self._names) > (self.method.size or 1)
        if step.score > -math.inf or (whole_table and self._failures):
            return
        if self._failures:
            raise JobError(self._failures[-1])
        if self.method.name in CRITERIA:
            advice = "try --direction forward or --method l1"
            raise InputError(f"{self.method.name.upper()} needs more rows than features: {advice}")
        metric = self.model.cache.scorer.metric.name
        raise InputError(f"{metric} is undefined on every fold: try another --metric")

    def _path(self, search: SearchPath, sign: int) -> Iterator[PathStep]:
        subsets = [step.subset for step in search.steps]
        start = subsets[0] if len(subsets[0]) == len(self._names) else ()
        for before, step in zip([start, *subsets[:-1]], search.steps, strict=True):
            yield PathStep(
                features=len(step.subset),
                score=sign * step.score if math.isfinite(step.score) else math.nan,
                error=step.standard_error(_repeats(self.model.cache.folds)),
                added=self._named(sorted(set(step.subset) - set(before))),
                dropped=self._named(sorted(set(before) - set(step.subset))),
                columns=self._named(step.subset),
                chosen=step is search.chosen,
            )

    def _warnings(self, search: SearchPath, checks: int) -> Iterator[str]:
        if self._sample_size:
            why = "to fit --time" if self.settings.time else "for speed; naming a --method uses all"
            yield f"Subsets were compared on {self._sample_size:,} rows of each fold, {why}."
        if search.max_steps is not None:
            rest = " The rest follow the ranking of the last one." if self.method.size else ""
            yield f"--time ended the search after {search.max_steps} of its steps.{rest}"
        if checks < self._outer_folds:
            yield f"--time allowed the check on {checks} of the {self._outer_folds} folds."
        if self._failures:
            yield f"{len(self._failures)} fits failed, and their subsets were passed over: {self._failures[0]}"

    def _named(self, subset: Sequence[int]) -> tuple[str, ...]:
        return tuple(self._names[at] for at in subset)


def _repeats(folds: Folds) -> int:
    return int(folds.repeat[-1]) + 1
