"""`automl-bench select`: find the fewest columns that predict well."""

import argparse
import os
from typing import Any

from automl_bench.cli import STARTED, flags
from automl_bench.settings.options import build
from automl_bench.settings.selection import ModelSettings, SelectSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a file, a data set's name or openml:ID")
    flags.add_format(parser)
    flags.add_settings(parser, SelectSettings)


def execute(args: argparse.Namespace) -> int:
    options = start_workers(args, SelectSettings) | {"verbose": True}
    from automl_bench.api.select import select_features
    from automl_bench.report.columns import print_selection

    print_selection(select_features(args.data, **options), args.format)
    return 0


def start_workers(args: argparse.Namespace, kind: type[ModelSettings]) -> dict[str, Any]:
    """Start any workers, so that they load during the heavy imports. Returns the command's options."""
    from automl_bench.workers.process import warm_up

    options = flags.given(args, kind)
    settings = build(kind, options)
    if not os.path.isdir(args.data):  # noqa: PTH112 (never raises)
        warm_up(settings.workers)
    return options | {"started": STARTED}
