"""No plugin can stop a run."""

import sys

import pytest
import sklearn.linear_model  # noqa: F401 (so that the plugins below load at once)

from automl_bench import get_model

MISBEHAVING = """
import ctypes, os, sys, time
import numpy as np
from sklearn.dummy import DummyRegressor
from threadpoolctl import threadpool_info

class Misbehaving(DummyRegressor):
    def __init__(self, how=None, level=0.0):
        super().__init__()
        self.how, self.level = how, level

    def fit(self, X, y):
        if self.how == "raises" or (self.how == "sometimes" and self.level > 0.5):
            raise RuntimeError("no luck [bold]\\x1b[31m")
        if self.how == "hangs":
            time.sleep(1000)
        if self.how == "segfaults":
            ctypes.string_at(0)
        if self.how == "exits":
            os._exit(3)
        if self.how == "quits":
            sys.exit()
        if self.how == "eats":
            self.meal = np.ones(2**27)
            time.sleep(1000)
        if self.how == "prints":
            os.write(1, f"threads: {max(pool['num_threads'] for pool in threadpool_info())}\\n".encode())
        if self.how == "scribbles":
            X[:] = 0
        return super().fit(X, y)

    def predict(self, X):
        return {"nan": np.full(len(X), np.nan), "shape": np.zeros((len(X), 2))}.get(self.how, super().predict(X))

@hookimpl
def automl_bench_models():
    for how in "hangs segfaults exits quits eats prints scribbles nan shape".split():
        yield Model(how, REGRESSION, lambda context, how=how: Misbehaving(how))
    for how in ("raises", "sometimes"):
        level = lambda trial: {"level": trial.suggest_float("level", 0, 1)}
        yield Model(how, REGRESSION, lambda context, how=how: Misbehaving(how), level)
    yield Model("no_estimator", REGRESSION, lambda context: 42)
    yield Model("bad_space", REGRESSION, lambda context: Misbehaving(), lambda trial: 1 / 0)
    yield Model("needs_more", REGRESSION, lambda context: Misbehaving(), requires={"no_such_library": "Buy it."})
"""
REASONS = {
    "raises": "RuntimeError: no luck",
    "hangs": "timed out",
    "segfaults": "the worker",
    "exits": "exited with code 3",
    "quits": "SystemExit",
    "nan": "NaN",
    "shape": "wrong shape",
    "no_estimator": "no fit method",
    "needs_more": "Buy it.",
}


@pytest.fixture(scope="module")
def plugin(plugin_file):
    return plugin_file(MISBEHAVING)


@pytest.fixture(scope="module")
def troubled(run, plugin):
    models = [*REASONS, "scribbles", "prints", "sometimes", "bad_space", "linear"]
    return run("diabetes", models=models, plugin=[plugin], trials=20, fit_timeout=2, repeats=1)


@pytest.mark.parametrize("model", REASONS)
def test_a_failure_is_a_row_with_its_reason(troubled, model):
    row = {row["model"]: row for row in troubled.to_dict()["datasets"][0]["leaderboard"]}[model]
    assert row["status"] == {"hangs": "timeout", "needs_more": "skipped"}.get(model, "failed")
    assert REASONS[model] in row["error"] or "access violation" in row["error"]
    assert row["score"] is None


def test_a_fit_that_eats_memory_is_ended(run, plugin):
    board = (
        run("diabetes", models="eats,linear", plugin=[plugin], memory="500MB")
        .leaderboard()
        .set_index("model")
    )
    assert (board.status["eats"], board.status["linear"]) == ("failed", "ok")
    assert "out of memory" in board.error["eats"]


def test_the_rest_go_on_unharmed(troubled, run):
    board = troubled.leaderboard().set_index("model")
    alone = run("diabetes", models=["linear"], repeats=1).leaderboard().set_index("model")
    assert board.score["linear"] == alone.score["linear"]
    assert (board.status["sometimes"], board.trials["sometimes"]) == ("ok", 20)
    assert 0 < board.failed_trials["sometimes"] < 20
    assert (board.status["bad_space"], board.error["bad_space"][:23]) == ("ok", "its search space failed")


