"""The number of steps of an iterative model: where its training stops, and which step each fold then uses."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.special import expit, logit

from automl_bench import REGRESSION, Metric, Model, Steps
from automl_bench.data.problem import Column, Features, Problem
from automl_bench.data.splits.folds import Folds
from automl_bench.evaluation import early_stopping
from automl_bench.evaluation.candidates import Candidate
from automl_bench.evaluation.fit_spec import FoldResult
from automl_bench.evaluation.fitting import fit_folds
from automl_bench.evaluation.fold_cache import FoldCache
from automl_bench.evaluation.postprocessing import FoldModel, cross_fit
from automl_bench.evaluation.scoring import Scorer
from automl_bench_plugins.estimators.versions import logistic_regression

ROWS = 20  # in a fold
CHECKPOINTS = [1, 3, 5, 8, 11, 15, 20, 26, 33, 41, 51, 63, 77, 94]  # each is 1.2 times the last, plus 2


class Counting:
    """It predicts the number of steps that it has taken, so its best step is the mean of the targets."""

    def __init__(self, most=10**6):
        self.most = most

    def fit(self, X, y):
        raise AssertionError("an iterative model is trained step by step")

    def fit_steps(self, X, y, sample_weight, X_valid):
        self.rows = len(X_valid)
        for step in range(1, self.most + 1):
            self.step = step
            yield 1 / step

    def checkpoint(self):
        return np.full(self.rows, self.step)

    def rewind(self, step):
        self.step = step

    def predict(self, X):
        return np.full(len(X), self.step)


def make_folds(y, count, *, classes=(), ordered=False):
    """Equal runs of rows. If they are `ordered`, the first run only trains."""
    rows = np.arange(len(y))
    features = Features((Column("x", "number"),), np.zeros((len(y), 1)))
    task, order = "binary" if classes else "regression", rows if ordered else None
    problem = Problem("table", task, Column("y", "number"), classes, features, y, rows, order=order)
    valid = tuple(np.split(rows, count)[ordered:])
    train = tuple(rows[: fold[0]] if ordered else np.setdiff1d(rows, fold) for fold in valid)
    return Folds(problem, train, valid)


def steps_from(*curves):
    """The step that each fold uses, given each fold's loss by step."""
    results = [
        FoldResult(fold, False, {step: np.full(ROWS, step) for step in curve}, curve)
        for fold, curve in enumerate(curves)
    ]
    count = max(len(curves), 2)
    predictions, postprocessing = cross_fit(results, make_folds(np.zeros(ROWS * count), count), False)
    steps = [step for step, _ in postprocessing]
    assert [fold[0] for fold in predictions] == steps
    return steps


def fit(means, *, limit=2000, patience=20, most=10**6, ordered=False):
    """The folds, and the fits of `Counting` to targets that have these means in each run of rows."""
    y = np.repeat(means, ROWS) + np.resize([-1.0, 1.0], ROWS * len(means))
    folds = make_folds(y, len(means), ordered=ordered)
    model = Model(
        "counting", REGRESSION, lambda context: Counting(most), steps=Steps("most", limit, patience)
    )
    cache = FoldCache(folds, Scorer(Metric("unused", REGRESSION, lambda y, prediction: 0), "regression"))
    spec = Candidate(None, model, {}).spec({}, seed=0)
    return folds, list(filter(None, fit_folds(cache, spec, range(len(folds)))))


def test_each_fold_takes_the_step_that_is_best_for_the_others_together():
    curves = [{1: 0, 2: 5, 3: 9, 4: 9}, {1: 4, 2: 0, 3: 3, 4: 9}, {1: 9, 2: 6, 3: 1, 4: 9}]
    # Without the first they sum to 13, 6, 4; without the second to 9, 11, 10; without the third to 4, 5, 12.
    assert steps_from(*curves) == [3, 1, 1]


