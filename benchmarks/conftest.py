import subprocess
import sys
import time

import pytest


def pytest_addoption(parser):
    parser.addoption("--suite", help="a folder with manifest.csv, for the benchmarks on real tables")
    parser.addoption("--suite-rows", type=int, default=2000, help="larger tables are sampled down to this")
    parser.addoption("--pycaret", help="the Python of an environment with PyCaret")


@pytest.fixture
def timed():
    """Run a whole Python command, and return its seconds and what it printed."""

    def call(*arguments, python=sys.executable, **options):
        start = time.perf_counter()
        done = subprocess.run(
            [python, *map(str, arguments)], capture_output=True, text=True, check=False, **options
        )
        assert done.returncode == 0, done.stderr
        return time.perf_counter() - start, done.stdout

    return call


def pytest_terminal_summary(terminalreporter):
    """Print what each comparison recorded with `record_property`."""
    for report in terminalreporter.stats.get("passed", []):
        if report.user_properties:
            figures = ", ".join(f"{name} {value:.3f}" for name, value in report.user_properties)
            terminalreporter.write_line(f"{report.nodeid.partition('::')[2]}: {figures}")
