"""Where a regression model goes wrong."""

import numpy as np

from automl_bench.report.charts import draw
from automl_bench.report.charts.chart import Chart, rounded
from automl_bench.report.charts.palette import translucent
from automl_bench.report.charts.predicted import MAX_SORTED_ROWS, Predicted
from automl_bench.report.text import number

MAX_POINTS = 1500


def regression_charts(rows: Predicted, target: str, colour: str) -> list[Chart]:
    charts = _against_actual(rows, target, colour), _residuals(rows.sample(MAX_POINTS), target, colour)
    return [*charts, _residual_sizes(rows.y - rows.prediction, colour)]


def _against_actual(rows: Predicted, target: str, colour: str) -> Chart:
    sample = rows.sample(MAX_POINTS)
    actual, predicted = rounded(sample.y), rounded(sample.prediction)
    extent = [min(actual + predicted), max(actual + predicted)]
    some = f" ({len(actual):,} rows drawn at random)" if len(actual) < len(rows.y) else ""
    caption = f"Each dot is a row{some}, and a perfect prediction lies on the dotted line."
    traces = [draw.guide(extent, extent), draw.dots(actual, predicted, translucent(colour, 0.45), size=6)]
    x, y = draw.axis(f"Actual {target}"), draw.axis(f"Predicted {target}")
    return Chart("predicted", "Predicted against actual", caption, traces, x, y)


def _residuals(sample: Predicted, target: str, colour: str) -> Chart:
    predicted, residuals = rounded(sample.prediction), rounded(sample.y - sample.prediction)
    zero = draw.guide([min(predicted), max(predicted)], [0, 0])
    return Chart(
        "residuals",
        "Residuals",
        "An even band around zero is healthy, while a curve or a funnel shows where the model is less reliable.",
        [zero, draw.dots(predicted, residuals, translucent(colour, 0.45), size=6)],
        draw.axis(f"Predicted {target}"),
        draw.axis("Actual minus predicted"),
    )


def _residual_sizes(residuals: np.ndarray, colour: str) -> Chart:
    low, high = np.quantile(residuals[:: 1 + len(residuals) // MAX_SORTED_ROWS], [0.002, 0.998])
    counts, edges = np.histogram(residuals.clip(low, high) - low, min(40, 3 + int(len(residuals) ** 0.5)))
    median = number(float(np.median(np.abs(residuals))), 3)
    caption = f"Half of the rows are predicted to within {median}, and a long tail means a few large misses."
    traces = [draw.histogram(low + (edges[1:] + edges[:-1]) / 2, counts.tolist(), colour)]
    x, y = draw.axis("Actual minus predicted"), draw.axis("Rows")
    return Chart("residual_sizes", "Size of the errors", caption, traces, x, y, wide=True)
