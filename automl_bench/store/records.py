"""What the store keeps, as JSON. A new field needs a default, so that older runs still open."""

from dataclasses import dataclass, field
from typing import Any, Literal

from automl_bench.contract import Params, Task
from automl_bench.evaluation.crossfit import Finish
from automl_bench.evaluation.predictor import Blend

ENSEMBLE = "ensemble"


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
    def fair(self) -> bool:
        """Every model gets the same."""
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
    unavailable: str | None = None


@dataclass(frozen=True)
class DatasetRecord:
    id: int
    name: str
    settings: dict[str, Any] = field(default_factory=dict)  # its own, on top of the run's
    task: Task | None = None
    metric: str | None = None
    rows: int = 0
    fingerprint: str | None = None
    folds: int = 0
    validated_rows: int = 0  # summed over the folds
    refits: bool = False  # some rows train no fold, so the final model is one fit on all rows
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
    parent: int | None = None  # set on the inner searches of a nested audit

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
    draws: Params = field(default_factory=dict)  # Optuna's internal values
    distributions: dict[str, str] = field(default_factory=dict)
    score: float | None = None
    fold_scores: list[float | None] = field(default_factory=list)
    race_losses: list[float | None] = field(default_factory=list)
    smooth_losses: list[float] = field(default_factory=list)
    fit_seconds: list[float] = field(default_factory=list)
    predict_seconds: list[float] = field(default_factory=list)
    seconds: float = 0.0
    finished_at: float = 0.0  # wall seconds into this data set's search
    training_score: float | None = None  # on a sample of the first fold's training rows
    # Step, validation and training loss.
    curve: list[tuple[int, float, float | None]] = field(default_factory=list)
    finishes: list[Finish] = field(default_factory=list)
    seed: int = 0
    rows: int | None = None  # it trained on a sample of this size
    fit_limit: float | None = None  # the seconds that a fit was told it had
    copy_of: int | None = None  # it repeats this trial's parameters, so it was not fitted again
    error: str | None = None
    traceback: str | None = None
    members: list[tuple[str, int]] = field(default_factory=list)  # the ensemble's, as (model, number)
    blend: Blend = Blend()

    @property
    def key(self) -> tuple[str, int]:
        return self.model, self.number

    @property
    def failed(self) -> bool:
        return self.status in {"failed", "timeout"}

    @property
    def refit_seconds(self) -> float:
        """About how long a fit on all rows takes. An iterative one needs no steps beyond those that it uses."""
        trained = self.curve[-1][0] if self.curve else 0
        return 1.25 * self.fit_seconds[0] * (self.step / trained if trained else 1)

    @property
    def step(self) -> int:
        """How far an iterative model's folds typically trained."""
        return (
            sorted(finish.step for finish in self.finishes)[len(self.finishes) // 2] if self.finishes else 0
        )

    def standing(self, sign: int) -> tuple[float, int]:
        """Sorts complete trials best first, and of equals the earlier."""
        return sign * (self.score or 0), self.number


def best_first(trials: list[Trial], sign: int) -> list[Trial]:
    """The complete trials that were really fitted, by their score."""
    scored = [trial for trial in trials if trial.status == "ok" and trial.copy_of is None]
    return sorted(scored, key=lambda trial: trial.standing(sign))


def defined(value: float | None) -> float | None:
    """JSON has no NaN."""
    return None if value is None or value != value else float(value)
