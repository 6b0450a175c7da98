"""Ending on time: how much of `--time` is kept for what follows the search, and when a fit counts as hung."""

import math
import time
from dataclasses import dataclass

from automl_bench.ensemble.refit import refit_seconds
from automl_bench.evaluation.fitting import default_timeout
from automl_bench.evaluation.fold_cache import FoldCache
from automl_bench.search.study import Study
from automl_bench.store.dataset import StoredDataset
from automl_bench.workers.jobs import Clock

# Seconds for the ensemble and the leaderboard, and for the report.
FINAL_SECONDS = 0.3
REPORT_SECONDS = 0.6
MAX_RESERVED = 0.25  # of the budget: a very short search would rather end a moment late than not happen
SECONDS_PER_PREDICTION = 2e-6
SCORINGS_PER_TRIAL = 8
REFIT_SHARE = 0.12  # of the budget, at most, for fitting the final model on all rows
LIKELY_MEMBERS = 4
# Under `--time` a fit times out after this share of the budget, or more on a table where one sound fit is long.
TIMEOUT_SHARE, LARGE_TIMEOUT_SHARE = 1 / 3, 0.7
LARGE_ROWS = 50_000
MIN_TIMED_TIMEOUT = 5


@dataclass
class Timer:
    """The wall time of one data set, as readings of a clock that a test may replace."""

    start: float  # when its budget began to count, had there been no interruption
    deadline: float = math.inf  # for the whole job, the final model included
    clock: Clock = time.monotonic

    @property
    def elapsed(self) -> float:
        return self.clock() - self.start

    @property
    def left(self) -> float:
        return self.deadline - self.clock()


def reserved_seconds(dataset: StoredDataset, studies: list[Study], budget: float, scoring: float) -> float:
    """What must be left when the search stops. `scoring` is the time to score one trial."""
    record, refits = dataset.record, REFIT_SHARE * budget
    if not record.needs_refit:  # it is then optional, and only the adaptive budget makes it
        best = [study.ranked[0] for study in studies if study.ranked and not record.budget.equal]
        best.sort(key=lambda trial: trial.rank_key(studies[0].sampler.sign))
        affordable = [seconds for seconds in map(refit_seconds, best[:LIKELY_MEMBERS]) if seconds < refits]
        refits = min(refits, sum(affordable))
    fixed = min(FINAL_SECONDS + REPORT_SECONDS * dataset.settings.report, MAX_RESERVED * budget)
    predictions = record.validated_rows * max(len(dataset.signature.classes) - 1, 1)
    scorings = SCORINGS_PER_TRIAL * sum(len(study.ranked) for study in studies)
    return fixed + SECONDS_PER_PREDICTION * predictions + scorings * scoring + refits


def fit_timeout(dataset: StoredDataset, cache: FoldCache) -> float:
    """The user's limit, else a share of `--time`, else one that goes by the table's size."""
    if given := dataset.settings.fit_timeout:
        return given
    if not (budget := dataset.record.budget.time):
        return default_timeout(cache)
    share = LARGE_TIMEOUT_SHARE if cache.context.rows > LARGE_ROWS else TIMEOUT_SHARE
    return max(MIN_TIMED_TIMEOUT, share * budget)
