"""Asking a plugin for one point of its search space, or for its other hints."""

import contextlib
import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from automl_bench.contract import Context, InputError, Params, Space, one_line
from automl_bench.registry.timeout import time_limit

HINT_SECONDS = 10  # for a space, the starts or the cost


def call_plugin(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call one of a plugin's functions in this process. It may not hang it, end it or print among the results."""
    try:
        with contextlib.redirect_stdout(sys.stderr), time_limit(HINT_SECONDS):
            return function(*arguments)
    except SystemExit as error:
        raise RuntimeError(one_line(error)) from error


def suggest_params(space: Space, trial: Any, context: Context) -> Params:
    """One point of a space, in either of its forms."""
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    if not isinstance(space, Mapping):
        takes_context = len(inspect.signature(space).parameters) > 1
        return dict(call_plugin(space, trial, context) if takes_context else call_plugin(space, trial))
    params = {}
    for name, values in sorted(space.items()):  # a saved config may list them in another order
        if isinstance(values, CategoricalDistribution | list | tuple):
            choices = list(values.choices if isinstance(values, CategoricalDistribution) else values)
            # Optuna stores only plain values, so anything else, such as a tuple, is drawn by its description.
            plain = all(choice is None or isinstance(choice, str | int | float) for choice in choices)
            described = [f"{at}: {type(choice).__name__}" for at, choice in enumerate(choices)]
            names = choices if plain else described
            drawn = trial.suggest_categorical(name, names)
            params[name] = drawn if plain else choices[names.index(drawn)]
        elif isinstance(values, FloatDistribution | IntDistribution):
            suggest = trial.suggest_float if isinstance(values, FloatDistribution) else trial.suggest_int
            params[name] = suggest(name, values.low, values.high, step=values.step, log=values.log)
        else:
            raise InputError(f"space[{name!r}] must be an Optuna distribution or a list, not {values!r}")
    return params


@dataclass(frozen=True)
class PrefixedTrial:
    """A trial that keeps a preprocessor's parameter names apart from the model's."""

    trial: Any
    prefix: str

    def __getattr__(self, attribute: str) -> Any:
        member = getattr(self.trial, attribute)
        if not attribute.startswith("suggest_"):
            return member
        return lambda name, *args, **kwargs: member(self.prefix + name, *args, **kwargs)
