import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from automl_bench import CLASSIFICATION, Metric
from automl_bench.evaluation.folds import Folds
from automl_bench.evaluation.scoring import Scorer
from automl_bench.registry import load_registry
from automl_bench.statistics.intervals import Bootstrap
from automl_bench.statistics.standings import rank_models
from automl_bench.store.records import ModelRecord, Trial
from automl_bench.tables.problem import Column, Features, Problem

AUC = load_registry().get("metric", "roc_auc")


def bootstrap(y, metric=AUC, repeats=1, **arrays):
    rows = np.arange(len(y))
    problem = Problem(
        "t", "binary", Column("y", "category"), (0, 1), Features((), np.zeros((len(y), 0))), y, rows, **arrays
    )
    parts = tuple(np.array_split(rows, 4)) * repeats
    return Bootstrap(Scorer(metric, "binary"), problem, Folds(parts, parts))


def score(bootstrap, prediction):
    return bootstrap.score([prediction[rows] for rows in bootstrap.folds.valid])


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
    own = bootstrap(y)
    estimate = own.best_of([score(own, prediction)])
    assert estimate.score == pytest.approx(
        np.mean([roc_auc_score(y[rows], prediction[rows]) for rows in own.folds.valid])
    )
    assert width(estimate) == pytest.approx(np.ptp(np.quantile(left_out, [0.025, 0.975])), rel=0.15)


def test_the_luck_of_the_best_of_many_is_removed():
    raw, adjusted = [], []
    for seed in range(12):
        random = np.random.default_rng(seed)
        own = bootstrap(random.integers(2, size=200))
        candidates = [score(own, random.random(200)) for _ in range(40)]
        raw.append(max(candidate.score for candidate in candidates))
        adjusted.append(own.best_of(candidates).score)
    assert np.mean(raw) > 0.57
    assert 0.46 < np.mean(adjusted) < 0.51


def test_repeats_and_copies_within_a_group_add_no_confidence():
    y, prediction = sample(0, rows=200)
    plain, repeated = bootstrap(y), bootstrap(y, repeats=3)
    grouped = bootstrap(np.repeat(y, 5), groups=np.repeat(np.arange(200), 5))
    widths = [
        width(own.best_of([score(own, np.repeat(prediction, n))]))
        for own, n in ((plain, 1), (repeated, 1), (grouped, 5))
    ]
    assert widths == pytest.approx([widths[0]] * 3)


def test_drift_over_time_widens_the_interval():
    y, _ = sample(0, rows=3000)
    drifting = expit(
        np.repeat(np.random.default_rng(1).normal(1, 1.5, 30), 100) * (y - 0.5)
        + np.random.default_rng(2).normal(size=3000)
    )
    by_rows, by_time = bootstrap(y), bootstrap(y, order=np.arange(3000))
    assert width(by_time.best_of([score(by_time, drifting)])) > 2 * width(
        by_rows.best_of([score(by_rows, drifting)])
    )


def test_a_metric_with_no_influence_function_gets_a_similar_interval():
    y, prediction = sample(0)
    exact, jackknifed = (
        bootstrap(y),
        bootstrap(y, Metric("auc", CLASSIFICATION, roc_auc_score, needs="probability")),
    )
    assert width(jackknifed.best_of([score(jackknifed, prediction)])) == pytest.approx(
        width(exact.best_of([score(exact, prediction)])), rel=0.4
    )


def test_equal_models_are_tied_about_95_times_in_100():
    ties = []
    for seed in range(100):
        random = np.random.default_rng(seed)
        own = bootstrap(y := random.integers(2, size=120))
        first, second = (score(own, expit(y + random.normal(size=120))) for _ in range(2))
        ties.append(abs(first.score - second.score) <= own.margin(first, second, 1))
    assert 0.88 <= np.mean(ties) <= 0.99


def test_a_perfect_score_on_a_few_rows_is_not_certain():
    own = bootstrap(y := np.arange(12) % 2)
    estimate = own.best_of([score(own, y.astype(float))])
    assert (estimate.score, estimate.low) == (1, 0.75)


def test_in_a_timed_search_luck_among_models_does_not_outrank_the_ensemble():
    random = np.random.default_rng(0)
    own = bootstrap(y := random.integers(2, size=200))
    scored = {(f"model_{n}", 0): score(own, random.random(200)) for n in range(30)}
    scored["ensemble", 0] = score(own, expit(0.1 * y + random.normal(size=200)))
    trials = [Trial(name, 0, "ok", fit_seconds=[1], predict_seconds=[1]) for name, _ in scored]
    models = [ModelRecord(trial.model, "", "") for trial in trials[:-1]]
    fair, timed = (rank_models(models, trials, scored, own, timed=timed) for timed in (False, True))
    assert fair.rows[0].adjusted == fair.rows[0].score > 0.55
    assert timed.row(fair.chosen).adjusted < 0.53
    assert [row.model for row in timed.rows if row.model != "ensemble"] == [
        row.model for row in fair.rows if row.model != "ensemble"
    ]
    assert timed.row("ensemble").adjusted == scored["ensemble", 0].score
