"""Sequential selection as a scikit-learn transformer."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from automl_bench.contract import InputError, unknown
from automl_bench.selection.estimator_scorer import EstimatorScorer
from automl_bench.selection.parallel import ParallelScorer, Scorers
from automl_bench.selection.sequential import Subset, choose, sequential, until_stalled
from automl_bench.workers.pool import open_pool

SERIAL_SECONDS = 0.02
# Whether each goes forward, and whether it floats.
METHODS = {
    **dict.fromkeys(("backward", "sbs"), (False, False)),
    **dict.fromkeys(("forward", "sfs"), (True, False)),
    **dict.fromkeys(("floating_backward", "sbfs"), (False, True)),
    **dict.fromkeys(("floating_forward", "sffs"), (True, True)),
}


@cache
def _libraries() -> ThreadpoolController:
    """The BLAS libraries. They are cached because finding them takes longer than a small selection."""
    return ThreadpoolController().select(user_api="blas")


@dataclass(eq=False, repr=False)
class SequentialSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Drop or add one column at a time, by the cross-validated score of `estimator`.

    `method` is `backward`, `forward`, `floating_backward` or `floating_forward`. `n_features` is a count, a
    fraction, or `"auto"` for the smallest subset within one standard error of the best. `cv`, `scoring` and
    `n_jobs` mean what they do in scikit-learn. `keep` pins columns, by position or name. Columns that share a
    label in `sources`, such as the dummies of one category, move together and count as one.

    After `fit`, `subsets_` holds the column positions of each subset visited and `scores_` their mean scores.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> SequentialSelector(KNeighborsClassifier()).fit(*load_iris(return_X_y=True)).get_support(indices=True)
    array([3])
    """

    estimator: Any
    method: str = "backward"
    n_features: int | float | str = 1
    cv: Any = 5
    scoring: Any = None
    n_jobs: int | None = None
    keep: Sequence[int | str] = ()
    sources: Sequence[Any] | None = None

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Search for the subset. `groups` goes to the splitter."""
        if self.method not in METHODS:
            raise unknown("method", self.method, METHODS)
        X, y = self._validated(X, y)
        sources = self._column_sources()
        count, keep = sources.max() + 1, self._pinned(sources)
        size, (forward, floating) = self._size(count, len(keep)), METHODS[self.method]
        splits = list(check_cv(self.cv, y, classifier=is_classifier(self.estimator)).split(X, y, groups))
        make_scorer = partial(EstimatorScorer, clone(self.estimator), self.scoring, X, y, sources, splits)
        workers = 1 if self.n_jobs is None else effective_n_jobs(self.n_jobs)
        # On matrices this small, threads of the linear algebra libraries only get in each other's way.
        with _libraries().limit(limits=1), ExitStack() as stack:
            pool = cache(lambda: stack.enter_context(open_pool(workers)))
            scorers = Scorers(make_scorer, len(splits))
            score = ParallelScorer(scorers, pool if workers > 1 else None, SERIAL_SECONDS)
            search = sequential(score, count, keep, size, forward=forward, floating=floating)
            steps = list(until_stalled(search) if forward and size is None else search)

        def positions(subset: Subset) -> tuple[int, ...]:
            inside = set(subset)
            return tuple(at for at, source in enumerate(sources.tolist()) if source in inside)

        repeats = max(1, sum(len(valid) for _, valid in splits) / len(X))
        self.subsets_ = [positions(step.subset) for step in steps]
        self.scores_ = [step.score for step in steps]
        self.support_ = np.isin(sources, choose(steps, size, repeats).subset)
        return self

    def _validated(self, X: Any, y: Any) -> tuple[np.ndarray, Any]:
        tags = get_tags(self)
        checks = {"ensure_all_finite": "allow-nan" if tags.input_tags.allow_nan else True}
        if y is None and not tags.target_tags.required:
            return validate_data(self, X, **checks), None
        classifies = is_classifier(self.estimator)
        X, y = validate_data(self, X, y, multi_output=True, y_numeric=not classifies, **checks)
        if classifies:
            check_classification_targets(y)
        return X, y

    def _column_sources(self) -> np.ndarray:
        """Each column's group, numbered in the order of appearance."""
        labels = range(self.n_features_in_) if self.sources is None else self.sources
        if len(labels) != self.n_features_in_:
            raise InputError(f"sources has {len(labels)} labels for {self.n_features_in_} columns")
        numbers: dict[Any, int] = {}
        return np.array([numbers.setdefault(label, len(numbers)) for label in labels])

    def _pinned(self, sources: np.ndarray) -> Subset:
        names = list(getattr(self, "feature_names_in_", []))
        pinned = set()
        for column in [self.keep] if isinstance(self.keep, str | Integral) else self.keep:
            if column not in (names if isinstance(column, str) else range(len(sources))):
                raise unknown("column", column, names or map(str, range(len(sources))))
            pinned.add(int(sources[names.index(column) if isinstance(column, str) else column]))
        return tuple(sorted(pinned))

    def _size(self, count: int, pinned: int) -> int | None:
        wanted: Any = self.n_features
        if wanted == "auto":
            return None
        if isinstance(wanted, Real) and not isinstance(wanted, Integral) and 0 < float(wanted) <= 1:
            return max(round(float(wanted) * count), pinned, 1)
        if not (isinstance(wanted, Integral) and max(pinned, 1) <= int(wanted) <= count):
            allowed = f"'auto', a fraction, or from {max(pinned, 1)} to the {count} feature(s) of X"
            raise InputError(f"n_features must be {allowed}, not {wanted!r}")
        return int(wanted)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        steps = getattr(self.estimator, "steps", None)  # a pipeline does not say what its first step accepts
        tags.input_tags.allow_nan = inner.input_tags.allow_nan or bool(steps)
        tags.target_tags.required = inner.target_tags.required
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
