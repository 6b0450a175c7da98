"""Greedy ensemble selection with replacement, on out-of-fold predictions (Caruana et al. 2004)."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np

from automl_bench.contract import Loss
from automl_bench.ensemble.predictor import blend
from automl_bench.evaluation.calibration import FLOOR, fit_calibrator, logits, true_class_probability
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.losses import ROW_LOSSES
from automl_bench.evaluation.scoring import Targets, mean_score, surrogate_loss
from automl_bench.store.schema import Ensemble, Member, Trial, TrialKey

KEPT_PER_MODEL = 4  # a model's best trials are eligible, and only their fitted models are cached
MAX_ELIGIBLE = 30
STEPS = 20
# On few rows one selection chases noise, so several on reweighted rows are averaged.
BAGGED_ROWS = 30_000
MAX_BAGS = 10
STEPS_PER_BAG = 8
MIN_WEIGHT = 0.03
# The weights are chosen on at most this many rows; on fewer if there are over ten classes.
FINAL_ROWS = 40_000
CROSS_FIT_ROWS = 8000
WRONG_CLASSES = 4

# Given how often each trial has been added, and the row weights: the loss after adding each trial once more.
Losses = Callable[[np.ndarray, np.ndarray], np.ndarray]


def build_ensemble(
    trials: Sequence[Trial], load: Callable[[TrialKey], np.ndarray], fold_scorer: FoldScorer
) -> tuple[Ensemble, np.ndarray]:
    """The ensemble, and its out-of-fold predictions.

    Those are cross-fitted: for each block of rows the members, their calibrators and their weights are all chosen
    again, on the blocks that may tune it.
    """
    load = cache(load)
    scorer, targets, blocks = fold_scorer.scorer, fold_scorer.targets, fold_scorer.folds.blocks

    def select(scores: Sequence[float], rows: np.ndarray, most_rows: int) -> Ensemble:
        eligible = _eligible(trials, np.nan_to_num(scorer.sign * np.array(scores, float)))
        cost_per_row = max(load(eligible[0])[0].size / 10, 1)
        rows = rows[:: 1 + int(len(rows) * cost_per_row / most_rows)]
        fit = partial(_fit_values, loss=scorer.loss) if scorer.task == "regression" else _fit_probabilities
        return fit({key: load(key)[rows] for key in eligible}, targets.take(rows))

    def predict(block: int) -> np.ndarray:
        held_out, others = blocks.positions[block], np.flatnonzero(blocks.may_tune[block])
        if not len(others):  # nothing precedes the first period, so each model's first trial has an equal say
            firsts = {trial.model: trial.key for trial in reversed(trials)}
            predictions = [load(key)[held_out] for key in firsts.values()]
            average = np.mean if predictions[0].ndim == 2 else np.median
            return average(predictions, axis=0)
        rows = np.concatenate([blocks.positions[other] for other in others])
        if blocks.folds is None or fold_scorer.pooled:  # the folds' own scores will not do
            tuning = targets.take(rows)
            losses = (
                surrogate_loss(scorer.task, tuning, load(trial.key)[rows], scorer.loss) for trial in trials
            )
            scores = [scorer.sign * loss for loss in losses]
        else:
            folds = np.concatenate([blocks.folds[other] for other in others])
            scores = [mean_score([trial.fold_scores[fold] for fold in folds]) for trial in trials]
        return blend(select(scores, rows, CROSS_FIT_ROWS), lambda key: load(key)[held_out])

    by_block = np.concatenate([predict(block) for block in range(len(blocks.positions))])
    ensemble = select([trial.score or 0 for trial in trials], np.arange(len(targets.y)), FINAL_ROWS)
    return ensemble, by_block[np.argsort(np.concatenate(blocks.positions), kind="stable")]


def _eligible(trials: Sequence[Trial], losses: np.ndarray) -> list[TrialKey]:
    """Every model's best trial by these `losses`, then the best of the runners-up."""
    by_model: dict[str, list[int]] = {}
    for at in np.argsort(losses, kind="stable"):
        by_model.setdefault(trials[at].model, []).append(int(at))
    best = [ranked[0] for ranked in by_model.values()]
    runners_up = [at for ranked in by_model.values() for at in ranked[1:KEPT_PER_MODEL]]
    runners_up.sort(key=losses.__getitem__)
    return [trials[at].key for at in best + runners_up[: max(0, MAX_ELIGIBLE - len(best))]]


