"""The rows of `--test`: new rows with their targets, apart from those that cannot test the model."""

from dataclasses import replace
from typing import Any

import numpy as np

from automl_bench.contract import InputError
from automl_bench.settings.table import TableSettings
from automl_bench.tables.new_rows import Origin, read_like, read_new_rows
from automl_bench.tables.problem import Column, Problem
from automl_bench.tables.repeats import copied_rows
from automl_bench.tables.roles import read_weights
from automl_bench.tables.wording import counted, listed


def read_test(
    source: Any, problem: Problem, origin: Origin, settings: TableSettings, scores_labels: bool
) -> Problem:
    """The test rows, which may come to none. Its `warnings` say all that bears on their score.

    A class that training lacks gets the code after the last, and is kept if the metric `scores_labels`.
    """
    new = read_new_rows(source, problem.features.columns, origin, settings)
    (target,) = read_like(new.table, [problem.target], settings)
    y, name, total = target.values.copy(), problem.target.name, len(target.values)
    warnings = [f"In the test rows: {text}" for text in (*new.warnings, *target.warnings, *target.losses)]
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
    leave_out(copied_rows(test, problem), "they are copies of training rows, which test nothing")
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
