"""Setting up one data set's search: a study for each model, the scheduler that its budget calls for, and the loop."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from automl_bench.contract.messages import Progress, ShowProgress, tell
from automl_bench.evaluation.candidates import Candidate
from automl_bench.evaluation.fold_cache import FoldCache
from automl_bench.search.adaptive_budget import AdaptiveBudget, fit_limit
from automl_bench.search.deadline import Timer, fit_timeout, reserved_seconds
from automl_bench.search.equal_budget import EqualBudget
from automl_bench.search.loop import SearchLoop
from automl_bench.search.recorder import Recorder
from automl_bench.search.sampling import Sampler
from automl_bench.search.scheduler import Scheduler
from automl_bench.search.study import Study
from automl_bench.store.dataset import StoredDataset
from automl_bench.workers.jobs import Pool

UPDATE_SECONDS = 0.2
# Left after the search. A cancelled worker must load its libraries and folds again.
MIN_SECONDS_TO_CANCEL = 4


def tune(
    dataset: StoredDataset,
    cache: FoldCache,
    candidates: Sequence[Candidate],
    pool: Pool,
    timer: Timer,
    show: ShowProgress,
    only: Collection[str] = (),
) -> list[Study]:
    """Add trials until the budget is spent: of all the candidates, or of `only` those. The pool shares `cache`."""
    budget, settings, context = dataset.record.budget, dataset.settings, cache.context
    folds, seconds = len(cache.folds), max(timer.left, 0.1)
    if not budget.equal:
        context = replace(context, seconds=fit_limit(seconds, folds, pool.size))
    sign = cache.scorer.sign
    studies = [Study(Sampler(candidate, context, sign), candidate.skip_reason) for candidate in candidates]
    for study in studies:
        for trial in dataset.trials_of(study.name):
            study.add(trial)
    recorder = Recorder(dataset, cache, studies, timer)

    def seconds_left() -> float:
        if timer.deadline == math.inf:
            return math.inf
        return timer.left - reserved_seconds(dataset, studies, seconds, recorder.scoring_seconds)

    active = [study for study in studies if not only or study.name in only]
    pruning = settings.racing and not cache.folds.tiny  # a few rows cannot show that a trial is behind
    scheduler: Scheduler
    if budget.equal:
        scheduler = equal = EqualBudget(active, budget, folds, pruning, settings.lookahead, settings.seed)
        if equal.leaves_idle(pool.size):
            tell([f"Most of the {pool.size} workers will wait: raise --lookahead to use them."])
    else:
        scheduler = AdaptiveBudget(active, context, seconds, seconds_left, folds, pool.size, pruning)

    timeout, began, shown = fit_timeout(dataset, cache), timer.elapsed, -math.inf
    loop = SearchLoop(studies, scheduler, recorder, pool, timer.clock, folds, context.rows, timeout)
    for _ in loop.run(seconds_left):
        if timer.elapsed - shown > UPDATE_SECONDS:
            shown, fraction = timer.elapsed, scheduler.fraction_done()
            by_pace = (shown - began) * (1 / fraction - 1) if budget.equal and fraction > 0.05 else math.inf
            show(_progress(dataset, studies, fraction, max(0, min(by_pace, timer.left))))
    show(None)
    if timer.left > MIN_SECONDS_TO_CANCEL:
        pool.cancel()  # trials that are still running would hold up the final model
    return studies


def _progress(dataset: StoredDataset, studies: Sequence[Study], fraction: float, left: float) -> Progress:
    scored = [study for study in studies if study.ranked]
    scored.sort(key=lambda study: study.ranked[0].rank_key(study.sampler.sign))
    name, metric = dataset.record.name, dataset.record.metric or ""
    leaders = [
        {"model": study.name, metric: study.ranked[0].score, "trials": len(study.trials)} for study in scored
    ]
    headline = f"{name}: {sum(len(study.trials) for study in studies)} trials"
    return Progress(f"{headline}, {left:.0f} s left" if left < math.inf else headline, fraction, leaders)
