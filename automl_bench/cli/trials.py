"""`automl-bench trials`: list a run's trials."""

import argparse

from automl_bench.cli.flags import add_format, add_run


def configure(parser: argparse.ArgumentParser) -> None:
    add_run(parser)
    parser.add_argument("--failed", action="store_true", help="only the failures, with their tracebacks")
    add_format(parser)


def execute(args: argparse.Namespace) -> int:
    from automl_bench.api.run import open_run
    from automl_bench.report.documents import trial_records
    from automl_bench.report.text import note, print_json, print_table, say

    results = open_run(args.run, args.plugin).results
    records = trial_records(results, folds=args.format == "csv" and not args.failed)
    if args.failed:
        records = [record for record in records if record["error"]]
    if args.format == "json":
        print_json({"trials": records})
    elif not records:
        note("No trial failed." if args.failed else "No trial has finished.")
    elif args.format == "csv":
        print_table(records, "csv")
    elif args.failed:
        for record in records:
            trial = f"{record['dataset']}, {record['model']}, trial {record['trial']}"
            say(f"{trial}: {record['error']}", args.format, "bold")
            for line in [f"parameters: {record['params']}", *(record["traceback"] or "").splitlines(), ""]:
                say(line, args.format)
    else:
        shown = ["dataset", "model", "trial", "status", "score", "params"][len(results) == 1 :]
        print_table([{key: record[key] for key in shown} for record in records], args.format)
    return 0
