"""Models across data sets: mean rank, Bradley-Terry Elo, and the tests of Demšar (2006)."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from automl_bench.statistics.intervals import ALPHA
from automl_bench.statistics.result import Result
from automl_bench.statistics.standings import Standings
from automl_bench.store.records import ENSEMBLE, defined

ELO_MEAN = 1000
ELO_PER_LOGIT = 400 / math.log(10)
SHRINKAGE = 0.01  # keeps the rating of a model that never loses finite
ELO_RESAMPLES = 200
FEWEST_FOR_TESTS = 6  # with fewer data sets a two-sided Wilcoxon test cannot reach 5%


@dataclass(frozen=True)
class Rank:
    model: str
    mean_rank: float
    elo: float
    elo_low: float
    elo_high: float
    wins: int  # data sets on which it came first
    datasets: int
    failures: int
    seconds: float
    default_mean_rank: float | None
    default_elo: float | None
    default_seconds: float | None
    pairwise_wins: dict[str, float]  # data sets on which it beat each other model; a draw counts half


@dataclass(frozen=True)
class Pair:
    better: str
    worse: str
    p_value: float  # Wilcoxon's, corrected by Holm's method
    significant: bool


@dataclass(frozen=True)
class Ranking:
    ranks: list[Rank]  # best first
    datasets: int
    friedman_p: float | None
    pairs: list[Pair]
    notes: list[str]


def rank_across(results: Sequence[Result], boards: Sequence[Standings] | None = None) -> Ranking | None:
    """Rank adjusted scores, or outer-fold ones where they exist. A failure counts as the baseline's score."""
    boards = boards or [result.standings() for result in results]
    results = [result for result, board in zip(results, boards, strict=True) if board.chosen]
    boards = [board for board in boards if board.chosen]
    if len(results) < 2:
        return None
    names = list(dict.fromkeys(row.model for board in boards for row in board.rows))
    tuned, default = (
        np.array(
            [
                _losses(result, board, names, at_defaults)
                for result, board in zip(results, boards, strict=True)
            ]
        )
        for at_defaults in (False, True)
    )
    duels = head_to_head(tuned)
    draws = np.random.default_rng(0).integers(len(tuned), size=(ELO_RESAMPLES, len(tuned)))
    low, high = np.quantile(
        [elo(duels[draw].sum(axis=0)) for draw in draws], [ALPHA / 2, 1 - ALPHA / 2], axis=0
    )
    wins = duels.sum(axis=0)
    ratings, default_ratings = elo(wins), elo(head_to_head(default).sum(axis=0))
    ranks, default_ranks = mean_ranks(tuned), mean_ranks(default)
    firsts = (tuned == np.nanmin(tuned, axis=1, keepdims=True)).sum(axis=0)

    entries = []
    for at, name in enumerate(names):
        rows = [row for board in boards for row in board.rows if row.model == name]
        first_trials = [trial for result in results for trial in result.trials if trial.key == (name, 0)]
        has_defaults = name != ENSEMBLE
        entries.append(
            Rank(
                name,
                float(ranks[at]),
                float(ratings[at]),
                float(min(low[at], ratings[at])),
                float(max(high[at], ratings[at])),
                wins=int(firsts[at]),
                datasets=len(rows),
                failures=sum(row.status != "ok" for row in rows),
                seconds=sum(row.seconds for row in rows),
                default_mean_rank=defined(default_ranks[at]),
                default_elo=float(default_ratings[at]) if has_defaults else None,
                default_seconds=sum(trial.seconds for trial in first_trials) if has_defaults else None,
                pairwise_wins={other: float(wins[at, to]) for to, other in enumerate(names) if to != at},
            )
        )
    friedman_p, pairs = significance(tuned, names)
    entries.sort(key=lambda entry: (entry.mean_rank, -entry.elo))
    return Ranking(entries, len(results), friedman_p, pairs, _notes(results, tuned, friedman_p, pairs))


def head_to_head(losses: np.ndarray) -> np.ndarray:
    """Per data set, 1 where the row's model beat the column's and a half for a draw. NaN did not play."""
    first, second = losses[:, :, None], losses[:, None, :]
    return ((first < second) + 0.5 * (first == second)) * ~np.eye(losses.shape[1], dtype=bool)


