"""Ranking columns without a validation score, and finding correlated columns that share their importance."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from automl_bench.contract import Params
from automl_bench.data.problem import Problem
from automl_bench.diagnostics.permutation import with_interval
from automl_bench.evaluation.fold_cache import FoldCache
from automl_bench.evaluation.pipeline import PipelineSpec
from automl_bench.selection.design import Design, make_design
from automl_bench.store.schema import Importance
from automl_bench.workers.jobs import Pool, map_jobs

MAX_ROWS = 20_000
JACKKNIFE_PARTS = 5
TREES = (100, 1000)  # on the largest tables, and on the smallest
TREE_ROWS = 500_000
STRONG_CORRELATION = 0.8
MAX_COMPARED = 300


def measure(
    pool: Pool,
    cache: FoldCache,
    encoders: PipelineSpec,
    method: str,
    params: Params,
    timeout: float,
    deadline: float,
) -> list[Importance]:
    """Each column's measure on all rows. If time allows, a jackknife over five parts of them gives an interval."""
    problem = cache.problem
    groups = np.arange(len(problem.y)) if problem.groups is None else problem.groups
    part = np.random.default_rng(cache.seed).permutation(groups.max() + 1)[groups] % JACKKNIFE_PARTS
    samples = [np.flatnonzero(part != left_out) for left_out in np.unique(part) if np.ptp(part)]
    jobs = [(encoders, method, params, rows, deadline) for rows in (np.arange(len(part)), *samples)]
    pool.share(cache)
    (whole,), *parts = map_jobs(pool, _measure, jobs, timeout)
    complete = parts and all(parts)
    errors = np.std(parts, axis=0)[0] * math.sqrt(len(parts) - 1) if complete else whole * math.nan
    names = [column.name for column in problem.features.columns]
    found = map(with_interval, names, whole, errors, repeat(len(parts)))
    return [replace(importance, low=importance.low and max(importance.low, 0.0)) for importance in found]


def correlated_sets(
    problem: Problem, encoders: PipelineSpec, ranked: Sequence[str]
) -> list[tuple[list[str], float]]:
    """Sets of top-ranked columns that are linked by strong rank correlations, each with its strongest correlation."""
    position = {column.name: at for at, column in enumerate(problem.features.columns)}
    names = list(ranked[:MAX_COMPARED])
    features = problem.features.select([position[name] for name in names])
    design = make_design(replace(problem, features=features), encoders, 5000)
    rows, sources = len(design.values), design.sources
    if len(set(sources)) < 2 or rows < 5:
        return []
    strengths = np.zeros((len(names), len(names)))
    by_feature = np.abs(np.corrcoef(pd.DataFrame(design.values).rank(), rowvar=False))
    np.maximum.at(strengths, (sources[:, None], sources), by_feature)
    np.fill_diagonal(strengths, 0)
    by_chance = math.tanh(ndtri(1 - 0.05 / len(sources) ** 2) / math.sqrt(rows - 3))
    _, labels = connected_components(strengths >= max(STRONG_CORRELATION, by_chance))
    sets = [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]
    return [([names[at] for at in linked], float(strengths[linked].max())) for linked in sets]


def _measure(
    cache: FoldCache, encoders: PipelineSpec, method: str, params: Params, rows: np.ndarray, deadline: float
) -> Iterator[np.ndarray]:
    problem, whole = cache.problem.take(rows), len(rows) == len(cache.problem.y)
    if not whole and time.time() > deadline:
        return
    design, values = make_design(problem, encoders, MAX_ROWS), np.zeros(len(problem.features.columns))
    if design.names and np.ptp(design.targets.y):
        by_column: dict[str, Callable[[], Sequence[float]]] = {
            "forest": lambda: _impurity(design, cache.seed, params, whole),
            "coefficients": lambda: _contribution(design),
            "mutual_info": lambda: _information(design, cache.seed),
        }
        values[np.unique(design.sources)] = by_column[method]()
    yield values


def _columns(design: Design) -> list[np.ndarray]:
    """Each column's features."""
    return np.split(np.arange(len(design.sources)), np.flatnonzero(np.diff(design.sources)) + 1)


def _impurity(design: Design, seed: int, params: Params, whole: bool) -> list[float]:
    """A random forest's mean decrease in impurity. The jackknife's forests are smaller."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    trees = int(np.clip(TREE_ROWS / len(design.values), *TREES)) // (1 if whole else 4)
    forest = (RandomForestClassifier if design.classes else RandomForestRegressor)(trees, random_state=seed)
    forest.set_params(**params).fit(design.values, design.targets.y, sample_weight=design.targets.weight)
    importances = forest.feature_importances_
    return [importances[features].sum() for features in _columns(design)]


def _contribution(design: Design) -> list[float]:
    """The spread of each column's term in a linear model: for a number, the size of its coefficient."""
    from automl_bench.selection.linear import coefficients

    weights = coefficients(design)
    return [math.sqrt(np.square(design.values[:, at] @ weights[at]).mean()) for at in _columns(design)]


def _information(design: Design, seed: int) -> list[float]:
    """Mutual information in nats. A column with few values counts as discrete; a date or text by its best part."""
    from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

    estimate = mutual_info_classif if design.classes else mutual_info_regression
    found = []
    for features in _columns(design):
        values = design.values[:, features]
        levels, codes = np.unique(values, axis=0, return_inverse=True)
        dummies = ((levels == levels.min(axis=0)) | (levels == levels.max(axis=0))).all()
        if discrete := bool(dummies or len(levels) <= math.sqrt(len(values)) / 2):
            values = codes.reshape(-1, 1)
        labels = design.targets.y if design.classes else values[:, 0] if discrete else None
        # The estimate compares rows that share a label, so it needs some that do.
        all_distinct = labels is not None and len(np.unique(labels)) == len(labels)
        options = {"discrete_features": discrete, "random_state": seed}
        found.append(0.0 if all_distinct else estimate(values, design.targets.y, **options).max())
    return found
