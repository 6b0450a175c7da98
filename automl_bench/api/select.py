"""Selecting a table's columns."""

from dataclasses import replace
from typing import Any

from automl_bench.api.single_model import choose_model, make_cache, read_settings
from automl_bench.contract import InputError
from automl_bench.contract.messages import tell
from automl_bench.data.problem import Problem
from automl_bench.data.roles import find_roles
from automl_bench.data.sources import load_table
from automl_bench.data.splits.shuffle_check import make_checked_problem
from automl_bench.data.table import Table
from automl_bench.data.wording import listed
from automl_bench.evaluation.fitting import default_timeout
from automl_bench.report.files import PAGE, ROWS, Output, write_frame
from automl_bench.report.progress import watch
from automl_bench.selection.methods import CRITERIA, Method, default_method
from automl_bench.selection.model_scorer import SelectionModel
from automl_bench.selection.nested import NestedSelection
from automl_bench.selection.result import Selection
from automl_bench.settings.selection import SelectSettings
from automl_bench.workers.pool import open_pool
from automl_bench.workers.process import warm_up


def select_features(
    data: Any,
    target: str | int | None = None,
    *,
    cv: Any = None,
    verbose: bool | None = None,
    **settings: Any,
) -> Selection:
    """Find the fewest columns that predict well, and their score on rows that were not used to choose them.

    Every flag of `automl-bench select` is a keyword. `model` also takes a `Model` or an estimator, `metric` a
    `Metric` and `cv` any scikit-learn splitter.

    >>> select_features("titanic", features=3).selected  # doctest: +SKIP
    ('Pclass', 'Sex', 'Age')
    """
    chosen, registry, deadline = read_settings(SelectSettings, {"target": target, **settings})
    output = Output.checked(chosen.out, ROWS, [data]) if chosen.out and chosen.out != "-" else None
    page = Output.checked(chosen.html, PAGE, [data]) if chosen.html else None
    warm_up(chosen.workers)
    table = load_table(data, chosen, registry)
    problem, stricter = make_checked_problem(table, chosen, cv)
    chosen = replace(chosen, **stricter)
    cache = make_cache(problem, chosen, registry, cv)
    method = _method(table, cache.problem, chosen)
    model, spec = choose_model(cache, chosen, registry, "criterion" if method.name in CRITERIA else "select")
    scoring, timeout = SelectionModel(cache, spec, model.plain), chosen.fit_timeout or default_timeout(cache)
    with open_pool(chosen.workers, chosen.memory_bytes()) as pool, watch(verbose) as show:
        selection = NestedSelection(scoring, method, chosen, cv, pool, timeout, deadline, show).run()
        show(None)
        tell(selection.notes, selection.warnings)
    if chosen.out:
        kept = {*selection.selected, *find_roles(table, chosen).names}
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
        allowed = f"from {max(len(pinned), 1)} to {len(positions)}"
        raise InputError(f"--features must be {allowed}, not {settings.features}")
    keep = tuple(sorted(positions[name] for name in pinned))
    name = settings.method or default_method(len(problem.y), len(positions))
    return Method(name, settings.direction or "both", keep, settings.features)
