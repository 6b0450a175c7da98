"""The four kinds of plugin, and the context in which they are built."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

Task = Literal["binary", "multiclass", "regression"]
CLASSIFICATION = frozenset({"binary", "multiclass"})
REGRESSION = frozenset({"regression"})
ALL_TASKS = CLASSIFICATION | REGRESSION

ENSEMBLE = "ensemble"  # the name of its row in the leaderboard, which no model may take
COLUMN_STAGES = ("date", "text", "high_cardinality")  # these turn one column of the table into numbers
# In the order applied. A pipeline has at most one preprocessor in each; `no_STAGE` asks for none.
STAGES = (*COLUMN_STAGES, "indicate", "impute", "encode", "scale", "expand", "select", "weight", "target")

# A category holds codes 0, 1, ... with NaN for a missing or an unseen value. An indicator holds 0 or 1.
FeatureKind = Literal["number", "category", "indicator"]

# What a regression is trained to minimise. "relative" is the absolute error as a share of the target.
Loss = Literal["squared", "absolute", "relative", "squared_log", "poisson"]
Params = dict[str, Any]
# Optuna distributions by parameter, or a function of `(trial)` or `(trial, context)` that returns parameters.
Space = Mapping[str, Any] | Callable[..., Params]


@dataclass(frozen=True)
class Context:
    """What is known about the job when an estimator is built.

    Classes are numbered from 0, and in a binary task 1 is the positive class. `kinds` and `sources` describe
    the array that the estimator is about to get; spaces and starts are asked earlier and see them empty.
    """

    task: Task
    seed: int = 0
    threads: int = 1
    _: KW_ONLY
    metric: Metric | None = None
    rows: int = 0
    features: int = 0
    classes: int = 0
    labels: tuple[Any, ...] = ()  # the user's own label for each class number
    kinds: tuple[FeatureKind, ...] = ()
    sources: tuple[int, ...] = ()  # each feature's column in the table, or -1 if it mixes several
    seconds: float | None = None  # under `--time`, how long one fit should take at most
    loss: Loss = "squared"  # that suits the metric
    ordered: bool = False  # it is validated forward in time
    skewed: bool = False  # a regression target has a long tail of large values
    has_text: bool = False

    def positions(self, kind: FeatureKind) -> list[int]:
        """Where the features of one kind are in the array."""
        return [position for position, found in enumerate(self.kinds) if found == kind]


@dataclass(frozen=True)
class Texts:
    """A text column. It iterates over each row's string, which is empty where the value is missing.

    Each different string is held once, so an encoder can work through `distinct` and then index by `codes`.
    """

    codes: Any  # an integer array of positions in `distinct`
    distinct: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[str]:
        return map(self.distinct.__getitem__, self.codes)


@dataclass(frozen=True)
class Steps:
    """Declares an iterative model, so that one fit serves every number of rounds or epochs.

    The estimator then has three more methods, and never sees the validation labels:

    - `fit_steps(X, y, sample_weight, X_valid)`: a generator that trains one more step per iteration. It
      may yield the training loss.
    - `checkpoint()`: probabilities (one column per class) or values for `X_valid`, as of now.
    - `rewind(step)`: from now on, predict as at that checkpoint.
    """

    parameter: str  # sets the number of steps in a plain `fit`, which is used when a user fixes or tunes it
    limit: int = 2000
    patience: int = 20  # the fewest steps without improvement before training stops


@dataclass(frozen=True)
class Model:
    """An algorithm to compare.

    >>> Model("qda", {"binary", "multiclass"}, lambda context: QuadraticDiscriminantAnalysis())  # doctest: +SKIP
    """

    name: str
    tasks: Collection[str]
    build: Callable[[Context], Any]
    space: Space = field(default_factory=dict)
    _: KW_ONLY
    description: str = ""
    params: Mapping[str, Any] = field(default_factory=dict)  # fixed in every trial
    starts: Sequence[Params] | Callable[[Context], Sequence[Params]] = ()  # tried right after the defaults
    preprocess: Sequence[str] = ()  # replaces the default of each stage named; several in one are searched
    tries: Sequence[str] = ()  # preprocessors to search against their stage's default, where they suit
    requires: Mapping[str, str] | Sequence[str] = ()  # modules to import, optionally each with its cure
    scale_target: bool = False  # standardise a regression target for the fit
    calibrate: bool = False  # always rescale its probabilities, as `--calibrate` does for every model
    steps: Steps | None = None
    complexity: str | None = None  # the parameter that leads from underfitting to overfitting
    max_rows: int | None = None  # larger training folds are sampled down to this
    cost: Callable[[Context], float] | None = None  # rough seconds for one default fit on one core
    predicting: float = 0.03  # the share of that cost that goes on predicting the validation rows
    priority: float = 1.0  # its share of a `--time` budget, against models that score alike
    # From a built estimator of the plugin's own class to the plain scikit-learn one that solves the same
    # problem, or None. Feature selection knows fast paths for some of those.
    plain: Callable[[Any], Any] | None = None
    baseline: bool = False  # ignores the features: the score to beat
    overrides: Sequence[str] = ()  # a variant's preprocessing, which outranks `preprocess` and `--preprocess`
    # The jobs that it does on such a table if the user names no model: "select", "criterion" or "importance".
    default_for: Callable[[Context], Collection[str]] | None = None

    def variant(self, name: str, **changes: Any) -> Model:
        """This model under another name, with other `params`, `space` or `preprocess`.

        >>> get_model("svm").variant("svm_pca", preprocess=["pca"])  # doctest: +SKIP
        """
        if "space" in changes:
            changes = {"starts": (), "tries": (), **changes}
        changes["params"] = {**self.params, **changes.get("params", {})}
        changes["overrides"] = changes.pop("preprocess", self.overrides)
        return replace(self, name=name, **changes)


@dataclass(frozen=True)
class Preprocessor:
    """A scikit-learn transformer for one stage of the pipeline, fitted on each training fold.

    `date`, `text` and `high_cardinality` get one column of the table at a time, as days since 1970, as `Texts`
    and as codes. Their `fit_transform` gets `groups=` if it names them, and may set `kinds_` for its outputs.
    `indicate`, `impute` and `scale` get the number features; `encode` gets one category feature at a time;
    `expand` and `select` get everything. `numbers_only` narrows those two as well. `weight` turns each row's
    place in time, from 0 to 1, into its weight. `target` has `fit_transform(X, y, sample_weight)`, which returns
    the values to fit, and `inverse_transform(X, y)`.
    """

    name: str
    stage: str
    build: Callable[[Context], Any]
    space: Space = field(default_factory=dict)
    _: KW_ONLY
    description: str = ""
    tasks: Collection[str] = ALL_TASKS
    requires: Mapping[str, str] | Sequence[str] = ()
    appends: bool = False  # its output is added to its input instead of replacing it
    numbers_only: bool = False
    default: bool = False  # used in its stage unless a model or the user names another
    # Whether a model that `tries` it should do so on this table.
    suits: Callable[[Context], bool] | None = None

    def __post_init__(self) -> None:
        if self.stage == "target":
            object.__setattr__(self, "tasks", REGRESSION)


@dataclass(frozen=True)
class Metric:
    """A score of `(y, prediction)`, which gets `sample_weight=` when the run has weights, and `costs=`,
    the number of `classes=` or their `class_labels=` if its signature names them.

    `needs="probability"` gives it the positive class's probability, or one column per class in a multiclass
    task; `"prediction"` gives it class numbers or values. Return NaN or raise where the score is undefined.
    """

    name: str
    tasks: Collection[str]
    score: Callable[..., float]
    _: KW_ONLY
    greater_is_better: bool | None = True  # None: found by scoring right and wrong predictions
    loss: Loss | None = None  # what a regression is trained for; None: found by scoring constants
    needs: Literal["prediction", "probability"] = "prediction"
    description: str = ""
    requires: Mapping[str, str] | Sequence[str] = ()
    bounds: tuple[float, float] = (-math.inf, math.inf)
    # Called like `score`: each row's weight times the derivative of the score by that weight.
    # Optional; without it intervals come from a slower, coarser jackknife.
    influence: Callable[..., Any] | None = None
    tunes_threshold: bool = True  # false where an extreme threshold would win trivially, as for recall
    rewards_balance: bool = False  # class weights are worth searching
    # Where it is used if the user names no metric: a task; "costs"; "rare_positives", to set the threshold when
    # few rows are positive; "report", among those that every report offers.
    default_for: Collection[str] = ()


@dataclass(frozen=True)
class Dataset:
    """A named table. `load()` returns a DataFrame that includes the `target` column.

    Keyword arguments of `load` can be set in the name: `synthetic_regression:rows=5000,noise=0.5`.
    """

    name: str
    load: Callable[..., Any]
    target: str
    _: KW_ONLY
    task: Task | None = None
    description: str = ""
    credit: str = ""
    requires: Mapping[str, str] | Sequence[str] = ()
