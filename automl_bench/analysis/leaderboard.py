"""Making a leaderboard: each model's adjusted score, the model to use, ties, and what to expect on new rows."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from automl_bench.analysis.bootstrap import Bootstrap, Scored
from automl_bench.analysis.luck import ScoredTrials
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.store.schema import (
    ENSEMBLE,
    Ensemble,
    Estimate,
    Leaderboard,
    ModelRecord,
    Row,
    Trial,
    TrialKey,
    Variant,
    none_if_nan,
)

Entry = tuple[Row, Scored]  # a row that has a score, with that score's shares for paired comparisons


def make_leaderboard(
    scored: ScoredTrials,
    models: Sequence[ModelRecord],
    trials: Sequence[Trial],
    ensemble: Ensemble | None = None,
    *,
    calibrated: bool = False,
    chosen: TrialKey | None = None,
) -> Leaderboard:
    """`trials` include failures and duplicates. `chosen` is what `predict` uses, if another metric picked it."""
    bootstrap, metric = scored.bootstrap, scored.bootstrap.scorer.metric
    rows = [_model_row(scored, model, trials) for model in models]
    scores = dict(scored.scores)
    if ensemble:
        scores[ensemble.key] = bootstrap.score(scored.load(ensemble.key))
        rows.append(_ensemble_row(scored, ensemble, scores[ensemble.key], calibrated))
    rows.sort(key=lambda row: math.inf if row.adjusted is None else bootstrap.scorer.sign * row.adjusted)
    entries = [(row, scores[row.model, row.trial]) for row in rows if row.trial is not None]
    if not entries:
        return Leaderboard(metric.name, bool(metric.greater_is_better), rows)

    # The ensemble is used unless the best single model is clearly better, since picking among many is mostly luck.
    preferred = next((entry for entry in entries if entry[0].model == ENSEMBLE and not chosen), entries[0])
    if not _loses_to(scored, preferred, entries[0], len(entries)):
        entries.sort(key=lambda entry: entry is not preferred)
    rows = [*_with_ties(bootstrap, entries), *rows[len(entries) :]]
    used = chosen or (rows[0].model, rows[0].trial or 0)
    leaderboard = Leaderboard(metric.name, bool(metric.greater_is_better), rows, used[0])
    if used not in scores or math.isnan(scores[used].score):
        return leaderboard
    if chosen:  # expect no more of the trial than its model's adjusted score
        luck = bootstrap.scorer.sign * ((leaderboard.row(used[0]).adjusted or 0) - scores[used].score)
        expected, close = bootstrap.estimate(scores[used], scored.load(used), max(luck, 0)), 0
    else:
        baselines = {model.name for model in models if model.baseline}
        expected, close = _expected(scored, rows, {ENSEMBLE, *baselines})
    recent = _on_recent_folds(bootstrap.fold_scorer, scored.load(used), expected.score - scores[used].score)
    return replace(leaderboard, expected=recent or expected, close_models=close, recent=bool(recent))


def with_outer_scores(
    leaderboard: Leaderboard, fold_scorer: FoldScorer, predictions: Mapping[tuple[str, Variant], np.ndarray]
) -> Leaderboard:
    """Add the scores of nested cross-validation. The outer score of the search's choice becomes `expected`."""
    scores: dict[Variant, dict[str, float | None]] = defaultdict(dict)
    for (model, variant), stacked in predictions.items():
        scores[variant][model] = score = none_if_nan(fold_scorer.score(fold_scorer.decided(stacked))[0])
        if variant == "chosen" and score is not None:
            expected = Bootstrap(fold_scorer).interval(stacked)
            leaderboard = replace(leaderboard, expected=expected, close_models=0)
    rows = [
        replace(row, nested=scores["tuned"].get(row.model), nested_default=scores["default"].get(row.model))
        for row in leaderboard.rows
    ]
    return replace(leaderboard, rows=rows)


