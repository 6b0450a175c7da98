"""Errors that are shown to the user as one line."""

from collections.abc import Iterable
from difflib import get_close_matches

MAX_CHOICES_LISTED = 40


class InputError(ValueError):
    """Bad data or settings. The message is one line that names the cause."""


class UnavailableError(InputError):
    """A plugin's library is absent or cannot load."""


class JobError(RuntimeError):
    """A worker's job that had to succeed has failed. The message is one line that says why."""


def unknown(what: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest ones first."""
    choices = list(choices)
    folded = {choice.casefold(): choice for choice in choices}
    nearest = [repr(folded[match]) for match in get_close_matches(str(name).casefold(), folded)]
    hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
    listed = ", ".join(choices[:MAX_CHOICES_LISTED]) + (", ..." if choices[MAX_CHOICES_LISTED:] else "")
    return InputError(f"No {what} named {name!r}.{hint} Choices: {listed or 'none'}")


def one_line(error: BaseException) -> str:
    """An exception as a short reason, fit for a table cell."""
    text = " ".join(str(error).split())[:300]
    if isinstance(error, InputError):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
