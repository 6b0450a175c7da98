"""Turning scores into probabilities that can be believed: Platt (1999), or one temperature for many classes."""

from typing import NamedTuple

import numpy as np

FLOOR = 1e-6  # no class is taken as impossible
MAX_CELLS = 200_000  # a sample of this many scores is plenty for two parameters
SLOPES = (1e-3, 1e3)  # positive, so the order of the scores is kept


def logits(probability: np.ndarray) -> np.ndarray:
    logs = np.log(probability + FLOOR)
    return logs - np.log(1 - probability + FLOOR) if probability.ndim == 1 else logs


def probabilities(scores: np.ndarray) -> np.ndarray:
    if scores.ndim == 1:
        return 1 / (1 + np.exp(-scores.clip(-60, 60)))
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def as_scores(output: np.ndarray, gives_scores: bool) -> np.ndarray:
    """A model's output as a calibrator takes it: decision scores as they are, and probabilities as logits."""
    return output if gives_scores else logits(output.astype(float))


def true_class_probability(probability: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The probability that was given to each row's true class."""
    if probability.ndim == 1:
        return np.where(y == 1, probability, 1 - probability)
    return probability[np.arange(len(y)), y]


class Calibrator(NamedTuple):
    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return probabilities(self.slope * scores + self.intercept)


def fit_calibrator(scores: np.ndarray, y: np.ndarray, weight: np.ndarray | None = None) -> Calibrator:
    """Minimise log loss by damped Newton steps. Slightly smoothed labels keep separable classes finite.

    A search calls this at every checkpoint, where SciPy's optimisers are too slow: see docs/benchmarks.md.
    """
    every = slice(None, None, 1 + scores.size // MAX_CELLS)
    scores, y = scores[every].astype(float), y[every]
    weight = np.ones(len(y)) if weight is None else weight[every]
    weight, smoothing = weight / (weight.sum() or 1), 1 / (len(y) + 2)
    if scores.ndim == 1:
        return _platt(scores, y + (1 - 2 * y) * smoothing, weight)
    wanted = weight @ ((1 - smoothing) * scores[np.arange(len(y)), y] + smoothing * scores.mean(axis=1))
    slope = 1.0
    for _ in range(20):
        weighted = probabilities(slope * scores) * scores
        mean = weighted.sum(axis=1)
        curvature = weight @ (np.einsum("ij,ij->i", weighted, scores) - mean**2) + 1e-12
        change = np.clip((wanted - weight @ mean) / curvature, -slope / 2, slope)
        slope = float(np.clip(slope + change, *SLOPES))
        if abs(change) < 0.02 * slope:
            break
    return Calibrator(slope)


def _platt(scores: np.ndarray, target: np.ndarray, weight: np.ndarray) -> Calibrator:
    centre = weight @ scores
    centred = scores - centre
    spread = np.sqrt(weight @ centred**2)
    rate = np.clip(weight @ target, FLOOR, 1 - FLOOR)
    slope, offset = 1 / max(spread, 0.5), np.log(rate / (1 - rate))
    for _ in range(30):
        fitted = probabilities(slope * centred + offset)
        error, curve = weight * (target - fitted), weight * fitted * (1 - fitted)
        a, b, c = curve @ centred**2 + 1e-9, curve @ centred, curve.sum() + 1e-9
        change = (c * (error @ centred) - b * error.sum()) / (a * c - b * b)
        change = np.clip(slope + np.clip(change, -slope * 0.75, slope), *SLOPES) - slope
        shift = np.clip((error.sum() - b * change) / c, -2, 2)
        slope, offset = slope + change, offset + shift
        if abs(change) * spread + abs(shift) < 0.02:
            break
    return Calibrator(float(slope), float(offset - slope * centre))
