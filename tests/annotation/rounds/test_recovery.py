"""Sheets that went out after the backup from which a study is restored."""

from functools import partial

import pytest

import tercet
from tercet.core.errors import InputError
from tercet.formats.tables import read_table, write_table
from tercet.formats.votes import Columns
from tercet.study.records.rounds import read_assignments
from tests.annotation.kit import NO, YES, add_controls, add_sentences, entries, fill_sheet, sentence
from tests.snapshots import dump

TEAM = ["ana", "ben", "cem", "dora", "eli"]
SKIPPED = {sentence(n) for n in range(0, 30, 4)}


def says(name, text):
    if name == "ben" and text in SKIPPED:
        return {"skip": "yes"}
    return YES if name == "ana" else NO


def back_up(study, tmp_path):
    add_sentences(study, 30)
    add_controls(study, 8)
    tercet.open_round(study, team=TEAM, via="sheets", adaptive=True, control_share=0.2)
    return tercet.restore_study(tercet.backup_study(study, tmp_path / "b.db"), tmp_path / "again")


def finish(study):
    """Fill in and import sheets until no more go out. Returns them in the order of their making."""
    done = []
    while new := sorted(set(study.path.glob("rounds/r1/*.xlsx")) - set(done)):
        for path in new:
            fill_sheet(path, partial(says, path.name.split(".")[0]))
        tercet.import_files(study, new)
        done += new
    return done


def outcome(study):
    votes = tercet.study_votes(study, which="every-round")
    facts = votes[["item", "annotator", "question", "label", "round", "reason", "first_pass"]]
    closed = tercet.close_round(study, force=True)
    pay = closed.pay[["annotator", "answered", "skipped", "pay"]]
    return sorted(facts.to_numpy().tolist()), pay.to_numpy().tolist(), closed.status.unfilled


def items_owed(study):
    """A control that came with work which was taken back may still be owed."""
    return [e for e in entries(study) if e.state == "owed" and e.assignment.reason != "control"]


@pytest.mark.parametrize("at_once", [True, False])
def test_later_sheets_count_as_they_did_in_the_lost_study(study, tmp_path, at_once):
    restored = back_up(study, tmp_path)
    sheets = finish(study)
    one_by_one = [*sheets[: len(TEAM)][::-1], *sheets[len(TEAM) :]]
    for files in [sheets] if at_once else one_by_one:
        tercet.import_files(restored, files)
    dealt, dealt_again = ({one.uid for one in read_assignments(s)} for s in (study, restored))
    assert (dealt == dealt_again) == at_once  # one by one, work is dealt to other people
    assert tercet.import_files(restored, sheets).submissions == 0
    assert not items_owed(restored)
    assert outcome(restored) == outcome(study)
    assert {"tie-break", "planned"} == set(tercet.study_votes(restored)["reason"])


def test_a_change_of_team_since_the_backup_is_repeated_first(study, tmp_path):
    restored = back_up(study, tmp_path)
    tercet.reassign_round(study, remove=["eli"], add=["fay"])
    (study.path / "rounds/r1/eli.xlsx").unlink()
    sheets = finish(study)
    with pytest.raises(InputError, match=r"no round of this study.*round reassign"):
        tercet.import_files(restored, sheets)
    tercet.reassign_round(restored, add=["fay"])
    before = dump(restored)
    with pytest.raises(InputError, match=r"still has it.*round reassign"):
        tercet.import_files(restored, sheets)
    assert dump(restored) == before
    tercet.reassign_round(restored, remove=["eli"])
    tercet.import_files(restored, sheets)
    assert not items_owed(restored)
    assert outcome(restored) == outcome(study)


def test_tie_breaks_under_uids_that_tell_nothing_come_in_by_name(study, tmp_path):
    add_sentences(study, 6)
    tercet.open_round(study, team=TEAM[:3], via="sheets", adaptive=True, full_share=0)
    restored = tercet.restore_study(tercet.backup_study(study, tmp_path / "b.db"), tmp_path / "r")
    for path in sorted(study.path.glob("rounds/r1/*.xlsx")):
        fill_sheet(path, lambda _, name=path.stem: YES if name == "ana" else NO)
        for copy in (study, restored):
            tercet.import_files(copy, path)
    for path in study.path.glob("rounds/r1/*.part*.xlsx"):
        tercet.import_files(study, fill_sheet(path, lambda _: NO))
        rows, saved = read_table(path, sheet="Items").frame, tmp_path / f"{path.stem}.csv"
        write_table(rows.assign(uid="u" + "0" * 14), saved)
        with pytest.raises(InputError, match="--by NAME, and with --revisit"):
            tercet.import_files(restored, saved)
        write_table(rows.drop(columns="uid"), saved, own_file=True)
        by = Columns(by=path.name.split(".")[0])
        tercet.import_files(restored, saved, columns=by, revisit=True)
    facts = ["item", "annotator", "question", "label", "first_pass"]
    was, now = (sorted(tercet.study_votes(s)[facts].to_numpy().tolist()) for s in (study, restored))
    assert now == was
    assert sum(not vote[-1] for vote in now) == 8
