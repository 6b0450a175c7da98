"""The preprocessors that models try: trends, the log target, recent rows, n-grams and interactions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import Ridge

from automl_bench import Texts, check_plugin, open_run
from automl_bench_plugins.estimators import ngrams
from automl_bench_plugins.estimators.interactions import Interactions
from automl_bench_plugins.estimators.targets import Detrended, LogTarget

QUICK = {"workers": 1, "ensemble": False, "racing": False, "lookahead": 1}


def texts(strings):
    return Texts(np.arange(len(strings)), tuple(strings))


def tried(finished, model):
    params = finished.trials().query("model == @model").params
    return {value for trial in params for key, value in trial.items() if key.startswith("preprocess.")}


@given(
    st.lists(st.floats(-1e9, 1e9).map(lambda value: round(value, 3)), min_size=3, max_size=20), st.booleans()
)
def test_a_target_transform_is_undone_whatever_the_signs(values, with_trend):
    y = np.array(values)
    X = np.column_stack([np.arange(len(y)), np.resize([0, 1, np.nan], len(y))])
    transformer = Detrended([1], log=True) if with_trend else LogTarget()
    assert transformer.inverse_transform(X, transformer.fit_transform(X, y)) == pytest.approx(y, abs=1e-3)


@pytest.mark.parametrize(
    ("level", "winner"), [(lambda day: 100 + day, "detrend"), (lambda day: 100 * 1.01**day, "log_detrend")]
)
def test_a_booster_carries_a_trend_past_the_training_range(run, level, winner):
    day = np.arange(360)
    table = pd.DataFrame({"day": day, "y": level(day) + np.random.default_rng(0).normal(size=360)})
    finished = run(table[:300], "y", columns=["day"], order_by="day", models=["lightgbm"], trials=4, **QUICK)
    assert finished.leaderboard().params[0]["preprocess.target"] == winner
    assert list(open_run(finished.folder).predict(table[300:])) == pytest.approx(level(day[300:]), rel=0.03)


def test_recent_rows_halve_in_weight_with_each_fifth_of_the_training_rows(run):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"day": random.permutation(120), "x": random.normal(size=120), "y": random.normal(size=120)}
    )
    options = {"columns": ["x"], "order_by": "day", "preprocess": ["recent_rows"], "models": ["linear"]}
    slope, intercept = np.polyfit(table.x, table.y, 1, w=np.sqrt(2 ** (table.day / 24)))
    found = run(table, "y", **options, **QUICK).predict(table[:5], "linear")
    assert list(found) == pytest.approx(list(slope * table.x[:5] + intercept))


def test_recent_rows_needs_a_time_order(run, spend):
    board = run(spend, "spend", models=["linear"], preprocess=["recent_rows"]).leaderboard()
    assert "needs --order-by" in board.set_index("model").error["linear"]


def test_a_model_tries_only_what_suits_the_table_and_what_the_user_has_left_open(run, spend):
    options = {"models": ["ridge"], "trials": 3, **QUICK}
    skewed = spend.assign(spend=np.exp(spend.spend / 20))
    assert tried(run(spend, "spend", **options), "ridge") == set()
    assert tried(run(skewed, "spend", **options), "ridge") == {"no_target", "log_target"}
    assert tried(run(skewed, "spend", preprocess=["no_target"], **options), "ridge") == set()


@given(st.lists(st.text("ab é中ß", max_size=12), min_size=1, max_size=5))
def test_texts_share_as_many_character_ngrams_as_scikit_learn_counts(strings):
    found = ngrams._character_ngrams(tuple(strings))
    padded = [f" {text.casefold()} ".replace(" ", "_") for text in [*strings, "never empty"]]
    expected = CountVectorizer(analyzer="char", ngram_range=(3, 5), binary=True).fit_transform(padded)[:-1]
    assert (found @ found.T).toarray().tolist() == (expected @ expected.T).toarray().tolist()


def test_each_row_is_scored_by_scikit_learns_ridge_without_its_fold():
    random = np.random.default_rng(0)
    strings = [
        " ".join(random.choice(["red", "green", "blue", "not", "very", "dark"], 4)) for _ in range(100)
    ]
    y, folds = random.normal(size=(100, 2)), np.arange(100) % 3
    X = TfidfVectorizer(ngram_range=(1, 2), binary=True, min_df=2).fit_transform(strings).toarray()
    found = ngrams.TfidfRidge(ngrams._word_ngrams, 1.5).cross_fit(texts(strings), y, folds)
    for fold in range(3):
        ridge = Ridge(1.5, fit_intercept=False).fit(X[folds != fold], y[folds != fold])
        assert found[folds == fold] == pytest.approx(ridge.predict(X[folds == fold]), abs=1e-3)


def test_word_order_is_learnt_in_a_script_without_spaces(run):
    random = np.random.default_rng(0)
    y = random.integers(2, size=300)
    filler = ["".join(random.choice(list("天地人山川日月風花雪"), 30)) for _ in y]
    table = pd.DataFrame(
        {"note": [text + ("好不", "不好")[label] + text[:9] for text, label in zip(filler, y, strict=True)]}
    )
    finished = run(table.assign(y=y), "y", models=["logistic"], kind={"note": "text"}, trials=2, **QUICK)
    with_terms, with_ngrams = finished.trials().query("model == 'logistic'").score
    assert with_terms < 0.65 < 0.95 < with_ngrams


def test_ngram_scores_of_training_rows_say_nothing_about_noise():
    random = np.random.default_rng(0)
    strings = [" ".join(map(str, random.integers(1000, 2000, 12))) for _ in range(300)]
    y, groups = np.tile(random.normal(size=300), 2), np.tile(np.arange(300), 2)  # each row has a copy
    scores = ngrams.NgramEncoder().fit_transform(texts(strings * 2), y, groups)[:, -2:]
    assert np.abs(np.corrcoef(scores.T, y)[-1, :2]).max() < 0.2


def test_the_combination_that_makes_the_target_comes_first():
    X = np.random.default_rng(0).normal(size=(2000, 12))
    found = Interactions(random_state=0).fit_transform(X, X[:, 3] - X[:, 7])
    assert np.abs(found[:, 0]) == pytest.approx(np.abs(X[:, 3] - X[:, 7]))


def test_a_number_is_set_against_its_categorys_mean():
    random = np.random.default_rng(0)
    shop, excess = random.integers(8, size=3000), random.normal(size=3000)
    X = np.column_stack([shop, 10.0 * shop + excess])
    transformer = Interactions([0], random_state=0).fit(X, excess)
    assert transformer.transform(X)[:, 0] == pytest.approx(excess, abs=0.25)
    assert np.isfinite(transformer.transform(np.array([[np.nan, 1.0]]))).all()


OWN = """
    from sklearn.linear_model import Ridge
    from sklearn.preprocessing import FunctionTransformer

    @hookimpl
    def automl_bench_preprocessors():
        yield Preprocessor("backwards", "weight", lambda context: FunctionTransformer(lambda X: X - 0.5))

    @hookimpl
    def automl_bench_models():
        yield Model("weighted", REGRESSION, lambda context: Ridge(), tries=["backwards"])
        yield Model("misspelt", REGRESSION, lambda context: Ridge(), tries=["log_targt"])
"""


def test_mistakes_in_what_a_model_tries_are_named(run, spend, plugin_file):
    options = {"models": ["weighted", "misspelt"], "plugin": [plugin_file(OWN)], "trials": 2, **QUICK}
    shuffled = run(spend, "spend", **options).leaderboard().set_index("model")
    assert (shuffled.trials["weighted"], shuffled.failed_trials["weighted"]) == (1, 0)
    assert "Did you mean 'log_target'" in shuffled.error["misspelt"]
    ordered = run(spend, "spend", order_by="visits", **options).leaderboard().set_index("model")
    assert "none negative" in ordered.error["weighted"]
    with pytest.raises(AssertionError, match="negative weights"):
        check_plugin("backwards", plugin=options["plugin"], workers=1)


@pytest.mark.parametrize("lowest", [1, -5])
def test_an_outlying_row_cannot_explode_on_its_way_back_from_the_logarithm(lowest):
    y, transformer = np.array([lowest, 3, 10, 101.0]), LogTarget()
    transformer.fit_transform(None, y)
    assert list(transformer.inverse_transform(None, np.array([9.0, 1e6]))) == [101 + 2 * (101 - lowest)] * 2
