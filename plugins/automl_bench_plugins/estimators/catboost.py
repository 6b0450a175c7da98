"""CatBoost, a batch of rounds at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from automl_bench_plugins.estimators.batches import batches
from automl_bench_plugins.estimators.supervised import Stepwise


@dataclass(eq=False, repr=False)
class CatBoost(Stepwise):
    """Categories are one-hot encoded, because CatBoost's target statistics leak when training is continued."""

    steps_parameter = "iterations"

    regression: bool = False
    absolute: bool = False  # the loss of a regression, which is otherwise squared
    iterations: int = 500
    learning_rate: float = 0.08
    depth: int = 6
    l2_leaf_reg: float = 3.0
    random_strength: float = 1.0
    rsm: float = 1.0
    border_count: int = 128
    grow_policy: str = "SymmetricTree"
    class_weight: Any = None
    categories: Sequence[int] = ()
    thread_count: int = 1
    random_state: int = 0
    seconds: float | None = None

    def _main_name(self, name: str) -> str:
        import catboost

        catboost.core._process_synonyms_groups(params := {name: 0})  # renames the key
        return next(iter(params))

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        import catboost

        if self.regression:
            loss = "MAE" if self.absolute else "RMSE"
        else:
            loss = "Logloss" if len(self.classes_) == 2 else "MultiClass"
        handled_here = {
            "regression",
            "absolute",
            "iterations",
            "class_weight",
            "categories",
            "random_state",
            "seconds",
        }
        params = {name: value for name, value in self.get_params().items() if name not in handled_here}
        params |= {"loss_function": loss, "one_hot_max_size": 255, "leaf_estimation_iterations": 1}
        params |= {"allow_writing_files": False, "logging_level": "Silent", "allow_const_label": True}
        pool = self._pool(X, label=y, weight=weight)
        self.booster_: Any = None

        def train_to(total: int) -> list[float]:
            done = self.booster_.tree_count_ if self.booster_ else 0
            batch = {"iterations": total - done, "random_seed": self.random_state + done}
            self.booster_ = catboost.CatBoost(params | batch).fit(pool, init_model=self.booster_)
            return self.booster_.get_evals_result()["learn"][loss][-(total - done) :]

        return batches(train_to, X.size * len(getattr(self, "classes_", [0])) // 4 + 1, steps, self.seconds)

    def _pool(self, X: np.ndarray, **labels: Any) -> Any:
        import catboost
        import pandas as pd

        frame, categories = pd.DataFrame(X.astype(np.float32)), list(self.categories)
        for column in categories:
            frame[column] = np.nan_to_num(X[:, column], nan=-1).astype(np.int16)
        return catboost.Pool(frame, cat_features=categories, thread_count=self.thread_count, **labels)

    def _output(self, X: np.ndarray) -> np.ndarray:
        pool, kind = self._pool(X), "RawFormulaVal" if self.regression else "Probability"
        trees = min(self.step_, self.booster_.tree_count_)  # a refit may run out of time before its step
        return self.booster_.predict(pool, kind, ntree_end=trees, thread_count=self.thread_count)
