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
    """The test rows for a `problem` made from `table`, with warnings about anything that affects their score.

    The result may have no rows. A class that training lacks gets the code after the last, and its rows are kept
    only if `scores_labels`, that is, if the metric scores labels and not probabilities.
    """
    new = read_new_rows(source, problem.features.columns, origin, settings)
    (target,) = read_like(new.table, [problem.target], settings)
    y, name, total = target.values.copy(), problem.target.name, len(target.values)
    found = (*new.warnings, *target.warnings, *target.unreadable_warnings, *suspect_values(target))
    warnings = [f"In the test rows: {text}" for text in found]
    warnings += _overlaps(new.table, table, settings)
    usable = np.ones(total, bool)

    def leave_out(unusable: np.ndarray, reason: str) -> None:
        if count := np.count_nonzero(unusable & usable):
            warnings.append(f"Left out {count:,} of {counted(total, 'test row')}: {reason}.")
            usable[unusable] = False

    leave_out(np.isnan(y), f"they have no value for {name!r}")
    if problem.classes and (unseen := y >= len(problem.classes)).any():
        labels = target.column.levels[len(problem.classes) :]
        cause = f"training never saw their class ({listed(labels)})"
        y[unseen] = len(problem.classes)
        if unseen.sum() == usable.sum():
            raise InputError(f"No test row can be scored: {cause}. It saw {listed(problem.classes)}")
        if scores_labels:
            warnings.append(f"{unseen.sum():,} of {counted(total, 'test row')} count as errors: {cause}.")
        else:
            leave_out(unseen, f"{cause}, so the score flatters the model; accuracy would count them")
    if settings.drop_incomplete:
        leave_out(np.isnan(new.features.values).any(axis=1), "they have a missing value")
    if not usable.any():
        raise InputError(f"No test row has a usable value for the target {name!r}")

    rows = np.arange(total)
    test = Problem(problem.name, problem.task, problem.target, problem.classes, new.features, y, rows)
    leave_out(_copied(test, usable, problem), "they are copies of training rows, which test nothing")
    test = test.take(np.flatnonzero(usable))
    weight = None
    if weighted_by := settings.weight or (problem.weight is not None and new.table.weight):
        column = Column(weighted_by, "number", decimal=new.table.decimal)
        weight = read_weights(read_like(new.table, [column], settings)[0], test.rows)
    notes = tuple(f"In the test rows: {text}" for text in new.notes)
    y = test.y.astype(problem.y.dtype)
    return replace(test, y=y, weight=weight, notes=notes, warnings=tuple(warnings))


def _copied(test: Problem, usable: np.ndarray, training: Problem) -> np.ndarray:
    """A mask of the usable test rows that are copies of training rows."""
    values = np.vstack([training.features.values, test.features.values[usable]])
    features = Features(training.features.columns, values)
    both = replace(training, features=features, y=np.r_[training.y, test.y[usable]])
    copied, firsts = np.zeros(len(usable), bool), find_copies(both, fewest=1)
    if firsts is not None:
        copied[usable] = firsts[len(training.y) :] < len(training.y)
    return copied


def _overlaps(new: Table, training: Table, settings: TableSettings) -> list[str]:
    """Warnings for test rows that share a group with the training rows, or do not come after them in time."""
    warnings, roles, typed = [], find_roles(training, settings), type_columns(training, settings)
    grouped = (roles.group, f"have a {roles.group!r} that training has")
    ordered = (roles.order_by, f"are not after training in {roles.order_by!r}")
    for name, says in (grouped, ordered):
        if name is not None and new.lookup(name):
            trained = typed[name].reading
            (reading,) = read_like(new, [trained.column], settings)
            if name == roles.group:
                overlap = np.isin(reading.values, trained.distinct)
            else:
                overlap = (reading.values < trained.distinct[-1]) & (not trained.column.levels)
            if count := np.count_nonzero(overlap):
                rows = f"{count:,} of {counted(len(overlap), 'test row')}"
                warnings.append(f"{rows} {says}, so their score may be too good.")
    return warnings
