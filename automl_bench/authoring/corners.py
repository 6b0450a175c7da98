"""The extreme points of a search space, which may be conditional."""

from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution

from automl_bench.contract import Context, Params, Space
from automl_bench.search.optuna_trials import quiet_optuna
from automl_bench.search.spaces import suggest_params

MIXED_CORNERS = 2
MAX_CHOICES = 12


class _CornerSampler(optuna.samplers.RandomSampler):
    """Even trials take every low end and odd ones every high end; each pair takes the next of every choice.

    Once all choices have had their turn, ends and choices are mixed at random.
    """

    def __init__(self) -> None:
        super().__init__()
        self.choices = 1
        self.random = np.random.default_rng(0)

    def sample_independent(self, study: Any, trial: Any, param_name: str, distribution: Any) -> Any:
        turn, end = divmod(trial.number, 2)
        if turn >= self.choices:
            turn, end = self.random.integers([1000, 2]).tolist()
        if isinstance(distribution, CategoricalDistribution):
            self.choices = max(self.choices, min(len(distribution.choices), MAX_CHOICES))
            return distribution.choices[turn % len(distribution.choices)]
        return distribution.high if end else distribution.low


def corners(space: Space, context: Context) -> list[Params]:
    """Distinct parameter sets that reach both ends of every range, with every choice."""
    sampler, found = _CornerSampler(), {}
    with quiet_optuna():
        study = optuna.create_study(sampler=sampler)
        while len(study.trials) < 2 * sampler.choices + MIXED_CORNERS:
            params = suggest_params(space, study.ask(), context)
            found[repr(params)] = params
    return [params for params in found.values() if params]
