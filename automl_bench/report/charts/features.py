"""Which columns matter."""

from collections.abc import Sequence

import numpy as np

from automl_bench.data.problem import Problem
from automl_bench.report.charts.chart import (
    Chart,
    axis,
    bars,
    dots,
    grid,
    hover,
    line,
    log_axis,
    named_axis,
    ring,
    rounded,
    rows_axis,
    rows_height,
    score_title,
    significant,
    whiskers,
)
from automl_bench.report.charts.palette import BLUE, DISTINCT, GREY, ORANGE, Palette, translucent, two_sided
from automl_bench.selection.result import PathStep, Selection
from automl_bench.store.diagnostics import Weights
from automl_bench.store.schema import Importance, Leaderboard, Trial

MOST_ROWS = 20
MOST_CLASSES = 12
MOST_PATHS = 40


def importance_chart(importances: Sequence[Importance], leaderboard: Leaderboard, colour: str) -> Chart:
    shown, model, metric = importances[:MOST_ROWS], leaderboard.chosen, leaderboard.metric
    names = [column.name for column in shown]
    values, lows, highs = np.array(
        [(column.importance, column.low, column.high) for column in shown], float
    ).T
    return Chart(
        "importance",
        _top("Importance", len(shown), len(importances)),
        f"The bar is how much worse {model} scores when that column is shuffled, and the line is its 95% interval.",
        [bars(values, names, translucent(colour, 0.8)) | {"error_x": whiskers(values, lows, highs)}],
        axis(f"{metric} worse by", zeroline=True),
        rows_axis("Column", names),
        rows_height(len(shown)),
    )


def coefficients_chart(coefficients: Weights, problem: Problem) -> Chart:
    features, weights = coefficients.features, coefficients.values
    order = np.argsort(-np.abs(weights).max(axis=1), kind="stable")[:MOST_ROWS]
    names, weights = [features[at] for at in order], weights[order, :MOST_CLASSES]
    if problem.task == "multiclass":
        reach, towards = float(np.abs(weights).max()), "that class"
        trace = grid(
            weights, two_sided(), -reach, reach, [[f"{weight:.2f}" for weight in row] for row in weights]
        )
        x = named_axis(problem.target.name, problem.classes[:MOST_CLASSES])
    else:
        trace = bars(weights[:, 0], names, [BLUE if weight > 0 else ORANGE for weight in weights[:, 0]])
        target = problem.target.name
        towards = f"{target} = {problem.classes[1]}" if problem.classes else f"a higher {target}"
        x = axis("Log odds per SD" if problem.classes else "SDs of the target per SD", zeroline=True)
    return Chart(
        "coefficients",
        _top("Coefficients of a linear model", len(names), len(features)),
        f"In a plain linear fit to standardised columns, blue pushes towards {towards} and orange away from it.",
        [trace],
        x,
        rows_axis("Feature", names),
        rows_height(len(names)),
        least_width=44 * weights.shape[1] + 160,
    )


def l1_chart(path: Weights) -> Chart:
    assert path.penalties is not None
    traces = []
    for at, feature in enumerate(path.features[:MOST_PATHS]):
        weights = path.values[:, at, np.abs(path.values[:, at]).sum(axis=0).argmax()]
        x, y = significant(path.penalties), rounded(weights, 3)
        trace = line(x, y, DISTINCT[at], feature) if at < len(DISTINCT) else line(x, y, GREY, width=1)
        traces.append(trace | hover([feature] * len(x), "%{y:.3~g}"))
    strongest = ", each for the class where it is largest" if path.values.shape[2] > 1 else ""
    return Chart(
        "l1_path",
        "L1 regularisation path",
        f"As the penalty weakens the weights leave zero one by one{strongest}, and the first to go matter most.",
        traces,
        log_axis("L1 penalty, from strong to weak", path.penalties, autorange="reversed"),
        axis("Weight of the standardised feature", zeroline=True),
        height=420,
        wide=True,
    )


def kept_chart(trials: Sequence[Trial], parameter: str, leaderboard: Leaderboard, palette: Palette) -> Chart:
    """The selection inside a run, from the complete `trials` that set the selector's `parameter`."""
    traces = []
    for model in dict.fromkeys(trial.model for trial in trials):
        worst_first = sorted(trials, key=lambda trial: trial.rank_key(-leaderboard.sign))
        best = sorted(
            {trial.params[parameter]: trial.score for trial in worst_first if trial.model == model}.items()
        )
        amounts, scores = zip(*best, strict=True)
        traces.append(line(list(amounts), rounded(scores), palette[model], model) | {"mode": "lines+markers"})
    return Chart(
        parameter,
        f"Selection path of {parameter.partition('.')[0]}",
        "Each dot is a model's best score with that much kept, so a flat line means that the rest adds nothing.",
        traces,
        axis(parameter),
        axis(score_title(leaderboard.metric, leaderboard.greater_is_better)),
    )


def selection_charts(selection: Selection) -> list[Chart]:
    title = score_title(selection.criterion, selection.greater_is_better)
    names = sorted(selection.stability, key=selection.stability.__getitem__, reverse=True)[:MOST_ROWS]
    colours = [BLUE if name in selection.selected else GREY for name in names]
    stability = Chart(
        "stability",
        _top("How steady the choice is", len(names), len(selection.stability)),
        "The selection was repeated without each fold, and a column with a full bar was chosen every time.",
        [bars([selection.stability[name] for name in names], names, colours)],
        axis("Share of the folds", tickformat=".0%", range=[0, 1.04]),
        rows_axis("Column (blue if selected)", names),
        rows_height(len(names)),
    )
    return [_path(selection.path, title), stability]


def _path(path: Sequence[PathStep], title: str) -> Chart:
    """A floating search comes back to a size, so the line follows the last subset of each."""
    last = sorted({step.features: step for step in path}.values(), key=lambda step: step.features)
    scores, errors = np.array([(step.score, step.error) for step in last], float).T
    sizes = [step.features for step in last]
    changes = [
        ", ".join([*(f"+ {name}" for name in step.added), *(f"− {name}" for name in step.dropped)])
        for step in path
    ]
    return Chart(
        "selection_path",
        "Selection path",
        "Each dot is a subset that the search visited, and the aim is few columns with a score near the best.",
        [
            line(sizes, rounded(scores), BLUE)
            | {"error_y": whiskers(scores, scores - errors, scores + errors, translucent(BLUE, 0.4))}
            | {"hoverinfo": "skip"},
            dots([step.features for step in path], rounded([step.score for step in path]), BLUE)
            | hover(changes, "%{x} kept: %{y:.4~g}"),
            *(ring(step.features, step.score, BLUE, "chosen") for step in path if step.chosen),
        ],
        axis("Columns kept", dtick=max(1, sizes[-1] // 12)),
        axis(title),
    )


def _top(title: str, shown: int, total: int) -> str:
    return title if shown == total else f"{title}: the top {shown} of {total:,}"
