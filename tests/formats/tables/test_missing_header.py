"""A first row that is data, a second row of headings, and the line that an error names."""

import pandas as pd
import pytest

from tercet.core.errors import InputError
from tercet.formats.tables import read_table, reading_as

SENTENCES = ["The bus came early.", "My soup was cold.", "The park has a bench.", "It rained hard."]
LABELLED = "".join(f"{text},{'good' if n % 2 else 'bad'}\n" for n, text in enumerate(SENTENCES))
RATINGS = "a,1,2,3\nb,2,2,1\nc,3,1,3\nd,1,2,3\ne,1,2,2\n"


def table_of(tmp_path, text, name="table.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_table(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        LABELLED,
        "The lift is stuck.,rare\n" + LABELLED,
        "\n".join(SENTENCES) + "\n",
        "q1,worker1,0\nq1,worker2,1\nq2,worker1,1\nq2,worker2,0\n",
        "t1,yes\nt2,no\nt3,yes\nt4,no\n",
        "1,1,2\n1,2,2\n2,1,1\n2,2,1\n",
        '"Well, it is\nlate now.",good\n' + LABELLED,
        "बस आज जल्दी आई।,हाँ\nसूप फिर ठंडा था।,नहीं\nपार्क में नई बेंच है।,हाँ\n",
    ],
)
def test_a_first_row_like_the_others_is_data(tmp_path, text):
    table = table_of(tmp_path, text)
    expected = pd.read_csv(tmp_path / "table.csv", header=None, dtype=str)
    assert not table.has_header
    assert table.frame.to_numpy().tolist() == expected.to_numpy().tolist()
    assert (table.frame.index[0], table.frame.columns[0]) == (1, "column 1")

    expected.to_excel(tmp_path / "table.xlsx", header=False, index=False)
    assert read_table(tmp_path / "table.xlsx").frame.to_numpy().tolist() == (
        expected.to_numpy().tolist()
    )


@pytest.mark.parametrize(
    "text",
    [
        "Satz,Urteil\n" + LABELLED,
        "text,good\n" + LABELLED,
        "Which sentence was shown?,Is the news good?\n" + LABELLED,
        "Sentences to label\n" + "\n".join(SENTENCES),
        "item,1,2,3\n" + RATINGS,
        ",1,2,3\n" + RATINGS,
        "Zeit,The bus came early.,My soup was cold.\n10:00,good,bad\n10:05,bad,bad\n",
        "unit1,unit2\ngood,bad\nbad,bad\n",
    ],
)
def test_a_header_in_any_words_stays_a_header(tmp_path, text):
    table = table_of(tmp_path, text)
    assert table.has_header
    assert table.frame.index[0] == 2


def test_naming_a_column_of_a_file_with_no_header_says_why_there_is_none(tmp_path):
    with pytest.raises(InputError, match=r"first row looks like data.*'column 1'"):
        table_of(tmp_path, LABELLED).column("text")


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_surveys_second_row_of_headings_is_no_data(tmp_path, with_ids):
    ids = ",".join(['"{""ImportId"":""x""}"'] * 4) + "\n"
    table = table_of(
        tmp_path,
        "StartDate,Progress,ResponseId,Q1\nStart Date,Progress,Response ID,The bus came early.\n"
        + ids * with_ids
        + "2025-03-01,100,R_1,good\n2025-03-02,100,R_2,bad\n",
    )
    assert table.frame["Q1"].tolist() == ["good", "bad"]
    assert table.captions["Q1"] == "The bus came early."


def test_a_stray_tab_is_named_and_not_an_earlier_quotation(tmp_path):
    text = 'score\ttext\n1\t"Good morning," he said.\n0\tThe kettle\tis on.\n2\tIt is cold.\n'
    with pytest.raises(InputError, match="line 3: The row has 3 cells"):
        table_of(tmp_path, text, "table.tsv")


def test_one_stray_byte_stops_and_any_code_page_gets_past_it(tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(b"id,text\n1,It is late.\n2,He said \x93fine\x9d and left.\n")
    with pytest.raises(InputError, match=r"line 3.*--encoding"):
        read_table(path)
    with reading_as("latin-1"):
        assert len(read_table(path).frame) == 2


def test_a_frame_is_a_table():
    table = read_table(pd.DataFrame({"text": SENTENCES[:2], "label": [1.0, None]}))
    assert table.frame["label"].tolist() == ["1", ""]
