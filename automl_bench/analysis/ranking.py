"""Models across data sets: mean rank, Bradley-Terry Elo, and Friedman's and Wilcoxon's tests."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, compress

import numpy as np
from scipy import optimize, special, stats

from automl_bench.analysis.bootstrap import ALPHA
from automl_bench.analysis.result import Result
from automl_bench.store.schema import ENSEMBLE, Leaderboard, none_if_nan

ELO_MEAN = 1000
ELO_PER_LOGIT = 400 / math.log(10)
SHRINKAGE = 0.01  # keeps the rating of a model that never loses finite
ELO_RESAMPLES = 200
MAX_COUNTS_LISTED = 6
MIN_DATASETS = 6  # with fewer data sets a two-sided Wilcoxon test cannot reach 5%


@dataclass(frozen=True)
class Rank:
    model: str
    mean_rank: float | None  # a reference has none, and no wins
    elo: float
    elo_low: float
    elo_high: float
    wins: int | None  # data sets on which it came first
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
    ranks: list[Rank]  # best first, and those that suit only some data sets last
    references: list[Rank]  # the ensemble and the baseline
    datasets: int
    friedman_p: float | None
    pairs: list[Pair]
    notes: list[str]

    @property
    def leader(self) -> Rank | None:
        """The model to recommend, which must have run on every data set."""
        return next((rank for rank in self.ranks if rank.datasets == self.datasets), None)


def rank_across(
    results: Sequence[Result], leaderboards: Sequence[Leaderboard] | None = None
) -> Ranking | None:
    """Rank outer-fold scores if every data set has them, else adjusted ones."""
    leaderboards = leaderboards or [result.leaderboard() for result in results]
    scored = [bool(leaderboard.chosen) for leaderboard in leaderboards]
    results, leaderboards = list(compress(results, scored)), list(compress(leaderboards, scored))
    if len(results) < 2:
        return None
    references = {ENSEMBLE, *(name for result in results for name in result.record.baselines)}
    all_rows = [row for leaderboard in leaderboards for row in leaderboard.rows]
    names = sorted(dict.fromkeys(row.model for row in all_rows), key=references.__contains__)
    count = len(set(names) - references)
    outer = all(any(row.nested is not None for row in leaderboard.rows) for leaderboard in leaderboards)
    losses = np.array([_losses(*pair, names, outer) for pair in zip(results, leaderboards, strict=True)])
    tuned, default = losses[:, :, 0], losses[:, :count, 1]

    # One tournament: each model at its defaults and tuned, then the references.
    matches = head_to_head(np.hstack([default, tuned]))
    draws = np.random.default_rng(0).integers(len(tuned), size=(ELO_RESAMPLES, len(tuned)))
    ratings, *resampled = (elo(matches[draw].sum(axis=0), 2 * count) for draw in (slice(None), *draws))
    low, high = np.quantile(resampled, [ALPHA / 2, 1 - ALPHA / 2], axis=0)[:, count:]
    wins, models = matches.sum(axis=0)[count:, count:], tuned[:, :count]
    ranks, default_ranks = mean_ranks(models), mean_ranks(default)
    firsts = (models == np.fmin.reduce(models, axis=1, keepdims=True, initial=np.inf)).sum(axis=0)
    trials = [trial for result in results for trial in result.dataset.trials.values()]

    entries = []
    for at, name in enumerate(names):
        rows = [row for row in all_rows if row.model == name]
        rating, ranked = float(ratings[count + at]), at < count
        seconds = sum(row.seconds for row in rows)
        if name == ENSEMBLE:  # it needs every model's search
            seconds += sum(trial.seconds for trial in trials)
        default_seconds = sum(trial.seconds for trial in trials if trial.key == (name, 0))
        entry = Rank(
            name,
            float(ranks[at]) if ranked else None,
            rating,
            float(min(low[at], rating)),
            float(max(high[at], rating)),
            wins=int(firsts[at]) if ranked else None,
            datasets=len(rows),
            failures=sum(row.status != "ok" or (outer and row.nested is None) for row in rows),
            seconds=seconds,
            default_mean_rank=none_if_nan(default_ranks[at]) if ranked else None,
            default_elo=float(ratings[at]) if ranked else None,
            default_seconds=default_seconds if ranked else None,
            pairwise_wins={other: float(wins[at, to]) for to, other in enumerate(names[:count]) if to != at},
        )
        entries.append(entry)
    friedman_p, pairs = significance(models, names) if outer else (None, [])
    ranking = entries[:count]
    ranking.sort(key=lambda rank: (rank.datasets < len(results), rank.mean_rank, -rank.elo))
    notes = _notes(results, models, outer, friedman_p, pairs)
    return Ranking(ranking, entries[count:], len(results), friedman_p, pairs, notes)


def head_to_head(losses: np.ndarray) -> np.ndarray:
    """Per data set, 1 where the row's model beat the column's and a half for a draw. A NaN loss scores nothing."""
    first, second = losses[:, :, None], losses[:, None, :]
    return ((first < second) + 0.5 * (first == second)) * ~np.eye(losses.shape[1], dtype=bool)


def elo(wins: np.ndarray, players: int | None = None) -> np.ndarray:
    """Bradley-Terry strengths on the Elo scale, where 400 points are odds of ten to one.

    The first `players` are rated among themselves. Any others are rated against them, and move none of them.
    """
    pool = np.arange(len(wins)) < (len(wins) if players is None else players)
    strength = _fit_strengths(wins * np.outer(pool, pool), np.zeros(len(wins)), pool)
    return ELO_MEAN + ELO_PER_LOGIT * _fit_strengths(wins * np.not_equal.outer(pool, pool), strength, ~pool)


def _fit_strengths(wins: np.ndarray, strength: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Maximise the penalised likelihood over the `free` strengths."""

    def loss_and_gradient(strength: np.ndarray) -> tuple[float, np.ndarray]:
        lead, penalty = strength[:, None] - strength, SHRINKAGE * strength
        upsets = wins * special.expit(-lead)
        gradient = 2 * penalty + upsets.sum(axis=0) - upsets.sum(axis=1)
        return penalty @ strength - (wins * special.log_expit(lead)).sum(), gradient * free

    return optimize.minimize(loss_and_gradient, strength, jac=True, method="L-BFGS-B", tol=1e-12).x


