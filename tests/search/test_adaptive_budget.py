"""The search of `--time`, on a simulated clock. The fits are real, and each is taken to last what its model says."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.base import BaseEstimator, RegressorMixin

from automl_bench import REGRESSION, Model, Preprocessor, Steps
from automl_bench.evaluation.fitting import fit_one_fold
from automl_bench.registry import Entry
from automl_bench.runs.objects import registry_with
from simulation import SimulatedPool, simulate

ROWS = 5000  # 4,000 in each training fold


class Offset(RegressorMixin, BaseEstimator):
    """Predicts the target plus a constant, so that its RMSE is that constant."""

    def __init__(self, error=1.0, idle=0.0, rounds=1):
        self.error, self.idle, self.rounds = error, idle, rounds

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X.sum(axis=1) + self.error

    def fit_steps(self, X, y, sample_weight, X_valid):
        self.valid_ = X_valid
        yield

    def checkpoint(self):
        return self.predict(self.valid_)

    def rewind(self, step):
        pass


class PlusOne:
    """Its way back takes one off each prediction, which cancels `Offset`'s error."""

    def fit_transform(self, X, y, sample_weight):
        return y + 1

    def inverse_transform(self, X, y):
        return y - 1


LESS_ONE = Preprocessor("less_one", "target", lambda context: PlusOne())


def model(name, seconds, error=1.0, stated=None, **fields):
    """A model, and the seconds that it takes on all the training rows of a fold. It tells the scheduler `stated`."""
    fields = {"space": lambda trial: {"idle": trial.suggest_float("idle", 0, 1)}, **fields}
    fields["cost"] = lambda context: (stated or seconds) * context.rows / 4000
    fields |= {"preprocess": ["no_scale"], "predicting": 0}
    return Model(name, REGRESSION, lambda context: Offset(error), **fields), seconds


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    table = pd.DataFrame(np.random.default_rng(0).normal(0, 100, (ROWS, 2)), columns=["a", "b"]).eval(
        "y = a + b"
    )

    def run(*models, time, workers=2, **options):
        """The result, with the clock's last reading as `ended`."""
        seconds = {model.name: seconds for model, seconds in models}

        def fit(cache, spec, fold):
            needed = seconds.get(spec.name, 0) * (spec.rows or 4000) / 4000
            taken = min(needed, spec.seconds) if spec.steps else needed
            return replace(fit_one_fold(cache, spec, fold), fit_seconds=taken, predict_seconds=0)

        pool, registry = SimulatedPool(workers, fit), registry_with([], [model for model, _ in models])
        registry.add(Entry("preprocessor", LESS_ONE.name, "", LESS_ONE))
        options = {
            "models": list(seconds),
            "out": tmp_path_factory.mktemp("run"),
            "ensemble": False,
        } | options
        with simulate(table, pool, registry, target="y", time=time, **options) as result:
            result.ended = pool.now
            return result

    return run


def seconds_by_model(result):
    return {row.model: row.seconds for row in result.leaderboard().rows}


def statuses(result, name):
    return Counter(trial.status for trial in result.dataset.trials_of(name))


@settings(max_examples=6)
@given(st.sampled_from([1, 2, 8]), st.lists(st.floats(5, 200), min_size=1, max_size=3))
def test_it_uses_most_of_the_time_and_no_more(search, workers, costs):
    models = [model(f"m{at}", seconds, 1 + at / 10) for at, seconds in enumerate(costs)]
    result = search(*models, time=100 * max(costs) ** 0.5 / workers + max(costs), workers=workers)
    assert 0.6 < result.ended / result.record.budget.time <= 1
    assert result.scored_rows


def test_equal_models_share_the_time_by_priority(search):
    spent = seconds_by_model(search(model("low", 0.5), model("high", 0.5, priority=3), time=100))
    assert spent["high"] / spent["low"] == pytest.approx(3, rel=0.15)


def test_a_model_with_a_fifth_more_loss_gets_half_the_time(search):
    spent = seconds_by_model(search(model("good", 0.5), model("worse", 0.5, 1.2), time=100, racing=False))
    assert spent["worse"] / spent["good"] == pytest.approx(0.5, rel=0.15)


def test_cheap_models_go_first_and_a_weak_one_is_scored_once_and_then_waits(search):
    result = search(model("slow", 2), model("weak", 1, error=3), model("cheap", 0.5), time=100, workers=1)
    by_time = sorted(result.dataset.trials.values(), key=lambda trial: trial.finished_at)
    assert [trial.model for trial in by_time[:4]] == ["baseline", "cheap", "weak", "slow"]
    assert result.leaderboard().row("weak").score == pytest.approx(3, rel=1e-4)
    assert statuses(result, "weak") == {"ok": 1}


