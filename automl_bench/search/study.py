"""One model's trials in a search, finished and running."""

import bisect
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median_high

from automl_bench.evaluation.fit_spec import FitSpec, FoldResult
from automl_bench.search.sampling import Sampler, Suggestion
from automl_bench.store.schema import Trial
from automl_bench.workers.jobs import Failure

# A model is given up after this many failures in a row; a timeout, which is costly, counts double.
FAILURES_AT_FIRST = 4
FAILURES_LATER = 12


@dataclass(eq=False)
class RunningTrial:
    study: "Study"
    number: int
    suggestion: Suggestion
    spec: FitSpec
    seconds: float  # spent on it so far
    results: dict[int, FoldResult] = field(default_factory=dict)  # by fold
    failures: dict[int, Failure] = field(default_factory=dict)  # by the first fold of the job
    jobs: int = 0  # that have yet to reply
    pruned_because: str | None = None


@dataclass(eq=False)
class Study:
    sampler: Sampler
    skip_reason: str | None = None
    trials: dict[int, Trial] = field(default_factory=dict)  # by number, in the order in which they ended
    running: dict[int, RunningTrial] = field(default_factory=dict)
    ranked: list[Trial] = field(default_factory=list)  # the complete trials, best first
    in_order: list[Trial] = field(default_factory=list)  # trials 0, 1, ..., up to the first unfinished one
    seconds: float = 0.0
    _by_internal_params: dict[str, list[Trial]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.name, self.baseline = self.sampler.candidate.name, self.sampler.candidate.model.baseline

    @property
    def next_number(self) -> int:
        """The lowest that is free: a killed run may have left some out."""
        numbers = itertools.count(len(self.in_order))
        return next(number for number in numbers if number not in self.trials and number not in self.running)

    @property
    def exhausted(self) -> bool:
        """Whether it has nothing left to try."""
        sampler = self.sampler
        return bool(self.skip_reason) or (not sampler.searchable and self.next_number >= len(sampler.starts))

    @property
    def fold_seconds(self) -> float | None:
        """The median time of a fold in its latest trials."""
        fitted = (trial for trial in reversed(self.trials.values()) if any(trial.fit_seconds))
        times = [trial.fit_seconds[0] + trial.predict_seconds[0] for trial in itertools.islice(fitted, 5)]
        return median_high(times) if times else None

    def add(self, trial: Trial) -> None:
        self.running.pop(trial.number, None)
        self.trials[trial.number] = trial
        self.seconds += trial.seconds
        if trial.duplicate_of is None and not trial.failed:
            self._by_internal_params.setdefault(repr(trial.internal_params), []).append(trial)
        if trial.complete:
            bisect.insort(self.ranked, trial, key=lambda trial: trial.rank_key(self.sampler.sign))
        while len(self.in_order) in self.trials:
            self.in_order.append(self.trials[len(self.in_order)])

    def find_duplicate(self, suggestion: Suggestion, spec: FitSpec, before: int) -> Trial | None:
        """The first trial, of those numbered below `before`, that has fitted just the same."""
        wanted = (suggestion.params, spec.seed, spec.rows)
        alike = self._by_internal_params.get(repr(suggestion.internal_params), ())
        same = [trial for trial in alike if (trial.params, trial.seed, trial.rows) == wanted]
        first = min(same, key=lambda trial: trial.number, default=None)
        return first if first and first.number < before else None


def keeps_failing(trials: Sequence[Trial]) -> bool:
    streak = list(itertools.takewhile(lambda trial: trial.failed, reversed(trials)))
    count = sum(2 if trial.status == "timeout" else 1 for trial in streak)
    return count >= (FAILURES_AT_FIRST if len(streak) == len(trials) else FAILURES_LATER)