def test_a_model_that_keeps_failing_is_given_up(troubled):
    assert troubled.leaderboard().set_index("model").trials["raises"] == 4


def test_what_a_library_prints_goes_to_the_log_and_it_gets_one_thread(troubled):
    assert "threads: 1\n" in (troubled.folder / "workers.log").read_text()


def test_one_command_shows_the_tracebacks_as_plain_text(troubled, cli):
    done = cli("trials", troubled.folder, "--failed")
    assert "in fit" in done.out
    assert "no luck [bold]\\x1b[31m" in done.out


def test_when_every_model_fails_the_status_is_1_with_each_reason(cli, plugin, tmp_path):
    done = cli(
        "run", "diabetes", "--plugin", plugin, "--models", "raises,nan", "--trials", 1, "--out", tmp_path
    )
    assert done.status == 1
    assert "no luck" in done.out
    assert "NaN" in done.out


def test_a_timed_search_survives_too(run, plugin):
    board = run("diabetes", models=["raises", "nan", "ridge"], plugin=[plugin], time=1).leaderboard()
    assert board.model[0] == "ridge"


def test_a_plugin_or_library_that_cannot_load_stops_nothing(cli, plugin_file, tmp_path):
    broken = plugin_file("raise ImportError('no wheel for you')")
    (broken.parent / "broken_library.py").write_text("raise OSError('libomp not found')")
    needy = plugin_file("""
        @hookimpl
        def automl_bench_models():
            yield Model("needy", REGRESSION, print, requires={"broken_library": "Install OpenMP."})
        """)
    flags = [
        "--plugin",
        broken,
        "--plugin",
        needy,
        "--trials",
        1,
        "--out",
        tmp_path,
        "--format",
        "json",
        "--no-report",
    ]
    done = cli("run", "diabetes", "--models", "linear,needy", *flags)
    assert (done.status, done.rows["needy"]["status"]) == (0, "skipped")
    assert "libomp not found). Install OpenMP." in done.rows["needy"]["error"]
    assert "no wheel for you" in done.json["datasets"][0]["warnings"][-1]


def test_two_plugins_that_claim_one_name_are_both_named(cli, plugin_file):
    rival = plugin_file("@hookimpl\ndef automl_bench_models():\n    yield Model('knn', ALL_TASKS, print)")
    done = cli("run", "iris", "--plugin", rival)
    assert done.status == 2
    assert f"automl-bench and {rival}" in done.err


@pytest.mark.skipif(sys.platform == "win32", reason="it has no alarms")
def test_a_plugin_that_hangs_outside_its_fit_stops_nothing(run, plugin_file, monkeypatch):
    get_model("ridge")  # the installed plugins load under the usual limit
    monkeypatch.setattr("automl_bench.registry.loading.IMPORT_SECONDS", 3)
    monkeypatch.setattr("automl_bench.search.spaces.HINT_SECONDS", 0.5)
    never_loads = plugin_file("import time\ntime.sleep(1000)")
    stuck = plugin_file("""
        import sys, time
        from sklearn.linear_model import Ridge

        def hang(_):
            while True:
                try:
                    time.sleep(1000)
                except Exception:
                    pass

        @hookimpl
        def automl_bench_models():
            yield Model("stuck", REGRESSION, lambda _: Ridge(), hang, starts=hang, cost=hang)
            yield Model("quits", REGRESSION, lambda _: Ridge(), lambda trial: sys.exit())
        """)
    finished = run("diabetes", models="stuck,quits", plugin=[never_loads, stuck], trials=9, lookahead=1)
    board = finished.leaderboard().set_index("model")
    assert (board.status["stuck"], board.trials["stuck"]) == ("ok", 2)
    assert "search space failed: TimeoutError" in board.error["stuck"]
    assert "SystemExit" in board.error["quits"]
    assert "did not load: TimeoutError" in finished.to_dict()["datasets"][0]["warnings"][-1]
    assert run("diabetes", models="stuck", plugin=[stuck], time=1).leaderboard().model[0] == "stuck"
