"""Scoring each fold with the columns that were chosen without it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from automl_bench.analysis.bootstrap import Bootstrap
from automl_bench.evaluation.fit_spec import FitSpec, FoldResult
from automl_bench.evaluation.fitting import fit_folds
from automl_bench.evaluation.fold_cache import FoldCache
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.postprocessing import cross_fit
from automl_bench.evaluation.scoring import Targets
from automl_bench.selection.sequential import Subset
from automl_bench.store.schema import Estimate
from automl_bench.workers.jobs import Pool, map_jobs


def outer_score(
    pool: Pool, cache: FoldCache, spec: FitSpec, subsets: Sequence[Subset], timeout: float
) -> Estimate:
    """Fit the first folds, each on its own subset. The pool must share `cache`."""
    predictions = {fold: _constant(cache, fold) for fold in range(len(subsets))}
    if jobs := [(spec, fold, subset) for fold, subset in enumerate(subsets) if subset]:
        results = [result for (result,) in map_jobs(pool, _fit_subset, jobs, timeout)]
        by_fold, _ = cross_fit(results, cache.folds, spec.calibrate)
        predictions |= zip([result.fold for result in results], by_fold, strict=True)
    fold_scorer = FoldScorer(cache.scorer, cache.folds.first(len(subsets)))
    return Bootstrap(fold_scorer).interval(np.concatenate(list(predictions.values())))


def _fit_subset(cache: FoldCache, spec: FitSpec, fold: int, subset: Subset) -> Iterator[FoldResult | None]:
    for result in fit_folds(cache.narrowed(subset), spec, [fold]):
        yield result and replace(result, pickled_model=b"")


def _constant(cache: FoldCache, fold: int) -> np.ndarray:
    """The prediction from no columns at all, which AIC and BIC may choose."""
    y, weight = Targets.of(cache.problem, cache.folds.train[fold])
    classes, rows = len(cache.problem.classes), len(cache.folds.valid[fold])
    if classes <= 2:
        return np.full(rows, np.average(y, weights=weight))
    counts = np.bincount(y, weight, classes)
    return np.tile(counts / counts.sum(), (rows, 1))
