"""What a worker is asked to fit, and what it answers."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from automl_bench.contract import Context, Params, Steps
from automl_bench.evaluation.calibration import Calibrator
from automl_bench.evaluation.pipeline import PipelineSpec
from automl_bench.evaluation.scoring import mean_score


@dataclass(frozen=True)
class FitSpec:
    """Everything that decides a fit. The first fields are those of a `Model` that a worker needs."""

    name: str
    build: Callable[[Context], Any]
    requires: Mapping[str, str] | Sequence[str]
    scale_target: bool
    calibrate: bool
    steps: Steps | None  # None if the number of steps is fixed or tuned, so that a plain `fit` is used
    params: Params
    pipeline: PipelineSpec
    seed: int
    rows: int | None = None  # train on a sample of this size
    seconds: float | None = None  # the model is told that it has this long, and an iterative one stops there
    # An iterative model stops after these seconds too, without being told in advance.
    cut_off: float = math.inf
    step: int | None = None  # an iterative model trains exactly this far


@dataclass
class FoldResult:
    """One fit. A model that is not iterative has one checkpoint, at step 0."""

    fold: int
    gives_scores: bool  # its outputs are decision scores, and not probabilities
    outputs: dict[int, np.ndarray] = field(default_factory=dict)  # on the validation rows, by step
    losses: dict[int, float] = field(default_factory=dict)  # the surrogate loss of each checkpoint
    training_losses: dict[int, float] = field(default_factory=dict)
    # These three are tuned on the fold's own validation rows, so they steer the search and are never reported.
    loss: float = math.nan
    surrogate_loss: float = math.nan
    calibrator: Calibrator | None = None
    training_score: float | None = None
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    # A fit on an inner split of the training rows, which picks the step and calibrator if no other fold may.
    inner: "FoldResult | None" = None
    pruned: bool = False  # the trial ends here, so the model is not kept
    pickled_model: bytes = b""

    @property
    def best_step(self) -> int:
        """By its own validation rows, among the checkpoints that are kept."""
        return max(min(self.losses, key=self.losses.__getitem__), min(self.outputs))

    @property
    def seconds(self) -> float:
        return self.fit_seconds + self.predict_seconds


@dataclass(frozen=True)
class PruningThreshold:
    """A trial is pruned when its mean loss and its mean surrogate loss so far are both above these."""

    loss: float
    surrogate_loss: float = -math.inf

    def prunes(self, results: Sequence[FoldResult]) -> bool:
        loss = mean_score([result.loss for result in results])
        surrogate_loss = mean_score([result.surrogate_loss for result in results])
        return loss > self.loss and surrogate_loss > self.surrogate_loss
