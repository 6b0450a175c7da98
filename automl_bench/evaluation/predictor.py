"""The final model: fold models averaged into members, and members blended."""

import pickle
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from automl_bench.data.problem import Features
from automl_bench.evaluation.calibration import Calibration, as_scores, logits, probabilities
from automl_bench.evaluation.crossfit import Finish
from automl_bench.evaluation.learner import Learner
from automl_bench.evaluation.pipeline import Transform

CHUNK_ROWS = 16_384


@dataclass(frozen=True)
class FoldModel:
    transform: Transform
    learner: Learner
    calibration: Calibration | None
    share: float = 1.0  # of its member

    def predict(self, X: np.ndarray) -> np.ndarray:
        output = self.learner.output(X.copy(order="C"))
        return self.calibration(as_scores(output, self.learner.gives_scores)) if self.calibration else output


def load_fold_model(
    fitted: bytes, finish: Finish, transforms: dict[bytes, Transform], share: float = 1
) -> FoldModel:
    """Unpickle a fit. Models of one fold with the same preprocessing share it through `transforms`."""
    pickled, learner = pickle.loads(fitted)
    if pickled not in transforms:
        transforms[pickled] = pickle.loads(pickled)
    if finish.step:
        learner.estimator.rewind(finish.step)
    return FoldModel(transforms[pickled], learner, finish.calibration, share)


@dataclass(frozen=True)
class Blend:
    """How members' predictions become one. Each is calibrated before it is weighted, and the result again."""

    weights: tuple[float, ...] = (1.0,)
    member_calibrations: tuple[Calibration, ...] = ()
    calibration: Calibration | None = None
    geometric: bool = False  # probabilities are averaged as logarithms

    def mix(self, predictions: Sequence[np.ndarray]) -> np.ndarray:
        if self.member_calibrations:
            pairs = zip(self.member_calibrations, predictions, strict=True)
            predictions = [calibration(logits(prediction)) for calibration, prediction in pairs]
        if self.geometric:
            return probabilities(np.tensordot(self.weights, [logits(own) for own in predictions], 1))
        return np.tensordot(self.weights, predictions, 1)

    def __call__(self, predictions: Sequence[np.ndarray]) -> np.ndarray:
        mixed = self.mix(predictions)
        return self.calibration(logits(mixed)) if self.calibration else mixed


@dataclass(frozen=True)
class Predictor:
    members: tuple[tuple[FoldModel, ...], ...]
    blend: Blend = Blend()

    def predict(self, features: Features) -> np.ndarray:
        """Values or probabilities, a chunk of rows at a time on all cores."""
        chunks = [
            features.take(slice(at, at + CHUNK_ROWS)) for at in range(0, len(features.values), CHUNK_ROWS)
        ]
        if len(chunks) == 1:
            return self._predict_chunk(features)
        with threadpool_limits(1), ThreadPoolExecutor(joblib.cpu_count()) as threads:
            return np.concatenate(list(threads.map(self._predict_chunk, chunks)))

    def _predict_chunk(self, features: Features) -> np.ndarray:
        by_transform: dict[int, list[tuple[int, FoldModel]]] = {}
        for position, member in enumerate(self.members):
            for model in member:
                by_transform.setdefault(id(model.transform), []).append((position, model))
        means: list = [0.0] * len(self.members)
        for users in by_transform.values():
            X = users[0][1].transform(features).values
            for position, model in users:
                means[position] += model.share * model.predict(X)
        return self.blend(means)
