"""The scheduler of `--time`: the time goes to the models that are likely to win.

1. Every fit has the same time limit. An iterative model stops there; any other trains on a sample that fits in it.
2. The next trial goes to the model that has spent the fewest seconds, weighted by its plugin's `priority` and by
   how far it is behind the leader. So cheap models are tried first, and a weak one is not dropped but waits long.
   A very cheap one first gets all its starting configurations.
3. A trial is pruned if its first folds are clearly behind those of its model's best trial.
4. No trial starts, or goes on past its first folds, unless there is time for the rest of them. An iterative model
   can be told to stop sooner, so it needs less.
5. There is no time for every model to test the preprocessors that it `tries`. One scout does, first, in short trials
   that are not pruned. The others wait for it, and start from what it found best.

Models are compared by the surrogate loss, such as log loss or RMSE, whose ratios mean the same under every metric. A
trial's `pruning_losses` are the run's own metric, as losses.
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

TRIALS_IN_BUDGET = 5.6  # that use the whole limit in every fold: with 5 folds on 2 workers, a fit gets 1/14
MIN_FIT_SECONDS = 0.05
GREED = 4  # a model with 1.2 times the leader's loss gets 1.2 ** -4, or half, of the time
CHEAP = 0.005  # of the budget, for one trial
MAX_LOSS_RATIO = 1000  # keeps that power finite
PRUNED_FOLDS = 2
NOISE = 1.0  # on n rows, a loss is clearly behind another if it is over 1 + NOISE / sqrt(n) times as large
USABLE_SHARE = 0.85  # of the time left, as fits vary
SHORTENED_SHARE = 0.5  # near the end, an iterative model may start with this share of its usual time
SCOUT_SHARE = 0.2  # of the time limit
MAX_DUPLICATES = 20  # so many in a row show that a model's space has been tried out


def fit_limit(budget: float, folds: int, workers: int) -> float:
    """Rule 1, in seconds."""
    return max(MIN_FIT_SECONDS, budget * min(workers / folds, 1) / TRIALS_IN_BUDGET)


@dataclass
class AdaptiveBudget:
    studies: Sequence[Study]  # each model's trials; its `ranked` ones are complete, best first
    context: Context  # of one training fold; its `seconds` are the `fit_limit`
    budget: float
    seconds_left: Callable[[], float]  # for the search, by the injected clock
    folds: int
    workers: int
    pruning: bool

    def __post_init__(self) -> None:
        self._limit = self.context.seconds or math.inf
        self._costs = {study: CostModel(study, self.context, self._limit) for study in self.studies}
        self._earlier_trials = sum(len(study.trials) for study in self.studies)  # of a resumed run
        trying = [study for study in self.studies if study.sampler.suited and not study.skip_reason]
        self._scout = max(trying, key=lambda study: self._costs[study].priority, default=None)
        for study in trying:
            study.sampler.role = "scout" if study is self._scout else "follower"

    def next_trial(self) -> TrialRequest | None:
        # About the longest fit that there is time for, if one fold runs alone and the rest share the workers.
        longest = USABLE_SHARE * self._free_seconds() / (1 + math.ceil((self.folds - 1) / self.workers))
        leading_loss = min(map(_loss, self._scored()), default=0)
        for study in sorted(self.studies, key=lambda study: self._weighted_seconds(study, leading_loss)):
            cost = self._costs[study]
            in_time = cost.fold_seconds() * (SHORTENED_SHARE if cost.iterative else 1) <= longest
            ready = _has_next_trial(study) and not self._waits_for_scout(study)
            if ready and (in_time or study.baseline or self._has_nothing_to_show()):
                return self._request(study, longest)
        return None

    def review(self, trial: RunningTrial) -> str | None:
        """Rule 4, now that the trial's cost is known. The baseline is exempt, as are all until one is scored."""
        rounds = math.ceil((self.folds - len(trial.results)) / self.workers)
        late = rounds * self._fold_seconds(trial) > self._free_seconds()
        dispensable = self._scored() and not trial.study.baseline
        return "there was no time for all of its folds" if late and dispensable else None

    def fraction_done(self) -> float:
        return 1 - max(0, self.seconds_left()) / self.budget

    def _request(self, study: Study, longest: float) -> TrialRequest:
        cost, history, scouting = self._costs[study], list(study.trials.values()), self._scouts(study)
        share = SCOUT_SHARE if scouting else 1
        seconds = max(MIN_FIT_SECONDS, min(self._limit * share, longest))
        # A new seed makes an iterative model's trials differ more, which helps the ensemble.
        seed = self.context.seed + (study.next_number if cost.iterative and not scouting else 0)
        thresholds = [] if scouting else self._thresholds(study)
        example = next(iter(self._scout.ranked), None) if self._scout else None
        return TrialRequest(study, history, seed, thresholds, cost.rows(share), seconds, example)

    def _scouts(self, study: Study, number: int | None = None) -> bool:
        """Whether this trial of the study, by default its next, is one of rule 5's."""
        number = study.next_number if number is None else number
        return study is self._scout and number <= len(study.sampler.preprocessing_starts)

    def _waits_for_scout(self, study: Study) -> bool:
        """Each of its trials builds on the last. If others are to follow it, only very cheap ones go meanwhile."""
        if not (self._scout and any(self._scouts(self._scout, number) for number in self._scout.running)):
            return False
        followed = any(other.sampler.role == "follower" for other in self.studies)
        return study is self._scout or (followed and not self._is_cheap(study))

    def _is_cheap(self, study: Study) -> bool:
        return self._costs[study].fold_seconds() * self.folds < CHEAP * self.budget

    def _weighted_seconds(self, study: Study, leading_loss: float) -> float:
        """Rule 2. It counts the running trials as if they had ended, and the first fold of the next."""
        if study.baseline or self._scouts(study):
            return -1
        cost = self._costs[study]
        if study.next_number < len(study.sampler.starts) and self._is_cheap(study):
            return cost.fold_seconds()
        seconds = study.seconds + cost.fold_seconds() * (1 + self.folds * len(study.running))
        behind = min(_loss(study) / leading_loss, MAX_LOSS_RATIO) if study.ranked and leading_loss else 1
        return seconds * behind**GREED / max(cost.priority, 1e-6)

    def _thresholds(self, study: Study) -> list[PruningThreshold]:
        """Rule 3, after one fold and after two. A trial must be behind under both the metric and the surrogate loss."""
        if not self.pruning or not study.ranked:
            return []
        best, tolerance = study.ranked[0], 1 + NOISE / math.sqrt(self.context.rows)
        losses, surrogate_losses = best.pruning_losses, best.surrogate_losses
        return [
            PruningThreshold(mean_score(losses[:count]), tolerance * fmean(surrogate_losses[:count]))
            for count in range(1, min(PRUNED_FOLDS, self.folds - 1) + 1)
        ]

    def _free_seconds(self) -> float:
        """The time that is left once the workers have done the jobs that they already have."""
        running = (trial for study in self.studies for trial in study.running.values())
        backlog = sum(trial.jobs * self._fold_seconds(trial) for trial in running)
        return self.seconds_left() - backlog / self.workers

    def _fold_seconds(self, trial: RunningTrial) -> float:
        measured = trial.results and trial.seconds / len(trial.results)
        return measured or self._costs[trial.study].fold_seconds()

    def _scored(self) -> list[Study]:
        return [study for study in self.studies if study.ranked and not study.baseline]

    def _has_nothing_to_show(self) -> bool:
        """However short the time, a search starts a new trial, and goes on until one model is scored."""
        trials = sum(len(study.trials) + len(study.running) for study in self.studies)
        models = [study for study in self.studies if not study.baseline]
        return trials == self._earlier_trials or not any(study.ranked or study.running for study in models)


def _loss(study: Study) -> float:
    return fmean(study.ranked[0].surrogate_losses)


def _has_next_trial(study: Study) -> bool:
    """Until a model has worked once it runs one trial at a time, so that a broken one holds a single worker."""
    trials = list(study.trials.values())
    repeating = sum(trial.duplicate_of is not None for trial in trials[-MAX_DUPLICATES:]) == MAX_DUPLICATES
    waiting = study.running and all(trial.failed for trial in trials)
    return not (study.exhausted or repeating or waiting or keeps_failing(trials))
