"""The checks of models and preprocessors."""

import pickle
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cloudpickle
import numpy as np
from sklearn.base import clone

from automl_bench.authoring.corners import corners
from automl_bench.authoring.samples import Check, Samples, require
from automl_bench.contract import COLUMN_STAGES, STAGES, Context, Model, Params, Preprocessor, Task, Texts
from automl_bench.evaluation.candidates import default_choices, make_candidate, make_pipeline
from automl_bench.evaluation.features import encoded_kinds, fit_transform
from automl_bench.evaluation.fit_spec import FoldResult
from automl_bench.evaluation.fitting import fit_one_fold
from automl_bench.evaluation.fold_cache import FoldData
from automl_bench.evaluation.learner import Learner
from automl_bench.evaluation.pipeline import PipelineStep, dense, step_inputs
from automl_bench.evaluation.postprocessing import FoldModel
from automl_bench.evaluation.scoring import Targets
from automl_bench.registry import Entry
from automl_bench.search.sampling import Sampler

FEW_STEPS = 6
OUTPUT_METHODS = ("predict_proba", "decision_function", "predict")


@dataclass(frozen=True)
class _Case:
    """An estimator outside the pipeline, with the arrays that the pipeline would give it."""

    make: Callable[[], Any]
    X: Any
    y: np.ndarray
    X_new: Any
    methods: tuple[str, ...]

    def fit(self) -> Any:
        estimator = self.make()
        (partial(fit_transform, estimator) if "transform" in self.methods else estimator.fit)(self.X, self.y)
        return estimator

    def output(self, estimator: Any) -> np.ndarray:
        method = next(name for name in self.methods if hasattr(estimator, name))
        return dense(getattr(estimator, method)(self.X_new)).astype(float)


def model_checks(samples: Samples, model: Model, task: Task) -> Iterator[Check]:
    takes_categories = "no_encode" in (*model.preprocess, *model.overrides)
    cache = samples.caches[task] if takes_categories else samples.numbers_only(task)
    candidate = make_candidate(Entry("model", model.name, "", model), samples.preprocessors, task)
    fix = "Name only installed preprocessors in `preprocess`."
    reason = candidate.skip_reason
    yield Check("enters a run", lambda: require(not reason, str(reason)), fix, essential=True)
    short_spec = candidate.spec({model.steps.parameter: FEW_STEPS} if model.steps else {}, seed=0)
    data = cache.get(0, short_spec.pipeline)
    X, y, X_new = data.train.values, data.train_targets.y, data.valid.values

    def fit(params: Params, step: int | None = FEW_STEPS) -> FoldResult:
        return fit_one_fold(cache, replace(candidate.spec(params, seed=0), step=step), 0)

    def fit_alone(weight: np.ndarray | None = None) -> Learner:
        (fitted := Learner.build(short_spec, data)).fit(X.copy(), Targets(y, weight))
        return fitted

    def predict(weight: np.ndarray | None = None) -> np.ndarray:
        return fit_alone(weight).output(X_new.copy())

    case = _Case(lambda: Learner.build(short_spec, data).estimator, X, y, X_new, OUTPUT_METHODS)
    yield _builds(case)
    fix = f"Make `fit(X, y)` work, or take {task!r} out of `tasks`."
    yield Check("defaults fit", fit_alone, fix, essential=True)
    fix = "Return finite (rows, classes) probabilities from `predict_proba`, or offer `decision_function`."
    if task == "regression":
        fix = "Return one finite value per row from `predict`."
    yield Check("predictions are finite and have the right shape", predict, fix, essential=True)
    yield from _conventions(case)
    fix = "Take `sample_weight` in `fit` only if the estimator can use it."
    yield Check("fits with row weights", lambda: predict(np.resize([1.0, 3.0, 0.5], len(y))), fix)
    fix = "Make the fitted estimator picklable, and its predictions repeatable."
    if model.steps:
        fix = "Give the estimator `fit_steps`, `checkpoint` and `rewind` as `Steps` describes them."
    yield Check("runs in the pipeline", lambda: _rewinds(fit({}, step=None), X_new), fix)
    fix = "Give `starts` as a list of dicts, each with parameters that the estimator accepts."
    yield Check("its starts fit", lambda: list(map(fit, Sampler(candidate, cache.context, 1).starts)), fix)
    yield from _extremes(model, cache.context, fit)


