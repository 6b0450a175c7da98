"""Where a classifier goes wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from automl_bench.data.problem import Label
from automl_bench.report.charts import draw
from automl_bench.report.charts.chart import HEIGHT, Chart, rounded
from automl_bench.report.charts.palette import DISTINCT, shades
from automl_bench.report.charts.predicted import MAX_SORTED_ROWS, Predicted

MAX_CLASSES = 20
MAX_CURVES = 6
CURVE_POINTS = 150
CALIBRATION_BINS = 10
PERCENT_AXIS = {"range": [-0.03, 1.03], "dtick": 0.25, "tickformat": ".0%"}


@dataclass(frozen=True)
class ThresholdCounts:
    """The weight of positives and of negatives at or above each threshold, from the highest down."""

    thresholds: np.ndarray
    true_positives: np.ndarray
    false_positives: np.ndarray

    @classmethod
    def of(cls, positive: np.ndarray, probability: np.ndarray, weight: np.ndarray) -> "ThresholdCounts":
        negated, level = np.unique(-probability, return_inverse=True)
        totals = (np.bincount(level, weight * rows).cumsum() for rows in (positive, ~positive))
        return cls(-negated, *totals)

    def thinned(self) -> tuple[np.ndarray, np.ndarray]:
        """The true and false positives at enough thresholds to draw, evenly spread along the ROC curve."""
        true, false = self.true_positives, self.false_positives
        length = true / true[-1] + false / false[-1]
        spread = np.searchsorted(length, np.linspace(0, 2, CURVE_POINTS)[:-1])
        kept = np.union1d(spread, [len(length) - 1])
        return true[kept], false[kept]


def classification_charts(
    rows: Predicted,
    labels: np.ndarray,
    classes: Sequence[Label],
    colour: str,
    threshold: float,
    costs: tuple[float, float] | None,
) -> list[Chart]:
    """`labels` are the rows' predicted classes, each by a threshold that was chosen without that row."""
    sample, binary = rows.sample(MAX_SORTED_ROWS), len(classes) == 2
    commonest = np.argsort(-np.bincount(rows.y, minlength=len(classes)), kind="stable")
    curves = {}
    for place, label in enumerate([1] if binary else sorted(commonest[:MAX_CURVES])):
        probability = sample.prediction if binary else sample.prediction[:, label]
        counts = ThresholdCounts.of(sample.y == label, probability, sample.weight)
        if counts.true_positives[-1] and counts.false_positives[-1]:
            curves[("", colour) if binary else (str(classes[label]), DISTINCT[place])] = counts
    charts = [_confusion(rows.y, labels, classes, np.sort(commonest[:MAX_CLASSES]), threshold, colour)]
    charts.append(_calibration(sample, colour))
    if curves:
        charts += _curve_charts(curves, binary)
    return [*charts, _cost(sample, threshold, costs, colour)] if binary else charts


def _confusion(
    y: np.ndarray,
    labels: np.ndarray,
    classes: Sequence[Label],
    shown: np.ndarray,
    threshold: float,
    colour: str,
) -> Chart:
    names = [classes[label] for label in shown] + ["(others)"] * (len(shown) < len(classes))
    place, size = np.full(len(classes), len(shown)), len(names)
    place[shown] = np.arange(len(shown))
    cells = place[y] * size + place[labels]
    counts = np.bincount(cells, minlength=size * size).reshape(size, size)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    def text(count: int, share: float) -> str:
        return f"{count:,}<br>{share:.0%}" if size <= 4 else f"{count:,}" if count else ""

    texts = [list(map(text, *row)) for row in zip(counts, shares, strict=True)]
    cut = f", at a threshold of about {threshold:.3g}" if len(classes) == 2 else ""
    return Chart(
        "confusion",
        "Confusion matrix",
        f"Each line shows where the rows of one class ended up{cut}, so everything off the diagonal is a mistake.",
        [draw.grid(shares, shades(colour), 0, 1, texts)],
        draw.named_axis("Predicted", names),
        draw.rows_axis("Actual", names),
        max(HEIGHT, draw.rows_height(size + 2)),
        wide=size > 10,
        min_width=36 * size + 100,
    )


