"""Which columns matter."""

from collections.abc import Sequence

import numpy as np

from automl_bench.data.problem import Problem
from automl_bench.report.charts import draw
from automl_bench.report.charts.chart import Chart, rounded, significant
from automl_bench.report.charts.palette import BLUE, DISTINCT, GREY, ORANGE, Palette, translucent, two_sided
from automl_bench.selection.result import Selection
from automl_bench.store.diagnostics import Weights
from automl_bench.store.schema import Importance, Leaderboard, Trial

MAX_ROWS = 20
MAX_CLASSES = 12
MAX_PATHS = 40


def importance_chart(importances: Sequence[Importance], leaderboard: Leaderboard, colour: str) -> Chart:
    shown, model, metric = importances[:MAX_ROWS], leaderboard.chosen, leaderboard.metric
    names = [column.name for column in shown]
    intervals = [(column.importance, column.low, column.high) for column in shown]
    values, lows, highs = np.array(intervals, float).T
    title = _top("Importance", len(shown), len(importances))
    effect = f"how much worse {model} scores when that column is shuffled"
    caption = f"The bar is {effect}, and the line is its 95% interval."
    trace = draw.bars(values, names, translucent(colour, 0.8)) | {
        "error_x": draw.whiskers(values, lows, highs)
    }
    x = draw.axis(f"{metric} worse by", zeroline=True)
    return draw.row_chart("importance", title, caption, [trace], x, "Column", names)


def coefficients_chart(coefficients: Weights, problem: Problem) -> Chart:
    features, weights = coefficients.features, coefficients.values
    order = np.argsort(-np.abs(weights).max(axis=1), kind="stable")[:MAX_ROWS]
    names, weights = [features[index] for index in order], weights[order, :MAX_CLASSES]
    if problem.task == "multiclass":
        largest, towards = float(np.abs(weights).max()), "that class"
        trace = draw.grid(weights, two_sided(), -largest, largest, draw.cell_texts(weights, ".2f"))
        x = draw.named_axis(problem.target.name, problem.classes[:MAX_CLASSES])
    else:
        trace = draw.bars(weights[:, 0], names, [BLUE if weight > 0 else ORANGE for weight in weights[:, 0]])
        target = problem.target.name
        towards = f"{target} = {problem.classes[1]}" if problem.classes else f"a higher {target}"
        x = draw.axis("Log odds per SD" if problem.classes else "SDs of the target per SD", zeroline=True)
    return Chart(
        "coefficients",
        _top("Coefficients of a linear model", len(names), len(features)),
        f"In a plain linear fit to standardised columns, blue pushes towards {towards} and orange away from it.",
        [trace],
        x,
        draw.rows_axis("Feature", names),
        draw.rows_height(len(names)),
        min_width=44 * weights.shape[1] + 160,
    )


def l1_chart(path: Weights) -> Chart:
    assert path.penalties is not None
    traces, x = [], significant(path.penalties)
    for rank, feature in enumerate(path.features[:MAX_PATHS]):
        weights = path.values[:, rank]
        y = rounded(weights[:, np.abs(weights).sum(axis=0).argmax()], 3)
        named = rank < len(DISTINCT)
        trace = draw.line(x, y, DISTINCT[rank], feature) if named else draw.line(x, y, GREY, width=1)
        traces.append(trace | draw.hover([feature] * len(x), "%{y:.3~g}"))
    strongest = ", each for the class where it is largest" if path.values.shape[2] > 1 else ""
    return Chart(
        "l1_path",
        "L1 regularisation path",
        f"As the penalty weakens the weights leave zero one by one{strongest}, and the first to go matter most.",
        traces,
        draw.log_axis("L1 penalty, from strong to weak", path.penalties, autorange="reversed"),
        draw.axis("Weight of the standardised feature", zeroline=True),
        height=420,
        wide=True,
    )


def kept_chart(trials: Sequence[Trial], parameter: str, leaderboard: Leaderboard, palette: Palette) -> Chart:
    """Feature selection during a run, drawn from the complete `trials` that set the selector's `parameter`."""
    traces, worst_first = [], sorted(trials, key=lambda trial: trial.rank_key(-leaderboard.sign))
    for model in dict.fromkeys(trial.model for trial in trials):
        best = {trial.params[parameter]: trial.score for trial in worst_first if trial.model == model}
        amounts, scores = zip(*sorted(best.items()), strict=True)
        traces.append(draw.line(list(amounts), rounded(scores), palette[model], model) | draw.WITH_MARKERS)
    title = f"Selection path of {parameter.partition('.')[0]}"
    caption = "Each dot is a model's best score with that much kept, so a flat line means that the rest adds nothing."
    return Chart(parameter, title, caption, traces, draw.axis(parameter), draw.score_axis(leaderboard))


def selection_charts(selection: Selection) -> list[Chart]:
    names = sorted(selection.stability, key=selection.stability.__getitem__, reverse=True)[:MAX_ROWS]
    colours = [BLUE if name in selection.selected else GREY for name in names]
    title = _top("How steady the choice is", len(names), len(selection.stability))
    caption = (
        "The selection was repeated without each fold, and a column with a full bar was chosen every time."
    )
    traces = [draw.bars([selection.stability[name] for name in names], names, colours)]
    x = draw.axis("Share of the folds", tickformat=".0%", range=[0, 1.04])
    stability = draw.row_chart("stability", title, caption, traces, x, "Column (blue if selected)", names)
    return [_path(selection), stability]


def _path(selection: Selection) -> Chart:
    """A floating search can return to a size, so the line follows the last subset of each size."""
    path = selection.path
    last = sorted({step.features: step for step in path}.values(), key=lambda step: step.features)
    scores, errors = np.array([(step.score, step.error) for step in last], float).T
    sizes = [step.features for step in last]
    changes = [
        ", ".join([*(f"+ {name}" for name in step.added), *(f"− {name}" for name in step.dropped)])
        for step in path
    ]
    curve = draw.line(sizes, rounded(scores), BLUE) | draw.NO_HOVER
    curve["error_y"] = draw.whiskers(scores, scores - errors, scores + errors, translucent(BLUE, 0.4))
    visited = draw.dots([step.features for step in path], rounded([step.score for step in path]), BLUE)
    traces = [curve, visited | draw.hover(changes, "%{x} kept: %{y:.4~g}")]
    traces += [draw.ring(step.features, step.score, BLUE, "chosen") for step in path if step.chosen]
    caption = (
        "Each dot is a subset that the search visited, and the aim is few columns with a score near the best."
    )
    x = draw.axis("Columns kept", dtick=max(1, sizes[-1] // 12))
    y = draw.axis(draw.score_title(selection.criterion, selection.greater_is_better))
    return Chart("selection_path", "Selection path", caption, traces, x, y)


def _top(title: str, shown: int, total: int) -> str:
    return title if shown == total else f"{title}: the top {shown} of {total:,}"
