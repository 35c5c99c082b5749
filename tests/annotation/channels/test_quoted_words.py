"""Context, spans and written answers on sheets, and before an adjudicator."""

from pathlib import Path

import openpyxl
import pytest

from tercet.annotation.adjudication import add_ruling, disputes, open_adjudication
from tercet.annotation.gold import gold
from tercet.annotation.importing.files import import_files
from tercet.annotation.round_commands import close_round, open_round, round_status
from tercet.core.errors import InputError
from tercet.core.spans import LONGEST_MARKED_TEXT, read_marking
from tercet.study.folder import init_study
from tercet.study.records.items import Candidate, add_items
from tercet.study.records.submissions import study_votes
from tercet.workflows.withdraw import withdraw
from tests.annotation.kit import fill_sheet, study_with_scheme
from tests.snapshots import dump

TEXT = "🙂 Poets are always late, and always vain."
CONTEXT = {"title": "Who comes tonight?", "parent": "I asked two poets."}
BIASED = {"biased": "yes", "targeted_group": "poets", "implication": "They are unreliable."}


@pytest.fixture
def study(tmp_path):
    return init_study(tmp_path / "study", scheme="bias-explained")


def sheets(study, team="a", text=TEXT, context=CONTEXT):
    add_items(study, [Candidate(text, "made", context=context)])
    opened = open_round(study, team=list(team), via="sheets", votes_per_item=len(team))
    return [Path(opened.links[name]) for name in team]


def words(answer, text=TEXT):
    return [text[span.start : span.end] for span in read_marking(answer).spans]


def votes(study):
    return dict(study_votes(study)[["question", "label"]].to_numpy().tolist())


def rows(path, worksheet="Items"):
    return [[cell.value for cell in row] for row in openpyxl.load_workbook(path)[worksheet]]


def test_context_stands_apart_and_quoted_words_become_offsets(study):
    (path,) = sheets(study)
    header, row = rows(path)
    assert header[1:4] == ["Context: title", "Context: parent", "text"]
    assert row[1:4] == [*CONTEXT.values(), TEXT]
    typed = {**BIASED, "biased_words": "POETS; are [always] late\nvain"}
    assert import_files(study, fill_sheet(path, lambda _: typed)).warnings == []
    given = votes(study)
    assert [span[:2] for span in read_marking(given["biased_words"]).spans] == [
        (2, 7), (12, 18), (36, 40)
    ]  # fmt: skip
    assert given.items() > BIASED.items()


@pytest.mark.parametrize(
    ("question", "typed", "said"),
    [
        ("biased_words", "poets; lazy", "'lazy' are not in the text"),
        ("biased_words", "always", "'always' are in the text 2 times"),
        ("biased_words", "two poets", "'two poets' are not in the text"),
        ("biased_words", ";", "are not in the text"),
        ("implication", "so " * 400, "1,199 characters, and 1,000 fit"),
    ],
)
def test_a_faulty_answer_is_named_costs_nothing_else_and_can_be_mended(
    study, question, typed, said
):
    (path,) = sheets(study)
    right = {**BIASED, "biased_words": "vain"}
    (warning,) = import_files(study, fill_sheet(path, lambda _: right | {question: typed})).warnings
    assert said in warning
    assert f"a.xlsx, row 2 of worksheet 'Items': Under {question}" in warning
    assert set(votes(study)) == set(right) - {question}
    assert import_files(study, fill_sheet(path, lambda _: right)).warnings == []
    assert set(study_votes(study, which="first-pass")["question"]) == set(right)


def test_nothing_to_mark_differs_from_no_answer(study):
    looked, did_not = sheets(study, "ab")
    fill_sheet(looked, lambda _: {"biased": "yes", "biased_words": "(nothing to mark)"})
    import_files(study, [looked, fill_sheet(did_not, lambda _: {"biased": "yes"})])
    marks = study_votes(study).query("question == 'biased_words'")
    assert [(one.annotator, words(one.label)) for one in marks.itertuples()] == [("a", [])]


def test_words_after_a_masked_address_keep_their_place(study):
    text = "Ask kim.lee@example.org why poets are vain."
    (path,) = sheets(study, text=text)
    assert "kim.lee" not in str(rows(path))
    import_files(study, fill_sheet(path, lambda _: {**BIASED, "biased_words": "are vain"}))
    assert words(votes(study)["biased_words"], text) == ["are vain"]


def test_a_context_that_was_sorted_alone_stops_the_import(study):
    (path,) = sheets(study)
    with pytest.raises(InputError, match="context is not the one"):
        import_files(study, fill_sheet(path, lambda _: {"biased": "no", "Context: title": "Rain"}))


