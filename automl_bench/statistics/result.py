"""One data set's part of a run: what was stored, and what follows from it."""

import math
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from automl_bench.contract import InputError, Metric, unknown
from automl_bench.evaluation.folds import Folds
from automl_bench.evaluation.scoring import Scorer, Truth, decide, make_scorer
from automl_bench.registry import Registry, load_registry
from automl_bench.settings.options import build
from automl_bench.settings.run import RunSettings
from automl_bench.statistics.intervals import Bootstrap, Estimate, Scored
from automl_bench.statistics.standings import Decision, Row, Standings, rank_models
from automl_bench.store import snapshot
from automl_bench.store.database import Store
from automl_bench.store.records import ENSEMBLE, DatasetRecord, Trial, defined
from automl_bench.tables.problem import Problem
from automl_bench.tables.profiles import with_profiles

RARE_POSITIVES = 0.1  # below this share a threshold of one half finds too few of them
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
        return snapshot.load_folds(self.folder, str(self.record.id))

    @cached_property
    def truths(self) -> list[Truth]:
        return [Truth.of(self.problem, rows) for rows in self.folds.valid]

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
        for name in ("problem", "folds", "truths"):
            vars(self).pop(name, None)

    def scorer(self, metric: Metric | str | None = None) -> Scorer:
        task, classes = self.schema.task, len(self.schema.classes)
        return make_scorer(self.registry, task, self.settings, metric or self.record.metric, classes=classes)

    def predictions(self, trial: Trial) -> list[np.ndarray]:
        """A complete trial's predictions for each fold's validation rows."""
        stacked = self.store.predictions(self.record.id, trial)
        assert stacked is not None
        return self.folds.split(stacked)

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
        predictions, everyone = self.predictions(trial), np.ones((1, len(self.folds)), bool)
        *cuts, threshold = scorer.thresholds(
            self.truths, predictions, np.vstack([self.folds.others, everyone])
        )
        flagged = np.concatenate([decide(*pair) for pair in zip(predictions, cuts, strict=True)])
        y, weight = Truth.join(self.truths)
        hits, alarms, positives = (
            float(np.average(rows, weights=weight)) for rows in (flagged * y, flagged, y)
        )
        precision, recall = (hits / total if total else None for total in (alarms, positives))
        return Decision(threshold, scorer.metric.name, precision, recall)

    def _decision_scorer(self) -> Scorer | None:
        if self.record.task != "binary":
            return None
        metrics = self.registry.available("metric")
        if self.record.metric in metrics and self.scorer().metric.needs == "prediction":
            return self.scorer()
        rare = np.average(self.problem.y, weights=self.problem.weight) < RARE_POSITIVES
        name = "cost" if self.settings.costs else "f1" if rare else None
        return self.scorer(name) if name in metrics else None

    def _rank(self, scorer: Scorer) -> Standings:
        bootstrap = Bootstrap(scorer, self.problem, self.folds)
        scored: dict[tuple[str, int], Scored] = {}
        for trial in self.trials:
            fitted = trial.status == "ok" and trial.copy_of is None
            stacked = self.store.predictions(self.record.id, trial) if fitted else None
            own = None if stacked is None else bootstrap.score(self.folds.split(stacked))
            if own and not math.isnan(own.score):
                scored[trial.key] = own
        tuned = scorer.metric.name == self.record.metric
        chosen = None if tuned or not self.standings().chosen else self.best_trial().key
        standings = rank_models(
            self.record.models, self.trials, scored, bootstrap, chosen, not self.record.budget.fair
        )
        if not tuned:
            standings = replace(standings, decision=self.standings().decision)
        elif standings.chosen:
            number = standings.rows[0].trial or 0
            standings = replace(standings, decision=self.decision(self.trial(standings.chosen, number)))
        return self._with_audit(standings, scorer)

    def _with_audit(self, standings: Standings, scorer: Scorer) -> Standings:
        """Add the outer-fold scores of `--nested`, which then say what to expect."""
        audits = self.store.trials(self.record.id, "nested")
        if not audits:
            return standings
        outer = self.folds.first_repeat()
        bootstrap = Bootstrap(scorer, self.problem, outer)
        estimates = {}
        for audit in audits:
            stacked = self.store.predictions(self.record.id, audit, "nested")
            assert stacked is not None
            estimates[audit.model] = bootstrap.interval(outer.split(stacked))

        def audited(row: Row) -> Row:
            return replace(row, nested=defined(estimates[row.model].score)) if row.model in estimates else row

        expected = estimates.get(WHOLE_SEARCH, standings.expected)
        return replace(standings, rows=[audited(row) for row in standings.rows], expected=expected)
