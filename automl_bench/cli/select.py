"""`automl-bench select`: find the fewest columns that predict well."""

import argparse
import os
from collections.abc import Callable
from typing import Any

from automl_bench.cli import STARTED, flags
from automl_bench.settings.options import build
from automl_bench.settings.selection import ModelSettings, SelectSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a file, a data set's name or openml:ID")
    flags.add_format(parser)
    flags.add_settings(parser, SelectSettings)


def execute(args: argparse.Namespace) -> int:
    def select(options: dict[str, Any]) -> None:
        from automl_bench.api.select import select_features
        from automl_bench.report.columns import print_selection

        print_selection(select_features(args.data, verbose=True, **options), args.format)

    return with_workers(select, args, SelectSettings)


def with_workers(
    command: Callable[[dict[str, Any]], None], args: argparse.Namespace, kind: type[ModelSettings]
) -> int:
    """Start any workers before the heavy imports, and turn a model's failure into the exit status."""
    from automl_bench.workers.process import warm_up

    options = flags.given(args, kind)
    settings = build(kind, options)
    if not os.path.isdir(args.data):  # noqa: PTH112 (never raises)
        warm_up(settings.workers)
    from automl_bench.report.text import note
    from automl_bench.workers.jobs import JobError

    try:
        command(options | {"started": STARTED})
    except JobError as error:
        note(f"automl-bench: the model failed: {error}", "red")
        return 1
    return 0
