"""The leaderboard of one data set under one metric."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from automl_bench.contract import Params
from automl_bench.evaluation.scoring import Truth
from automl_bench.statistics.intervals import Estimate


@dataclass(frozen=True)
class Row:
    model: str
    status: Literal["ok", "failed", "timeout", "skipped"]
    score: float | None = None  # the best trial's mean over folds
    default_score: float | None = None
    adjusted: float | None = None  # for having picked that trial
    low: float | None = None
    high: float | None = None
    gain: float | None = None  # adjusted minus default
    tied: bool | None = None
    difference: Estimate | None = None  # this row's adjusted score minus the best's
    nested: float | None = None  # on outer folds
    nested_default: float | None = None  # its defaults', likewise
    trials: int = 0
    failed_trials: int = 0
    stopped_trials: int = 0
    seconds: float = 0.0
    trial: int | None = None  # the best one's number
    fold_scores: list[float | None] = field(default_factory=list)
    fit_seconds: float | None = None  # the best trial's, per fold
    predict_seconds: float | None = None
    sampled_rows: int | None = None
    params: Params | None = None
    error: str | None = None


@dataclass(frozen=True)
class Decision:
    """The threshold that `predict` applies, and how it does on rows that had no say in it."""

    threshold: float
    tuned_for: str
    precision: float | None
    recall: float | None

    @classmethod
    def measure(cls, threshold: float, tuned_for: str, flagged: np.ndarray, truth: Truth) -> "Decision":
        hits, alarms, positives = (
            float(np.average(rows, weights=truth.weight)) for rows in (flagged * truth.y, flagged, truth.y)
        )
        precision, recall = (hits / total if total else None for total in (alarms, positives))
        return cls(threshold, tuned_for, precision, recall)


@dataclass(frozen=True)
class Standings:
    metric: str
    greater_is_better: bool
    rows: list[Row]  # the chosen model under the tuned metric, then the best first
    chosen: str | None = None  # the model that `predict` uses
    expected: Estimate | None = None
    decision: Decision | None = None
    rivals: int = 0  # the models that it was picked among, whose luck `expected` takes off too
    recent: bool = False  # `expected` leaves out the early periods

    @property
    def sign(self) -> int:
        """A score times this is a loss."""
        return -1 if self.greater_is_better else 1

    def row(self, model: str) -> Row:
        return next(row for row in self.rows if row.model == model)
