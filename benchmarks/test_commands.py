"""Every command and its Python twin, on tables of every shape. The twin runs with its imports done."""

import time

import pytest

from automl_bench import check_plugin, compare, describe, open_run, rank_features, select_features

SHAPES = {
    "small": {"rows": 500, "columns": 10},
    "large": {"rows": 200_000, "columns": 30},
    "wide": {"rows": 200, "columns": 5000},
    "many classes": {"rows": 5000, "classes": 100},
    "many categories": {"rows": 100_000, "categories": 50_000},
}
TARGET = ("--target", "y")
# Each job's command line, and the same from Python. `run` comes first, because the others read its folder.
JOBS = {
    "run": (
        ("run", "table.csv", *TARGET, "--time", 10, "--out", "run"),
        lambda: compare("table.csv", "y", time=10, out="twin"),
    ),
    "leaderboard": (
        ("leaderboard", "run", "--metric", "accuracy"),
        lambda: open_run("run").leaderboard("accuracy"),
    ),
    "trials": (("trials", "run"), lambda: open_run("run").trials()),
    "report": (("report", "run"), lambda: open_run("run").report()),
    "predict": (
        ("predict", "run", "table.csv", "--out", "out.csv"),
        lambda: open_run("run").predict("table.csv"),
    ),
    "export": (("export", "run", "--out", "model.pickle"), lambda: open_run("run").export("model.pickle")),
    "resume": (("resume", "run", "--time", 5), lambda: open_run("twin").resume(time=5)),
    "describe": (("describe", "table.csv", *TARGET), lambda: describe("table.csv", target="y")),
    "select": (("select", "table.csv", *TARGET), lambda: select_features("table.csv", "y")),
    "importance": (("importance", "table.csv", *TARGET), lambda: rank_features("table.csv", "y")),
}
PANDAS = "import pandas; print(pandas.read_csv('table.csv').describe(include='all'))"


@pytest.fixture(scope="module", params=SHAPES)
def folder(request, synthetic, tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("commands"), synthetic(**SHAPES[request.param])
    table.assign(y="class " + table.y.astype(str)).to_csv(folder / "table.csv", index=False)
    return folder


def seconds_of(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


@pytest.mark.parametrize("job", JOBS)
def test_with_a_table(benchmark, watched, timed, record, monkeypatch, folder, job):
    monkeypatch.chdir(folder)
    command, twin = JOBS[job]
    seconds, gigabytes = benchmark.pedantic(watched, command)
    record(command=seconds, gigabytes=gigabytes, python=seconds_of(twin))
    if job == "describe":
        record(pandas=timed("-c", PANDAS)[0])


@pytest.mark.parametrize("command", ["plugins", "new-plugin fresh", "check lightgbm"])
def test_without_a_table(benchmark, watched, record, monkeypatch, tmp_path, command):
    monkeypatch.chdir(tmp_path)
    record(command=benchmark.pedantic(watched, command.split())[0])
    if command.startswith("check"):
        record(python=seconds_of(lambda: check_plugin("lightgbm")))
