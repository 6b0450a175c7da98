"""One or two columns, with what a model makes of them."""

import itertools
from dataclasses import replace

import numpy as np

from automl_bench.data.plotting import GRID_POINTS, grid_axes, grid_over, plotted_rows
from automl_bench.data.problem import Column, Features, Problem
from automl_bench.report.charts import draw
from automl_bench.report.charts.chart import Chart, Trace, rounded
from automl_bench.report.charts.maps import Colouring
from automl_bench.report.charts.palette import BLUE, ORANGE, translucent
from automl_bench.store.diagnostics import Surface

MAX_DEGREE = 3
POWERS = ("", "", "²", "³")
MILLISECONDS_A_DAY = 86_400_000


def columns_chart(features: Features, problem: Problem | None, surface: Surface | None) -> Chart:
    """Two columns against each other, or one against the target."""
    target = Colouring.of(problem) if problem else None
    rows = plotted_rows(len(features.values), problem.labels if problem else None)
    coordinates = list(map(_coordinates, features.columns, features.values[rows].T))
    grid_values = zip(features.columns, grid_axes(features), strict=True)
    ticks = [_units(column) * values for column, values in grid_values]
    axes = list(map(_axis, features.columns, ticks))
    caption = "Each dot is a row" + (" drawn at random" if len(rows) < len(features.values) else "")
    if len(coordinates) == 1:
        assert target is not None
        traces = _plain_points(coordinates[0], target.values[rows])
        axes.append(draw.axis(target.title))
        if surface:
            x, y = rounded(ticks[0]), rounded(surface.prediction)
            traces.append(draw.line(x, y, ORANGE, surface.model, width=3))
            caption += f", and the line is what {surface.model} predicts from this column alone"
    else:
        first, second = coordinates
        traces = target.points(first, second, rows) if target else _plain_points(first, second)
        if surface and target:
            plane = {"x": rounded(ticks[0]), "y": rounded(ticks[1]), "hoverinfo": "skip"}
            shading = _regions(surface.prediction, target) if target.names else [_heights(surface.prediction)]
            traces = [plane | trace for trace in shading] + traces
            caption += f", and the background is what {surface.model} predicts from these two columns alone"
    heading = " and ".join(column.name for column in features.columns)
    kind = "Decision boundary" if target and target.names else "Fit"
    title = f"{kind} of {surface.model} on {heading}" if surface else heading
    layout = target.scale if target and coordinates[1:] else {}
    notes = _equations(features, target, surface) if surface and target else ()
    chart = Chart("boundary", title, f"{caption}.", traces, axes[0], axes[1], height=460, wide=True)
    return replace(chart, layout=layout, notes=notes)


def polynomial(grid: Features, values: np.ndarray) -> str | None:
    """`values` as a formula in the columns' own units, if they are exactly a polynomial of low degree.

    Reading it off the model's output sees through any scaling and expansion in its pipeline.
    """
    names, sizes = [column.name for column in grid.columns], np.abs(grid.values).max(axis=0)
    for degree in range(1, MAX_DEGREE + 1):
        every = itertools.product(range(degree + 1), repeat=len(sizes))
        powers = [term for term in every if sum(term) <= degree]
        powers.sort(key=lambda term: (sum(term), term[::-1]))
        terms = np.column_stack([((grid.values / sizes) ** term).prod(axis=1) for term in powers])
        weights = np.linalg.lstsq(terms, values)[0]
        negligible = 1e-7 * (np.ptp(values) or 1)
        if np.abs(terms @ weights - values).max() < negligible:
            text = f"{weights[0]:.4g}"
            for weight, term in zip(weights[1:], powers[1:], strict=True):
                factors = [name + POWERS[power] for name, power in zip(names, term, strict=True) if power]
                if abs(weight) > negligible:
                    size = f"{abs(weight) / (sizes**term).prod():.4g}"
                    text += f" {'+' if weight > 0 else '−'} {' × '.join([size, *factors])}"
            return text.replace("-", "−", text.startswith("-"))
    return None


def _equations(features: Features, target: Colouring, surface: Surface) -> tuple[str, ...]:
    if surface.linear is None or any(column.kind != "number" for column in features.columns):
        return ()
    grid = grid_over(features)
    if not target.names:
        sides = [target.title]
    elif surface.linear.ndim == 1:
        odds = np.allclose(np.tanh(surface.linear / 2), 2 * surface.prediction - 1, atol=1e-6)
        sides = [f"{'log odds' if odds else 'score'} of {target.title} being {target.names[1]}"]
    else:
        sides = [f"score of {name}" for name in target.names]
    sums = surface.linear.reshape(len(grid.values), -1).T
    formulas = [polynomial(grid, values) for values in sums] if len(sums) == len(sides) else [None]
    return () if None in formulas else tuple(map("{} = {}".format, sides, formulas))


def _regions(probability: np.ndarray, target: Colouring) -> list[Trace]:
    """For each class, the contour at which its lead over all others is zero."""
    if probability.ndim == 1:
        probability = np.column_stack([1 - probability, probability])
    log_proba, traces = np.log(probability + 1e-300), []
    contour = {"type": "contour", "contours": {"type": "constraint", "operation": "<", "value": 0}}
    for label, (colour, _) in target.groups.items():
        lead = log_proba[:, label] - np.delete(log_proba, label, axis=1).max(axis=1)
        if (lead > 0).any():
            z = rounded(np.arcsinh(lead).reshape(GRID_POINTS[2], -1), 3)
            style = {"fillcolor": translucent(colour, 0.16), "line": {"color": colour, "width": 1.5}}
            traces.append(contour | style | {"z": z, "showlegend": False})
    return traces


def _plain_points(x: np.ndarray, y: np.ndarray) -> list[Trace]:
    return [draw.dots(rounded(x), rounded(y), BLUE, size=6, opacity=0.6)]


def _heights(prediction: np.ndarray) -> Trace:
    z = rounded(prediction.reshape(GRID_POINTS[2], -1), 3)
    # Not a contour: plotly.js never finishes drawing one that shares its colour axis with markers.
    return {"type": "heatmap", "z": z, "coloraxis": "coloraxis", "opacity": 0.35, "zsmooth": "best"}


def _units(column: Column) -> int:
    return MILLISECONDS_A_DAY if column.kind == "date" else 1


def _coordinates(column: Column, values: np.ndarray) -> np.ndarray:
    """Categories are jittered, or rows with the same value would hide each other."""
    if column.levels:
        return values + np.random.default_rng(list(column.name.encode())).uniform(-0.3, 0.3, len(values))
    return values * _units(column)


def _axis(column: Column, ticks: np.ndarray) -> dict:
    span = {"range": ticks[[0, -1]].tolist()}
    if column.levels:
        return draw.named_axis(column.name, column.levels, **span)
    return draw.axis(column.name, type="date" if column.kind == "date" else "linear", **span)
