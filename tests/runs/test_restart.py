"""Trials of old and new code never mix, and only the changed model starts again."""

import copy
import sys
import textwrap

import numpy as np
import pytest
from sklearn.linear_model import Lasso, Ridge

from automl_bench import REGRESSION, InputError, Model, open_run
from automl_bench.evaluation.candidates import make_candidates
from automl_bench.registry import Entry, load_registry
from automl_bench.registry.fingerprint import Fingerprinter
from automl_bench.runs.registration import describe_models
from automl_bench.settings.run import RunSettings
from automl_bench.store.dataset import StoredDataset

HOOK = """
from sklearn.linear_model import Ridge

@hookimpl
def automl_bench_models():
    yield Model("mine", REGRESSION, lambda context: build())
    yield Model("other", REGRESSION, lambda context: Ridge())
"""
NOTEBOOK = """
import sys
from sklearn.linear_model import Ridge
from automl_bench import *
import helper

class Mine(Ridge):
    def fit(self, X, y):
        self.alpha = helper.alpha()
        return super().fit(X, y)

compare("diabetes", models=[Mine(), Ridge()], trials=1, report=False, out="run", workers=1)
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write files into a folder on the import path, whose modules are forgotten afterwards."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))

    yield write
    for name in [
        name for name in sys.modules if name.split(".")[0] in {"helper", "deep", "kit", "resampler"}
    ]:
        del sys.modules[name]


def fingerprints(*plugins):
    registry = load_registry([str(file) for file in plugins])
    models = describe_models(make_candidates(registry, RunSettings(), "regression"), registry, ())
    return {model.name: model.fingerprint for model in models}


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


def seconds(run):
    return run.trials().groupby("model").seconds.sum().drop("ensemble", errors="ignore").to_dict()


def release(module, name, version):
    return {
        f"{module}/__init__.py": "",
        f"{name}.dist-info/METADATA": f"Name: {name}\nVersion: {version}\n",
        f"{name}.dist-info/RECORD": f"{module}/__init__.py,,\n",
    }


@pytest.mark.parametrize(
    ("plugin", "edited"),
    [
        ("import helper\ndef build(): return helper.make()", "helper.py"),
        ("from helper import make as build", "deep.py"),
        ("def build():\n    from helper import make\n    return make()", "deep.py"),
        ("from deep import ALPHA\nTWICE = 2 * ALPHA\ndef build(): return Ridge(TWICE)", "deep.py"),
        ("import deep\nS = {}\nS['a'] = deep.ALPHA\ndef build(): return Ridge(S['a'])", "deep.py"),
        ("import helper\nclass build(helper.Base): pass", "helper.py"),
        ("import importlib\ndef build(): return importlib.import_module('helper').make()", "deep.py"),
        ("def build():\n    from kit import make\n    return make()", "kit/values.py"),
        ("def build():\n    import kit.spaces.inner\n    return Ridge()", "kit/spaces/inner.py"),
        ("try:\n    import helper\nexcept ImportError:\n    helper = None\ndef build(): helper", "deep.py"),
    ],
)
def test_an_edited_module_changes_only_the_model_that_reaches_it(
    plugin, edited, write, plugin_file, tmp_path
):
    files = {
        "helper.py": "import deep\nclass Base: pass\ndef make(): return deep.ALPHA",
        "deep.py": "ALPHA = 1",
        "kit/__init__.py": "from .making import make",
        "kit/making.py": "from . import values\ndef make(): return values.ALPHA",
        "kit/values.py": "ALPHA = 1",
        "kit/spaces/inner.py": "",
        "unused.py": "",
    }
    write(files)
    file = plugin_file(plugin + HOOK, tmp_path / "plugin.py")
    before = fingerprints(file)
    write({"unused.py": "EDITED = True"})
    assert fingerprints(file) == before
    write({edited: files[edited] + "\nALPHA = 100"})
    assert changed(before, fingerprints(file)) == {"mine"}


@pytest.mark.parametrize("line", ["import deep", "from deep import *", "import deep\ndeep.patch()"])
def test_a_module_imported_for_its_effects_changes_the_whole_file(line, write, plugin_file, tmp_path):
    write({"deep.py": "def patch(): pass"})
    before = fingerprints(file := plugin_file(line + HOOK, tmp_path / "plugin.py"))
    write({"deep.py": "def patch(): return 1"})
    assert changed(before, fingerprints(file)) == {"mine", "other"}


def test_an_upgraded_library_counts_though_undeclared_and_named_otherwise(write, plugin_file):
    write(release("resampler", "re_sampling", "1.0"))
    file = plugin_file("def build():\n    from resampler.over import Smote" + HOOK)
    before = fingerprints(file)
    write(release("resampler", "re_sampling", "1.1"))
    assert changed(before, fingerprints(file)) == {"mine"}
    assert "resampler" not in sys.modules


def test_a_built_in_model_depends_only_on_the_libraries_that_it_declares(write):
    before = fingerprints()
    write({f"{name}-99.dist-info/METADATA": f"Name: {name}\nVersion: 99\n" for name in ("xgboost", "scipy")})
    assert changed(before, fingerprints()) == {"xgboost"}


@pytest.mark.parametrize(
    "plugin",
    [
        "from helper import ALPHA\ndef build(): return Ridge(ALPHA)",
        "def build():\n    import helper\n    return Ridge(helper.ALPHA)",
    ],
)
def test_resuming_in_the_same_process_runs_the_edited_code(plugin, run, write, plugin_file, tmp_path):
    write({"helper.py": "ALPHA = 1e6"})
    finished = run(
        "diabetes", models="mine,other", plugin=[plugin_file(plugin + HOOK, tmp_path / "plugin.py")]
    )
    before = seconds(finished)
    write({"helper.py": "ALPHA = 1"})
    scores = finished.resume().leaderboard().set_index("model").score
    assert (scores["mine"], changed(before, seconds(finished))) == (scores["other"], {"mine"})


def test_a_scripts_own_class_is_followed_from_another_process(write, python, tmp_path):
    write({"helper.py": "def alpha(): return 1", "script.py": NOTEBOOK})
    assert python("script.py", cwd=tmp_path).status == 0
    before = seconds(open_run(tmp_path / "run"))
    for edit, restarted in (({}, set()), ({"helper.py": "def alpha(): return 100"}, {"Mine"})):
        write(edit)
        assert python("-m", "automl_bench", "resume", "run", cwd=tmp_path).status == 0
        assert changed(before, seconds(open_run(tmp_path / "run"))) == restarted


@pytest.mark.parametrize(
    "values",
    [
        (1, 2),
        ([1, 2], [2, 1]),
        ({"a"}, {"b"}),
        (np.zeros(3), np.ones(3)),
        (Ridge(1), Ridge(2)),
        (Ridge(), Lasso()),
    ],
)
def test_a_value_that_a_model_object_holds_is_part_of_its_fingerprint(values):
    def fingerprint(value):
        model = Model("mine", REGRESSION, lambda context: value)
        return Fingerprinter().fingerprint([Entry("model", "mine", "Python", model)])

    assert fingerprint(values[0]) == fingerprint(copy.deepcopy(values[0])) != fingerprint(values[1])


@pytest.mark.parametrize("budget", [{"trials": 2}, {"time": 2}])
def test_restart_forces_a_model_once(budget, run, cli):
    folder = run("iris", models="knn,naive_bayes", **budget).folder
    before = seconds(open_run(folder))
    assert "knn starts again, as asked" in cli("resume", folder, "--restart", "KNN").err
    assert changed(before, after := seconds(open_run(folder))) == {"knn"}
    assert "restart" not in (folder / "config.toml").read_text()
    assert seconds(open_run(folder).resume()) == after


def test_restart_reaches_a_nested_search_and_refuses_an_unknown_model(run):
    finished = run("iris", models="knn", nested=True, folds=2, repeats=1)
    store = finished.result().dataset.store

    def inner():
        datasets = [StoredDataset(store, record) for record in store.datasets(parent=0)]
        return {trial.seconds for dataset in datasets for trial in dataset.trials_of("knn")}

    before = inner()
    with pytest.raises(InputError, match="No model named 'svm'"):
        finished.resume(restart=["knn", "svm"], trials=9)
    assert finished.resume().result().dataset.settings.trials == 1
    assert inner() == before
    finished.resume(restart="knn")
    assert len(inner() - before) == 2
