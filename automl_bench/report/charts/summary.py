"""A table's summary statistics, drawn."""

import numpy as np

from automl_bench.data.summary import Summary
from automl_bench.report.charts.chart import Chart, axis, bars, rounded, rows_axis, rows_height
from automl_bench.report.charts.palette import BLUE, ORANGE

MOST_ROWS = 20


def summary_charts(summary: Summary) -> list[Chart]:
    return [chart for chart in (_classes(summary) or _values(summary), _gaps(summary)) if chart]


def _classes(summary: Summary) -> Chart | None:
    if not summary.balance:
        return None
    shown = sorted(summary.balance, key=lambda own: -own.count)[:MOST_ROWS]
    names, total = [own.label for own in shown], sum(own.count for own in summary.balance)
    which = "each class" if len(shown) == len(summary.balance) else f"the {len(shown)} commonest classes"
    return Chart(
        "target",
        f"The target: {summary.target}",
        f"The rows of {which}: always answering {names[0]!r} would be right {shown[0].count / total:.0%} of the time.",
        [bars([own.count for own in shown], names, BLUE) | {"x": [own.count for own in shown]}],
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


def _gaps(summary: Summary) -> Chart | None:
    shown = sorted((own for own in summary.columns if own.missing), key=lambda own: -own.missing)[:MOST_ROWS]
    if not shown:
        return None
    names = [own.name for own in shown]
    return Chart(
        "gaps",
        "Gaps",
        "These columns have the most missing values, and one that is mostly gaps can say little.",
        [bars([own.missing / summary.rows for own in shown], names, ORANGE)],
        axis("Share of rows missing", tickformat=".3~%", rangemode="tozero"),
        rows_axis("Column", names),
        rows_height(len(shown)),
    )
