"""A table's summary statistics, drawn."""

import numpy as np

from automl_bench.data.summary import Summary
from automl_bench.report.charts.chart import Chart, axis, bars, rounded, rows_axis, rows_height
from automl_bench.report.charts.palette import BLUE, ORANGE

MOST_ROWS = 20


def summary_charts(summary: Summary) -> list[Chart]:
    return [chart for chart in (_classes(summary) or _values(summary), _missing(summary)) if chart]


def _classes(summary: Summary) -> Chart | None:
    if not summary.balance:
        return None
    shown = sorted(summary.balance, key=lambda share: -share.count)[:MOST_ROWS]
    names, total = [share.label for share in shown], sum(share.count for share in summary.balance)
    which = "each class" if len(shown) == len(summary.balance) else f"the {len(shown)} commonest classes"
    return Chart(
        "target",
        f"The target: {summary.target}",
        f"The rows of {which}: always answering {names[0]!r} would be right {shown[0].count / total:.0%} of the time.",
        [bars([share.count for share in shown], names, BLUE) | {"x": [share.count for share in shown]}],
        axis("Rows"),
        rows_axis("Class", names),
        rows_height(len(shown)),
    )


def _values(summary: Summary) -> Chart | None:
    target = next((column for column in summary.columns if column.role == "target"), None)
    if target is None or target.histogram is None:
        return None
    edges = np.array(target.histogram.edges)
    trace = {"type": "bar", "x": rounded(edges[1:] / 2 + edges[:-1] / 2), "y": list(target.histogram.counts)}
    return Chart(
        "target",
        f"The target: {target.name}",
        "Each bar counts the rows in a range of values, and models learn least where the bars are low.",
        [trace | {"marker": {"color": BLUE}, "showlegend": False}],
        axis(target.name),
        axis("Rows"),
        height=260,
    )


def _missing(summary: Summary) -> Chart | None:
    shown = sorted(
        (column for column in summary.columns if column.missing), key=lambda column: -column.missing
    )[:MOST_ROWS]
    if not shown:
        return None
    names = [column.name for column in shown]
    return Chart(
        "gaps",
        "Missing values",
        "These columns have the most missing values, and one that is mostly missing can say little.",
        [bars([column.missing / summary.rows for column in shown], names, ORANGE)],
        axis("Share of rows missing", tickformat=".3~%", rangemode="tozero"),
        rows_axis("Column", names),
        rows_height(len(shown)),
    )
