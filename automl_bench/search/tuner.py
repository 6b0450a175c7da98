"""One model's progress through a search."""

import bisect
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from automl_bench.evaluation.plans import Outcome, Plan
from automl_bench.search.entrants import Entrant
from automl_bench.search.proposals import Proposal, Proposer
from automl_bench.store.records import Trial
from automl_bench.workers.pool import Failure

# A model is given up after this many failures in a row; a timeout, which is costly, counts double.
FAILURES_AT_FIRST = 4
FAILURES_LATER = 12


@dataclass(eq=False)
class Attempt:
    """A trial under way."""

    tuner: "Tuner"
    number: int
    proposal: Proposal
    plan: Plan
    seconds: float  # spent on it so far
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    jobs: int = 0
    failures: dict[int, Failure] = field(default_factory=dict)  # by the first fold of the job
    stopped_because: str | None = None


@dataclass(eq=False)
class Tuner:
    entrant: Entrant
    proposer: Proposer
    sign: int
    trials: dict[int, Trial] = field(default_factory=dict)
    running: dict[int, Attempt] = field(default_factory=dict)
    leaders: list[Trial] = field(default_factory=list)  # its complete trials, best first
    seconds: float = 0.0
    settled: list[Trial] = field(default_factory=list)  # by number, up to the first that is not done
    unavailable: str | None = None
    stated_costs: dict[int, float] = field(default_factory=dict)  # by training rows
    _by_draws: dict[str, list[Trial]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.entrant.model.name

    @property
    def next_number(self) -> int:
        """The lowest that is free: a killed run may have left gaps."""
        return next(
            n for n in itertools.count(len(self.settled)) if n not in self.trials and n not in self.running
        )

    @property
    def exhausted(self) -> bool:
        """It has nothing left to try."""
        if self.unavailable:
            return True
        return not self.proposer.searchable and self.next_number >= len(self.proposer.starts)

    @property
    def excuse(self) -> str | None:
        """Why it has no trial to show when the search ends."""
        return "time ran out during its first trial" if self.running and not self.trials else self.unavailable

    @property
    def fold_seconds(self) -> float | None:
        """How long a fold has lately taken."""
        latest = itertools.islice((own for own in reversed(self.trials.values()) if any(own.fit_seconds)), 5)
        times = sorted(trial.fit_seconds[0] + trial.predict_seconds[0] for trial in latest)
        return times[len(times) // 2] if times else None

    def add(self, trial: Trial) -> None:
        self.running.pop(trial.number, None)
        self.trials[trial.number] = trial
        self.seconds += trial.seconds
        if trial.copy_of is None and not trial.failed:
            self._by_draws.setdefault(repr(trial.draws), []).append(trial)
            if trial.status == "ok":
                bisect.insort(self.leaders, trial, key=lambda own: own.standing(self.sign))
        while len(self.settled) in self.trials:
            self.settled.append(self.trials[len(self.settled)])

    def twin(self, proposal: Proposal, plan: Plan, before: float) -> Trial | None:
        """The first trial, of those numbered below `before`, that has fitted just the same."""
        twins = (
            own
            for own in self._by_draws.get(repr(proposal.draws), ())
            if own.number < before
            and (own.params, own.seed, own.rows) == (proposal.params, plan.seed, plan.rows)
        )
        return min(twins, key=lambda own: own.number, default=None)


def keeps_failing(trials: Sequence[Trial]) -> bool:
    streak = list(itertools.takewhile(lambda trial: trial.failed, reversed(trials)))
    strikes = sum(2 if trial.status == "timeout" else 1 for trial in streak)
    return strikes >= (FAILURES_AT_FIRST if len(streak) == len(trials) else FAILURES_LATER)
