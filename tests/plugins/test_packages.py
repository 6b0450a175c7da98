"""Plugin packages, built as wheels, installed into a folder of their own and found by entry point."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from automl_bench import check_plugin, get_model
from automl_bench.cli import main
from automl_bench.registry import load_registry

EXAMPLE = Path(__file__).parents[2] / "plugins" / "example"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Unpacking a pure-Python wheel is installing it, and needs neither pip nor a network."""

    def install(package):
        from hatchling.build import build_wheel

        with monkeypatch.context() as inside:
            inside.chdir(package)
            wheel = tmp_path / build_wheel(str(tmp_path))
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(tmp_path / "site")
        monkeypatch.syspath_prepend(tmp_path / "site")

    return install


def test_the_example_package_installs_and_all_four_kinds_conform(install, tmp_path):
    install(shutil.copytree(EXAMPLE, tmp_path / "example"))
    found = {
        (entry.kind, entry.name)
        for entry in load_registry().entries
        if entry.source == "automl-bench-example"
    }
    assert found == {
        ("model", "lda"),
        ("preprocessor", "scale_power"),
        ("metric", "cohen_kappa"),
        ("dataset", "breast_cancer"),
    }
    assert {(entry.kind, entry.name) for entry in check_plugin("automl-bench-example", workers=1)} == found


def test_a_new_plugin_installs_and_its_test_passes(install, tmp_path):
    package = tmp_path / "My-Idea"
    assert main(["new-plugin", str(package)]) == 0
    install(package)
    assert get_model("my_idea").space
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=package, env=environment, capture_output=True)
    assert b"1 passed" in done.stdout


@pytest.mark.parametrize(
    ("name", "cause"), [("9lives", "Bad plugin name"), ("ridge", "taken"), ("mine", "exists")]
)
def test_a_new_plugin_overwrites_and_shadows_nothing(tmp_path, capsys, name, cause):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "pyproject.toml").touch()
    assert main(["new-plugin", str(tmp_path / name)]) == 2
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.rglob("*")] == ["mine", "pyproject.toml"]
