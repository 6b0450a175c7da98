"""The views that need new fits or are slow: those of `report --full`, and the pictures of `describe`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from automl_bench.contract import InputError
from automl_bench.data.make_problem import make_problem
from automl_bench.data.problem import Features, Problem
from automl_bench.data.summary import Summary, typed_features
from automl_bench.data.table import Table
from automl_bench.evaluation.plans import Plan
from automl_bench.evaluation.scoring import make_scorer
from automl_bench.registry import Registry
from automl_bench.report import refits
from automl_bench.report.charts.boundary import columns_chart
from automl_bench.report.charts.chart import Chart
from automl_bench.report.charts.features import l1_chart
from automl_bench.report.charts.maps import Colouring, correlation_chart, map_charts
from automl_bench.report.charts.tuning import learning_chart
from automl_bench.report.contents import Contents
from automl_bench.report.privacy import masked
from automl_bench.search.entrants import Entrant, enter_models
from automl_bench.search.session import Session
from automl_bench.selection.linear import l1_path
from automl_bench.settings.run import RunSettings
from automl_bench.store.records import ENSEMBLE
from automl_bench.workers.pool import open_pool

MOST_PLOTTED_LEVELS = 30


@dataclass
class Extras:
    charts: list[Chart] = field(default_factory=list)
    missing: str | None = None  # why the views of the best single model are not among them


def run_extras(contents: Contents) -> Extras:
    extras, result = Extras(), contents.result
    if not contents.scored:
        return extras
    try:
        extras.charts.extend(_refitted(contents))
    except InputError as error:
        extras.missing = str(error)
    if contents.design:
        extras.charts.append(l1_chart(l1_path(contents.design), contents.design.names))
    extras.charts += _overview(result.problem.features, result.problem)
    return extras


def table_pictures(
    table: Table, summary: Summary, settings: RunSettings, plot: Sequence[str], registry: Registry
) -> list[Chart]:
    """Correlations and maps; before them the `plot` columns, with the fit of the model that `settings` name."""
    problem = make_problem(table, settings) if summary.task or settings.models else None
    features = problem.features if problem else typed_features(table, settings)
    charts = [_plot(table, summary, settings, plot, problem is not None, registry)] if plot else []
    return charts + (_overview(features, problem) if features.columns else [])


def _overview(features: Features, problem: Problem | None) -> list[Chart]:
    maps = map_charts(features, Colouring.of(problem) if problem else None)
    return [chart for chart in (*maps, correlation_chart(features, problem)) if chart]


def _refitted(contents: Contents) -> Iterator[Chart]:
    result = contents.result
    model = next(row.model for row in contents.scored if row.model != ENSEMBLE)
    settings, trial, colour = result.settings, result.best_trial(model), contents.palette[model]
    entrant = _enter(model, result.registry, settings, result.problem)
    with open_pool(settings.workers, settings.memory_bytes()) as pool:
        session = Session(result, [entrant], pool, trusted=False)
        plan = entrant.plan(session.params(trial), trial.seed, trial.rows)
        points = refits.learning_curve(pool, session.workspace, plan, trial)
        yield learning_chart(model, points, contents.standings, colour)
        numbers = [at for at in contents.ranked_columns if result.schema.columns[at].kind == "number"]
        if len(numbers) > 1:
            plane = replace(result.problem, features=result.problem.features.select(numbers[:2]))
            surface = refits.fit_surface(pool, plane, session.scorer, _without_selection(plan))
            yield columns_chart(plane.features, Colouring.of(plane), surface)


def _plot(
    table: Table,
    summary: Summary,
    settings: RunSettings,
    plot: Sequence[str],
    posed: bool,
    registry: Registry,
) -> Chart:
    names = list(dict.fromkeys(map(table.find, plot)))
    for column in (own for own in summary.columns if own.name in names):
        if column.role == "target":
            raise InputError(
                f"--plot takes other columns than the target {column.name!r}, which is always shown"
            )
        few = column.kind in ("category", "boolean") and column.distinct <= MOST_PLOTTED_LEVELS
        if not few and column.kind not in ("number", "date"):
            raise InputError(
                f"Cannot plot {column.name!r} ({column.kind}, {column.distinct:,} different values):"
                " name numbers, dates or short categories"
            )
    if len(names) != 2 and (len(names), summary.task) != (1, "regression"):
        raise InputError("--plot takes two different columns, or one if the target is a number")
    settings = replace(settings, columns=tuple(names), drop=())
    problem = make_problem(table, settings) if posed else None
    features = masked(problem.features if problem else typed_features(table, settings), summary)
    features = features.select([[own.name for own in features.columns].index(name) for name in names])
    surface = None
    if problem and settings.models:
        entrant = _enter(settings.models[0], registry, settings, problem)
        plan = entrant.plan({}, settings.seed, entrant.model.max_rows)
        with open_pool(workers=1) as pool:
            scorer = make_scorer(registry, problem.task, settings)
            surface = refits.fit_surface(pool, replace(problem, features=features), scorer, plan)
    return columns_chart(features, Colouring.of(problem) if problem else None, surface)


def _enter(model: str, registry: Registry, settings: RunSettings, problem: Problem) -> Entrant:
    return enter_models(registry, replace(settings, models=(model,), exclude=()), problem.task)[-1]


def _without_selection(plan: Plan) -> Plan:
    return replace(plan, recipe=tuple(step for step in plan.recipe if step.preprocessor.stage != "select"))
