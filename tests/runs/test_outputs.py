"""Nothing of the user's is destroyed or given away."""

import pickle
import shutil
import sqlite3
import sys
import warnings
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from automl_bench import InputError, InputWarning, open_run
from automl_bench.report.files import Output


@pytest.fixture(scope="module")
def folder(tmp_path_factory, customers, run):
    """A training file, a test file, new rows, and a run made from them."""
    folder = tmp_path_factory.mktemp("outputs")
    for seed, name in enumerate(("train", "test", "new")):
        customers(100, seed).drop(columns="churn").to_csv(folder / f"{name}.csv", index=False)
    (folder / "link.csv").symlink_to(folder / "train.csv")
    run(folder / "train.csv", "spend", test=folder / "test.csv", models=["ridge"], out=folder / "run")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", [["predict", "run", "new.csv"], ["export", "run"], ["report", "run"]])
@pytest.mark.parametrize(
    "out",
    ["train.csv", "test.csv", "link.csv", "run/../train.csv", "run/run.sqlite", "run/data/0.json", "run"],
)
def test_an_output_never_replaces_the_data_or_the_run(folder, cli, monkeypatch, command, out):
    monkeypatch.chdir(folder)
    before = contents(folder)
    done = cli(*command, "--out", out)
    assert (done.status, "overwrite" in done.err or "is a folder" in done.err) == (2, True)
    assert contents(folder) == before


@pytest.mark.parametrize(
    "command",
    [
        ["export", "run", "--out", "model.onnx"],
        ["report", "run", "--out", "report.pdf"],
        ["predict", "run", "new.csv", "--out", "rows.xlsx"],
        ["predict", "run", "new.csv", "--out", "run/report.html"],
        ["describe", "new.csv", "--html", "test.csv"],
    ],
)
def test_a_name_that_promises_another_format_is_refused(folder, cli, monkeypatch, command):
    monkeypatch.chdir(folder)
    before = contents(folder)
    done = cli(*command)
    assert (done.status, "Cannot write" in done.err, contents(folder) == before) == (2, True, True)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("rows.json", pd.read_json),
        ("rows.csv.gz", pd.read_csv),
        ("rows.zip", pd.read_csv),
        ("rows.parquet", pd.read_parquet),
        ("rows.tsv", pd.read_table),
    ],
)
def test_predictions_are_in_the_format_that_their_name_promises(folder, cli, tmp_path, name, read):
    cli("predict", folder / "run", folder / "new.csv", "--keep", "plan", "--out", tmp_path / name)
    expected = open_run(folder / "run").predict(folder / "new.csv")
    assert list(read(tmp_path / name).prediction) == pytest.approx(list(expected))
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_write_that_fails_leaves_the_old_file(tmp_path, failure):
    (tmp_path / "rows.csv").write_text("old")
    with pytest.raises((InputError, KeyboardInterrupt)), Output(tmp_path / "rows.csv").writing() as draft:
        draft.write_text("half")
        raise failure
    assert (contents(tmp_path), len(list(tmp_path.iterdir()))) == ({tmp_path / "rows.csv": b"old"}, 1)


def test_terminal_codes_never_reach_a_csv_file(folder, cli, tmp_path):
    (tmp_path / "new.csv").write_text("age,visits,plan,note\n40,0,pro,\x1b[31mred\x1b[0m\n")
    assert (
        cli("predict", folder / "run", tmp_path / "new.csv", "--keep", "note")
        .out.split()[1]
        .startswith("red,")
    )


@pytest.fixture(scope="module")
def patients(run):
    random = np.random.default_rng(0)
    doctor = random.integers(0, 100, 400)
    table = pd.DataFrame(
        {
            "note": [f"patient zq{row}x reports some pain today" for row in range(400)],
            "doctor": [f"zq{number}@clinic.example" for number in doctor],
            "ward": [f"00{number % 9}" for number in doctor],
            "x": random.normal(size=400),
            "y": doctor % 9 + random.normal(size=400),
        }
    )
    return table, run(table, "y", models=["ridge", "lightgbm", "knn", "svm", "kernel_ridge"], repeats=1)


