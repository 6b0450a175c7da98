"""A chart, and how text and numbers are prepared for one."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from automl_bench.report.escaping import printable

Trace = dict[str, Any]
Numbers = Sequence[float | None] | np.ndarray
HEIGHT = 320
MAX_LABEL_LENGTH = 24


@dataclass(frozen=True)
class Chart:
    """The title and caption are plain text. Users' text inside the traces and axes goes through `label`."""

    name: str
    title: str
    caption: str  # a sentence on how to read the chart
    traces: list[Trace]
    x: dict[str, Any]
    y: dict[str, Any]
    height: int = HEIGHT
    wide: bool = False  # it takes a whole row of the page
    min_width: int = 0  # on a narrower screen it scrolls sideways
    layout: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # formulas to print below it

    @property
    def plot(self) -> dict[str, Any]:
        """The figure for a page that sets the title itself."""
        layout = {"xaxis": self.x, "yaxis": self.y, "height": self.height, **self.layout}
        return {"data": self.traces, "layout": layout}

    @property
    def figure(self) -> dict[str, Any]:
        """The figure with its title, to be shown outside the report."""
        heading = {"text": label(self.title, 80)}
        layout = {**self.plot["layout"], "title": heading, "height": self.height + 140}
        return {"data": self.traces, "layout": layout}


def label(text: object, max_length: int = MAX_LABEL_LENGTH) -> str:
    """Shorten users' text and escape it, because Plotly interprets tags, entities, `%{fields}` and `$formulas$`."""
    text = printable(str(text))
    if len(text) > max_length:  # names tend to differ at one end or the other
        text = f"{text[: max_length * 2 // 3]}…{text[-(max_length // 3 - 1) :]}"
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def rounded(values: ArrayLike, digits: int = 4) -> list[Any]:
    """As many digits as a plot of these values can show, which keeps the file small. NaN becomes None."""
    values = np.asarray(values, float)
    finite = np.isfinite(values)
    spread = float(np.ptp(values[finite])) if finite.any() else 0.0
    if 1e-300 < spread < math.inf:
        values = values.round(digits - math.floor(math.log10(spread)))
    return np.where(finite, values, None).tolist()  # type: ignore[call-overload]


def significant(values: Numbers) -> list[float]:
    """Like `rounded`, for a logarithmic axis."""
    return [float(f"{value:.4g}") for value in np.asarray(values, float)]
