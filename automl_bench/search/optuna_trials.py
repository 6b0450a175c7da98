"""Stored trials in Optuna's terms. Optuna is imported only when it is needed."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from automl_bench.store.schema import Trial

if TYPE_CHECKING:
    import optuna


def as_study(name: str, trials: Sequence[Trial], greater_is_better: bool) -> optuna.Study:
    """Stored trials as a study. Each trial's `user_attrs` hold the parameters as the estimator got them."""
    import optuna

    states = {"ok": "COMPLETE", "pruned": "PRUNED"}
    direction: Any = "maximize" if greater_is_better else "minimize"
    with quiet_optuna():
        study = optuna.create_study(study_name=name, direction=direction)
        for trial in trials:
            attributes = {"params": trial.params, "fold_scores": trial.fold_scores}
            study.add_trial(frozen_trial(trial, trial.score, states.get(trial.status, "FAIL"), **attributes))
    return study


def frozen_trial(trial: Trial, value: float | None, state: str, **attrs: Any) -> optuna.trial.FrozenTrial:
    from optuna.trial import TrialState, create_trial

    space = {name: distribution_from_json(text) for name, text in trial.distributions.items()}
    params = {name: space[name].to_external_repr(drawn) for name, drawn in trial.internal_params.items()}
    outcome = TrialState[state]
    return create_trial(state=outcome, value=value, params=params, distributions=space, user_attrs=attrs)


@contextlib.contextmanager
def quiet_optuna() -> Iterator[None]:
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


@lru_cache(maxsize=1024)
def distribution_from_json(text: str) -> Any:
    from optuna.distributions import json_to_distribution

    with warnings.catch_warnings(action="ignore"):
        return json_to_distribution(text)
