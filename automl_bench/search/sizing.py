"""Under `--time`: how long one fit may take, and on how many rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from automl_bench.contract import Context
from automl_bench.search.spaces import ask
from automl_bench.search.tuner import Attempt, Tuner

TRIALS_IN_BUDGET = 5.6  # an ordinary fit is short enough for the budget to hold this many complete trials
LONG_FIT = 3  # times the ordinary: for the favourite on a very large table, and a leader that was cut short
EARLY_STOP_SLACK = 3  # an iterative model keeps all rows while it can do a third of its usual training
SHORTEST_FIT = 0.05
FEWEST_ROWS = 500
PREPARING_PER_CELL = 8e-8  # imputing, encoding and scaling
SECONDS_PER_CELL = 1e-6  # assumed for a model that does not state its cost


def fit_limit(budget: float, folds: int, workers: int) -> float:
    return max(SHORTEST_FIT, budget * min(workers / folds, 1) / TRIALS_IN_BUDGET)


@dataclass
class Sizing:
    tuners: Sequence[Tuner]
    context: Context
    budget: float
    folds: int
    workers: int
    leader: Tuner | None = None

    def __post_init__(self) -> None:
        self.favourite = max(
            self.tuners, key=lambda own: (not own.entrant.model.baseline, own.entrant.model.priority)
        )
        self._ordinary = fit_limit(self.budget, self.folds, self.workers)
        self._faulty: set[Tuner] = set()

    def limit(self, tuner: Tuner) -> float:
        if tuner is self.leader and any(
            own.fit_limit and own.fit_seconds[0] > 0.8 * own.fit_limit for own in tuner.leaders
        ):
            return LONG_FIT * self._ordinary
        if tuner is self.favourite:
            oversized = self._cost(tuner, self.context.rows) > EARLY_STOP_SLACK * self._ordinary
            return self._ordinary * (LONG_FIT if oversized else 1)
        standing = tuner.entrant.model.priority / min(1, self.favourite.entrant.model.priority or 1)
        return self._ordinary * (1 if tuner.leaders else min(max(standing, 0.1), 1))

    def rows(self, tuner: Tuner) -> int:
        """Halve the training rows until a fit is affordable."""
        model = tuner.entrant.model
        rows = min(self.context.rows, model.max_rows or self.context.rows)
        allowed = self.limit(tuner) * (EARLY_STOP_SLACK if _stops_early(tuner) else 1)
        while rows >= 2 * FEWEST_ROWS and not model.baseline and self._cost(tuner, rows) > allowed:
            rows //= 2
        return rows

    def fold_seconds(self, tuner: Tuner) -> float:
        if tuner.fold_seconds:
            return tuner.fold_seconds
        cost = self._cost(tuner, self.rows(tuner))
        return min(cost, self.limit(tuner)) if _stops_early(tuner) else cost

    def attempt_seconds(self, attempt: Attempt) -> float:
        """How long each remaining fold of a running trial should take."""
        if attempt.outcomes:
            return max(outcome.fit_seconds for outcome in attempt.outcomes.values())
        allowed = attempt.plan.seconds or 0
        return allowed if allowed > self._ordinary else self.fold_seconds(attempt.tuner)

    def _cost(self, tuner: Tuner, rows: int) -> float:
        """The model's own estimate, corrected by what its first fit really took, plus preprocessing."""
        first, fitting = tuner.trials.get(0), self._stated(tuner, rows)
        if first and first.fit_seconds and not tuner.entrant.model.steps:
            took = first.fit_seconds[0] + first.predict_seconds[0]
            fitting *= took / self._stated(tuner, first.rows or self.context.rows)
        prepared = any(any(options.values()) for options in tuner.entrant.choices.values())
        return fitting + prepared * PREPARING_PER_CELL * rows * self.context.features

    def _stated(self, tuner: Tuner, rows: int) -> float:
        if rows not in tuner.stated_costs:
            guess = SECONDS_PER_CELL * rows * self.context.features
            if (cost := tuner.entrant.model.cost) and tuner not in self._faulty:
                try:
                    guess = float(ask(cost, replace(self.context, rows=rows)))
                except Exception:  # a faulty hint is no reason to lose the model
                    self._faulty.add(tuner)
            # A model trained on a small sample must still predict every validation row.
            unsampled = self.context.rows / rows - 1
            tuner.stated_costs[rows] = max(guess, 1e-6) * (1 + tuner.entrant.model.predicting * unsampled)
        return tuner.stated_costs[rows]


def _stops_early(tuner: Tuner) -> bool:
    """Whether it fits its time by taking fewer steps. One with a row limit has few, and each is costly."""
    return bool(tuner.entrant.model.steps) and not tuner.entrant.model.max_rows