@given(st.integers(0, 999), st.integers(2, 6), st.integers(2, 10))
def test_the_steps_are_those_of_a_brute_force_search_that_never_reads_the_folds_curve(seed, count, length):
    random = np.random.default_rng(seed)
    curves = [{step: random.random() for step in CHECKPOINTS[:length]} for _ in range(count)]
    expected = [
        min(curve, key=lambda step: sum(other[step] for other in curves if other is not curve))
        for curve in curves
    ]
    assert steps_from(*curves) == expected


def test_a_fold_that_stopped_before_the_wanted_step_takes_its_last():
    short, long = {1: 1, 3: 2}, {1: 9, 3: 8, 5: 7, 8: 1, 11: 5}
    assert steps_from(short, long, long) == [3, 8, 8]


def test_where_the_others_were_still_improving_when_they_stopped_a_fold_goes_as_far_as_it_got():
    cut_short, long = {1: 9, 3: 8}, {1: 3, 3: 2, 5: 1, 8: 4}
    assert steps_from(cut_short, cut_short, long) == [3, 3, 8]


def test_a_trial_that_was_pruned_after_one_fold_goes_by_that_fold():
    assert steps_from({1: 3, 3: 1, 5: 2}) == [3]


@pytest.mark.parametrize(
    ("best", "options", "last"),
    [
        (5, {"patience": 10}, 15),
        (5, {"patience": 11}, 20),  # the first checkpoint from step 16 on
        (51, {"patience": 1}, 77),  # likewise from 1.4 times the best step
        (500, {"limit": 30}, 30),
        (500, {"most": 30}, 30),  # the model ends by itself, between two checkpoints
    ],
)
def test_training_stops_when_the_loss_has_stalled_or_the_steps_run_out(best, options, last):
    _, (result, _) = fit([best, best], **options)
    steps = [*(step for step in CHECKPOINTS if step < last), last]
    assert result.losses == pytest.approx({step: np.hypot(step - best, 1) for step in steps})
    assert result.training_losses == {step: 1 / step for step in steps}
    assert {step: output[0] for step, output in result.outputs.items()} == {step: step for step in steps}


def test_when_checkpoints_take_too_much_room_the_oldest_go_and_the_curve_stays(monkeypatch):
    monkeypatch.setattr(early_stopping, "CHECKPOINT_CELLS", 5 * ROWS)
    folds, results = fit([3, 3])
    assert list(results[0].losses) == [1, 3, 5, 8, 11, 15, 20, 26]
    assert list(results[0].outputs) == [8, 11, 15, 20, 26]
    assert cross_fit(results, folds, False)[1] == [(8, None)] * 2  # the nearest to 3 that is left


def test_a_fitted_fold_predicts_at_the_step_that_the_other_fold_chose():
    folds, results = fit([5, 15])
    predictions, postprocessing = cross_fit(results, folds, False)
    assert [set(fold) for fold in predictions] == [{15}, {5}]
    for result, chosen, expected in zip(results, postprocessing, (15, 5), strict=True):
        assert FoldModel.load(result.pickled_model, chosen).predict(np.zeros((1, 1))) == [expected]


def test_in_an_ordered_table_each_fold_takes_the_step_that_suits_its_newest_training_rows():
    folds, results = fit([5, 20, 11, 41], ordered=True)
    assert [set(fold) for fold in cross_fit(results, folds, False)[0]] == [{5}, {20}, {11}]


def test_each_folds_calibrator_is_a_logistic_regression_on_the_other_folds():
    random = np.random.default_rng(0)
    scores, fold = random.normal(size=3000), np.repeat([0, 1, 2], 1000)
    y = 1 * (np.array([0.5, 1, 3])[fold] * scores + fold - 1 > random.logistic(size=3000))
    results = [FoldResult(at, False, {0: expit(scores[fold == at])}, {0: 0.0}) for at in range(3)]
    predictions, _ = cross_fit(results, make_folds(y, 3, classes=(0, 1)), calibrate=True)
    for at, found in enumerate(predictions):
        line = logistic_regression(C=1e9, l1_ratio=0).fit(scores[fold != at, None], y[fold != at])
        assert logit(found) == pytest.approx(line.decision_function(scores[fold == at, None]), abs=0.03)
