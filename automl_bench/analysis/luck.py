"""Selection bias, or luck: how optimistic a score is because it was picked on the rows that also measure it."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from automl_bench.analysis.bootstrap import Bootstrap, Scored
from automl_bench.evaluation.calibration import fit_calibrator, logits
from automl_bench.store.schema import Ensemble, Estimate, Trial, TrialKey

# Each row has also trained the models that predict the others, so luck on some rows is partly luck on all, and
# resampling misses that part. benchmarks/shared_luck.py measures it, on tables unlike those that check the scores.
SHARED_LUCK = 0.3
PLENTY_OF_ROWS = 20_000  # in a fold, beyond which the luck of pruning is below the last digit shown


@dataclass
class ScoredTrials:
    """Trials under one metric, and the luck in each way of picking among them."""

    bootstrap: Bootstrap
    trials: Sequence[Trial]  # those that have stored predictions, complete or pruned
    load: Callable[[TrialKey], np.ndarray]
    tuned: bool = True  # whether the search went by this metric

    def __post_init__(self) -> None:
        self._sign, self._folds = self.bootstrap.scorer.sign, self.bootstrap.fold_scorer.folds
        # No two rows train each other's models in a single split, or forward in time.
        self._shared = SHARED_LUCK if len(self._folds) > 1 and self._folds.problem.order is None else 0
        self._first_folds: dict[int, Bootstrap] = {}
        self._pruning_luck: dict[str, float] = {}

    @cached_property
    def scores(self) -> dict[TrialKey, Scored]:
        """The scores of the complete trials on which the metric is defined."""
        complete = (trial.key for trial in self.trials if trial.complete)
        scores = {key: self.bootstrap.score(self.load(key)) for key in complete}
        return {key: scored for key, scored in scores.items() if not math.isnan(scored.score)}

    def tuning_luck(self, models: Collection[str]) -> float:
        """The luck of these models' best trial. The shared part cannot make it worse than their average trial."""
        scores = [scored for (model, _), scored in self.scores.items() if model in models]
        resampled, losses = self.bootstrap.luck(scores), [self._sign * scored.score for scored in scores]
        return max(resampled, min((1 + self._shared) * resampled, float(np.mean(losses)) - min(losses)))

    def pruning_luck(self, model: str) -> float:
        """The mean luck of a model's complete trials: they survived pruning on folds that also score them."""
        if model not in self._pruning_luck:
            trials = [trial for trial in self.trials if trial.model == model]
            stops = sorted({len(trial.fit_seconds) for trial in trials if trial.status == "pruned"})
            matters = self.tuned and self._folds.sizes[0] <= PLENTY_OF_ROWS
            self._pruning_luck[model] = float(sum(self._luck_at(count, trials) for count in stops if matters))
        return self._pruning_luck[model]

    def ensemble_luck(self, ensemble: Ensemble, interval: Estimate) -> float:
        """The weights are cross-fitted, so only the members' pruning luck and the shared luck remain."""
        pruning = sum(weight * self.pruning_luck(model) for (model, _), weight in ensemble.weights.items())
        worst = max(self._sign * interval.low, self._sign * interval.high)
        close = [scored for scored in self.scores.values() if self._sign * scored.score <= worst]
        return pruning + (self._shared * self.bootstrap.luck(close) if close else 0.0)

    def calibrated(self) -> "ScoredTrials":
        """The trials as the ensemble uses them. Calibration removes any luck that is only overconfidence."""
        fold_scorer = self.bootstrap.fold_scorer
        if fold_scorer.scorer.metric.needs != "probability" or fold_scorer.compares_rows:
            return self

        def load(key: TrialKey) -> np.ndarray:
            scores = logits(self.load(key))
            return fit_calibrator(scores, *fold_scorer.targets.take(slice(len(scores))))(scores)

        return replace(self, load=load)

    def _luck_at(self, count: int, trials: Sequence[Trial]) -> float:
        """The luck of surviving the pruning that follows the first `count` folds."""
        if count not in self._first_folds:
            whole, threshold = self.bootstrap.fold_scorer, self.bootstrap.scorer.plain_threshold
            first_folds = replace(whole, folds=self._folds.first(count), threshold=threshold)
            self._first_folds[count] = Bootstrap(first_folds)
        bootstrap, rows = self._first_folds[count], self._folds.sizes[:count].sum()
        scores, survivors = [], []
        for trial in (trial for trial in trials if len(trial.fit_seconds) >= count):
            if not math.isnan((scored := bootstrap.score(self.load(trial.key)[:rows])).score):
                scores.append(scored)
                survivors += [scored.score] * (len(trial.fit_seconds) > count)
        if not survivors:
            return 0.0
        # The survivors need not be the very best, so their luck is at most their lead.
        lead = self._sign * (np.mean([scored.score for scored in scores]) - np.mean(survivors))
        luck = min(bootstrap.luck(scores, len(survivors)), max(lead, 0))
        return luck * min(count / len(self._folds.first_repeat()), 1)
