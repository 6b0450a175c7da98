"""Greedy ensemble selection with replacement, on out-of-fold predictions (Caruana et al. 2004)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from automl_bench.evaluation.calibration import FLOOR, chance_of_truth, fit_calibration, logits
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.predictor import Blend
from automl_bench.evaluation.scoring import Truth, mean_score, smooth_loss
from automl_bench.store.records import ENSEMBLE, Trial, defined

PER_MODEL = 4  # a model's best trials are eligible, and only their fitted models are cached
MOST_CANDIDATES = 30
STEPS = 20
# On few rows one selection chases noise, so several on reweighted rows are averaged.
BAGGED_ROWS = 30_000
MOST_BAGS = 10
STEPS_PER_BAG = 8
LEAST_WEIGHT = 0.03
# The weights are chosen on at most this many rows; on fewer if there are over ten classes.
FINAL_ROWS = 40_000
CROSS_FIT_ROWS = 8000
RIVAL_CLASSES = 4

# From how often each candidate was chosen, and row weights, to the loss if each were chosen once more.
Losses = Callable[[np.ndarray, np.ndarray], np.ndarray]


def build_ensemble(
    trials: Sequence[Trial], load: Callable[[Trial], np.ndarray], by_folds: FoldScorer
) -> tuple[Trial, np.ndarray]:
    """The ensemble as a trial, with its out-of-fold predictions.

    For each block of rows the candidates, their calibration and their weights are all chosen again, on the blocks
    that may tune it.
    """
    stacked = cache(lambda position: load(trials[position]))
    scorer, truth, blocks = by_folds.scorer, by_folds.truth, by_folds.folds.blocks

    def choose(scores: Sequence[float], rows: np.ndarray, most_rows: int) -> tuple[list[int], Blend]:
        eligible = _eligible(trials, np.nan_to_num(scorer.sign * np.array(scores, float)))
        rows = rows[:: 1 + int(len(rows) * max(stacked(eligible[0])[0].size / 10, 1) / most_rows)]
        chosen, blend = _fit_blend(
            [stacked(at)[rows] for at in eligible], truth.take(rows), scorer.task == "regression"
        )
        return [eligible[at] for at in chosen], blend

    def predict(block: int) -> np.ndarray:
        scored, voters = blocks.positions[block], np.flatnonzero(blocks.may_tune[block])
        if not len(voters):  # nothing precedes the first period, so each model's first trial has an equal say
            firsts = {trials[at].model: at for at in reversed(range(len(trials)))}
            opinions = [stacked(at)[scored] for at in firsts.values()]
            return np.mean(opinions, axis=0) if opinions[0].ndim == 2 else np.median(opinions, axis=0)
        rows = np.concatenate([blocks.positions[voter] for voter in voters])
        if blocks.folds is None or by_folds.pooled:  # the folds' own scores will not do
            scores = [
                scorer.sign * smooth_loss(scorer.task, truth.take(rows), stacked(at)[rows])
                for at in range(len(trials))
            ]
        else:
            folds = np.concatenate([blocks.folds[voter] for voter in voters])
            scores = [mean_score([trial.fold_scores[fold] for fold in folds]) for trial in trials]
        members, blend = choose(scores, rows, CROSS_FIT_ROWS)
        return blend([stacked(at)[scored] for at in members])

    parts = [predict(block) for block in range(len(blocks.positions))]
    predictions = np.concatenate(parts)[np.argsort(np.concatenate(blocks.positions), kind="stable")]
    members, blend = choose([trial.score or 0 for trial in trials], np.arange(len(truth.y)), FINAL_ROWS)
    score, scores = by_folds.score(by_folds.decided(predictions))
    ensemble = Trial(
        ENSEMBLE,
        0,
        "ok",
        params={
            f"{trials[at].model}#{trials[at].number}": weight
            for at, weight in zip(members, blend.weights, strict=True)
        },
        score=defined(score),
        fold_scores=[defined(score) for score in scores],
        fit_seconds=np.sum([trials[at].fit_seconds for at in members], axis=0).tolist(),
        predict_seconds=np.sum([trials[at].predict_seconds for at in members], axis=0).tolist(),
        finished_at=max(trial.finished_at for trial in trials),
        members=[trials[at].key for at in members],
        blend=blend,
    )
    return ensemble, predictions


def _eligible(trials: Sequence[Trial], losses: np.ndarray) -> list[int]:
    """Every model's best trial by these `losses`, then the best of the runners-up."""
    by_model: dict[str, list[int]] = {}
    for at in np.argsort(losses, kind="stable"):
        by_model.setdefault(trials[at].model, []).append(int(at))
    runners_up = sorted((at for own in by_model.values() for at in own[1:PER_MODEL]), key=losses.__getitem__)
    return [own[0] for own in by_model.values()] + runners_up[: max(0, MOST_CANDIDATES - len(by_model))]


