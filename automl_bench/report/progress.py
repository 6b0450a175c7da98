"""Notes and live progress on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from automl_bench.contract.messages import Progress, ShowProgress
from automl_bench.report.escaping import printable
from automl_bench.report.messages import showing_notes
from automl_bench.report.text import console, note, rich_table

MAX_LEADERS_SHOWN = 8
PLAIN_LINE_SECONDS = 10  # between the lines of progress where nothing can be redrawn, as in a log


@contextmanager
def watch(verbose: bool | None) -> Iterator[ShowProgress]:
    """Yields a function that shows the progress, or clears it. By default only terminals and notebooks show it."""
    screen, printed = console(stderr=True), time.monotonic()
    verbose = screen.is_interactive or screen.is_jupyter if verbose is None else verbose
    live = Live(console=screen, transient=True, auto_refresh=False, redirect_stdout=False)

    def show(progress: Progress | None) -> None:
        nonlocal printed
        if not (progress and verbose):
            live.stop()
        elif screen.is_interactive:
            live.start()
            live.update(_drawn(progress), refresh=True)
        elif time.monotonic() - printed > PLAIN_LINE_SECONDS:
            printed = time.monotonic()
            note(progress.headline)

    try:
        with showing_notes(verbose):
            yield show
    finally:
        live.stop()


def _drawn(progress: Progress) -> Group:
    bar = ProgressBar(total=1, completed=progress.fraction, width=50)
    leaders = rich_table(progress.leaders[:MAX_LEADERS_SHOWN])
    return Group(Text(printable(progress.headline), style="bold"), bar, Text(), leaders)
