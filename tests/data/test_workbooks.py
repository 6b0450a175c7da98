import datetime
import io
import re
import zipfile

import openpyxl
import pytest

from automl_bench import InputError, describe
from automl_bench.data.formats.layout import Wanted
from automl_bench.data.sources import load_table
from automl_bench.settings.table import ReadSettings

HEADER = ["region", "sales", "staff"]
MERGED = [["north", 1.5, 3], [None, 2.5, 4], [None, 3.5, 3], ["south", 4.5, 6], [None, 5.5, 2]]
FILLED = {
    "region": ["north"] * 3 + ["south"] * 2,
    "sales": [1.5, 2.5, 3.5, 4.5, 5.5],
    "staff": [3, 4, 3, 6, 2],
}


def xlsx(rows, merges=(), formats=None, edit=None):
    """The table is on the second sheet, after a cover. `edit` changes that sheet's XML."""
    book, saved, edited = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    sheet = book.create_sheet("R&D")
    for row in rows:
        sheet.append(row)
    for cells in merges:
        sheet.merge_cells(cells)
    for cells, code in (formats or {}).items():
        for (cell,) in sheet[cells]:
            cell.number_format = code
    book.save(saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(edited, "w") as copy:
        for name in source.namelist():
            xml = source.read(name).decode()
            copy.writestr(name, edit(xml) if edit and name.endswith("sheet2.xml") else xml)
    return edited.getvalue()


def ods(*rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{''.join(map(ods_cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="t">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return saved.getvalue()


def ods_cell(cell):
    value, extra = cell if isinstance(cell, tuple) else (cell, "")
    if value is None:
        return f"<table:table-cell {extra}/>" if extra else "<table:covered-table-cell/>"
    if isinstance(value, str):
        return f'<table:table-cell office:value-type="string" {extra}><text:p>{value}</text:p></table:table-cell>'
    kind = "" if "value-type" in extra else 'office:value-type="float"'
    return f'<table:table-cell {kind} office:value="{value}" {extra}/>'


@pytest.fixture
def load(write):
    return lambda content, wanted=None: load_table(write(content), ReadSettings(), wanted=wanted)


def columns(table):
    return table.frame.where(table.frame.notna(), None).to_dict("list")


def prefixed(xml):
    return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")


@pytest.mark.parametrize(
    "content",
    [
        xlsx([HEADER, *MERGED], ["A2:A4", "A5:A6"]),
        xlsx([HEADER, *MERGED], ["A2:A4", "A5:A60"]),
        xlsx([HEADER, *MERGED], ["A2:A4", "A5:A6"], edit=prefixed),
        xlsx([["Sales by region"], HEADER, *MERGED], ["A1:C1", "A3:A5", "A6:A7"]),
        xlsx([["Sales by region"], [], HEADER, *MERGED], ["A1:F2", "A4:A6", "A7:A8"]),
        xlsx(
            [["region", "2024 figures"], [None, *HEADER[1:]], *MERGED], ["A1:A2", "B1:C1", "A3:A5", "A6:A7"]
        ),
        xlsx([HEADER, [], *MERGED], ["A1:A2", "B1:B2", "C1:C2", "A3:A5", "A6:A7"]),
        xlsx([HEADER, *MERGED, ["Source: our books"]], ["A2:A4", "A5:A6", "A7:C7"]),
        xlsx([[first, None, *rest] for first, *rest in [HEADER, *MERGED]], ["A1:B1", "A2:B4", "A5:B6"]),
        ods(
            [("Sales by region", 'table:number-columns-spanned="3"'), None, None],
            HEADER,
            [("north", 'table:number-rows-spanned="3"'), 1.5, 3],
            *MERGED[1:3],
            [("south", 'table:number-rows-spanned="2"'), 4.5, 6],
            MERGED[4],
        ),
    ],
    ids=[
        "plain",
        "past the end",
        "prefix",
        "title",
        "tall title",
        "two levels",
        "tall header",
        "footnote",
        "wide",
        "ods",
    ],
)
def test_cells_merged_down_give_their_value_in_every_row(content, load):
    assert columns(load(content)) == FILLED


def test_cells_merged_across_give_their_value_in_every_column(load):
    rows = [["shop", "may", "june"], ["a", 5, None], ["b", None, None], ["c", 1, 2], ["d", None, 3]]
    table = load(xlsx(rows, ["B2:C3"]))
    assert columns(table) == {"shop": list("abcd"), "may": [5, 5, 1, None], "june": [5, 5, 2, 3]}


def test_years_under_a_merged_name_are_the_header(load):
    rows = [["id", "kind", "score"], [None, None, 2023, 2024], [1, "a", 1.5, 2], [2, "b", 2.5, 3]]
    table = load(xlsx(rows, ["A1:A2", "B1:B2", "C1:D1"]))
    assert columns(table) == {"id": [1, 2], "kind": ["a", "b"], "2023": [1.5, 2.5], "2024": [2, 3]}


def test_a_new_row_with_nothing_but_a_merged_cell_has_its_value(load):
    content = xlsx([HEADER, MERGED[0], [], MERGED[2]], ["A2:A4"])
    assert columns(load(content, Wanted(HEADER, ())))["region"] == ["north"] * 3


def test_a_merge_far_down_an_ods_sheet_is_found(load):
    rows = [HEADER, *[MERGED[0]] * 300, [("south", 'table:number-rows-spanned="2"'), 4.5, 6], MERGED[4]]
    assert columns(load(ods(*rows)))["region"][-3:] == ["north", "south", "south"]


def test_an_ods_span_that_covers_no_cell_changes_nothing(load):
    rows = [HEADER, [("north", 'table:number-rows-spanned="2"'), 1.5, 3], MERGED[3]]
    assert columns(load(ods(*rows)))["region"] == ["north", "south"]


FORMULAS = [["x", "y", "twice"], *([row + 0.5, row % 2, f"=A{row + 2}*2"] for row in range(12))]


def results(*stored):
    """An edit that gives each formula in turn the XML of a result."""
    remaining = iter(stored)
    return lambda xml: re.sub(r"(?<=</f>)<v ?(/>|></v>)", lambda _: next(remaining), xml)


@pytest.mark.parametrize(
    "content",
    [
        xlsx(FORMULAS),
        xlsx(FORMULAS, edit=results(*[""] * 12)),
        xlsx(FORMULAS, edit=results(*["<v>0</v>"] * 12)),
        ods(FORMULAS[0], *([x, y, (None, 'table:formula="of:=1"')] for x, y, _ in FORMULAS[1:])),
    ],
    ids=["empty result", "no result", "placeholder zeros", "ods"],
)
def test_formulas_without_values_are_named_and_refused_where_needed(content, write):
    assert "'twice' has 12 formulas with no stored value" in describe(write(content)).warnings[0]
    with pytest.raises(InputError, match=r"'twice' has 12 formulas with no stored value.*recalculate"):
        describe(write(content), target="twice")


def test_a_sheet_of_nothing_but_formulas_is_not_called_empty(write):
    for rows in ([["a", "b"], ["=1", "=2"]], [["=1", "=2"]]):
        with pytest.raises(InputError, match="formulas have no stored values"):
            describe(write(xlsx(rows)), sheet="R&D")


def test_stored_results_raise_nothing_even_if_zero_or_empty_text(load):
    store = results("<v></v>", *(f"<v>{number}</v>" for number in range(11)))
    table = load(xlsx(FORMULAS, edit=lambda xml: store(xml).replace('r="C2"', 'r="C2" t="str"')))
    assert (columns(table)["twice"], table.warnings) == ([None, *range(11)], ())


@pytest.mark.parametrize(
    ("code", "scaled"),
    [
        ("0%", True),
        ("0.00%", True),
        ("0.0%;[Red]-0.0%", True),
        ('0.0"%"', False),
        (r"0\%", False),
        ("0_%", False),
    ],
)
def test_percent_columns_are_marked_and_keep_their_stored_values(code, scaled, load):
    rows = [
        ["Rates"],
        [],
        [None, "n", "rate"],
        [None, 3, 0.12],
        [None, 4, 1],
        [None, 5, "n/a"],
        [None, 6, 0.5],
    ]
    table = load(xlsx(rows, formats={"C4:C7": code}))
    assert table.percentages == ({"rate"} if scaled else set())
    assert [repr(cell) for cell in table.frame["rate"]] == ["0.12", "1", "'n/a'", "0.5"]


def test_a_column_is_judged_by_its_numbers_wherever_they_start(load):
    rows = [["n", "late"], *([row, None] for row in range(400)), [400, 0.25]]
    assert load(xlsx(rows, formats={"A2:A2": "0%", "B402:B402": "0%"})).percentages == {"late"}


def test_percent_cells_need_not_state_their_place(load):
    content = xlsx(
        [["n", "rate"], [3, 0.5]], formats={"B2:B2": "0%"}, edit=lambda xml: re.sub(r' r="\w+"', "", xml)
    )
    assert load(content).percentages == {"rate"}


def test_ods_percentages_are_marked_through_repeated_cells(load):
    twice = 'office:value-type="percentage" table:number-columns-repeated="2"'
    table = load(ods(["a", "b", "n"], [(0.12, twice), 3], [(0.5, twice), 4]))
    assert (table.percentages, columns(table)["b"]) == ({"a", "b"}, [0.12, 0.5])


def test_durations_and_times_keep_their_types(load):
    row = [datetime.timedelta(hours=26, minutes=5), datetime.time(9, 30)]
    assert load(xlsx([["took", "at"], row, row])).frame.iloc[0].tolist() == row
