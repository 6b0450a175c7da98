"""The records that a run stores as JSON. They are plain data, and this module imports no code that computes them.

Renaming or removing a field changes the run format: raise `FORMAT` and add a step to `migrations.py`.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from statistics import median_high
from typing import Any, ClassVar, Literal

from automl_bench.contract import ENSEMBLE, Loss, Params, Task

FORMAT = 2

TrialKey = tuple[str, int]  # the model's name and the trial's number
SlopeAndIntercept = tuple[float, float]  # of a calibrator
# What an inner search contributes to an outer fold: a model at its defaults or tuned, or the search's own choice.
Variant = Literal["default", "tuned", "chosen"]


@dataclass(frozen=True)
class RunRecord:
    settings: dict[str, Any]  # those that differ from the defaults
    versions: dict[str, str]
    created: str
    command: str | None = None


@dataclass(frozen=True)
class Budget:
    time: float | None = None
    trials: int | None = None
    time_per_model: float | None = None

    @property
    def equal(self) -> bool:
        """Whether every model gets the same."""
        return bool(self.trials or self.time_per_model)


@dataclass(frozen=True)
class ModelRecord:
    name: str
    source: str
    fingerprint: str
    description: str = ""
    baseline: bool = False
    pipeline: dict[str, list[str]] = field(default_factory=dict)  # each stage's choices
    complexity: str | None = None
    steps_parameter: str | None = None
    fixed: Params = field(default_factory=dict)
    skip_reason: str | None = None


@dataclass(frozen=True)
class DatasetRecord:
    id: int
    name: str
    settings: dict[str, Any] = field(default_factory=dict)  # its own, on top of the run's
    task: Task | None = None
    metric: str | None = None
    loss: Loss = "squared"  # that its regression models are trained for
    rows: int = 0
    fingerprint: str | None = None
    folds: int = 0
    validated_rows: int = 0  # summed over the folds
    needs_refit: bool = False  # some rows train no fold, so the final model is one fit on all rows
    budget: Budget = Budget()
    models: tuple[ModelRecord, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    leaks: tuple[str, ...] = ()
    test_warnings: tuple[str, ...] = ()  # those warnings that bear on the score of `--test`
    file: str | None = None
    file_stamp: tuple[int, int] | None = None  # size and modification time when it was read
    seconds: float = 0.0  # of its budget used up when it last finished
    finished: bool = False
    error: str | None = None  # why it could not be read
    parent: int | None = None  # set on the inner searches of nested cross-validation

    @property
    def baselines(self) -> list[str]:
        return [model.name for model in self.models if model.baseline]


@dataclass(frozen=True)
class Trial:
    """One configuration of one model. Lists have one entry for each fold that ran, and None where undefined."""

    model: str
    number: int
    status: Literal["ok", "pruned", "failed", "timeout"]
    params: Params = field(default_factory=dict)
    params_literal: str | None = None  # the same as Python source, where JSON loses a type such as tuple
    internal_params: Params = field(default_factory=dict)  # in Optuna's internal representation
    distributions: dict[str, str] = field(default_factory=dict)
    score: float | None = None
    fold_scores: list[float | None] = field(default_factory=list)
    pruning_losses: list[float | None] = field(default_factory=list)  # these two steer the search only
    surrogate_losses: list[float] = field(default_factory=list)
    fit_seconds: list[float] = field(default_factory=list)
    predict_seconds: list[float] = field(default_factory=list)
    seconds: float = 0.0
    finished_at: float = 0.0  # wall seconds into this data set's search
    training_score: float | None = None  # on a sample of the first fold's training rows
    # The first fold's step, validation loss and training loss at each checkpoint.
    curve: list[tuple[int, float, float | None]] = field(default_factory=list)
    # Each fold's step and calibrator.
    postprocessing: list[tuple[int, SlopeAndIntercept | None]] = field(default_factory=list)
    seed: int = 0
    rows: int | None = None  # it trained on a sample of this size
    fit_limit: float | None = None  # the seconds that a fit was told it had
    duplicate_of: int | None = None  # it repeats this trial's parameters, so it was not fitted again
    error: str | None = None
    traceback: str | None = None

    @property
    def key(self) -> TrialKey:
        return self.model, self.number

    @property
    def failed(self) -> bool:
        return self.status in {"failed", "timeout"}

    @property
    def complete(self) -> bool:
        """Whether it has a score from its own fits on all the folds."""
        return self.status == "ok" and self.duplicate_of is None

    @property
    def best_step(self) -> int:
        """The median number of rounds or epochs that its fold models use; 0 if it is not iterative."""
        return median_high([step for step, _ in self.postprocessing] or [0])

    @property
    def weights(self) -> dict[TrialKey, float]:
        """As for an ensemble of this trial alone."""
        return {self.key: 1.0}

    def rank_key(self, sign: int) -> tuple[float, int]:
        """Sorts complete trials best first, and of equals the earlier."""
        return sign * (self.score or 0), self.number


@dataclass(frozen=True)
class Member:
    source: TrialKey | Ensemble
    weight: float
    calibrator: SlopeAndIntercept | None = None  # applied before it is weighted


@dataclass(frozen=True)
class Ensemble:
    """A weighted mean of trials, or of other ensembles."""

    model: ClassVar[str] = ENSEMBLE
    key: ClassVar[TrialKey] = (ENSEMBLE, 0)  # of its out-of-fold predictions

    members: list[Member]
    geometric: bool = False  # probabilities are averaged as logarithms
    calibrator: SlopeAndIntercept | None = None  # applied to the mean
    seconds: float = 0.0  # spent on choosing it

    @property
    def weights(self) -> dict[TrialKey, float]:
        """Each trial's share of the whole."""
        shares: Any = Counter()
        for member in self.members:
            inner = member.source.weights if isinstance(member.source, Ensemble) else {member.source: 1.0}
            shares.update({key: member.weight * weight for key, weight in inner.items()})
        return dict(shares)


