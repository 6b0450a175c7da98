"""Where a run's folder may be."""

import os
import sys

import pytest

from automl_bench import open_run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and modes")


def test_a_folder_opens_by_the_name_that_made_it(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    run("iris", models="knn", out="~/run")
    assert open_run("~/run").folder == tmp_path / "run"


def test_a_link_may_name_a_folder_that_is_yet_to_be_made(run, tmp_path):
    (tmp_path / "link").symlink_to("target")
    run("iris", models="knn", out=tmp_path / "link")
    assert open_run(tmp_path / "link").folder.samefile(tmp_path / "target")


def test_the_users_group_may_write_where_the_umask_says_so(run, tmp_path):
    before = os.umask(0o002)
    try:
        folder = run("iris", models="knn", out=tmp_path / "run").folder
    finally:
        os.umask(before)
    assert [path.name for path in (folder, *folder.iterdir()) if not path.stat().st_mode & 0o020] == []


def test_a_file_in_the_way_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "reports").touch()
    assert "reports is a file" in cli("run", "iris").err


def test_a_deleted_working_folder_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    assert "current folder no longer exists" in cli("run", "iris").err
