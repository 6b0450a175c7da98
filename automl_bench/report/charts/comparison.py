"""The models of one data set, side by side."""

from collections.abc import Iterable, Sequence

import numpy as np

from automl_bench.report.charts import draw
from automl_bench.report.charts.chart import Chart, Trace, label, rounded, significant
from automl_bench.report.charts.palette import GREY, Palette
from automl_bench.store.schema import Leaderboard, Row, Trial

MIN_MILLISECONDS = 0.01  # a logarithmic axis has no zero
MIN_PLOT_SIZE = (240, 215)  # width and height in pixels, as is the next
LETTER_SIZE = (6.3, 13)
# The offset of a name's bottom left corner from its point, as multiples of the name's width and height.
NAME_POSITIONS = {
    "top center": (-0.5, 0.5),
    "top left": (-1.1, 0.5),
    "top right": (0.1, 0.5),
    "bottom center": (-0.5, -1.5),
    "bottom right": (0.1, -1.5),
}


def comparison_charts(
    leaderboard: Leaderboard, rows: Sequence[Row], trials: Sequence[Trial], palette: Palette
) -> list[Chart]:
    """`rows` are the scored rows to show, best first."""
    names = {row.model for row in rows}
    charts = [_scores(rows, leaderboard, palette)]
    if any(row.trials > 1 for row in rows):
        charts.append(_tuning(rows, leaderboard, palette))
    charts += [_score_against_time(rows, phase, leaderboard, palette) for phase in ("fit", "predict")]
    complete = [trial for trial in trials if trial.model in names and trial.status == "ok"]
    if complete:  # there are none where only the ensemble beats the baseline
        charts.append(_progress(complete, leaderboard, palette))
    return charts


def _scores(rows: Sequence[Row], leaderboard: Leaderboard, palette: Palette) -> Chart:
    traces = []
    for place, row in enumerate(rows):
        colour, symbol = palette[row.model], "circle" if row.tied else "circle-open"
        dot = draw.dots([row.adjusted], [place], colour, size=10, symbol=symbol)
        dot["error_x"] = draw.whiskers([row.adjusted], [row.low], [row.high], colour)
        traces.append(dot | draw.hover([row.model], "%{x:.4~g}"))
    caption = "The line spans what a model may score on new rows, and a filled dot is tied with the best."
    x, names = draw.score_axis(leaderboard), [row.model for row in rows]
    return draw.row_chart("scores", "Scores with 95% intervals", caption, traces, x, "Model", names)


def _tuning(rows: Sequence[Row], leaderboard: Leaderboard, palette: Palette) -> Chart:
    names, places = [row.model for row in rows], list(range(len(rows)))
    colours = [palette[name] for name in names]
    default, tuned = [row.default_score for row in rows], [row.adjusted for row in rows]
    # One line joins each model's two scores. None breaks it between the models.
    ends = [score for pair in zip(default, tuned, strict=True) for score in (*pair, None)]
    default_marks = draw.dots(default, places, colours, symbol="line-ns-open", size=12, line={"width": 2.5})
    traces = [
        draw.line(ends, np.repeat(places, 3).tolist(), GREY, width=1.5) | draw.NO_HOVER,
        default_marks | draw.hover(names, "default %{x:.4~g}"),
        draw.dots(tuned, places, colours, size=10) | draw.hover(names, "tuned %{x:.4~g}"),
    ]
    caption = "The bar marks a model's default settings and the dot its tuned score, after allowing for luck."
    x = draw.score_axis(leaderboard)
    return draw.row_chart("tuning", "Default against tuned", caption, traces, x, "Model", names)


def _score_against_time(rows: Sequence[Row], phase: str, leaderboard: Leaderboard, palette: Palette) -> Chart:
    times = np.array([max(1000 * getattr(row, f"{phase}_seconds"), MIN_MILLISECONDS) for row in rows])
    scores, names = np.array([row.adjusted for row in rows]), [row.model for row in rows]
    front = np.flatnonzero(times == np.minimum.accumulate(times))  # the Pareto front; the rows are best first
    front_first = np.r_[front, np.setdiff1d(range(len(rows)), front)]
    points = draw.dots(significant(times), rounded(scores), [palette[name] for name in names], size=11)
    points |= draw.hover(names, "%{y:.4~g} in %{x:,.3~r} ms")
    points |= _names_beside(np.log(times), -np.abs(scores - scores[0]), names, front_first)
    traces = [draw.guide(significant(times[front]), rounded(scores[front])), points]
    caption = "The dotted line joins the models that no other beats on both score and speed."
    x, y = draw.log_axis(f"Milliseconds to {phase} one fold", times), _best_on_top(leaderboard)
    return Chart(f"{phase}_time", f"Score against {phase} time", caption, traces, x, y)


def _progress(trials: Sequence[Trial], leaderboard: Leaderboard, palette: Palette) -> Chart:
    trials = sorted(trials, key=lambda trial: trial.finished_at)
    seconds, scores = np.array([(trial.finished_at, trial.score) for trial in trials]).T
    best = (np.maximum if leaderboard.greater_is_better else np.minimum).accumulate(scores)
    improved = np.flatnonzero(np.diff(best, prepend=np.nan) != 0)
    names = [trials[index].model for index in improved]
    corners = [*improved, -1]
    # A model is named once for each series of improvements that it made, at the last of them.
    named = [index for index, name in enumerate(names) if names[index + 1 : index + 2] != [name]]
    steps = draw.line(rounded(seconds[corners]), rounded(best[corners]), GREY, shape="hv")
    colours = [palette[name] for name in names]
    points = draw.dots(rounded(seconds[improved]), rounded(best[improved]), colours, size=10)
    points |= draw.hover(names, "%{y:.4~g} after %{x:.3~g} s")
    points |= _names_beside(seconds[corners], -np.abs(best[corners] - best[-1]), names, named[::-1])
    return Chart(
        "progress",
        "Best score over time",
        "Each dot is a new best cross-validated score, and a long flat end says that more time would add little.",
        [steps | draw.NO_HOVER, points],
        draw.axis("Seconds into the search", rangemode="tozero"),
        _best_on_top(leaderboard),
        wide=True,
    )


def _best_on_top(leaderboard: Leaderboard) -> dict:
    return draw.score_axis(leaderboard, autorange=leaderboard.greater_is_better or "reversed")


def _names_beside(x: np.ndarray, y: np.ndarray, names: Sequence[str], wanted: Iterable[int]) -> Trace:
    """Write the `wanted` points' names by them, in that order, wherever a phone has room."""
    x = (x - x.min()) / (np.ptp(x) or 1) * MIN_PLOT_SIZE[0]
    y = (y - y.min()) / (np.ptp(y) or 1) * MIN_PLOT_SIZE[1]
    taken = [(across - 4, across + 4, up - 4, up + 4) for across, up in zip(x, y, strict=True)]
    texts, positions = [""] * len(names), ["top center"] * len(names)
    for index in wanted:
        width = LETTER_SIZE[0] * len(label(names[index]))
        for position, (shift, rise) in NAME_POSITIONS.items():
            left, bottom = x[index] + shift * width, y[index] + rise * LETTER_SIZE[1]
            right, top = left + width, bottom + LETTER_SIZE[1]
            clear = not any(left < b and a < right and bottom < d and c < top for a, b, c, d in taken)
            if clear and left > -15 and right < MIN_PLOT_SIZE[0] + 25 and bottom > -10:
                taken.append((left, right, bottom, top))
                texts[index], positions[index] = label(names[index]), position
                break
    return {"mode": "markers+text", "text": texts, "textposition": positions, "cliponaxis": False}
