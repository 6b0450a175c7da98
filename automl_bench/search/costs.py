"""How long a model's fits take, and on how many rows it must train to stay within a time limit."""

from dataclasses import replace
from functools import cache

from automl_bench.contract import COLUMN_STAGES, Context
from automl_bench.search.spaces import call_plugin
from automl_bench.search.study import Study

EARLY_STOP_SLACK = 3  # an iterative model keeps all rows while it has time for a third of its usual training
MIN_ROWS = 500
PREPROCESSING_PER_CELL = 8e-8  # seconds for imputing, encoding and scaling
FITTING_PER_CELL = 1e-6  # assumed for a model that does not state its cost


class CostModel:
    """All that the scheduler knows of a model: its plugin's hints, corrected by the fits that have been timed."""

    def __init__(self, study: Study, context: Context, limit: float) -> None:
        """`limit` is the seconds that one fit may take."""
        self._study, self._context, self._limit = study, context, limit
        candidate = study.sampler.candidate
        usual = [option for option in candidate.preprocessors if option.name not in candidate.optional]
        model, stages = candidate.model, {preprocessor.stage for preprocessor in usual}
        self.priority, self.iterative = model.priority, bool(model.steps)
        self._cost, self._predicting = model.cost, model.predicting
        self._max_rows = min(context.rows, model.max_rows or context.rows)
        # It can meet a time limit by taking fewer steps. One with a row limit has few steps, and each is costly.
        self._stops_early = self.iterative and not model.max_rows
        self._preprocessing = PREPROCESSING_PER_CELL * context.features * bool(stages - set(COLUMN_STAGES))
        self._stated = cache(self._ask_plugin)

    def rows(self, share: float = 1) -> int:
        """Halve the training rows until a fit is within that share of the limit."""
        rows, allowed = self._max_rows, share * self._limit * (EARLY_STOP_SLACK if self._stops_early else 1)
        while rows >= 2 * MIN_ROWS and not self._study.baseline and self._seconds(rows) > allowed:
            rows //= 2
        return rows

    def fold_seconds(self) -> float:
        """What its next fit should take."""
        if measured := self._study.fold_seconds:
            return measured
        seconds = self._seconds(self.rows())
        return min(seconds, self._limit) if self._stops_early else seconds

    def _seconds(self, rows: int) -> float:
        """For a default fit on this many rows, with its preprocessing."""
        first, fitting = self._study.trials.get(0), self._stated(rows)
        if first and first.fit_seconds and not self.iterative:
            measured = first.fit_seconds[0] + first.predict_seconds[0]
            fitting *= measured / self._stated(first.rows or self._context.rows)
        return fitting + self._preprocessing * rows

    def _ask_plugin(self, rows: int) -> float:
        seconds = FITTING_PER_CELL * rows * self._context.features
        try:
            if self._cost:
                seconds = float(call_plugin(self._cost, replace(self._context, rows=rows)))
        except Exception:  # a faulty hint is no reason to lose the model
            self._cost = None
        # A model trained on a small sample must still predict every validation row.
        return max(seconds, 1e-6) * (1 + self._predicting * (self._context.rows / rows - 1))
