"""A full report needs new fits. They are made once, and again only when the trials have changed."""

import shutil

import pytest

from automl_bench import open_run

# It notes each fit. Its second trial is much better than its first, which predicts next to nothing.
PLUGIN = """
    from sklearn.linear_model import Ridge

    class Noting(Ridge):
        def fit(self, X, y):
            with open({log!r}, "a") as log:
                log.write(f"{{self.alpha}}\\n")
            return super().fit(X, y)

    @hookimpl
    def automl_bench_models():
        yield Model("noting", REGRESSION, lambda context: Noting(alpha=1000), starts=[{{"alpha": 1}}])
"""


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("fits") / "fits.txt"


@pytest.fixture(scope="module")
def plugin(plugin_file, log):
    return plugin_file(PLUGIN.format(log=str(log)))


@pytest.fixture(scope="module")
def reported(run, customers, plugin, log):
    """A run of one trial that has had its full report."""
    table = customers(40)[["age", "visits", "spend"]]
    finished = run(table, "spend", models=["noting"], plugin=[plugin], folds=2, repeats=1, workers=1)
    log.write_text("")
    finished.report(full=True)
    assert set(log.read_text().split()) == {"1000"}
    return finished


@pytest.fixture
def copy(reported, tmp_path):
    return shutil.copytree(reported.folder, tmp_path / "run")


@pytest.fixture
def full_report(cli, plugin, log):
    """Returns the `alpha` of every fit that the report made."""

    def write(folder):
        log.write_text("")
        assert cli("report", folder, "--full", "--plugin", plugin).status == 0
        return set(log.read_text().split())

    return write


def test_a_second_full_report_fits_nothing_and_draws_the_same_charts(reported, copy, full_report, read):
    (copy / "report.html").unlink()
    assert not full_report(copy)
    charts = read(copy / "report.html").charts
    assert any("learning" in name for name in charts)
    assert charts == read(reported.folder / "report.html").charts


def test_after_a_resume_has_added_trials_the_new_best_one_is_measured(copy, full_report):
    open_run(copy).resume(trials=2)
    assert full_report(copy) == {"1"}


def test_neither_a_damaged_file_nor_a_report_that_could_not_fit_stands_in_for_the_fits(copy, full_report):
    (file,) = copy.rglob("*diagnostics*")
    file.write_bytes(file.read_bytes()[:100])
    open_run(copy).report(full=True)  # without its plugin
    assert full_report(copy) == {"1000"}
