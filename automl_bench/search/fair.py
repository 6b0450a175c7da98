"""The fair comparison: every model gets the same budget, and is raced against its own best trial alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from automl_bench.evaluation.plans import Bar
from automl_bench.evaluation.scoring import mean_score
from automl_bench.search.tuner import Attempt, Tuner, keeps_failing
from automl_bench.store.records import Budget, Trial

RACED_FOLDS = 3


@dataclass
class FairSchedule:
    tuners: Sequence[Tuner]
    budget: Budget
    folds: int
    racing: bool
    lookahead: int
    seed: int

    def starves(self, workers: int) -> bool:
        """Whether the lookahead leaves most of them idle. A raced trial starts on one."""
        tuned = sum(tuner.proposer.searchable for tuner in self.tuners)
        jobs = tuned * self.lookahead * (1 if self.racing else self.folds)
        return 0 < 2 * jobs < workers and self.lookahead < (self.budget.trials or math.inf)

    def next(self) -> tuple[Tuner, list[Trial]] | None:
        """The model whose turn it is, and the trials that its next one may learn from."""
        if self.budget.time_per_model:
            turns = sorted(self.tuners, key=lambda tuner: (bool(tuner.next_number), self._committed(tuner)))
        else:
            turns = sorted(self.tuners, key=lambda tuner: tuner.next_number)
        for tuner in turns:
            if not tuner.exhausted and not self._spent(tuner):
                visible = self._visible(tuner)
                if visible is not None and not keeps_failing(visible):
                    return tuner, visible
        return None

    def terms(self, tuner: Tuner, number: int) -> tuple[int, int | None, float | None]:
        """A trial's seed, its sample size, and the seconds at which an iterative fit stops."""
        return self.seed, tuner.entrant.model.max_rows, None

    def bars(self, tuner: Tuner, visible: list[Trial]) -> list[Bar]:
        """Racing (Bergman et al. 2024): stop a trial that is behind the leader on the same first folds."""
        leader = next((trial for trial in tuner.leaders if trial.number < len(visible)), None)
        if not self.racing or leader is None:
            return []
        counts = range(1, min(RACED_FOLDS, self.folds - 1) + 1)
        return [Bar(mean_score(leader.race_losses[:count])) for count in counts]

    def review(self, attempt: Attempt) -> str | None:
        """Only the bars stop a trial."""
        return None

    def fraction_done(self) -> float:
        def share(tuner: Tuner) -> float:
            by_trials = len(tuner.trials) / (self.budget.trials or math.inf)
            by_time = tuner.seconds / (self.budget.time_per_model or math.inf)
            return 1 if tuner.exhausted and not tuner.running else min(1, max(by_trials, by_time))

        return sum(map(share, self.tuners)) / len(self.tuners)

    def _visible(self, tuner: Tuner) -> list[Trial] | None:
        """Trial n sees exactly the trials up to n - lookahead, or None while it must wait for them.

        Until one has succeeded a model runs one trial at a time, so a broken one holds a single worker.
        """
        number = tuner.next_number
        success = next((trial.number for trial in tuner.settled if not trial.failed), None)
        count = number if success is None else max(success + 1, number - self.lookahead + 1)
        return tuner.settled[:count] if count <= len(tuner.settled) else None

    def _spent(self, tuner: Tuner) -> bool:
        out_of_time = self._committed(tuner) >= (self.budget.time_per_model or math.inf)
        return out_of_time or tuner.next_number >= (self.budget.trials or math.inf)

    def _committed(self, tuner: Tuner) -> float:
        return tuner.seconds * (1 + len(tuner.running) / max(len(tuner.trials), 1))
