"""A third party's encoders of dates, of text and of categories with many values."""

import json
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from automl_bench import REGRESSION, InputError, Run, check_plugin, open_run, rank_features, select_features
from automl_bench.evaluation.features import encoded_kinds

LEVELS, ROWS = 80, 800
DAYS = 18_000 + 3 * np.arange(LEVELS)  # since 1970
VALUES = {
    "date": pd.to_datetime(DAYS, unit="D").to_numpy(),
    "text": np.array([f"The parcel number {at} came late and the box was damp" for at in range(LEVELS)]),
    "high_cardinality": np.array([f"shop-{at:02}" for at in range(LEVELS)]),
}
EFFECTS = np.random.default_rng(0).permutation(LEVELS) - 40.0
SPLITTER = KFold(3, shuffle=True, random_state=0)
PLUGIN = """
    import json
    import numpy as np

    def note(**facts):
        with open({log!r}, "a") as log:
            log.write(json.dumps(facts) + "\\n")

    def cells(X):
        return list(X) if isinstance(X, Texts) else X[:, 0].tolist()

    class Lookup:
        '''Gives the target that went with the value in training, to the nearest whole number.'''

        def fit_transform(self, X, y):
            note(cells=cells(X), y=y.tolist())
            self.targets, self.kinds_ = dict(zip(cells(X), y.round())), ["indicator"]
            return self.transform(X)

        def transform(self, X):
            return np.array([[self.targets.get(cell, 0.5)] for cell in cells(X)])

    class LastFeature:
        def __init__(self, context):
            self.kinds = context.kinds

        def fit(self, X, y):
            note(kinds=self.kinds)

        def predict(self, X):
            return X[:, -1]

    @hookimpl
    def automl_bench_preprocessors():
        yield Preprocessor("lookup", {stage!r}, lambda context: Lookup(), default={default}, tasks={tasks})

    @hookimpl
    def automl_bench_models():
        yield Model("last", REGRESSION, LastFeature, preprocess=["no_impute", "no_encode", "no_scale"])
"""


@dataclass
class Encoded:
    stage: str
    table: pd.DataFrame
    level: np.ndarray  # each row's position in `VALUES`
    finished: Run
    notes: list[dict]

    def noted(self, name):
        return [note for note in self.notes if name in note]


@pytest.fixture(scope="module")
def encode(run, plugin_file, tmp_path_factory):
    """The target is the value's effect, plus a little that tells the rows apart."""

    def start(stage, default=False, tasks=REGRESSION, **options):
        random, log = np.random.default_rng(0), tmp_path_factory.mktemp("notes") / "notes.jsonl"
        level = random.permutation(ROWS) % LEVELS
        y = EFFECTS[level] + random.uniform(-0.1, 0.1, ROWS)
        table = pd.DataFrame({"noise": random.normal(size=ROWS), "value": VALUES[stage][level], "y": y})
        plugin = plugin_file(PLUGIN.format(log=str(log), stage=stage, default=default, tasks=tasks))
        options = {"models": ["last"], "exclude": "baseline", "cv": SPLITTER, "workers": 1, **options}
        finished = run(table, "y", plugin=[plugin], **options)
        return Encoded(stage, table, level, finished, list(map(json.loads, log.read_text().splitlines())))

    return start


@pytest.fixture(scope="module", params=VALUES)
def encoded(request, encode):
    return encode(request.param, preprocess=["lookup"])


def test_a_plugins_encoder_takes_the_place_of_the_built_in_one(encoded):
    # A date and a category's code stay beside what their encoder adds. A text does not.
    kept = {"date": ["number"], "text": [], "high_cardinality": ["category"]}[encoded.stage]
    assert [note["kinds"] for note in encoded.noted("kinds")] == [["number", *kept, "indicator"]] * 3
    assert list(encoded.finished.out_of_fold("last").prediction) == list(EFFECTS[encoded.level])


