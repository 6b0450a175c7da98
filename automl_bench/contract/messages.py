"""The one channel for what the user should know: warnings are Python warnings, and notes are logged."""

import inspect
import logging
import warnings
from collections.abc import Iterable

LOGGER = logging.getLogger("automl_bench")


class InputWarning(UserWarning):
    """Something about the data or the settings that may mislead, and that only the user can judge."""


def tell(notes: Iterable[str] = (), cautions: Iterable[str] = ()) -> None:
    for text in notes:
        LOGGER.info("%s", text)
    for text in cautions:
        warnings.warn(text, InputWarning, stacklevel=_callers_level())


def _callers_level() -> int:
    """The first frame outside this package, so that a warning points at the user's own line."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == LOGGER.name:
        frame, level = frame.f_back, level + 1
    return level
