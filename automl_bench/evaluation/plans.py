"""What a worker is asked to fit, and what it answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from automl_bench.contract import Model, Params, Steps, Task
from automl_bench.evaluation.calibration import Calibration
from automl_bench.evaluation.pipeline import Recipe
from automl_bench.evaluation.scoring import mean_score

FLOAT32_ABOVE_CELLS = 20_000


@dataclass(frozen=True)
class Plan:
    """Everything that decides what is fitted."""

    model: Model
    params: Params = field(default_factory=dict)
    recipe: Recipe = ()
    seed: int = 0
    rows: int | None = None  # train on a sample of this size
    seconds: float | None = None  # an iterative model stops here and keeps what it has
    cut_off: float = math.inf  # it stops here too, without being told in advance
    step: int | None = None  # an iterative model trains exactly this far

    @property
    def steps(self) -> Steps | None:
        """How to train step by step, unless the number of steps is itself fixed or tuned."""
        steps = self.model.steps
        return steps if steps and steps.parameter not in {*self.params, *self.model.params} else None


@dataclass(frozen=True)
class Bar:
    """A trial stops when its mean loss so far, and its mean smooth loss, are both above these."""

    loss: float = math.inf
    smooth: float = -math.inf

    def stops(self, outcomes: Sequence["Outcome"]) -> bool:
        loss = mean_score([outcome.loss for outcome in outcomes])
        return loss > self.loss and mean_score([outcome.smooth for outcome in outcomes]) > self.smooth


@dataclass
class Outcome:
    """One fit. A plain model has one checkpoint, at step 0."""

    fold: int
    gives_scores: bool
    outputs: dict[int, np.ndarray] = field(default_factory=dict)  # on the validation rows, by step
    losses: dict[int, float] = field(default_factory=dict)  # the smooth loss of each checkpoint
    training_losses: dict[int, float] = field(default_factory=dict)
    # These two judge the fit on its own validation rows. They steer the search and are never reported.
    loss: float = math.nan
    smooth: float = math.nan
    training_score: float | None = None
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    # Where no other fold may choose its step or its calibration: the fit within its training rows that did.
    tuning: "Outcome | None" = None
    calibration: Calibration | None = None
    fitted: bytes = b""  # the pickled transform and learner

    @property
    def best_step(self) -> int:
        """By its own validation rows, among the checkpoints that are kept."""
        return max(min(self.losses, key=self.losses.__getitem__), min(self.outputs))


def compact(output: np.ndarray, task: Task) -> np.ndarray:
    """A model's output, as it is kept."""
    large = task != "regression" and output.size > FLOAT32_ABOVE_CELLS
    return output.astype(np.float32) if large else output
