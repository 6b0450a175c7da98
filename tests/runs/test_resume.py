import contextlib
import random
import signal
import sqlite3
import subprocess
import sys
import time

import psutil
import pytest

from automl_bench import InputError, open_run

TIMINGS = ["seconds", "fit_seconds", "predict_seconds"]
SETTINGS = {"models": "logistic,knn,decision_tree", "trials": 40, "repeats": 1}
FLAGS = [text for key, value in SETTINGS.items() for text in (f"--{key}", str(value))]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
EDITABLE = """
from sklearn.linear_model import Ridge

@hookimpl
def automl_bench_models():
    yield Model("mine", REGRESSION, lambda context: Ridge(alpha={alpha}))
"""


def board(run):
    return run.leaderboard().drop(columns=TIMINGS).to_json()


def start(*arguments, **options):
    command = [sys.executable, "-m", "automl_bench", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def count_trials(folder):
    with contextlib.suppress(InputError):
        return len(open_run(folder).trials())
    return 0


def wait_for_trials(process, folder, count):
    while count_trials(folder) < count and process.poll() is None:
        time.sleep(0.01)


@pytest.fixture(scope="module")
def uninterrupted(run):
    return run("wine", **SETTINGS)


def test_killed_at_random_moments_it_resumes_to_the_same_leaderboard(uninterrupted, tmp_path):
    moments, folder, seen = random.Random(0), tmp_path / "run", 0
    for kill in range(6):
        with start("resume", folder) if kill else start("run", "wine", *FLAGS, "--out", folder) as process:
            wait_for_trials(process, folder, seen + moments.randint(1, 22))
            time.sleep(moments.random() / 50)
            seen = count_trials(folder)
            workers = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
            process.kill()
        _, alive = psutil.wait_procs(workers, timeout=0.2)
        for worker in alive:
            with contextlib.suppress(psutil.NoSuchProcess):
                deadline = time.monotonic() + 20
                while worker.status() != psutil.STATUS_ZOMBIE:
                    assert time.monotonic() < deadline, "a worker was left behind"
                    time.sleep(0.05)
        assert count_trials(folder) >= seen
    assert board(open_run(folder).resume()) == board(uninterrupted)
    assert not list(folder.glob("*.tmp"))


def test_adding_trials_and_models_pays_only_for_what_is_new(run, uninterrupted):
    finished = run("wine", models="logistic,knn", trials=13, repeats=1)
    before = finished.trials()
    after = finished.resume(trials=40, models=["decision_tree"]).trials()
    assert board(finished) == board(uninterrupted)
    assert list(after.merge(before[["model", "trial"]]).seconds) == list(before.seconds)


def test_adding_time_adds_trials(run):
    finished = run("iris", models=["knn"], trials=2)
    assert len(finished.resume(time=3).trials()) > 3


def test_an_edited_plugin_reruns_alone_and_a_fixed_failure_is_tried_again(run, plugin_file):
    plugin = plugin_file(EDITABLE.format(alpha="'oops'"))
    finished = run("diabetes", models="mine,linear", plugin=[plugin])
    linear = finished.leaderboard().set_index("model").seconds["linear"]
    scores = []
    for alpha in (1e6, 1):
        plugin_file(EDITABLE.format(alpha=alpha), plugin)
        rows = open_run(finished.folder).resume().leaderboard().set_index("model")
        assert (rows.status["mine"], rows.trials["mine"], rows.seconds["linear"]) == ("ok", 1, linear)
        scores.append(rows.score["mine"])
    assert scores[0] > 70 > 60 > scores[1]


def test_a_changed_data_file_is_never_mixed_in(run, cli, churn, tmp_path):
    churn.to_csv(tmp_path / "churn.csv", index=False)
    finished, whole = (
        run(tmp_path / "churn.csv", "churn", models=["knn"], trials=trials) for trials in (2, 5)
    )
    churn[:100].to_csv(tmp_path / "churn.csv", index=False)
    assert "has changed" in cli("resume", finished.folder, "--trials", 5).err
    assert board(open_run(finished.folder)) == board(whole)


def test_what_would_change_stored_trials_is_refused(uninterrupted):
    with pytest.raises(InputError, match="folds cannot change"):
        uninterrupted.resume(folds=3)
    with pytest.raises(InputError, match="No model named 'nope'"):
        uninterrupted.resume(models=["nope"])
    assert "nope" not in open_run(uninterrupted.folder).result().dataset.settings.models


@posix
def test_a_live_run_can_be_read_but_not_written_and_ctrl_c_shows_how_to_go_on(cli, tmp_path):
    folder = tmp_path / "run"
    flags = ["--models", "knn,logistic", "--time", 600, "--out", folder]
    with start(
        "run", "iris", *flags, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        wait_for_trials(process, folder, 10)
        reader, writer = cli("leaderboard", folder), cli("resume", folder)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (reader.status, "unfinished" in reader.out) == (0, True)
    assert (writer.status, "Another process is writing" in writer.err) == (2, True)
    assert (process.returncode, "95% interval" in out) == (130, True)
    assert f"automl-bench resume {folder}" in err


@posix
def test_a_full_disk_loses_no_finished_trial(uninterrupted, tmp_path):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    with start("run", "wine", *FLAGS, "--out", tmp_path, preexec_fn=small_disk) as process:
        _, err = process.communicate()
    assert (process.returncode, "Traceback" in err, "resume" in err) == (2, False, True)
    assert 0 < count_trials(tmp_path) < 121
    assert board(open_run(tmp_path).resume()) == board(uninterrupted)


def test_a_newer_format_is_refused(run):
    folder = run("iris", models=["knn"]).folder
    with contextlib.closing(sqlite3.connect(folder / "run.sqlite")) as database:
        database.execute("PRAGMA user_version = 999")
    with pytest.raises(InputError, match=r"format 999.*upgrade"):
        open_run(folder)
