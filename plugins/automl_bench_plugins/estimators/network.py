"""A feed-forward network tuned for tables and for one CPU core.

Numbers also enter as piecewise-linear bins (Gorishniy et al. 2022), weight matrices take orthogonalised
momentum steps (Muon; Jordan et al. 2024), and predictions come from a running average of the weights.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from automl_bench_plugins.estimators.supervised import Stepwise

MAX_BIN_FEATURES = 256
BATCHES_PER_STEP = 8
MOMENTUM = 0.9
BLOCK_ROWS = 2048
Layers = list[np.ndarray]  # a weight matrix and a bias for each layer, in turn


@dataclass(eq=False, repr=False)
class TabularNetwork(Stepwise):
    steps_parameter = "n_steps"
    needs_snapshots = True

    regression: bool = False
    width: int = 128
    depth: int = 2
    bins: int = 16
    learning_rate: float = 0.035
    weight_decay: float = 0.04
    dropout: float = 0.1
    batch_size: int = 256
    n_steps: int = 50
    absolute: bool = False  # the loss of a regression, which is otherwise squared
    random_state: int = 0

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        rng = np.random.default_rng(self.random_state)
        self._fit_bins(X)
        outputs = 1 if self.regression else len(self.classes_)
        sizes = [X.shape[1] + len(self.bin_columns_), *[self.width] * self.depth, outputs]
        layers: Layers = []
        for inputs, units in itertools.pairwise(sizes):
            matrix = rng.standard_normal((inputs, units), np.float32) / math.sqrt(inputs)
            layers += [matrix, np.zeros(units, np.float32)]
        layers[-2] *= 0
        layers[-1] += y.mean() if self.regression else np.log(np.bincount(y) / len(y))
        self.weights_: Layers = [layer.copy() for layer in layers]  # the running average
        optimizer = _Optimizer(layers, self.learning_rate, self.weight_decay)
        size = min(self.batch_size, len(X))
        # Drawing dropout masks costs more than a layer does, so each batch takes a random slice of this table.
        masks = (rng.random((4 * size, self.width)) >= self.dropout) / np.float32(1 - self.dropout)
        total = 0.0
        for done, rows in enumerate(_batches(len(X), size, rng), 1):
            starts = rng.integers(3 * size, size=self.depth)
            batch_masks = [masks[start : start + size] for start in starts]
            row_weight = np.float32((1 if weight is None else weight[rows, None]) / size)
            loss, gradients = self._gradients(layers, self._inputs(X[rows]), y[rows], row_weight, batch_masks)
            optimizer.step(gradients)
            total += loss / BATCHES_PER_STEP
            if done % 2 == 0:  # the average gives most of its weight to the last sixth of training
                for mean, layer in zip(self.weights_, layers, strict=True):
                    mean += (layer - mean) * np.float32(12 / (done + 10))
            if done % BATCHES_PER_STEP == 0:
                yield total
                total = 0.0

    def _gradients(
        self, layers: Layers, X: np.ndarray, y: np.ndarray, row_weight: Any, masks: Layers
    ) -> tuple[float, Layers]:
        """Backpropagate one batch, with a dropout mask for each hidden layer. Also returns its mean loss."""
        activations, gates = [X], []
        for index, mask in enumerate(masks):
            hidden = activations[-1] @ layers[2 * index] + layers[2 * index + 1]
            gates.append(mask * (hidden > 0))
            activations.append(np.multiply(hidden, gates[-1], out=hidden))
        error = activations[-1] @ layers[-2] + layers[-1]
        if self.regression:
            error[:, 0] -= y
            loss = np.abs(error).mean() if self.absolute else np.square(error).mean()
            error = np.sign(error) if self.absolute else error
        else:
            error, true_class = softmax(error, axis=1), (np.arange(len(y)), y)
            loss = -np.log(error[true_class] + 1e-7).mean()
            error[true_class] -= 1
            error[np.abs(error) < 1e-12] = 0  # subnormal numbers are very slow
        error *= row_weight
        gradients: Layers = []
        for index in reversed(range(len(activations))):
            gradients = [activations[index].T @ error, error.sum(axis=0), *gradients]
            if index:
                error = error @ layers[2 * index].T * gates[index - 1]
        return float(loss), gradients

    def _fit_bins(self, X: np.ndarray) -> None:
        count = min(self.bins, MAX_BIN_FEATURES // X.shape[1])
        quantiles = np.quantile(X[:: 1 + len(X) // 5000], np.linspace(0, 1, count + 1), axis=0).T
        edges = [np.unique(values.astype(np.float32)) for values in quantiles]
        binned = [(column, cuts) for column, cuts in enumerate(edges) if len(cuts) > 3]
        bins = [(column, low, high) for column, cuts in binned for low, high in itertools.pairwise(cuts)]
        columns, lows, highs = np.array(bins, np.float32).reshape(-1, 3).T
        self.bin_columns_ = columns.astype(int)
        self.bin_middles_, self.bin_widths_ = (lows + highs) / 2, highs - lows

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        X = X.astype(np.float32, copy=False)
        if not len(self.bin_columns_):
            return X
        ramps = (X[:, self.bin_columns_] - self.bin_middles_) / self.bin_widths_
        return np.hstack([X, ramps.clip(-0.5, 0.5)])

    def _output(self, X: np.ndarray) -> np.ndarray:
        blocks = []
        for start in range(0, len(X), BLOCK_ROWS):
            hidden = self._inputs(X[start : start + BLOCK_ROWS])
            for matrix, bias in zip(self.weights_[:-2:2], self.weights_[1:-2:2], strict=True):
                hidden = hidden @ matrix
                hidden += bias
                np.maximum(hidden, 0, out=hidden)
            blocks.append(hidden @ self.weights_[-2] + self.weights_[-1])
        output = np.concatenate(blocks).astype(float)
        return output[:, 0] if self.regression else softmax(output, axis=1)


class _Optimizer:
    """Muon for the hidden layers' matrices, and Adam for the last layer and the biases."""

    def __init__(self, layers: Layers, rate: float, decay: float) -> None:
        self.layers, self.rate, self.decay, self.done = layers, rate, decay, 0
        self.momenta = [np.zeros_like(layer) for layer in layers]
        self.squares = [np.zeros_like(layer) for layer in layers]

    def step(self, gradients: Layers) -> None:
        self.done += 1
        states = zip(self.layers, gradients, self.momenta, self.squares, strict=True)
        for index, (layer, gradient, momentum, square) in enumerate(states):
            momentum *= MOMENTUM
            momentum += gradient + 1e-20  # the constant keeps it from becoming subnormal, which is slow
            if layer.ndim == 2:
                layer *= 1 - self.rate * self.decay
            if layer.ndim == 2 and index < len(self.layers) - 2:
                rate = self.rate * max(1, layer.shape[1] / layer.shape[0]) ** 0.5
                layer -= rate * _orthogonalised(gradient + MOMENTUM * momentum)
            else:
                square += (gradient * gradient + 1e-16 - square) * max(0.02, 1 / self.done)
                layer -= self.rate * 0.15 * (1 - MOMENTUM) * momentum / np.sqrt(square)


def _orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """Push the singular values towards 1 with a few Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(3):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


def _batches(rows: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from rng.permutation(rows)[: rows // size * size].reshape(-1, size)
