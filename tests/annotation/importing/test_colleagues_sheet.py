"""A round's sheet without its uid column counts for whoever filled it in, on the same items."""

import openpyxl
import pandas as pd
import pytest

import tercet
from tercet.core.spans import read_marking
from tercet.formats.labelled import read_labelled
from tercet.study.records.items import Candidate, add_items, read_whole_items
from tests.annotation.kit import study_with_scheme

SCHEME = """name = "reviews"
[[questions]]
name = "topics"
kind = "multiple"
labels = ["price", "food"]
[[questions]]
name = "words"
kind = "spans"
labels = ["fault"]
"""
FRENCH = """[wording]
context_field = "Contexte\u00a0: {name}"
names = { parent = "Message", topics = "Sujets", words = "Mots" }
sheet_text = "Texte"
sheet_skip = "Passer"
sheet_comment = "Remarque"
sheet_yes = "oui"
sheet_items = "Textes"
guidelines = "Consignes"
nothing_marked = "(rien)"
none_of_these = "(aucun)"
"""
TEXTS = ["The tea was cold, very cold.", "Write to kim@example.org.", "It rained.", "A bus came."]


def filled_sheet(folder, cli, wording):
    study = study_with_scheme(folder, SCHEME + wording)
    new = [Candidate(t, "made", context={"parent": f"Question {n}?"}) for n, t in enumerate(TEXTS)]
    ids, words = add_items(study, new).ids, study.scheme.wording
    cli("--study", study.path, "round", "open", "--via", "sheets", "--team", "ana,ben,cem")
    book = openpyxl.load_workbook(study.path / "rounds/r1/ana.xlsx")
    sheet = book[words.sheet_items]
    sheet.delete_cols(1)
    answers = {
        "The": ["food", "cold, very cold"],
        "Write": [words.none_of_these, words.nothing_marked],
        "It": ["price", None],
        "A": [None, None, words.sheet_yes],
    }
    for row in sheet.iter_rows(min_row=2):
        for cell, value in zip(row[2:], answers[row[1].value.split()[0]], strict=False):
            cell.value = value
    return study, ids, book, sheet


def assert_counted(study, ids):
    assert set(read_whole_items(study)) == set(ids)
    votes = tercet.study_votes(study).astype(object).set_index(["question", "item"])["label"]
    assert votes["topics"].to_dict() == {ids[0]: '["food"]', ids[1]: "[]", ids[2]: '["price"]'}
    marked = {item: [s[:2] for s in read_marking(a).spans] for item, a in votes["words"].items()}
    assert marked == {ids[0]: [(12, 27)], ids[1]: []}


@pytest.mark.parametrize("wording", ["", FRENCH], ids=["English", "French"])
@pytest.mark.parametrize("flag", ["no flag", "field", "heading"])
def test_the_votes_land_on_the_rounds_items(tmp_path, cli, wording, flag):
    study, ids, book, sheet = filled_sheet(tmp_path, cli, wording)
    book.save(path := tmp_path / "dan.xlsx")
    named = {"field": ["--context", "parent"], "heading": ["--context", sheet["A1"].value]}
    cli("--study", study.path, "import", path, "--by", "dan", *named.get(flag, []))
    assert_counted(study, ids)


def test_several_peoples_sheets_come_in_together(tmp_path, cli):
    study, ids, book, _ = filled_sheet(tmp_path, cli, FRENCH)
    for name in ("dan", "eva"):
        book.save(tmp_path / f"{name}.xlsx")
    cli("--study", study.path, "import", tmp_path / "dan.xlsx", tmp_path / "eva.xlsx")
    assert_counted(study, ids)
    assert len(tercet.study_votes(study)) == 10


def test_a_heading_in_another_table_makes_no_second_item(tmp_path):
    study = study_with_scheme(tmp_path, SCHEME)
    ids = add_items(study, [Candidate("It rained.", "made", context={"parent": "Why?"})]).ids
    rows = pd.DataFrame({"Context: parent": ["Why?"], "text": "It rained.", "topics": "food"})
    tercet.import_files(study, rows, columns=tercet.Columns(by="dan", context="Context: parent"))
    assert tercet.study_votes(study)["item"].tolist() == ids == list(read_whole_items(study))


@pytest.mark.parametrize(("wording", "cell"), [("", "(Nothing to mark)"), (FRENCH, "(rien)")])
def test_the_words_for_nothing_serve_in_any_table(tmp_path, wording, cell):
    study = study_with_scheme(tmp_path, SCHEME + wording)
    rows = pd.DataFrame({"text": ["It rained."], "words": cell})
    tercet.import_files(study, rows)
    gold = tercet.gold(study).set_index("question")["label"]["words"]
    tercet.import_files(study, rows.assign(annotator="dan"))
    (vote,) = tercet.study_votes(study)["label"]
    (label,) = read_labelled(rows, scheme=study.scheme).labels["words"]
    assert [read_marking(one) for one in (gold, vote, label)] == [(2, ())] * 3
