"""What the report says about one data set."""

import math
import time
import timeit
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from automl_bench.data.problem import Column
from automl_bench.data.splits.folds import sample_rows
from automl_bench.data.summary import Summary
from automl_bench.evaluation.scoring import Truth
from automl_bench.report.charts import features
from automl_bench.report.charts.chart import Chart
from automl_bench.report.charts.classification import classification_charts
from automl_bench.report.charts.comparison import comparison_charts
from automl_bench.report.charts.palette import Palette
from automl_bench.report.charts.predicted import Predicted
from automl_bench.report.charts.regression import regression_charts
from automl_bench.report.charts.summary import summary_charts
from automl_bench.report.charts.tuning import members_chart, tuning_charts
from automl_bench.report.privacy import masked
from automl_bench.report.verdict import new_rows, scored_models, verdict
from automl_bench.selection.design import Design, make_design
from automl_bench.selection.importance import Importance
from automl_bench.statistics.result import Result
from automl_bench.statistics.standings import Row, Standings
from automl_bench.store.records import ENSEMBLE, ModelRecord, Trial, best_first

OFFERED_METRICS = ("accuracy", "log_loss", "roc_auc", "f1", "average_precision", "rmse", "mae", "r2")
SCORES_PER_PASS = 3  # with intervals, a pass costs about this many plain scorings of each fold
SCORES_PER_THRESHOLD = 40
LINEAR_ROWS = 3000
LINEAR_COLUMNS = 40
LINEAR_LEVELS = 20
ENSEMBLE_RECORD = ModelRecord(ENSEMBLE, "", "", "A weighted average of other models' best trials")


@dataclass(frozen=True)
class Panel:
    """One model's part."""

    model: ModelRecord
    row: Row
    pipeline: list[str]
    params: dict
    failures: list[tuple[str | None, int]]  # each reason, and how many trials gave it
    charts: list[Chart]


