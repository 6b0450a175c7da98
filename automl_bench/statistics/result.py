"""One data set's part of a run: what was stored, and what follows from it."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from automl_bench.contract import InputError, Metric, unknown
from automl_bench.data.problem import Problem
from automl_bench.data.profiles import with_profiles
from automl_bench.data.splits.folds import Folds
from automl_bench.evaluation.calibration import fit_calibration, logits
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.scoring import Scorer, decide, make_scorer
from automl_bench.registry import Registry, load_registry
from automl_bench.settings.options import build
from automl_bench.settings.run import RunSettings
from automl_bench.statistics.intervals import Bootstrap, Estimate, Scored
from automl_bench.statistics.racing import racing_luck
from automl_bench.statistics.ranker import Ranker
from automl_bench.statistics.standings import Decision, Row, Standings
from automl_bench.store import snapshot
from automl_bench.store.database import Store
from automl_bench.store.records import ENSEMBLE, DatasetRecord, Trial, defined

RARE_POSITIVES = 0.1  # below this share a threshold of one half finds too few of them
AT_DEFAULTS = -1  # in a nested search, the trial number under which a model's defaults are stored
WHOLE_SEARCH = "*"  # in a nested audit, whichever model each inner search chose


class Result:
    """Loads each part when it is first used."""

    def __init__(self, store: Store, record: DatasetRecord, registry: Registry | None = None) -> None:
        self.store, self.record = store, record
        self._standings: dict[str, Standings] = {}
        if registry:
            self.registry = registry

    @cached_property
    def settings(self) -> RunSettings:
        return build(RunSettings, self.store.run().settings | self.record.settings)

    @cached_property
    def registry(self) -> Registry:
        """Installed plugins only: reading a run executes none of the files that it names."""
        return load_registry()

    @cached_property
    def schema(self) -> snapshot.Schema:
        return snapshot.load_schema(self.folder, str(self.record.id))

    @cached_property
    def profiled_schema(self) -> snapshot.Schema:
        """With what new rows are checked against, which a run may not have stored."""
        if self.schema.target.profile:
            return self.schema
        return replace(self.schema, target=self.problem.target, columns=self.problem.features.columns)

    @cached_property
    def problem(self) -> Problem:
        """The rows that the search saw."""
        problem = snapshot.load_problem(self.folder, str(self.record.id))
        return problem if problem.target.profile else with_profiles(problem)

    @cached_property
    def folds(self) -> Folds:
        return snapshot.load_folds(self.folder, str(self.record.id), self.problem)

    @property
    def outer_folds(self) -> Folds:
        """Those of a nested search."""
        name = f"{self.record.id}-outer"
        stored = snapshot.has_folds(self.folder, name)
        return snapshot.load_folds(self.folder, name, self.problem) if stored else self.folds.first_repeat()

    @cached_property
    def trials(self) -> list[Trial]:
        """By model and number; the ensemble is one of them."""
        return self.store.trials(self.record.id)

    @property
    def folder(self) -> Path:
        return self.store.folder

    @property
    def seconds_spent(self) -> float:
        return max([self.record.seconds, *(trial.finished_at for trial in self.trials)])

    @property
    def holdout(self) -> Estimate | None:
        """The chosen model's score on the rows of `--holdout` or `--test`."""
        return self.store.get(self.record.id, "holdout", Estimate)

    @property
    def holdout_decision(self) -> Decision | None:
        return self.store.get(self.record.id, "holdout_decision", Decision)

    def update(self, **changes: Any) -> None:
        """Change fields of the record, here and in the store."""
        self.record = replace(self.record, **changes)
        self.store.put(self.record.id, "dataset", self.record)

    def reopen(self) -> None:
        """Drop what was concluded from the trials, before they change."""
        self.update(finished=False)
        self.store.drop_conclusions(self.record.id, ENSEMBLE)
        self.forget_trials()

    def forget_trials(self) -> None:
        """Call after the store has changed."""
        vars(self).pop("trials", None)
        self._standings.clear()

    def release_table(self) -> None:
        """Free the memory that grows with the rows, so that a suite holds one table at a time."""
        for name in ("problem", "folds"):
            vars(self).pop(name, None)

    def scorer(self, metric: Metric | str | None = None) -> Scorer:
        task, classes = self.schema.task, len(self.schema.classes)
        return make_scorer(self.registry, task, self.settings, metric or self.record.metric, classes=classes)

    def predictions(self, trial: Trial) -> np.ndarray:
        """A complete trial's predictions, stacked as the folds' rows are."""
        stacked = self.store.predictions(self.record.id, trial)
        assert stacked is not None
        return stacked

    def trial(self, model: str, number: int) -> Trial:
        return next(trial for trial in self.trials if trial.key == (model, number))

    def best_trial(self, model: str | None = None) -> Trial:
        """The trial behind a row of the leaderboard; by default, the one that `predict` uses."""
        standings = self.standings()
        model = model or standings.chosen
        if model is None:
            raise InputError(f"No model could be scored on {self.record.name}")
        if model not in (names := [row.model for row in standings.rows]):
            raise unknown("model", model, names)
        row = standings.row(model)
        if row.trial is None:
            raise InputError(f"The model {model!r} has no score: {row.error}")
        return self.trial(model, row.trial)

    def standings(self, metric: Metric | str | None = None) -> Standings:
        """The leaderboard under the tuned metric, or any other."""
        name = metric.name if isinstance(metric, Metric) else metric or self.record.metric or ""
        if self.record.error:
            return Standings(name, True, [])
        if name not in self._standings:
            stored = (
                self.store.get(self.record.id, "standings", Standings) if name == self.record.metric else None
            )
            with self.store.reading():
                self._standings[name] = stored or self._rank(self.scorer(metric))
        return self._standings[name]

    def threshold(self, trial: Trial) -> float:
        standings = self.standings()
        decision = standings.decision if trial.model == standings.chosen else self.decision(trial)
        return decision.threshold if decision else 0.5

    def decision(self, trial: Trial) -> Decision | None:
        """The threshold for a label metric, for `--costs`, or for a rare positive class."""
        scorer = self._decision_scorer()
        if scorer is None:
            return None
        by_folds, predictions = FoldScorer(scorer, self.folds), self.predictions(trial)
        threshold = by_folds.thresholds(predictions)[-1]
        return Decision.measure(threshold, scorer.metric.name, by_folds.decided(predictions), by_folds.truth)

    def labels(self, trial: Trial) -> np.ndarray:
        """Each validation row's class number, under a threshold that the row had no say in."""
        predictions, scorer = self.predictions(trial), self._decision_scorer()
        labels = FoldScorer(scorer, self.folds).decided(predictions) if scorer else predictions
        return decide(labels, 0.5)

    def _decision_scorer(self) -> Scorer | None:
        if self.record.task != "binary":
            return None
        metrics = self.registry.available("metric")
        if self.record.metric in metrics and self.scorer().metric.needs == "prediction":
            return self.scorer()
        rare = np.average(self.problem.y, weights=self.problem.weight) < RARE_POSITIVES
        name = "cost" if self.settings.costs else "f1" if rare else None
        return self.scorer(name) if name in metrics else None

    def _by_folds(self, scorer: Scorer, folds: Folds) -> FoldScorer:
        """Whatever the metric, labels come from the threshold that `predict` uses."""
        if scorer.metric.name == self.record.metric:
            return FoldScorer(scorer, folds)
        decider = self._decision_scorer()
        return FoldScorer(scorer, folds, decider, None if decider else 0.5)

    def _rank(self, scorer: Scorer) -> Standings:
        bootstrap = Bootstrap(self._by_folds(scorer, self.folds))
        load, tuned = (
            partial(self.store.predictions, self.record.id),
            scorer.metric.name == self.record.metric,
        )

        def measure(load: Callable[[Trial], np.ndarray | None]) -> tuple[dict, dict]:
            scored: dict[tuple[str, int], Scored] = {}
            for trial in self.trials:
                stacked = load(trial) if trial.status == "ok" and trial.copy_of is None else None
                if stacked is not None and not math.isnan((candidate := bootstrap.score(stacked)).score):
                    scored[trial.key] = candidate
            luck_of, raced = racing_luck(bootstrap.by_folds, load), {model for model, _ in scored}
            return scored, {
                model: luck_of([trial for trial in self.trials if trial.model == model])
                for model in (raced if tuned else ())
            }

        def load_calibrated(trial: Trial) -> np.ndarray | None:
            if (stacked := load(trial)) is None:
                return None
            scores = logits(stacked)
            return fit_calibration(scores, *bootstrap.by_folds.truth.take(slice(len(scores))))(scores)

        scored, luck = measure(load)
        recalibrates = scorer.metric.needs == "probability" and not bootstrap.by_folds.ranks
        needed = recalibrates and (ENSEMBLE, 0) in scored and not self.settings.calibrate
        chosen = None if tuned or not self.standings().chosen else self.best_trial()
        standings = Ranker(
            bootstrap,
            self.trials,
            scored,
            self.predictions,
            luck,
            measure(load_calibrated) if needed else None,
        ).standings(self.record.models, chosen)
        if not tuned:
            standings = replace(standings, decision=self.standings().decision)
        elif standings.chosen:
            number = standings.rows[0].trial or 0
            standings = replace(standings, decision=self.decision(self.trial(standings.chosen, number)))
        return self._with_outer_scores(standings, scorer)

    def _with_outer_scores(self, standings: Standings, scorer: Scorer) -> Standings:
        """Add the scores of a nested search, which then say what to expect."""
        audits = self.store.trials(self.record.id, "nested")
        if not audits:
            return standings
        bootstrap, scores = Bootstrap(self._by_folds(scorer, self.outer_folds)), {}
        for audit in audits:
            stacked = self.store.predictions(self.record.id, audit, "nested")
            assert stacked is not None
            scores[audit.key] = defined(bootstrap.by_folds.score(bootstrap.by_folds.decided(stacked))[0])
            if audit.model == WHOLE_SEARCH and scores[audit.key] is not None:
                standings = replace(standings, expected=bootstrap.interval(stacked), rivals=0)

        def audited(row: Row) -> Row:
            return replace(
                row, nested=scores.get((row.model, 0)), nested_default=scores.get((row.model, AT_DEFAULTS))
            )

        return replace(standings, rows=[audited(row) for row in standings.rows])
