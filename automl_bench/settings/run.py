"""How models are validated and searched."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from automl_bench.contract import InputError
from automl_bench.settings.options import Count, Names, Seconds, option
from automl_bench.settings.table import TableSettings

Folds = Annotated[int, msgspec.Meta(ge=2)]
Fraction = Annotated[float, msgspec.Meta(gt=0, lt=1)]
Cost = Annotated[float, msgspec.Meta(ge=0, le=1e15)]
Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class Range(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A numeric search range. It holds integers if both bounds are integers."""

    low: int | float
    high: int | float
    log: bool = False


class Variant(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A `[model.NAME]` table: changes to the model NAME, or to a copy of `base` called NAME."""

    base: str | None = None
    params: dict[str, Any] = {}
    space: dict[str, Range | list[Any]] | None = None
    preprocess: Names = ()


@dataclass(frozen=True, kw_only=True)
class ValidationSettings(TableSettings):
    """Scoring and validation"""

    metric: str | None = option(None, "NAME", "what to optimise (default: roc_auc, log_loss or rmse)")
    costs: tuple[Cost, Cost] | None = option(
        None, "FP,FN", "the costs of a false positive and a false negative"
    )
    folds: Folds = option(5, "K", "cross-validation folds (default: 5)")
    repeats: Count | None = option(None, "R", "repeat the folds (default: 2 under 500 rows, else 1)")
    plain_folds: bool = option(
        False, "", "shuffle the rows even if dates, a key or duplicates make the scores optimistic"
    )
    preprocess: Names = option((), "A,B", "one name in a stage fixes it; several are searched")
    seed: Seed = option(0, "N", "the random seed (default: 0)")


@dataclass(frozen=True, kw_only=True)
class WorkSettings(ValidationSettings):
    """Workers and plugins"""

    workers: Count | None = option(None, "N", "worker processes (default: all usable cores)")
    fit_timeout: Seconds | None = option(None, "SECONDS", "end a fit that takes longer (default: by size)")
    memory: str | None = option(None, "SIZE", "end a fit that needs more, such as 4GB (default: by machine)")
    plugin: Names = option((), "FILE.py", "load a plugin file; repeatable", repeat=True)

    def __post_init__(self) -> None:
        self.memory_bytes()
        if self.fold_column and (self.order_by or self.group):
            raise InputError("--fold-column sets the folds by itself: leave out --group and --order-by")

    def memory_bytes(self) -> int | None:
        if self.memory is None:
            return None
        if not (match := re.fullmatch(r"(\d+\.?\d*) ?([kmgt]?)(i?b)?", self.memory.strip().lower())):
            raise InputError(f"Bad setting memory = {self.memory!r}: give a size such as 500MB or 4GB")
        return int(float(match[1]) * 1024 ** ("_kmgt".index(match[2] or "_")))


@dataclass(frozen=True, kw_only=True)
class RunSettings(WorkSettings):
    """The search"""

    models: Names = option((), "A,B", "the models to compare (default: all that suit the task)")
    exclude: Names = option((), "A,B", "models to leave out")
    time: Seconds | None = option(None, "SECONDS", "the best model in this wall time per data set")
    trials: Count | None = option(None, "N", "a fair comparison: N trials for each model")
    time_per_model: Seconds | None = option(
        None, "SECONDS", "a fair comparison: equal seconds for each model"
    )
    racing: bool = option(True, "", "turn off the pruning of trials: run all folds of every trial")
    lookahead: Count = option(4, "N", "trials of one model that may run at once under --trials (default: 4)")
    ensemble: bool = option(True, "", "leave out the ensemble")
    holdout: Fraction | None = option(None, "FRACTION", "set these rows aside and score them once at the end")
    test: str | None = option(None, "FILE", "score this file once at the end")
    nested: bool | None = option(
        None, "", "search again inside each outer fold (default: with several data sets)"
    )
    outer_folds: Folds | None = option(
        None, "K", "folds for --nested (default: 3 with several data sets, else --folds)"
    )
    calibrate: bool | None = option(
        None, "", "calibrate every model's probabilities (default: under --time alone)"
    )
    scheduler: str | None = option(None, "ADDRESS", "run the fits on this Dask cluster")
    out: str | None = option(None, "RUN", "the run's folder (default: reports/NAME-TIMESTAMP)")
    report: bool = option(True, "", "skip the HTML report and the feature importances")
    data: Names = option((), "", None)
    model: dict[str, Variant] = option({}, "", None)
    dataset: dict[str, dict[str, Any]] = option({}, "", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.holdout and self.test:
            raise InputError("Give --holdout or --test, not both")
        if self.outer_folds and (self.nested is False or self.fold_column):
            raise InputError(
                "--outer-folds cannot go with --no-nested, or with --fold-column, which sets them"
            )


@dataclass(frozen=True, kw_only=True)
class RestartSettings:
    """For this resume only"""

    restart: Names = option((), "MODEL,...", "ignore these models' stored trials and search them again")


BUDGETS = ("time", "trials", "time_per_model")
# The settings that `resume` may change. None of them alters the meaning of a stored trial.
RESUMABLE = (*BUDGETS, "models", "plugin", "workers", "scheduler", "fit_timeout", "memory")
