"""Refusing a parameter by name, with the name to use instead."""

from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches

from automl_bench import InputError


def check_names(
    given: Iterable[str], held: Iterable[str], known: Collection[str], main_name: Callable[[str], str]
) -> None:
    """Refuse a name that is not `known`, and a second name for a parameter that is `held` or given already.

    The search and the leaderboard tell parameters apart by name, so under two names one value would be
    listed and not used. `main_name` gives the same answer for all the names of one parameter.
    """
    names = {main_name(name): name for name in held}
    for name in given:
        if (first := names.get(main_name(name), name)) != name:
            raise InputError(f"The parameter {name!r} is another name for {first!r}. Give it as {first!r}")
        if name not in known and name not in names.values():
            nearest = get_close_matches(name.lower(), {*known, *names.values()}, n=1)
            hint = "".join(f" Did you mean {names.get(main_name(near), near)!r}?" for near in nearest)
            choices = f" Choices include {', '.join(names.values())}"
            raise InputError(f"No parameter named {name!r} applies to this model.{hint or choices}")
        names[main_name(name)] = name


def check_choice(name: str, value: object, choices: Collection[str], advice: str = "") -> None:
    if value not in choices:
        raise InputError(f"{name}={value!r} cannot be used here. Choices: {', '.join(choices)}{advice}")
