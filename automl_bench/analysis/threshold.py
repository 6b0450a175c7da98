"""The probability threshold above which a binary model predicts the positive class."""

import numpy as np

from automl_bench.contract import Metric
from automl_bench.data.problem import Problem
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.scoring import Targets, default_metric
from automl_bench.registry import Registry
from automl_bench.store.schema import Decision

RARE_POSITIVES = 0.1  # below this share a threshold of one half finds too few of them


def threshold_metric(
    registry: Registry, tuned: Metric | None, problem: Problem, costs: bool
) -> Metric | None:
    """The metric to tune the threshold for: `tuned` if it scores labels, else the one for costs or rare positives."""
    if tuned and tuned.needs == "prediction":
        return tuned
    rare = np.average(problem.y, weights=problem.weight) < RARE_POSITIVES
    return default_metric(registry, "costs" if costs else "rare_positives") if costs or rare else None


def tune_threshold(fold_scorer: FoldScorer, predictions: np.ndarray) -> Decision:
    """The threshold for new rows, with the cross-validated precision and recall of choosing it that way."""
    threshold, flagged = fold_scorer.thresholds(predictions)[-1], fold_scorer.decided(predictions)
    return measure_decision(threshold, fold_scorer.scorer.metric.name, flagged, fold_scorer.targets)


def measure_decision(threshold: float, tuned_for: str, flagged: np.ndarray, targets: Targets) -> Decision:
    indicators = (flagged * targets.y, flagged, targets.y)
    hits, alarms, positives = (float(np.average(rows, weights=targets.weight)) for rows in indicators)
    precision, recall = (hits / total if total else None for total in (alarms, positives))
    return Decision(threshold, tuned_for, precision, recall)
