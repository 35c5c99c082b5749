import tercet
from tercet.annotation.rounds.intake import Work, take_in
from tercet.study.records.rounds import find_round
from tests.annotation.kit import NO, add_sentences, entries, work_through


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


def test_an_assignment_is_paid_once_whatever_became_of_its_vote(study):
    ids = open_round(study, ["ana"], 1)
    work = {entry.assignment.item: entry.assignment for entry in entries(study)}
    for handed_in in (
        [(0, "answered"), (1, "answered"), (2, "invalid"), (3, "skipped"), (4, "empty")],
        [(1, "skipped")],
    ):
        rows = [Work(work[ids[n]], "ana", s, NO if s == "answered" else {}) for n, s in handed_in]
        take_in(study, find_round(study, "r1"), rows)
    tercet.retract_votes(study, ids[0], "ana", reason="The wrong row.")
    assert paid(study) == {"ana": (2, 2, 0.33)}
