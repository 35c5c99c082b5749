"""CSV and TSV files as people save them."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.core.errors import InputError
from tercet.formats.tables import read_table, read_text

HEADER = ["id", "text", "label"]
ROWS = [["1", "Café, then tea; it’s “fine”.", "NA"], ["2", "007", "None"], ["3", "Two\nlines", ""]]


def as_text(rows, separator=",", end="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end, **options).writerows(rows)
    return text.getvalue()


CLEAN = as_text([HEADER, *ROWS])


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path)

    return read


ORDINARY = {
    "clean": CLEAN,
    "semicolons": as_text([HEADER, *ROWS], ";"),
    "tabs": as_text([HEADER, *ROWS], "\t"),
    "bars": as_text([HEADER, *ROWS], "|"),
    "crlf": as_text([HEADER, *ROWS], end="\r\n"),
    "cr": as_text([HEADER, *ROWS], end="\r", quoting=csv.QUOTE_ALL),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": as_text([HEADER, *ROWS], "\t").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "no last line end": CLEAN.rstrip("\n"),
    "title": "Round 1\n\n" + CLEAN,
    "padded title": "Round 1,,\n,,\n" + CLEAN,
    "legend": "Legend: 1 = yes, 0 = no, 2 = unsure, 3 = skip\n" + CLEAN,
    "export details": "Exported,2025-01-02\nRows,3\n" + CLEAN,
    "declared separator": "sep=;\n" + as_text([HEADER, *ROWS], ";"),
    "empty rows": as_text([HEADER, [], ROWS[0], ["", "", ""], ["  "], *ROWS[1:], ["", "", ""]]),
    "empty columns": as_text([["", *row, ""] for row in [HEADER, *ROWS]]),
    "separator after each row": as_text([HEADER, *[[*row, ""] for row in ROWS]]),
    "last blank cell left off": as_text([HEADER, *ROWS[:2], ROWS[2][:2]]),
    "spaces in the header": as_text([["id ", " text", "label\xa0"], *ROWS]),
    "space after each separator": as_text([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace(
        '","', '", "'
    ),
    "two files joined": as_text([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "totals": CLEAN + "Total,3,\n",
    "code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("form", ORDINARY)
def test_an_ordinary_file_gives_the_clean_table(read, form):
    frame = read(ORDINARY[form]).frame
    assert (list(frame.columns), frame.to_numpy().tolist()) == (HEADER, ROWS)


def test_the_index_is_the_line_on_which_a_row_starts(read):
    table = read('Round 1\n\nid,text\n1,"a\nb\nc"\n\n2,d\n')
    assert table.frame.index.tolist() == [4, 8]
    assert "table.csv, line 8: Wrong. Mend." in str(table.error("Wrong.", "Mend.", 8))
    assert table.notes == ["the header is line 3, below 'Round 1'"]


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("id,text,label\n1,Well, maybe,Y\n", 2, "4 cells"),
        ("a,b,c\n1,Well, maybe,Y\n2,So, then,N\n3,Oh, no,N\n", 2, "4 cells"),
        ("id,text,label\n1,Fine,Y\n2,Well, maybe,\n3,Fine,N\n", 3, "4 cells"),
        ('id,text,label\n1,ok,Y\n2,"Open,Y\n3,ok,N\n4,"Shut" it,N\n', 3, "quotation mark"),
        ('id,text,label\n1,ok,Y\n2,"Cut sh', 3, "quotation mark"),
        ("id,text,label\n1,ok,Y\n2,Cut sh", 3, "stops after 2 of 3"),
        ("id,text\n1,ok\n2,Привет мир\n".encode("cp1251"), 3, "not valid UTF-8"),
        ("id,text\n1,ok\n2,今天天气很好\n".encode("gbk"), 3, "not valid UTF-8"),
        ("id,text\n1,café\n".encode("mac_roman"), 2, "not valid UTF-8"),
        ("id,text\n1,café\n".encode() + "2,café\n".encode("cp1252"), 3, "not valid UTF-8"),
    ],
)
def test_a_doubtful_file_is_refused_at_its_line(read, content, line, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(content)
    assert refusal.value.row == line


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "blank"),
        (b"id,text\n", "no rows"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x01\x00", "not a text file"),
        (b"\x1f\x8b\x08\x00", "compressed"),
        (b"<!DOCTYPE html><p>Sign in</p>", "web page"),
    ],
)
def test_a_file_that_is_no_table_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_quotation_marks_in_a_tsv_do_not_swallow_rows(read):
    table = read('text\tlabel\n"Open\t1\nplain\t0\nshut"\t1\n', "table.tsv")
    assert table.frame["text"].tolist() == ['"Open', "plain", 'shut"']


def test_one_column_keeps_its_commas(read):
    table = read('text\nWell, maybe.\nYes, no, both.\n"Quoted, too."\n')
    assert table.frame["text"].tolist() == ["Well, maybe.", "Yes, no, both.", "Quoted, too."]


def test_decimal_commas_do_not_outvote_semicolons(read):
    assert read("a;b\n1,5;2,5\n3,5;4,5\n").frame["b"].tolist() == ["2,5", "4,5"]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (",Quote\n0,Hello\n1,Bye\n", ["column 1", "Quote"]),
        ("Quote,Who,\nHello,Ana,a note\nBye,Ben,\n", ["Quote", "Who", "column 3"]),
        ("doc,who,tag\nd1,ann1,label1\nd2,ann2,label2\n", ["doc", "who", "tag"]),
        ("id,label,label\n1,a,b\n", ["id", "label", "label (2)"]),
        (",Ana,Ben\nid,bias,bias\n1,a,b\n", ["id", "Ana bias", "Ben bias"]),
    ],
)
def test_column_names(read, content, columns):
    assert list(read(content).frame.columns) == columns


def test_columns_are_found_whatever_their_spelling(read):
    table = read("Worker ID,Quote\nw1,The kettle is on.\nw2,The bus was late.\n")
    assert (table.find("nothing", "worker_id"), table.text_column()) == ("Worker ID", "Quote")
    with pytest.raises(InputError, match=r"Did you mean 'Quote'.*'Worker ID', 'Quote'"):
        table.column("Quota")
    with pytest.raises(InputError, match=r"'a', 'b'.*--text"):
        read("a,b\nThe kettle is on.,The bus was late.\n").text_column()


def test_read_text(tmp_path):
    (tmp_path / "lines.txt").write_bytes("café\r\n茶\r".encode("utf-16"))
    assert read_text(tmp_path / "lines.txt") == "café\n茶\n"


CELLS = st.text(st.sampled_from('ab é茶,;\t|"\n#.0'), max_size=12).map(lambda cell: f"{cell}x")
TABLES = st.integers(2, 5).flatmap(
    lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width), min_size=1, max_size=8)
)


@given(
    rows=TABLES,
    separator=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from([[], [["Round 1"]], [["Round 1"], []], [["Saved", "today"], []]]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    gap=st.integers(0, 8),
)
def test_any_saved_table_reads_back(
    tmp_path_factory, rows, separator, end, encoding, title, quoting, gap
):
    header = ["text", "label", "Ana", "Ben Lee", "when"][: len(rows[0])]
    saved = [*title, header, *rows[:gap], [], *rows[gap:]]
    path = tmp_path_factory.getbasetemp() / "saved.csv"
    path.write_bytes(as_text(saved, separator, end, quoting=quoting).encode(encoding))
    frame = read_table(path).frame
    assert (list(frame.columns), frame.to_numpy().tolist()) == (header, rows)


@given(st.binary(max_size=40) | st.text(',;\t"\n\r a1{[#\x00é', max_size=60).map(str.encode))
def test_any_bytes_give_a_table_of_text_or_a_message(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(content)
    try:
        frame = read_table(path).frame
    except InputError as refusal:
        mend = refusal.mend
        assert mend
    else:
        assert all(isinstance(cell, str) for cell in frame.to_numpy().ravel())
        assert frame.columns.is_unique
        assert frame.index.is_monotonic_increasing
