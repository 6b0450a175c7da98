"""What every part of one data set's search needs, and who is watching it."""

import pickle
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from automl_bench.contract import InputError, Params
from automl_bench.contract.messages import tell
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.scoring import Scorer
from automl_bench.evaluation.workspace import Workspace
from automl_bench.search.entrants import Entrant
from automl_bench.statistics.result import Result
from automl_bench.store.fitted import FittedModels
from automl_bench.store.records import Trial
from automl_bench.workers.pool import Pool

SHORTEST_TIMEOUT = 60
TIMEOUT_PER_CELL = 2e-4
SHORTEST_TIMED_TIMEOUT = 5
TIMED_SHARE = 1 / 3
LARGE_ROWS = 50_000  # above which one sound fit may take most of a budget
LARGE_TIMED_SHARE = 0.7


@dataclass(frozen=True)
class Progress:
    dataset: str
    metric: str
    leaders: list[tuple[str, float | None, int]]  # model, best score and trials, best first
    fraction: float
    seconds_left: float | None


class Observer:
    """Hears how a run is going. This one shows no progress."""

    def note(self, text: str, *, warning: bool = False) -> None:
        tell(cautions=[text]) if warning else tell([text])

    def update(self, progress: Progress) -> None: ...


@dataclass
class Session:
    result: Result
    entrants: Sequence[Entrant]
    pool: Pool
    observer: Observer = field(default_factory=Observer)
    spent: float = 0.0  # on this data set before `resumed`
    resumed: float = field(default_factory=time.monotonic)
    deadline: float | None = None  # for the whole job, conclusions included
    trusted: bool = True  # whether the run's pickles may be opened

    @cached_property
    def scorer(self) -> Scorer:
        return self.result.scorer()

    @cached_property
    def by_folds(self) -> FoldScorer:
        return FoldScorer(self.scorer, self.result.folds)

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.result.problem, self.result.folds, self.scorer, self.result.settings.seed)

    @cached_property
    def fitted(self) -> FittedModels:
        return FittedModels(self.result.folder, self.result.record.id, self.trusted)

    @cached_property
    def fit_timeout(self) -> float:
        """The user's limit, or one that no sound fit on a table of this size should reach."""
        budget, context = self.result.record.budget, self.workspace.context
        by_size = SHORTEST_TIMEOUT + TIMEOUT_PER_CELL * context.rows * context.features * max(
            context.classes / 2, 1
        )
        share = LARGE_TIMED_SHARE if context.rows > LARGE_ROWS else TIMED_SHARE
        by_budget = budget.time and max(SHORTEST_TIMED_TIMEOUT, share * budget.time)
        return self.result.settings.fit_timeout or by_budget or by_size

    @property
    def elapsed(self) -> float:
        return self.spent + time.monotonic() - self.resumed

    def warn(self, text: str) -> None:
        self.observer.note(text, warning=True)
        self.result.update(warnings=tuple(dict.fromkeys((*self.result.record.warnings, text))))

    def params(self, trial: Trial) -> Params:
        """A trial's parameters as the objects that they were."""
        exact = self.result.store.exact_params(self.result.record.id, trial)
        if exact and not self.trusted:
            raise InputError(
                f"the parameters of {trial.model} are stored as a pickle, which this command never opens"
            )
        return pickle.loads(exact) if exact else trial.params
