"""Notes and live progress on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from automl_bench.report.escaping import printable
from automl_bench.report.messages import showing_notes
from automl_bench.report.text import console, rich_table
from automl_bench.search.session import Observer, Progress

LEADERS_SHOWN = 8


class _Display(Observer):
    def __init__(self) -> None:
        self.console = console(stderr=True)
        self.interactive = self.console.is_interactive or self.console.is_jupyter
        self.live = Live(console=self.console, transient=True, auto_refresh=False, redirect_stdout=False)

    def note(self, text: str, *, warning: bool = False) -> None:
        self.live.stop()  # the next update draws it again, below the note
        super().note(text, warning=warning)

    def update(self, progress: Progress) -> None:
        if not self.console.is_interactive:
            return
        left = "" if progress.seconds_left is None else f", {progress.seconds_left:.0f} s left"
        trials = sum(count for _, _, count in progress.leaders)
        rows = [
            {"model": name, progress.metric: score, "trials": count}
            for name, score, count in progress.leaders
        ]
        heading = Text(printable(f"{progress.dataset}: {trials} trials{left}"), style="bold")
        bar = ProgressBar(total=1, completed=progress.fraction, width=50)
        self.live.start()
        self.live.update(Group(heading, bar, Text(), rich_table(rows[:LEADERS_SHOWN])), refresh=True)


@contextmanager
def watch(verbose: bool | None) -> Iterator[Observer]:
    """With `verbose` unset, notes and progress show only where someone is watching."""
    display = _Display()
    verbose = display.interactive if verbose is None else verbose
    try:
        with showing_notes(verbose):
            yield display if verbose else Observer()
    finally:
        display.live.stop()