def test_an_encoder_is_fitted_once_for_each_fold_on_its_training_rows_alone(encoded):
    promised = {"date": DAYS, "text": VALUES["text"], "high_cardinality": np.arange(LEVELS)}[encoded.stage]
    expected = [
        {"cells": list(promised[encoded.level[train]]), "y": list(encoded.table.y[train])}
        for train, _ in SPLITTER.split(encoded.table)
    ]
    found = [{"cells": note["cells"], "y": note["y"]} for note in encoded.noted("cells")]
    assert sorted(found, key=lambda fit: fit["y"]) == sorted(expected, key=lambda fit: fit["y"])


def test_new_rows_go_through_the_encoder_that_was_fitted(encoded):
    unseen = pd.Timestamp("2019-04-15") if encoded.stage == "date" else "Nothing like the others"
    values = [*VALUES[encoded.stage][[7, 70, 3]], unseen, None]
    rows = pd.DataFrame({"value": values, "noise": 0.0})
    assert list(encoded.finished.predict(rows, "last", force=True)) == [*EFFECTS[[7, 70, 3]], 0.5, 0.5]


def test_an_encoder_that_declares_itself_the_default_is_used_unasked(encode):
    encoded = encode("text", default=True)
    assert list(encoded.finished.out_of_fold("last").prediction) == list(EFFECTS[encoded.level])


def test_without_its_plugin_a_default_encoder_is_not_silently_swapped_for_the_built_in_one(encode):
    folder = encode("text", default=True, models=["linear"]).finished.folder
    with pytest.raises(InputError, match="linear was scored with lookup"):
        open_run(folder).importances(trusted=False)


def test_a_default_encoder_for_another_task_leaves_the_built_in_one(encode):
    encoded = encode("text", default=True, tasks={"binary"})
    assert len(encoded.noted("kinds")) == 3
    assert not encoded.noted("cells")


def test_an_encoder_that_is_neither_named_nor_the_default_is_left_alone(encode):
    assert not encode("text").noted("cells")


@pytest.mark.parametrize(
    ("shape", "kinds", "cause"),
    [((3,), None, "wrong shape"), ((3, 2), ["number"], "each of 2"), ((3, 1), ["numeric"], "indicator")],
)
def test_an_output_that_its_kinds_do_not_describe_is_refused(shape, kinds, cause):
    with pytest.raises(ValueError, match=cause):
        encoded_kinds(SimpleNamespace(kinds_=kinds), np.zeros(shape))


CATEGORICAL = """
    import numpy as np
    from sklearn.base import BaseEstimator

    class Third(BaseEstimator):
        def fit_transform(self, X, y, groups=None):
            assert len(groups) == len(y)
            self.kinds_ = ["category"]
            return self.transform(X)

        def transform(self, X):
            return np.array([[sum(map(ord, text)) % 3] for text in X], float)

    @hookimpl
    def automl_bench_preprocessors():
        yield Preprocessor("third", "text", lambda context: Third(), default=True)
"""


@pytest.fixture
def by_thirds():
    """The target depends on the category that `Third` makes of the text, and not in a straight line."""
    random = np.random.default_rng(0)
    notes = random.choice(VALUES["text"], 300)
    y = [sum(map(ord, text)) % 3 == 1 for text in notes] + random.normal(0, 0.1, 300)
    return pd.DataFrame({"note": notes, "noise": random.normal(size=300), "y": y})


def test_an_encoders_category_is_dummy_coded_for_aic_and_bic(by_thirds, plugin_file):
    found = select_features(by_thirds, "y", method="bic", plugin=[plugin_file(CATEGORICAL)], workers=1)
    assert list(found.selected) == ["note"]
    assert found.expected.score == pytest.approx(0.1, rel=0.2)


def test_check_gives_an_encoder_its_groups(plugin_file):
    findings = check_plugin(str(plugin_file(CATEGORICAL)), workers=1)
    assert {finding.status for finding in findings} == {"passed"}


def test_importance_refuses_to_swap_a_runs_encoder_for_the_built_in_one(run, by_thirds, plugin_file):
    folder = run(by_thirds, "y", models=["ridge"], plugin=[plugin_file(CATEGORICAL)]).folder
    with pytest.raises(InputError, match="encoded by third"):
        rank_features(folder, model="ridge")
