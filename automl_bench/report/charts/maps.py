"""Pictures of a table's rows: correlations, and maps in two dimensions."""

from dataclasses import dataclass

import numpy as np

from automl_bench.data.problem import Features, Problem
from automl_bench.report.charts.chart import (
    Chart,
    Trace,
    axis,
    dots,
    grid,
    label,
    named_axis,
    rounded,
    rows_axis,
    rows_height,
)
from automl_bench.report.charts.palette import BLUE, DISTINCT, GREY, SYMBOLS, VIRIDIS, two_sided
from automl_bench.store.diagnostics import Maps

MOST_CORRELATED = 16
CORRELATION_CELLS = 2_000_000


@dataclass(frozen=True)
class Colouring:
    """What the points' colours stand for: positions in `names` or, if there are none, amounts."""

    title: str
    values: np.ndarray
    names: tuple[object, ...] = ()

    @classmethod
    def of(cls, problem: Problem) -> "Colouring":
        return cls(problem.target.name, problem.y, problem.classes)

    @property
    def groups(self) -> dict[int, tuple[str, str]]:
        """The colour and symbol of each common group."""
        commonest = np.argsort(-np.bincount(self.values), kind="stable")[: len(DISTINCT)]
        return dict(zip(sorted(commonest.tolist()), zip(DISTINCT, SYMBOLS, strict=True), strict=False))

    @property
    def scale(self) -> dict:
        """The layout's legend or colour bar."""
        title = {"text": label(self.title)}
        bar = {"title": title | {"side": "right"}, "thickness": 10, "outlinewidth": 0}
        return {"legend": {"title": title}, "coloraxis": {"colorscale": VIRIDIS, "colorbar": bar}}

    def points(self, x: np.ndarray, y: np.ndarray, rows: np.ndarray) -> list[Trace]:
        """`x` and `y` hold the places of `rows`."""
        values = self.values[rows]
        look: dict = {"size": 7 if len(rows) < 400 else 5.5, "opacity": 0.8}
        if not self.names:
            return [dots(rounded(x), rounded(y), rounded(values, 3), coloraxis="coloraxis", **look)]
        parts = [
            (values == at, colour, str(self.names[at]), symbol)
            for at, (colour, symbol) in self.groups.items()
        ]
        parts.append((~np.isin(values, list(self.groups)), GREY, "(others)", "circle"))
        return [
            dots(rounded(x[shown]), rounded(y[shown]), colour, name, symbol=symbol, **look)
            for shown, colour, name, symbol in parts
            if shown.any()
        ]


def overview_charts(features: Features, problem: Problem | None, maps: Maps | None) -> list[Chart]:
    charts = _map_charts(maps, len(features.values), problem) if maps else []
    return [*charts, correlations] if (correlations := _correlation_chart(features, problem)) else charts


def _correlation_chart(features: Features, problem: Problem | None) -> Chart | None:
    """Of numbers, dates and columns with two values, and of the target if it is one of those."""
    import pandas as pd

    rows = slice(None, None, 1 + features.values.size // CORRELATION_CELLS)
    columns = {
        column.name: features.values[rows, at]
        for at, column in enumerate(features.columns)
        if column.kind in ("number", "date", "boolean")
    }
    if problem and problem.task != "multiclass":
        columns[problem.target.name] = problem.y[rows]
    if len(columns) < 2:
        return None
    ranks = pd.DataFrame(columns).rank()
    last = ranks.iloc[:, -1]
    with np.errstate(invalid="ignore", divide="ignore"):
        closest = ranks.corrwith(last).abs().nlargest(MOST_CORRELATED).index
    matrix = ranks.loc[:, ranks.columns.isin(closest)].corr(method="spearman")
    names = list(matrix.columns)
    texts = [["" if np.isnan(value) else f"{value:.2f}" for value in row] for row in matrix.to_numpy()]
    some = "" if len(names) == len(columns) else f" of the {len(names)} columns closest to {last.name}"
    return Chart(
        "correlations",
        f"Rank correlations{some}",
        "Blue columns rise together, orange ones move in opposite ways, and zero means no steady trend.",
        [grid(matrix, two_sided(), -1, 1, texts)],
        named_axis("Column", names),
        rows_axis("Column", names),
        rows_height(len(names) * 4 // 3 + 4),
        wide=True,
        least_width=44 * len(names) + 130,
    )


def _map_charts(maps: Maps, count: int, problem: Problem | None) -> list[Chart]:
    """Coloured by the target, or without one by k-means clusters. `count` is the number of rows in the table."""
    each = (
        f"Each dot is one of {len(maps.rows):,} rows drawn at random"
        if len(maps.rows) < count
        else "Each dot is a row"
    )
    if problem:
        colouring, rows = Colouring.of(problem), np.array(maps.rows)
    else:
        clusters, rows = np.array(maps.clusters), np.arange(len(maps.rows))
        colouring = Colouring("k-means cluster", clusters, tuple(range(1, clusters.max() + 2)))
    components = (
        axis(f"Component {at} ({share:.0%} of the variance)")
        for at, share in enumerate(maps.explained_variance, 1)
    )
    return [
        Chart(
            "pca",
            "PCA map",
            f"{each}, seen from the two directions in which the standardised columns vary most.",
            colouring.points(maps.pca[:, 0], maps.pca[:, 1], rows),
            next(components),
            next(components),
            height=400,
            layout=colouring.scale,
        ),
        Chart(
            "tsne",
            "t-SNE map",
            f"{each}: similar rows lie close together, but the distances between groups mean little.",
            colouring.points(maps.tsne[:, 0], maps.tsne[:, 1], rows),
            axis("t-SNE 1", showticklabels=False),
            axis("t-SNE 2", showticklabels=False),
            height=400,
            layout=colouring.scale,
        ),
    ]


def plain_points(x: np.ndarray, y: np.ndarray) -> list[Trace]:
    return [dots(rounded(x), rounded(y), BLUE, size=6, opacity=0.6)]
