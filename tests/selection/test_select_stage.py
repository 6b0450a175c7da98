import numpy as np
import pandas as pd
import pytest

from automl_bench import Context
from automl_bench.registry import load_registry

NAMES = ["select_sequential", "select_l1", "select_importance"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("task", "cuts"), [("regression", None), ("binary", [1]), ("multiclass", [0, 2])])
def test_a_category_stays_with_all_of_its_dummies(name, task, cuts):
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=(200, 3)), np.eye(3)[random.integers(3, size=200)]])
    y = X[:, 1] + 3 * X[:, 5]
    selector = load_registry().get("preprocessor", name).build(Context(task, sources=(0, 1, 2, 3, 3, 3)))
    selector.fit(X, y if cuts is None else np.digitize(y, cuts))
    assert list(selector.get_support(indices=True)) == [1, 3, 4, 5]


def test_selection_inside_a_run_finds_nothing_in_noise(run):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 200))).assign(y=np.arange(100) % 2)
    board = run(table, "y", models="logistic", preprocess="select_l1", repeats=1).leaderboard()
    assert board.set_index("model").loc["logistic", "score"] < 0.65
