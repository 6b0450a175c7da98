"""Each selection method, as the subsets that it visits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from automl_bench.contract import InputError
from automl_bench.evaluation.learner import Learner
from automl_bench.evaluation.workspace import ALL_ROWS
from automl_bench.selection.criteria import CriterionJudge
from automl_bench.selection.design import Design, make_design
from automl_bench.selection.linear import l1_path
from automl_bench.selection.model_judge import ModelJudge, ModelJudges
from automl_bench.selection.panel import Judges, Panel
from automl_bench.selection.walk import (
    STAY,
    Subset,
    Visit,
    best_move,
    moved,
    sequential,
    stepwise,
    until_stalled,
)

CRITERIA = ("aic", "bic")
L1_ROWS = 20_000
SENSITIVITY_ROWS = 1000
RFE_SHARE = 25  # one column in this many goes at each step, and at least one


@dataclass(frozen=True)
class Method:
    name: str
    direction: str
    keep: Subset
    size: int | None

    def judges(self, task: ModelJudges) -> Judges:
        if self.name not in CRITERIA:
            return Judges(task, len(task.workspace.folds))
        design = make_design(task.workspace.problem)
        return Judges(partial(_criterion_judge, design, self.name), 1)

    def visits(self, panel: Panel, columns: int) -> Iterator[Visit]:
        keep, size = self.keep, self.size
        if self.name == "rfe":
            return _eliminate(panel, columns, keep, size or max(len(keep), 1))
        if self.name in CRITERIA and size is None:
            return stepwise(panel, columns, keep, self.direction)
        if self.name in CRITERIA:
            forward, floating = self.direction != "backward", self.direction == "both"
        else:
            forward, floating = self.name in {"sfs", "sffs", "l1"}, self.name in {"sbfs", "sffs"}
        if self.name == "l1":
            search = _follow_l1_path(panel, columns, keep, size or columns)
        else:
            search = sequential(panel, columns, keep, size, forward=forward, floating=floating)
        return until_stalled(search) if forward and size is None else search


def _criterion_judge(design: Design, criterion: str, fold: int) -> CriterionJudge:
    return CriterionJudge(design, criterion)


def _follow_l1_path(panel: Panel, columns: int, keep: Subset, size: int) -> Iterator[Visit]:
    """Add columns in the order in which their first weight leaves zero."""
    [[entered]] = panel.run(_l1_order, [()])
    order = [column for column in dict.fromkeys([*entered, *range(columns)]) if column not in keep]
    for count in range(0 if keep else 1, size - len(keep) + 1):
        yield _visit(panel, moved(keep, *order[:count]), order[count:])


def _eliminate(panel: Panel, columns: int, keep: Subset, size: int) -> Iterator[Visit]:
    """Refit on all rows, and drop what the model leans on least (Guyon et al. 2002)."""
    subset = tuple(range(columns))
    while True:
        [[strengths]] = panel.run(_strengths, [(subset,)])
        if not len(strengths):
            raise InputError("rfe cannot rank features that mix columns: change --preprocess or --method")
        weakest = sorted(set(subset) - set(keep), key=lambda column: (strengths[column], -column))
        yield _visit(panel, subset, weakest)
        if len(subset) == size:
            return
        subset = moved(subset, *weakest[: min(max(len(subset) // RFE_SHARE, 1), len(subset) - size)])


def _visit(panel: Panel, subset: Subset, prospects: Sequence[int]) -> Visit:
    return replace(best_move(panel, subset, [STAY]), prospects=prospects)


def _l1_order(judges: Judges) -> Iterator[list[int]]:
    assert isinstance(judges.make, ModelJudges)
    design = make_design(judges.make.workspace.problem, L1_ROWS)
    yield design.sources[l1_path(design, 40).entry_order()].tolist() if design.names else []


def _strengths(judges: Judges, subset: Subset) -> Iterator[np.ndarray]:
    """By column, the squared coefficients or the importances of its features; empty if features mix columns."""
    task, judge = judges.make, judges[ALL_ROWS]
    assert isinstance(task, ModelJudges) and isinstance(judge, ModelJudge)
    learner = task.fitted(prepared := judge.prepared(subset))
    sources = np.array(prepared.train.sources, int)
    if (sources < 0).any():
        yield np.arange(0)
        return
    if hasattr(learner.estimator, "coef_"):
        strengths = np.square(np.atleast_2d(learner.estimator.coef_)).sum(axis=0)
    else:
        strengths = getattr(learner.estimator, "feature_importances_", np.arange(0))
    if len(strengths) != len(sources):
        strengths = _sensitivities(learner, prepared.train.values, sources)
    sums = np.bincount(sources if task.separable else np.array(subset)[sources], strengths, subset[-1] + 1)
    yield (sums / (sums.max() or 1)).round(9)  # so that equals tie


def _sensitivities(learner: Learner, X: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """For a model that does not say what it leans on: how far its output moves when a column is shuffled."""
    X = X[np.random.default_rng(0).permutation(len(X))[:SENSITIVITY_ROWS]]
    before, shuffled, moves = learner.output(X.copy()), np.roll(X, 1, axis=0), np.zeros(len(sources))
    for column, first in zip(*np.unique(sources, return_index=True), strict=True):
        moves[first] = np.square(learner.output(np.where(sources == column, shuffled, X)) - before).mean()
    return moves
