"""`automl-bench report`: write a run's HTML report again."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="the run's folder")
    parser.add_argument(
        "--full",
        action="store_true",
        help="add the views that need new fits: L1 path, learning curve, t-SNE, decision boundary",
    )
    parser.add_argument("--open", action="store_true", help="show the report in a browser")
    parser.add_argument("--out", metavar="FILE", help="where to write it (default: RUN/report.html)")
    parser.add_argument(
        "--plugin", metavar="FILE.py", action="append", default=[], help="load a plugin file; repeatable"
    )


def execute(args: argparse.Namespace) -> int:
    import webbrowser

    from automl_bench import open_run
    from automl_bench.report.escaping import printable

    path = open_run(args.run, plugin=args.plugin).report(args.out, full=args.full)
    print(printable(str(path)))
    if args.open:
        webbrowser.open(path.resolve().as_uri())
    return 0
