"""The HTML pages, and what a notebook shows."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from automl_bench.analysis.result import Result
from automl_bench.data.summary import Summary
from automl_bench.report.charts.chart import Chart
from automl_bench.report.charts.features import selection_charts
from automl_bench.report.charts.palette import Palette, model_palette
from automl_bench.report.charts.summary import summary_charts
from automl_bench.report.contents import Contents
from automl_bench.report.files import Output
from automl_bench.report.rendering import render, write_page
from automl_bench.selection.result import Selection
from automl_bench.settings.config import to_toml
from automl_bench.store.diagnostics import Diagnostics

if TYPE_CHECKING:
    from automl_bench.analysis.ranking import Ranking

Diagnose = Callable[[Result, bool], Diagnostics]  # the report fits nothing itself

MAX_METRIC_SECONDS = 1.0  # for the leaderboards under other metrics, on one data set
MAX_SUITE_METRIC_SECONDS = 5.0  # the same, on all data sets together


def write_report(
    results: Sequence[Result],
    output: Output,
    diagnose: Diagnose,
    *,
    full: bool = False,
    deadline: float = math.inf,
) -> None:
    """Write a run's report. `deadline`, a reading of `time.monotonic()`, limits the metrics on offer.

    `full` offers every metric, and asks for the slow diagnostics too.
    """
    ranking, run, suite = _ranking(results), results[0].dataset.store.run, len(results) > 1
    palette = _palette(results, ranking)
    seconds = min(MAX_METRIC_SECONDS, MAX_SUITE_METRIC_SECONDS / len(results))

    def sections() -> Iterator[Markup]:
        """One data set at a time, so that only one table is in memory."""
        for result in results:
            contents = Contents(result, palette, diagnose(result, full))
            with result.dataset.store.reading():
                _ = contents.charts  # before the optional metrics use up the time
                end = math.inf if full else min(deadline, time.monotonic() + seconds)
                leaderboards = contents.leaderboards(end)
            yield Markup(render("dataset.html", page=contents, leaderboards=leaderboards, suite=suite))
            if suite:
                result.dataset.release_table()

    overview = {"ranking": ranking, "charts": _suite_charts(ranking, palette), "palette": palette}
    reproduce = {"run": run, "settings": to_toml(run.settings).splitlines()}
    write_page(output, "run.html", results=results, sections=sections(), **overview, **reproduce)


def figures(result: Result, diagnostics: Diagnostics) -> dict[str, dict[str, Any]]:
    """A data set's charts as Plotly figures, by name. Those of one model are named like `lightgbm.history`."""
    return {chart.name: chart.figure for chart in Contents(result, _palette([result]), diagnostics).charts}


def suite_figures(results: Sequence[Result]) -> dict[str, dict[str, Any]]:
    """The charts across data sets; none if there is only one."""
    ranking = _ranking(results)
    return {chart.name: chart.figure for chart in _suite_charts(ranking, _palette(results, ranking))}


def notebook_html(results: Sequence[Result]) -> str:
    """Each data set's verdict and leaderboard, after the ranking across them. It needs no script."""
    ranking = _ranking(results)
    palette = _palette(results, ranking)
    pages = [Contents(result, palette) for result in results]
    return render("notebook.html", pages=pages, ranking=ranking, palette=palette)


def write_selection(selection: Selection, output: Output) -> None:
    write_page(output, "selection.html", selection=selection, charts=selection_charts(selection))


def write_description(summary: Summary, pictures: Sequence[Chart], output: Output) -> None:
    write_page(output, "description.html", summary=summary, charts=summary_charts(summary), pictures=pictures)


def _ranking(results: Sequence[Result]) -> "Ranking | None":
    if len(results) < 2:
        return None
    from automl_bench.analysis.ranking import rank_across  # SciPy's tests are slow to import

    return rank_across(results)


def _suite_charts(ranking: "Ranking | None", palette: Palette) -> list[Chart]:
    if ranking is None or not ranking.ranks:
        return []
    from automl_bench.report.charts.suite import suite_charts

    return suite_charts(ranking, palette)


def _palette(results: Sequence[Result], ranking: "Ranking | None" = None) -> Palette:
    names = [rank.model for rank in (*ranking.ranks, *ranking.references)] if ranking else []
    names += [row.model for result in results for row in result.leaderboard().rows]
    return model_palette(names, {name for result in results for name in result.record.baselines})
