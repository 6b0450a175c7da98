"""CatBoost, a batch of rounds at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from automl_bench_plugins.estimators.batches import batches
from automl_bench_plugins.estimators.supervised import Stepwise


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

    def _main_name(self, name: str) -> str:
        import catboost

        catboost.core._process_synonyms_groups(params := {name: 0})  # renames the key
        return next(iter(params))

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        import catboost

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
