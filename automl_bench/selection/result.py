"""What a feature selection found."""

from dataclasses import dataclass

from automl_bench.contract import Task
from automl_bench.store.schema import Estimate


@dataclass(frozen=True)
class PathStep:
    """One subset that the search visited. Its score guided the search, so it is optimistic."""

    features: int  # how many columns
    score: float
    error: float | None  # the standard error over folds; AIC and BIC have none
    added: tuple[str, ...]
    dropped: tuple[str, ...]
    columns: tuple[str, ...]
    chosen: bool


@dataclass(frozen=True)
class Selection:
    """The chosen columns, the path to them, and their score on rows that were not used to choose them."""

    name: str
    task: Task
    rows: int
    method: str
    model: str
    metric: str  # of `expected` and `all_columns`
    criterion: str  # of the path: the metric, or `aic` or `bic`
    greater_is_better: bool  # of the criterion
    selected: tuple[str, ...]
    path: tuple[PathStep, ...]  # in the order visited; a floating search comes back to a size
    expected: Estimate  # from repeating the whole selection without each fold, and scoring that fold
    all_columns: Estimate  # the model with no selection, on those same folds
    folds: int  # how many such repetitions there were
    stability: dict[str, float]  # for every column, the share of them that chose it
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
