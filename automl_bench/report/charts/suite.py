"""Models across several data sets."""

from collections.abc import Sequence

import numpy as np

from automl_bench.analysis.ranking import Pair, Rank, Ranking
from automl_bench.report.charts import draw
from automl_bench.report.charts.chart import Chart, rounded
from automl_bench.report.charts.palette import GREY, Palette, two_sided

BAR_SPACING = 0.5  # in rows


def suite_charts(ranking: Ranking, palette: Palette) -> list[Chart]:
    elo = _elo([*ranking.ranks, *ranking.references], palette)
    return [elo, _critical_difference(ranking, palette), _wins(ranking.ranks)]


def cliques(names: Sequence[str], pairs: Sequence[Pair]) -> list[tuple[int, int]]:
    """The first and last position of each longest run of `names` in which no two differ significantly."""
    differ = {frozenset((pair.better, pair.worse)) for pair in pairs if pair.significant}
    runs: list[tuple[int, int]] = []
    for first in range(len(names)):
        last = first
        for name in names[first + 1 :]:
            if any({earlier, name} in differ for earlier in names[first : last + 1]):
                break
            last += 1
        if last > max(first, runs[-1][1] if runs else 0):
            runs.append((first, last))
    return runs


def _elo(ranks: Sequence[Rank], palette: Palette) -> Chart:
    ranks = sorted(ranks, key=lambda rank: -rank.elo)
    traces = [
        draw.dots([round(rank.elo)], [place], palette[rank.model], size=10)
        | {"error_x": draw.whiskers([rank.elo], [rank.elo_low], [rank.elo_high], palette[rank.model])}
        | draw.hover([rank.model], "%{x}")
        for place, rank in enumerate(ranks)
    ]
    caption = "A lead of 400 points means odds of ten to one of scoring better on a data set like these."
    x, names = draw.axis("Elo (higher is better)"), [rank.model for rank in ranks]
    return draw.row_chart("elo", "Elo rating with 95% intervals", caption, traces, x, "Model", names)


def _critical_difference(ranking: Ranking, palette: Palette) -> Chart:
    """The diagram of Demšar (2006), with all names on one side so that it fits a phone."""
    ranks = [rank for rank in ranking.ranks if rank.datasets == ranking.datasets] or ranking.ranks
    names, means = [rank.model for rank in ranks], rounded([rank.mean_rank or 0 for rank in ranks])
    runs = cliques(names, ranking.pairs)
    top, left = -1 - BAR_SPACING * len(runs), min(means) - 0.5
    stems = [
        draw.line([left, mean, mean], [place, place, top], palette[name], width=1.5) | draw.NO_HOVER
        for place, (name, mean) in enumerate(zip(names, means, strict=True))
    ]
    joins = []
    for number, (first, last) in enumerate(runs, 1):
        span, level = [means[first] - 0.06, means[last] + 0.06], top + BAR_SPACING * number
        joins.append(draw.line(span, [level, level], GREY, width=5) | draw.NO_HOVER)
    ends = draw.dots(means, list(range(len(names))), [palette[name] for name in names])
    traces = [*stems, *joins, ends | draw.hover(names, "%{x:.2f}")]
    untested = "" if ranking.pairs else "; here none was possible"
    caption = f"Models joined by a thick bar cannot be told apart by the significance tests{untested}."
    limits = [left, max(means) + 0.5]
    x = draw.axis("Mean rank (1 is best)", side="top", range=limits, showgrid=False, ticks="outside")
    y = draw.rows_axis("Model", names, range=[len(names) - 0.5, top])
    height = draw.rows_height(len(names) + len(runs) // 2)
    return Chart("critical_difference", "Critical-difference diagram", caption, traces, x, y, height)


def _wins(ranks: Sequence[Rank]) -> Chart:
    names = [rank.model for rank in ranks]
    wins = np.array([[rank.pairwise_wins.get(other, 0) for other in names] for rank in ranks])
    shares = wins / np.where(wins + wins.T, wins + wins.T, np.nan)
    return Chart(
        "wins",
        "Win matrix",
        "A cell is the share of data sets on which the row's model beat the column's, with a draw as half.",
        [draw.grid(shares, two_sided(), 0, 1, draw.cell_texts(shares, ".0%"))],
        draw.named_axis("Against", names),
        draw.rows_axis("Model", names),
        draw.rows_height(len(names) + 4),
        wide=True,
        min_width=42 * len(names) + 150,
    )
