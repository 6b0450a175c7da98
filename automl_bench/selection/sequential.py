"""The selection loop. It knows nothing of models: a `ScoreMoves` function scores the candidates for it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

Subset = tuple[int, ...]  # column positions, sorted
STAY = -1  # the move that changes nothing; any other adds or drops that column
TIE = 1e-9  # scores within this relative tolerance are equal
PATIENCE = 10

# The scores (move by fold) of a subset after each move. Higher is better; NaN is undefined, -inf a failure.
ScoreMoves = Callable[[Subset, Sequence[int]], np.ndarray]


@dataclass(frozen=True)
class ScoredSubset:
    subset: Subset
    score: float
    fold_scores: np.ndarray
    next_moves: Sequence[int] = ()  # the moves that came next, best first

    def standard_error(self, repeats: float) -> float | None:
        """Over the folds. Repeated folds see the same rows again, so they do not shrink it."""
        scores = self.fold_scores[np.isfinite(self.fold_scores)]
        return float(scores.std(ddof=1) * math.sqrt(repeats / len(scores))) if len(scores) > 1 else None


def moved(subset: Subset, *moves: int) -> Subset:
    return tuple(sorted(set(subset) ^ (set(moves) - {STAY})))


def sequential(
    score: ScoreMoves, columns: int, keep: Subset, size: int | None, *, forward: bool, floating: bool
) -> Iterator[ScoredSubset]:
    """Add or drop the best column until `size` are left, or to the end.

    A floating search (Pudil et al. 1994) then undoes other moves for as long as that improves on both the
    current subset and the best one seen of the new size.
    """
    subset = keep if forward else tuple(range(columns))
    size = size or (columns if forward else max(len(keep), 1))
    best_by_size: dict[int, float] = {}

    def record(step: ScoredSubset) -> ScoredSubset:
        best_by_size[len(step.subset)] = max(step.score, best_by_size.get(len(step.subset), -math.inf))
        return step

    if subset:
        yield record(best_move(score, subset, [STAY]))
    while len(subset) != size:
        current = record(best_move(score, subset, _moves(subset, columns, keep, adding=forward)))
        yield current
        (last,) = set(current.subset) ^ set(subset)
        # With under three moves made, undoing one only leads to subsets that the first step has scored.
        while floating and len(moves := _moves(current.subset, columns, keep, adding=not forward)) > 2:
            back = best_move(score, current.subset, [move for move in moves if move != last])
            if not beats(back.score, max(current.score, best_by_size[len(back.subset)])):
                break
            current = record(ScoredSubset(back.subset, back.score, back.fold_scores))
            yield current
        subset = current.subset


def stepwise(score: ScoreMoves, columns: int, keep: Subset, direction: str) -> Iterator[ScoredSubset]:
    """Make the best move for as long as it improves the score. `both` starts like `forward`."""
    current = best_move(score, tuple(range(columns)) if direction == "backward" else keep, [STAY])
    ways = {"forward": [True], "backward": [False], "both": [False, True]}[direction]
    while True:
        yield current
        moves = [move for adding in ways for move in _moves(current.subset, columns, keep, adding=adding)]
        if not moves or not beats((best := best_move(score, current.subset, moves)).score, current.score):
            return
        current = best


def best_move(score: ScoreMoves, subset: Subset, moves: Sequence[int]) -> ScoredSubset:
    """Of moves that tie, the first is made."""
    scores = score(subset, moves)
    undefined = np.isnan(scores)
    means = np.where(undefined, 0, scores).sum(axis=1) / np.maximum((~undefined).sum(axis=1), 1)
    means[undefined.all(axis=1)] = -math.inf
    # The second term is for errors that are zero but for rounding.
    tolerance = TIE * abs(means.max()) + 1e-13 * np.abs(means[np.isfinite(means)]).max(initial=0)
    best = int((means >= means.max() - tolerance).argmax())
    next_moves = [moves[at] for at in np.argsort(-means, kind="stable").tolist() if at != best]
    return ScoredSubset(moved(subset, moves[best]), float(means[best]), scores[best], next_moves)


def beats(score: float, other: float) -> bool:
    return score > other and not math.isclose(score, other, rel_tol=TIE)


def until_stalled(steps: Iterator[ScoredSubset]) -> Iterator[ScoredSubset]:
    """End a growing search once it is `PATIENCE` columns past its best subset."""
    best = None
    for step in steps:
        yield step
        if best is None or beats(step.score, best.score):
            best = step
        elif len(step.subset) >= len(best.subset) + PATIENCE:
            return


def choose(steps: Sequence[ScoredSubset], size: int | None, repeats: float = 1) -> ScoredSubset:
    """The best subset of `size` columns; without one, the smallest within a standard error of the best."""
    if size is None:
        best = max(steps, key=lambda step: step.score)
        rounding = 1e-13 * max((abs(step.score) for step in steps if math.isfinite(step.score)), default=0)
        good_enough = best.score - (best.standard_error(repeats) or 0) - rounding
        size = min(len(step.subset) for step in steps if not beats(good_enough, step.score))
    of_size = [step for step in steps if len(step.subset) == size]
    top = max(step.score for step in of_size)
    return next(step for step in of_size if not beats(top, step.score))


def _moves(subset: Subset, columns: int, keep: Subset, *, adding: bool) -> list[int]:
    """In the order that breaks ties: add the first column, drop the last."""
    if adding:
        return sorted(set(range(columns)) - set(subset))
    return sorted(set(subset) - set(keep), reverse=True)
