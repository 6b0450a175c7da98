"""The axes and traces that all charts are made from."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from automl_bench.report.charts.chart import Chart, Numbers, Trace, label, rounded, significant
from automl_bench.report.charts.palette import GREY
from automl_bench.store.schema import Leaderboard

ROW_HEIGHT = 24
NO_HOVER = {"hoverinfo": "skip"}
WITH_MARKERS = {"mode": "lines+markers"}


def row_chart(
    name: str, title: str, caption: str, traces: list[Trace], x: dict, y_title: str, names: Sequence[object]
) -> Chart:
    """A chart with one row for each of `names`, from top to bottom."""
    return Chart(name, title, caption, traces, x, rows_axis(y_title, names), rows_height(len(names)))


def axis(title: str, **options: Any) -> dict[str, Any]:
    # Numbers stay level: on a phone, turning them changes the margin, which turns them back, without end.
    return {"title": {"text": label(title, 48)}, "automargin": True, "tickangle": 0, **options}


def log_axis(title: str, values: np.ndarray, **options: Any) -> dict[str, Any]:
    """A logarithmic axis with few ticks, because Plotly's default ticks overlap on a phone."""
    low, high = np.log10([values.min(), values.max()])
    powers = range(math.floor(low), math.ceil(high) + 1, 1 + int(high - low) // 5)
    steps = (1,) if high - low > 2 else (1, 3) if high - low > 1 else (1, 2, 3, 5, 7)
    ticks = [step * 10.0**power for power in powers for step in steps]
    if high - low > 0.4:
        options |= {"tickvals": ticks, "ticktext": [f"{tick:g}" for tick in ticks]}
    return axis(title, type="log" if high - low > 0.4 else "linear", **options)


def named_axis(title: str, names: Sequence[object], **options: Any) -> dict[str, Any]:
    """Names at 0, 1, 2, ...: as categories, Plotly would merge equal labels and take some for numbers."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [label(name) for name in names]}
    defaults = {"range": [-0.5, len(names) - 0.5], "showgrid": False, "ticks": "", "tickangle": None}
    return axis(title, **ticks, **(defaults | options))


def rows_axis(title: str, names: Sequence[object], **options: Any) -> dict[str, Any]:
    """Names from top to bottom."""
    return named_axis(title, names, **{"range": [len(names) - 0.5, -0.5], **options})


def rows_height(rows: int) -> int:
    return max(130, 80 + ROW_HEIGHT * rows)


def score_title(metric: str, greater_is_better: bool) -> str:
    return f"{metric} ({'higher' if greater_is_better else 'lower'} is better)"


def score_axis(leaderboard: Leaderboard, **options: Any) -> dict[str, Any]:
    return axis(score_title(leaderboard.metric, leaderboard.greater_is_better), **options)


def line(x: list, y: list, colour: str, name: str = "", **style: Any) -> Trace:
    """A line appears in the legend only if it has a name."""
    return _scatter("lines", x, y, name) | {"line": {"color": colour, "width": 2, **style}}


def dots(x: list, y: list, colour: Any, name: str = "", **style: Any) -> Trace:
    return _scatter("markers", x, y, name) | {"marker": {"color": colour, "size": 8, **style}}


def guide(x: list, y: list, name: str = "") -> Trace:
    """A line to compare with."""
    return line(x, y, GREY, name, width=1.5, dash="dot") | NO_HOVER


def ring(x: float, y: float, colour: str, name: str) -> Trace:
    """Marks one point."""
    return dots([x], [y], colour, name, symbol="circle-open", size=17, line={"width": 2.5})


def bars(values: Numbers, names: Sequence[object], colour: Any) -> Trace:
    """Horizontal bars, one for each row of a `row_chart`."""
    points = {"x": significant(values), "y": list(range(len(values)))}
    return _bar(colour) | {"orientation": "h", "width": 0.66} | points | hover(names, "%{x:.4~g}")


def histogram(centres: np.ndarray, counts: Sequence[int], colour: str) -> Trace:
    return _bar(colour) | {"x": rounded(centres), "y": list(counts)}


def whiskers(centres: Numbers, lows: Numbers, highs: Numbers, colour: str = GREY) -> dict[str, Any]:
    """Intervals, as a trace's `error_x` or `error_y`."""
    centres, lows, highs = (np.asarray(values, float) for values in (centres, lows, highs))
    above, below = (significant(np.nan_to_num(reach)) for reach in (highs - centres, centres - lows))
    return {"array": above, "arrayminus": below, "color": colour, "thickness": 1.5, "width": 3}


def hover(names: Sequence[object], template: str) -> Trace:
    """The tooltip of each point shows its name, then `template`."""
    texts = [label(name, 60) for name in names]
    return {"hovertext": texts, "hovertemplate": f"%{{hovertext}}<br>{template}<extra></extra>"}


def grid(values: ArrayLike, scale: list, low: float, high: float, texts: list[list[str]]) -> Trace:
    """A table of coloured cells, each with its text."""
    return {
        "type": "heatmap",
        "z": rounded(values, 2),
        "zmin": low,
        "zmax": high,
        "colorscale": scale,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "text": texts,
        "texttemplate": "%{text}",
        "hovertemplate": "%{y}, %{x}: %{text}<extra></extra>",
        "hoverongaps": False,
    }


def cell_texts(values: np.ndarray, spec: str) -> list[list[str]]:
    """The texts of a `grid`: each value in the format `spec`, and nothing for NaN."""
    return [["" if np.isnan(value) else format(value, spec) for value in row] for row in values]


def _bar(colour: Any) -> Trace:
    return {"type": "bar", "marker": {"color": colour}, "showlegend": False}


def _scatter(mode: str, x: list, y: list, name: str) -> Trace:
    legend = {"name": label(name, 32), "showlegend": bool(name)}
    return {"type": "scatter", "mode": mode, "x": x, "y": y} | legend
