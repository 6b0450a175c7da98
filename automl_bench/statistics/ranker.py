"""Making a leaderboard: each row's luck, the model to use, ties, and what to expect."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.statistics.intervals import Bootstrap, Estimate, Scored
from automl_bench.statistics.standings import Row, Standings
from automl_bench.store.records import ENSEMBLE, ModelRecord, Trial, defined

# Each row has also trained the models that predict the others, so luck on some rows is partly luck on all, and
# resampling misses that part. benchmarks/shared_luck.py measures it, on tables unlike those that check the scores.
SHARED_LUCK = 0.3


@dataclass(frozen=True)
class Ranker:
    """Makes the leaderboard from the complete trials' scores."""

    bootstrap: Bootstrap
    trials: Sequence[Trial]
    scored: Mapping[tuple[str, int], Scored]
    load: Callable[[Trial], np.ndarray]
    racing_luck: Mapping[str, float]  # by model
    # The same two as the ensemble sees them, if its calibration changes the trials' scores.
    calibrated: tuple[Mapping[tuple[str, int], Scored], Mapping[str, float]] | None = None

    def standings(self, models: Sequence[ModelRecord], chosen: Trial | None = None) -> Standings:
        """`chosen` is the trial that `predict` uses, if another metric picked it."""
        metric, sign = self.bootstrap.scorer.metric, self.bootstrap.scorer.sign
        if any(trial.model == ENSEMBLE for trial in self.trials):
            models = [*models, ModelRecord(ENSEMBLE, "", "")]
        rows = sorted(
            map(self._row, models), key=lambda row: math.inf if row.adjusted is None else sign * row.adjusted
        )
        ranked = [row for row in rows if row.status == "ok"]
        if not ranked:
            return Standings(metric.name, metric.greater_is_better, rows)
        first = ranked[0] if chosen else self._choose(ranked)
        ranked = self._with_ties([first, *(row for row in ranked if row is not first)])
        rows = [*ranked, *rows[len(ranked) :]]
        if chosen:
            chosen_row = next(row for row in rows if row.model == chosen.model)
            expected, rivals = self._interval(chosen, chosen_row), 0
        else:
            expected, rivals = self._expected(ranked, {model.name for model in models if model.baseline})
        used = chosen or next(trial for trial in self.trials if trial.key == (first.model, first.trial))
        recent = expected and self._on_recent_folds(used, expected)
        standings = Standings(metric.name, metric.greater_is_better, rows, used.model, rivals=rivals)
        return replace(standings, expected=recent or expected, recent=bool(recent))

    def _choose(self, ranked: list[Row]) -> Row:
        """The ensemble, unless the best single model is clearly better: picking among many is mostly luck."""
        ensemble = next((row for row in ranked if row.model == ENSEMBLE), ranked[0])
        return ranked[0] if self._is_worse(ensemble, ranked[0], max(len(ranked) - 1, 1)) else ensemble

    def _with_ties(self, ranked: list[Row]) -> list[Row]:
        """Each row against the first. A row that scores better than a tied one is tied too."""
        first, comparisons = ranked[0], max(len(ranked) - 1, 1)
        last_tied = max(
            place for place, row in enumerate(ranked) if not self._is_worse(row, first, comparisons)
        )
        rows = []
        for place, row in enumerate(ranked):
            gap = (row.adjusted or 0) - (first.adjusted or 0)
            margin = self.bootstrap.margin(self._best(row), self._best(first), comparisons)
            rows.append(
                replace(row, tied=place <= last_tied, difference=Estimate(gap, gap - margin, gap + margin))
            )
        return rows

    def _is_worse(self, row: Row, other: Row, comparisons: int) -> bool:
        bootstrap, pair = self.bootstrap, (self._best(row), self._best(other))
        gap = bootstrap.scorer.sign * ((row.adjusted or 0) - (other.adjusted or 0))
        luck = gap - bootstrap.scorer.sign * (pair[0].score - pair[1].score)
        return gap > 0 and (
            gap > bootstrap.margin(*pair, comparisons) or bootstrap.mostly_worse(*pair, luck, comparisons)
        )

    def _expected(self, ranked: list[Row], baselines: set[str]) -> tuple[Estimate, int]:
        """The first row's figures. A single model also loses the luck of having beaten those that came near it."""
        first, sign = ranked[0], self.bootstrap.scorer.sign
        assert first.adjusted is not None and first.low is not None and first.high is not None
        near = {row.model for row in ranked if first.low <= (row.adjusted or 0) <= first.high}
        luck = 0.0
        if first.model not in {ENSEMBLE, *baselines} and len(near) > 1:
            field = [scored for (model, _), scored in self.scored.items() if model in near]
            picked = min(sign * scored.score for scored in field) + self._luck(field)
            luck = max(0, picked + self.racing_luck.get(first.model, 0) - sign * first.adjusted)
        figures = np.array([first.adjusted, first.low, first.high]) + sign * luck
        expected = Estimate(*figures.clip(*self.bootstrap.scorer.metric.bounds).tolist())
        return expected, len(near) if luck else 0

    def _on_recent_folds(self, trial: Trial, expected: Estimate) -> Estimate | None:
        """The same figure without the early periods, whose models learnt from far fewer rows than the final one."""
        by_folds = self.bootstrap.by_folds
        if (folds := by_folds.folds.recent()) is None:
            return None
        bootstrap = Bootstrap(FoldScorer(by_folds.scorer, folds, threshold=0.5))
        decided = by_folds.decided(self.load(trial))[-len(folds.rows) :]
        luck = by_folds.scorer.sign * (expected.score - self.scored[trial.key].score)
        scored = bootstrap.score(decided)
        every_class = len(np.unique(bootstrap.by_folds.truth.y)) >= len(folds.problem.classes)
        return (
            bootstrap.estimate(scored, decided, luck)
            if every_class and not math.isnan(scored.score)
            else None
        )

    def _interval(self, trial: Trial, row: Row | None = None) -> Estimate | None:
        """A trial is worth no more than its model's `row`, which has had its luck taken off."""
        if (scored := self.scored.get(trial.key)) is None:
            return None
        luck = (
            self.bootstrap.scorer.sign * (row.adjusted - scored.score)
            if row and row.adjusted is not None
            else 0
        )
        return self.bootstrap.estimate(scored, self.load(trial), max(luck, 0))

    @property
    def _shared_luck(self) -> float:
        """None where no two rows train each other's models: in one split, or forward in time."""
        folds = self.bootstrap.by_folds.folds
        return SHARED_LUCK if len(folds) > 1 and folds.problem.order is None else 0

    def _luck(self, field: Sequence[Scored]) -> float:
        """Of the best in `field`. Picking it is at worst picking at random, which bounds what is added."""
        seen = self.bootstrap.luck(field)
        losses = [self.bootstrap.scorer.sign * scored.score for scored in field]
        return max(seen, min((1 + self._shared_luck) * seen, float(np.mean(losses)) - min(losses)))

    def _ensemble_luck(self, ensemble: Trial) -> float:
        """Its weights are chosen on other folds, which takes off all but the luck that the folds share."""
        sign, alone = self.bootstrap.scorer.sign, self._interval(ensemble)
        worst = max(sign * alone.low, sign * alone.high) if alone else math.inf
        by_key, racing = self.calibrated or (self.scored, self.racing_luck)
        field = [
            scored for key, scored in by_key.items() if key != ensemble.key and sign * scored.score <= worst
        ]
        # Its members got through their races on the rows that score it, too.
        raced = zip(ensemble.members, ensemble.blend.weights, strict=True)
        luck = sum(weight * racing.get(name, 0) for (name, _), weight in raced)
        return luck + (self._shared_luck * self.bootstrap.luck(field) if field else 0.0)

    def _best(self, row: Row) -> Scored:
        return self.scored[row.model, row.trial or 0]

    def _row(self, model: ModelRecord) -> Row:
        bootstrap, scored = self.bootstrap, self.scored
        trials = [trial for trial in self.trials if trial.model == model.name]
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
                return replace(row, error=f"{bootstrap.scorer.metric.name} is undefined on some of its folds")
            if failures:
                return replace(row, status="timeout" if failures[0].status == "timeout" else "failed")
            return replace(row, error=model.unavailable or (trials[0].error if trials else "it got no time"))

        best = min(complete, key=lambda trial: bootstrap.scorer.sign * scored[trial.key].score)
        luck = (
            self._ensemble_luck(best)
            if best.members
            else self._luck([scored[trial.key] for trial in complete]) + self.racing_luck.get(model.name, 0)
        )
        estimate = bootstrap.estimate(scored[best.key], self.load(best), luck)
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
