"""Settling how a table is validated, where the user has not said."""

from dataclasses import replace
from typing import Any, TypeVar

from automl_bench.data.columns.kinds import type_columns
from automl_bench.data.make_problem import make_problem
from automl_bench.data.problem import Problem
from automl_bench.data.roles import find_roles, split_candidates
from automl_bench.data.splits.folds import Folds
from automl_bench.data.splits.shuffle_check import flattery
from automl_bench.data.splits.splitting import rebalanced
from automl_bench.data.table import Table
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.scoring import Scorer
from automl_bench.settings.run import ValidationSettings

Settings = TypeVar("Settings", bound=ValidationSettings)
MOST_CANDIDATES = 2  # of each kind


def pose_strictly(table: Table, settings: Settings, cv: Any) -> tuple[Problem, dict[str, Any]]:
    """The problem, and the settings that were added to it because shuffled folds would flatter the models."""
    problem = make_problem(table, settings)
    if settings.plain_folds:
        kept = tuple(text for text in problem.warnings if "exactly repeat" not in text)
        return replace(problem, copies=None, warnings=kept), {}
    if cv is not None or settings.group or settings.order_by or settings.fold_column:
        return problem, {}
    typed = type_columns(table, settings)
    dropped = set(map(table.find, settings.drop))
    dates, keys = split_candidates(
        {name: typed[name] for name in typed if name not in dropped}, find_roles(table, settings)
    )
    found = {
        (setting, name): ratio
        for setting, names in (("order_by", dates), ("group", keys))
        for name in names[:MOST_CANDIDATES]
        if (ratio := flattery(problem, typed[name].reading.values[problem.rows], setting == "order_by"))
    }
    if not found:
        return problem, {}
    setting, name = max(found, key=found.__getitem__)
    added: dict[str, Any] = {setting: name}
    if name in table.index_columns:  # so that new rows need no index
        added["drop"] = [*settings.drop, name]
    problem = make_problem(table, replace(settings, **added))
    rows = f"later rows by {name!r}" if setting == "order_by" else f"rows with a new {name!r}"
    warning = (
        f"In a quick check, the squared error on {rows} was {found[setting, name]:.2g} times that under shuffled "
        f"folds, so it validates as --{setting.replace('_', '-')} does. If new rows will be mixed in with these, "
        "give --plain-folds."
    )
    return replace(problem, warnings=(warning, *problem.warnings)), added


def suited(folds: Folds, scorer: Scorer) -> Folds:
    """The folds, rebalanced if the metric must rank rows across them."""
    by_folds = FoldScorer(scorer, folds)
    return rebalanced(folds) if by_folds.ranks and by_folds.pooled and folds.problem.order is None else folds