def mean_ranks(losses: np.ndarray) -> np.ndarray:
    """Ranks among the models that ran on every data set. Any other is ranked beside those, where it ran."""
    played = ~np.isnan(losses)
    compared = played.all(axis=0) if played.all(axis=0).any() else played.any(axis=0)
    ranks = 1 + head_to_head(losses)[:, compared].sum(axis=1)
    return (ranks * played).sum(axis=0) / np.where(played.any(axis=0), played.sum(axis=0), np.nan)


def significance(losses: np.ndarray, names: Sequence[str]) -> tuple[float | None, list[Pair]]:
    """Friedman's test, then Wilcoxon's for each pair, among the models that ran on every data set."""
    everywhere = np.flatnonzero(~np.isnan(losses).any(axis=0))
    if len(losses) < MIN_DATASETS or len(everywhere) < 2:
        return None, []
    varied = np.ptp(losses[:, everywhere], axis=1).any()
    friedman_p = None
    if len(everywhere) > 2 and varied:
        friedman_p = float(stats.friedmanchisquare(*losses[:, everywhere].T).pvalue)
    tests = [_wilcoxon(losses, *pair) for pair in combinations(everywhere.tolist(), 2)]
    raw = np.array([p_value for _, _, p_value in tests])
    order, holm = np.argsort(raw, kind="stable"), np.empty(len(raw))
    holm[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    differ, pairs = friedman_p is None or friedman_p < ALPHA, []
    for (better, worse, _), p_value in zip(tests, holm.tolist(), strict=True):
        pairs.append(Pair(names[better], names[worse], p_value, differ and p_value < ALPHA))
    return friedman_p, pairs


def _wilcoxon(losses: np.ndarray, first: int, second: int) -> tuple[int, int, float]:
    """The better model, the worse and the p-value, all by the signed ranks."""
    differences = losses[:, first] - losses[:, second]
    differences = differences[differences != 0]
    if not len(differences):
        return first, second, 1.0
    # Left to itself SciPy permutes when sizes tie, which takes minutes over hundreds of pairs.
    method = "exact" if len(differences) <= 50 else "asymptotic"
    p_value = float(stats.wilcoxon(differences, method=method).pvalue)
    first_loses = np.sign(differences) @ stats.rankdata(np.abs(differences)) > 0
    return (second, first, p_value) if first_loses else (first, second, p_value)


def _losses(result: Result, leaderboard: Leaderboard, names: list[str], outer: bool) -> np.ndarray:
    """Each model's loss, tuned and at its defaults, or NaN if it did not run.

    A model that failed gets the baseline's loss, or comes last if there is no baseline.
    A loss such as RMSE is divided by the baseline's, so that data sets can be compared. A score has no unit.
    """
    rows = leaderboard.rows
    has_outer_defaults = outer and any(row.nested_default is not None for row in rows)  # format 1 has none
    tuned = {row.model: row.nested if outer else row.adjusted for row in rows}
    default = {row.model: row.nested_default if has_outer_defaults else row.default_score for row in rows}
    losses = leaderboard.sign * np.array([(tuned.get(name), default.get(name)) for name in names], float)
    baselines = [losses[names.index(name), 0] for name in result.record.baselines if name in tuned]
    last = np.nanmax(losses) + abs(np.nanmax(losses)) + 1e-9
    fallback = next((loss for loss in baselines if loss == loss), last)
    losses[np.isnan(losses) & np.isin(names, list(tuned))[:, None]] = fallback
    return losses / (1 if leaderboard.greater_is_better else abs(fallback) or 1)


def _notes(
    results: Sequence[Result], losses: np.ndarray, outer: bool, friedman_p: float | None, pairs: list[Pair]
) -> list[str]:
    notes = [
        f"Ranked by {'outer-fold' if outer else 'adjusted'} scores. A failure counts as the baseline's score, "
        "or without one as a loss. The ensemble, whose time is that of all models, and the baseline are only "
        "rated against the models."
    ]
    if len({result.record.fingerprint for result in results}) < len(results):
        notes.append("Some of the data sets are the same table, so the ranking seems surer than it is.")
    if unequal := _unequal_budgets(results):
        advice = "For a fair ranking, start a run with --trials or --time-per-model"
        notes.append(f"Budgets were unequal{unequal}. {advice}.")
    if np.isnan(losses).any():
        notes.append(
            "Some models suit only some of the data sets. They come last, each ranked beside the others where it "
            "ran, and are left out of the significance tests."
        )
    too_few = f"{len(losses)} data sets are too few"
    if not outer:
        notes.append("Without outer folds the scores are too biased for a significance test: see --nested.")
    elif len(losses) < MIN_DATASETS:
        notes.append(f"{too_few} for a significance test, which needs {MIN_DATASETS}.")
    elif pairs:
        overall = "" if friedman_p is None else f"Friedman's test gives p = {friedman_p:.2g}. "
        share = f"{sum(pair.significant for pair in pairs)} of {len(pairs)}"
        notes.append(f"{overall}{share} pairs differ significantly (Wilcoxon, Holm-corrected).")
        if 2 ** (1 - len(losses)) * len(pairs) >= ALPHA:
            notes.append(f"{too_few} to separate any of so many pairs.")
    return notes


def _unequal_budgets(results: Sequence[Result]) -> str | None:
    """How the budgets differed, if they did. The trials are counted, since resuming may change a budget."""
    for result in results:
        budget, trials = result.record.budget, result.dataset.trials.values()
        counts = Counter(trial.model for trial in trials if trial.model not in result.record.baselines)
        timed = budget.time or any(trial.fit_limit for trial in trials)
        if timed or max(counts.values(), default=0) > (budget.trials or math.inf):
            listed = ", ".join(f"{name} {count}" for name, count in counts.most_common(MAX_COUNTS_LISTED))
            more = ", ..." if len(counts) > MAX_COUNTS_LISTED else ""
            return f"{': --time favours the leaders' if timed else ''}. Trials on {result.record.name}: {listed}{more}"
    return None
