"""The models of one data set, side by side."""

from collections.abc import Iterable, Sequence

import numpy as np

from automl_bench.report.charts.chart import (
    Chart,
    Trace,
    axis,
    dots,
    hover,
    label,
    line,
    log_axis,
    rounded,
    rows_axis,
    rows_height,
    score_title,
    significant,
    whiskers,
)
from automl_bench.report.charts.palette import GREY, Palette
from automl_bench.store.schema import Leaderboard, Row, Trial

QUICKEST = 0.01  # milliseconds; a logarithmic axis has no zero
SMALLEST_PLOT = (240, 215)  # in pixels, as is the next
LETTER = (6.3, 13)
# Where a name's bottom left corner goes, in its own widths and heights from the point.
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
    title = score_title(leaderboard.metric, leaderboard.greater_is_better)
    names = {row.model for row in rows}
    charts = [_scores(rows, title, palette)]
    if any(row.trials > 1 for row in rows):
        charts.append(_tuning(rows, title, palette))
    charts += [_cost(rows, phase, leaderboard, palette) for phase in ("fit", "predict")]
    complete = [trial for trial in trials if trial.model in names and trial.status == "ok"]
    if complete:  # there are none where only the ensemble beats the baseline
        charts.append(_progress(complete, leaderboard, palette))
    return charts


def _scores(rows: Sequence[Row], title: str, palette: Palette) -> Chart:
    traces = []
    for place, row in enumerate(rows):
        colour, symbol = palette[row.model], "circle" if row.tied else "circle-open"
        traces.append(
            dots([row.adjusted], [place], colour, size=10, symbol=symbol)
            | {"error_x": whiskers([row.adjusted], [row.low], [row.high], colour)}
            | hover([row.model], "%{x:.4~g}")
        )
    return Chart(
        "scores",
        "Scores with 95% intervals",
        "The line spans what a model may score on new rows, and a filled dot is tied with the best.",
        traces,
        axis(title),
        rows_axis("Model", [row.model for row in rows]),
        rows_height(len(rows)),
    )


def _tuning(rows: Sequence[Row], title: str, palette: Palette) -> Chart:
    names, places = [row.model for row in rows], list(range(len(rows)))
    colours = [palette[name] for name in names]
    default, tuned = [row.default_score for row in rows], [row.adjusted for row in rows]
    links = line(
        [score for pair in zip(default, tuned, strict=True) for score in (*pair, None)],
        [place for place in places for _ in range(3)],
        GREY,
        width=1.5,
    )
    return Chart(
        "tuning",
        "Default against tuned",
        "The bar marks a model's default settings and the dot its tuned score, after allowing for luck.",
        [
            links | {"hoverinfo": "skip"},
            dots(default, places, colours, symbol="line-ns-open", size=12, line={"width": 2.5})
            | hover(names, "default %{x:.4~g}"),
            dots(tuned, places, colours, size=10) | hover(names, "tuned %{x:.4~g}"),
        ],
        axis(title),
        rows_axis("Model", names),
        rows_height(len(rows)),
    )


def _cost(rows: Sequence[Row], phase: str, leaderboard: Leaderboard, palette: Palette) -> Chart:
    times = np.array([max(1000 * getattr(row, f"{phase}_seconds"), QUICKEST) for row in rows])
    scores, names = np.array([row.adjusted for row in rows]), [row.model for row in rows]
    front = np.flatnonzero(times == np.minimum.accumulate(times))  # the rows are best first
    return Chart(
        f"{phase}_time",
        f"Score against {phase} time",
        "The dotted line joins the models that no other beats on both score and speed.",
        [
            line(significant(times[front]), rounded(scores[front]), GREY, width=1.5, dash="dot")
            | {"hoverinfo": "skip"},
            dots(significant(times), rounded(scores), [palette[name] for name in names], size=11)
            | hover(names, "%{y:.4~g} in %{x:,.3~r} ms")
            | _names_beside(
                np.log(times),
                -np.abs(scores - scores[0]),
                names,
                np.r_[front, np.setdiff1d(range(len(rows)), front)],
            ),
        ],
        log_axis(f"Milliseconds to {phase} one fold", times),
        _best_on_top(leaderboard),
    )


def _progress(trials: Sequence[Trial], leaderboard: Leaderboard, palette: Palette) -> Chart:
    trials = sorted(trials, key=lambda trial: trial.finished_at)
    seconds, scores = (
        np.array([trial.finished_at for trial in trials]),
        np.array([trial.score for trial in trials]),
    )
    best = (np.maximum if leaderboard.greater_is_better else np.minimum).accumulate(scores)
    records = np.flatnonzero(np.diff(best, prepend=np.nan) != 0)
    names = [trials[at].model for at in records]
    corners = [*records, -1]
    takeovers = [at for at, name in enumerate(names) if names[at + 1 : at + 2] != [name]]
    return Chart(
        "progress",
        "Best score over time",
        "Each dot is a new best cross-validated score, and a long flat end says that more time would add little.",
        [
            line(rounded(seconds[corners]), rounded(best[corners]), GREY, shape="hv") | {"hoverinfo": "skip"},
            dots(
                rounded(seconds[records]), rounded(best[records]), [palette[name] for name in names], size=10
            )
            | hover(names, "%{y:.4~g} after %{x:.3~g} s")
            | _names_beside(seconds[corners], -np.abs(best[corners] - best[-1]), names, takeovers[::-1]),
        ],
        axis("Seconds into the search", rangemode="tozero"),
        _best_on_top(leaderboard),
        wide=True,
    )


def _best_on_top(leaderboard: Leaderboard) -> dict:
    title = score_title(leaderboard.metric, leaderboard.greater_is_better)
    return axis(title, autorange=leaderboard.greater_is_better or "reversed")


def _names_beside(x: np.ndarray, y: np.ndarray, names: Sequence[str], wanted: Iterable[int]) -> Trace:
    """Write the `wanted` points' names by them, in that order, wherever a phone has room."""
    x, y = (
        (values - values.min()) / (np.ptp(values) or 1) * size
        for values, size in zip((x, y), SMALLEST_PLOT, strict=True)
    )
    taken = [(across - 4, across + 4, up - 4, up + 4) for across, up in zip(x, y, strict=True)]
    texts, positions = [""] * len(names), ["top center"] * len(names)
    for at in wanted:
        width = LETTER[0] * len(label(names[at]))
        for position, (shift, rise) in NAME_POSITIONS.items():
            left, bottom = x[at] + shift * width, y[at] + rise * LETTER[1]
            right, top = left + width, bottom + LETTER[1]
            clear = not any(left < b and a < right and bottom < d and c < top for a, b, c, d in taken)
            if clear and left > -15 and right < SMALLEST_PLOT[0] + 25 and bottom > -10:
                taken.append((left, right, bottom, top))
                texts[at], positions[at] = label(names[at]), position
                break
    return {"mode": "markers+text", "text": texts, "textposition": positions, "cliponaxis": False}
