"""The folds of plain and of nested cross-validation, suited to the metric. Searches and selections share them."""

from collections.abc import Iterator
from typing import Any

from automl_bench.data.problem import Problem
from automl_bench.data.splits import splitting
from automl_bench.data.splits.folds import Folds
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.scoring import Scorer
from automl_bench.settings.run import ValidationSettings


def folds_for_metric(problem: Problem, scorer: Scorer, settings: ValidationSettings, cv: Any = None) -> Folds:
    return _suited(splitting.make_folds(problem, settings, cv), scorer)


def nested_folds(
    outer: Folds, scorer: Scorer, settings: ValidationSettings, cv: Any = None
) -> Iterator[Folds]:
    """For each outer fold, the folds of its training rows: what is chosen on them has not seen that fold."""
    for fold in range(len(outer)):
        yield _suited(splitting.inner_folds(outer, fold, settings, cv), scorer)


def _suited(folds: Folds, scorer: Scorer) -> Folds:
    """The folds, rebalanced if the metric must rank rows across them."""
    fold_scorer = FoldScorer(scorer, folds)
    across = fold_scorer.compares_rows and fold_scorer.pooled and folds.problem.order is None
    return splitting.rebalanced(folds) if across else folds
