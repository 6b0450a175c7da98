import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from automl_bench import InputError, describe
from automl_bench.data import limits

TRUTH = {
    "city": ["Zürich", "Besançon", "São Paulo"] * 8,
    "area": [20.5 + 1.25 * row**2 for row in range(24)],
    "rooms": [2, 3, 1, 4] * 6,
}
FRAME = pd.DataFrame(TRUTH)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


ROWS = [list(TRUTH), *zip(*TRUTH.values(), strict=True)]
FORMS = {
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": FRAME.to_csv(index=False, sep=" ", lineterminator="\n").replace('" ', '"   '),
    "spaces after separators": CLEAN.replace(",", ", "),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 3),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Flats for sale,,\n,,\n" + CLEAN,
    "title with commas": "Flats, for sale, 2024\n\n" + CLEAN,
    "comments": "# Exported: today\n# Source: a, b, c, d\n" + CLEAN,
    "group names": "Place,Size,\n" + CLEAN,
    "units": f"{HEADER}\n,m2,-\n{BODY}",
    "empty rows": CLEAN.replace("\nZ", "\n\n,,\n   \nZ") + ",,\n,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": f"{HEADER},\n{BODY}",
    "trailing separators in the rows": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "unnamed index": FRAME.to_csv(),
    "R's row names": FRAME.to_csv(index_label=False),
    "totals": f"{CLEAN}Total,{sum(TRUTH['area'])},60\nSource: the land registry\n",
    "header again": CLEAN.replace("\nZ", f"\n{HEADER}\nZ").removeprefix(f"{HEADER}\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(**{"data/flats.csv": CLEAN, "__MACOSX/._flats.csv": "x"}),
    "JSON Lines": FRAME.to_json(orient="records", lines=True),
    "JSON array": FRAME.to_json(orient="records", indent=2),
    "JSON by columns": FRAME.to_json(),
    "workbook": workbook(flats=ROWS),
    "workbook with a cover": workbook(
        cover=[["Read me"]], flats=[["Flats"], [], *([None, *row] for row in ROWS)]
    ),
    "ARFF": "% flats\n@RELATION f\n@attribute city {Zürich,Besançon,'São Paulo'}\n@attribute 'area' real\n"
    + "@attribute rooms integer\n@data\n% first\n"
    + BODY.replace("São Paulo", "'São Paulo'"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_same_table(form, write, cells):
    path = write(FORMS[form])
    assert cells(path) == TRUTH
    assert describe(path).warnings == ()


def test_gbk_is_recognised(write, cells):
    cities = ["北京市朝阳区", "上海市浦东新区", "广州市天河区"] * 8
    text = pd.DataFrame({"城市": cities, "房屋面积": TRUTH["area"]}).to_csv(index=False)
    assert cells(write(text, encoding="gbk")) == {"城市": cities, "房屋面积": TRUTH["area"]}


def test_a_guessed_code_page_is_named_and_can_be_overridden(write, cells):
    path = write("город,x\n" + "Тверь,1.5\nОмск,2.5\n" * 3, encoding="cp1251")
    assert "--encoding" in describe(path).notes[0]
    assert cells(path, encoding="cp1251")["город"][:2] == ["Тверь", "Омск"]


def test_parquet_is_read_or_the_extra_is_named(write, cells, monkeypatch):
    polars = pytest.importorskip("polars")
    polars.DataFrame(TRUTH).write_parquet(path := write(b"", "flats.parquet"))
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pyarrow.parquet", None)
        with pytest.raises(InputError, match="'parquet' extra"):
            describe(path)
    pytest.importorskip("pyarrow")
    assert cells(path) == TRUTH


def test_standard_input_is_a_file_too(monkeypatch, cells):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert cells("-") == TRUTH


def test_a_file_without_a_header_loses_no_row_and_says_so(write, cells):
    path = write(BODY)
    assert list(cells(path).values()) == list(TRUTH.values())
    assert "No header row" in describe(path).notes[0]
    assert describe(path, target="3").target == "column_3"
    with pytest.raises(InputError, match="no header, so its columns are column_1 to column_3"):
        describe(path, target="rooms")


@pytest.mark.parametrize("names", [["0", "1", "2"], ["2019", "2020", "2021"], ["1st", "2nd", "3rd"]])
def test_names_that_look_like_numbers_are_still_a_header(names, write, cells):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=names)
    assert list(cells(write(frame.to_csv(index=False)))) == names


def test_a_first_row_with_missing_values_is_not_a_title(write):
    assert describe(write("Lyon,,,,7\n" + "Oslo,9,4,5,6\nLyon,2,3,1,5\n" * 9)).rows == 19


def test_one_column_of_decimal_commas_is_not_split(write, cells):
    assert cells(write("x\n1,5\n2,25\n")) == {"x": [1.5, 2.25]}


def test_the_user_can_place_or_deny_the_header(write, cells):
    assert cells(write(f"a,b,c\nd,e,f\n\n{CLEAN}"), header_row=4) == TRUTH
    assert cells(write("a,b\nc,d\n"), header=False) == {"column_1": ["a", "c"], "column_2": ["b", "d"]}


def test_the_sheet_can_be_chosen(write, cells):
    path = write(workbook(old=[["a", "b"], *[[1.5, 2], [2.5, 1]] * 9], new=ROWS), "flats.xlsx")
    assert "--sheet picks another: 'new'" in describe(path).notes[0]
    assert cells(path, sheet="new") == cells(path, sheet=2) == TRUTH
    with pytest.raises(InputError, match="Did you mean 'new'"):
        describe(path, sheet="neww")


def test_repeated_names_are_told_apart(write, cells):
    assert cells(write("x,x,x.1\n1,2,3\n4,5,6\n")) == {"x": [1, 4], "x.2": [2, 5], "x.1": [3, 6]}


@pytest.mark.parametrize("line", [2, 9, 25])
@pytest.mark.parametrize("quoting", [0, 2])
def test_a_long_row_is_refused_by_line_unless_it_may_be_skipped(line, quoting, write):
    lines = FRAME.to_csv(index=False, quoting=quoting).splitlines()
    lines[line - 1] += ",7"
    path = write("\n".join(lines))
    with pytest.raises(InputError, match=f"line {line} has 4 fields, not 3.*--skip-bad-rows"):
        describe(path)
    assert describe(path, skip_bad_rows=True).rows == 23


@pytest.mark.parametrize("quoting", [0, 2])
def test_a_file_that_was_cut_short_is_pointed_out(quoting, write):
    summary = describe(write(FRAME.to_csv(index=False, quoting=quoting).rpartition(",")[0]))
    assert summary.warnings == (
        "The file has 1 ragged row with too few fields, filled with missing values; the first is line 25.",
    )


def test_what_first_appears_deep_in_a_large_file_is_still_read_right(write):
    rows = "".join(f"{row % 97}.5,{'ab'[row % 2]},{row % 3}\n" for row in range(600_000))
    summary = describe(write(f'x,kind,n\n{rows}?,"é, è",NA\n"1,000.5", a ,2\n'))
    x, kind, n = summary.columns
    assert (summary.rows, x.missing, x.max, kind.distinct, n.missing) == (600_002, 1, 1000.5, 3, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (" \n\n", "is empty"),
        ("a,b\n", "no rows"),
        ('a,b\n1,"x\n2,y\n', "nothing closes"),
        ("<!DOCTYPE html><html>", "web page"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a table"),
        (gzip.compress(CLEAN.encode())[:40], "cannot be unpacked"),
        (zipped(a="x", b="y"), "must hold one table"),
        (zipped(**{"[Content_Types].xml": "x"}), "not a workbook"),
        ('{"a": 1}\n{"a": ', "not valid JSON"),
        ("@relation r\n@attribute a real\n@data\n1,2\n", "2 fields for 1"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isprintable() else "",
)
def test_a_bad_file_gets_one_line_with_the_cause(content, cause, write, cli):
    done = cli("describe", write(content))
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped(big=data)])
def test_a_file_that_expands_too_far_is_refused(pack, write, monkeypatch):
    monkeypatch.setattr(limits, "ANY_EXPANSION_BELOW", 2**20)
    with pytest.raises(InputError, match="limit of 200 times its size"):
        describe(write(pack(b"0,0\n" * 2**19)))


def test_a_stray_cell_in_a_sheets_far_corner_is_refused(write):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path := write(b"", "far.xlsx"))
    with pytest.raises(InputError, match="1,048,576 rows by 16,384 columns"):
        describe(path)


def test_the_limits_on_size_and_columns_are_named(write, monkeypatch):
    with pytest.raises(InputError, match="over the limit of 100,000"):
        describe(write("a," * 100_001 + "\n" + "1," * 100_001))
    monkeypatch.setattr(limits, "most_bytes", lambda: 100)
    with pytest.raises(InputError, match="of this machine's memory"):
        describe(write(CLEAN))


def test_nested_json_becomes_columns(write, cells):
    text = "\n".join(json.dumps({"home": {"rooms": rooms}}) for rooms in (2, 3, None))
    assert cells(write(text)) == {"home.rooms": [2, 3, None]}
