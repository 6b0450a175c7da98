"""Scoring predictions with a metric. A prediction is a value, the positive class's probability, or one per class."""

import contextlib
import inspect
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from automl_bench.contract import InputError, Loss, Metric, Task, one_line, unknown
from automl_bench.data.problem import Problem
from automl_bench.evaluation.calibration import FLOOR, true_class_probability
from automl_bench.evaluation.losses import ROW_LOSSES, closest_loss, unusable_targets
from automl_bench.registry import Registry
from automl_bench.settings.run import ValidationSettings

THRESHOLD_QUANTILES = np.r_[0.01, 0.02, np.linspace(0.04, 0.8, 20), 1 - np.geomspace(0.18, 0.002, 16)]


class Targets(NamedTuple):
    y: np.ndarray
    weight: np.ndarray | None

    @classmethod
    def of(cls, problem: Problem, rows: np.ndarray | slice = slice(None)) -> "Targets":
        return cls(problem.y[rows], None if problem.weight is None else problem.weight[rows])

    def take(self, rows: np.ndarray | slice) -> "Targets":
        return Targets(self.y[rows], None if self.weight is None else self.weight[rows])


@dataclass(frozen=True)
class Scorer:
    """A metric as one run applies it."""

    metric: Metric
    task: Task
    costs: tuple[float, float] | None = None
    labels: tuple = ()  # the classes, as the user wrote them
    loss: Loss = "squared"

    @property
    def sign(self) -> int:
        """A score times this is a loss: lower is better."""
        return -1 if self.metric.greater_is_better else 1

    @property
    def tunes_threshold(self) -> bool:
        return self.task == "binary" and self.metric.needs == "prediction" and self.metric.tunes_threshold

    @property
    def plain_threshold(self) -> float:
        """The best threshold if the probabilities are right."""
        return self.costs[0] / sum(self.costs) if self.costs else 0.5

    def score(self, targets: Targets, prediction: np.ndarray, threshold: float | None = None) -> float:
        """The metric in its natural sign, or NaN where it is undefined."""
        try:
            score = float(self.call(self.metric.score, targets, prediction, threshold))
        except InputError:
            raise
        except (ValueError, ArithmeticError):
            return math.nan
        return score if math.isfinite(score) else math.nan

    def call(
        self, function: Callable[..., Any], targets: Targets, prediction: np.ndarray, threshold: float | None
    ) -> Any:
        """Call the metric's `score` or `influence` with what it asked for."""
        if self.metric.needs == "prediction" and self.task != "regression":
            prediction = decide(prediction, self.plain_threshold if threshold is None else threshold)
        else:
            prediction = prediction.astype(float, copy=False)
        options: dict[str, Any] = {} if targets.weight is None else {"sample_weight": targets.weight}
        return function(targets.y, prediction, **options, **self._extras)

    def thresholds(
        self,
        fold_targets: Sequence[Targets],
        predictions: Sequence[np.ndarray],
        may_tune: np.ndarray | None = None,
    ) -> list[float]:
        """For each row of `may_tune`, the best threshold on the folds that it marks. By default, one on all.

        The plain threshold is kept unless another beats it by more than a standard error over those folds.
        """
        may_tune = np.ones((1, len(predictions)), bool) if may_tune is None else may_tune
        if not self.tunes_threshold or not predictions:
            return [self.plain_threshold] * len(may_tune)
        quantiles = np.quantile(np.concatenate(predictions), THRESHOLD_QUANTILES, method="midpoint")
        grid = np.r_[self.plain_threshold, np.unique(quantiles)]
        folds = zip(fold_targets, predictions, strict=True)
        scores = np.array([[self.score(*fold, cut) for cut in grid] for fold in folds])
        gains = np.nan_to_num(self.sign * (scores[:, :1] - scores))
        chosen = []
        for marked in may_tune:
            if not marked.any():
                chosen.append(self.plain_threshold)
                continue
            mean = gains[marked].mean(axis=0)
            best = mean.argmax()
            clear = mean[best] > gains[marked, best].std() / math.sqrt(max(marked.sum() - 1, 1))
            chosen.append(float(grid[best if clear else 0]))
        return chosen

    @cached_property
    def _extras(self) -> dict[str, Any]:
        named = inspect.signature(self.metric.score).parameters
        offered = {"costs": self.costs, "classes": len(self.labels), "class_labels": self.labels}
        return {name: value for name, value in offered.items() if value and name in named}