@pytest.mark.filterwarnings("error::automl_bench.InputWarning")
@pytest.mark.parametrize("model", ["ridge", "lightgbm"])
def test_an_export_quotes_no_text_or_identifier_and_predicts_the_same(patients, tmp_path, model):
    table, finished = patients
    exported = finished.export(tmp_path / "model.pkl", model).read_bytes()
    assert not any(text.encode() in exported for text in (*table.note, *table.doctor))
    respelled = table.assign(doctor=table.doctor.str.upper(), ward=table.ward.astype(int))
    again = pickle.loads(pickle.dumps(pickle.loads(exported)))
    assert list(again.predict(respelled)) == list(finished.predict(table, model))


@pytest.mark.parametrize("model", ["knn", "svm", "kernel_ridge"])
def test_an_export_that_needs_rows_says_so(patients, tmp_path, model):
    with pytest.warns(InputWarning, match=f"holds training rows as numbers, because {model}"):
        patients[1].export(tmp_path / "model.pkl", model)


class Marker:
    """Leaves a file behind when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("exact_params", [False, True])
def test_only_the_commands_that_use_the_model_open_its_pickles(run, spend, cli, tmp_path, exact_params):
    finished, marker = run(spend, "spend", models=["ridge"]), tmp_path / "marker"
    for path in [*finished.folder.rglob("*.pickle"), finished.folder / "objects.pickle"]:
        path.write_bytes(pickle.dumps(Marker(marker)))
    if exact_params:
        with closing(sqlite3.connect(finished.folder / "run.sqlite")) as database, database:
            database.execute("UPDATE trials SET exact_params = ?", [pickle.dumps(Marker(marker))])
    for command in (["leaderboard"], ["trials"], ["report", "--full"]):
        assert cli(*command, finished.folder).status == 0
    ranked = cli("importance", finished.folder)
    assert "never opens" in ranked.err if exact_params else "visits" in ranked.out
    assert not marker.exists()


def test_the_training_file_is_protected_after_a_move(folder, cli, tmp_path):
    moved = shutil.copytree(folder, tmp_path / "moved", copy_function=shutil.copy)
    shutil.copy2(folder / "train.csv", moved / "renamed.csv")
    for name in ("train.csv", "renamed.csv"):
        assert "overwrite" in cli("predict", moved / "run", moved / "new.csv", "--out", moved / name).err


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/fd")
def test_a_file_that_the_shell_opened_is_added_to(tmp_path):
    (tmp_path / "log").write_text("old ")
    with (tmp_path / "log").open("a") as log:
        Output.checked(f"/dev/fd/{log.fileno()}", (".csv",)).write(b"new")
    assert (tmp_path / "log").read_text() == "old new"


PLUGIN = """
from sklearn.linear_model import Ridge

@hookimpl
def automl_bench_models():
    yield Model("mine", REGRESSION, lambda context: Ridge(alpha=1))
"""


def test_a_plugin_may_move_and_predict_says_if_it_has_changed(run, spend, plugin_file, tmp_path):
    first = plugin_file(PLUGIN, tmp_path / "mine.py")
    folder = run(spend, "spend", models=["mine"], plugin=[first]).folder
    (tmp_path / "elsewhere").mkdir()
    moved = first.rename(tmp_path / "elsewhere" / "mine.py")
    open_run(folder).resume(plugin=[moved])
    with warnings.catch_warnings(action="error", category=InputWarning):
        open_run(folder).predict(spend)
    plugin_file(PLUGIN.replace("alpha=1", "alpha=1000"), moved)
    with pytest.warns(InputWarning, match="mine has changed since it was scored"):
        open_run(folder).predict(spend)
