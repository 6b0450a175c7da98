"""The tutorial's commands and code run, in order."""

import re
import shlex
from pathlib import Path

import pandas as pd

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tutorial_runs(cli, read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, code in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL):
        if language == "sh":
            for line in code.splitlines():
                finished = cli(*shlex.split(line)[1:])
                assert finished.status == 0, finished.err
        elif language == "csv":
            Path("passengers.csv").write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, {})
    assert list(pd.read_csv("predictions.csv").prediction) == [1, 0]
    assert "l1_path" in read(Path("reports/wine/report.html")).charts
    assert "selection_path" in read(Path("selection.html")).charts
