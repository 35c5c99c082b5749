"""Finished labels and controls may mark words in any of the ways that a vote file can."""

import pandas as pd
import pytest

import tercet
from tercet.core.spans import read_marking
from tercet.formats.labelled import read_labelled
from tercet.study.records.items import Candidate, add_items
from tercet.study.records.known_labels import read_known_labels
from tests.annotation.kit import study_with_scheme

SCHEME = """name = "marks"
[[questions]]
name = "words"
kind = "spans"
labels = ["insult"]
"""
TEXT = "The  poet is a bore, a real bore."
STORED_TEXT = "The poet is a bore, a real bore."


@pytest.fixture
def study(tmp_path):
    return study_with_scheme(tmp_path / "study", SCHEME)


def saved(folder, cell):
    rows = {"text": ["The tea is hot.", "It rained.", TEXT], "words": ["[]", "", cell]}
    pd.DataFrame(rows).to_csv(folder / "gold.csv", index=False)
    return folder / "gold.csv"


def words(answer, text):
    return [text[span.start : span.end] for span in read_marking(answer).spans]


@pytest.mark.parametrize(("kind", "stored_as"), [("gold", "imported"), ("controls", "control")])
@pytest.mark.parametrize(
    "cell",
    [
        "poet; a real [bore]",
        "[[5, 9], [28, 32]]",
        '[{"start": 4, "end": 8, "text": "poet"}, {"start": 28, "end": 32, "label": "Insult"}]',
    ],
)
def test_every_way_of_writing_gives_the_same_words(study, cli, tmp_path, cell, kind, stored_as):
    path = saved(tmp_path, cell)
    add_items(study, [Candidate(STORED_TEXT, "made")])
    cli("--study", study.path, "import", path, "--as", kind)
    known = read_known_labels(study, stored_as).set_index("item")["as_given"].dropna()
    assert len(known) == 2
    assert words(known[tercet.item_id(TEXT)], STORED_TEXT) == ["poet", "bore"]
    assert words(known[tercet.item_id("The tea is hot.")], "") == []
    nothing, blank, marked = read_labelled(path, scheme=study.scheme).labels["words"]
    assert (words(nothing, ""), pd.isna(blank), words(marked, TEXT)) == ([], True, ["poet", "bore"])


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("pilot", "'pilot' are not in the text"),
        ("bore", "in the text 2 times"),
        ("[[5, 9], [40, 44]]", "40 to 44"),
        ("[[5]]", "neither quoted words nor offsets"),
        ('[[5, 9, "praise"]]', "labelled 'praise'"),
    ],
)
def test_a_span_that_would_be_lost_stops_at_its_line(study, cli, tmp_path, cell, cause):
    path = saved(tmp_path, cell)
    said = " ".join(cli("--study", study.path, "import", path, status=2).err.split())
    assert cause in said
    assert "line 4" in said
    assert read_known_labels(study, "imported").empty
    with pytest.raises(tercet.InputError, match=cause):
        read_labelled(path, scheme=study.scheme)
