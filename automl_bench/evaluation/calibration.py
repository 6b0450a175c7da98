"""Turning scores into probabilities that can be believed: Platt (1999), or one temperature for many classes."""

from dataclasses import dataclass

import numpy as np

FLOOR = 1e-6  # no class is taken as impossible
MOST_CELLS = 200_000  # two numbers need no more evidence than this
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
    """What a calibration takes."""
    return output if gives_scores else logits(output.astype(float))


def chance_of_truth(probability: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The probability that was given to each row's true class."""
    return (
        np.where(y == 1, probability, 1 - probability)
        if probability.ndim == 1
        else probability[np.arange(len(y)), y]
    )


@dataclass(frozen=True)
class Calibration:
    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return probabilities(self.slope * scores + self.intercept)


def fit_calibration(scores: np.ndarray, y: np.ndarray, weight: np.ndarray | None = None) -> Calibration:
    """Minimise log loss by damped Newton steps. Slightly soft targets keep separable classes finite."""
    every = slice(None, None, 1 + scores.size // MOST_CELLS)
    scores, y = scores[every].astype(float), y[every]
    weight = np.ones(len(y)) if weight is None else weight[every]
    weight, doubt = weight / (weight.sum() or 1), 1 / (len(y) + 2)
    if scores.ndim == 1:
        return _platt(scores, y + (1 - 2 * y) * doubt, weight)
    wanted = weight @ ((1 - doubt) * scores[np.arange(len(y)), y] + doubt * scores.mean(axis=1))
    slope = 1.0
    for _ in range(20):
        weighted = probabilities(slope * scores) * scores
        mean = weighted.sum(axis=1)
        curvature = weight @ (np.einsum("ij,ij->i", weighted, scores) - mean**2) + 1e-12
        change = np.clip((wanted - weight @ mean) / curvature, -slope / 2, slope)
        slope = float(np.clip(slope + change, *SLOPES))
        if abs(change) < 0.02 * slope:
            break
    return Calibration(slope)


def _platt(scores: np.ndarray, target: np.ndarray, weight: np.ndarray) -> Calibration:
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
    return Calibration(float(slope), float(offset - slope * centre))
