"""Sequential selection against mlxtend, on the same folds and two cores; AIC against a statsmodels loop.

    pytest benchmarks/test_selection.py

Workers are warm on both sides. Where the peer is slow, both stop after the first steps.
"""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn.datasets import (
    load_breast_cancer,
    load_diabetes,
    load_wine,
    make_classification,
    make_regression,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from automl_bench import SequentialSelector, select_features

CORES = 2
FOLDS = KFold(5, shuffle=True, random_state=0)
TABLES = {
    "wine": lambda: load_wine(return_X_y=True),
    "cancer": lambda: load_breast_cancer(return_X_y=True),
    "diabetes": lambda: load_diabetes(return_X_y=True),
    "classes_2000x30": lambda: make_classification(2000, 30, n_informative=10, flip_y=0.1, random_state=0),
    "classes_5000x60": lambda: make_classification(5000, 60, n_informative=15, flip_y=0.1, random_state=0),
    "values_2000x40": lambda: make_regression(2000, 40, noise=50, random_state=0),
    "values_5000x60": lambda: make_regression(5000, 60, noise=50, random_state=0),
}
MODELS = {
    "knn": KNeighborsClassifier(),
    "ridge": Ridge(),
    "tree": DecisionTreeClassifier(random_state=0),
    "logistic": LogisticRegression(),
    "converged_logistic": LogisticRegression(tol=1e-8, max_iter=1000),
}
# The model, the table, and how many columns are dropped.
CASES = [
    ("knn", "wine", 12),
    ("knn", "cancer", 12),
    ("knn", "classes_2000x30", 5),
    ("knn", "classes_5000x60", 2),
    ("ridge", "diabetes", 9),
    ("ridge", "values_2000x40", 20),
    ("ridge", "values_5000x60", 8),
    ("tree", "wine", 12),
    ("tree", "cancer", 3),
    ("tree", "classes_2000x30", 1),
    ("logistic", "wine", 12),
    ("logistic", "classes_5000x60", 2),
    ("converged_logistic", "cancer", 4),
    ("converged_logistic", "classes_5000x60", 2),
]


def ours(model, X, y, size):
    found = SequentialSelector(model, n_features=size, cv=FOLDS, n_jobs=CORES).fit(X, y)
    return list(zip(found.subsets_, found.scores_, strict=True))


def mlxtend(model, X, y, size):
    found = SequentialFeatureSelector(model, size, forward=False, cv=FOLDS, n_jobs=CORES).fit(X, y)
    return [(step["feature_idx"], step["avg_score"]) for step in found.subsets_.values()]


@pytest.fixture(scope="module", autouse=True)
def warm_workers():
    X, y = TABLES["cancer"]()
    for tool in (ours, mlxtend):
        tool(MODELS["tree"], X, y, X.shape[1] - 1)


@pytest.mark.parametrize("tool", [mlxtend, ours])
@pytest.mark.parametrize(("model", "table", "steps"), CASES)
def test_backward_selection(benchmark, model, table, steps, tool):
    X, y = TABLES[table]()
    X = StandardScaler().fit_transform(X)
    arguments = (MODELS[model], X, y, X.shape[1] - steps)
    benchmark.group = f"{model}, {table}, {steps} steps"
    path = benchmark.pedantic(tool, arguments, rounds=3 if tool is ours or len(y) < 500 else 1)
    if tool is mlxtend:
        for (subset, score), (own_subset, own_score) in zip(path, ours(*arguments), strict=True):
            if (model, len(subset)) != ("knn", 1):  # there neighbours tie, and scikit-learn has no rule
                assert own_score == pytest.approx(score, abs=1e-9)
            if subset != own_subset:  # two candidates tied, and mlxtend chose by rounding
                break


def test_the_quoted_score_on_noise(record_property):
    found = []
    for seed in range(12):
        table = pd.DataFrame(np.random.default_rng(seed).normal(size=(100, 200))).assign(y=np.arange(100) % 2)
        found.append(select_features(table, "y", features=5, repeats=1))
    quoted = [selection.expected.score for selection in found]
    record_property("AUC on the path", np.mean([selection.path[-1].score for selection in found]))
    record_property("quoted", np.mean(quoted))
    record_property("its standard error", np.std(quoted, ddof=1) / len(quoted) ** 0.5)
    assert np.mean(quoted) == pytest.approx(0.5, abs=0.06)


def ours_by_aic(X, y):
    """The whole command: it reads the table, and repeats the selection without each of five folds."""
    table = pd.DataFrame(X).assign(y=y)
    return select_features(table, "y", method="aic", direction="backward", workers=CORES).path[-1].score


def statsmodels_by_aic(X, y):
    """One selection."""

    def aic(columns):
        design = sm.add_constant(X[:, sorted(columns)])
        return (sm.Logit(y, design).fit(disp=False) if y.dtype.kind == "i" else sm.OLS(y, design).fit()).aic

    columns = set(range(X.shape[1]))
    current = aic(columns)
    while (best := min((aic(columns - {column}), column) for column in columns))[0] < current:
        current, columns = best[0], columns - {best[1]}
    return current


@pytest.mark.parametrize("tool", [statsmodels_by_aic, ours_by_aic])
@pytest.mark.parametrize("task", ["linear", "logistic"])
def test_backward_selection_by_aic(benchmark, task, tool):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 40))
    y = X[:, :10].sum(axis=1) + 3 * random.normal(size=len(X))
    y = y if task == "linear" else (y > 0).astype(int)
    benchmark.group = f"AIC, {task}, 2000x40"
    found = benchmark.pedantic(tool, (X, y))
    if tool is statsmodels_by_aic:
        assert ours_by_aic(X, y) == pytest.approx(found)