def preprocessor_checks(samples: Samples, preprocessor: Preprocessor, task: Task) -> Iterator[Check]:
    cache, earlier = samples.caches[task], STAGES[: STAGES.index(preprocessor.stage)]
    data = cache.get(0, make_pipeline(default_choices(samples.preprocessors, task, earlier), {}))
    if preprocessor.stage == "target":
        yield from _target_checks(preprocessor, data)
        return
    X: Any
    if preprocessor.stage in (*COLUMN_STAGES, "weight"):
        X, X_new = (_column(preprocessor.stage, len(part.values)) for part in (data.train, data.valid))
        context = replace(cache.context, features=1)
    else:
        positions = step_inputs(preprocessor, data.train.kinds)[0]
        X, X_new = data.train.values[:, positions], data.valid.values[:, positions]
        context = data.train.select(positions).describe(cache.context)
    case = _Case(lambda: preprocessor.build(context), X, data.train_targets.y, X_new, ("transform",))

    def fit(params: Params) -> None:
        used, transformer = deepcopy(case), PipelineStep(preprocessor, params).build(context)
        fitted = dense(fit_transform(transformer, used.X, used.y))
        expected = (len(X_new), len(encoded_kinds(transformer, fitted)))
        output = used.output(transformer)
        complaint = f"transform returned the wrong shape: {output.shape}, not {expected}"
        require(output.shape == expected, complaint)
        allowed = np.isnan(output) & (preprocessor.stage in COLUMN_STAGES)  # a later stage imputes them
        require((np.isfinite(output) | allowed).all(), "transform returned NaN or infinite values")
        require(preprocessor.stage != "weight" or fitted.min() >= 0, "it returned negative weights")

    yield Check(
        "defaults fit, with finite output of the right shape",
        partial(fit, {}),
        "Return from `build` a transformer whose `fit_transform(X, y)` and `transform(X)` give finite 2-D "
        "arrays of equal width, with one row per row of X. Missing values arrive as NaN, or as empty text.",
        essential=True,
    )
    yield _builds(case)
    yield from _conventions(case)
    yield from _extremes(preprocessor, cache.context, fit)


def _target_checks(preprocessor: Preprocessor, data: FoldData) -> Iterator[Check]:
    X, y, context = data.train.values, data.train_targets.y, data.model_context

    def round_trip(params: Params, weight: np.ndarray | None = None) -> None:
        transformer = PipelineStep(preprocessor, params).build(context)
        fitted = transformer.fit_transform(X.copy(), y.copy(), weight)
        restored = pickle.loads(cloudpickle.dumps(transformer)).inverse_transform(X.copy(), fitted)
        require(_same(restored, y), "inverse_transform did not give the targets back")

    fix = "Give it `fit_transform(X, y, sample_weight)`, and an `inverse_transform(X, y)` that undoes it."
    yield Check("undoes its own transform", partial(round_trip, {}), fix, essential=True)
    yield Check("fits with row weights", partial(round_trip, {}, np.resize([1.0, 3.0], len(y))), fix)
    yield from _extremes(preprocessor, context, round_trip)


def _column(stage: str, rows: int) -> Any:
    """The input of an encoder of texts, of dates or of category codes, with some values missing; or times."""
    if stage == "weight":
        return np.linspace(0, 1, rows)[:, None]
    codes = np.random.default_rng(rows).integers(70, size=rows)
    if stage == "text":
        sentences = (f"Order {code} came {('late', 'on time')[code % 2]}" for code in range(69))
        return Texts(codes, ("", *sentences))
    return np.where(codes > 2, codes + 19_000.0 * (stage == "date"), np.nan)[:, None]


def _builds(case: _Case) -> Check:
    fix = "Make `build(context)` return a new, unfitted estimator each time."
    complaint = "`build` returned the same object twice"
    return Check("builds", lambda: require(case.make() is not case.make(), complaint), fix, essential=True)


def _conventions(case: _Case) -> Iterator[Check]:
    """What scikit-learn asks of every estimator."""

    def output(estimator: Any = None) -> np.ndarray:
        return deepcopy(case).output(deepcopy(case).fit() if estimator is None else estimator)

    def pickles() -> None:
        copy = pickle.loads(cloudpickle.dumps(fitted := deepcopy(case).fit()))
        require(_same(output(fitted), output(copy)), "its unpickled copy gave different output")

    def leaves_input_alone() -> None:
        (used := deepcopy(case)).output(used.fit())
        for name, what in (("X", "fit changed X"), ("y", "fit changed y"), ("X_new", "predicting changed X")):
            require(pickle.dumps(getattr(used, name)) == pickle.dumps(getattr(deepcopy(case), name)), what)

    fix = "Inherit from sklearn.base.BaseEstimator, and store each `__init__` argument unchanged under its name."
    yield Check("clones", lambda: clone(case.make()), fix)
    yield Check("pickles", pickles, "Drop open files, locks and generators from it in `__getstate__`.")
    fix = "Take all randomness from the context: `random_state=context.seed`."
    complaint = "two fits with one seed gave different output"
    yield Check("the same seed repeats", lambda: require(_same(output(), output()), complaint), fix)
    yield Check("input is not changed", leaves_input_alone, "Copy X and y before writing to them.")


def _extremes(
    plugin: Model | Preprocessor, context: Context, fit: Callable[[Params], Any]
) -> Iterator[Check]:
    points: list[Params] = []  # filled when the first check runs, before the loop below starts
    fix = (
        "Give `space` as a dict of Optuna distributions, or a function of the trial that returns parameters."
    )
    yield Check("its space can be sampled", lambda: points.extend(corners(plugin.space, context)), fix)
    fix = "Narrow `space` to the names and values that the estimator's `set_params` and `fit` accept."
    for params in points:
        yield Check(f"corner fits: {params}", partial(fit, params), fix)


def _rewinds(result: FoldResult, X_new: np.ndarray) -> None:
    """The saved model, taken back to a checkpoint, must predict as it did then."""
    for step in (min(result.outputs), max(result.outputs)):
        again = FoldModel.load(result.pickled_model, (step, None)).predict(X_new)
        require(_same(again, result.outputs[step]), "the saved model does not predict as the fit did")


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape == other.shape and np.allclose(one, other, rtol=1e-5, atol=1e-6, equal_nan=True)
