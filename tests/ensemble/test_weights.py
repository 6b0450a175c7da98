"""Choosing an ensemble from out-of-fold predictions that are made up, so that the right answer is known."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings, strategies as st
from scipy.special import expit, logit, softmax

from automl_bench import ALL_TASKS, Metric
from automl_bench.data.problem import Column, Features, Problem
from automl_bench.data.splits.folds import Folds
from automl_bench.ensemble.predictor import blend
from automl_bench.ensemble.selection import KEPT_PER_MODEL, STEPS, build_ensemble
from automl_bench.evaluation.calibration import fit_calibrator, logits
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.scoring import Scorer
from automl_bench.store.schema import Trial
from automl_bench_plugins.estimators.versions import logistic_regression

UNBAGGED_ROWS = 8000  # enough for one plain selection, and not a mean of several on reweighted rows
FOLDS = 4
TASKS = {0: "regression", 2: "binary", 3: "multiclass"}  # by the number of classes


def both_columns(probability):
    return np.column_stack([1 - probability, probability]) if probability.ndim == 1 else probability


def loss(y, prediction, sample_weight=None):
    """The mean squared error of values, or the log loss of probabilities."""
    if y.dtype == float:
        return np.average((prediction - y) ** 2, weights=sample_weight)
    return np.average(-np.log(both_columns(prediction)[np.arange(len(y)), y]), weights=sample_weight)


def build(y, predictions, *, weight=None, ordered=False):
    """The ensemble and its predictions. The folds are equal runs of rows, and a list holds one model's trials."""
    rows, classes = np.arange(len(y)), 0 if y.dtype == float else y.max() + 1
    features = Features((Column("x", "number"),), np.zeros((len(y), 1)))
    table = ("table", TASKS[classes], Column("y", "number"), tuple(range(classes)), features, y, rows)
    problem = Problem(*table, weight=weight, order=rows if ordered else None)
    valid = tuple(np.split(rows, FOLDS))
    train = tuple(rows[: fold[0]] if ordered else np.setdiff1d(rows, fold) for fold in valid)
    by_key = {
        (model, number): prediction
        for model, given in predictions.items()
        for number, prediction in enumerate(given if isinstance(given, list) else [given])
    }
    trials = []
    for key, prediction in by_key.items():
        scores = [loss(y[fold], prediction[fold]) for fold in valid]
        trials.append(Trial(*key, "ok", score=np.mean(scores), fold_scores=scores))
    metric = Metric("loss", ALL_TASKS, loss, greater_is_better=False, needs="probability")
    fold_scorer = FoldScorer(Scorer(metric, problem.task), Folds(problem, train, valid))
    return build_ensemble(trials, by_key.__getitem__, fold_scorer)


def by_model(ensemble):
    return {model: weight for (model, _), weight in ensemble.weights.items()}


def brute_force(predictions, loss_of_members):
    """Caruana's selection as his paper has it: try every model, keep the best, and do so again."""
    chosen = []
    for _ in range(STEPS):
        losses = {
            model: loss_of_members([predictions[name] for name in [*chosen, model]]) for model in predictions
        }
        chosen.append(min(losses, key=losses.get))
    return {model: count / STEPS for model, count in Counter(chosen).items()}


def witnesses(seed, rows, classes, count=3):
    """Targets, and predictions of them with independent errors, each noisier than the one before."""
    random, spreads = np.random.default_rng(seed), np.linspace(1, 2, count)
    if not classes:
        y = random.normal(size=rows)
        return y, [y + spread * random.normal(size=rows) for spread in spreads]
    y = random.permutation(rows) % classes
    seen = [np.eye(classes)[y] + spread * random.normal(size=(rows, classes)) for spread in spreads]
    chances = [softmax(clue / spread**2, axis=1) for clue, spread in zip(seen, spreads, strict=True)]
    return y, [chance[:, 1] if classes == 2 else chance for chance in chances]


def named(predictions):
    return dict(zip("abcdefgh", predictions, strict=False))


def with_other_labels(y, rows):
    changed = y.copy()
    changed[rows] = 5 - 3 * y[rows] if y.dtype == float else (y[rows] + 1) % (y.max() + 1)
    return changed


@settings(max_examples=6)
@given(st.integers(0, 999), st.integers(2, 5), st.booleans())
def test_the_weights_of_values_are_those_of_a_brute_force_selection(seed, count, weighted):
    y, predictions = witnesses(seed, UNBAGGED_ROWS, 0, count)
    weight = np.exp(-np.abs(predictions[-1] - y)) if weighted else None  # these favour the worst model
    predictions = named(predictions)
    expected = brute_force(predictions, lambda members: loss(y, np.mean(members, axis=0), weight))
    assert by_model(build(y, predictions, weight=weight)[0]) == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_independent_witnesses_get_the_geometric_mean_of_a_brute_force_selection(classes):
    y, predictions = witnesses(0, UNBAGGED_ROWS, classes)
    logs = {
        model: np.log(both_columns(fit_calibrator(logits(chance), y)(logits(chance))))
        for model, chance in named(predictions).items()
    }
    expected = brute_force(logs, lambda members: loss(y, softmax(sum(members) / len(members), axis=1)))
    ensemble, _ = build(y, named(predictions))
    assert ensemble.geometric
    assert by_model(ensemble) == pytest.approx(expected)


