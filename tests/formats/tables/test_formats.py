"""Workbooks, JSON and Parquet; writing; and the limits."""

import csv
import datetime
import json
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.core.errors import InputError
from tercet.formats.tables import limits, read_json, read_table, read_tables, write_table

HOSTILE = [
    *("=cmd()", "+1+1", "-x", "@SUM(A1)", "\t=1", "'=kept", "'tis", "-1.5", "007", "NA"),
    *("<script>x</script>", "{{ x }}", "[red]", "\x1b[31mred", r"50% \& $_#", "<r>a & b</r>"),
    *("http://example.org", "two\nlines", 'say "so"', "{=1}", " padded "),
]


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_a_worksheet_reads_as_it_looks(tmp_path):
    rows = [
        ["Round 1"],
        [],
        [None, "id", "text", "when"],
        [None, 1.0, "007", datetime.date(2025, 1, 2)],
    ]
    save_workbook(
        tmp_path / "b.xlsx", Notes=[["Read", "me"], ["a", "b"]], Votes=[*rows, [None, 2.5, True]]
    )
    table = read_table(tmp_path / "b.xlsx")
    assert table.frame.to_dict("index") == {
        4: {"id": "1", "text": "007", "when": "2025-01-02"},
        5: {"id": "2.5", "text": "true", "when": ""},
    }
    assert "worksheets passed over: 'Notes'" in table.notes
    assert table.error("Wrong.", "", 4).row == "row 4 of worksheet 'Votes'"


def test_several_worksheets_of_data_need_a_choice(tmp_path):
    path = tmp_path / "b.xlsx"
    save_workbook(path, Ana=[["id", "label"], [1, "a"]], Empty=[], Ben=[["id", "label"], [1, "b"]])
    assert [table.sheet for table in read_tables(path)] == ["Ana", "Ben"]
    assert read_table(path, sheet="ben").frame["label"].tolist() == ["b"]
    with pytest.raises(InputError, match=r"'Ana', 'Ben'.*--sheet"):
        read_table(path)
    with pytest.raises(InputError, match="no worksheet 'Cem'"):
        read_table(path, sheet="Cem")


def test_merged_cells_fill_down_and_unreadable_cells_are_noted(tmp_path):
    rows = [["text", "label"], ["Hello", "a"], [None, "#N/A"], ["Bye", "=B2"]]
    book = save_workbook(tmp_path / "b.xlsx", Votes=rows)
    book["Votes"].merge_cells("A2:A3")
    book.save(tmp_path / "b.xlsx")
    table = read_table(tmp_path / "b.xlsx")
    assert table.frame.to_numpy().tolist() == [["Hello", "a"], ["Hello", ""], ["Bye", ""]]
    assert "2 cells with an error or a formula" in table.notes[0]


@pytest.mark.parametrize(
    "content",
    [
        '{"id": 1.0, "tags": ["a"]}\r\n\r\n{"id": 2, "tags": NaN}\r\n',
        '[{"id": 1, "tags": ["a"]}, {"id": 2}]',
        '{"version": 1, "rows": [{"id": 1, "tags": ["a"]}, {"tags": null, "id": "2"}]}',
    ],
)
def test_json_in_any_shape_and_under_any_name(tmp_path, content):
    (tmp_path / "rows.txt").write_bytes(content.encode("utf-16"))
    assert read_table(tmp_path / "rows.txt").frame.to_numpy().tolist() == [
        ["1", '["a"]'],
        ["2", ""],
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"a": 1}\n{"a": 2}\n{"a": ', "line 3: This is not valid JSON"),
        ("a.jsonl", '{"a": 1\n{"a": 2}\n', "not valid JSON"),
        ("a.json", "[1, 2]", "not a table"),
        ("a.json", "[]", "no rows"),
        ("a.xlsx", "id,text\n1,a\n", "not a workbook"),
        ("a.xlsx", "PK\x03\x04cut short", "not a workbook"),
        ("~$a.xlsx", "\x03Ann   ", "while a.xlsx is open"),
        ("a.parquet", "PAR1cut short", "not a whole Parquet"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "json", "jsonl", "parquet"])