def test_a_text_too_long_to_mark_stops_the_round(study):
    add_items(study, [Candidate("word " * (LONGEST_MARKED_TEXT // 5 + 1), "made")])
    before = dump(study)
    with pytest.raises(InputError, match=r"20,005 characters.*at most 20,000"):
        open_round(study, team=["a"], via="sheets", votes_per_item=1)
    assert dump(study) == before


ARABIC = """name = "arabic"
[wording]
language = "ar"
direction = "rtl"
sheet_items = "النصوص"
sheet_text = "النص"
sheet_skip = "تخطي"
sheet_yes = "نعم"
context_field = "السياق: {name}"
names = { marks = "الكلمات", parent = "السابق" }
[[questions]]
name = "marks"
kind = "spans"
labels = ["فئة", "صفة"]
"""


def test_a_sheet_in_arabic_runs_from_the_right_and_takes_labelled_quotations(tmp_path):
    study, text = study_with_scheme(tmp_path, ARABIC), "الشعراء يتأخرون دائما"
    marking, skipping = sheets(study, "ab", text, {"parent": "Who is late?"})
    for path, column, typed in (
        (marking, "D", "فئة: الشعراء؛ صفة: يتأخرون"),
        (skipping, "E", "نعم"),
    ):
        book = openpyxl.load_workbook(path)
        sheet = book["النصوص"]
        sheet[f"{column}2"] = typed
        book.save(path)
    assert [cell.value for cell in sheet[1]][1:5] == ["السياق: السابق", "النص", "الكلمات", "تخطي"]
    assert sheet.sheet_view.rightToLeft
    assert [sheet[cell].alignment.readingOrder for cell in ("B2", "C2")] == [0, 2]
    assert import_files(study, [marking, skipping]).non_votes == {"skipped": 1}
    spans = read_marking(votes(study)["marks"]).spans
    assert [(text[one.start : one.end], one.label) for one in spans] == [
        ("الشعراء", "فئة"), ("يتأخرون", "صفة")
    ]  # fmt: skip


@pytest.fixture
def split(study):
    quoted = ("vain", "vain", "late; vain")
    for path, marks in zip(sheets(study, "abc"), quoted, strict=True):
        import_files(study, fill_sheet(path, lambda _, m=marks: {**BIASED, "biased_words": m}))
    close_round(study)
    return study


def test_the_status_gives_alpha_for_spans_and_nothing_for_written_answers(split):
    figures = round_status(split)[0].agreement.set_index("question")
    assert list(figures.index) == ["biased", "biased_words"]
    # Of 21 marks on 7 words, 4 are "marked", and one word has 1 against 2.
    assert figures["krippendorff_alpha"]["biased_words"] == pytest.approx(1 - 20 * 2 / (2 * 4 * 17))


def gold_words(study):
    (row,) = gold(study).query("question == 'biased_words'").itertuples()
    return words(row.label), row.status


def test_an_adjudicator_sees_the_context_and_the_marked_words_and_rules_by_quoting(split):
    assert disputes(split).empty
    path = Path(open_adjudication(split, by="senior", via="sheets", split_votes=True).place)
    header, row = rows(path)
    shown = dict(zip(header, row, strict=True))
    assert shown["Context: parent"] == CONTEXT["parent"]
    assert "Rule on biased_words: “late” + “vain” ×1, “vain” ×2" in shown["votes"]
    assert "targeted_group" not in shown

    ruling = {"biased_words": "always", "comment": "It generalises."}
    assert "2 times" in import_files(split, fill_sheet(path, lambda _: ruling)).warnings[0]
    assert gold_words(split) == (["vain"], "majority")
    import_files(split, fill_sheet(path, lambda _: {"biased_words": "always vain"}))
    assert gold_words(split) == (["always vain"], "ruling")


def test_no_marked_word_outlives_its_text_in_an_adjudicators_round(split):
    path = Path(open_adjudication(split, by="senior", via="sheets", split_votes=True).place)
    withdraw(split, disputes(split, split_votes=True)["item"].tolist())
    assert "vain" not in str(dump(split))
    assert "vain" not in str(rows(path))


def test_a_ruling_on_one_item_quotes_its_words(split):
    (item,) = disputes(split, split_votes=True)["item"]
    with pytest.raises(InputError, match="'lazy' are not in the text"):
        add_ruling(split, item, {"biased_words": "lazy"}, by="senior", reason="It judges.")
    add_ruling(split, item, {"biased_words": "poets"}, by="senior", reason="It judges.")
    assert gold_words(split) == (["Poets"], "ruling")


def test_the_terminal_shows_the_context_and_takes_quoted_words(split, cli, monkeypatch):
    typed = iter(["always", "always vain", "It generalises."])
    monkeypatch.setattr("builtins.input", lambda _: next(typed))
    said = cli("--study", split.path, "adjudicate", "--by", "senior", "--split-votes").out
    assert f"Context: parent\n  {CONTEXT['parent']}" in said
    assert "in the text 2 times" in said
    assert gold_words(split) == (["always vain"], "ruling")
