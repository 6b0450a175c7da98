"""Notes and live progress on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from automl_bench.contract.messages import Progress
from automl_bench.report.escaping import printable
from automl_bench.report.messages import showing_notes
from automl_bench.report.text import console, rich_table

MAX_MODELS_SHOWN = 8


@contextmanager
def watch(verbose: bool | None) -> Iterator[Callable[[Progress | None], None]]:
    """Yields a function that shows the progress, or clears it. By default only terminals and notebooks show it."""
    screen = console(stderr=True)
    verbose = screen.is_interactive or screen.is_jupyter if verbose is None else verbose
    live = Live(console=screen, transient=True, auto_refresh=False, redirect_stdout=False)

    def show(progress: Progress | None) -> None:
        if progress and verbose and screen.is_interactive:
            live.start()
            live.update(_drawn(progress), refresh=True)
        else:
            live.stop()

    try:
        with showing_notes(verbose):
            yield show
    finally:
        live.stop()


def _drawn(progress: Progress) -> Group:
    left = "" if progress.seconds_left is None else f", {progress.seconds_left:.0f} s left"
    metric, models = progress.metric, progress.models
    rows = [{"model": name, metric: score, "trials": count} for name, score, count in models]
    heading = f"{progress.dataset}: {sum(count for _, _, count in models)} trials{left}"
    bar = ProgressBar(total=1, completed=progress.fraction, width=50)
    return Group(Text(printable(heading), style="bold"), bar, Text(), rich_table(rows[:MAX_MODELS_SHOWN]))