def _fit_values(predictions: Mapping[TrialKey, np.ndarray], targets: Targets, loss: Loss) -> Ensemble:
    values = np.array(list(predictions.values()))

    def losses(counts: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return ROW_LOSSES[loss](targets.y, (values + counts @ values) / (counts.sum() + 1)) @ weight

    weights = _greedy(list(predictions), targets, losses)
    return Ensemble([Member(key, weight) for key, weight in weights.items()])


def _fit_probabilities(predictions: Mapping[TrialKey, np.ndarray], targets: Targets) -> Ensemble:
    """The plain mean suits members that are each right on other rows; the geometric, ones that sharpen each other."""
    scores = {key: logits(prediction) for key, prediction in predictions.items()}
    calibrators = {key: fit_calibrator(scores[key], *targets) for key in scores}
    calibrated = {key: calibrators[key](scores[key]) for key in scores}
    options = []
    for geometric, losses in ((False, _plain_losses), (True, _geometric_losses)):
        weights = _greedy(list(scores), targets, losses(list(calibrated.values()), targets.y))
        members = [Member(key, weight) for key, weight in weights.items()]
        mean = logits(blend(Ensemble(members, geometric), calibrated.__getitem__))
        last = fit_calibrator(mean, *targets)
        members = [Member(key, weight, calibrators[key]) for key, weight in weights.items()]
        loss = surrogate_loss("multiclass", targets, last(mean))
        options.append((loss, Ensemble(members, geometric, last)))
    return min(options, key=lambda option: option[0])[1]


def _plain_losses(predictions: list[np.ndarray], y: np.ndarray) -> Losses:
    by_trial = [true_class_probability(prediction, y) + FLOOR for prediction in predictions]
    right = np.array(by_trial, np.float32)
    return lambda counts, weight: -np.log(right + counts @ right) @ weight


def _geometric_losses(predictions: list[np.ndarray], y: np.ndarray) -> Losses:
    """Only a row's likeliest wrong classes matter to its loss, so many classes cost no more than a few."""
    scores = np.array(list(map(logits, predictions)), np.float32)
    if scores.ndim == 2:
        margins = (scores * (1 - 2 * y).astype(np.float32))[:, None]  # of each wrong class over the right one
    else:
        rows = np.arange(len(y))
        scores -= scores[:, rows, y][:, :, None]
        mean = np.mean(predictions, axis=0)
        mean[rows, y] = -1
        wrong = np.argsort(-mean, axis=1)[:, : min(WRONG_CLASSES, mean.shape[1] - 1)]
        margins = np.ascontiguousarray(scores[:, rows, wrong.T])

    def losses(counts: np.ndarray, weight: np.ndarray) -> np.ndarray:
        mean_margins = (margins + np.tensordot(counts, margins, 1)) / (counts.sum() + 1)
        return np.log(1 + np.exp(mean_margins).sum(axis=1)) @ weight

    return losses


def _greedy(keys: list[TrialKey], targets: Targets, losses_if_added: Losses) -> dict[TrialKey, float]:
    """The weight of each trial that was added often enough, the largest first."""
    rows = len(targets.y)
    bags = min(BAGGED_ROWS // rows, MAX_BAGS)
    weights = np.random.default_rng(0).exponential(size=(bags, rows)) if bags > 3 else np.ones((1, rows))
    totals = np.zeros(len(keys))
    for weight in (weights if targets.weight is None else weights * targets.weight).astype(np.float32):
        counts = np.zeros(len(keys), np.float32)
        for _ in range(STEPS_PER_BAG if len(weights) > 1 else STEPS):
            counts[losses_if_added(counts, weight).argmin()] += 1
        totals += counts
    order = np.argsort(-totals, kind="stable")
    kept = order[totals[order] >= min(MIN_WEIGHT * totals.sum(), totals.max())]
    return {keys[at]: float(totals[at] / totals[kept].sum()) for at in kept}