def test_models_that_are_each_right_on_other_rows_get_the_plain_mean_of_a_brute_force_selection():
    random = np.random.default_rng(0)
    chances = expit(6 * random.normal(size=(3, UNBAGGED_ROWS)))
    right = random.choice(3, UNBAGGED_ROWS, p=[0.5, 0.3, 0.2])
    y = 1 * (random.random(UNBAGGED_ROWS) < np.choose(right, chances))
    calibrated = named(fit_calibrator(logits(chance), y)(logits(chance)) for chance in chances)
    ensemble, _ = build(y, named(chances))
    assert not ensemble.geometric
    assert by_model(ensemble) == pytest.approx(
        brute_force(calibrated, lambda members: loss(y, np.mean(members, axis=0)))
    )


def test_on_few_rows_independent_errors_are_weighted_by_their_inverse_variance():
    y, predictions = witnesses(0, 1000, 0, count=2)  # their variances are 1 and 4
    assert by_model(build(y, named(predictions))[0]) == pytest.approx({"a": 0.8, "b": 0.2}, abs=0.06)


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from(list(TASKS)), st.integers(2, 6))
@example(0, 2, 6)  # one model is picked too seldom to stay
def test_the_weights_sum_to_one_with_the_largest_first_and_none_negligible(seed, classes, count):
    y, predictions = witnesses(seed, 120, classes, count)
    weights = list(build(y, named(predictions))[0].weights.values())
    assert sum(weights) == pytest.approx(1)
    assert min(weights) >= 0.03
    assert weights == sorted(weights, reverse=True)


@pytest.mark.parametrize("classes", TASKS)
def test_a_useless_model_gets_no_weight(classes):
    y, (first, second, _) = witnesses(0, 2000, classes)
    useless = np.roll(first, 1, axis=0) * (1 if classes else 5)
    ensemble, _ = build(y, {"useless": useless, "first": first, "second": second})
    assert by_model(ensemble).keys() == {"first", "second"}


def test_only_the_best_few_trials_of_a_model_may_join():
    y, predictions = witnesses(0, 2000, 0, count=KEPT_PER_MODEL + 3)  # each would add something to the others
    ensemble, _ = build(y, {"many": predictions[::-1]})
    assert {number for _, number in ensemble.weights} == set(range(3, KEPT_PER_MODEL + 3))


def test_an_overconfident_model_is_calibrated_before_it_is_weighted():
    y, (first, second, _) = witnesses(0, 2000, 2)
    shouting = first**3 / (first**3 + (1 - first) ** 3)
    modest, expected = build(y, {"first": first, "second": second})
    ensemble, found = build(y, {"first": shouting, "second": second})
    assert ensemble.weights == pytest.approx(modest.weights, abs=0.02)
    assert found == pytest.approx(expected, abs=0.03)


def test_the_blend_is_calibrated_so_that_a_logistic_regression_would_leave_it_as_it_is():
    y, predictions = witnesses(0, 2000, 2)  # a mean of independent witnesses is too timid
    ensemble, _ = build(y, named(predictions))
    final = blend(ensemble, lambda key: named(predictions)[key[0]])
    line = logistic_regression(C=1e9, l1_ratio=0).fit(logit(final)[:, None], y)
    assert (line.coef_.item(), line.intercept_.item()) == pytest.approx((1, 0), abs=0.02)


def test_each_fold_is_blended_with_the_weights_that_suit_the_other_folds():
    """One model is right in the first fold alone, and the other elsewhere. Over all rows they get 1/4 and 3/4."""
    y, first_fold = np.arange(UNBAGGED_ROWS, dtype=float), np.arange(UNBAGGED_ROWS) < UNBAGGED_ROWS / FOLDS
    ensemble, predictions = build(y, {"early": y + ~first_fold, "late": y + first_fold})
    assert by_model(ensemble) == pytest.approx({"late": 3 / 4, "early": 1 / 4})
    errors = predictions - y
    assert errors[first_fold] == pytest.approx(1)  # the other folds give all the weight to "late"
    assert errors[~first_fold] == pytest.approx(1 / 3, abs=0.05)


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from(list(TASKS)), st.integers(0, FOLDS - 1))
def test_a_folds_labels_move_the_predictions_of_every_fold_but_itself(seed, classes, fold):
    y, predictions = witnesses(seed, 200, classes)
    rows = np.split(np.arange(200), FOLDS)[fold]
    before, after = (build(labels, named(predictions))[1] for labels in (y, with_other_labels(y, rows)))
    assert np.array_equal(before[rows], after[rows])
    assert not np.array_equal(before, after)


def test_a_folds_labels_have_no_say_in_which_trials_may_predict_it():
    y, first_fold = np.arange(200.0), np.arange(200) < 200 / FOLDS
    steady = [y + 1] * KEPT_PER_MODEL
    # The worst over all rows, but exact on those that choose for the first fold.
    erratic = y + 100 * first_fold
    ensemble, predictions = build(y, {"model": [*steady, erratic]})
    assert ("model", KEPT_PER_MODEL) not in ensemble.weights
    assert predictions[first_fold] == pytest.approx(erratic[first_fold])


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from(list(TASKS)), st.integers(0, FOLDS - 2))
def test_later_labels_move_no_earlier_prediction_of_the_ensemble(seed, classes, fold):
    y, predictions = witnesses(seed, 200, classes)
    start, end = 50 * fold, 50 * (fold + 1)
    before, after = (
        build(labels, named(predictions), ordered=True)[1]
        for labels in (y, with_other_labels(y, slice(start, None)))
    )
    assert np.array_equal(before[:end], after[:end])
    assert not np.array_equal(before[end:], after[end:])


def test_the_first_period_takes_the_median_of_each_models_first_trial():
    y = np.arange(200.0)
    _, predictions = build(y, {"a": [y + 1, y], "b": [y + 2, y], "c": [y + 9, y]}, ordered=True)
    assert predictions - y == pytest.approx(np.repeat([2, 0, 0, 0], 50))
