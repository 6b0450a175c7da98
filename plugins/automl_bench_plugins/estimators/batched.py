"""Boosters that cannot pause after one round. They train a batch of rounds ahead, and step through it."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np

from automl_bench_plugins.estimators.supervised import Stepwise

FIRST_BATCH_CELLS = 3e6  # rounds times cells; on a small table each batch's overhead is what costs
GROWTH = 0.4


def batches(
    train_to: Callable[[int], Sequence[float | None]], cells: int, steps: int | None, seconds: float | None
) -> Iterator[float | None]:
    """Each round's loss, from a function that trains up to a total and returns the new rounds' losses."""
    least = int(np.clip(FIRST_BATCH_CELLS / cells, 4, 40))
    done, size, deadline = 0, steps or least, time.perf_counter() + (seconds or math.inf)
    while True:
        start = time.perf_counter()
        yield from train_to(done + size)
        now, done = time.perf_counter(), done + size
        in_time = 0.8 * (deadline - now) * size / (now - start + 1e-9)  # a batch that ends late is wasted
        if in_time < 2:
            return
        size = int(min(max(least, GROWTH * done), in_time))


class HistogramBoosting(Stepwise):
    """scikit-learn's `HistGradientBoostingClassifier` or `HistGradientBoostingRegressor`."""

    length = "max_iter"

    def __init__(
        self,
        regression: bool = False,
        max_iter: int = 100,
        learning_rate: float = 0.1,
        max_leaf_nodes: int = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        class_weight: Any = None,
        categorical_features: Sequence[int] | None = None,
        random_state: int | None = None,
        seconds: float | None = None,
    ) -> None:
        self.regression = regression
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.seconds = seconds

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        kind = HistGradientBoostingRegressor if self.regression else HistGradientBoostingClassifier
        self.booster_ = kind(early_stopping=False, warm_start=True)
        known = self.booster_.get_params()
        self.booster_.set_params(
            **{name: value for name, value in self.get_params().items() if name in known}
        )
        X = np.where(np.isnan(X).all(axis=0), 0, X)  # a column of nothing but gaps cannot be binned

        def train_to(total: int) -> list[None]:
            before = len(getattr(self.booster_, "_predictors", ()))
            self.booster_.set_params(max_iter=total).fit(X, y, sample_weight=weight)
            return [None] * (total - before)

        return batches(train_to, X.size * len(getattr(self, "classes_", [0])), steps, self.seconds)

    def _output(self, X: np.ndarray) -> np.ndarray:
        booster = copy(self.booster_)
        booster._predictors = booster._predictors[: self.step_]  # `staged_predict` would redo every stage
        return booster.predict(X) if self.regression else booster.predict_proba(X)


class CatBoost(Stepwise):
    """CatBoost. Its target statistics leak when training is continued, so it splits categories by level."""

    length = "iterations"

    def __init__(
        self,
        regression: bool = False,
        iterations: int = 500,
        learning_rate: float = 0.08,
        depth: int = 6,
        l2_leaf_reg: float = 3.0,
        random_strength: float = 1.0,
        rsm: float = 1.0,
        border_count: int = 128,
        grow_policy: str = "SymmetricTree",
        class_weight: Any = None,
        categories: Sequence[int] = (),
        thread_count: int = 1,
        random_state: int = 0,
        seconds: float | None = None,
    ) -> None:
        self.regression = regression
        self.iterations = iterations
        self.learning_rate = learning_rate
        self.depth = depth
        self.l2_leaf_reg = l2_leaf_reg
        self.random_strength = random_strength
        self.rsm = rsm
        self.border_count = border_count
        self.grow_policy = grow_policy
        self.class_weight = class_weight
        self.categories = categories
        self.thread_count = thread_count
        self.random_state = random_state
        self.seconds = seconds

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        import catboost
        from sklearn.utils.class_weight import compute_sample_weight

        if self.class_weight:
            weight = compute_sample_weight(self.class_weight, y) * (1 if weight is None else weight)
        loss = "RMSE" if self.regression else "Logloss" if len(self.classes_) == 2 else "MultiClass"
        names = (
            "learning_rate",
            "depth",
            "l2_leaf_reg",
            "random_strength",
            "rsm",
            "border_count",
            "grow_policy",
        )
        params = {name: getattr(self, name) for name in (*names, "thread_count")}
        params |= {"loss_function": loss, "one_hot_max_size": 255, "leaf_estimation_iterations": 1}
        params |= {"allow_writing_files": False, "logging_level": "Silent", "allow_const_label": True}
        pool = self._pool(X, label=y, weight=weight)
        self.booster_: Any = None

        def train_to(total: int) -> list[float]:
            done = self.booster_.tree_count_ if self.booster_ else 0
            more = catboost.CatBoost(
                params | {"iterations": total - done, "random_seed": self.random_state + done}
            )
            self.booster_ = more.fit(pool, init_model=self.booster_)
            return more.get_evals_result()["learn"][loss][-(total - done) :]

        return batches(train_to, X.size * len(getattr(self, "classes_", [0])) // 4 + 1, steps, self.seconds)

    def _pool(self, X: np.ndarray, **labels: Any) -> Any:
        import catboost
        import pandas as pd

        frame = pd.DataFrame(X.astype(np.float32))
        for at in self.categories:
            frame[at] = np.nan_to_num(X[:, at], nan=-1).astype(np.int16)
        return catboost.Pool(
            frame, cat_features=list(self.categories), thread_count=self.thread_count, **labels
        )

    def _output(self, X: np.ndarray) -> np.ndarray:
        kind = "RawFormulaVal" if self.regression else "Probability"
        return self.booster_.predict(
            self._pool(X), kind, ntree_end=self.step_, thread_count=self.thread_count
        )
