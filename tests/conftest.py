import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from automl_bench import compare
from automl_bench.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def scratch_directory(tmp_path_factory):
    """Runs that name no folder land outside the checkout."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        yield


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """`compare` into a fresh folder: one trial and no report, unless the test says otherwise."""

    def start(data, target=None, **options):
        budget = {} if options.keys() & {"time", "time_per_model", "config"} else {"trials": 1}
        options = {"out": tmp_path_factory.mktemp("run"), "report": False, **budget, **options}
        return compare(data, target, **options)

    return start


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return {row["model"]: row for row in self.json["datasets"][0]["leaderboard"]}


@pytest.fixture
def cli(capsys):
    """The command line, inside this process."""

    def call(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return Finished(status, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def python():
    """A fresh interpreter."""

    def call(*arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", check=False, timeout=180, **options
        )
        return Finished(done.returncode, done.stdout, done.stderr)

    return call


@pytest.fixture(scope="session")
def plugin_file(tmp_path_factory):
    """Write a plugin to a file of its own, in a folder that all tests share."""
    folder = tmp_path_factory.mktemp("plugins")

    def write(source, path=None):
        path = path or folder / f"plugin_{len(list(folder.iterdir()))}.py"
        path.write_text("from automl_bench import *\n" + textwrap.dedent(source), encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def customers():
    """A table with numbers, a category and gaps. `churn` and `spend` each depend on the features."""

    def make(rows=300, seed=0):
        random = np.random.default_rng(seed)
        age, visits = random.normal(40, 10, rows), random.normal(0, 1, rows)
        plan = random.choice(["basic", "plus", "pro"], rows)
        signal = (age - 40) / 10 + visits + (plan == "pro")
        return pd.DataFrame(
            {
                "age": np.where(random.random(rows) < 0.1, np.nan, age),
                "visits": visits,
                "plan": plan,
                "churn": np.where(signal + random.logistic(size=rows) > 1, "yes", "no"),
                "spend": 100 + 20 * signal + random.normal(0, 10, rows),
            }
        )

    return make


@pytest.fixture
def churn(customers):
    return customers().drop(columns="spend")


@pytest.fixture
def spend(customers):
    return customers().drop(columns="churn")
