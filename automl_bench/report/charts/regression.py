"""Where a regression model goes wrong."""

import numpy as np

from automl_bench.report.charts.chart import (
    Chart,
    axis,
    dots,
    guide,
    rounded,
)
from automl_bench.report.charts.palette import translucent
from automl_bench.report.charts.predicted import MOST_SORTED, Predicted
from automl_bench.report.text import number

MOST_POINTS = 1500


def regression_charts(rows: Predicted, target: str, colour: str) -> list[Chart]:
    sample = rows.sample(MOST_POINTS)
    actual, predicted, faint = rounded(sample.y), rounded(sample.prediction), translucent(colour, 0.45)
    extent, span = ([min(values), max(values)] for values in (actual + predicted, predicted))
    residuals = rows.y - rows.prediction
    low, high = np.quantile(residuals[:: 1 + len(residuals) // MOST_SORTED], [0.002, 0.998])
    counts, edges = np.histogram(residuals.clip(low, high) - low, min(40, 3 + int(len(residuals) ** 0.5)))
    some = f" ({len(actual):,} rows drawn at random)" if len(actual) < len(rows.y) else ""
    return [
        Chart(
            "predicted",
            "Predicted against actual",
            f"Each dot is a row{some}, and a perfect prediction lies on the dotted line.",
            [guide(extent, extent), dots(actual, predicted, faint, size=6)],
            axis(f"Actual {target}"),
            axis(f"Predicted {target}"),
        ),
        Chart(
            "residuals",
            "Residuals",
            "An even band around zero is healthy, while a curve or a funnel shows where the model is less reliable.",
            [guide(span, [0, 0]), dots(predicted, rounded(sample.y - sample.prediction), faint, size=6)],
            axis(f"Predicted {target}"),
            axis("Actual minus predicted"),
        ),
        Chart(
            "residual_sizes",
            "Size of the errors",
            f"Half of the rows are predicted to within {number(float(np.median(np.abs(residuals))), 3)},"
            " and a long tail means a few large misses.",
            [
                {
                    "type": "bar",
                    "x": rounded(low + (edges[1:] + edges[:-1]) / 2),
                    "y": counts.tolist(),
                    "marker": {"color": colour},
                    "showlegend": False,
                }
            ],
            axis("Actual minus predicted"),
            axis("Rows"),
            wide=True,
        ),
    ]
