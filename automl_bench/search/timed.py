"""The `--time` search: a cheap first look at every model, then time goes to those that lead.

Models are compared by their smooth loss (log loss after calibration, or RMSE), which the ensemble minimises.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from automl_bench.evaluation.plans import Bar
from automl_bench.evaluation.scoring import mean_score
from automl_bench.search.sizing import SHORTEST_FIT, Sizing
from automl_bench.search.tuner import Attempt, Tuner, keeps_failing
from automl_bench.store.records import Trial

GREED = 4  # a model with twice the best loss gets 1 / 2**GREED of the leader's time
PATIENCE = 6  # trials without improvement that halve a model's share
RACED_FOLDS = 2
NOISE = 1.0  # over the root of the rows: the relative gap in loss that a fold or two cannot judge
NEAR_OVERALL_BEST = 0.2  # for each unit of a model's priority
CHEAP_SHARE = 0.22  # of the budget, for completing the trials of models that are far behind
# On a small table, a first trial is completed if it takes under so many seconds and this share of the budget.
SMALL_ROWS = 1000
TRIFLE_SECONDS = 0.9
TRIFLE_SHARE = 0.055
REPEATS_WHEN_EXHAUSTED = 20


@dataclass
class TimedSchedule:
    tuners: Sequence[Tuner]
    sizing: Sizing
    racing: bool
    deadline: float

    def __post_init__(self) -> None:
        self._rivals = [tuner for tuner in self.tuners if not tuner.entrant.model.baseline]
        self._begun = False
        self._folds, self._workers = self.sizing.folds, self.sizing.workers

    def next(self) -> tuple[Tuner, list[Trial]] | None:
        """The model with the least time spent for its promise, among those whose trial would end in time."""
        losses = {tuner: self._loss(tuner) for tuner in self._rivals}
        best, room = min(losses.values(), default=math.inf), self._room()
        self.sizing.leader = min(losses, key=losses.__getitem__) if best < math.inf else None
        empty_handed = not self._begun or not any(own.leaders or own.running for own in self._rivals)
        for tuner in sorted(self.tuners, key=lambda tuner: self._claim(tuner, losses.get(tuner, 0), best)):
            visible = list(tuner.trials.values())
            repeats = sum(trial.copy_of is not None for trial in visible[-REPEATS_WHEN_EXHAUSTED:])
            unproven = tuner.running and all(trial.failed for trial in visible)
            if tuner.exhausted or unproven or keeps_failing(visible) or repeats == REPEATS_WHEN_EXHAUSTED:
                continue
            # An iterative model can stop early and still be of use.
            needed = self.sizing.fold_seconds(tuner) * (0.4 if tuner.entrant.model.steps else 1.2)
            if needed <= room or tuner.entrant.model.baseline or empty_handed:
                return tuner, visible
        return None

    def terms(self, tuner: Tuner, number: int) -> tuple[int, int | None, float | None]:
        """An iterative model's trials differ in their seed too, which makes them better partners."""
        self._begun = True
        seed = self.sizing.context.seed + (number if tuner.entrant.model.steps else 0)
        seconds = max(SHORTEST_FIT, min(self.sizing.limit(tuner), 0.85 * self._room()))
        return seed, self.sizing.rows(tuner), seconds

    def bars(self, tuner: Tuner, visible: list[Trial]) -> list[Bar]:
        return self._bars(tuner, tuner.fold_seconds or 0) if tuner.trials else []

    def review(self, attempt: Attempt) -> str | None:
        """Once a trial's first folds have shown what it costs: why it should stop, if it should."""
        tuner, outcomes = attempt.tuner, list(attempt.outcomes.values())
        if tuner.entrant.model.baseline:
            return None
        seconds = max(outcome.fit_seconds + outcome.predict_seconds for outcome in outcomes)
        preparing = max(0, attempt.seconds / len(outcomes) - seconds)
        waves = math.ceil((self._folds - len(outcomes)) / self._workers)
        affordable = self._time_left(apart_from=attempt) / waves - preparing
        favourite = self.sizing.favourite
        dispensable = any(rival.leaders for rival in self._rivals) or (
            tuner is not favourite and favourite.running
        )
        if dispensable and affordable < seconds * (0.5 if attempt.plan.steps else 1):
            return "there was no time for all of its folds"
        attempt.plan = replace(attempt.plan, cut_off=max(0.9 * affordable, 0.3 * seconds))
        bars = self._bars(tuner, seconds)
        if not tuner.trials and bars and bars[0].stops(outcomes):
            return "it was well behind on the first fold, and too slow to be worth the rest"
        return None

    def fraction_done(self) -> float:
        return 1 - max(0, self.deadline - time.monotonic()) / self.sizing.budget

    def _bars(self, tuner: Tuner, fold_seconds: float) -> list[Bar]:
        """A trial goes on while it is near its model's best and, unless it is cheap, near the best of all."""
        leaders = [rival.leaders[0] for rival in self._rivals if rival.leaders]
        if not self.racing or not leaders:
            return []
        priority = tuner.entrant.model.priority
        allowance = CHEAP_SHARE * self.sizing.budget * self._workers / len(self.tuners)
        # One complete trial gives a model a score, and is worth more than several stopped ones.
        cheap = fold_seconds * self._folds < allowance * (1 if tuner.leaders else 1 + 4 * min(priority, 1))
        cheap = cheap or (not tuner.trials and self._is_trifling(tuner, fold_seconds))
        noise = NOISE / math.sqrt(self.sizing.context.rows)
        slack = math.inf if cheap else 1 + noise + NEAR_OVERALL_BEST * priority
        bars = []
        for count in range(1, min(RACED_FOLDS, self._folds - 1) + 1):
            bar = Bar(-math.inf, slack * min(fmean(leader.smooth_losses[:count]) for leader in leaders))
            for own in tuner.leaders[:1]:
                if (smooth := (1 + noise) * fmean(own.smooth_losses[:count])) < bar.smooth:
                    bar = Bar(mean_score(own.race_losses[:count]), smooth)
            bars.append(bar)
        return bars

    def _is_trifling(self, tuner: Tuner, fold_seconds: float) -> bool:
        """On a small table every model gets a score, whatever its priority."""
        allowed = min(TRIFLE_SECONDS, TRIFLE_SHARE * self.sizing.budget * self._workers)
        return fold_seconds * self._folds < allowed and self.sizing.context.rows < SMALL_ROWS

    def _claim(self, tuner: Tuner, loss: float, best: float) -> float:
        """The lowest claim goes next."""
        model = tuner.entrant.model
        if model.baseline or (tuner is self.sizing.favourite and not tuner.next_number):
            return -1 if model.baseline else 0
        # Stated costs err on the high side, and the first fold will show the truth.
        if not tuner.next_number and self._is_trifling(tuner, self.sizing.fold_seconds(tuner) / 3):
            return self.sizing.fold_seconds(tuner) / max(model.priority, 0.5)
        spent = tuner.seconds + self.sizing.fold_seconds(tuner) * (1 + self._folds * len(tuner.running))
        behind = min(loss / best, 1e3) if 0 < best <= loss < math.inf else 1
        since_best = len(tuner.trials) - 1 - tuner.leaders[0].number if tuner.leaders else None
        stale = len(tuner.trials) if since_best is None else max(since_best, 0) / PATIENCE
        return spent * behind**GREED * (1 + stale) / max(model.priority, 1e-6)

    def _loss(self, tuner: Tuner) -> float:
        """Its best smooth loss; if no trial is complete, what its first fold suggests."""
        if tuner.leaders:
            return min(fmean(trial.smooth_losses) for trial in tuner.leaders[:3])
        firsts = [trial.smooth_losses[0] for trial in tuner.trials.values() if trial.status == "pruned"]
        scored = next((rival.leaders[0] for rival in self._rivals if rival.leaders), None)
        if not firsts or scored is None:
            return math.inf
        return min(firsts) * fmean(scored.smooth_losses) / (scored.smooth_losses[0] or 1)

    def _room(self) -> float:
        """The longest fit with which one more trial would still end in time."""
        waves = 1 + math.ceil((self._folds - 1) / self._workers)
        return min(
            (self.deadline - time.monotonic()) / waves, self._time_left() * self._workers / self._folds
        )

    def _time_left(self, apart_from: Attempt | None = None) -> float:
        """Until the deadline, less what running trials will still take."""
        running = (own for tuner in self.tuners for own in tuner.running.values() if own is not apart_from)
        backlog = 0.0
        for attempt in running:
            if attempt.outcomes or (attempt.tuner is self.sizing.favourite and not attempt.number):
                folds = self._folds - len(attempt.outcomes) - 0.5  # about one is half done
            else:  # it may yet be stopped, and gives way to a trial that is further on
                folds = 0.5 if apart_from else self._folds / 2
            backlog += folds * self.sizing.attempt_seconds(attempt)
        return self.deadline - time.monotonic() - backlog / self._workers
