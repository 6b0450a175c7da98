"""A chart, and the parts that all charts are made from."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from automl_bench.report.charts.palette import GREY
from automl_bench.report.escaping import printable

Trace = dict[str, Any]
Numbers = Sequence[float | None] | np.ndarray
HEIGHT = 320
ROW_HEIGHT = 24
LONGEST_LABEL = 24


@dataclass(frozen=True)
class Chart:
    """The title and caption are plain text. Users' text inside the traces and axes goes through `label`."""

    name: str
    title: str
    caption: str  # how to read it
    traces: list[Trace]
    x: dict[str, Any]
    y: dict[str, Any]
    height: int = HEIGHT
    wide: bool = False  # it takes a whole row of the page
    least_width: int = 0  # on a narrower screen it scrolls sideways
    layout: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # formulas to print below it

    @property
    def plot(self) -> dict[str, Any]:
        """The figure for a page that sets the title itself."""
        layout = {"xaxis": self.x, "yaxis": self.y, "height": self.height, **self.layout}
        return {"data": self.traces, "layout": layout}

    @property
    def figure(self) -> dict[str, Any]:
        """The figure on its own."""
        heading = {"text": label(self.title, 80)}
        layout = {**self.plot["layout"], "title": heading, "height": self.height + 140}
        return {"data": self.traces, "layout": layout}


def label(text: object, longest: int = LONGEST_LABEL) -> str:
    """Users' text, shortened, for Plotly, which reads tags, entities, `%{fields}` and `$formulas$`."""
    text = printable(str(text))
    if len(text) > longest:  # names tend to differ at one end or the other
        text = f"{text[: longest * 2 // 3]}…{text[-(longest // 3 - 1) :]}"
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def axis(title: str, **options: Any) -> dict[str, Any]:
    # Numbers stay level: on a phone, turning them changes the margin, which turns them back, without end.
    return {"title": {"text": label(title, 48)}, "automargin": True, "tickangle": 0, **options}


def log_axis(title: str, values: np.ndarray, **options: Any) -> dict[str, Any]:
    """With few enough ticks for a phone: Plotly's own run into each other."""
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
    return axis(
        title,
        **ticks,
        **{"range": [-0.5, len(names) - 0.5], "showgrid": False, "ticks": "", "tickangle": None, **options},
    )


def rows_axis(title: str, names: Sequence[object], **options: Any) -> dict[str, Any]:
    """Names from top to bottom."""
    return named_axis(title, names, **{"range": [len(names) - 0.5, -0.5], **options})


def rows_height(rows: int) -> int:
    return max(130, 80 + ROW_HEIGHT * rows)


def score_title(metric: str, greater_is_better: bool) -> str:
    return f"{metric} ({'higher' if greater_is_better else 'lower'} is better)"


def rounded(values: ArrayLike, digits: int = 4) -> list[Any]:
    """As many digits as a plot of these values can show, which keeps the file small. A gap becomes None."""
    values = np.asarray(values, float)
    finite = np.isfinite(values)
    spread = float(np.ptp(values[finite])) if finite.any() else 0.0
    if 1e-300 < spread < math.inf:
        values = values.round(digits - math.floor(math.log10(spread)))
    return np.where(finite, values, None).tolist()  # type: ignore[call-overload]


def significant(values: Numbers) -> list[float]:
    """Like `rounded`, for a logarithmic axis."""
    return [float(f"{value:.4g}") for value in np.asarray(values, float)]


def line(x: list, y: list, colour: str, name: str = "", **style: Any) -> Trace:
    """With a name, it is in the legend."""
    return _scatter("lines", x, y, name) | {"line": {"color": colour, "width": 2, **style}}


def dots(x: list, y: list, colour: Any, name: str = "", **style: Any) -> Trace:
    return _scatter("markers", x, y, name) | {"marker": {"color": colour, "size": 8, **style}}


def guide(x: list, y: list, name: str = "") -> Trace:
    """A line to compare with."""
    return line(x, y, GREY, name, width=1.5, dash="dot") | {"hoverinfo": "skip"}


def ring(x: float, y: float, colour: str, name: str) -> Trace:
    """Marks one point."""
    return dots([x], [y], colour, name, symbol="circle-open", size=17, line={"width": 2.5})


def bars(values: Numbers, names: Sequence[object], colour: Any) -> Trace:
    """One bar to a row of a `rows_axis`."""
    return {
        "type": "bar",
        "orientation": "h",
        "x": significant(values),
        "y": list(range(len(values))),
        "width": 0.66,
        "marker": {"color": colour},
        "showlegend": False,
    } | hover(names, "%{x:.4~g}")


def whiskers(centres: Numbers, lows: Numbers, highs: Numbers, colour: str = GREY) -> dict[str, Any]:
    """Intervals, as a trace's `error_x` or `error_y`."""
    centres, lows, highs = (np.asarray(values, float) for values in (centres, lows, highs))
    above, below = (significant(np.nan_to_num(reach)) for reach in (highs - centres, centres - lows))
    return {"array": above, "arrayminus": below, "color": colour, "thickness": 1.5, "width": 3}


def hover(names: Sequence[object], template: str) -> Trace:
    """Under the pointer: the point's name, then `template`."""
    return {
        "hovertext": [label(name, 60) for name in names],
        "hovertemplate": f"%{{hovertext}}<br>{template}<extra></extra>",
    }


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


def _scatter(mode: str, x: list, y: list, name: str) -> Trace:
    return {
        "type": "scatter",
        "mode": mode,
        "x": x,
        "y": y,
        "name": label(name, 32),
        "showlegend": bool(name),
    }