def _fit_blend(predictions: list[np.ndarray], truth: Truth, regression: bool) -> tuple[list[int], Blend]:
    if regression:
        errors = np.array(predictions) - truth.y
        return _select(
            len(errors), truth, lambda counts, weight: np.square(errors + counts @ errors) @ weight
        )

    scores = [logits(prediction) for prediction in predictions]
    calibrations = [fit_calibration(own, *truth) for own in scores]
    calibrated = [calibration(own) for calibration, own in zip(calibrations, scores, strict=True)]
    # The plain mean suits members that are each right on other rows; the geometric, ones that sharpen each other.
    options = []
    for geometric, losses in ((False, _plain_losses), (True, _geometric_losses)):
        chosen, blend = _select(len(calibrated), truth, losses(calibrated, truth.y))
        blend = replace(blend, geometric=geometric)
        mixed = logits(blend.mix([calibrated[at] for at in chosen]))
        last = fit_calibration(mixed, *truth)
        blend = replace(blend, member_calibrations=tuple(calibrations[at] for at in chosen), calibration=last)
        options.append((smooth_loss("multiclass", truth, last(mixed)), chosen, blend))
    return min(options, key=lambda option: option[0])[1:]


def _plain_losses(calibrated: list[np.ndarray], y: np.ndarray) -> Losses:
    chances = np.array([chance_of_truth(own, y) + FLOOR for own in calibrated], np.float32)
    return lambda counts, weight: -np.log(chances + counts @ chances) @ weight


def _geometric_losses(calibrated: list[np.ndarray], y: np.ndarray) -> Losses:
    """Only a row's likeliest wrong classes matter to its loss, so many classes cost no more than a few."""
    scores = np.array([logits(own) for own in calibrated], np.float32)
    if scores.ndim == 2:
        leads = (scores * (1 - 2 * y).astype(np.float32))[:, None]
    else:
        rows = np.arange(len(y))
        scores -= scores[:, rows, y][:, :, None]
        threat = np.mean(calibrated, axis=0)
        threat[rows, y] = -1
        rivals = np.argsort(-threat, axis=1)[:, : min(RIVAL_CLASSES, threat.shape[1] - 1)]
        leads = np.ascontiguousarray(scores[:, rows, rivals.T])

    def losses(counts: np.ndarray, weight: np.ndarray) -> np.ndarray:
        mean_leads = (leads + np.tensordot(counts, leads, 1)) / (counts.sum() + 1)
        return np.log(1 + np.exp(mean_leads).sum(axis=1)) @ weight

    return losses


def _select(candidates: int, truth: Truth, losses_if_added: Losses) -> tuple[list[int], Blend]:
    rows = len(truth.y)
    bags = min(BAGGED_ROWS // rows, MOST_BAGS)
    weights = np.random.default_rng(0).exponential(size=(bags, rows)) if bags > 3 else np.ones((1, rows))
    shares = np.zeros(candidates)
    for weight in (weights if truth.weight is None else weights * truth.weight).astype(np.float32):
        counts = np.zeros(candidates, np.float32)
        for _ in range(STEPS_PER_BAG if len(weights) > 1 else STEPS):
            counts[losses_if_added(counts, weight).argmin()] += 1
        shares += counts
    chosen = [
        int(at)
        for at in np.argsort(-shares, kind="stable")
        if shares[at] >= min(LEAST_WEIGHT * shares.sum(), shares.max())
    ]
    return chosen, Blend(tuple((shares[chosen] / shares[chosen].sum()).tolist()))
