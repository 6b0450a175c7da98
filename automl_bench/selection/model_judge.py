"""Judging subsets with a model plugin and a metric, under the preprocessing that `run` would give it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn import config_context

from automl_bench.contract import one_line
from automl_bench.evaluation.calibration import fit_calibration, probabilities
from automl_bench.evaluation.learner import Learner
from automl_bench.evaluation.pipeline import describe
from automl_bench.evaluation.plans import Plan
from automl_bench.evaluation.scoring import Truth
from automl_bench.evaluation.workspace import Prepared, Workspace
from automl_bench.selection.fast import Fold, feature_masks, find_shortcut, score_moves
from automl_bench.selection.walk import Subset, moved

PROBE_ROWS = 100


@dataclass(frozen=True)
class ModelJudges:
    """Makes each fold's judge."""

    workspace: Workspace
    plan: Plan
    separable: bool  # see `is_separable`

    def __call__(self, fold: int) -> "ModelJudge":
        return ModelJudge(self, fold)

    def prepare(self, fold: int, subset: Subset | None = None) -> Prepared:
        """In a fresh workspace, whose cache ends with the call: the judges keep what they need."""
        workspace = replace(self.workspace) if subset is None else self.workspace.narrowed(subset)
        return workspace.prepare(fold, self.plan.recipe, self.plan.rows)

    def learner(self, prepared: Prepared) -> Learner:
        context = describe(self.workspace.context, prepared.train)
        return Learner.build(self.plan.model, self.plan.params, context, prepared.train_truth.y)

    def fitted(self, prepared: Prepared) -> Learner:
        learner = self.learner(prepared)
        np.random.seed(self.plan.seed)  # for plugins that ignore the context's seed
        learner.fit(prepared.train.values.copy(), prepared.train_truth)
        return learner


class ModelJudge:
    def __init__(self, task: ModelJudges, fold: int) -> None:
        self._task, self._number, self._checked = task, fold, False
        self._truth = Truth.of(task.workspace.problem, task.workspace.folds.valid[fold])
        self._whole = task.prepare(fold) if task.separable else None
        self.nbytes = 3 * self._whole.nbytes if self._whole else 0
        if self._whole:
            learner, (y, weight) = task.learner(self._whole), self._whole.train_truth
            train, valid = self._whole.train.values, self._whole.valid.values
            self._fold = Fold(
                train, y, valid, learner.classes, None if weight is None else weight / weight.mean()
            )
            plain = task.plan.model.plain
            self._shortcut = find_shortcut(
                plain(learner.estimator) if plain else learner.estimator, self._fold
            )
            self._sources, self._gives_scores = np.array(self._whole.train.sources, int), learner.gives_scores

    def scores(self, subset: Subset, moves: Sequence[int]) -> Iterator[Sequence[float] | str]:
        if self._whole is None:
            return (self._refit(moved(subset, move)) for move in moves)
        return score_moves(
            subset, moves, self._sources, self._fold, self._shortcut, self._score_all, self._refit
        )

    def prepared(self, subset: Subset) -> Prepared:
        if self._whole is None:
            return self._task.prepare(self._number, subset)
        features = feature_masks(subset, [], self._sources)[0].nonzero()[0].tolist()
        return replace(
            self._whole, train=self._whole.train.select(features), valid=self._whole.valid.select(features)
        )

    def _refit(self, subset: Subset) -> Sequence[float] | str:
        try:
            with config_context(skip_parameter_validation=self._checked):
                learner = self._task.fitted(prepared := self.prepared(subset))
                output = learner.output(prepared.valid.values.copy())
            self._checked = True
            return [self._score(output, learner.gives_scores)]
        except Exception as error:
            return one_line(error)

    def _score_all(self, outputs: np.ndarray) -> Sequence[float]:
        outputs = np.ascontiguousarray(outputs[..., 1] if self._fold.classes == 2 else outputs)
        return [self._score(output, self._gives_scores) for output in outputs]

    def _score(self, output: np.ndarray, gives_scores: bool) -> float:
        scorer = self._task.workspace.scorer
        # Calibrated on the rows that score it, which is harmless in a score that only guides.
        if gives_scores:
            needed = scorer.metric.needs == "probability"
            output = fit_calibration(output, *self._truth)(output) if needed else probabilities(output)
        return -scorer.sign * scorer.score(self._truth, output)


def is_separable(workspace: Workspace, plan: Plan) -> Iterator[bool]:
    """A job: whether every feature depends on its own column alone, so that a fold is preprocessed only once.

    Otherwise a dropped column would live on, in a principal component or in another column's imputed values.
    It is found by trial: some columns are rotated by a row, and the features of the others must not change.
    """
    prepared, features = workspace.prepare(0, plan.recipe, plan.rows), workspace.problem.features
    sources = np.array(prepared.train.sources, int)
    if (sources < 0).any() or any(step.preprocessor.stage == "select" for step in plan.recipe):
        yield False
        return
    probe = features.take(np.argsort(-np.isnan(features.values).sum(axis=1), kind="stable")[:PROBE_ROWS])
    before, columns = prepared.transform(probe).values, np.arange(len(features.columns))

    def spares_others(rotated: np.ndarray) -> bool:
        values = np.where(rotated, np.roll(probe.values, 1, axis=0), probe.values)
        after, others = prepared.transform(replace(probe, values=values)).values, ~rotated[sources]
        return np.allclose(before[:, others], after[:, others], equal_nan=True)

    # Any two positions differ in some bit, so each column is rotated without each other one.
    bits = range(math.ceil(math.log2(len(columns))))
    yield all(spares_others(columns >> bit & 1 == side) for bit in bits for side in (0, 1))
