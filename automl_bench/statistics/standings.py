"""The leaderboard of one data set under one metric."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from automl_bench.contract import Params
from automl_bench.statistics.intervals import Bootstrap, Estimate, Scored
from automl_bench.store.records import ENSEMBLE, ModelRecord, Trial, defined


@dataclass(frozen=True)
class Row:
    model: str
    status: Literal["ok", "failed", "timeout", "skipped"]
    score: float | None = None  # the best trial's mean over folds
    default_score: float | None = None
    adjusted: float | None = None  # for having picked that trial
    low: float | None = None
    high: float | None = None
    gain: float | None = None  # adjusted minus default
    tied: bool | None = None
    difference: Estimate | None = None  # this row's adjusted score minus the best's
    nested: float | None = None
    trials: int = 0
    failed_trials: int = 0
    stopped_trials: int = 0
    seconds: float = 0.0
    trial: int | None = None  # the best one's number
    fold_scores: list[float | None] = field(default_factory=list)
    fit_seconds: float | None = None  # the best trial's, per fold
    predict_seconds: float | None = None
    sampled_rows: int | None = None
    params: Params | None = None
    error: str | None = None


@dataclass(frozen=True)
class Decision:
    """The threshold that `predict` applies, and how it does when chosen on other folds."""

    threshold: float
    tuned_for: str
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class Standings:
    metric: str
    greater_is_better: bool
    rows: list[Row]  # best first
    chosen: str | None = None  # the model that `predict` uses
    expected: Estimate | None = None
    decision: Decision | None = None

    @property
    def sign(self) -> int:
        """A score times this is a loss."""
        return -1 if self.greater_is_better else 1

    def row(self, model: str) -> Row:
        return next(row for row in self.rows if row.model == model)


def rank_models(
    models: Sequence[ModelRecord],
    trials: Sequence[Trial],
    scored: Mapping[tuple[str, int], Scored],
    bootstrap: Bootstrap,
    chosen: tuple[str, int] | None = None,
    timed: bool = False,
) -> Standings:
    """Rank by the adjusted score. `chosen` is the trial that `predict` uses, if another metric picked it."""
    metric, sign = bootstrap.scorer.metric, bootstrap.scorer.sign
    if any(trial.model == ENSEMBLE for trial in trials):
        models = [*models, ModelRecord(ENSEMBLE, "", "")]
    rows = [
        _row(model, [own for own in trials if own.model == model.name], scored, bootstrap) for model in models
    ]
    rows.sort(key=lambda row: math.inf if row.adjusted is None else sign * row.adjusted)
    singles = {model for model, _ in scored} - {ENSEMBLE, *(model.name for model in models if model.baseline)}
    if timed and singles and (ENSEMBLE, 0) in scored:
        field = bootstrap.best_of([own for (model, _), own in scored.items() if model in singles]).score
        top = next(row.adjusted for row in rows if row.model in singles and row.adjusted is not None)
        rows = [_shrunk(row, top, field, sign) if row.model in singles else row for row in rows]
        rows.sort(key=lambda row: math.inf if row.adjusted is None else sign * row.adjusted)
    ranked = [
        (row, scored[row.model, row.trial], row.adjusted)
        for row in rows
        if row.trial is not None and row.adjusted is not None
    ]
    if not ranked:
        return Standings(metric.name, metric.greater_is_better, rows)

    best, best_scored, best_adjusted = ranked[0]
    for position, (row, own, adjusted) in enumerate(ranked):
        gap, margin = adjusted - best_adjusted, bootstrap.margin(own, best_scored, max(len(ranked) - 1, 1))
        rows[position] = replace(
            row, tied=abs(gap) <= margin, difference=Estimate(gap, gap - margin, gap + margin)
        )

    # The choice among all models is one more choice, so the whole field goes through the correction.
    expected = bootstrap.best_of(list(scored.values()))
    centre = sign * max(sign * expected.score, sign * best_adjusted)
    if chosen and chosen in scored:
        centre += scored[chosen].score - sign * min(sign * own.score for own in scored.values())
    shifted = (value + centre - expected.score for value in (expected.score, expected.low, expected.high))
    expected = Estimate(*(min(max(value, metric.bounds[0]), metric.bounds[1]) for value in shifted))
    return Standings(
        metric.name, metric.greater_is_better, rows, chosen[0] if chosen else best.model, expected
    )


def _shrunk(row: Row, top: float, field: float, sign: int) -> Row:
    """A timed search picks one winner among many models, and that is luck too, which the ensemble does not have.

    The `top` single score moves to `field`, what such picking is worth. Those near it move less, keeping their order.
    """
    if row.adjusted is None or row.low is None or row.high is None:
        return row
    adjusted = row.adjusted + sign * max(0, sign * (field - top) - abs(row.adjusted - top) / 2)
    return replace(row, adjusted=adjusted, low=min(row.low, adjusted), high=max(row.high, adjusted))


def _row(
    model: ModelRecord, trials: list[Trial], scored: Mapping[tuple[str, int], Scored], bootstrap: Bootstrap
) -> Row:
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
    complete = [trial for trial in trials if trial.key in scored]
    if not complete:
        if any(trial.status == "ok" for trial in trials):
            return replace(row, error=f"{bootstrap.scorer.metric.name} is undefined on every fold")
        if failures:
            return replace(row, status="timeout" if failures[0].status == "timeout" else "failed")
        return replace(row, error=model.unavailable or (trials[0].error if trials else "it got no time"))

    best = min(complete, key=lambda trial: bootstrap.scorer.sign * scored[trial.key].score)
    estimate = bootstrap.best_of([scored[trial.key] for trial in complete])
    default = scored.get((model.name, 0)) if model.name != ENSEMBLE else None
    steps = {model.steps_parameter: best.step} if model.steps_parameter and best.step else {}
    return replace(
        row,
        status="ok",
        score=scored[best.key].score,
        default_score=default.score if default else None,
        adjusted=estimate.score,
        low=estimate.low,
        high=estimate.high,
        gain=estimate.score - default.score if default else None,
        trial=best.number,
        fold_scores=[defined(score) for score in scored[best.key].fold_scores],
        fit_seconds=sum(best.fit_seconds) / len(best.fit_seconds),
        predict_seconds=sum(best.predict_seconds) / len(best.predict_seconds),
        sampled_rows=best.rows,
        params={**model.fixed, **best.params, **steps},
    )