def make_scorer(
    registry: Registry,
    task: Task,
    settings: ValidationSettings,
    metric: Metric | str | None = None,
    *,
    labels: tuple = (),
) -> Scorer:
    """The scorer for `metric`, else the one that the settings name or imply."""
    suited = {name: found for name, found in registry.available("metric").items() if task in found.tasks}
    if settings.costs and (task != "binary" or not sum(settings.costs)):
        raise InputError("--costs needs a binary task, and a cost above zero")
    metric = metric or settings.metric or default_metric(registry, "costs" if settings.costs else task) or ""
    if isinstance(metric, str):
        if not {metric, metric.strip().lower()} & registry.of_kind("metric").keys():
            raise unknown("metric", metric, suited)
        metric = registry.get("metric", metric)
    assert isinstance(metric, Metric)
    if task not in metric.tasks:
        choices = ", ".join(suited)
        raise InputError(f"The metric {metric.name!r} does not suit a {task} task. Choices: {choices}")
    scorer = Scorer(metric, task, settings.costs, labels)
    return scorer if metric.greater_is_better is not None else _with_direction(scorer)


def scorer_for(problem: Problem, registry: Registry, settings: ValidationSettings) -> Scorer:
    """The scorer of a new search, with the loss that its models are trained for."""
    scorer = make_scorer(registry, problem.task, settings, labels=problem.classes)
    if problem.classes:
        return scorer
    if declared := scorer.metric.loss:
        if kind := unusable_targets(declared, problem.y):
            cause = f"{scorer.metric.name} is undefined where the target is {kind}, as {problem.target.name!r} can be"
            raise InputError(f"{cause}: choose another metric, such as mae")
        return replace(scorer, loss=declared)
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):  # its trials will say why
        loss = closest_loss(lambda y, constant: scorer.sign * scorer.score(Targets(y, None), constant))
        return scorer if unusable_targets(loss, problem.y) else replace(scorer, loss=loss)
    return scorer


def _with_direction(scorer: Scorer) -> Scorer:
    """Find whether greater is better, from predictions that are nearly right, shuffled, too high and too low."""
    random, classes, metric = np.random.default_rng(0), len(scorer.labels), scorer.metric
    y: Any = np.arange(20 * classes) % classes if classes else random.lognormal(size=100)
    if classes:
        right, *leaning = (0.9 * np.eye(classes)[labels] + 0.1 / classes for labels in (y, 0 * y, 0 * y + 1))
    else:
        right, *leaning = y * random.uniform(0.99, 1.01, len(y)), 3 * y, y / 3
    tried = [each[:, 1] if classes == 2 else each for each in (right, random.permutation(right), *leaning)]
    try:
        with warnings.catch_warnings(action="ignore"):
            best, *others = (float(scorer.call(metric.score, Targets(y, None), each, 0.5)) for each in tried)
        higher = {best > other for other in others if abs(best - other) > 1e-9 * (1 + abs(best))}
        if len(higher) != 1:
            raise ValueError("right predictions score neither highest nor lowest")
    except Exception as error:
        advice = "wrap it in make_scorer or Metric, and say whether greater is better"
        raise InputError(f"Cannot tell which way {metric.name} runs ({one_line(error)}): {advice}") from None
    return replace(scorer, metric=replace(metric, greater_is_better=higher.pop()))


def default_metric(registry: Registry, purpose: str) -> Metric | None:
    """The metric that declares `purpose` in its `default_for`."""
    metrics = registry.by_precedence("metric").values()
    return next((metric for metric in metrics if purpose in metric.default_for), None)


def decide(probability: np.ndarray, threshold: float) -> np.ndarray:
    """Class numbers from probabilities."""
    return (probability > threshold).astype(np.intp) if probability.ndim == 1 else probability.argmax(axis=1)


def surrogate_loss(task: Task, targets: Targets, prediction: np.ndarray, loss: Loss = "squared") -> float:
    """What the search and the ensemble minimise: a regression's `loss`, or log loss, which is steadier than AUC."""
    weight = targets.weight if targets.weight is None or targets.weight.any() else None
    if task == "regression":
        mean = float(np.average(ROW_LOSSES[loss](targets.y, prediction), weights=weight))
        return mean if loss in ("absolute", "relative") else math.sqrt(max(mean, 0))
    right = np.maximum(true_class_probability(prediction, targets.y), FLOOR)
    return -float(np.average(np.log(right), weights=weight))


def mean_score(fold_scores: Sequence[float | None]) -> float:
    """The mean over the folds where the metric is defined."""
    defined = [score for score in fold_scores if score is not None and not math.isnan(score)]
    return sum(defined) / len(defined) if defined else math.nan
