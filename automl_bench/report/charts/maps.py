"""Pictures of a table's rows: correlations, and maps in two dimensions."""

from dataclasses import dataclass

import numpy as np

from automl_bench.data.problem import Features, Problem
from automl_bench.data.splits.folds import sample_rows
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

MOST_POINTS = 1200  # t-SNE takes a few seconds for these
FEWEST_POINTS = 6
MOST_DUMMIES = 12
MOST_CORRELATED = 16
CORRELATION_CELLS = 2_000_000
CLUSTERS = range(2, 9)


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
            dots(rounded(x[own]), rounded(y[own]), colour, name, symbol=symbol, **look)
            for own, colour, name, symbol in parts
            if own.any()
        ]


def drawn_rows(count: int, colouring: Colouring | None) -> np.ndarray:
    """The rows that a picture has room for."""
    return sample_rows(
        np.arange(count), MOST_POINTS, colouring.values if colouring and colouring.names else None
    )


def correlation_chart(features: Features, problem: Problem | None) -> Chart | None:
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


def map_charts(features: Features, colouring: Colouring | None) -> list[Chart]:
    """PCA and t-SNE, coloured by k-means clusters unless there is a `colouring`."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    rows = drawn_rows(len(features.values), colouring)
    X = _standardised(features.take(rows))
    if X.shape[1] < 2 or len(np.unique(X, axis=0)) < FEWEST_POINTS:
        return []
    pca = PCA(min(30, *X.shape), random_state=0)
    components = pca.fit_transform(X)
    embedded = TSNE(perplexity=min(30, (len(X) - 1) / 3), max_iter=500, random_state=0).fit_transform(
        components
    )
    each = (
        f"Each dot is one of {len(rows):,} rows drawn at random"
        if len(rows) < len(features.values)
        else "Each dot is a row"
    )
    if colouring is None:
        colouring, rows = _clusters(components), np.arange(len(rows))
    first, second = (f"{share:.0%} of the variance" for share in pca.explained_variance_ratio_[:2])
    return [
        Chart(
            "pca",
            "PCA map",
            f"{each}, seen from the two directions in which the standardised columns vary most.",
            colouring.points(components[:, 0], components[:, 1], rows),
            axis(f"Component 1 ({first})"),
            axis(f"Component 2 ({second})"),
            height=400,
            layout=colouring.scale,
        ),
        Chart(
            "tsne",
            "t-SNE map",
            f"{each}: similar rows lie close together, but the distances between groups mean little.",
            colouring.points(embedded[:, 0], embedded[:, 1], rows),
            axis("t-SNE 1", showticklabels=False),
            axis("t-SNE 2", showticklabels=False),
            height=400,
            layout=colouring.scale,
        ),
    ]


def _standardised(features: Features) -> np.ndarray:
    """Unlike the models' encoding this never looks at the target, which would part the classes by itself."""
    blocks = [np.empty((len(features.values), 0))]
    for column, values in zip(features.columns, features.values.T, strict=True):
        known = values[~np.isnan(values)]
        if not len(known) or known.min() == known.max():
            continue
        if column.kind in ("number", "date", "boolean"):
            filled = np.where(np.isnan(values), np.median(known), values) / np.abs(known).max()
            blocks.append(((filled - filled.mean()) / filled.std())[:, None])
        elif column.kind == "category":
            commonest = np.argsort(-np.bincount(known.astype(int)), kind="stable")[:MOST_DUMMIES]
            blocks.append(values[:, None] == commonest)
    return np.hstack(blocks)


def _clusters(X: np.ndarray) -> Colouring:
    """The number of clusters is the one with the best silhouette."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    distinct = len(np.unique(X.round(6), axis=0))
    labelings = [
        KMeans(count, n_init=3, random_state=0).fit_predict(X) for count in CLUSTERS if count < distinct
    ]
    best = max(labelings, key=lambda labels: silhouette_score(X, labels))
    return Colouring("k-means cluster", best, tuple(range(1, best.max() + 2)))


def plain_points(x: np.ndarray, y: np.ndarray) -> list[Trace]:
    return [dots(rounded(x), rounded(y), BLUE, size=6, opacity=0.6)]
