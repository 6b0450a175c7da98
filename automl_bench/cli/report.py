"""`automl-bench report`: write a run's HTML report again."""

import argparse

from automl_bench.cli.flags import add_run


def configure(parser: argparse.ArgumentParser) -> None:
    add_run(parser)
    about = "add the views that need new fits: L1 path, learning curve, t-SNE, decision boundary"
    parser.add_argument("--full", action="store_true", help=about)
    parser.add_argument("--open", action="store_true", help="show the report in a browser")
    parser.add_argument("--out", metavar="FILE", help="where to write it (default: RUN/report.html)")


def execute(args: argparse.Namespace) -> int:
    import webbrowser

    from automl_bench import open_run
    from automl_bench.report.escaping import printable

    path = open_run(args.run, plugin=args.plugin).report(args.out, full=args.full)
    print(printable(str(path)))
    if args.open:
        webbrowser.open(path.resolve().as_uri())
    return 0
