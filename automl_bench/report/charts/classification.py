"""Where a classifier goes wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from automl_bench.data.problem import Label
from automl_bench.evaluation.scoring import decide
from automl_bench.report.charts.chart import (
    HEIGHT,
    Chart,
    Trace,
    axis,
    grid,
    guide,
    line,
    named_axis,
    ring,
    rounded,
    rows_axis,
    rows_height,
)
from automl_bench.report.charts.palette import DISTINCT, shades
from automl_bench.report.charts.predicted import MOST_SORTED, Predicted

MOST_CLASSES = 20
MOST_CURVES = 6
CURVE_POINTS = 150
CALIBRATION_BINS = 10
UNIT = {"range": [-0.03, 1.03], "dtick": 0.25, "tickformat": ".0%"}


@dataclass(frozen=True)
class Sweep:
    """The weight of positives and of negatives at or above each threshold, from the highest down."""

    thresholds: np.ndarray
    hits: np.ndarray
    false_alarms: np.ndarray

    @classmethod
    def of(cls, positive: np.ndarray, probability: np.ndarray, weight: np.ndarray) -> "Sweep":
        negated, level = np.unique(-probability, return_inverse=True)
        return cls(
            -negated, *(np.bincount(level, weight * values).cumsum() for values in (positive, ~positive))
        )

    def corners(self) -> np.ndarray:
        """Enough positions to draw the curves, evenly spread along the ROC curve."""
        length = self.hits / self.hits[-1] + self.false_alarms / self.false_alarms[-1]
        return np.unique(
            np.r_[np.searchsorted(length, np.linspace(0, 2, CURVE_POINTS)[:-1]), len(length) - 1]
        )


def classification_charts(
    rows: Predicted,
    classes: Sequence[Label],
    colour: str,
    threshold: float,
    costs: tuple[float, float] | None,
) -> list[Chart]:
    sample, binary = rows.sample(MOST_SORTED), len(classes) == 2
    commonest = np.argsort(-np.bincount(rows.y, minlength=len(classes)), kind="stable")
    curves = {}
    for place, label in enumerate([1] if binary else sorted(commonest[:MOST_CURVES])):
        chance = sample.prediction if binary else sample.prediction[:, label]
        sweep = Sweep.of(sample.y == label, chance, sample.weight)
        if sweep.hits[-1] and sweep.false_alarms[-1]:
            curves[("", colour) if binary else (str(classes[label]), DISTINCT[place])] = sweep
    charts = [_confusion(rows, classes, np.sort(commonest[:MOST_CLASSES]), threshold, colour)]
    charts.append(_calibration(sample, colour))
    if curves:
        charts += [_roc(curves, binary), _precision_recall(curves, binary)]
    return [*charts, _cost(sample, threshold, costs, colour)] if binary else charts


def _confusion(
    rows: Predicted, classes: Sequence[Label], shown: np.ndarray, threshold: float, colour: str
) -> Chart:
    names = [classes[label] for label in shown] + ["(others)"] * (len(shown) < len(classes))
    place, size = np.full(len(classes), len(shown)), len(names)
    place[shown] = np.arange(len(shown))
    cells = place[rows.y] * size + place[decide(rows.prediction, threshold)]
    counts = np.bincount(cells, minlength=size * size).reshape(size, size)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    texts = [
        [
            f"{count:,}<br>{share:.0%}" if size <= 4 else f"{count:,}" if count else ""
            for count, share in zip(*row, strict=True)
        ]
        for row in zip(counts, shares, strict=True)
    ]
    cut = f", at a threshold of {threshold:.3g}" if len(classes) == 2 else ""
    return Chart(
        "confusion",
        "Confusion matrix",
        f"Each line shows where the rows of one class ended up{cut}, so everything off the diagonal is a mistake.",
        [grid(shares, shades(colour), 0, 1, texts)],
        named_axis("Predicted", names),
        rows_axis("Actual", names),
        max(HEIGHT, rows_height(size + 2)),
        wide=size > 10,
        least_width=36 * size + 100,
    )


def _roc(curves: dict[tuple[str, str], Sweep], binary: bool) -> Chart:
    traces = [guide([0, 1], [0, 1])]
    for (name, colour), sweep in curves.items():
        x, y = (np.r_[0, values[sweep.corners()] / values[-1]] for values in (sweep.false_alarms, sweep.hits))
        traces.append(line(rounded(x, 3), rounded(y, 3), colour, name))
    return Chart(
        "roc",
        "ROC curve",
        f"{_each(binary)} bends further towards the top left the better it ranks, and guessing is the dotted line.",
        traces,
        axis("False positive rate", **UNIT),
        axis("True positive rate (recall)", **UNIT),
    )


def _precision_recall(curves: dict[tuple[str, str], Sweep], binary: bool) -> Chart:
    traces: list[Trace] = []
    for (name, colour), sweep in curves.items():
        hits, false_alarms = sweep.hits[sweep.corners()], sweep.false_alarms[sweep.corners()]
        precision = hits / (hits + false_alarms)
        traces += [guide([0, 1], [precision[-1].item()] * 2)] * binary
        traces.append(
            line(
                rounded(np.r_[0, hits / hits[-1]], 3),
                rounded(np.r_[precision[0], precision], 3),
                colour,
                name,
            )
        )
    return Chart(
        "precision_recall",
        "Precision and recall",
        f"{_each(binary)} shows how many of the flagged rows are right as it is asked to find more of them.",
        traces,
        axis("Recall (share found)", **UNIT),
        axis("Precision (share right)", **UNIT),
    )


def _calibration(rows: Predicted, colour: str) -> Chart:
    """With several classes, of the probability given to the predicted one."""
    if rows.prediction.ndim == 1:
        claimed, happened, outcome = rows.prediction, rows.y == 1, "Share that were positive"
    else:
        claimed, happened = rows.prediction.max(axis=1), rows.prediction.argmax(axis=1) == rows.y
        outcome = "Share that were right"
    bins = min(CALIBRATION_BINS, 2 + len(claimed) // 30)
    edges = np.quantile(claimed, np.linspace(0, 1, bins + 1)[1:-1])
    group = np.unique(np.searchsorted(edges, claimed), return_inverse=True)[1]
    x, y = (
        rounded(np.bincount(group, values * rows.weight) / np.bincount(group, rows.weight), 3)
        for values in (claimed, happened)
    )
    return Chart(
        "calibration",
        "Calibrator",
        "On the dotted line the probabilities can be taken at face value: of rows given 70%, 70% come true.",
        [guide([0, 1], [0, 1]), line(x, y, colour) | {"mode": "lines+markers"}],
        axis("Predicted probability", **UNIT),
        axis(outcome, **UNIT),
    )


def _cost(rows: Predicted, threshold: float, costs: tuple[float, float] | None, colour: str) -> Chart:
    sweep = Sweep.of(rows.y == 1, rows.prediction, rows.weight)
    cuts = np.union1d(np.linspace(0, 1, 101), [threshold, *np.geomspace(1e-3, 0.05, 20)])
    flagged = np.searchsorted(-sweep.thresholds, -cuts)  # how many of the sweep's thresholds are above a cut
    false_alarm, miss = costs or (1, 1)
    total = false_alarm * np.r_[0, sweep.false_alarms] + miss * (sweep.hits[-1] - np.r_[0, sweep.hits])
    cost = total[flagged] / rows.weight.sum()
    prices = f"a false positive costs {false_alarm:g} and a false negative {miss:g}"
    return Chart(
        "cost",
        "Cost against threshold",
        f"The cheapest threshold is at the lowest point, when {prices}{'' if costs else ' (set yours with --costs)'}.",
        [
            line(rounded(cuts), rounded(cost), colour),
            ring(threshold, float(cost[cuts == threshold][0]), colour, "threshold in use"),
        ],
        axis("Probability threshold", range=[-0.03, 1.03]),
        axis("Mean cost per row", rangemode="tozero"),
        wide=True,
    )


def _each(binary: bool) -> str:
    return "The model's curve" if binary else "The curve of each common class, against the rest,"
