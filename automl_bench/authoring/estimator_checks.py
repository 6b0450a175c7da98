"""The checks of models and preprocessors."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cloudpickle
import numpy as np
from sklearn.base import clone

from automl_bench.authoring.corners import corners
from automl_bench.authoring.samples import Check, Samples, require
from automl_bench.contract import STAGES, Context, Model, Params, Preprocessor, Task
from automl_bench.evaluation.crossfit import Finish
from automl_bench.evaluation.fitting import fit_folds
from automl_bench.evaluation.learner import Learner
from automl_bench.evaluation.pipeline import FittedStep, Step, build, default_recipe, describe, stage_choices
from automl_bench.evaluation.plans import Outcome
from automl_bench.evaluation.predictor import load_fold_model
from automl_bench.evaluation.scoring import Truth
from automl_bench.evaluation.workspace import Workspace
from automl_bench.registry import Entry, Registry
from automl_bench.search.entrants import Entrant, enter_models
from automl_bench.search.proposals import Proposer
from automl_bench.settings.run import RunSettings

FEW_STEPS = 6
OUTPUT_METHODS = ("predict_proba", "decision_function", "predict")


@dataclass(frozen=True)
class _Bench:
    """An estimator on its own, with the arrays that the pipeline would give it."""

    make: Callable[[], Any]
    X: np.ndarray
    y: np.ndarray
    X_new: np.ndarray
    methods: tuple[str, ...]

    def fit(self) -> Any:
        estimator = self.make()
        getattr(estimator, "fit_transform" if "transform" in self.methods else "fit")(self.X, self.y)
        return estimator

    def output(self, estimator: Any) -> np.ndarray:
        output = getattr(estimator, next(own for own in self.methods if hasattr(estimator, own)))(self.X_new)
        return np.array(output.toarray() if hasattr(output, "toarray") else output, dtype=float)

    def fresh(self) -> "_Bench":
        return replace(self, X=self.X.copy(), y=self.y.copy(), X_new=self.X_new.copy())


def model_checks(samples: Samples, model: Model, task: Task) -> Iterator[Check]:
    takes_categories = "no_encode" in (*model.preprocess, *model.overrides)
    workspace = samples.workspaces[task] if takes_categories else samples.numbers_only(task)
    registry = Registry([*samples.preprocessors.entries, Entry("model", model.name, "", model)])

    def enter() -> Entrant:
        (entrant,) = enter_models(registry, RunSettings(), task)
        require(not entrant.record.unavailable, str(entrant.record.unavailable))
        return entrant

    yield Check("enters a run", enter, "Name only installed preprocessors in `preprocess`.", essential=True)
    entrant = enter()
    default = entrant.plan({}, seed=0, rows=None)
    prepared = workspace.prepare(0, default.recipe)
    context = describe(workspace.context, prepared.train)
    X, y, X_new = prepared.train.values, prepared.train_truth.y, prepared.valid.values
    brief = default.params | ({model.steps.parameter: FEW_STEPS} if model.steps else {})

    def fit(params: Params, step: int | None = FEW_STEPS) -> Outcome:
        plan = replace(entrant.plan(params, seed=0, rows=None), step=step)
        return next(filter(None, fit_folds(workspace, plan, [0])))

    def learner() -> Learner:
        return Learner.build(default.model, brief, context, y)

    def fit_alone(weight: np.ndarray | None = None) -> Learner:
        (fitted := learner()).fit(X.copy(), Truth(y, weight))
        return fitted

    bench = _Bench(lambda: learner().estimator, X, y, X_new, OUTPUT_METHODS)
    yield _builds(bench)
    yield Check(
        "defaults fit", fit_alone, f"Make `fit(X, y)` work, or take {task!r} out of `tasks`.", essential=True
    )
    yield Check(
        "predictions are finite and have the right shape",
        lambda: fit_alone().output(X_new.copy()),
        "Return one finite value per row from `predict`."
        if task == "regression"
        else "Return finite (rows, classes) probabilities from `predict_proba`, or offer `decision_function`.",
        essential=True,
    )
    yield from _habits(bench)
    yield Check(
        "fits with row weights",
        lambda: fit_alone(np.resize([1.0, 3.0, 0.5], len(y))).output(X_new.copy()),
        "Take `sample_weight` in `fit` only if the estimator can use it.",
    )
    yield Check(
        "runs in the pipeline",
        lambda: _rewinds(fit({}, step=None), X_new),
        "Give the estimator `fit_steps`, `checkpoint` and `rewind` as `Steps` describes them."
        if model.steps
        else "Make the fitted estimator picklable, and its predictions repeatable.",
    )
    yield Check(
        "its starts fit",
        lambda: [fit(start) for start in Proposer(entrant, workspace.context, 1).starts],
        "Give `starts` as a list of dicts, each with parameters that the estimator accepts.",
    )
    yield from _extremes(model, workspace.context, fit)


def preprocessor_checks(samples: Samples, preprocessor: Preprocessor, task: Task) -> Iterator[Check]:
    workspace: Workspace = samples.workspaces[task]
    defaults = default_recipe(stage_choices(Model("", (), id), (), samples.preprocessors, task))
    earlier = STAGES[: STAGES.index(preprocessor.stage)]
    before = workspace.prepare(0, tuple(step for step in defaults if step.preprocessor.stage in earlier))
    y = before.train_truth.y

    def fit(params: Params) -> list[int]:
        """Returns the positions of the features that it was given."""
        step = Step(preprocessor, params)
        fitted, _ = FittedStep.fit_transform(step, before.train, y.copy(), workspace.context)
        positions, transformer, described = fitted.parts[0]
        bench = _Bench(object, y, y, before.valid.values[:, positions], ("transform",))
        output, expected = bench.output(transformer), (len(bench.X_new), len(described.kinds))
        require(
            output.shape == expected, f"transform returned the wrong shape: {output.shape}, not {expected}"
        )
        require(np.isfinite(output).all(), "transform returned NaN or infinite values")
        return positions

    yield Check(
        "defaults fit, with finite output of the right shape",
        partial(fit, {}),
        "Return from `build` a transformer whose `fit_transform(X, y)` and `transform(X)` give finite 2-D "
        "arrays of equal width, with one row per row of X. Gaps arrive as NaN.",
        essential=True,
    )
    given = before.train.select(positions := fit({}))
    make = partial(build, preprocessor, {}, describe(workspace.context, given))
    bench = _Bench(make, given.values, y, before.valid.values[:, positions], ("transform",))
    yield _builds(bench)
    yield from _habits(bench)
    yield from _extremes(preprocessor, workspace.context, fit)


def _builds(bench: _Bench) -> Check:
    return Check(
        "builds",
        lambda: require(bench.make() is not bench.make(), "`build` returned the same object twice"),
        "Make `build(context)` return a new, unfitted estimator each time.",
        essential=True,
    )


def _habits(bench: _Bench) -> Iterator[Check]:
    """What scikit-learn asks of every estimator."""

    def output(estimator: Any = None) -> np.ndarray:
        return bench.fresh().output(bench.fresh().fit() if estimator is None else estimator)

    def pickles() -> None:
        copy = pickle.loads(cloudpickle.dumps(fitted := bench.fresh().fit()))
        require(_same(output(fitted), output(copy)), "its unpickled copy gave different output")

    def leaves_input_alone() -> None:
        (used := bench.fresh()).output(used.fit())
        for name, what in (("X", "fit changed X"), ("y", "fit changed y"), ("X_new", "predicting changed X")):
            require(np.array_equal(getattr(used, name), getattr(bench, name), equal_nan=True), what)

    yield Check(
        "clones",
        lambda: clone(bench.make()),
        "Inherit from sklearn.base.BaseEstimator, and store each `__init__` argument unchanged under its name.",
    )
    yield Check("pickles", pickles, "Drop open files, locks and generators from it in `__getstate__`.")
    yield Check(
        "the same seed repeats",
        lambda: require(_same(output(), output()), "two fits with one seed gave different output"),
        "Take all randomness from the context: `random_state=context.seed`.",
    )
    yield Check("input is not changed", leaves_input_alone, "Copy X and y before writing to them.")


def _extremes(
    plugin: Model | Preprocessor, context: Context, fit: Callable[[Params], Any]
) -> Iterator[Check]:
    points: list[Params] = []
    yield Check(
        "its space can be sampled",
        lambda: points.extend(corners(plugin.space, context)),
        "Give `space` as a dict of Optuna distributions, or a function of the trial that returns parameters.",
    )
    for params in points:
        yield Check(
            f"corner fits: {params}",
            partial(fit, params),
            "Narrow `space` to the names and values that the estimator's `set_params` and `fit` accept.",
        )


def _rewinds(outcome: Outcome, X_new: np.ndarray) -> None:
    """The saved model, taken back to a checkpoint, must predict as it did then."""
    for step in (min(outcome.outputs), max(outcome.outputs)):
        again = load_fold_model(outcome.fitted, Finish(step), {}).predict(X_new)
        require(_same(again, outcome.outputs[step]), "the saved model does not predict as the fit did")


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape == other.shape and np.allclose(one, other, rtol=1e-5, atol=1e-6)
