"""The `--time` search: a cheap first look at every model, then time goes to those that lead."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from automl_bench.contract import Context
from automl_bench.evaluation.fitting import Bar
from automl_bench.evaluation.scoring import mean_score
from automl_bench.search.tuner import Attempt, Tuner, keeps_failing
from automl_bench.store.records import Trial

TRIALS_IN_BUDGET = 5.6  # no fit is so long that the budget holds fewer complete trials than this
FAVOURITE_SHARE = 0.6  # on a table too large for that, the favourite's first trial may take this much
SHORTEST_FIT = 0.05
FEWEST_ROWS = 500
SECONDS_PER_CELL = 1e-6  # assumed for a model that does not state its cost
GREED = 4  # a model with twice the best loss gets 1 / 2**GREED of the leader's time
PATIENCE = 6  # trials without improvement that halve a model's share
NEAR_OWN_BEST = 1.02
NEAR_OVERALL_BEST = 1.5
CHEAP_SHARE = 0.3  # of the budget, for completing the first trials of models that are far behind
REPEATS_WHEN_EXHAUSTED = 20


def fit_limit(seconds: float, folds: int, workers: int) -> float:
    """How long one fit may ordinarily take in a search of `seconds`."""
    return max(SHORTEST_FIT, seconds * min(workers / folds, 1) / TRIALS_IN_BUDGET)


@dataclass
class TimedSchedule:
    tuners: Sequence[Tuner]
    context: Context  # its `seconds` is the fit limit
    folds: int
    workers: int
    racing: bool
    seconds: float
    deadline: float

    def __post_init__(self) -> None:
        rivals = [tuner for tuner in self.tuners if not tuner.entrant.model.baseline]
        self._favourite = max(rivals or self.tuners, key=lambda tuner: tuner.entrant.model.priority)
        self._rivals = rivals

    def next(self) -> tuple[Tuner, list[Trial]] | None:
        """The model with the least time spent for its promise, among those whose trial would end in time."""
        best, room = min(map(self._loss, self._rivals), default=math.inf), self._room()
        waiting = not any(tuner.running for tuner in self._rivals)
        for tuner in sorted(self.tuners, key=lambda tuner: self._claim(tuner, best)):
            visible = list(tuner.trials.values())
            repeats = [trial.copy_of is not None for trial in visible[-REPEATS_WHEN_EXHAUSTED:]]
            if tuner.exhausted or keeps_failing(visible) or sum(repeats) == REPEATS_WHEN_EXHAUSTED:
                continue
            if tuner.running and all(trial.failed for trial in visible):
                continue  # it has yet to prove that it works
            needed = self._fold_seconds(tuner) * (0.4 if tuner.entrant.model.steps else 1.2)
            if needed <= room or tuner.entrant.model.baseline or (best == math.inf and waiting):
                return tuner, visible
        return None

    def terms(self, tuner: Tuner, number: int) -> tuple[int, int | None, float | None]:
        """An iterative model's trials differ in their seed too, which makes them better partners in the ensemble."""
        seed = self.context.seed + (number if tuner.entrant.model.steps else 0)
        return seed, self._rows(tuner), max(SHORTEST_FIT, min(self._limit(tuner), 0.85 * self._room()))

    def bars(self, tuner: Tuner, visible: list[Trial]) -> list[Bar]:
        """A trial goes on while it is near its model's best and, unless it is cheap, near the best of all."""
        return self._bars(tuner, tuner.fold_seconds or 0) if tuner.trials else []

    def reason_to_stop(self, attempt: Attempt) -> str | None:
        """Asked once a trial's first folds have shown what it costs."""
        tuner, outcomes = attempt.tuner, list(attempt.outcomes.values())
        if tuner.entrant.model.baseline or not any(rival.leaders for rival in self._rivals):
            return None
        seconds = max(outcome.fit_seconds + outcome.predict_seconds for outcome in outcomes)
        if (
            seconds * math.ceil((self.folds - len(outcomes)) / self.workers)
            > self.deadline - time.monotonic()
        ):
            return "there was no time for all of its folds"
        bars = self._bars(tuner, seconds)
        if not tuner.trials and bars and bars[0].stops(outcomes):
            return "it was far behind on the first fold, and too slow to finish"
        return None

    def fraction_done(self) -> float:
        return 1 - max(0, self.deadline - time.monotonic()) / self.seconds

    def _bars(self, tuner: Tuner, fold_seconds: float) -> list[Bar]:
        leaders = [rival.leaders[0] for rival in self._rivals if rival.leaders]
        if not self.racing or not leaders:
            return []
        cheap = fold_seconds * self.folds < CHEAP_SHARE * self.seconds * self.workers / len(self.tuners)
        bars = []
        for count in range(1, min(2, self.folds - 1) + 1):
            overall = (
                math.inf
                if cheap
                else NEAR_OVERALL_BEST * min(np.mean(own.smooth_losses[:count]) for own in leaders)
            )
            if not tuner.leaders:
                bars.append(Bar(-math.inf, overall))
                continue
            own = tuner.leaders[0]
            smooth = NEAR_OWN_BEST * float(np.mean(own.smooth_losses[:count]))
            bars.append(
                Bar(
                    mean_score(own.race_losses[:count]) if smooth < overall else -math.inf,
                    min(smooth, overall),
                )
            )
        return bars

    def _claim(self, tuner: Tuner, best: float) -> float:
        model = tuner.entrant.model
        if model.baseline or (tuner is self._favourite and not tuner.next_number):
            return -1 if model.baseline else 0
        spent = tuner.seconds + self._fold_seconds(tuner) * (1 + self.folds * len(tuner.running))
        behind = self._loss(tuner) / best if 0 < best <= self._loss(tuner) < math.inf else 1
        stale = (
            (len(tuner.trials) - 1 - tuner.leaders[0].number) / PATIENCE
            if tuner.leaders
            else len(tuner.trials)
        )
        return spent * min(behind, 1e3) ** GREED * (1 + max(stale, 0)) / max(model.priority, 1e-6)

    def _loss(self, tuner: Tuner) -> float:
        """Its best smooth loss; if no trial is complete, on the first fold."""
        if tuner.leaders:
            return min(sum(trial.smooth_losses) / self.folds for trial in tuner.leaders[:3])
        firsts = [trial.smooth_losses[0] for trial in tuner.trials.values() if trial.status == "pruned"]
        scored = next((rival.leaders[0] for rival in self._rivals if rival.leaders), None)
        if not firsts or scored is None:
            return math.inf
        return min(firsts) * float(np.mean(scored.smooth_losses)) / (scored.smooth_losses[0] or 1)

    def _room(self) -> float:
        """The longest fit with which one more trial would still end in time."""
        backlog = sum(
            self._fold_seconds(tuner)
            * (self.folds - len(attempt.outcomes))
            * (1 if attempt.outcomes else 0.5)
            for tuner in self.tuners
            for attempt in tuner.running.values()
        )
        left = self.deadline - time.monotonic()
        waves = 1 + math.ceil((self.folds - 1) / self.workers)
        return min(left / waves, (left * self.workers - backlog) / self.folds)

    def _limit(self, tuner: Tuner) -> float:
        limit = self.context.seconds or 0
        if tuner is self._favourite:
            most = limit * TRIALS_IN_BUDGET * FAVOURITE_SHARE
            return min(max(limit, self._cost(tuner, self.context.rows)), most)
        return (
            limit
            if tuner.leaders
            else limit
            * min(1, max(0.1, tuner.entrant.model.priority / min(1, self._favourite.entrant.model.priority)))
        )

    def _rows(self, tuner: Tuner) -> int | None:
        """Halve the training rows until a fit is affordable. An iterative model can also just stop early."""
        model = tuner.entrant.model
        rows = min(self.context.rows, model.max_rows or self.context.rows)
        allowed = self._limit(tuner) * (3 if model.steps else 1)
        while rows >= 2 * FEWEST_ROWS and not model.baseline and self._cost(tuner, rows) > allowed:
            rows //= 2
        return rows

    def _fold_seconds(self, tuner: Tuner) -> float:
        return tuner.fold_seconds or min(self._cost(tuner, self._rows(tuner) or 0), self._limit(tuner))

    def _cost(self, tuner: Tuner, rows: int) -> float:
        """The model's own estimate, corrected by what its first fit really took."""
        model, first = tuner.entrant.model, tuner.trials.get(0)

        def stated(rows: int) -> float:
            guess = SECONDS_PER_CELL * rows * self.context.features
            return max(model.cost(replace(self.context, rows=rows)) if model.cost else guess, 1e-6)

        if first is None or not first.fit_seconds or model.steps:
            return stated(rows)
        return (
            stated(rows)
            * (first.fit_seconds[0] + first.predict_seconds[0])
            / stated(first.rows or self.context.rows)
        )
