"""What the report says about one data set."""

import math
import time
import timeit
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from automl_bench.analysis.result import Result
from automl_bench.contract import COLUMN_STAGES
from automl_bench.evaluation.features import column_stage
from automl_bench.evaluation.scoring import Targets
from automl_bench.report import verdict
from automl_bench.report.charts import features, tuning
from automl_bench.report.charts.boundary import columns_chart
from automl_bench.report.charts.chart import Chart
from automl_bench.report.charts.classification import classification_charts
from automl_bench.report.charts.comparison import comparison_charts
from automl_bench.report.charts.maps import overview_charts
from automl_bench.report.charts.palette import Palette
from automl_bench.report.charts.predicted import Predicted
from automl_bench.report.charts.regression import regression_charts
from automl_bench.report.charts.summary import summary_charts
from automl_bench.store.diagnostics import Diagnostics
from automl_bench.store.schema import Ensemble, Leaderboard, Row, Trial

SCORINGS_PER_TRIAL = 3  # with intervals, ranking a trial costs about this many plain scorings of each fold
SCORINGS_PER_THRESHOLD = 40


@dataclass(frozen=True)
class ModelSection:
    row: Row
    description: str
    charts: list[Chart]
    pipeline: list[str] = field(default_factory=list)
    params: dict = field(default_factory=dict)
    failures: list[tuple[str | None, int]] = field(default_factory=list)  # each reason, with its count


