import html
import json
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

BROKEN = """
class Broken:
    def fit(self, X, y):
        raise RuntimeError("<img src=x onerror=alert(1)> no luck")

@hookimpl
def automl_bench_models():
    yield Model("broken", ALL_TASKS, lambda context: Broken())
"""
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@dataclass
class Page:
    """A written page, as far as it can be read without a browser."""

    path: Path

    @property
    def markup(self):
        """Everything but plotly.js."""
        return self.path.read_text(encoding="utf-8").partition("</footer>")[0]

    @property
    def text(self):
        without_code = re.sub(r"<(script|style).*?</\1>", " ", self.markup, flags=re.DOTALL)
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", without_code)).split())

    @property
    def charts(self):
        found = re.findall(r'data-name="([^"]*)"[^>]*><script[^>]*>(.*?)</script>', self.markup)
        return {name: json.loads(figure) for name, figure in found}


@pytest.fixture(scope="session")
def read():
    return Page


@pytest.fixture(scope="session")
def names():
    """Column names that a careless page would run, lose or mangle."""
    return {
        "age": "</script><b>age</b>",
        "visits": "访问次数",
        "plan": "$x$ %{y} {{ 7*7 }}",
        "churn": "<img src=//churn.invalid>",
    }


@pytest.fixture(scope="session")
def private(customers, names):
    """A table with hostile names, whose identifiers, free text and one-off values all hold `secret`."""
    table = customers(200).drop(columns="spend").rename(columns=names)
    words = np.random.default_rng(0).choice(
        ["secretlate", "secretkind", "secretrude", "secretslow"], (200, 6)
    )
    return table.assign(
        customer_id=[f"secret{row:05}" for row in range(200)],
        remark=[f"{' '.join(chosen)} call {row}" for row, chosen in enumerate(words)],
        branch=["secretbranch", *["north", "south"] * 99, "north"],
    )


@pytest.fixture(scope="session")
def binary(run, private, names, plugin_file):
    models = ["logistic", "lightgbm", "broken"]
    options = {"trials": 9, "racing": False, "folds": 3, "repeats": 1, "costs": (1, 4), "metric": "roc_auc"}
    return run(private, names["churn"], models=models, plugin=[plugin_file(BROKEN)], report=True, **options)


@pytest.fixture(scope="session")
def suite(run):
    """Both other tasks."""
    return run(["iris", "diabetes"], models=["ridge", "knn"], trials=2, folds=3, repeats=1, report=True)


@pytest.fixture(scope="session")
def full_suite(suite, tmp_path_factory):
    return suite.report(tmp_path_factory.mktemp("full") / "report.html", full=True)


@pytest.fixture(scope="session")
def full_binary(binary, tmp_path_factory):
    return binary.report(tmp_path_factory.mktemp("full") / "report.html", full=True)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The browser tests need Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)


@pytest.fixture
def visit(browser):
    """Open a file. The test fails on any console message, script error, dialog or request."""
    complaints, pages = [], []

    def open_file(path, width=1200, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        pages.append(page)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on(
            "request",
            lambda sent: sent.url.startswith((path.as_uri(), "data:")) or complaints.append(sent.url),
        )
        page.goto(path.as_uri())
        return page

    yield open_file
    for page in pages:
        page.close()
    assert complaints == []
