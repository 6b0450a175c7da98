"""The rows of `--test`: new rows with their targets, apart from those that cannot test the model."""

from dataclasses import replace
from typing import Any

import numpy as np

from automl_bench.contract import InputError
from automl_bench.data.columns.kinds import type_columns
from automl_bench.data.columns.missing import suspect_values
from automl_bench.data.copies import find_copies
from automl_bench.data.new_rows import Origin, read_like, read_new_rows
from automl_bench.data.problem import Column, Features, Problem
from automl_bench.data.roles import find_roles, read_weights
from automl_bench.data.table import Table
from automl_bench.data.wording import counted, listed
from automl_bench.settings.table import TableSettings


def read_test(
    source: Any, problem: Problem, table: Table, origin: Origin, settings: TableSettings, scores_labels: bool
) -> Problem:
    """The test rows for a `problem` posed on `table`, with `warnings` about all that bears on their score.

    There may be none left. A class that training lacks gets the code after the last, and is kept if the
    metric `scores_labels`.
    """
    new = read_new_rows(source, problem.features.columns, origin, settings)
    (target,) = read_like(new.table, [problem.target], settings)
    y, name, total = target.values.copy(), problem.target.name, len(target.values)
    warnings = [
        f"In the test rows: {text}"
        for text in (*new.warnings, *target.warnings, *target.losses, *suspect_values(target))
    ]
    warnings += _overlaps(new.table, table, settings)
    usable = np.ones(total, bool)

    def leave_out(unusable: np.ndarray, reason: str) -> None:
        if count := np.count_nonzero(unusable & usable):
            warnings.append(f"Left out {count:,} of {counted(total, 'test row')}: {reason}.")
            usable[unusable] = False

    leave_out(np.isnan(y), f"they have no value for {name!r}")
    if problem.classes and (unseen := y >= len(problem.classes)).any():
        labels = target.column.levels[len(problem.classes) :]
        whose = f"training never saw their class ({listed(labels)})"
        y[unseen] = len(problem.classes)
        if unseen.sum() == usable.sum():
            raise InputError(f"No test row can be scored: {whose}. It saw {listed(problem.classes)}")
        if scores_labels:
            warnings.append(f"{unseen.sum():,} of {counted(total, 'test row')} count as errors: {whose}.")
        else:
            leave_out(unseen, f"{whose}, so the score flatters the model; accuracy would count them")
    if settings.drop_incomplete:
        leave_out(np.isnan(new.features.values).any(axis=1), "they have a gap")
    if not usable.any():
        raise InputError(f"No test row has a usable value for the target {name!r}")

    test = Problem(
        problem.name, problem.task, problem.target, problem.classes, new.features, y, np.arange(total)
    )
    leave_out(_copied(test, usable, problem), "they are copies of training rows, which test nothing")
    test = test.take(np.flatnonzero(usable))
    weight = None
    if weighted_by := settings.weight or (problem.weight is not None and new.table.weight):
        (weights,) = read_like(
            new.table, [Column(weighted_by, "number", decimal=new.table.decimal)], settings
        )
        weight = read_weights(weights, test.rows)
    notes = tuple(f"In the test rows: {text}" for text in new.notes)
    return replace(
        test, y=test.y.astype(problem.y.dtype), weight=weight, notes=notes, warnings=tuple(warnings)
    )


def _copied(test: Problem, usable: np.ndarray, training: Problem) -> np.ndarray:
    """Marks the usable test rows that are copies of training rows."""
    values = np.vstack([training.features.values, test.features.values[usable]])
    both = replace(
        training, features=Features(training.features.columns, values), y=np.r_[training.y, test.y[usable]]
    )
    copied, firsts = np.zeros(len(usable), bool), find_copies(both, fewest=1)
    if firsts is not None:
        copied[usable] = firsts[len(training.y) :] < len(training.y)
    return copied


def _overlaps(new: Table, training: Table, settings: TableSettings) -> list[str]:
    """Test rows that share a group with the training rows, or do not come after them, are easier than new rows."""
    warnings, roles, typed = [], find_roles(training, settings), type_columns(training, settings)
    for name, says in (
        (roles.group, "have a {!r} that training has"),
        (roles.order_by, "are not after training in {!r}"),
    ):
        if name is not None and new.lookup(name):
            trained = typed[name].reading
            (reading,) = read_like(new, [trained.column], settings)
            if name == roles.group:
                overlap = np.isin(reading.values, trained.distinct)
            else:
                overlap = (reading.values < trained.distinct[-1]) & (not trained.column.levels)
            if count := np.count_nonzero(overlap):
                rows = f"{count:,} of {counted(len(overlap), 'test row')}"
                warnings.append(f"{rows} {says.format(name)}, so their score may be too good.")
    return warnings
