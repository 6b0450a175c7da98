"""A table's summary statistics, drawn."""

import numpy as np

from automl_bench.data.summary import Summary
from automl_bench.report.charts import draw
from automl_bench.report.charts.chart import Chart
from automl_bench.report.charts.palette import BLUE, ORANGE

MAX_ROWS = 20


def summary_charts(summary: Summary) -> list[Chart]:
    return [chart for chart in (_classes(summary) or _values(summary), _missing(summary)) if chart]


def _classes(summary: Summary) -> Chart | None:
    if not summary.balance:
        return None
    shown = sorted(summary.balance, key=lambda share: -share.count)[:MAX_ROWS]
    names, total = [share.label for share in shown], sum(share.count for share in summary.balance)
    which = "each class" if len(shown) == len(summary.balance) else f"the {len(shown)} commonest classes"
    counts = [share.count for share in shown]
    guess = f"always answering {names[0]!r} would be right {counts[0] / total:.0%} of the time"
    title, caption = f"The target: {summary.target}", f"The rows of {which}: {guess}."
    traces = [draw.bars(counts, names, BLUE) | {"x": counts}]  # counts are exact, not rounded
    return draw.row_chart("target", title, caption, traces, draw.axis("Rows"), "Class", names)


def _values(summary: Summary) -> Chart | None:
    target = next((column for column in summary.columns if column.role == "target"), None)
    if target is None or target.histogram is None:
        return None
    edges = np.array(target.histogram.edges)
    caption = "Each bar counts the rows in a range of values, and models learn least where the bars are low."
    traces = [draw.histogram(edges[1:] / 2 + edges[:-1] / 2, target.histogram.counts, BLUE)]
    x, y = draw.axis(target.name), draw.axis("Rows")
    return Chart("target", f"The target: {target.name}", caption, traces, x, y, height=260)


def _missing(summary: Summary) -> Chart | None:
    incomplete = [column for column in summary.columns if column.missing]
    shown = sorted(incomplete, key=lambda column: -column.missing)[:MAX_ROWS]
    if not shown:
        return None
    names = [column.name for column in shown]
    caption = "These columns have the most missing values, and one that is mostly missing can say little."
    traces = [draw.bars([column.missing / summary.rows for column in shown], names, ORANGE)]
    x = draw.axis("Share of rows missing", tickformat=".3~%", rangemode="tozero")
    return draw.row_chart("gaps", "Missing values", caption, traces, x, "Column", names)
