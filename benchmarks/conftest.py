import contextlib
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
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


@pytest.fixture(scope="session")
def watched():
    """Run one of our commands, and return its seconds and its peak GB over all processes, shared pages once."""

    def call(*arguments):
        start, peak = time.perf_counter(), 0
        command = [sys.executable, "-m", "automl_bench", *map(str, arguments)]
        with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with contextlib.suppress(psutil.Error):
                    sizes = [member.memory_info() for member in (process, *process.children(recursive=True))]
                    shared = [getattr(size, "shared", 0) for size in sizes]
                    peak = max(peak, sum(size.rss for size in sizes) - sum(shared) + max(shared))
                time.sleep(0.03)
        assert process.returncode == 0
        return time.perf_counter() - start, peak / 2**30

    return call


@pytest.fixture(scope="session")
def synthetic():
    def make(rows, columns=20, classes=2, categories=0, seed=0):
        """Classes that depend on a fifth of the columns, with interactions."""
        random = np.random.default_rng(seed)
        X = random.standard_normal((rows, columns), np.float32)
        used = X[:, : max(3, min(columns // 5, 20))]
        signal = (
            used.sum(axis=1) / 2 + (used[:, 1:] * used[:, :-1]).sum(axis=1) / 2 + random.logistic(size=rows)
        )
        table = pd.DataFrame(X.round(4)).add_prefix("x")
        if categories:
            codes = random.integers(categories, size=rows)
            table["shop"], signal = [f"s{code}" for code in codes], signal + np.sin(codes)
        return table.assign(y=np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal))

    return make


@pytest.fixture
def record(benchmark, record_property):
    def keep(**figures):
        benchmark.extra_info.update(figures)
        for name, value in figures.items():
            record_property(name, value)

    return keep


def pytest_terminal_summary(terminalreporter):
    """Print what each comparison recorded with `record_property`."""
    for report in terminalreporter.stats.get("passed", []):
        if report.user_properties:
            figures = ", ".join(f"{name} {value:.3f}" for name, value in report.user_properties)
            terminalreporter.write_line(f"{report.nodeid.partition('::')[2]}: {figures}")
