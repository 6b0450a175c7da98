import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from automl_bench import CLASSIFICATION, Metric
from automl_bench.analysis.bootstrap import Bootstrap
from automl_bench.analysis.leaderboard import make_leaderboard
from automl_bench.analysis.luck import ScoredTrials
from automl_bench.data.problem import Column, Features, Problem
from automl_bench.data.splits.folds import Folds
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.scoring import Scorer
from automl_bench.registry import load_registry
from automl_bench.store.schema import Ensemble, Member, ModelRecord, Trial

AUC, RECALL, ACCURACY, LOG_LOSS = (
    load_registry().get("metric", name) for name in ("roc_auc", "recall", "accuracy", "log_loss")
)


def bootstrap(y, metric=AUC, repeats=1, **arrays):
    rows = np.arange(len(y))
    problem = Problem(
        "t", "binary", Column("y", "category"), (0, 1), Features((), np.zeros((len(y), 0))), y, rows, **arrays
    )
    parts = tuple(np.array_split(rows, 4)) * repeats
    return Bootstrap(FoldScorer(Scorer(metric, "binary"), Folds(problem, parts, parts)))


def score(bootstrap, prediction):
    return bootstrap.score(prediction[bootstrap.fold_scorer.folds.rows])


def interval(bootstrap, prediction):
    return bootstrap.interval(prediction[bootstrap.fold_scorer.folds.rows])


def sample(seed, rows=400, signal=1.0):
    random = np.random.default_rng(seed)
    y = random.integers(2, size=rows)
    return y, expit(signal * y + random.normal(size=rows))


def width(estimate):
    return estimate.high - estimate.low


def test_the_interval_is_that_of_resampling_the_rows_and_scoring_those_left_out():
    y, prediction = sample(0)
    random, left_out = np.random.default_rng(1), []
    for _ in range(300):
        rows = np.setdiff1d(np.arange(400), random.integers(400, size=400))
        left_out.append(
            stats.mannwhitneyu(prediction[rows][y[rows] == 1], prediction[rows][y[rows] == 0]).statistic
            / np.prod(np.bincount(y[rows]))
        )
    resampler = bootstrap(y)
    estimate = interval(resampler, prediction)
    assert estimate.score == pytest.approx(
        np.mean([roc_auc_score(y[rows], prediction[rows]) for rows in resampler.fold_scorer.folds.valid])
    )
    assert width(estimate) == pytest.approx(np.ptp(np.quantile(left_out, [0.025, 0.975])), rel=0.15)


def test_the_luck_of_the_best_of_many_is_removed():
    raw, adjusted = [], []
    for seed in range(12):
        random = np.random.default_rng(seed)
        resampler = bootstrap(random.integers(2, size=200))
        candidates = [score(resampler, random.random(200)) for _ in range(40)]
        raw.append(max(candidate.score for candidate in candidates))
        adjusted.append(raw[-1] - resampler.luck(candidates))
    assert np.mean(raw) > 0.57
    assert 0.48 < np.mean(adjusted) < 0.52


def test_repeats_and_copies_within_a_group_add_no_confidence():
    y, prediction = sample(0, rows=200)
    plain, repeated = bootstrap(y), bootstrap(y, repeats=3)
    grouped = bootstrap(np.repeat(y, 5), groups=np.repeat(np.arange(200), 5))
    widths = [
        width(interval(resampler, np.repeat(prediction, n)))
        for resampler, n in ((plain, 1), (repeated, 1), (grouped, 5))
    ]
    assert widths == pytest.approx([widths[0]] * 3)


def test_drift_over_time_widens_the_interval():
    y, _ = sample(0, rows=3000)
    drifting = expit(
        np.repeat(np.random.default_rng(1).normal(1, 1.5, 30), 100) * (y - 0.5)
        + np.random.default_rng(2).normal(size=3000)
    )
    by_rows, by_time = bootstrap(y), bootstrap(y, order=np.arange(3000))
    assert width(interval(by_time, drifting)) > 2 * width(interval(by_rows, drifting))


def test_a_metric_with_no_influence_function_gets_a_similar_interval():
    y, prediction = sample(0)
    exact, jackknifed = (
        bootstrap(y),
        bootstrap(y, Metric("auc", CLASSIFICATION, roc_auc_score, needs="probability")),
    )
    assert width(interval(jackknifed, prediction)) == pytest.approx(
        width(interval(exact, prediction)), rel=0.4
    )


def test_equal_models_are_tied_about_95_times_in_100():
    ties = []
    for seed in range(100):
        random = np.random.default_rng(seed)
        resampler = bootstrap(y := random.integers(2, size=120))
        first, second = (score(resampler, expit(y + random.normal(size=120))) for _ in range(2))
        ties.append(abs(first.score - second.score) <= resampler.margin(first, second, 1))
    assert 0.88 <= np.mean(ties) <= 0.99


