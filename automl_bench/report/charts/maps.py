"""Pictures of a table's rows: correlations, and maps in two dimensions."""

from dataclasses import dataclass

import numpy as np

from automl_bench.data.problem import Features, Problem
from automl_bench.report.charts import draw
from automl_bench.report.charts.chart import Chart, Trace, label, rounded
from automl_bench.report.charts.palette import DISTINCT, GREY, SYMBOLS, VIRIDIS, two_sided
from automl_bench.store.diagnostics import Maps

MAX_CORRELATED_COLUMNS = 16
MAX_CORRELATION_CELLS = 2_000_000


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
        """`x` and `y` hold the coordinates of `rows`."""
        values = self.values[rows]
        style: dict = {"size": 7 if len(rows) < 400 else 5.5, "opacity": 0.8}
        if not self.names:
            return [draw.dots(rounded(x), rounded(y), rounded(values, 3), coloraxis="coloraxis", **style)]
        groups = self.groups.items()
        parts = [(values == key, colour, str(self.names[key]), symbol) for key, (colour, symbol) in groups]
        parts.append((~np.isin(values, list(self.groups)), GREY, "(others)", "circle"))
        return [
            draw.dots(rounded(x[shown]), rounded(y[shown]), colour, name, symbol=symbol, **style)
            for shown, colour, name, symbol in parts
            if shown.any()
        ]


def overview_charts(features: Features, problem: Problem | None, maps: Maps | None) -> list[Chart]:
    charts = _map_charts(maps, len(features.values), problem) if maps else []
    return [*charts, correlations] if (correlations := _correlation_chart(features, problem)) else charts


def _correlation_chart(features: Features, problem: Problem | None) -> Chart | None:
    """Rank correlations among numbers, dates and two-valued columns, and the target if it is one of those."""
    import pandas as pd

    rows = slice(None, None, 1 + features.values.size // MAX_CORRELATION_CELLS)
    columns = {
        column.name: features.values[rows, index]
        for index, column in enumerate(features.columns)
        if column.kind in ("number", "date", "boolean")
    }
    if problem and problem.task != "multiclass":
        columns[problem.target.name] = problem.y[rows]
    if len(columns) < 2:
        return None
    ranks = pd.DataFrame(columns).rank()
    last = ranks.iloc[:, -1]
    with np.errstate(invalid="ignore", divide="ignore"):
        closest = ranks.corrwith(last).abs().nlargest(MAX_CORRELATED_COLUMNS).index
    matrix = ranks.loc[:, ranks.columns.isin(closest)].corr(method="spearman")
    names = list(matrix.columns)
    texts = draw.cell_texts(matrix.to_numpy(), ".2f")
    some = "" if len(names) == len(columns) else f" of the {len(names)} columns closest to {last.name}"
    return Chart(
        "correlations",
        f"Rank correlations{some}",
        "Blue columns rise together, orange ones move in opposite ways, and zero means no steady trend.",
        [draw.grid(matrix, two_sided(), -1, 1, texts)],
        draw.named_axis("Column", names),
        draw.rows_axis("Column", names),
        draw.rows_height(len(names) * 4 // 3 + 4),
        wide=True,
        min_width=44 * len(names) + 130,
    )


def _map_charts(maps: Maps, count: int, problem: Problem | None) -> list[Chart]:
    """Coloured by the target, or without one by k-means clusters. `count` is the number of rows in the table."""
    each = f"Each dot is one of {len(maps.rows):,} rows drawn at random"
    if len(maps.rows) >= count:
        each = "Each dot is a row"
    if problem:
        colouring, rows = Colouring.of(problem), np.array(maps.rows)
    else:
        clusters, rows = np.array(maps.clusters), np.arange(len(maps.rows))
        colouring = Colouring("k-means cluster", clusters, tuple(range(1, clusters.max() + 2)))

    def chart(name: str, title: str, caption: str, points: np.ndarray, axes: list[dict]) -> Chart:
        traces = colouring.points(points[:, 0], points[:, 1], rows)
        return Chart(name, title, caption, traces, axes[0], axes[1], height=400, layout=colouring.scale)

    shares = enumerate(maps.explained_variance, 1)
    axes = [draw.axis(f"Component {number} ({share:.0%} of the variance)") for number, share in shares]
    caption = f"{each}, seen from the two directions in which the standardised columns vary most."
    pca = chart("pca", "PCA map", caption, maps.pca, axes)
    axes = [draw.axis(f"t-SNE {number}", showticklabels=False) for number in (1, 2)]
    caption = f"{each}: similar rows lie close together, but the distances between groups mean little."
    return [pca, chart("tsne", "t-SNE map", caption, maps.tsne, axes)]