def test_text_comes_back_unchanged(tmp_path, suffix):
    frame = pd.DataFrame({"text": HOSTILE, "=name": range(len(HOSTILE)), "none": None})
    write_table(frame, tmp_path / f"out.{suffix}")
    back = read_table(tmp_path / f"out.{suffix}").frame
    assert back["text"].tolist() == HOSTILE
    assert (back["=name"].iloc[3], set(back["none"])) == ("3", {""})


@given(st.lists(st.text("=+-@'\" \t\r\n,1a", min_size=1).filter(str.strip), min_size=1))
def test_any_text_survives_csv(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "out.csv"
    write_table(pd.DataFrame({"id": range(len(texts)), "text": texts}), path)
    assert read_table(path).frame["text"].tolist() == texts


def test_no_cell_is_a_formula_in_a_spreadsheet(tmp_path):
    frame = pd.DataFrame({"=name": HOSTILE})
    write_table(frame, tmp_path / "out.csv")
    write_table(frame, tmp_path / "out.xlsx")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert [cell for cell in cells if cell.lstrip()[0] in "=+-@"] == ["-1.5"]
    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert {(cell.data_type, cell.hyperlink) for cell in column} == {("s", None)}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_table(pd.DataFrame({"text": ["old"]}), tmp_path / "out.xlsx")
    with pytest.raises(InputError, match=r"out\.xlsx.*row 2.*32,767"):
        write_table(pd.DataFrame({"text": ["x" * 40_000]}), tmp_path / "out.xlsx")
    with pytest.raises(InputError, match=r"'\.parquet'"):
        write_table(pd.DataFrame({"text": ["new"]}), tmp_path / "out.doc")
    assert [path.name for path in tmp_path.iterdir()] == ["out.xlsx"]
    assert read_table(tmp_path / "out.xlsx").frame["text"].tolist() == ["old"]


def test_text_and_line_limits(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text(f"id,text\n1,{'é' * limits.CELL_CHARACTERS}\n", encoding="utf-8")
    assert len(read_table(path).frame) == 1
    path.write_text(f"id,text\n1,a\n2,{'a' * (limits.CELL_CHARACTERS + 1)}\n")
    with pytest.raises(InputError, match=r"line 3.*limit of 1,000,000"):
        read_table(path)
    path.write_text(f"id,text\n1,{'a' * limits.LINE_BYTES}\n")
    with pytest.raises(InputError, match=r"line 2.*limit of 16 MB"):
        read_table(path)


def test_json_nesting_limit(tmp_path):
    path = tmp_path / "deep.json"
    in_strings = ["\\", '"' + "[" * 1000]
    path.write_text(json.dumps(in_strings))
    assert read_json(path) == in_strings
    path.write_text("[" * 100_000)
    with pytest.raises(InputError, match="200 levels"):
        read_json(path)


def test_workbook_limits(tmp_path, monkeypatch):
    book = save_workbook(tmp_path / "far.xlsx", Votes=[["id"], [1]])
    book["Votes"]["XFD1048576"] = "stray"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="stray cells"):
        read_table(tmp_path / "far.xlsx")
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", limits.MEGABYTE)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2 * limits.MEGABYTE)
    with pytest.raises(InputError, match="unpacked size"):
        read_table(tmp_path / "big.xlsx")


def test_a_repeated_text_counts_each_time_towards_a_parquet_files_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.MEGABYTE)
    path, texts = tmp_path / "a.parquet", ["a" * 10_000] * 60 + [None]
    pd.DataFrame({"a.b": texts}).to_parquet(path, row_group_size=40)
    assert read_table(path).frame["a.b"].tolist() == texts[:-1]
    pd.DataFrame({"a.b": texts * 2}).to_parquet(path, row_group_size=40)
    with pytest.raises(InputError, match=r"unpacked size.*limit of 1 MB"):
        read_table(path)
