"""The HTML pages, and what a notebook shows."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from automl_bench.report.text import cell
from automl_bench.report.verdict import verdict
from automl_bench.statistics.result import Result


def write_report(
    results: Sequence[Result], path: Path, *, full: bool = False, deadline: float | None = None
) -> None:
    """Write a run's report as one file that works offline."""
    path.write_text(f'<!doctype html><meta charset="utf-8">{notebook_html(results)}', encoding="utf-8")


def notebook_html(results: Sequence[Result]) -> str:
    """Each data set's verdict and leaderboard."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    boards = [(own.record.name, verdict(own, own.standings()), own.standings().rows) for own in results]
    return templates.get_template("board.html").render(boards=boards, cell=cell)
