"""`automl-bench check`: run the conformance checks on a plugin."""

import argparse
from collections import Counter
from itertools import groupby

from automl_bench.cli.flags import add_format, add_settings, given
from automl_bench.settings.options import build
from automl_bench.settings.run import WorkSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        metavar="NAME_OR_FILE",
        nargs="+",
        help="a plugin's name, its package's name, or a .py file",
    )
    add_settings(parser, WorkSettings, only={"plugin", "fit_timeout", "workers"})
    add_format(parser)


def execute(args: argparse.Namespace) -> int:
    from dataclasses import asdict

    from automl_bench.authoring.checks import TIMEOUT, run_checks
    from automl_bench.report.text import print_json, print_table, say

    settings = build(WorkSettings, given(args, WorkSettings))
    findings = run_checks(args.targets, settings.plugin, settings.fit_timeout or TIMEOUT, settings.workers)
    counts = Counter(finding.status for finding in findings)
    if args.format == "json":
        print_json({"passed": not counts["failed"], "checks": findings})
    elif args.format == "table":
        rows = []
        for (kind, name, task), own in groupby(findings, lambda own: (own.kind, own.name, own.task)):
            rows.append(
                {"kind": kind, "name": name, "task": task, "checks": _tally(Counter(f.status for f in own))}
            )
        print_table(rows, args.format)
        for finding in findings:
            for line in str(finding).splitlines() if finding.status != "passed" else ():
                say(line, args.format, "red" if finding.status == "failed" else "yellow")
        say(f"In all: {_tally(counts)}.", args.format, "bold")
    else:
        print_table([asdict(finding) for finding in findings], args.format)
    return 1 if counts["failed"] else 0


def _tally(counts: Counter) -> str:
    return ", ".join(f"{count} {status}" for status, count in counts.items())
