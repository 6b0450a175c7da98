"""`automl-bench check`: run the conformance checks on a plugin."""

import argparse
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import Any

from automl_bench.cli.flags import add_format, add_settings, given
from automl_bench.settings.options import build
from automl_bench.settings.run import WorkSettings


def configure(parser: argparse.ArgumentParser) -> None:
    about = "a plugin's name, its package's name, or a .py file"
    parser.add_argument("targets", metavar="NAME_OR_FILE", nargs="+", help=about)
    add_settings(parser, WorkSettings, only={"plugin", "fit_timeout", "workers"})
    add_format(parser)


def execute(args: argparse.Namespace) -> int:
    from automl_bench.authoring.checks import TIMEOUT, run_checks
    from automl_bench.report.text import print_json, print_table, say

    settings = build(WorkSettings, given(args, WorkSettings))
    findings = run_checks(args.targets, settings.plugin, settings.fit_timeout or TIMEOUT, settings.workers)
    failed = any(finding.status == "failed" for finding in findings)
    if args.format == "json":
        print_json({"passed": not failed, "checks": findings})
    elif args.format == "table":
        rows = []
        for (kind, name, task), group in groupby(findings, attrgetter("kind", "name", "task")):
            rows.append({"kind": kind, "name": name, "task": task, "checks": _tally(group)})
        print_table(rows, args.format)
        for finding in findings:
            for line in str(finding).splitlines() if finding.status != "passed" else ():
                say(line, args.format, "red" if finding.status == "failed" else "yellow")
        say(f"In all: {_tally(findings)}.", args.format, "bold")
    else:
        print_table([vars(finding) for finding in findings], args.format)
    return 1 if failed else 0


def _tally(findings: Iterable[Any]) -> str:
    counts = Counter(finding.status for finding in findings)
    return ", ".join(f"{count} {status}" for status, count in counts.items())