def _model_row(scored: ScoredTrials, model: ModelRecord, all_trials: Sequence[Trial]) -> Row:
    trials = [trial for trial in all_trials if trial.model == model.name]
    scores, scorer = scored.scores, scored.bootstrap.scorer
    failures = [trial for trial in trials if trial.failed]
    row = Row(
        model.name,
        "skipped",
        trials=len(trials),
        failed_trials=len(failures),
        stopped_trials=sum(trial.status == "pruned" for trial in trials),
        seconds=sum(trial.seconds for trial in trials),
        error=failures[0].error if failures else None,
    )
    if not (complete := [trial for trial in trials if trial.key in scores]):
        if any(trial.status == "ok" for trial in trials):
            return replace(row, error=f"{scorer.metric.name} is undefined on some of its folds")
        if failures:
            return replace(row, status="timeout" if failures[0].status == "timeout" else "failed")
        return replace(row, error=model.skip_reason or (trials[0].error if trials else "it got no time"))
    best = min(complete, key=lambda trial: scorer.sign * scores[trial.key].score)
    luck = scored.tuning_luck({model.name}) + scored.pruning_luck(model.name)
    estimate = scored.bootstrap.estimate(scores[best.key], scored.load(best.key), luck)
    row = _with_score(row, scores[best.key], estimate, [best])
    if default := scores.get((model.name, 0)):
        row = replace(row, default_score=default.score, gain=(row.adjusted or 0) - default.score)
    steps = {model.steps_parameter: best.best_step} if model.steps_parameter and best.best_step else {}
    params = {**model.fixed, **best.params, **steps}
    return replace(row, trial=best.number, sampled_rows=best.rows, params=params)


def _ensemble_row(scored: ScoredTrials, ensemble: Ensemble, score: Scored, calibrated: bool) -> Row:
    bootstrap, row = scored.bootstrap, Row(ENSEMBLE, "skipped", trials=1, seconds=ensemble.seconds)
    if math.isnan(score.score):
        return replace(row, error=f"{bootstrap.scorer.metric.name} is undefined on some of its folds")
    predictions, weights = scored.load(ensemble.key), ensemble.weights
    as_members = scored if calibrated else scored.calibrated()
    luck = as_members.ensemble_luck(ensemble, bootstrap.estimate(score, predictions))
    members = [trial for trial in scored.trials if trial.key in weights]
    row = _with_score(row, score, bootstrap.estimate(score, predictions, luck), members)
    params = {f"{model}#{number}": weight for (model, number), weight in weights.items()}
    return replace(row, trial=0, params=params)


def _with_score(row: Row, score: Scored, estimate: Estimate, trials: Sequence[Trial]) -> Row:
    return replace(
        row,
        status="ok",
        score=score.score,
        adjusted=estimate.score,
        low=estimate.low,
        high=estimate.high,
        fold_scores=list(map(none_if_nan, score.fold_scores)),
        fit_seconds=sum(fmean(trial.fit_seconds) for trial in trials),
        predict_seconds=sum(fmean(trial.predict_seconds) for trial in trials),
    )


def _with_ties(bootstrap: Bootstrap, entries: Sequence[Entry]) -> list[Row]:
    """Compare each row with the first. A row that scores better than a tied one is tied too."""
    worse = [_is_worse(bootstrap, entry, entries[0], len(entries)) for entry in entries]
    (first, first_score), rows = entries[0], []
    for place, (row, score) in enumerate(entries):
        difference = (row.adjusted or 0) - (first.adjusted or 0)
        margin = bootstrap.margin(score, first_score, max(len(entries) - 1, 1))
        low, high = sorted([difference, bootstrap.scorer.sign * _behind(bootstrap, (row, score), entries[0])])
        interval = Estimate(difference, low - margin, high + margin)
        rows.append(replace(row, tied=not all(worse[place:]), difference=interval))
    return rows


