"""How one model's search went."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from automl_bench.data.profiles import midranks
from automl_bench.report.charts import draw
from automl_bench.report.charts.chart import Chart, Trace, rounded, significant
from automl_bench.report.charts.palette import GREY, Palette, translucent
from automl_bench.store.schema import Ensemble, Leaderboard, ModelRecord, Trial

MIN_TRIALS_FOR_IMPORTANCE = 8
MIN_VALUES_FOR_CURVE = 3
CURVE_POINTS = 8
MAX_LINEAR_RATIO = 30  # of the largest value to the smallest; above it, the axis is logarithmic


def tuning_charts(
    model: ModelRecord, trials: Sequence[Trial], best: Trial, leaderboard: Leaderboard, colour: str
) -> list[Chart]:
    """The charts that the model has enough trials for."""
    trials = [trial for trial in trials if trial.duplicate_of is None]
    charts = [
        _history(trials, best, leaderboard, colour),
        _parameters(trials, model.name, colour),
        _complexity(trials, best, model.complexity, leaderboard, colour),
        _steps(best, model.steps_parameter, colour),
    ]
    return [chart for chart in charts if chart]


def members_chart(ensemble: Ensemble, palette: Palette) -> Chart:
    members = sorted(((weight, key) for key, weight in ensemble.weights.items()), reverse=True)
    names = [f"{model}#{number}" for _, (model, number) in members]
    caption = "The ensemble averages these trials' predictions, each with the weight shown."
    trace = draw.bars([weight for weight, _ in members], names, [palette[model] for _, (model, _) in members])
    name, x = f"{ensemble.model}.members", draw.axis("Weight", tickformat=".0%")
    return draw.row_chart(name, "Members", caption, [trace], x, "Model and trial", names)


def learning_chart(model: str, points: np.ndarray, leaderboard: Leaderboard, colour: str) -> Chart:
    """Each row of `points` is a number of training rows, the training score and the validation score."""
    sizes, training, validation = points.T
    curves = _curves(rounded(sizes), training, validation, colour)
    traces = [curve | draw.WITH_MARKERS for curve in curves]
    caption = "If the validation score is still improving at the right, more rows would help."
    x, y = draw.axis("Training rows", rangemode="tozero"), draw.score_axis(leaderboard)
    return Chart("learning_curve", f"Learning curve of {model}", caption, traces, x, y)


def explained_share(values: Sequence[Any], losses: np.ndarray) -> float:
    """The share of the variance of the losses' ranks that groups of like values explain, beyond chance.

    This is Kelley's epsilon squared. Unlike fANOVA it needs no model of the search, and ignores interactions.
    """
    if all(map(_is_number, values)) and len(set(values)) > 4:
        groups = (midranks(values) * min(5, max(2, len(values) // 5)) // len(values)).astype(int)
    else:
        groups = np.unique([str(value) for value in values], return_inverse=True)[1]
    ranks, groups = midranks(losses), np.unique(groups, return_inverse=True)[1]
    freedom = len(ranks) - groups.max() - 1
    if not freedom or not ranks.var():
        return 0.0
    within = ranks - (np.bincount(groups, ranks) / np.bincount(groups))[groups]
    return max(0.0, float(1 - within @ within / freedom / ranks.var(ddof=1)))


def _history(trials: Sequence[Trial], best: Trial, leaderboard: Leaderboard, colour: str) -> Chart | None:
    complete = [trial for trial in trials if trial.status == "ok" and trial.score is not None]
    if len(complete) < 2:
        return None
    numbers, scores = [trial.number for trial in complete], np.array([trial.score for trial in complete])
    so_far = (np.maximum if leaderboard.greater_is_better else np.minimum).accumulate(scores)
    last = trials[-1].number
    traces = [
        draw.line([*numbers, last], rounded([*so_far, so_far[-1]]), colour, "best so far", shape="hv"),
        draw.dots(numbers, rounded(scores), translucent(colour, 0.65), "all folds", size=7),
    ]
    for name, symbol, ended in (
        ("pruned", "line-ns-open", [trial.number for trial in trials if trial.status == "pruned"]),
        ("failed", "x-thin-open", [trial.number for trial in trials if trial.failed]),
    ):
        if ended:  # they have no comparable score, so they are marked along the foot of the plot
            marks = draw.dots(ended, [0] * len(ended), GREY, name, symbol=symbol)
            traces.append(marks | {"yaxis": "y2", "hoverinfo": "x+name"})
    return Chart(
        f"{best.model}.history",
        "Search history",
        "Trial 0 has the default settings, and a line that goes flat early says that tuning had little to add.",
        traces,
        draw.axis("Trial", anchor="y2" if traces[2:] else "y", dtick=1 if last < 8 else None),
        draw.score_axis(leaderboard, domain=[0.08, 1]),
        layout={"yaxis2": {"domain": [0, 0.06], "visible": False, "anchor": "x"}},
    )


def _parameters(trials: Sequence[Trial], model: str, colour: str) -> Chart | None:
    """Parameter importances, measured on the first fold, which even pruned trials have run."""
    scored = [trial for trial in trials if trial.pruning_losses and trial.pruning_losses[0] is not None]
    shares = {}
    for name in dict.fromkeys(name for trial in scored for name in trial.params):
        with_value = [trial for trial in scored if name in trial.params]
        if len(with_value) >= MIN_TRIALS_FOR_IMPORTANCE:
            losses = np.array([trial.pruning_losses[0] for trial in with_value])
            shares[name] = explained_share([trial.params[name] for trial in with_value], losses)
    if not any(shares.values()):
        return None
    names = sorted(shares, key=shares.__getitem__, reverse=True)
    title = "Which parameters mattered"
    caption = "A longer bar means that this parameter alone explains more of why some trials beat others."
    trace = draw.bars([shares[name] for name in names], names, colour)
    x = draw.axis("Variation explained", tickformat=".0%", range=[0, 1.04])
    return draw.row_chart(f"{model}.parameters", title, caption, [trace], x, "Parameter", names)


def _complexity(
    trials: Sequence[Trial], best: Trial, declared: str | None, leaderboard: Leaderboard, colour: str
) -> Chart | None:
    measured = [trial for trial in trials if trial.complete and trial.training_score is not None]
    name = _complexity_parameter(measured, declared)
    if name is None:
        return None
    measured = sorted(_with_number(measured, name), key=lambda trial: trial.params[name])
    values = np.array([trial.params[name] for trial in measured], float)
    validation = np.array([trial.score for trial in measured])
    training = np.array([trial.training_score for trial in measured])
    logarithmic = values[0] > 0 and values[-1] > MAX_LINEAR_RATIO * values[0]
    # Other parameters vary too, so the lines follow the best trial of each bin of the axis.
    places = np.log(values) if logarithmic else values
    bins = np.digitize(places, np.linspace(places[0], places[-1], CURVE_POINTS + 1)[1:-1])
    order = np.lexsort((leaderboard.sign * validation, bins))
    bin_best = order[np.unique(bins[order], return_index=True)[1]]
    traces, styles = [], [(training, GREY, "training", "dash"), (validation, colour, "validation", "solid")]
    for scores, shade, title, dash in styles:
        curve = draw.line(significant(values[bin_best]), rounded(scores[bin_best]), shade, title, dash=dash)
        traces += [curve, draw.dots(significant(values), rounded(scores), translucent(shade, 0.6), size=6)]
    if best in measured:
        traces.append(draw.ring(best.params[name], best.score or 0, colour, "best"))
    else:
        traces.append(draw.guide(significant(values[[0, -1]]), [best.score] * 2, f"best (default {name})"))
    return Chart(
        f"{best.model}.complexity",
        "Underfitting and overfitting",
        "Where both scores are poor the model underfits, and where training pulls away from validation it overfits.",
        traces,
        draw.log_axis(name, values) if logarithmic else draw.axis(name),
        draw.score_axis(leaderboard),
    )


def _complexity_parameter(trials: Sequence[Trial], declared: str | None) -> str | None:
    """The parameter that the plugin names, or else the one that the training score follows most closely."""
    covariances = {}
    for name in dict.fromkeys(name for trial in trials for name in trial.params):
        with_value = _with_number(trials, name)
        if len({trial.params[name] for trial in with_value}) >= MIN_VALUES_FOR_CURVE:
            pairs = np.array([(trial.params[name], trial.training_score) for trial in with_value])
            covariances[name] = abs(np.cov(midranks(pairs[:, 0]), midranks(pairs[:, 1]))[0, 1])
    if declared in covariances:
        return declared
    return max(covariances, key=covariances.__getitem__, default=None)


def _steps(best: Trial, parameter: str | None, colour: str) -> Chart | None:
    if len(best.curve) < 2:
        return None
    steps, validation, training = np.array(best.curve, float).T
    used = float(np.clip(best.best_step, steps[0], steps[-1]))
    traces = _curves(steps.tolist(), training, validation, colour)
    if np.isnan(training).all():
        del traces[0]
    traces.append(draw.ring(used, float(np.interp(used, steps, validation)), colour, "step used"))
    caption = "This is the first fold: once the validation loss stops falling, further steps only overfit."
    x, y = draw.axis(f"Step ({parameter})" if parameter else "Step"), draw.axis("Loss (lower is better)")
    return Chart(f"{best.model}.steps", "Loss per step", caption, traces, x, y)


def _curves(x: list, training: np.ndarray, validation: np.ndarray, colour: str) -> list[Trace]:
    dashed = draw.line(x, rounded(training), GREY, "training", dash="dash")
    return [dashed, draw.line(x, rounded(validation), colour, "validation")]


def _with_number(trials: Sequence[Trial], name: str) -> list[Trial]:
    return [trial for trial in trials if _is_number(trial.params.get(name))]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
