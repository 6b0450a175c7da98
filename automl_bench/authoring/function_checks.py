"""The checks of metrics and data sets."""

import inspect
import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from automl_bench.authoring.samples import Check, Samples, require
from automl_bench.contract import Dataset, Metric, Task
from automl_bench.data.make_problem import make_problem
from automl_bench.data.sources import load_table
from automl_bench.evaluation.scoring import Scorer, Targets
from automl_bench.registry import Entry, Registry
from automl_bench.settings.table import TableSettings

STEP = 1e-5  # the relative change of a weight, for finite differences


def metric_checks(samples: Samples, metric: Metric, task: Task) -> Iterator[Check]:
    y, scorer = samples.caches[task].problem.y, Scorer(metric, task)
    good, fair, poor = (_prediction(y, task, skill) for skill in (0.95, 0.2, 0.0))
    weight = np.resize([1.0, 3.0, 0.5], len(y))

    def score(prediction: np.ndarray, weight: np.ndarray | None = None) -> float:
        value = float(scorer.call(metric.score, Targets(y.copy(), weight), prediction.copy(), None))
        require(math.isfinite(value), f"it scored ordinary predictions {value}")
        return value

    def points_the_right_way() -> None:
        better, worse = score(good), score(poor)
        complaint = f"good predictions scored {better:.4g} and random ones {worse:.4g}"
        require(scorer.sign * better <= scorer.sign * worse + 1e-9, complaint)

    def stays_in_bounds() -> None:
        for value in map(score, (good, fair, poor)):
            require(metric.bounds[0] <= value <= metric.bounds[1], f"it scored {value:.4g}")

    def repeats() -> None:
        require(score(fair) == score(fair), "it gave two scores for one prediction")

    def leaves_input_alone() -> None:
        targets, prediction = Targets(y.copy(), None), fair.copy()
        scorer.call(metric.score, targets, prediction, None)
        require((targets.y == y).all() and (prediction == fair).all(), "scoring changed its arguments")

    def influence_is_the_derivative() -> None:
        assert metric.influence is not None
        declared = np.asarray(scorer.call(metric.influence, Targets(y, weight), fair.copy(), None))
        factors = 1 + STEP * np.eye(len(y))
        changes = [score(fair, weight * factor) - score(fair, weight / factor) for factor in factors]
        measured = np.array(changes) / 2 / STEP
        close = declared.shape == y.shape and np.allclose(declared, measured, atol=0.01 * abs(measured).max())
        require(close, "it differs from the score's finite differences")

    given = "probabilities" if metric.needs == "probability" else "predicted values or classes"
    fix = f"Return one number from `score(y, prediction)`, which gets {given}; or change `needs` or `tasks`."
    yield Check("returns a finite number", lambda: score(fair), fix, essential=True)
    fix = f"Set greater_is_better={not metric.greater_is_better}."
    yield Check("better predictions score better", points_the_right_way, fix)
    yield Check("stays within its bounds", stays_in_bounds, "Widen `bounds`.")
    yield Check("the same input repeats", repeats, "Seed or remove its randomness.")
    fix = "Copy `y` and `prediction` before writing to them."
    yield Check("input is not changed", leaves_input_alone, fix)
    if metric.influence or "sample_weight" in inspect.signature(metric.score).parameters:
        yield Check("takes row weights", lambda: score(fair, weight), "Accept an array as `sample_weight`.")
    if metric.influence:
        fix = (
            "Return each row's weight times the score's derivative by that weight, or leave `influence` out."
        )
        yield Check("its influence is right", influence_is_the_derivative, fix)


def dataset_checks(_samples: Samples, dataset: Dataset, _task: None) -> Iterator[Check]:
    settings, registry = TableSettings(), Registry([Entry("dataset", dataset.name, "", dataset)])

    def load() -> Any:
        return load_table(dataset.name, settings, registry)

    def repeats() -> None:
        require(first().frame.equals(load().frame), "two loads gave different tables")

    first = cache(load)
    yield Check("loads", first, "Return a DataFrame from `load()`, called with no arguments.", essential=True)
    fix = "Include the `target` column and at least one feature, and give a `task` that suits the target."
    yield Check("makes a problem", lambda: make_problem(first(), settings), fix)
    yield Check("repeats", repeats, "Seed its randomness.")


def _prediction(y: np.ndarray, task: Task, skill: float) -> np.ndarray:
    """The targets mixed with noise: values, the positive class's probability, or one per class."""
    random = np.random.default_rng(0)
    if task == "regression":
        return skill * y + (1 - skill) * random.permutation(y)
    classes = np.eye(y.max() + 1)
    mixed = skill * classes[y] + (1 - skill) * random.dirichlet(np.ones(len(classes)), len(y))
    return mixed[:, 1] if task == "binary" else mixed
