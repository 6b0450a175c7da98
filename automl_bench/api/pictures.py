"""The page of `describe --html`: a table's summary, correlations and maps, and a plot of one or two columns."""

from collections.abc import Sequence
from dataclasses import replace

from automl_bench.contract import InputError
from automl_bench.data.make_problem import make_problem
from automl_bench.data.summary import Summary, summarize, typed_features
from automl_bench.data.table import Table
from automl_bench.diagnostics.maps import make_maps
from automl_bench.diagnostics.privacy import masked
from automl_bench.diagnostics.refits import fit_surface
from automl_bench.evaluation.candidates import make_candidates
from automl_bench.evaluation.scoring import make_scorer
from automl_bench.registry import Registry
from automl_bench.report.charts.boundary import columns_chart
from automl_bench.report.charts.chart import Chart
from automl_bench.report.charts.maps import overview_charts
from automl_bench.report.files import Output
from automl_bench.report.pages import write_description
from automl_bench.settings.run import RunSettings
from automl_bench.workers.pool import open_pool

MAX_PLOTTED_LEVELS = 30


def write_pictures(
    table: Table, settings: RunSettings, plot: Sequence[str], registry: Registry, page: Output
) -> None:
    """The `plot` columns are drawn with the fit of the model that `settings` name, if they name one."""
    summary = summarize(table, settings)
    problem = make_problem(table, settings) if summary.task or settings.models else None
    features = problem.features if problem else typed_features(table, settings)
    charts = [_plot(table, summary, settings, plot, registry)] if plot else []
    if features.columns:
        charts += overview_charts(features, problem, make_maps(features, problem))
    write_description(summary, charts, page)


def _plot(
    table: Table, summary: Summary, settings: RunSettings, plot: Sequence[str], registry: Registry
) -> Chart:
    names = list(dict.fromkeys(map(table.find, plot)))
    for column in (column for column in summary.columns if column.name in names):
        if column.role == "target":
            target = f"the target {column.name!r}, which is always shown"
            raise InputError(f"--plot takes other columns than {target}")
        few = column.kind in ("category", "boolean") and column.distinct <= MAX_PLOTTED_LEVELS
        if not few and column.kind not in ("number", "date"):
            described = f"{column.name!r} ({column.kind}, {column.distinct:,} different values)"
            raise InputError(f"Cannot plot {described}: name numbers, dates or short categories")
    if len(names) != 2 and (len(names), summary.task) != (1, "regression"):
        raise InputError("--plot takes two different columns, or one if the target is a number")
    settings, surface = replace(settings, columns=tuple(names), drop=()), None
    problem = make_problem(table, settings) if summary.task else None
    features = masked(problem.features if problem else typed_features(table, settings), summary)
    features = features.select([[column.name for column in features.columns].index(name) for name in names])
    if problem and settings.models:
        candidate = make_candidates(registry, settings, problem.task)[-1]
        spec = candidate.spec({}, settings.seed, candidate.model.max_rows)
        scorer = make_scorer(registry, problem.task, settings)
        with open_pool(workers=1) as pool:
            surface = fit_surface(pool, replace(problem, features=features), scorer, spec)
    return columns_chart(features, problem, surface)