@dataclass
class Contents:
    """Each part is worked out when it is first used."""

    result: Result
    palette: Palette
    diagnostics: Diagnostics = field(default_factory=Diagnostics)

    def __post_init__(self) -> None:
        self.dataset, self.leaderboard = self.result.dataset, self.result.leaderboard()
        self.scored, self.importances = self.result.scored_rows, self.dataset.importances or []
        self.verdict = verdict.verdict(self.result, self.leaderboard)
        self.new_rows = verdict.new_rows(self.result)
        rows = self.leaderboard.rows
        self.baseline = next((row for row in rows if row.status == "ok" and row not in self.scored), None)
        # The rows that charts compare. Any that do no better than the baseline would squash the rest.
        self.compared = (rows[: rows.index(self.baseline)] if self.baseline else []) or self.scored

    def leaderboards(self, deadline: float) -> list[Leaderboard]:
        """The tuned metric's leaderboard, then as many others as there is time for: all, with no deadline."""
        result, leaderboards = self.result, [self.leaderboard]
        for name, metric in result.registry.available("metric").items() if self.scored else ():
            suits = result.record.task in metric.tasks and name != result.record.metric
            offered = suits and ("report" in metric.default_for or deadline == math.inf)
            in_time = offered and time.monotonic() < deadline
            if in_time and time.monotonic() + self._ranking_seconds(name) < deadline:
                leaderboards.append(result.leaderboard(name))
        return leaderboards

    @property
    def charts(self) -> list[Chart]:
        by_model = [chart for section in self.models for chart in section.charts]
        return [*self.comparison, *by_model, *self.errors, *self.features, *self.data, *self.deeper]

    @cached_property
    def comparison(self) -> list[Chart]:
        trials = list(self.dataset.trials.values())
        return comparison_charts(self.leaderboard, self.compared, trials, self.palette) if self.scored else []

    @cached_property
    def models(self) -> list[ModelSection]:
        return list(map(self._model_section, self.scored))

    @cached_property
    def errors(self) -> list[Chart]:
        if not self.scored:
            return []
        dataset, best, signature = self.dataset, self.result.best(), self.dataset.signature
        y, weight = Targets.of(dataset.problem, dataset.folds.first_repeat().rows)  # each row counts once
        predictions, colour = dataset.predictions(best.key)[: len(y)], self.palette[best.model]
        rows = Predicted(y, predictions, np.ones(len(y)) if weight is None else weight)
        if not signature.classes:
            return regression_charts(rows, signature.target.name, colour)
        threshold, labels = self.result.threshold(best), self.result.labels(best)[: len(y)]
        return classification_charts(
            rows, labels, signature.classes, colour, threshold, dataset.settings.costs
        )

    @cached_property
    def features(self) -> list[Chart]:
        charts, leaderboard = [], self.leaderboard
        if leaderboard.chosen and self.importances:
            colour = self.palette[leaderboard.chosen]
            charts.append(features.importance_chart(self.importances, leaderboard, colour))
        for parameter, trials in self._selecting_trials().items():
            charts.append(features.kept_chart(trials, parameter, leaderboard, self.palette))
        if weights := self.diagnostics.coefficients:
            charts.append(features.coefficients_chart(weights, self.dataset.problem))
        return charts

    @cached_property
    def data(self) -> list[Chart]:
        return summary_charts(summary) if (summary := self.dataset.summary) else []

    @cached_property
    def deeper(self) -> list[Chart]:
        """The charts of the slow diagnostics, if those were asked for."""
        found, charts = self.diagnostics, []
        if not found.model:
            return []
        problem, names = self.dataset.problem, [column.name for column in self.dataset.signature.columns]
        if found.learning_curve is not None:
            colour = self.palette[found.model]
            charts.append(tuning.learning_chart(found.model, found.learning_curve, self.leaderboard, colour))
        if found.surface:
            plane = problem.features.select(list(map(names.index, found.surface.columns)))
            charts.append(columns_chart(plane, problem, found.surface))
        if found.l1_path:
            charts.append(features.l1_chart(found.l1_path))
        return charts + overview_charts(problem.features, problem, found.maps)

    def _model_section(self, row: Row) -> ModelSection:
        if isinstance(best := self.result.best(row.model), Ensemble):
            description = "A weighted average of other models' best trials"
            return ModelSection(row, description, [tuning.members_chart(best, self.palette)])
        model = next(model for model in self.dataset.record.models if model.name == row.model)
        trials, params = self.dataset.trials_of(row.model), row.params or {}
        stages = {stage: names[0] for stage, names in model.pipeline.items() if self._applies(stage)}
        steps = [params.get(f"preprocess.{stage}", default) for stage, default in stages.items()]
        pipeline = [*(name for name in steps if not name.startswith("no_")), row.model]
        params = {name: value for name, value in params.items() if not name.startswith("preprocess.")}
        charts = tuning.tuning_charts(model, trials, best, self.leaderboard, self.palette[row.model])
        failures = Counter(trial.error for trial in trials if trial.failed).most_common(3)
        return ModelSection(row, model.description, charts, pipeline, params, failures)

    def _applies(self, stage: str) -> bool:
        """A stage for one kind of column does nothing in a table that has none."""
        return stage not in COLUMN_STAGES or stage in map(column_stage, self.dataset.signature.columns)

    def _selecting_trials(self) -> dict[str, list[Trial]]:
        """For each numeric parameter of a feature selector, the complete trials that set it."""
        models = self.dataset.record.models
        selectors = {name for model in models for name in model.pipeline.get("select", ())}
        found: dict[str, list[Trial]] = {}
        for trial in self.dataset.trials.values():
            for name, value in trial.params.items():
                if trial.complete and name.partition(".")[0] in selectors and isinstance(value, int | float):
                    found.setdefault(name, []).append(trial)
        return found

    def _ranking_seconds(self, metric: str) -> float:
        """Estimate the seconds to rank all trials under `metric`, by timing the scoring of one fold."""
        dataset, scorer = self.dataset, self.result.scorer(metric)
        targets = Targets.of(dataset.problem, dataset.folds.valid[0])
        prediction = dataset.predictions(self.result.best().key)[: len(targets.y)]
        seconds = min(timeit.repeat(lambda: scorer.score(targets, prediction), number=1, repeat=2))
        scorings = SCORINGS_PER_TRIAL + SCORINGS_PER_THRESHOLD * scorer.tunes_threshold
        trials = sum(trial.complete for trial in dataset.trials.values())
        return seconds * scorings * len(dataset.folds) * trials