def elo(wins: np.ndarray) -> np.ndarray:
    """Bradley-Terry strengths by Newton's method, on the Elo scale: 400 points are odds of ten to one."""
    games, strength = wins + wins.T, np.zeros(len(wins))
    for _ in range(100):
        chance = 1 / (1 + np.exp(strength - strength[:, None]))
        gradient = (wins - games * chance).sum(axis=1) - 2 * SHRINKAGE * strength
        curve = games * chance * (1 - chance)
        change = np.linalg.solve(np.diag(curve.sum(axis=1) + 2 * SHRINKAGE) - curve, gradient)
        strength += change
        if np.abs(change).max() < 1e-8:
            break
    return ELO_MEAN + ELO_PER_LOGIT * strength


def mean_ranks(losses: np.ndarray) -> np.ndarray:
    """Where only some models suit a data set, their ranks are stretched over the whole field."""
    played = ~np.isnan(losses)
    stretch = (played.any(axis=0).sum() - 1) / np.maximum(played.sum(axis=1, keepdims=True) - 1, 1)
    ranks = 1 + (stats.rankdata(losses, axis=1, nan_policy="omit") - 1) * stretch
    return np.nansum(ranks, axis=0) / np.where(played.any(axis=0), played.sum(axis=0), np.nan)


def significance(losses: np.ndarray, names: Sequence[str]) -> tuple[float | None, list[Pair]]:
    """Friedman's test, then Wilcoxon's for each pair, among the models that ran on every data set."""
    everywhere = np.flatnonzero(~np.isnan(losses).any(axis=0))
    if len(losses) < FEWEST_FOR_TESTS or len(everywhere) < 2:
        return None, []
    varied = np.ptp(losses[:, everywhere], axis=1).any()
    friedman_p = (
        float(stats.friedmanchisquare(*losses[:, everywhere].T).pvalue)
        if len(everywhere) > 2 and varied
        else None
    )
    ordered = everywhere[np.argsort(mean_ranks(losses[:, everywhere]), kind="stable")]
    couples = list(itertools.combinations(ordered, 2))
    raw = np.array([_wilcoxon(losses[:, first] - losses[:, second]) for first, second in couples])
    order = np.argsort(raw, kind="stable")
    holm = np.empty(len(raw))
    holm[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    differ = friedman_p is None or friedman_p < ALPHA
    pairs = zip(couples, holm.tolist(), strict=True)
    return friedman_p, [
        Pair(names[first], names[second], p, differ and p < ALPHA) for (first, second), p in pairs
    ]


def _wilcoxon(differences: np.ndarray) -> float:
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0
    # Left to itself SciPy permutes when sizes tie, which takes minutes over hundreds of pairs.
    return float(
        stats.wilcoxon(differences, method="exact" if len(differences) <= 50 else "asymptotic").pvalue
    )


def _losses(result: Result, board: Standings, names: list[str], at_defaults: bool) -> list[float]:
    """Lower is better, and in units of the baseline's score, so that data sets can be compared."""
    scores = {
        row.model: row.default_score if at_defaults else row.adjusted if row.nested is None else row.nested
        for row in board.rows
        if not (at_defaults and row.model == ENSEMBLE)
    }
    losses = {name: board.sign * score for name, score in scores.items() if score is not None}
    baselines = [losses[name] for name in result.record.baselines if name in losses]
    floor = baselines[0] if baselines else max(losses.values(), default=0)
    unit = 1 if board.greater_is_better else abs(floor) or 1
    return [losses.get(name, floor) / unit if name in scores else math.nan for name in names]


def _notes(
    results: Sequence[Result], losses: np.ndarray, friedman_p: float | None, pairs: list[Pair]
) -> list[str]:
    nested = all(result.settings.nested for result in results)
    notes = [
        f"Ranked by {'outer-fold' if nested else 'adjusted'} scores. A failure counts as the baseline's score."
    ]
    if any(result.record.budget.time for result in results):
        notes.append(
            "Budgets were unequal: --time favours the leaders. For a fair ranking use --trials or --time-per-model."
        )
    if np.isnan(losses).any():
        notes.append(
            "Some models suit only some of the data sets, and are left out of the significance tests."
        )
    if len(losses) < FEWEST_FOR_TESTS:
        notes.append(
            f"{len(losses)} data sets are too few for a significance test, which needs {FEWEST_FOR_TESTS}."
        )
    elif pairs:
        overall = "" if friedman_p is None else f"Friedman's test gives p = {friedman_p:.2g}. "
        found = sum(pair.significant for pair in pairs)
        notes.append(
            f"{overall}{found} of {len(pairs)} pairs differ significantly (Wilcoxon, Holm-corrected)."
        )
        if 2 ** (1 - len(losses)) * len(pairs) >= ALPHA:
            notes.append(f"{len(losses)} data sets are too few to separate any of so many pairs.")
    return notes
