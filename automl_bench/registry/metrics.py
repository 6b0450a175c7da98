"""Metrics from plain functions and from scikit-learn's scorers."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from automl_bench.contract import ALL_TASKS, CLASSIFICATION, InputError, Metric

PROBABILITY_NAMES = {"y_score", "y_prob", "y_proba", "probability", "probabilities", "proba"}


def as_metric(given: Any) -> Metric:
    """`given` is a `Metric`, a scorer from `make_scorer` or `get_scorer`, or a function of the true and predicted."""
    if isinstance(given, Metric):
        return given
    if hasattr(given, "_score_func"):  # a scorer has no public way to score predictions that are already made
        function, higher = partial(given._score_func, **given._kwargs), given._sign > 0
        probabilities = "predict_proba" in given._response_method
        if not probabilities and "decision_function" in given._response_method:
            raise InputError("Make the scorer with response_method='predict_proba' or 'predict'")
    else:
        function, higher, parameters = given, None, inspect.signature(given).parameters
        required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
        if required[:1] in (["estimator"], ["model"], ["clf"]):
            raise InputError("A metric takes the true and the predicted values, and no estimator")
        probabilities = not PROBABILITY_NAMES.isdisjoint(parameters)
    name = getattr(getattr(function, "func", function), "__name__", "<lambda>").replace("<lambda>", "custom")
    tasks, score = CLASSIFICATION if probabilities else ALL_TASKS, partial(_with_labels, function)
    return Metric(
        name, tasks, score, greater_is_better=higher, needs="probability" if probabilities else "prediction"
    )


def _with_labels(
    function: Callable[..., float],
    y: np.ndarray,
    prediction: np.ndarray,
    class_labels: tuple = (),
    **weight: Any,
) -> float:
    """Call `function` as scikit-learn would: with the user's own labels, and columns in their sorted order."""
    labels, parameters, options = class_labels, inspect.signature(function).parameters, dict(weight)
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values())
    if weight and "sample_weight" not in parameters and not takes_any:
        raise InputError("With --weight, the metric's function must take sample_weight")
    if not labels:
        return function(y, prediction, **options)
    names, given = np.array(labels), getattr(function, "keywords", {})
    positive = given.get("pos_label", labels[-1] if "pos_label" in parameters else max(labels))
    if len(labels) == 2 and "pos_label" in parameters:
        options["pos_label"] = positive
    if prediction.dtype.kind != "f":
        return function(names[y], names[prediction], **options)
    if "labels" in parameters and "labels" not in given:  # a fold may lack a class
        options["labels"] = np.sort(names)
    if prediction.ndim == 2:
        return function(names[y], prediction[:, np.argsort(names)], **options)
    return function(names[y], prediction if positive == labels[1] else 1 - prediction, **options)
