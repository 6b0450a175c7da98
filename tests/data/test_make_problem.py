import numpy as np
import pandas as pd
import pytest

from automl_bench import InputError

ROWS = 240


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, ROWS))
    return pd.DataFrame({"a": a, "b": b, "y": np.where(a + random.normal(size=ROWS) > 0.5, "yes", "no")})


def names(problem):
    return [column.name for column in problem.features.columns]


def said(problem):
    return " ".join(problem.notes + problem.warnings)


@pytest.mark.parametrize(
    "labels", [[3, 7, 42], [-1, 1], [False, True], ["no", "yes"], ["да", "是", "ναι"], [0.5, 1.5]]
)
@pytest.mark.parametrize("in_file", [False, True])
def test_classes_are_the_users_own_labels(labels, in_file, frame, problem_from, write):
    truth = labels * (ROWS // len(labels))
    frame["y"] = truth
    problem = problem_from(write(frame.to_csv(index=False)) if in_file else frame)
    assert [repr(problem.classes[code]) for code in problem.y] == list(map(repr, truth))
    assert list(problem.classes) == sorted(labels)


@pytest.mark.parametrize("labels", [["1", "2"], [" <=50K", " >50K"], ["007", "07"]])
def test_text_labels_in_a_frame_stay_as_they_are(labels, frame, problem_from):
    assert list(problem_from(frame.assign(y=labels * (ROWS // 2))).classes) == labels


@pytest.mark.parametrize("slips", [["yes", " yes "], [" Yes ", "Yes"]])
def test_spellings_of_one_class_are_merged_and_it_says_so(slips, frame, problem_from):
    problem = problem_from(frame.assign(y=[*slips, *["Yes", "No"] * (ROWS // 2 - 1)]))
    assert set(problem.classes) == {"Yes", "No"}
    assert "Merged" in said(problem)


def test_rows_without_a_target_are_left_out_and_counted(frame, problem_from):
    frame["y"] = [None, "?", 1, 0] * (ROWS // 4)
    problem = problem_from(frame)
    assert problem.classes == (0, 1) and "Left out 120 rows" in said(problem)
    assert (
        problem.features.values[:, 0].tolist()
        == frame.a[problem.rows].tolist()
        == frame.a[frame.index % 4 > 1].tolist()
    )


def test_the_positive_class_is_the_rarer_one_unless_given(frame, problem_from):
    frame["y"] = ["a", "b", "b"] * (ROWS // 3)
    assert problem_from(frame).classes == ("b", "a")
    assert problem_from(frame, positive="b").classes == ("a", "b")
    assert problem_from(frame.assign(y=frame.y == "b"), positive="true").classes == (False, True)


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (np.arange(ROWS) % 10 + 1, "multiclass"),
        (np.arange(ROWS) % 40, "regression"),
        ([0.5, 1, 2] * 80, "regression"),
    ],
)
def test_the_inferred_task_is_stated_and_can_be_overridden(values, task, frame, problem_from):
    problem, other = (
        problem_from(frame.assign(y=values)),
        {"multiclass": "regression", "regression": "multiclass"}[task],
    )
    assert problem.task == task and f"Task: {task}" in said(problem) and "--task" in said(problem)
    assert problem_from(frame.assign(y=values), task=other).task == other


def test_a_rare_class_is_kept_and_named(frame, problem_from):
    frame.loc[0, "y"] = "maybe"
    assert "'maybe' (fewest: 1 row)" in said(problem_from(frame))


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"y": "yes"}, {}, "only one class"),
        ({"y": None}, {}, "No rows are left"),
        ({}, {"target": "yy"}, "Did you mean 'y'"),
        ({}, {"target": None}, "--target"),
        ({}, {"task": "regression"}, "Regression needs numbers"),
        ({}, {"target": "a", "task": "binary"}, "needs two classes"),
        ({}, {"target": "a", "task": "multiclass"}, "too few rows of each"),
        ({}, {"positive": "yess"}, "Did you mean 'yes'"),
        ({}, {"columns": "a,y"}, "cannot also be"),
        ({}, {"group": "y"}, "cannot be both"),
        ({}, {"weight": "a"}, "missing or negative"),
        ({"a": 1, "b": range(ROWS)}, {}, "No usable feature.*'a' .constant.*'b' .identifier"),
        ({"a": 1}, {"group": "a"}, "at least two different values"),
    ],
)
def test_an_impossible_problem_is_refused_with_its_cause(change, options, cause, frame, problem_from):
    with pytest.raises(InputError, match=cause):
        problem_from(frame.assign(**change), **options)


def test_the_limit_on_classes_is_named(problem_from):
    with pytest.raises(InputError, match="over the limit of 1,000"):
        problem_from(
            pd.DataFrame({"x": np.linspace(0, 1, 4004), "y": [f"c{row % 1001}" for row in range(4004)]})
        )


def test_useless_columns_and_copies_of_the_target_are_left_out_until_asked_for(frame, problem_from):
    frame = frame.assign(
        row=range(ROWS), same=1, blank=None, copy=frame.y, coded=frame.y.map({"yes": 0, "no": 9})
    )
    problem = problem_from(frame)
    assert names(problem) == ["a", "b"]
    assert "'row' (identifier); 'same' (constant); 'blank' (empty); 'copy', 'coded' (copy of" in said(problem)
    asked = problem_from(frame, columns="row,coded")
    assert names(asked) == ["row", "coded"] and "'coded' alone predicts" in asked.leaks[0]


def test_a_copy_of_a_regression_target_is_left_out_and_a_rescaling_is_named(frame, problem_from):
    problem = problem_from(frame.assign(y=frame.a, log=np.exp(frame.a)))
    assert names(problem) == ["b", "log"] and "'log' alone" in problem.leaks[0]


def test_a_sum_that_gives_the_target_away_is_named(frame, problem_from):
    problem = problem_from(frame.assign(c=np.sin(np.arange(ROWS)), y=frame.a + frame.b))
    assert "sum of 'a', 'b'." in problem.leaks[0] and problem.leaks[0] in problem.warnings


def test_missing_values_that_give_a_class_away_are_named(frame, problem_from):
    frame.loc[:11, ["b", "y"]] = [np.nan, "gone"]
    assert "Missing values in 'b' give away the class 'gone'" in problem_from(frame).leaks[0]


@pytest.mark.parametrize("name", ["titanic", "iris", "wine", "diabetes", "synthetic_regression:noise=0.1"])
def test_honest_tables_raise_no_alarm(name, problem_from):
    assert problem_from(name, None).warnings == ()


def test_one_of_many_random_columns_is_no_leak(problem_from):
    problem = problem_from(
        pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2000))).assign(y=[0, 1] * 25)
    )
    assert (problem.features.values.shape, problem.leaks) == ((50, 2000), ())


def test_the_copies_in_a_file_pasted_in_twice_share_a_fold(frame, problem_from, write):
    text = frame.assign(row=range(1, ROWS + 1), key=[f"k{row}" for row in range(ROWS)]).to_csv(index=False)
    problem = problem_from(write(text * 2))
    assert names(problem) == ["a", "b"] and "240 rows exactly repeat" in said(problem)
    assert (
        problem.copies[:ROWS].tolist() == problem.copies[ROWS:].tolist() and len(set(problem.copies)) == ROWS
    )
    assert "--group" not in said(problem)


def test_repeats_that_chance_explains_are_left_alone(problem_from):
    values = np.random.default_rng(0).integers(0, 4, (500, 5))
    assert problem_from(pd.DataFrame(values, columns=list("abcdy"))).copies is None


def test_dates_and_repeating_keys_suggest_a_flag(frame, problem_from):
    frame = frame.assign(day=pd.date_range("2024-01-01", periods=ROWS)[::-1], patient_id=np.arange(ROWS) // 6)
    assert "--order-by" in said(problem_from(frame)) and "--group" in said(problem_from(frame))
    ordered, grouped = problem_from(frame, order_by="day"), problem_from(frame, group="patient_id")
    assert ordered.order.tolist() == list(range(ROWS))[::-1] and "day" in names(ordered)
    assert grouped.groups.tolist() == frame.patient_id.tolist() and "patient_id" not in names(grouped)


def test_keys_too_long_for_a_float_stay_apart(frame, problem_from):
    assert len(set(problem_from(frame.assign(g=2**60 + np.arange(ROWS) % 8), group="g").groups)) == 8


def test_weights_folds_and_incomplete_rows(frame, problem_from):
    frame = frame.assign(w=[0, 1, 2, 3] * 60, fold=list("pqr") * 80, b=frame.b.mask(frame.index == 1))
    problem = problem_from(frame, weight="w", fold_column="fold", drop_incomplete=True)
    kept = frame[frame.w > 0].dropna()
    assert (names(problem), problem.rows.tolist()) == (["a", "b"], kept.index.tolist())
    assert (problem.weight.tolist(), problem.fold_ids.tolist()) == (
        kept.w.tolist(),
        (kept.index % 3).tolist(),
    )
