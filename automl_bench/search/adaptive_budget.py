"""The scheduler of `--time`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from automl_bench.contract import Context
from automl_bench.evaluation.fit_spec import PruningThreshold
from automl_bench.evaluation.scoring import mean_score
from automl_bench.search.costs import EARLY_STOP_SLACK, CostModel
from automl_bench.search.scheduler import TrialRequest
from automl_bench.search.study import RunningTrial, Study, keeps_failing

OFF = set()
TRIALS_IN_BUDGET = 5.6
LONG_FIT = 3
SHORTEST_FIT = 0.05
GREED = 4
PATIENCE = 6
PRUNED_FOLDS = 2
NOISE = 1.0
NEAR_OVERALL_BEST = 0.2
CHEAP_SHARE = 0.22
SMALL_ROWS = 1000
TRIFLE_SECONDS = 0.9
TRIFLE_SHARE = 0.055
DUPLICATES_WHEN_EXHAUSTED = 20


def fit_limit(budget: float, folds: int, workers: int) -> float:
    return max(SHORTEST_FIT, budget * min(workers / folds, 1) / TRIALS_IN_BUDGET)


@dataclass
class AdaptiveBudget:
    studies: Sequence[Study]
    context: Context
    budget: float
    seconds_left: Callable[[], float]
    folds: int
    workers: int
    pruning: bool

    def __post_init__(self) -> None:
        self._costs = {study: CostModel(study, self.context) for study in self.studies}
        self._models = [study for study in self.studies if not study.baseline]
        self._earlier = sum(len(study.trials) for study in self.studies)
        self._favourite = max(self.studies, key=lambda s: (not s.baseline, self._costs[s].priority))
        self._leader = None

    def _limit(self, study):
        ordinary, cost = self.context.seconds, self._costs[study]
        if (
            "long_leader" not in OFF
            and study is self._leader
            and any(t.fit_limit and t.fit_seconds[0] > 0.8 * t.fit_limit for t in study.ranked)
        ):
            return LONG_FIT * ordinary
        if study is self._favourite:
            return ordinary * (
                LONG_FIT
                if "long_first" not in OFF and cost.seconds(self.context.rows) > EARLY_STOP_SLACK * ordinary
                else 1
            )
        standing = cost.priority / min(1, self._costs[self._favourite].priority or 1)
        return ordinary * (1 if study.ranked or "short_unproven" in OFF else min(max(standing, 0.1), 1))

    def _fold_seconds(self, study):
        return self._costs[study].fold_seconds(self._limit(study))

    def next_trial(self) -> TrialRequest | None:
        losses = {study: self._loss(study) for study in self._models}
        best, room = min(losses.values(), default=math.inf), self._room()
        self._leader = min(losses, key=losses.__getitem__) if best < math.inf else None
        begun = sum(len(s.trials) + len(s.running) for s in self.studies) > self._earlier
        empty_handed = not begun or not any(s.ranked or s.running for s in self._models)
        for study in sorted(self.studies, key=lambda s: self._claim(s, losses.get(s, 0), best)):
            history, cost = list(study.trials.values()), self._costs[study]
            repeats = sum(t.duplicate_of is not None for t in history[-DUPLICATES_WHEN_EXHAUSTED:])
            unproven = study.running and all(t.failed for t in history)
            if study.exhausted or unproven or keeps_failing(history) or repeats == DUPLICATES_WHEN_EXHAUSTED:
                continue
            needed = self._fold_seconds(study) * (0.4 if cost.iterative else 1.2)
            if needed <= room or study.baseline or empty_handed:
                seed = self.context.seed + (study.next_number if cost.iterative and "seeds" not in OFF else 0)
                seconds = max(SHORTEST_FIT, min(self._limit(study), 0.85 * room))
                thresholds = self._thresholds(study, study.fold_seconds or 0) if study.trials else []
                return TrialRequest(study, history, seed, thresholds, cost.rows(self._limit(study)), seconds)
        return None

    def review(self, trial: RunningTrial) -> str | None:
        study, results = trial.study, list(trial.results.values())
        if study.baseline:
            return None
        seconds = max(result.seconds for result in results)
        preparing = max(0, trial.seconds / len(results) - seconds)
        waves = math.ceil((self.folds - len(results)) / self.workers)
        affordable = self._time_left(apart_from=trial) / waves - preparing
        dispensable = any(s.ranked for s in self._models) or (
            study is not self._favourite and self._favourite.running
        )
        if dispensable and affordable < seconds * (0.5 if trial.spec.steps else 1):
            return "there was no time for all of its folds"
        trial.spec = replace(trial.spec, cut_off=max(0.9 * affordable, 0.3 * seconds))
        thresholds = self._thresholds(study, seconds)
        if not study.trials and thresholds and thresholds[0].prunes(results):
            return "it was well behind on the first fold, and too slow to be worth the rest"
        return None

    def fraction_done(self) -> float:
        return 1 - max(0, self.seconds_left()) / self.budget

    def _thresholds(self, study, fold_seconds):
        leaders = [s.ranked[0] for s in self._models if s.ranked]
        if not self.pruning or not leaders:
            return []
        priority = self._costs[study].priority
        allowance = CHEAP_SHARE * self.budget * self.workers / len(self.studies)
        cheap = fold_seconds * self.folds < allowance * (
            1 if study.ranked or "first_allowance" in OFF else 1 + 4 * min(priority, 1)
        )
        if "simple_cheap" in OFF:
            cheap = fold_seconds * self.folds < allowance * (1 if study.ranked else 4)
        cheap = cheap or (not study.trials and self._is_trifling(study, fold_seconds))
        noise = NOISE / math.sqrt(self.context.rows)
        slack = math.inf if cheap or "prune_overall" in OFF else 1 + noise + NEAR_OVERALL_BEST * priority
        thresholds = []
        for count in range(1, min(PRUNED_FOLDS, self.folds - 1) + 1):
            threshold = PruningThreshold(
                surrogate_loss=slack * min(fmean(t.surrogate_losses[:count]) for t in leaders)
            )
            for best in study.ranked[: 0 if "prune_own" in OFF else 1]:
                if (loss := (1 + noise) * fmean(best.surrogate_losses[:count])) < threshold.surrogate_loss:
                    threshold = PruningThreshold(mean_score(best.pruning_losses[:count]), loss)
            thresholds.append(threshold)
        return thresholds

    def _is_trifling(self, study, fold_seconds):
        allowed = min(TRIFLE_SECONDS, TRIFLE_SHARE * self.budget * self.workers)
        return "trifle" not in OFF and fold_seconds * self.folds < allowed and self.context.rows < SMALL_ROWS

    def _claim(self, study, loss, best):
        priority = self._costs[study].priority
        if study.baseline or (
            study is self._favourite and not study.next_number and "favourite_first" not in OFF
        ):
            return -1 if study.baseline else 0
        if not study.next_number and self._is_trifling(study, self._fold_seconds(study) / 3):
            return self._fold_seconds(study) / max(priority, 0.5)
        spent = study.seconds + self._fold_seconds(study) * (1 + self.folds * len(study.running))
        behind = min(loss / best, 1e3) if 0 < best <= loss < math.inf and "greed" not in OFF else 1
        since_best = len(study.trials) - 1 - study.ranked[0].number if study.ranked else None
        stale = (
            0
            if "stale" in OFF
            else len(study.trials)
            if since_best is None
            else max(since_best, 0) / PATIENCE
        )
        return spent * behind**GREED * (1 + stale) / max(1 if "priority" in OFF else priority, 1e-6)

    def _loss(self, study):
        if study.ranked:
            return min(fmean(t.surrogate_losses) for t in study.ranked[:3])
        firsts = [t.surrogate_losses[0] for t in study.trials.values() if t.status == "pruned"]
        scored = next((s.ranked[0] for s in self._models if s.ranked), None)
        if not firsts or scored is None or "pruned_loss" in OFF:
            return math.inf
        return min(firsts) * fmean(scored.surrogate_losses) / (scored.surrogate_losses[0] or 1)

    def _room(self):
        waves = 1 + math.ceil((self.folds - 1) / self.workers)
        return min(self.seconds_left() / waves, self._time_left() * self.workers / self.folds)

    def _time_left(self, apart_from=None):
        running = (t for s in self.studies for t in s.running.values() if t is not apart_from)
        backlog = 0.0
        for trial in running:
            if "backlog" in OFF:
                folds = self.folds - len(trial.results) - 0.5 if trial.results or not apart_from else 0.5
            elif trial.results or (trial.study is self._favourite and not trial.number):
                folds = self.folds - len(trial.results) - 0.5
            else:
                folds = 0.5 if apart_from else self.folds / 2
            allowed = trial.spec.seconds or 0
            each = (
                max(r.fit_seconds for r in trial.results.values())
                if trial.results
                else allowed
                if allowed > self.context.seconds
                else self._fold_seconds(trial.study)
            )
            backlog += folds * each
        return self.seconds_left() - backlog / self.workers
