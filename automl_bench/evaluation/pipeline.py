"""Choosing a preprocessor for each stage, and fitting them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from automl_bench.contract import STAGES, Context, FeatureKind, InputError, Model, Params, Preprocessor
from automl_bench.data.problem import Features
from automl_bench.evaluation.features import Featurizer, Matrix
from automl_bench.registry import Registry

# For each stage, the preprocessors to choose from by name; `no_STAGE` maps to None.
Choices = dict[str, dict[str, Preprocessor | None]]


@dataclass(frozen=True)
class Step:
    preprocessor: Preprocessor
    params: Params = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"{self.preprocessor.name}{sorted(self.params.items())}"


Recipe = tuple[Step, ...]


def stage_choices(model: Model, requested: Sequence[str], registry: Registry, task: str) -> Choices:
    """Per stage: the defaults, replaced by the model's preference, then by the user's, then by a variant's."""
    defaults = [name for name, own in registry.available("preprocessor").items() if own.default]
    wanted = _by_stage(requested, registry, task) | _by_stage(model.overrides, registry, task)
    preferred = _by_stage(model.preprocess, registry, task)
    if any(option for stage in ("expand", "select") for option in wanted.get(stage, {}).values()):
        # These stages need complete, scaled numbers, even where the model itself does not.
        preferred = {stage: options for stage, options in preferred.items() if any(options.values())}
    choices = _by_stage(defaults, registry, task) | preferred | wanted
    return {} if model.baseline else {stage: choices[stage] for stage in STAGES if stage in choices}


def default_recipe(choices: Choices) -> Recipe:
    firsts = (next(iter(options.values())) for options in choices.values())
    return tuple(Step(replace(first, space={})) for first in firsts if first)


def _by_stage(names: Sequence[str], registry: Registry, task: str) -> Choices:
    choices: Choices = {}
    for name in names:
        if name.startswith("no_") and name.removeprefix("no_") in STAGES:
            choices.setdefault(name.removeprefix("no_"), {})[name] = None
            continue
        preprocessor = registry.get("preprocessor", name)
        if task not in preprocessor.tasks:
            raise InputError(f"The preprocessor {name!r} does not suit a {task} task")
        choices.setdefault(preprocessor.stage, {})[preprocessor.name] = preprocessor
    return choices


@dataclass
class FittedStep:
    """One preprocessor's fitted transformers, each with the positions of its input."""

    appends: bool
    # The Matrix describes the output.
    parts: list[tuple[list[int], Any, Matrix]] = field(default_factory=list)

    @classmethod
    def fit_transform(
        cls, step: Step, matrix: Matrix, y: np.ndarray, context: Context
    ) -> tuple["FittedStep", Matrix]:
        preprocessor = step.preprocessor
        fitted, outputs = cls(preprocessor.appends), []
        for positions in _inputs(preprocessor, matrix.kinds):
            given = matrix.select(positions)
            transformer = build(preprocessor, step.params, describe(context, given))
            values = _dense(transformer.fit_transform(given.values.copy(), y))
            outputs.append(_described(values, given, preprocessor.stage, transformer))
            fitted.parts.append((positions, transformer, replace(outputs[-1], values=values[:0].copy())))
        return fitted, fitted._merge(matrix, outputs)

    def transform(self, matrix: Matrix) -> Matrix:
        outputs = [
            replace(output, values=_dense(transformer.transform(matrix.values[:, positions])))
            for positions, transformer, output in self.parts
        ]
        return self._merge(matrix, outputs)

    def _merge(self, matrix: Matrix, outputs: list[Matrix]) -> Matrix:
        """The output takes the place of the first input, or goes last if it is appended."""
        used = set() if self.appends else {at for positions, _, _ in self.parts for at in positions}
        first = min(used, default=len(matrix.kinds))
        after = [at for at in range(first, len(matrix.kinds)) if at not in used]
        return Matrix.join(
            [matrix.select(list(range(first))), *outputs, matrix.select(after)], matrix.values.dtype
        )


@dataclass(frozen=True)
class Transform:
    """A fold's fitted way from the table's columns to a model's input."""

    featurizer: Featurizer
    steps: tuple[FittedStep, ...] = ()

    def __call__(self, features: Features) -> Matrix:
        matrix = self.featurizer.transform(features, slice(None))
        for step in self.steps:
            matrix = step.transform(matrix)
        return matrix


def describe(context: Context, matrix: Matrix) -> Context:
    rows, features = matrix.values.shape
    return replace(context, rows=rows, features=features, kinds=matrix.kinds, sources=matrix.sources)


def build(plugin: Model | Preprocessor, params: Params, context: Context) -> Any:
    estimator = plugin.build(context)
    if params:
        estimator.set_params(**params)
    return estimator


def _inputs(preprocessor: Preprocessor, kinds: tuple[FeatureKind, ...]) -> list[list[int]]:
    if preprocessor.stage == "encode":
        return [[at] for at, kind in enumerate(kinds) if kind == "category"]
    everything = preprocessor.stage in {"expand", "select"} and not preprocessor.numbers_only
    positions = [at for at, kind in enumerate(kinds) if everything or kind == "number"]
    return [positions] if positions else []


def _dense(values: Any) -> np.ndarray:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values)


def _described(values: np.ndarray, given: Matrix, stage: str, transformer: Any) -> Matrix:
    """Say what kind each output feature is and where it came from."""
    width = values.shape[1]
    if hasattr(transformer, "get_support"):
        return replace(given.select(np.flatnonzero(transformer.get_support()).tolist()), values=values)
    if stage in {"impute", "scale"} and width == len(given.kinds):
        return replace(given, values=values)
    binary = stage in {"indicate", "encode"} and ((values == 0) | (values == 1)).all()
    source = given.sources[0] if len(set(given.sources)) == 1 else -1
    return Matrix.of(values, "indicator" if binary else "number", (source,) * width)
