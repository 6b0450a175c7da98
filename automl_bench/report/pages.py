"""The HTML pages, and what a notebook shows."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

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
from automl_bench.statistics.result import Result

if TYPE_CHECKING:
    from automl_bench.statistics.ranking import Ranking

METRIC_SECONDS = 1.0  # for the further metrics of one data set
SUITE_METRIC_SECONDS = 5.0  # and of all together


def write_report(
    results: Sequence[Result], output: Output, *, full: bool = False, deadline: float | None = None
) -> None:
    """Write a run's report. `deadline`, a reading of `time.monotonic()`, limits the metrics on offer.

    `full` offers every metric, and adds the views that need new fits.
    """
    ranking, run = _ranking(results), results[0].store.run()
    palette = _palette(results, ranking)
    allowance = min(METRIC_SECONDS, SUITE_METRIC_SECONDS / len(results))

    def sections() -> Iterator[Markup]:
        """One data set at a time, so that only one table is in memory."""
        for result in results:
            contents, extras = Contents(result, palette), None
            with result.store.reading():
                _ = contents.charts  # before the optional metrics use up the time
                limit = math.inf if full else min(deadline or math.inf, time.monotonic() + allowance)
                boards = contents.boards(limit)
            if full:
                from automl_bench.report.extras import run_extras

                extras = run_extras(contents)
            yield Markup(
                render("dataset.html", page=contents, boards=boards, extras=extras, suite=bool(results[1:]))
            )
            if results[1:]:
                result.release_table()

    write_page(
        output,
        "run.html",
        results=results,
        sections=sections(),
        ranking=ranking,
        charts=_suite_charts(ranking, palette),
        palette=palette,
        run=run,
        settings=to_toml(run.settings).splitlines(),
    )


def figures(result: Result, full: bool = False) -> dict[str, dict[str, Any]]:
    """A data set's charts as Plotly figures, by name. A model's own are named like `lightgbm.history`."""
    contents = Contents(result, _palette([result]))
    charts = contents.charts
    if full:
        from automl_bench.report.extras import run_extras

        charts += run_extras(contents).charts
    return {chart.name: chart.figure for chart in charts}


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
    from automl_bench.statistics.ranking import rank_across  # SciPy's tests are slow to import

    return rank_across(results)


def _suite_charts(ranking: "Ranking | None", palette: Palette) -> list[Chart]:
    if ranking is None or not ranking.ranks:
        return []
    from automl_bench.report.charts.suite import suite_charts

    return suite_charts(ranking, palette)


def _palette(results: Sequence[Result], ranking: "Ranking | None" = None) -> Palette:
    names = [rank.model for rank in (*ranking.ranks, *ranking.references)] if ranking else []
    names += [row.model for result in results for row in result.standings().rows]
    return model_palette(names, {name for result in results for name in result.record.baselines})
