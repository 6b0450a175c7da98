"""The scheduler of `--time`: the time goes to the models that are likely to win.

1. Every fit has the same time limit. An iterative model stops there; any other trains on a sample that fits in it.
2. The next trial goes to the model that has spent the fewest seconds, weighted by its priority and by how far it is
   behind the leader. So cheap models are tried first, and a weak one is not dropped but waits long.
3. A trial is pruned if its first folds are behind its model's best trial, or, unless it is cheap, behind all models'.
4. No trial starts, or goes on past its first folds, unless there is time for the rest of them.

Models are compared by the surrogate loss (log loss or RMSE), whose ratios mean the same under every metric.
`benchmarks/replay.py` shows what a change to a constant does.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from automl_bench.contract import Context
from automl_bench.evaluation.fit_spec import PruningThreshold
from automl_bench.evaluation.scoring import mean_score
from automl_bench.search.costs import CostModel
from automl_bench.search.scheduler import TrialRequest
from automl_bench.search.study import RunningTrial, Study, keeps_failing
from automl_bench.store.schema import Trial

TRIALS_IN_BUDGET = 5.6  # if each took the whole time limit in every fold
MIN_FIT_SECONDS = 0.05
GREED = 4  # a model with 1.2 times the leader's loss gets 1.2 ** -4, or half, of the time
PRUNED_FOLDS = 2
NOISE = 1.0  # a loss within this / sqrt(rows) of another, as a share, is not behind it
LEADER_MARGIN = 0.2  # times its priority: how much further a model may be behind the other models
CHEAP_SHARE = 0.22  # of an even split of the budget among the models: a trial that costs less is cheap
FIRST_TRIAL_FACTOR = 4  # a first trial may cost this many times more, as it puts the model on the leaderboard
USABLE_SHARE = 0.85  # of the time left, as fits vary
SHORTENED_SHARE = 0.5  # near the end, an iterative model may start with this share of its usual time
MAX_DUPLICATES = 20  # so many in a row show that a model's space has been tried out


def fit_limit(budget: float, folds: int, workers: int) -> float:
    """Rule 1, in seconds."""
    return max(MIN_FIT_SECONDS, budget * min(workers / folds, 1) / TRIALS_IN_BUDGET)


@dataclass
class AdaptiveBudget:
    studies: Sequence[Study]  # one for each model
    context: Context
    budget: float
    seconds_left: Callable[[], float]  # for the search, by the injected clock
    folds: int
    workers: int
    pruning: bool

    def __post_init__(self) -> None:
        limit = self._limit = fit_limit(self.budget, self.folds, self.workers)
        self._costs = {study: CostModel(study, self.context, limit) for study in self.studies}
        self._earlier_trials = sum(len(study.trials) for study in self.studies)  # of a resumed run

    def next_trial(self) -> TrialRequest | None:
        leader = min(self._best_trials(), key=lambda trial: fmean(trial.surrogate_losses), default=None)
        # The first fold runs alone, and then the others share the workers.
        room = USABLE_SHARE * self.seconds_left() / (1 + math.ceil((self.folds - 1) / self.workers))
        for study in sorted(self.studies, key=lambda study: self._weighted_seconds(study, leader)):
            cost = self._costs[study]
            in_time = cost.fold_seconds() * (SHORTENED_SHARE if cost.iterative else 1) <= room
            if _has_next_trial(study) and (in_time or study.baseline or self._has_nothing_to_show()):
                history, seconds = list(study.trials.values()), max(MIN_FIT_SECONDS, min(self._limit, room))
                # A new seed makes an iterative model's trials differ more, which helps the ensemble.
                seed = self.context.seed + (study.next_number if cost.iterative else 0)
                thresholds = self._thresholds(study, study.fold_seconds or 0) if study.trials else []
                return TrialRequest(study, history, seed, thresholds, cost.rows(), seconds)
        return None

    def review(self, trial: RunningTrial) -> str | None:
        """Rule 4, and rule 3 for a model's first trial, whose cost was not known when it started."""
        study, results = trial.study, list(trial.results.values())
        if study.baseline or not self._best_trials():
            return None
        fold_seconds = max(result.seconds for result in results)
        if fold_seconds * math.ceil((self.folds - len(results)) / self.workers) > self.seconds_left():
            return "there was no time for all of its folds"
        thresholds = [] if study.trials else self._thresholds(study, fold_seconds)
        if thresholds and thresholds[0].prunes(results):
            return "it was well behind on the first fold, and too slow to be worth the rest"
        return None

    def fraction_done(self) -> float:
        return 1 - max(0, self.seconds_left()) / self.budget

    def _weighted_seconds(self, study: Study, leader: Trial | None) -> float:
        """Rule 2. It counts the running trials as if they had ended, and the first fold of the next."""
        if study.baseline:
            return -1
        cost = self._costs[study]
        seconds = study.seconds + cost.fold_seconds() * (1 + self.folds * len(study.running))
        return seconds * _loss_ratio(study, leader) ** GREED / max(cost.priority, 1e-6)

    def _thresholds(self, study: Study, fold_seconds: float) -> list[PruningThreshold]:
        """Rule 3: the threshold after one fold, after two, and so on."""
        if not self.pruning or not (best_trials := self._best_trials()):
            return []
        allowance = CHEAP_SHARE * self.budget * self.workers / len(self.studies)
        cheap = fold_seconds * self.folds < allowance * (1 if study.ranked else FIRST_TRIAL_FACTOR)
        tolerance = 1 + NOISE / math.sqrt(self.context.rows)
        margin = math.inf if cheap else tolerance + LEADER_MARGIN * self._costs[study].priority
        thresholds = []
        for count in range(1, min(PRUNED_FOLDS, self.folds - 1) + 1):
            overall = margin * min(fmean(trial.surrogate_losses[:count]) for trial in best_trials)
            threshold = PruningThreshold(surrogate_loss=overall)
            if (
                study.ranked
                and (loss := tolerance * fmean(study.ranked[0].surrogate_losses[:count])) < overall
            ):
                # Against its own model, a trial must be behind under the run's metric too.
                threshold = PruningThreshold(mean_score(study.ranked[0].pruning_losses[:count]), loss)
            thresholds.append(threshold)
        return thresholds

    def _best_trials(self) -> list[Trial]:
        return [study.ranked[0] for study in self.studies if study.ranked and not study.baseline]

    def _has_nothing_to_show(self) -> bool:
        """However short the time, a search starts a new trial, and goes on until one model is scored."""
        trials = sum(len(study.trials) + len(study.running) for study in self.studies)
        models = [study for study in self.studies if not study.baseline]
        return trials == self._earlier_trials or not any(study.ranked or study.running for study in models)


def _loss_ratio(study: Study, leader: Trial | None) -> float:
    """A model's loss over the leader's, on the same folds: of its best trial, or else of its first pruned one."""
    trials = study.ranked or [trial for trial in study.trials.values() if trial.status == "pruned"]
    if leader is None or not trials:
        return 1
    losses = trials[0].surrogate_losses
    leading = fmean(leader.surrogate_losses[: len(losses)])
    return min(max(fmean(losses) / leading, 1), 1e3) if leading else 1


def _has_next_trial(study: Study) -> bool:
    """Until a model has worked once it runs one trial at a time, so that a broken one holds a single worker."""
    trials = list(study.trials.values())
    repeating = sum(trial.duplicate_of is not None for trial in trials[-MAX_DUPLICATES:]) == MAX_DUPLICATES
    waiting = study.running and all(trial.failed for trial in trials)
    return not (study.exhausted or repeating or waiting or keeps_failing(trials))
