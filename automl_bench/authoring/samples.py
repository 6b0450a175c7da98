"""What checks are made of, and the small tables that they run on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from automl_bench.contract import ALL_TASKS, Model, Task
from automl_bench.data.problem import Column, Features, Problem
from automl_bench.data.splits.splitting import make_folds
from automl_bench.evaluation.fold_cache import FoldCache
from automl_bench.evaluation.scoring import make_scorer
from automl_bench.registry import Registry
from automl_bench.settings.run import ValidationSettings

ROWS = 150
NUMBERS = 5


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[], Any]  # raises if the plugin fails
    fix: str
    essential: bool = False  # the checks after it mean nothing if it fails


@dataclass(frozen=True)
class Samples:
    """What the workers share: a table for each task, and the preprocessors that a plugin may ask for."""

    caches: dict[Task, FoldCache]
    preprocessors: Registry

    def numbers_only(self, task: Task) -> FoldCache:
        """The table without its category: one-hot columns are collinear, which a sound model may refuse."""
        return self.caches[task].narrowed(range(NUMBERS))


def require(condition: Any, complaint: str) -> None:
    if not condition:
        raise AssertionError(complaint)


def make_samples(registry: Registry, plugins: Sequence[Any]) -> Samples:
    settings, caches = ValidationSettings(folds=3, repeats=1), {}
    for problem in map(_problem, ALL_TASKS):
        scorer = make_scorer(registry, problem.task, settings)
        caches[problem.task] = FoldCache(make_folds(problem, settings), scorer)
    # Workers get only the preprocessors needed, so an unpicklable one fails no other plugin's checks.
    models = [plugin for plugin in plugins if isinstance(plugin, Model)]
    named = {name for model in models for name in (*model.preprocess, *model.overrides, *model.tries)}
    entries = registry.of_kind("preprocessor").values()
    needed = [entry for entry in entries if entry.plugin.default or entry.name in named]
    return Samples(caches, Registry(needed))


def _problem(task: Any) -> Problem:
    """Numbers on several scales, a category, and missing values in both; all but the last number bear on the target."""
    random = np.random.default_rng(0)
    numbers, level = random.normal(size=(ROWS, NUMBERS)), random.integers(4, size=ROWS)
    signal = numbers @ [1.5, -1, 0.7, 0.5, 0] + (level == 1) + random.normal(size=ROWS)
    values = np.column_stack([numbers * [1, 100, 0.01, 1, 1] + [0, 500, 0, 3, 0], level])
    values[::11, 0] = values[::13, -1] = np.nan
    numeric = [Column(f"x{index}", "number") for index in range(NUMBERS)]
    columns = (*numeric, Column("kind", "category", tuple("abcd")))
    cuts = {"binary": [0.6], "multiclass": [0.3, 0.7]}.get(task)
    y = np.digitize(signal, np.quantile(signal, cuts)) if cuts else signal + 20
    classes = tuple(range(len(cuts) + 1)) if cuts else ()
    target = Column("y", "category" if cuts else "number")
    return Problem(task, task, target, classes, Features(columns, values), y, np.arange(ROWS))