@dataclass
class Contents:
    """Each part is worked out when it is first used."""

    result: Result
    palette: Palette

    @cached_property
    def standings(self) -> Standings:
        return self.result.standings()

    @cached_property
    def summary(self) -> Summary | None:
        return self.result.store.get(self.result.record.id, "summary", Summary)

    @cached_property
    def importances(self) -> list[Importance]:
        return self.result.store.get(self.result.record.id, "importances", list[Importance]) or []

    @property
    def verdict(self) -> list[str]:
        return verdict(self.result, self.standings)

    @property
    def new_rows(self) -> str:
        return new_rows(self.result)

    @property
    def scored(self) -> list[Row]:
        """The rows with a score, apart from the baseline."""
        return scored_models(self.result)

    @property
    def baseline(self) -> Row | None:
        return next(
            (row for row in self.standings.rows if row.status == "ok" and row not in self.scored), None
        )

    @property
    def contenders(self) -> list[Row]:
        """The rows that charts compare. Any that do no better than the baseline would squash the rest."""
        rows = self.standings.rows
        ahead = rows[: rows.index(self.baseline)] if self.baseline else []
        return ahead or self.scored

    def boards(self, deadline: float) -> list[Standings]:
        """The leaderboard under the tuned metric, then under as many others as there is time for."""
        result, boards = self.result, [self.standings]
        metrics = result.registry.available("metric") if self.scored else {}
        for name in OFFERED_METRICS if deadline < math.inf else metrics:
            suits = (
                name in metrics and result.record.task in metrics[name].tasks and name != result.record.metric
            )
            if (
                suits
                and time.monotonic() < deadline
                and time.monotonic() + self._pass_seconds(name) < deadline
            ):
                boards.append(result.standings(name))
        return boards

    @cached_property
    def comparison(self) -> list[Chart]:
        if not self.scored:
            return []
        return comparison_charts(self.standings, self.contenders, self.result.trials, self.palette)

    @cached_property
    def panels(self) -> list[Panel]:
        records = {model.name: model for model in (*self.result.record.models, ENSEMBLE_RECORD)}
        return [self._panel(records[row.model], row) for row in self.scored]

    @cached_property
    def errors(self) -> list[Chart]:
        if not self.scored:
            return []
        result, best = self.result, self.result.best_trial()
        y, weight = Truth.of(result.problem, result.folds.first_repeat().rows)  # so that each row counts once
        prediction = result.predictions(best)[: len(y)]
        rows = Predicted(y, prediction, np.ones(len(y)) if weight is None else weight)
        schema, colour = result.schema, self.palette[best.model]
        if not schema.classes:
            return regression_charts(rows, schema.target.name, colour)
        threshold = result.threshold(best)
        return classification_charts(rows, schema.classes, colour, threshold, result.settings.costs)

    @cached_property
    def features(self) -> list[Chart]:
        from automl_bench.selection.linear import coefficients

        charts, chosen = [], self.standings.chosen
        if chosen and self.importances:
            charts.append(
                features.importance_chart(
                    self.importances, chosen, self.standings.metric, self.palette[chosen]
                )
            )
        for parameter, trials in self._selecting_trials().items():
            charts.append(features.kept_chart(trials, parameter, self.standings, self.palette))
        if self.design:
            charts.append(
                features.coefficients_chart(coefficients(self.design), self.design.names, self.result.problem)
            )
        return charts

    @cached_property
    def data(self) -> list[Chart]:
        return summary_charts(self.summary) if self.summary else []

    @property
    def charts(self) -> list[Chart]:
        tuning = [chart for panel in self.panels for chart in panel.charts]
        return [*self.comparison, *tuning, *self.errors, *self.features, *self.data]

    @cached_property
    def ranked_columns(self) -> list[int]:
        """The features' positions, the most important first."""
        places = {own.name: place for place, own in enumerate(self.importances)}
        columns = self.result.schema.columns
        return sorted(range(len(columns)), key=lambda at: places.get(columns[at].name, len(places)))

    @cached_property
    def design(self) -> Design | None:
        """A sample of the main columns, for the linear pictures."""
        if not self.scored:
            return None
        problem = self.result.problem
        problem = problem.take(sample_rows(np.arange(len(problem.y)), LINEAR_ROWS, None))
        columns = [at for at in self.ranked_columns if _is_plain(problem.features.columns[at])]
        if not columns or len(np.unique(problem.y)) < max(2, len(problem.classes)):
            return None
        design = make_design(
            replace(problem, features=masked(problem.features.select(columns[:LINEAR_COLUMNS]), self.summary))
        )
        return design if design.names else None

    def _panel(self, model: ModelRecord, row: Row) -> Panel:
        trials = [trial for trial in self.result.trials if trial.model == model.name]
        best, params = self.result.best_trial(model.name), row.params or {}
        if best.members:
            return Panel(model, row, [], {}, [], [members_chart(best, self.palette)])
        stages = [params.get(f"preprocess.{stage}", choices[0]) for stage, choices in model.pipeline.items()]
        return Panel(
            model,
            row,
            [*(name for name in stages if not name.startswith("no_")), model.name],
            {name: value for name, value in params.items() if not name.startswith("preprocess.")},
            Counter(trial.error for trial in trials if trial.failed).most_common(3),
            tuning_charts(model, trials, best, self.standings, self.palette[model.name]),
        )

    def _selecting_trials(self) -> dict[str, list[Trial]]:
        """For each numeric parameter of a feature selector, the complete trials that set it."""
        selectors = {name for model in self.result.record.models for name in model.pipeline.get("select", ())}
        found: dict[str, list[Trial]] = {}
        for trial in best_first(self.result.trials, 1):
            for name, value in trial.params.items():
                if name.partition(".")[0] in selectors and isinstance(value, int | float):
                    found.setdefault(name, []).append(trial)
        return found

    def _pass_seconds(self, metric: str) -> float:
        """What ranking all trials under `metric` should take, from the time for one fold."""
        result = self.result
        scorer, truth = result.scorer(metric), Truth.of(result.problem, result.folds.valid[0])
        prediction = result.predictions(result.best_trial())[: len(truth.y)]
        seconds = min(timeit.repeat(lambda: scorer.score(truth, prediction), number=1, repeat=2))
        scorings = SCORES_PER_PASS + SCORES_PER_THRESHOLD * scorer.tunes_threshold
        return seconds * scorings * len(result.folds) * sum(trial.status == "ok" for trial in result.trials)


def _is_plain(column: Column) -> bool:
    """Other columns reach a model as derived features, and a weight on one of those would explain nothing."""
    return column.kind in ("number", "boolean", "category") and len(column.levels) <= LINEAR_LEVELS
