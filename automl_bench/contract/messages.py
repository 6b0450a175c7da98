"""The one channel for what the user should know: warnings are Python warnings, and notes are logged."""

import inspect
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from warnings import warn

LOGGER = logging.getLogger("automl_bench")


class InputWarning(UserWarning):
    """Something about the data or the settings that may mislead, and that only the user can judge."""


@dataclass(frozen=True)
class Progress:
    """How far a search or a selection has got."""

    headline: str
    fraction: float
    leaders: Sequence[dict[str, Any]] = ()  # the rows of a table


ShowProgress = Callable[[Progress | None], None]  # None clears the display


def tell(notes: Iterable[str] = (), warnings: Iterable[str] = ()) -> None:
    for text in notes:
        LOGGER.info("%s", text)
    for text in warnings:
        warn(text, InputWarning, stacklevel=_callers_level())


def _callers_level() -> int:
    """The first frame outside this package, so that a warning points at the user's own line."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == LOGGER.name:
        frame, level = frame.f_back, level + 1
    return level
