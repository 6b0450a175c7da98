"""One data set's results: the pure functions of this package, applied to what is stored."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from automl_bench.analysis.bootstrap import Bootstrap
from automl_bench.analysis.leaderboard import make_leaderboard, with_outer_scores
from automl_bench.analysis.luck import ScoredTrials
from automl_bench.analysis.threshold import threshold_metric, tune_threshold
from automl_bench.contract import InputError, Metric, unknown
from automl_bench.evaluation.fold_cache import FoldCache
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.scoring import Scorer, decide, make_scorer
from automl_bench.registry import Registry, load_registry
from automl_bench.store.dataset import StoredDataset
from automl_bench.store.schema import DatasetRecord, Decision, Ensemble, Leaderboard, Row, Trial


class Result:
    def __init__(self, dataset: StoredDataset, registry: Registry | None = None) -> None:
        self.dataset = dataset
        if registry:
            self.registry = registry

    @cached_property
    def registry(self) -> Registry:
        """Installed plugins only: reading a run executes none of the files that it names."""
        return load_registry()

    @property
    def record(self) -> DatasetRecord:
        return self.dataset.record

    @property
    def scored_rows(self) -> list[Row]:
        """The rows of the leaderboard that have a score, apart from the baseline."""
        rows = self.leaderboard().rows
        return [row for row in rows if row.status == "ok" and row.model not in self.record.baselines]

    def scorer(self, metric: Metric | str | None = None) -> Scorer:
        signature, settings = self.dataset.signature, self.dataset.settings
        metric = metric or self.record.metric
        scorer = make_scorer(self.registry, signature.task, settings, metric, labels=signature.classes)
        return replace(scorer, loss=self.record.loss)

    def fold_cache(self) -> FoldCache:
        """An empty cache of its folds, for the workers to fit on."""
        return FoldCache(self.dataset.folds, self.scorer(), self.dataset.settings.seed)

    def leaderboard(self, metric: Metric | str | None = None) -> Leaderboard:
        """Under the tuned metric, or any other."""
        name = metric.name if isinstance(metric, Metric) else metric or self.record.metric or ""
        if self.record.error:
            return Leaderboard(name, True, [])
        # An object may share its name with another metric, so it goes by its id, and is kept to hold that.
        named = not isinstance(metric, Metric) or metric is self.registry.available("metric").get(name)
        key, tuned = f"leaderboard by {name if named else id(metric)}", named and name == self.record.metric
        if key not in self.dataset.derived:
            with self.dataset.store.reading():
                stored = self.dataset.leaderboard if tuned else None
                leaderboard = stored or self._make_leaderboard(self.scorer(metric), tuned)
                self.dataset.derived[key] = leaderboard, metric
        return self.dataset.derived[key][0]

    def best(self, model: str | None = None, leaderboard: Leaderboard | None = None) -> Trial | Ensemble:
        """The trial or ensemble of a leaderboard row; by default, the one that `predict` uses."""
        leaderboard = leaderboard or self.leaderboard()
        if (model := model or leaderboard.chosen) is None:
            raise InputError(f"No model could be scored on {self.record.name}")
        if model not in (names := [row.model for row in leaderboard.rows]):
            raise unknown("model", model, names)
        if (row := leaderboard.row(model)).trial is None:
            raise InputError(f"The model {model!r} has no score: {row.error}")
        best = self.dataset.trials.get((model, row.trial)) or self.dataset.ensemble
        assert best is not None
        return best

    def threshold(self, model: Trial | Ensemble) -> float:
        leaderboard = self.leaderboard()
        decision = leaderboard.decision if model.model == leaderboard.chosen else self._decision(model)
        return decision.threshold if decision else 0.5

    def labels(self, model: Trial | Ensemble) -> np.ndarray:
        """Each validation row's class number, under a threshold that was tuned without that row."""
        predictions, scorer = self.dataset.predictions(model.key), self._threshold_scorer()
        decided = FoldScorer(scorer, self.dataset.folds).decided(predictions) if scorer else predictions
        return decide(decided, 0.5)

    def _threshold_scorer(self) -> Scorer | None:
        if self.record.task != "binary":
            return None
        tuned = self.registry.available("metric").get(self.record.metric or "")
        has_costs = bool(self.dataset.settings.costs)
        metric = threshold_metric(self.registry, tuned, self.dataset.problem, has_costs)
        return self.scorer(metric) if metric else None

    def _decision(self, model: Trial | Ensemble) -> Decision | None:
        if not (scorer := self._threshold_scorer()):
            return None
        return tune_threshold(FoldScorer(scorer, self.dataset.folds), self.dataset.predictions(model.key))

    def _make_leaderboard(self, scorer: Scorer, tuned: bool) -> Leaderboard:
        dataset, fold_scorer = self.dataset, FoldScorer(scorer, self.dataset.folds)
        if not tuned:  # whatever the metric, labels come from the threshold that `predict` uses
            other = self._threshold_scorer()
            fold_scorer = replace(fold_scorer, threshold_scorer=other, threshold=None if other else 0.5)
        trials, stored = list(dataset.trials.values()), dataset.prediction_sizes()
        with_predictions = [trial for trial in trials if trial.key in stored]
        scored = ScoredTrials(Bootstrap(fold_scorer), with_predictions, dataset.predictions, tuned)
        chosen = None if tuned or not self.leaderboard().chosen else self.best().key
        calibrated = bool(dataset.settings.calibrate)
        leaderboard = make_leaderboard(
            scored, self.record.models, trials, dataset.ensemble, calibrated=calibrated, chosen=chosen
        )
        if leaderboard.chosen:
            decision = self._decision(self.best(None, leaderboard)) if tuned else self.leaderboard().decision
            leaderboard = replace(leaderboard, decision=decision)
        if outer := dataset.outer_predictions():
            return with_outer_scores(leaderboard, replace(fold_scorer, folds=dataset.outer_folds), outer)
        return leaderboard
