"""Closed pipes, other encodings and other shells."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from automl_bench.cli import main
from automl_bench.report import escaping
from automl_bench.report.text import print_table
from automl_bench.system.shell import command_line

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX descriptors and locales")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and any bytes in a name")
COMMAND = [sys.executable, "-m", "automl_bench"]
QUICK = ["--models", "knn", "--trials", "2", "--workers", "1"]


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_a_run_outlives_its_reader(closed_pipe, tmp_path):
    command = [*COMMAND, "run", "iris", *QUICK, "--out", tmp_path]
    assert subprocess.call(command, stdout=closed_pipe, stderr=closed_pipe) == 0
    assert (tmp_path / "report.html").exists()


def test_a_run_from_python_outlives_its_reader(closed_pipe, tmp_path):
    code = "import automl_bench; automl_bench.compare('iris', models='knn', trials=1, out='.', verbose=True)"
    subprocess.call([sys.executable, "-c", code], stderr=closed_pipe, cwd=tmp_path)
    assert (tmp_path / "report.html").exists()


def test_a_closed_pipe_keeps_the_exit_status(closed_pipe):
    assert subprocess.call([*COMMAND, "--help"], stdout=closed_pipe) == 0
    assert subprocess.call([*COMMAND, "leaderboard", "nowhere"], stderr=closed_pipe) == 2


@posix
def test_a_run_needs_no_standard_stream(tmp_path):
    command = [*COMMAND, "run", "iris", *QUICK, "--out", tmp_path]
    assert subprocess.call(command, preexec_fn=lambda: os.closerange(0, 3)) == 0
    assert (tmp_path / "report.html").exists()


@linux
def test_results_that_cannot_be_written_are_an_error():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "plugins"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n"), "standard output" in done.stderr) == (2, 1, True)


@posix
def test_an_ascii_locale_takes_chinese_names(python, churn, tmp_path):
    churn.rename(columns={"churn": "流失"}).to_csv(tmp_path / "表.csv", index=False)
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = python(*COMMAND[1:], "run", "表.csv", "--target", "流失", *QUICK, cwd=tmp_path, env=ascii_only)
    assert (done.status, "表" in done.out) == (0, True), done.err


@linux
def test_a_name_in_another_encoding_is_one_line(cli, churn, tmp_path):
    churn.to_csv(file := tmp_path / os.fsdecode(b"caf\xe9.csv"), index=False)
    done = cli("run", file, "--target", "churn", *QUICK)
    assert (done.status, done.err.count("\n"), "rename it" in done.err) == (2, 1, True)


def test_redirected_results_are_utf8_with_plain_line_ends_on_windows(churn, tmp_path, monkeypatch):
    churn.rename(columns={"plan": "Łódź"}).to_csv(tmp_path / "churn.csv", index=False)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252", newline="\r\n"))
    assert main(["describe", str(tmp_path / "churn.csv"), "--format", "csv"]) == 0
    written = sys.stdout.buffer.getvalue()
    assert ("Łódź".encode() in written, b"\r" in written) == (True, False)


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("a\x1b]0;title\x07b\x1b]8;;link\x1b\\c", "abc"),
        ("a\x9b2Jb\x1bc\x08\x00", "ab"),
        ("\x1b[0m=1+1", "'=1+1"),
        ("one\r\ntwo\nthree\tfour", "one\r\ntwo\nthree\tfour"),
        ("shown\rhidden", "shown\nhidden"),
        ("\u202bשלום\u202c\xa0", "\u202bשלום\u202c\xa0"),
    ],
)
def test_csv_holds_no_terminal_codes(cell, written, capsys):
    print_table([{cell: cell}], "csv")
    assert list(csv.reader(io.StringIO(capsys.readouterr().out, newline=""))) == [[written], [written]]


@given(st.text("\x1b\x9b\x9d\x07[]\\0;m=a\n"))
def test_no_code_is_left_by_removing_another(text):
    cell = escaping.spreadsheet(text)
    assert cell.replace("\n", "").isprintable()
    assert not cell.lstrip().startswith("=")


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"\\server\share\run", r"\\server\share\run"),
        (r"C:\My runs\a", r'"C:\My runs\a"'),
        ("R&D^2", '"R&D^2"'),
        ("C:\\My runs\\", r'"C:\My runs\\"'),
        ("a%PATH%b", '"a"^%"PATH"^%"b"'),
        ('say "no"', '"say ""no"""'),
        ("", '""'),
    ],
)
def test_commands_are_quoted_for_cmd(word, quoted, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        line = command_line("resume", word)
    assert line == f"resume {quoted}"
