"""Selecting a table's columns."""

from dataclasses import replace
from typing import Any

from automl_bench.api.judging import fit_timeout, make_plan, make_workspace, read_settings, starting_time
from automl_bench.api.validation import pose_strictly
from automl_bench.contract import InputError
from automl_bench.contract.messages import tell
from automl_bench.data.problem import Problem
from automl_bench.data.roles import find_roles
from automl_bench.data.sources import load_table
from automl_bench.data.table import Table
from automl_bench.data.wording import listed
from automl_bench.report.columns import watch_steps
from automl_bench.report.files import PAGE, ROWS, Output, write_frame
from automl_bench.report.messages import showing_notes
from automl_bench.selection.methods import CRITERIA, Method
from automl_bench.selection.nested import NestedSelection
from automl_bench.selection.result import Selection
from automl_bench.settings.selection import SelectSettings
from automl_bench.workers.pool import open_pool
from automl_bench.workers.process import warm_up

# The defaults suit the table: wider ones are searched forward, and yet wider ones along the L1 path.
BACKWARD_COLUMNS = 40
FORWARD_COLUMNS = 200
LOGISTIC_CLASSES = 10  # with more, ridge regression judges: its candidates need no iterations


def select_features(
    data: Any,
    target: str | int | None = None,
    *,
    cv: Any = None,
    verbose: bool | None = None,
    **settings: Any,
) -> Selection:
    """Find the fewest columns that predict well, and what they score on rows that had no say in the choice.

    Every flag of `automl-bench select` is a keyword. `model` also takes a `Model` or an estimator, `metric` a
    `Metric` and `cv` any scikit-learn splitter.

    >>> select_features("titanic", features=3).selected  # doctest: +SKIP
    ('Pclass', 'Sex', 'Age')
    """
    started = starting_time(settings)
    chosen, registry = read_settings(SelectSettings, {"target": target, **settings})
    output = Output.checked(chosen.out, ROWS, [data]) if chosen.out and chosen.out != "-" else None
    page = Output.checked(chosen.html, PAGE, [data]) if chosen.html else None
    warm_up(chosen.workers)
    table = load_table(data, chosen, registry)
    problem, stricter = pose_strictly(table, chosen, cv)
    chosen = replace(chosen, **stricter)
    workspace = make_workspace(problem, chosen, registry, cv)
    method = _method(table, workspace.problem, chosen)
    plan = make_plan(workspace, chosen, registry, _default_model(workspace.problem, method))
    deadline = started + (chosen.time or float("inf"))
    with open_pool(chosen.workers, chosen.memory_bytes()) as pool, watch_steps(verbose) as report:
        timeout = fit_timeout(workspace, chosen)
        selection = NestedSelection(
            workspace, plan, method, chosen, cv, pool, timeout, deadline, report
        ).run()
    with showing_notes(verbose):
        tell(selection.notes, selection.warnings)
    if chosen.out:
        kept = {*selection.selected, *vars(find_roles(table, chosen)).values()}
        write_frame(table.frame[[name for name in table.frame.columns if name in kept]], output)
    if page:
        from automl_bench.report.pages import write_selection

        write_selection(selection, page)
    return selection


def _method(table: Table, problem: Problem, settings: SelectSettings) -> Method:
    positions = {column.name: at for at, column in enumerate(problem.features.columns)}
    pinned = set(map(table.find, settings.keep))
    if unused := sorted(pinned - positions.keys()):
        raise InputError(f"--keep names {listed(unused)}, which is not among the features: see --columns")
    if settings.features and not len(pinned) <= settings.features <= len(positions):
        raise InputError(
            f"--features must be from {max(len(pinned), 1)} to {len(positions)}, not {settings.features}"
        )
    keep = tuple(sorted(positions[name] for name in pinned))
    name = settings.method or _default_method(len(problem.y), len(positions))
    return Method(name, settings.direction or "both", keep, settings.features)


def _default_method(rows: int, columns: int) -> str:
    return (
        "sbs" if columns <= min(BACKWARD_COLUMNS, rows / 2) else "sfs" if columns <= FORWARD_COLUMNS else "l1"
    )


def _default_model(problem: Problem, method: Method) -> str:
    if method.name in CRITERIA:
        return "logistic" if problem.classes else "linear"
    return "logistic" if 0 < len(problem.classes) <= LOGISTIC_CLASSES else "ridge"
