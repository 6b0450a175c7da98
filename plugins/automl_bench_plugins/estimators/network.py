"""A feed-forward network tuned for tables and for one CPU core.

Numbers also enter as piecewise-linear bins (Gorishniy et al. 2022), weight matrices take orthogonalised
momentum steps (Muon; Jordan et al. 2024), and predictions come from a running average of the weights.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import softmax

from automl_bench_plugins.estimators.supervised import Snapshotting

MOST_BIN_FEATURES = 256
BATCHES_PER_STEP = 8
MOMENTUM = 0.9
BLOCK_ROWS = 2048
Layers = list[np.ndarray]  # a weight matrix and a bias for each layer, in turn


class TabularNetwork(Snapshotting):
    length = "n_steps"
    weights_: Layers  # the running average

    def __init__(
        self,
        regression: bool = False,
        width: int = 128,
        depth: int = 2,
        bins: int = 16,
        learning_rate: float = 0.035,
        weight_decay: float = 0.04,
        dropout: float = 0.1,
        batch_size: int = 256,
        n_steps: int = 50,
        random_state: int = 0,
    ) -> None:
        self.regression = regression
        self.width = width
        self.depth = depth
        self.bins = bins
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.batch_size = batch_size
        self.n_steps = n_steps
        self.random_state = random_state

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        random = np.random.default_rng(self.random_state)
        self._fit_bins(X)
        outputs = 1 if self.regression else len(self.classes_)
        sizes = [X.shape[1] + len(self.bin_columns_), *[self.width] * self.depth, outputs]
        layers: Layers = []
        for inputs, units in itertools.pairwise(sizes):
            layers += [
                random.standard_normal((inputs, units), np.float32) / math.sqrt(inputs),
                np.zeros(units, np.float32),
            ]
        layers[-2] *= 0
        layers[-1] += y.mean() if self.regression else np.log(np.bincount(y) / len(y))
        self.weights_ = [own.copy() for own in layers]
        optimizer = _Optimizer(layers, self.learning_rate, self.weight_decay)
        size = min(self.batch_size, len(X))
        # One table of dropout masks, read from a random row on: drawing new ones would cost more than the layer.
        masks = (random.random((4 * size, self.width)) >= self.dropout) / np.float32(1 - self.dropout)
        total = 0.0
        for done, rows in enumerate(_batches(len(X), size, random), 1):
            starts = random.integers(3 * size, size=self.depth)
            gates = [masks[start : start + size] for start in starts]
            share = np.float32(1 / size) if weight is None else (weight[rows, None] / size).astype(np.float32)
            loss, gradients = self._gradients(layers, self._inputs(X[rows]), y[rows], share, gates)
            optimizer.step(gradients)
            total += loss / BATCHES_PER_STEP
            if done % 2 == 0:
                for mean, own in zip(self.weights_, layers, strict=True):
                    mean += (own - mean) * np.float32(12 / (done + 10))  # mostly the last sixth of training
            if done % BATCHES_PER_STEP == 0:
                yield total
                total = 0.0

    def _gradients(
        self, layers: Layers, X: np.ndarray, y: np.ndarray, share: Any, masks: Layers
    ) -> tuple[float, Layers]:
        activations, gates = [X], []
        for at, mask in enumerate(masks):
            hidden = activations[-1] @ layers[2 * at] + layers[2 * at + 1]
            gates.append(mask * (hidden > 0))
            activations.append(np.multiply(hidden, gates[-1], out=hidden))
        error = activations[-1] @ layers[-2] + layers[-1]
        if self.regression:
            error[:, 0] -= y
            loss = np.square(error).mean()
        else:
            error, truth = softmax(error, axis=1), (np.arange(len(y)), y)
            loss = -np.log(error[truth] + 1e-7).mean()
            error[truth] -= 1
            error[np.abs(error) < 1e-12] = 0  # subnormal numbers are very slow
        error *= share
        gradients: Layers = []
        for at in reversed(range(len(activations))):
            gradients = [activations[at].T @ error, error.sum(axis=0), *gradients]
            if at:
                error = error @ layers[2 * at].T * gates[at - 1]
        return float(loss), gradients

    def _fit_bins(self, X: np.ndarray) -> None:
        count = min(self.bins, MOST_BIN_FEATURES // X.shape[1])
        quantiles = np.quantile(X[:: 1 + len(X) // 5000], np.linspace(0, 1, count + 1), axis=0).T
        edges = [np.unique(own.astype(np.float32)) for own in quantiles]
        bins = [
            (at, *pair) for at, own in enumerate(edges) if len(own) > 3 for pair in itertools.pairwise(own)
        ]
        columns, lows, highs = np.array(bins, np.float32).reshape(-1, 3).T
        self.bin_columns_, self.bin_middles_, self.bin_widths_ = (
            columns.astype(int),
            (lows + highs) / 2,
            highs - lows,
        )

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        X = X.astype(np.float32, copy=False)
        if not len(self.bin_columns_):
            return X
        return np.hstack(
            [X, ((X[:, self.bin_columns_] - self.bin_middles_) / self.bin_widths_).clip(-0.5, 0.5)]
        )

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
        self.momenta = [np.zeros_like(own) for own in layers]
        self.squares = [np.zeros_like(own) for own in layers]

    def step(self, gradients: Layers) -> None:
        self.done += 1
        for at, (own, gradient, momentum, square) in enumerate(
            zip(self.layers, gradients, self.momenta, self.squares, strict=True)
        ):
            momentum *= MOMENTUM
            momentum += gradient + 1e-20  # never subnormal
            if own.ndim == 2:
                own *= 1 - self.rate * self.decay
            if own.ndim == 2 and at < len(self.layers) - 2:
                own -= (
                    self.rate
                    * max(1, own.shape[1] / own.shape[0]) ** 0.5
                    * _orthogonalised(gradient + MOMENTUM * momentum)
                )
            else:
                square += (gradient * gradient + 1e-16 - square) * max(0.02, 1 / self.done)
                own -= self.rate * 0.15 * (1 - MOMENTUM) * momentum / np.sqrt(square)


def _orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """Push the singular values towards 1 with a few Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(3):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


def _batches(rows: int, size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from random.permutation(rows)[: rows // size * size].reshape(-1, size)
