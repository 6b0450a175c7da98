"""scikit-learn's multi-layer perceptron, one epoch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from automl_bench_plugins.estimators.supervised import Stepwise


@dataclass(eq=False, repr=False)
class Perceptron(Stepwise):
    steps_parameter = "max_iter"
    needs_snapshots = True

    regression: bool = False
    width: int = 128
    depth: int = 2
    alpha: float = 1e-3
    learning_rate_init: float = 2e-3
    max_iter: int = 100
    random_state: int = 0

    @property
    def weights_(self) -> tuple:
        return self.network_.coefs_, self.network_.intercepts_

    @weights_.setter
    def weights_(self, weights: tuple) -> None:
        self.network_.coefs_, self.network_.intercepts_ = weights

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        self.network_ = (MLPRegressor if self.regression else MLPClassifier)(
            hidden_layer_sizes=[max(self.width >> layer, 8) for layer in range(self.depth)],
            alpha=self.alpha,
            learning_rate_init=self.learning_rate_init,
            random_state=np.random.RandomState(self.random_state),  # an int would shuffle every epoch alike
        )
        X, y = X.astype(np.float32), y.astype(np.float32) if self.regression else y
        classes = {} if self.regression else {"classes": np.arange(len(self.classes_))}
        while True:
            yield self.network_.partial_fit(X, y, sample_weight=weight, **classes).loss_

    def _output(self, X: np.ndarray) -> np.ndarray:
        X = X.astype(np.float32)
        return self.network_.predict(X) if self.regression else self.network_.predict_proba(X)
