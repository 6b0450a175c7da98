"""Models across several data sets."""

from collections.abc import Sequence

import numpy as np

from automl_bench.analysis.ranking import Pair, Rank, Ranking
from automl_bench.report.charts.chart import (
    Chart,
    axis,
    dots,
    grid,
    hover,
    line,
    named_axis,
    rounded,
    rows_axis,
    rows_height,
    whiskers,
)
from automl_bench.report.charts.palette import GREY, Palette, two_sided

BAR_SPACING = 0.5  # in rows


def suite_charts(ranking: Ranking, palette: Palette) -> list[Chart]:
    return [
        _elo([*ranking.ranks, *ranking.references], palette),
        _critical_difference(ranking, palette),
        _wins(ranking.ranks),
    ]


def cliques(names: Sequence[str], pairs: Sequence[Pair]) -> list[tuple[int, int]]:
    """The first and last position of each longest run of `names` in which no two differ significantly."""
    differ = {frozenset((pair.better, pair.worse)) for pair in pairs if pair.significant}
    runs: list[tuple[int, int]] = []
    for first in range(len(names)):
        last = first
        while last + 1 < len(names) and not any(
            {name, names[last + 1]} in differ for name in names[first : last + 1]
        ):
            last += 1
        if last > max(first, runs[-1][1] if runs else 0):
            runs.append((first, last))
    return runs


def _elo(ranks: Sequence[Rank], palette: Palette) -> Chart:
    ranks = sorted(ranks, key=lambda rank: -rank.elo)
    traces = [
        dots([round(rank.elo)], [place], palette[rank.model], size=10)
        | {"error_x": whiskers([rank.elo], [rank.elo_low], [rank.elo_high], palette[rank.model])}
        | hover([rank.model], "%{x}")
        for place, rank in enumerate(ranks)
    ]
    return Chart(
        "elo",
        "Elo rating with 95% intervals",
        "A lead of 400 points means odds of ten to one of scoring better on a data set like these.",
        traces,
        axis("Elo (higher is better)"),
        rows_axis("Model", [rank.model for rank in ranks]),
        rows_height(len(ranks)),
    )


def _critical_difference(ranking: Ranking, palette: Palette) -> Chart:
    """The diagram of Demšar (2006), with all names on one side so that it fits a phone."""
    ranks = [rank for rank in ranking.ranks if rank.datasets == ranking.datasets] or ranking.ranks
    names, means = [rank.model for rank in ranks], rounded([rank.mean_rank or 0 for rank in ranks])
    runs = cliques(names, ranking.pairs)
    top, left = -1 - BAR_SPACING * len(runs), min(means) - 0.5
    stems = [
        line([left, mean, mean], [place, place, top], palette[name], width=1.5) | {"hoverinfo": "skip"}
        for place, (name, mean) in enumerate(zip(names, means, strict=True))
    ]
    joins = [
        line([means[first] - 0.06, means[last] + 0.06], [top + BAR_SPACING * at] * 2, GREY, width=5)
        | {"hoverinfo": "skip"}
        for at, (first, last) in enumerate(runs, 1)
    ]
    ends = dots(means, list(range(len(names))), [palette[name] for name in names]) | hover(names, "%{x:.2f}")
    untested = "" if ranking.pairs else "; here none was possible"
    return Chart(
        "critical_difference",
        "Critical-difference diagram",
        f"Models joined by a thick bar cannot be told apart by the significance tests{untested}.",
        [*stems, *joins, ends],
        axis(
            "Mean rank (1 is best)",
            side="top",
            range=[left, max(means) + 0.5],
            showgrid=False,
            ticks="outside",
        ),
        rows_axis("Model", names, range=[len(names) - 0.5, top]),
        rows_height(len(names) + len(runs) // 2),
    )


def _wins(ranks: Sequence[Rank]) -> Chart:
    names = [rank.model for rank in ranks]
    wins = np.array([[rank.pairwise_wins.get(other, 0) for other in names] for rank in ranks])
    shares = wins / np.where(wins + wins.T, wins + wins.T, np.nan)
    texts = [["" if np.isnan(share) else f"{share:.0%}" for share in row] for row in shares]
    return Chart(
        "wins",
        "Win matrix",
        "A cell is the share of data sets on which the row's model beat the column's, with a draw as half.",
        [grid(shares, two_sided(), 0, 1, texts)],
        named_axis("Against", names),
        rows_axis("Model", names),
        rows_height(len(names) + 4),
        wide=True,
        least_width=42 * len(names) + 150,
    )