def _curve_charts(curves: dict[tuple[str, str], ThresholdCounts], binary: bool) -> list[Chart]:
    """The ROC and the precision-recall chart. `curves` is keyed by each curve's name and colour."""
    roc, precision_recall = [draw.guide([0, 1], [0, 1])], []
    for (name, colour), counts in curves.items():
        true, false = counts.thinned()
        recall, false_rate = (rounded(np.r_[0, values / values[-1]], 3) for values in (true, false))
        precision = true / (true + false)
        roc.append(draw.line(false_rate, recall, colour, name))
        if binary:  # the precision of guessing
            precision_recall.append(draw.guide([0, 1], [precision[-1].item()] * 2))
        precision_recall.append(draw.line(recall, rounded(np.r_[precision[0], precision], 3), colour, name))
    each = "The model's curve" if binary else "The curve of each common class, against the rest,"
    caption = (
        f"{each} bends further towards the top left the better it ranks, and guessing is the dotted line."
    )
    axes = _percent_axes("False positive rate", "True positive rate (recall)")
    roc_chart = Chart("roc", "ROC curve", caption, roc, *axes)
    caption = f"{each} shows how many of the flagged rows are right as it is asked to find more of them."
    axes = _percent_axes("Recall (share found)", "Precision (share right)")
    return [roc_chart, Chart("precision_recall", "Precision and recall", caption, precision_recall, *axes)]


def _calibration(rows: Predicted, colour: str) -> Chart:
    """With several classes, this shows the probability given to the predicted class."""
    if rows.prediction.ndim == 1:
        probability, happened, outcome = rows.prediction, rows.y == 1, "Share that were positive"
    else:
        probability, happened = rows.prediction.max(axis=1), rows.prediction.argmax(axis=1) == rows.y
        outcome = "Share that were right"
    bins = min(CALIBRATION_BINS, 2 + len(probability) // 30)
    edges = np.quantile(probability, np.linspace(0, 1, bins + 1)[1:-1])
    group = np.unique(np.searchsorted(edges, probability), return_inverse=True)[1]
    total = np.bincount(group, rows.weight)
    x = rounded(np.bincount(group, probability * rows.weight) / total, 3)
    y = rounded(np.bincount(group, happened * rows.weight) / total, 3)
    caption = (
        "On the dotted line the probabilities can be taken at face value: of rows given 70%, 70% come true."
    )
    traces = [draw.guide([0, 1], [0, 1]), draw.line(x, y, colour) | draw.WITH_MARKERS]
    axes = _percent_axes("Predicted probability", outcome)
    return Chart("calibration", "Calibration", caption, traces, *axes)


def _cost(rows: Predicted, threshold: float, costs: tuple[float, float] | None, colour: str) -> Chart:
    counts = ThresholdCounts.of(rows.y == 1, rows.prediction, rows.weight)
    cuts = np.union1d(np.linspace(0, 1, 101), [threshold, *np.geomspace(1e-3, 0.05, 20)])
    flagged = np.searchsorted(-counts.thresholds, -cuts)  # how many of the thresholds are above each cut
    fp_cost, fn_cost = costs or (1, 1)
    false_negatives = counts.true_positives[-1] - np.r_[0, counts.true_positives]
    total = fp_cost * np.r_[0, counts.false_positives] + fn_cost * false_negatives
    cost = total[flagged] / rows.weight.sum()
    prices = f"a false positive costs {fp_cost:g} and a false negative {fn_cost:g}"
    hint = "" if costs else " (set yours with --costs)"
    caption = f"The cheapest threshold is at the lowest point, when {prices}{hint}."
    in_use = draw.ring(threshold, float(cost[cuts == threshold][0]), colour, "threshold in use")
    traces = [draw.line(rounded(cuts), rounded(cost), colour), in_use]
    x = draw.axis("Probability threshold", range=[-0.03, 1.03])
    y = draw.axis("Mean cost per row", rangemode="tozero")
    return Chart("cost", "Cost against threshold", caption, traces, x, y, wide=True)


def _percent_axes(x_title: str, y_title: str) -> tuple[dict, dict]:
    return draw.axis(x_title, **PERCENT_AXIS), draw.axis(y_title, **PERCENT_AXIS)