@pytest.mark.parametrize(("positives", "rows", "group_size"), [(12, 1200, 1), (60, 120, 10)])
def test_a_perfect_score_is_as_uncertain_as_its_units_allow(positives, rows, group_size):
    units = np.arange(rows) // group_size
    y = (units % (rows // positives) == 0).astype(int)
    resampler = bootstrap(
        y, metric=RECALL if group_size == 1 else ACCURACY, groups=units if group_size > 1 else None
    )
    estimate = interval(resampler, y.astype(float))
    wilson = stats.binomtest(12, 12).proportion_ci(method="wilson").low
    assert (estimate.score, estimate.low) == (1, pytest.approx(wilson, abs=0.05))


def test_few_positives_are_covered():
    held = []
    for seed in range(100):
        random = np.random.default_rng(seed)
        y = (np.arange(400) % 50 == 0).astype(int)
        estimate = interval(bootstrap(y), expit(2.2 * y + random.normal(size=400)))
        held.append(estimate.low <= stats.norm.cdf(2.2 / np.sqrt(2)) <= estimate.high)
    assert np.mean(held) >= 0.93


def leaderboard(resampler, predictions):
    """Of models with one trial each."""
    names = [name for name in predictions if name != "ensemble"]
    trials = [Trial(name, 0, "ok", fit_seconds=[1], predict_seconds=[1]) for name in names]
    scored = ScoredTrials(resampler, trials, lambda key: predictions[key[0]])
    ensemble = Ensemble([Member(trials[0].key, 1)]) if "ensemble" in predictions else None
    return make_leaderboard(scored, [ModelRecord(name, "", "") for name in names], trials, ensemble)


def test_the_ensembles_luck_does_not_depend_on_how_overconfident_its_members_are():
    """It calibrates them, so under log loss only their order of the rows matters to it."""
    y, _ = sample(0, rows=120)
    log_odds = [y - 0.5 + np.random.default_rng(seed).normal(size=120) for seed in range(1, 6)]

    def luck(sharpness):
        members = {f"model_{at}": expit(sharpness * scores) for at, scores in enumerate(log_odds)}
        row = leaderboard(bootstrap(y, LOG_LOSS), {**members, "ensemble": expit(log_odds[0])}).row("ensemble")
        return row.adjusted - row.score

    assert 0 < luck(3) == pytest.approx(luck(1), rel=0.05)


def test_a_row_keeps_its_score_and_picking_among_models_lowers_only_what_to_expect():
    random = np.random.default_rng(0)
    resampler = bootstrap(random.integers(2, size=200))
    board = leaderboard(resampler, {f"model_{number}": random.random(200) for number in range(30)})
    assert all(row.adjusted == row.score for row in board.rows)
    assert board.rows[0].score > 0.55 > 0.53 > board.expected.score
    assert board.close_models > 10


@pytest.mark.parametrize(("signal", "chosen"), [(1.1, "ensemble"), (3, "single")])
def test_the_ensemble_comes_first_unless_another_is_clearly_better(signal, chosen):
    y, ensemble = sample(0)
    board = leaderboard(
        bootstrap(y),
        {"ensemble": ensemble, "single": expit(signal * y + np.random.default_rng(5).normal(size=400))},
    )
    assert board.row("single").score > board.row("ensemble").score
    assert board.rows[0].model == board.chosen == chosen
    assert board.expected.score == board.rows[0].adjusted


def test_a_model_with_one_disaster_moves_no_other_interval():
    y, _ = sample(0, rows=180)
    good = expit(7 * (y - 0.5) + np.random.default_rng(1).normal(0, 1.5, 180))
    resampler = bootstrap(y, LOG_LOSS)
    alone, beside = (
        leaderboard(resampler, {"good": good, **others})
        for others in ({}, {"hopeless": np.r_[1 - y[:2], y[2:]] * 1.0})
    )
    assert beside.expected == alone.expected


def test_no_row_is_tied_below_one_that_is_not():
    y, _ = sample(0)
    best = expit(2 * (2 * y - 1 + np.random.default_rng(1).normal(size=400)))
    worse = 0.5 + 0.7 * (best - 0.5)
    wild = np.r_[1.0 - y[:2], worse[2:]]
    resampler = bootstrap(y, LOG_LOSS)
    board = leaderboard(resampler, {"best": best, "worse": worse, "wild": wild})
    assert board.row("wild").difference.low < 0  # its two disasters make the plain test unsure
    assert [(row.model, row.tied) for row in board.rows] == [
        ("best", True),
        ("worse", False),
        ("wild", False),
    ]
