"""The luck of racing: the trials that got through were picked on the first folds, which also score them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.statistics.intervals import Bootstrap
from automl_bench.store.records import Trial

PLENTY_OF_ROWS = 20_000  # in a fold, beyond which this luck is below the last digit shown


def racing_luck(
    by_folds: FoldScorer, load: Callable[[Trial], np.ndarray | None]
) -> Callable[[Sequence[Trial]], float]:
    """A function of one model's trials: by how much the complete ones' scores are flattered, on average."""
    folds, sign = by_folds.folds, by_folds.scorer.sign

    @cache
    def bootstrap(count: int) -> Bootstrap:
        return Bootstrap(
            replace(by_folds, folds=folds.first(count), threshold=by_folds.scorer.plain_threshold)
        )

    def luck(trials: Sequence[Trial]) -> float:
        raced = [trial for trial in trials if not trial.failed and trial.copy_of is None]
        stops = sorted({len(trial.fit_seconds) for trial in raced if trial.status == "pruned"})
        if not stops or folds.sizes[0] > PLENTY_OF_ROWS:
            return 0.0
        loaded = [
            (len(trial.fit_seconds), stacked) for trial in raced if (stacked := load(trial)) is not None
        ]
        total = 0.0
        for count in stops:
            rows = folds.sizes[:count].sum()
            field = [
                (ran > count, bootstrap(count).score(stacked[:rows]))
                for ran, stacked in loaded
                if ran >= count
            ]
            field = [(passed, scored) for passed, scored in field if scored.score == scored.score]
            if passed := [scored.score for went_on, scored in field if went_on]:
                lead = sign * (np.mean([scored.score for _, scored in field]) - np.mean(passed))
                # Those that passed need not be the very best, so their luck is at most their lead.
                picked = min(
                    bootstrap(count).luck([scored for _, scored in field], len(passed)), max(lead, 0)
                )
                total += picked * min(count / len(folds.first_repeat()), 1)
        return float(total)

    return luck
