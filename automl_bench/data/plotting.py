"""The rows that a picture of a table shows, and the grid on which a model's predictions are drawn."""

import numpy as np

from automl_bench.data.problem import Features
from automl_bench.data.splits.folds import sample_rows

MAX_POINTS = 1200  # t-SNE takes a few seconds for these
GRID_POINTS = {1: 200, 2: 80}  # along each axis, by the number of columns


def plotted_rows(count: int, labels: np.ndarray | None) -> np.ndarray:
    return sample_rows(np.arange(count), MAX_POINTS, labels)


def grid_axes(features: Features) -> list[np.ndarray]:
    """For each of one or two columns, evenly spaced values that cover its range."""
    axes = []
    for column, values in zip(features.columns, features.values.T, strict=True):
        low, high = np.nanmin(values), np.nanmax(values)
        margin = 0.49 if column.levels else 0.04 * (high - low) or 0.5
        axes.append(np.linspace(low - margin, high + margin, GRID_POINTS[len(features.columns)]))
    return axes


def grid_over(features: Features) -> Features:
    """Every combination of those values, with the first column changing fastest."""
    pairs = zip(features.columns, np.meshgrid(*grid_axes(features)), strict=True)
    columns = [(values.round() if column.levels else values).ravel() for column, values in pairs]
    return Features(features.columns, np.column_stack(columns))
