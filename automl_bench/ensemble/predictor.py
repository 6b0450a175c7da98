"""Predicting with the final model: each trial is a mean of its fold models, and an ensemble blends the trials."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from automl_bench.data.problem import Features
from automl_bench.evaluation.calibration import Calibrator, logits, probabilities
from automl_bench.evaluation.pipeline import FittedPipeline
from automl_bench.evaluation.postprocessing import FoldModel, PostProcessing
from automl_bench.store.schema import Ensemble, SlopeAndIntercept, TrialKey

CHUNK_ROWS = 16_384


def blend(source: TrialKey | Ensemble, predict: Callable[[TrialKey], np.ndarray]) -> np.ndarray:
    """The predictions of a trial or an ensemble, given those of each trial."""
    if not isinstance(source, Ensemble):
        return predict(source)
    weights = [member.weight for member in source.members]
    predictions = [_calibrated(blend(member.source, predict), member.calibrator) for member in source.members]
    if source.geometric:
        mean = probabilities(np.tensordot(weights, list(map(logits, predictions)), 1))
    else:
        mean = np.tensordot(weights, predictions, 1)
    return _calibrated(mean, source.calibrator)


@dataclass(frozen=True)
class Predictor:
    source: TrialKey | Ensemble
    models: Sequence[tuple[TrialKey, float, FoldModel]]  # each with its trial, and its share of that trial

    def predict(self, features: Features) -> np.ndarray:
        """Values or probabilities, a chunk of rows at a time on all cores."""
        starts = range(0, len(features.values), CHUNK_ROWS)
        if len(starts) == 1:
            return self._predict_chunk(features)
        chunks = (features.take(slice(start, start + CHUNK_ROWS)) for start in starts)
        with threadpool_limits(1), ThreadPoolExecutor(joblib.cpu_count()) as threads:
            return np.concatenate(list(threads.map(self._predict_chunk, chunks)))

    def _predict_chunk(self, features: Features) -> np.ndarray:
        by_pipeline = defaultdict(list)  # so that the rows go through each pipeline only once
        for key, share, model in self.models:
            by_pipeline[id(model.pipeline)].append((key, share, model))
        means: dict[TrialKey, Any] = defaultdict(float)
        for models in by_pipeline.values():
            X = models[0][2].pipeline.transform(features)
            for key, share, model in models:
                means[key] += share * model.predict(X)
        return blend(self.source, means.__getitem__)


class PickledPredictor(NamedTuple):
    """A predictor whose models are still pickled, so that it can be sent to a worker unopened."""

    source: TrialKey | Ensemble
    models: Sequence[tuple[TrialKey, float, bytes, PostProcessing]]

    def load(self) -> Predictor:
        pipelines: dict[bytes, FittedPipeline] = {}
        models = [
            (key, share, FoldModel.load(pickled, postprocessing, pipelines))
            for key, share, pickled, postprocessing in self.models
        ]
        return Predictor(self.source, models)


def _calibrated(probability: np.ndarray, calibrator: SlopeAndIntercept | None) -> np.ndarray:
    return Calibrator(*calibrator)(logits(probability)) if calibrator else probability