@dataclass(frozen=True)
class Estimate:
    """A score with its 95% interval."""

    score: float
    low: float
    high: float


@dataclass(frozen=True)
class Decision:
    """The threshold that `predict` applies, and how it does on rows that had no say in it."""

    threshold: float
    tuned_for: str
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class Row:
    """One model in the leaderboard. The fields are the keys of `--format json`."""

    model: str
    status: Literal["ok", "failed", "timeout", "skipped"]
    score: float | None = None  # the best trial's mean over folds
    default_score: float | None = None
    adjusted: float | None = None  # for having picked that trial
    low: float | None = None
    high: float | None = None
    gain: float | None = None  # adjusted minus default
    tied: bool | None = None
    difference: Estimate | None = None  # this row's adjusted score minus the first row's
    nested: float | None = None  # on outer folds
    nested_default: float | None = None  # its defaults', likewise
    trials: int = 0
    failed_trials: int = 0
    stopped_trials: int = 0  # pruned
    seconds: float = 0.0
    trial: int | None = None  # the best one's number
    fold_scores: list[float | None] = field(default_factory=list)
    fit_seconds: float | None = None  # the best trial's, per fold
    predict_seconds: float | None = None
    sampled_rows: int | None = None
    params: Params | None = None
    error: str | None = None


@dataclass(frozen=True)
class Leaderboard:
    metric: str
    greater_is_better: bool
    rows: list[Row]  # the chosen model under the tuned metric, then the best first
    chosen: str | None = None  # the model that `predict` uses
    expected: Estimate | None = None
    decision: Decision | None = None
    close_models: int = 0  # how many it was picked among, if `expected` takes off the luck of that pick
    recent: bool = False  # `expected` leaves out the early periods

    @property
    def sign(self) -> int:
        """A score times this is a loss."""
        return -1 if self.greater_is_better else 1

    def row(self, model: str) -> Row:
        return next(row for row in self.rows if row.model == model)


@dataclass(frozen=True)
class Importance:
    """A column's importance with its 95% interval, which is None if there was too little to tell."""

    name: str
    importance: float
    low: float | None
    high: float | None


def none_if_nan(value: float | None) -> float | None:
    """JSON has no NaN."""
    return None if value is None or value != value else float(value)