def _behind(bootstrap: Bootstrap, entry: Entry, other: Entry) -> float:
    """How much worse the first is, both before and after the adjustments, which are only estimates."""
    adjusted, raw = (entry[0].adjusted or 0) - (other[0].adjusted or 0), entry[1].score - other[1].score
    return min(bootstrap.scorer.sign * adjusted, bootstrap.scorer.sign * raw)


def _is_worse(bootstrap: Bootstrap, entry: Entry, other: Entry, rows: int) -> bool:
    """Whether the first is worse by more than chance, in a leaderboard of this many rows."""
    (_, score), (_, other_score), comparisons = entry, other, max(rows - 1, 1)
    behind = _behind(bootstrap, entry, other)
    if behind > bootstrap.margin(score, other_score, comparisons):
        return True
    handicap = behind - bootstrap.scorer.sign * (score.score - other_score.score)
    return behind > 0 and bootstrap.mostly_worse(score, other_score, handicap, comparisons)


def _loses_to(scored: ScoredTrials, entry: Entry, other: Entry, rows: int) -> bool:
    """`_is_worse`, on the recent periods if there are any: in the first one the ensemble has no weights yet."""
    fold_scorer = scored.bootstrap.fold_scorer
    if entry is other or (bootstrap := _recent_bootstrap(fold_scorer)) is None:
        return _is_worse(scored.bootstrap, entry, other, rows)

    def recently(row: Row, score: Scored) -> Entry:
        recent = bootstrap.score(
            _recent_part(fold_scorer, bootstrap, scored.load((row.model, row.trial or 0)))
        )
        return replace(row, adjusted=(row.adjusted or 0) - score.score + recent.score), recent

    return _is_worse(bootstrap, recently(*entry), recently(*other), rows)


def _recent_bootstrap(fold_scorer: FoldScorer) -> Bootstrap | None:
    """For the periods whose models learnt from most of the rows, if those have every class. It takes labels."""
    folds = fold_scorer.folds.recent()
    if folds is None or len(np.unique(folds.problem.y[folds.rows])) < len(folds.problem.classes):
        return None
    return Bootstrap(FoldScorer(fold_scorer.scorer, folds, threshold=0.5))


def _recent_part(fold_scorer: FoldScorer, recent: Bootstrap, predictions: np.ndarray) -> np.ndarray:
    """What `recent` scores. Thresholds are applied first, since the early periods tune them."""
    return fold_scorer.decided(predictions)[-len(recent.fold_scorer.folds.rows) :]


def _expected(scored: ScoredTrials, rows: Sequence[Row], unpicked: set[str]) -> tuple[Estimate, int]:
    """The first row's estimate, less the luck of picking it among close models, and how many those are."""
    first, scorer, luck = rows[0], scored.bootstrap.scorer, 0.0
    assert first.adjusted is not None and first.low is not None and first.high is not None
    adjusted = {row.model: row.adjusted for row in rows if row.adjusted is not None}
    close = {model for model, score in adjusted.items() if first.low <= score <= first.high}
    if first.model not in unpicked and len(close - {ENSEMBLE}) > 1:
        best = min(scorer.sign * score.score for (model, _), score in scored.scores.items() if model in close)
        picked = best + scored.tuning_luck(close) + scored.pruning_luck(first.model)
        luck = max(0, picked - scorer.sign * first.adjusted)
    figures = np.array([first.adjusted, first.low, first.high]) + scorer.sign * luck
    return Estimate(*figures.clip(*scorer.metric.bounds).tolist()), len(close) if luck else 0


def _on_recent_folds(fold_scorer: FoldScorer, predictions: np.ndarray, adjustment: float) -> Estimate | None:
    """The expected score without the early periods, whose models learnt from far fewer rows than the final one."""
    if (bootstrap := _recent_bootstrap(fold_scorer)) is None:
        return None
    decided = _recent_part(fold_scorer, bootstrap, predictions)
    if math.isnan((score := bootstrap.score(decided)).score):
        return None
    return bootstrap.estimate(score, decided, fold_scorer.scorer.sign * adjustment)
