"""`describe --html` and `select --html`."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler


@pytest.fixture
def describe(cli, read, tmp_path):
    def draw(table, *flags):
        table.to_csv(tmp_path / "table.csv", index=False)
        finished = cli("describe", tmp_path / "table.csv", "--html", tmp_path / "page.html", *flags)
        assert finished.status == 0, finished.err
        return read(tmp_path / "page.html")

    return draw


def formula(page):
    return re.search('class="formula">(.*?)<', page.markup)[1]


def test_a_linear_boundary_has_its_equation_in_the_columns_own_units(describe, customers):
    table = customers(80).drop(columns="spend").dropna()
    flags = ["--target", "churn", "--positive", "yes", "--plot", "visits,age", "--model", "logistic"]
    page = describe(table, *flags)
    scaler = StandardScaler().fit(X := table[["visits", "age"]])
    fit = LogisticRegression().fit(scaler.transform(X), table.churn)
    slopes = fit.coef_[0] / scaler.scale_
    found = re.fullmatch(
        r"log odds of churn being yes = −(\S+) \+ (\S+) × visits \+ (\S+) × age", formula(page)
    )
    expected = [slopes @ scaler.mean_ - fit.intercept_[0], *slopes]
    assert [float(text) for text in found.groups()] == pytest.approx(expected, rel=5e-3)
    assert [trace["name"] for trace in page.charts["tsne"]["data"]] == ["no", "yes"]
    assert "visits × age" in formula(describe(table, *flags, "--preprocess", "polynomial"))


def test_a_regression_gets_its_curve(describe):
    x = np.random.default_rng(0).uniform(0, 5, 60)
    table = pd.DataFrame({"x": x, "y": 7 - 3 * x + 2 * x**2})
    page = describe(table, "--target", "y", "--plot", "x", "--model", "linear", "--preprocess", "polynomial")
    assert formula(page) == "y = 7 − 3 × x + 2 × x²"
    curve = page.charts["boundary"]["data"][-1]
    assert curve["y"] == pytest.approx(np.polyval([2, -3, 7], curve["x"]), abs=0.01)


def test_without_a_target_the_maps_show_clusters(describe):
    centres = np.repeat([[0, 0, 0], [9, 0, 9], [0, 9, 9]], 20, axis=0)
    table = pd.DataFrame(centres + np.random.default_rng(0).normal(size=centres.shape), columns=list("abc"))
    charts = describe(table).charts
    assert [len(trace["x"]) for trace in charts["pca"]["data"]] == [20, 20, 20]
    assert charts["correlations"]["data"][0]["z"] == pytest.approx(
        table.corr("spearman").to_numpy(), abs=0.006
    )


def test_no_identifier_free_text_or_one_off_value_is_quoted(describe, private, names):
    flags = ["--target", names["churn"], "--plot", f"branch,{names['visits']}", "--model", "lightgbm"]
    page = describe(private.head(80), *flags)
    assert "north" in page.charts["boundary"]["layout"]["xaxis"]["ticktext"]
    assert "secret" not in page.markup


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--plot Fare,Age", "--plot needs --html"),
        ("--html out.html --model logistic", "--model needs --plot"),
        ("--html out.html --plot Fare", "two different columns"),
        ("--html out.html --plot Fare,Name", "Cannot plot 'Name'"),
        ("--html out.html --plot Fare,Agee", "Did you mean 'Age'"),
        ("--html out.html --plot Fare,Survived", "the target"),
        ("--html out.html --plot Fare,Age --model linear", "does not suit a binary task"),
    ],
)
def test_a_picture_that_cannot_be_drawn_says_why(cli, flags, cause):
    finished = cli("describe", "titanic", *flags.split())
    assert finished.status == 2 and cause in finished.err


def test_the_page_never_overwrites_the_table(cli, churn, tmp_path):
    churn.to_csv(path := tmp_path / "table.csv", index=False)
    assert cli("describe", path, "--html", path).status == 2
    assert pd.read_csv(path).shape == churn.shape


def test_a_selections_page_draws_the_path_that_was_printed(cli, read, tmp_path):
    path = tmp_path / "page.html"
    printed = cli("select", "diabetes", "--model", "ridge", "--html", path, "--format", "json").json
    visited = read(path).charts["selection_path"]["data"][1]
    assert visited["x"] == [step["features"] for step in printed["path"]]
    assert visited["y"] == pytest.approx([step["score"] for step in printed["path"]], rel=1e-3)
    assert f"Selected: {' '.join(printed['selected'])}" in read(path).text
