"""What a search drops when its stored predictions or its fitted models pass their limits."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

from automl_bench import REGRESSION, Model, open_run
from automl_bench.search import recorder
from automl_bench.store.fitted import FittedModels

ROWS = 2000
TRIAL_BYTES = 8 * ROWS  # of one complete trial's predictions
MIXED = [90, 50, 10, 80, 20, 60, 30, 70, 40, 55]
IMPROVING = [90, 80, 70, 60, 50, 40, 30]
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 2)), columns=["x", "y"])


def guesser(name, guesses):
    """Its trials predict these constants in turn. The target is near zero, so the smallest is the best."""
    return Model(
        name,
        REGRESSION,
        lambda context: DummyRegressor(strategy="constant", constant=guesses[0]),
        starts=[{"constant": guess} for guess in guesses[1:]],
    )


@pytest.fixture
def search(run, monkeypatch):
    """One trial after another, under the limits given."""

    def start(guesses, *, prediction_bytes=2**30, fitted_bytes=2**30, others=(), **options):
        monkeypatch.setattr(recorder, "PREDICTION_BYTES", prediction_bytes)
        monkeypatch.setattr(recorder, "FITTED_BYTES", fitted_bytes)
        options = {"trials": len(guesses), "racing": False, "lookahead": 1, "workers": 1, **options}
        models = [guesser("guess", guesses), *others]
        return run(TABLE, "y", models=models, exclude="baseline", folds=2, repeats=1, **options)

    return start


def with_predictions(finished, guesses):
    stored = finished.result().dataset.prediction_sizes()
    return sorted(guesses[number] for model, number in stored if model == "guess")


def with_fitted_models(finished, guesses):
    fitted = FittedModels(finished.result().dataset)
    return sorted(guess for number, guess in enumerate(guesses) if fitted.path(("guess", number), 0).exists())


def test_within_the_limits_all_predictions_stay_and_the_four_best_trials_stay_fitted(search):
    finished = search(MIXED, prediction_bytes=10.5 * TRIAL_BYTES)
    assert with_predictions(finished, MIXED) == sorted(MIXED)
    assert with_fitted_models(finished, MIXED) == [10, 20, 30, 40]


def test_past_the_limit_the_worst_trials_lose_their_predictions_until_a_fifth_of_it_is_free(search):
    finished = search(MIXED, prediction_bytes=9.5 * TRIAL_BYTES)  # that leaves room for 7.6 trials
    assert with_predictions(finished, MIXED) == [10, 20, 30, 40, 50, 55, 90]


def test_pruned_trials_lose_their_predictions_before_any_complete_one(search):
    guesses = [*IMPROVING, 31, 32, 33]  # the last three end after one fold, so they take half the room
    finished = search(guesses, prediction_bytes=8.25 * TRIAL_BYTES, racing=True)
    assert list(finished.trials().status) == ["ok"] * 7 + ["pruned"] * 3
    assert with_predictions(finished, guesses) == [30, 40, 50, 60, 70, 90]


def test_a_resumed_search_counts_the_predictions_that_are_already_stored(search):
    finished = search(MIXED, prediction_bytes=9.5 * TRIAL_BYTES, trials=8).resume(trials=10)
    assert with_predictions(finished, MIXED) == [10, 20, 30, 40, 50, 55, 90]


def test_a_displaced_fitted_model_gives_its_room_back(search):
    first = search(IMPROVING, trials=1)
    size = sum(file.stat().st_size for file in first.folder.rglob("fold*.pickle"))
    finished = search(IMPROVING, fitted_bytes=5.5 * size)  # for four, and the one that displaces the fourth
    assert with_fitted_models(finished, IMPROVING) == [30, 40, 50, 60]


def test_with_no_room_the_defaults_and_the_best_keep_their_predictions_and_the_best_stays_fitted(search):
    finished = search(MIXED, prediction_bytes=1, fitted_bytes=1)
    assert with_predictions(finished, MIXED) == [10, 20, 30, 40, 90]
    assert with_fitted_models(finished, MIXED) == [10]


def test_with_no_room_a_run_still_keeps_every_score_and_blends_and_reports_and_predicts(search):
    guesses = [9, 1, 8, 7, 6, -3, 5, 4]  # the best blend has a part of -3, which must be fitted again
    finished = search(guesses, prediction_bytes=1, fitted_bytes=1, others=[guesser("far", [99])])
    reopened = open_run(finished.folder)
    scores = reopened.trials().query("model == 'guess'").score
    assert list(scores) == pytest.approx(np.hypot(guesses, 1), abs=0.06)
    row = reopened.leaderboard(metric="mae").set_index("model").loc["guess"]
    assert [row.score, row.default_score] == pytest.approx([(TABLE.y - at).abs().mean() for at in (1, 9)])
    assert reopened.result().dataset.ensemble.weights == pytest.approx(
        {("guess", 1): 0.75, ("guess", 5): 0.25}, abs=0.02
    )
    assert list(reopened.predict(TABLE[:2], "guess")) == [1, 1]
    assert list(reopened.predict(TABLE[:2], "ensemble")) == pytest.approx([0, 0], abs=0.1)
    assert "guess" in reopened.report().read_text(encoding="utf-8")
