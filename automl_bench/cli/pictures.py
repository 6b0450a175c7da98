"""The pictures of `automl-bench describe --html`."""

import argparse
from typing import TYPE_CHECKING

from automl_bench.cli.flags import comma_list, given
from automl_bench.contract import InputError

if TYPE_CHECKING:
    from automl_bench.data.table import Table

NEEDS = {"plot": "html", "model": "plot", "preprocess": "model"}


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("Pictures")
    group.add_argument("--html", metavar="FILE", help="also write a page with correlations, PCA and t-SNE")
    group.add_argument("--plot", metavar="X,Y", type=comma_list, help="draw these two columns on that page")
    group.add_argument("--model", metavar="NAME", help="add this model's decision boundary or fitted curve")
    about = "for that model, such as polynomial"
    group.add_argument("--preprocess", metavar="A,B", type=comma_list, help=about)


def execute(args: argparse.Namespace, table: "Table") -> None:
    """Write the page, if one was asked for."""
    for flag, needed in NEEDS.items():
        if getattr(args, flag) and not getattr(args, needed):
            raise InputError(f"--{flag} needs --{needed}")
    if not args.html:
        return
    from automl_bench.api.pictures import write_pictures
    from automl_bench.registry import load_registry
    from automl_bench.report.files import PAGE, Output
    from automl_bench.report.text import note
    from automl_bench.settings.options import build
    from automl_bench.settings.run import RunSettings
    from automl_bench.settings.table import TableSettings

    page = Output.checked(args.html, PAGE, [args.data])
    fitting = {"models": args.model and [args.model], "preprocess": args.preprocess}
    settings = build(RunSettings, given(args, TableSettings) | fitting)
    write_pictures(table, settings, args.plot or (), load_registry(args.plugin), page)
    note(f"Pictures: {args.html}", "cyan")