@pytest.mark.parametrize("racing", [True, False])
def test_a_trial_that_is_behind_its_models_best_is_pruned_after_one_fold(search, racing):
    worse = model("tuned", 1, space=lambda trial: {"error": trial.suggest_float("error", 1.1, 2)})
    first, *later = search(worse, time=30, racing=racing).dataset.trials_of("tuned")
    assert (first.status, len(first.fit_seconds)) == ("ok", 5)
    assert {(trial.status, len(trial.fit_seconds)) for trial in later} == {
        ("pruned", 1) if racing else ("ok", 5)
    }


def test_a_slow_model_trains_on_the_largest_halving_that_fits_the_limit(search):
    """A fit may take 70 / 14 = 5 s. On 4,000 rows it takes 16 s, so 1,000 rows take 4 s."""
    assert search(model("slow", 16), time=70).leaderboard().row("slow").sampled_rows == 1000


def test_a_wrong_cost_is_corrected_by_the_first_trial(search):
    trials = search(model("slow", 16, stated=1), time=140).dataset.trials_of("slow")
    assert [trial.rows for trial in trials[:2]] == [None, 2000]  # 8 s, where the limit is 10 s


def test_an_iterative_model_keeps_its_rows_and_is_told_when_to_stop(search):
    first, second, *_ = search(model("booster", 14, steps=Steps("rounds")), time=70).dataset.trials_of(
        "booster"
    )
    assert (first.rows, first.fit_limit) == (None, pytest.approx(5))
    assert first.seed != second.seed


def test_a_trial_that_cannot_finish_gives_its_workers_back(search):
    result = search(model("quick", 0.5), model("liar", 14, 0.5, stated=1), time=35)
    assert result.leaderboard().row("liar").error == "there was no time for all of its folds"
    assert result.ended <= 35


def test_folds_that_are_already_queued_count_against_the_time(search):
    """Both first folds end at about 7 s. The rest of either trial takes 14 s on both workers, so only one fits."""
    slow = [model(name, 7, stated=1.5, space={}) for name in "ab"]
    rows = search(*slow, model("quick", 0.1, space={}), time=27).leaderboard().rows
    assert Counter(row.error for row in rows) == {None: 3, "there was no time for all of its folds": 1}


def test_however_short_the_time_one_model_is_scored(search):
    result = search(model("slow", 80), model("slower", 160), time=1)
    assert [row.model for row in result.scored_rows] == ["slow"]


def test_a_space_that_has_been_tried_out_ends_the_search(search):
    result = search(model("small", 0.1, space={"idle": [0.0, 1.0]}), time=1000)
    assert sum(trial.complete for trial in result.dataset.trials_of("small")) == 3  # and its defaults
    assert result.ended < 5


def test_time_is_kept_for_fitting_the_winner_on_all_rows(search):
    result = search(model("quick", 2), time=40)
    assert result.dataset.refitted == [result.best().key]
    assert result.dataset.trials[max(result.dataset.trials)].finished_at < 40 - 2


def test_a_refit_that_would_end_late_is_left_out(search):
    """Five folds on two workers take 3 x 7 s, and a refit would take 9 s more."""
    result = search(model("slow", 7, stated=0.1), time=28)
    assert statuses(result, "slow")["ok"] == 1
    assert result.dataset.refitted == []
    assert result.ended <= 28


def test_a_very_cheap_model_gets_all_its_starts_however_far_behind(search):
    starts = [{"error": error} for error in (50, 40, 30, 20)]
    result = search(model("good", 2), model("weak", 0.05, 60, starts=starts, priority=0.1), time=100)
    assert result.leaderboard().row("weak").score == pytest.approx(20, rel=1e-4)


def test_one_model_tests_the_optional_preprocessors_in_short_trials_and_the_others_follow(search):
    fields = {"steps": Steps("rounds"), "tries": ["less_one"]}
    scout, follower = model("scout", 50, priority=2, **fields), model("follower", 50, **fields)
    result = search(scout, follower, time=100)
    first, second, third = result.dataset.trials_of("scout")[:3]
    assert first.fit_limit == second.fit_limit == pytest.approx(third.fit_limit / 5)
    followed = result.dataset.trials["follower", 0]
    assert followed.params == min(first, second, key=lambda trial: trial.score).params == third.params
    assert second.score < first.score
    assert followed.finished_at > second.finished_at
