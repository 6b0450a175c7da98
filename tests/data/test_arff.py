import datetime

import pytest

from automl_bench import InputError, describe
from automl_bench.data.sources import load_table
from automl_bench.settings.table import ReadSettings

HEAD = "@relation r\n@attribute x numeric\n@attribute kind {a,'b c'}\n@data\n"


@pytest.fixture
def load(write):
    return lambda text: load_table(write(text), ReadSettings())


@pytest.mark.parametrize(
    "text",
    [
        HEAD + "1.5,a % it's first\n0,'b c'% 100%\n?,a\n",
        HEAD + "1.5 a\n0\t'b c'\n  ?   a\n",
        HEAD + '1.5 , a,\n0, "b c",\n,a\n',
        HEAD + "{0 1.5}\n{1 'b c'} % sparse\n?,a\n",
        (HEAD + "1.5,a\n0,'b c'\n?,a\n").replace("\n", "\r"),
        "%\n@RELATION\t'r s' % name\n\t@ATTRIBUTE\t\"x\"\tINTEGER [0,9] % cm\n@attribute kind{ a 'b c' } % {}\n"
        "@DATA % rows\n1.5,a\n\n% none\n0,'b c'\n?,a",
    ],
    ids=["comments", "spaces", "loose commas", "sparse", "CR", "loose header"],
)
def test_every_spelling_gives_the_same_table(text, write, cells):
    assert cells(write(text)) == {"x": [1.5, 0, None], "kind": ["a", "b c", "a"]}


def test_escapes_are_undone_in_names_and_values(load):
    rows = [r"'it\'s'", r'"a\tb\nc"', r"'5\% or 6% {2}'", r"'c:\\'", r"'\u00e9'", "'a\u2028b'"]
    table = load("@relation r\n@attribute 'owner\\'s note' string\n@data\n" + "\n".join(rows))
    expected = ["it's", "a\tb\nc", "5% or 6% {2}", "c:\\", "é", "a\u2028b"]
    assert table.frame.to_dict("list") == {"owner's note": expected}


def test_row_weights_are_used_unless_they_are_dropped(write, problem_from):
    path = write(HEAD + "1,a,{2}\n2,'b c' {0.5} % light\n{0 4}, {3}\n{1 'b c'}\n" * 3)
    assert "--drop row_weight" in describe(path).notes[0]
    problem = problem_from(path, "kind")
    assert problem_from(path, "kind", drop="row_weight").weight is None
    assert problem.weight.tolist() == [2, 0.5, 3, 1] * 3
    assert problem.features.values.T.tolist() == [[1, 2, 4, 0] * 3]


def test_an_attribute_may_list_no_values(load):
    assert load("@relation r\n@attribute k { }\n@data\n?").frame["k"].tolist() == [None]


def test_a_long_key_is_not_rounded(load):
    assert str(load(HEAD + "9007199254740993,a\n?,a").frame["x"][0]) == "9007199254740993"


@pytest.mark.parametrize(
    ("declared", "spelling"),
    [
        ("", "%Y-%m-%dT%H:%M:%S"),
        ("dd/MM/yyyy", "%d/%m/%Y"),
        ("'MM/dd/yy'", "%m/%d/%y"),
        ('"yyyyddMM"', "%Y%d%m"),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"", "%Y-%m-%dT01:00:00.000+0100"),
        ("'EEE, d MMMM yyyy h:mm a'", "%a, %d %B %Y %I:%M %p"),
    ],
)
def test_dates_follow_their_declared_format(declared, spelling, write, cells):
    days = [datetime.datetime(2021, 2, 1), datetime.datetime(2021, 3, 4)]
    rows = "".join(f"'{day:{spelling}}'\n" for day in days)
    path = write(f"@relation r\n@attribute seen date {declared}\n@data\n{rows}?\n")
    assert cells(path) == {"seen": [18659, 18690, None]}
    assert not any("day-first" in warning for warning in describe(path).warnings)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "1,a\n% note\n1,secret\n", "line 7 has a value that its attribute does not list"),
        (HEAD + "1,a,secret\n", "line 5 has 3 fields for 2"),
        (HEAD + "1,'secret\n", "line 5 has a quote"),
        (HEAD + "{7 secret}\n", "beyond the last"),
        (HEAD, "no rows"),
        ("@relation r\n@attribute bag relational\n@attribute x real\n@end bag\n@data\n", "'relational'"),
        ("@relation r\n@attribute d date yyyy-ww\n@data\n2021-07\n", "'yyyy-ww' of 'd' is not supported"),
        ("@relation r\n@attribute d date dd/MM/yyyy\n@data\n?\n01/13/2021\n", "row 2 of 'd' does not fit"),
    ],
)
def test_a_bad_file_is_refused_by_cause_without_quoting_a_row(text, cause, load):
    with pytest.raises(InputError, match=cause) as refusal:
        load(text)
    assert "secret" not in str(refusal.value)
