import pytest

import tercet
from tercet.annotation.rounds.intake import Work, take_in
from tercet.core.errors import CheckFailed, InputError
from tercet.study.records.rounds import find_round
from tests.annotation.kit import NO, add_sentences, entries, sentence, work_through
from tests.snapshots import dump


def open_round(study, team=("ana", "ben", "dora"), votes=2):
    ids = add_sentences(study, 6)
    tercet.open_round(study, team=team, via="sheets", votes_per_item=votes)
    return ids


def paid(study):
    pay = tercet.close_round(study, force=True).pay
    return {row.annotator: (row.answered, row.skipped, row.pay) for row in pay.itertuples()}


def test_work_under_two_names_of_one_person_is_all_paid(study):
    open_round(study)
    work_through(study, "r1", lambda *_: NO)
    tercet.alias_annotator(study, "dora", "ana")
    assert paid(study) == {"ana": (8, 0, 0.67), "ben": (4, 0, 0.33)}


def test_a_retraction_under_either_name_is_not_paid(study):
    ids = open_round(study, ["dora"], 1)
    work_through(study, "r1", lambda *_: NO)
    tercet.alias_annotator(study, "dora", "ana")
    tercet.retract_votes(study, ids[0], "ana", reason="The wrong row.")
    assert paid(study) == {"ana": (5, 0, 0.42)}


def test_an_assignment_is_paid_once_unless_it_is_void(study):
    ids = open_round(study, ["ana"], 1)
    work = {entry.assignment.item: entry.assignment for entry in entries(study)}
    for handed_in in (
        [(0, "answered"), (1, "answered"), (2, "invalid"), (3, "skipped"), (4, "empty")],
        [(1, "skipped")],
    ):
        rows = [Work(work[ids[n]], "ana", s, NO if s == "answered" else {}) for n, s in handed_in]
        take_in(study, find_round(study, "r1"), rows)
    tercet.retract_votes(study, ids[0], "ana", reason="The wrong row.")
    assert paid(study) == {"ana": (0, 2, 0.17)}


@pytest.fixture
def closed(study):
    """The folder of a closed round, in which every comment quotes the first text."""
    open_round(study)
    said = f"Like this one: {sentence(0)}"
    work = [Work(e.assignment, e.annotator, "answered", NO, said) for e in entries(study)]
    take_in(study, find_round(study, "r1"), work)
    return tercet.close_round(study).pay_sheet.parent


def type_in(path, old, new):
    typed = path.read_bytes().replace(old.encode(), new.encode(), 1)
    assert typed != path.read_bytes()
    path.write_bytes(typed)
    return typed


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("pay.csv", "USD,", "USD,paid 3 Jan"),
        ("pay.csv", "4,0,,0.0833,0.33", "6,0,,0.0833,0.5"),
        ("comments.csv", "Like", "(answered by mail) Like"),
    ],
)
def test_closing_again_keeps_what_was_typed(study, closed, monkeypatch, name, old, new):
    typed = type_in(closed / name, old, new)
    tercet.reopen_round(study, "r1")
    told, before = [], dump(study)
    monkeypatch.setattr(
        "tercet.annotation.channels.sheets.Sheets.set_open", lambda *given: told.append(given[-1])
    )
    with pytest.raises(InputError, match=rf"{name}.*Rename it"):
        tercet.close_round(study)
    assert ((closed / name).read_bytes(), dump(study), told[-1]) == (typed, before, True)
    (closed / name).rename(closed / "mine.csv")
    assert not tercet.close_round(study).status.is_open


def test_files_that_only_tercet_changed_are_replaced(study, closed):
    tercet.forget_annotator(study, "ben")
    tercet.withdraw(study, tercet.item_id(sentence(0)))
    tercet.alias_annotator(study, "dora", "ana")
    assert paid(study) == {"ana": (8, 0, 0.67)}


def test_edits_outlast_a_forgetting_and_a_withdrawal(study, closed):
    type_in(closed / "pay.csv", "USD,", "USD,paid 3 Jan")
    type_in(closed / "comments.csv", "comment", "comment,mine")
    rows = (closed / "comments.csv").read_text().splitlines()
    (closed / "comments.csv").write_text("\n".join([rows[0], *(f"{r},seen" for r in rows[1:])]))
    tercet.forget_annotator(study, "ben")
    tercet.withdraw(study, tercet.item_id(sentence(0)))
    comments = (closed / "comments.csv").read_text()
    assert (comments.count("seen"), "baker" in comments) == (8, False)
    (closed / "comments.csv").unlink()
    with pytest.raises(InputError, match=r"pay\.csv"):
        tercet.close_round(study)
    assert "paid 3 Jan" in (closed / "pay.csv").read_text()


def test_a_withdrawal_names_edited_comments_that_it_cannot_read(study, closed):
    type_in(closed / "comments.csv", "comment", "remark")
    with pytest.raises(CheckFailed, match="columns item and comment"):
        tercet.withdraw(study, tercet.item_id(sentence(0)))
    type_in(closed / "comments.csv", "remark", "comment")
    tercet.withdraw(study, tercet.item_id(sentence(0)))
    assert sentence(0) not in (closed / "comments.csv").read_text()


def test_a_withdrawal_passes_over_comments_that_have_no_rows(study, closed):
    (closed / "comments.csv").write_text("item,annotator,status,comment\n")
    assert tercet.withdraw(study, tercet.item_id(sentence(0))).items
