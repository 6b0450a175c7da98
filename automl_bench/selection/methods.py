"""Each selection method, as the subsets that it visits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from automl_bench.contract import InputError
from automl_bench.evaluation.fold_cache import ALL_ROWS
from automl_bench.evaluation.learner import Learner
from automl_bench.selection.criteria import CriterionScorer
from automl_bench.selection.design import make_design
from automl_bench.selection.linear import l1_path
from automl_bench.selection.model_scorer import ModelScorer, SelectionModel
from automl_bench.selection.parallel import ParallelScorer, Scorers
from automl_bench.selection.sequential import (
    STAY,
    ScoredSubset,
    Subset,
    best_move,
    moved,
    sequential,
    stepwise,
    until_stalled,
)

CRITERIA = ("aic", "bic")
BACKWARD_COLUMNS = 40
FORWARD_COLUMNS = 200
L1_ROWS = 20_000
SENSITIVITY_ROWS = 1000
RFE_SHARE = 25  # each step drops one column in this many, and at least one


def default_method(rows: int, columns: int) -> str:
    """Wider tables are searched forward, and yet wider ones along the L1 path."""
    if columns <= min(BACKWARD_COLUMNS, rows / 2):
        return "sbs"
    return "sfs" if columns <= FORWARD_COLUMNS else "l1"


@dataclass(frozen=True)
class Method:
    name: str
    direction: str
    keep: Subset
    size: int | None

    def scorers(self, model: SelectionModel) -> Scorers:
        if self.name not in CRITERIA:
            return Scorers(model, len(model.cache.folds))
        design = make_design(model.cache.problem, model.spec.pipeline)
        return Scorers(lambda fold: CriterionScorer(design, self.name), 1)

    def steps(self, parallel: ParallelScorer, columns: int) -> Iterator[ScoredSubset]:
        keep, size = self.keep, self.size
        if self.name == "rfe":
            return _eliminate(parallel, columns, keep, size or max(len(keep), 1))
        if self.name in CRITERIA and size is None:
            return stepwise(parallel, columns, keep, self.direction)
        if self.name in CRITERIA:
            forward, floating = self.direction != "backward", self.direction == "both"
        else:
            forward, floating = self.name in {"sfs", "sffs", "l1"}, self.name in {"sbfs", "sffs"}
        if self.name == "l1":
            search = _follow_l1(parallel, columns, keep, size or columns)
        else:
            search = sequential(parallel, columns, keep, size, forward=forward, floating=floating)
        return until_stalled(search) if forward and size is None else search


def _follow_l1(parallel: ParallelScorer, columns: int, keep: Subset, size: int) -> Iterator[ScoredSubset]:
    """Add columns in the order in which their first weight leaves zero."""
    [[entered]] = parallel.run(_l1_order, [()])
    order = [column for column in dict.fromkeys([*entered, *range(columns)]) if column not in keep]
    for count in range(0 if keep else 1, size - len(keep) + 1):
        yield _scored(parallel, moved(keep, *order[:count]), order[count:])


def _eliminate(parallel: ParallelScorer, columns: int, keep: Subset, size: int) -> Iterator[ScoredSubset]:
    """Refit on all rows, and drop the columns that matter least to the model (Guyon et al. 2002)."""
    subset = tuple(range(columns))
    while True:
        [[strengths]] = parallel.run(_strengths, [(subset,)])
        if not len(strengths):
            raise InputError("rfe cannot rank features that mix columns: change --preprocess or --method")
        weakest = sorted(set(subset) - set(keep), key=lambda column: (strengths[column], -column))
        yield _scored(parallel, subset, weakest)
        if len(subset) == size:
            return
        subset = moved(subset, *weakest[: min(max(len(subset) // RFE_SHARE, 1), len(subset) - size)])


def _scored(parallel: ParallelScorer, subset: Subset, next_moves: Sequence[int]) -> ScoredSubset:
    return replace(best_move(parallel, subset, [STAY]), next_moves=next_moves)


def _l1_order(scorers: Scorers) -> Iterator[list[int]]:
    assert isinstance(scorers.make, SelectionModel)
    design = make_design(scorers.make.cache.problem, scorers.make.spec.pipeline, L1_ROWS)
    yield design.sources[l1_path(design, 40).entry_order()].tolist() if design.names else []


def _strengths(scorers: Scorers, subset: Subset) -> Iterator[np.ndarray]:
    """By column, the squared coefficients or the importances of its features; empty if features mix columns."""
    model, scorer = scorers.make, scorers[ALL_ROWS]
    assert isinstance(model, SelectionModel) and isinstance(scorer, ModelScorer)
    learner, data, _ = scorer.fit(subset)
    sources = np.array(data.train.sources, int)
    if (sources < 0).any():
        yield np.arange(0)
        return
    if hasattr(learner.estimator, "coef_"):
        strengths = np.square(np.atleast_2d(learner.estimator.coef_)).sum(axis=0)
    else:
        strengths = getattr(learner.estimator, "feature_importances_", np.arange(0))
    if len(strengths) != len(sources):
        strengths = _sensitivities(learner, data.train.values, sources)
    sums = np.bincount(sources if model.separable else np.array(subset)[sources], strengths, subset[-1] + 1)
    yield (sums / (sums.max() or 1)).round(9)  # so that rounding error cannot break a tie


def _sensitivities(learner: Learner, X: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """For a model without coefficients or importances: how far its output moves when a column is shuffled."""
    X = X[np.random.default_rng(0).permutation(len(X))[:SENSITIVITY_ROWS]]
    before, shuffled, changes = learner.output(X.copy()), np.roll(X, 1, axis=0), np.zeros(len(sources))
    for column, first in zip(*np.unique(sources, return_index=True), strict=True):
        changes[first] = np.square(learner.output(np.where(sources == column, shuffled, X)) - before).mean()
    return changes
