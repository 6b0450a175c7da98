"""The selection loop. It knows nothing of models: a `Rate` function scores the candidates for it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

Subset = tuple[int, ...]  # column positions, sorted
STAY = -1  # the move that changes nothing; any other adds or drops that column
TIE = 1e-9  # scores this close, for their size, are equal
PATIENCE = 10

# The scores (move by fold) of a subset after each move. Higher is better; NaN is undefined, -inf a failure.
Rate = Callable[[Subset, Sequence[int]], np.ndarray]


@dataclass(frozen=True)
class Visit:
    subset: Subset
    score: float
    fold_scores: np.ndarray
    prospects: Sequence[int] = ()  # the moves that came next, best first


def moved(subset: Subset, *moves: int) -> Subset:
    return tuple(sorted(set(subset) ^ (set(moves) - {STAY})))


def sequential(
    rate: Rate, columns: int, keep: Subset, size: int | None, *, forward: bool, floating: bool
) -> Iterator[Visit]:
    """Add or drop the best column until `size` are left, or to the end.

    A floating search (Pudil et al. 1994) then undoes other moves for as long as that improves on both the
    current subset and the best one seen of the new size.
    """
    subset = keep if forward else tuple(range(columns))
    size = size or (columns if forward else max(len(keep), 1))
    records: dict[int, float] = {}

    def record(visit: Visit) -> Visit:
        records[len(visit.subset)] = max(visit.score, records.get(len(visit.subset), -math.inf))
        return visit

    if subset:
        yield record(best_move(rate, subset, [STAY]))
    while len(subset) != size:
        current = record(best_move(rate, subset, _moves(subset, columns, keep, adding=forward)))
        yield current
        (last,) = set(current.subset) ^ set(subset)
        # With under three moves made, undoing one only leads to subsets that the first step has rated.
        while floating and len(moves := _moves(current.subset, columns, keep, adding=not forward)) > 2:
            back = best_move(rate, current.subset, [move for move in moves if move != last])
            if not beats(back.score, max(current.score, records[len(back.subset)])):
                break
            current = record(Visit(back.subset, back.score, back.fold_scores))
            yield current
        subset = current.subset


def stepwise(rate: Rate, columns: int, keep: Subset, direction: str) -> Iterator[Visit]:
    """Make the best move for as long as it improves the score. `both` starts like `forward`."""
    current = best_move(rate, tuple(range(columns)) if direction == "backward" else keep, [STAY])
    ways = {"forward": [True], "backward": [False], "both": [False, True]}[direction]
    while True:
        yield current
        moves = [move for adding in ways for move in _moves(current.subset, columns, keep, adding=adding)]
        if not moves or not beats((best := best_move(rate, current.subset, moves)).score, current.score):
            return
        current = best


def best_move(rate: Rate, subset: Subset, moves: Sequence[int]) -> Visit:
    """Of moves that tie, the first is made."""
    scores = rate(subset, moves)
    undefined = np.isnan(scores)
    means = np.where(undefined, 0, scores).sum(axis=1) / np.maximum((~undefined).sum(axis=1), 1)
    means[undefined.all(axis=1)] = -math.inf
    # The second term is for errors that are zero but for rounding.
    reach = TIE * abs(means.max()) + 1e-13 * np.abs(means[np.isfinite(means)]).max(initial=0)
    best = int((means >= means.max() - reach).argmax())
    prospects = [moves[at] for at in np.argsort(-means, kind="stable").tolist() if at != best]
    return Visit(moved(subset, moves[best]), float(means[best]), scores[best], prospects)


def beats(score: float, other: float) -> bool:
    return score > other and not math.isclose(score, other, rel_tol=TIE)


def until_stalled(visits: Iterator[Visit]) -> Iterator[Visit]:
    """End a growing search once it is `PATIENCE` columns past its best subset."""
    best = None
    for visit in visits:
        yield visit
        if best is None or beats(visit.score, best.score):
            best = visit
        elif len(visit.subset) >= len(best.subset) + PATIENCE:
            return


def choose(visits: Sequence[Visit], size: int | None, repeats: float = 1) -> Visit:
    """The best subset of `size` columns; without one, the smallest within a standard error of the best."""
    if size is None:
        best = max(visits, key=lambda visit: visit.score)
        rounding = 1e-13 * max((abs(own.score) for own in visits if math.isfinite(own.score)), default=0)
        bar = best.score - (standard_error(best, repeats) or 0) - rounding
        size = min(len(visit.subset) for visit in visits if not beats(bar, visit.score))
    rivals = [visit for visit in visits if len(visit.subset) == size]
    top = max(visit.score for visit in rivals)
    return next(visit for visit in rivals if not beats(top, visit.score))


def standard_error(visit: Visit, repeats: float) -> float | None:
    """Repeated folds see the same rows again, so they do not shrink it."""
    scores = visit.fold_scores[np.isfinite(visit.fold_scores)]
    return float(scores.std(ddof=1) * math.sqrt(repeats / len(scores))) if len(scores) > 1 else None


def _moves(subset: Subset, columns: int, keep: Subset, *, adding: bool) -> list[int]:
    """In the order that breaks ties: add the first column, drop the last."""
    if adding:
        return sorted(set(range(columns)) - set(subset))
    return sorted(set(subset) - set(keep), reverse=True)
