"""The plugin guide's examples run, and the catalogue is current."""

import re
import runpy
import shlex
import sys
from pathlib import Path

from automl_bench.cli import main

DOCS = Path(__file__).parents[2] / "docs"


def test_the_catalogue_is_current():
    generated = runpy.run_path(str(DOCS / "write_catalogue.py"))["page"]()
    assert (DOCS / "catalogue.md").read_text(encoding="utf-8") == generated, "python docs/write_catalogue.py"


def test_the_guides_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    guide = (DOCS / "plugins.md").read_text(encoding="utf-8")
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", guide, re.DOTALL):
        if language == "sh":
            for line in code.splitlines():
                assert main(shlex.split(line)[1:]) == 0, line
        elif file := re.match(r"# (\w+\.py)\n", code):
            Path(file[1]).write_text(code, encoding="utf-8")
        else:
            exec(code, names := {})
            for name in names:
                if name.startswith("test_"):
                    names[name]()
    printed = capsys.readouterr().out
    assert re.search(r"qda +\d\.\d+", printed)
    assert "median_error" in printed
