"""Showing notes and warnings on standard error."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from automl_bench.contract.messages import LOGGER, InputWarning


class _Printer(logging.Handler):
    def handle(self, record: logging.LogRecord) -> bool:
        _print(record.getMessage(), "dim")
        return True


_PRINTER = _Printer()


@contextmanager
def showing_notes(verbose: bool | None = True) -> Iterator[None]:
    level, shown = LOGGER.level, _PRINTER in LOGGER.handlers
    if verbose and not shown:
        LOGGER.addHandler(_PRINTER)
        LOGGER.setLevel(logging.INFO)
    try:
        yield
    finally:
        if not shown:
            LOGGER.removeHandler(_PRINTER)
            LOGGER.setLevel(level)


@contextmanager
def showing_everything() -> Iterator[None]:
    """For the command line, where a warning is a plain line that no filter hides."""
    with showing_notes(), warnings.catch_warnings(action="always", category=InputWarning):
        usual = warnings.showwarning

        def show(message: Warning | str, category: type[Warning], *where: Any, **options: Any) -> None:
            if category is InputWarning:
                _print(f"Warning: {message}", "yellow")
            else:
                usual(message, category, *where, **options)

        warnings.showwarning = show
        yield


def _print(text: str, style: str) -> None:
    from automl_bench.report.text import note  # rich is slow to import

    note(text, style)
