"""A table's rows in two dimensions, by PCA and by t-SNE."""

import numpy as np

from automl_bench.data.plotting import plotted_rows
from automl_bench.data.problem import Features, Problem
from automl_bench.store.diagnostics import Maps

MIN_POINTS = 6
MAX_DUMMIES = 12
CLUSTERS = range(2, 9)


def make_maps(features: Features, problem: Problem | None) -> Maps | None:
    """Without a `problem` there is no target to colour the rows by, so they are clustered."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    rows = plotted_rows(len(features.values), problem.labels if problem else None)
    X = _standardised(features.take(rows))
    if X.shape[1] < 2 or len(np.unique(X, axis=0)) < MIN_POINTS:
        return None
    pca = PCA(min(30, *X.shape), random_state=0)
    components = pca.fit_transform(X)
    tsne = TSNE(perplexity=min(30, (len(X) - 1) / 3), max_iter=500, random_state=0).fit_transform(components)
    clusters = None if problem else _clusters(components).tolist()
    return Maps(rows.tolist(), components[:, :2], pca.explained_variance_ratio_[:2].tolist(), tsne, clusters)


def _standardised(features: Features) -> np.ndarray:
    """Unlike the models' encoding this never looks at the target, which would separate the classes by itself."""
    blocks = [np.empty((len(features.values), 0))]
    for column, values in zip(features.columns, features.values.T, strict=True):
        known = values[~np.isnan(values)]
        if not len(known) or known.min() == known.max():
            continue
        if column.kind in ("number", "date", "boolean"):
            filled = np.where(np.isnan(values), np.median(known), values) / np.abs(known).max()
            blocks.append(((filled - filled.mean()) / filled.std())[:, None])
        elif column.kind == "category":
            commonest = np.argsort(-np.bincount(known.astype(int)), kind="stable")[:MAX_DUMMIES]
            blocks.append(values[:, None] == commonest)
    return np.hstack(blocks)


def _clusters(X: np.ndarray) -> np.ndarray:
    """The number of clusters is the one with the best silhouette."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    distinct = len(np.unique(X.round(6), axis=0))
    models = (KMeans(count, n_init=3, random_state=0) for count in CLUSTERS if count < distinct)
    labelings = [model.fit_predict(X) for model in models]
    return max(labelings, key=lambda labels: silhouette_score(X, labels))
