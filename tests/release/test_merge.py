"""`merge`: two copies of one study, each worked on apart."""

import shutil
from pathlib import Path

import pytest

import tercet
from tercet.formats.release.reading import open_release
from tercet.study.records.lineage import withdrawn_items
from tercet.study.records.rounds import read_document, read_rounds
from tests.annotation.kit import fill_sheet
from tests.release.studies import (
    NO,
    TEAM,
    YES,
    collect,
    edit,
    key,
    label,
    quick_release,
    sentence,
    vote,
    votes_on,
)

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def copies(study, tmp_path):
    label(study, range(10))
    return study, tercet.open_study(shutil.copytree(study.path, tmp_path / "theirs"))


def backup(study):
    folder = study.path.parent
    return tercet.backup_study(study, folder / f"{len(list(folder.glob('*.db')))}.db")


def stored(study):
    with study.store.reading() as db:
        return sorted(db.iterdump())


def figures(study):
    votes = tercet.study_votes(study, which="every-round")
    marked = ["item", "annotator", "question", "label", "first_pass", "latest", "excluded"]
    frames = (votes[marked], tercet.gold(study), tercet.study_items(study)[["id", "group"]])
    return [sorted(map(tuple, one.astype(str).fillna("").to_numpy())) for one in frames]


def merge_both_ways(ours, theirs):
    ours_before, theirs_before = backup(ours), backup(theirs)
    done = tercet.merge_study(ours, theirs_before)
    tercet.merge_study(theirs, ours_before)
    assert figures(ours) == figures(theirs)
    merged = stored(ours)
    for again in (theirs_before, backup(theirs)):
        assert not tercet.merge_study(ours, again).added
        assert figures(ours) == figures(theirs)
        assert again != theirs_before or stored(ours) == merged
    return done


def sheet_round(study, numbers, answer):
    collect(study, numbers)
    opened = tercet.open_round(study, team=["ana", "ben", "cem"], via="sheets", name="r1")
    answers = {
        "bias": answer,
        "stereotype": answer,
        "category": "race" if answer == "yes" else None,
    }
    sheets = (study.path / "rounds" / opened.name).glob("*.xlsx")
    tercet.import_files(study, [fill_sheet(sheet, lambda _: answers) for sheet in sheets])
    tercet.close_round(study)


def test_rounds_of_one_name_stay_apart_each_with_its_guidelines(copies, cli):
    ours, theirs = copies
    theirs = edit(theirs, "guidelines.md", "\n", "\nTheir own rule.\n")
    sheet_round(theirs, [20, 21], "yes")  # earlier, so its answers on 21 are the first pass
    sheet_round(ours, [21, 22], "no")
    tercet.add_ruling(theirs, key(1), {"bias": "no"}, by="eve", reason="Why.")
    tercet.exclude_annotator(theirs, TEAM[2], reason="Hasty.")
    done = merge_both_ways(ours, theirs)
    assert done.added == {"items": 1, "submissions": 6, "rulings": 1, "exclusions": 1}
    assert (done.rounds, done.votes_ended) == ({"r1": "r1-2"}, 26)
    rounds = read_rounds(ours)
    assert [one.name for one in rounds] == ["first", "r1-2", "r1"]
    assert "Their own rule." in read_document(ours, "guidelines", rounds[1].guidelines)
    first = tercet.study_votes(ours, which="first-pass")
    assert set(first["label"][(first["item"] == key(21)) & (first["question"] == "bias")]) == {
        "yes"
    }
    assert not tercet.close_round(ours, "r1-2").pay.empty
    assert tercet.verify_release(quick_release(ours).path).passed
    assert "no new items" in cli("--study", ours.path, "merge", backup(theirs)).out


def test_one_file_imported_in_both_does_not_undo_a_correction(copies):
    ours, theirs = copies
    vote(ours, [(key(1), "dov", YES)])
    vote(ours, [(key(1), "dov", NO)])
    vote(theirs, [(key(1), "dov", YES)])
    merge_both_ways(ours, theirs)
    votes = tercet.study_votes(theirs)
    assert set(votes["label"][votes["annotator"] == "dov"]) == {"no"}


def test_a_withdrawal_on_either_side_wins(copies):
    ours, theirs = copies
    mended = tercet.correct_item(ours, key(1), f"{sentence(1)} Really.", keep_votes=True)
    tercet.add_ruling(ours, key(3), {"bias": "no"}, by="eve", reason=f"Unlike {sentence(2)}")
    tercet.add_ruling(theirs, key(5), {"bias": "no"}, by="eve", reason=f"Unlike {sentence(4)}")
    tercet.withdraw(theirs, [key(1), key(2)], reason="Asked for.")
    tercet.withdraw(ours, key(4))
    assert merge_both_ways(ours, theirs).withdrawn == sorted([key(1), key(2), mended])
    for study in copies:
        assert withdrawn_items(study) == {key(1), key(2), key(4), mended}
        held = b"".join(path.read_bytes() for path in study.path.rglob("*") if path.is_file())
        assert not [n for n in (1, 2, 4) if sentence(n)[:-1].encode() in held]
    assert "Asked for." in set(tercet.study_status(ours).withdrawals["reason"])


@pytest.mark.parametrize("keep_votes", [False, True])
def test_a_forgetting_on_either_side_wins(copies, keep_votes):
    ours, theirs = copies
    collect(ours, [11])
    vote(ours, [*votes_on([11]), (key(1), "Nickname Nine", YES)])
    tercet.alias_annotator(ours, "Nickname Nine", TEAM[1])
    votes = tercet.study_votes(ours)
    tercet.forget_annotator(theirs, TEAM[1], keep_votes=keep_votes)
    assert merge_both_ways(ours, theirs).forgotten == 1
    kept = votes[(votes["annotator"] != TEAM[1]) | keep_votes]
    for study in copies:
        assert len(tercet.study_votes(study)) == len(kept)
        held = study.store.path.read_bytes().lower()
        assert b"okonkwo" not in held
        assert b"nickname" not in held


def rule(study, answer):
    tercet.add_ruling(study, key(1), {"bias": answer}, by="eve", reason="Why.")


def release_with_seed(study, seed):
    return quick_release(edit(study, "study.toml", "seed = 0", f"seed = {seed}"))


@pytest.mark.parametrize(
    ("here", "there", "message"),
    [
        (lambda s: rule(s, "yes"), lambda s: rule(s, "no"), f"{key(1)} is yes here, and no in"),
        (
            lambda s: None,
            lambda s: edit(s, "scheme.toml", '"others"]', '"others", "caste"]'),
            "category differs in its labels",
        ),
        (lambda s: release_with_seed(s, 1), lambda s: release_with_seed(s, 2), "was released in"),
        (
            lambda s: tercet.correct_item(s, key(1), "One text.", keep_votes=True),
            lambda s: tercet.correct_item(s, key(1), "Another text.", keep_votes=True),
            "corrected to different texts",
        ),
        (
            lambda s: tercet.alias_annotator(s, TEAM[0], TEAM[1]),
            lambda s: tercet.alias_annotator(s, TEAM[1], TEAM[0]),
            "Undo the alias",
        ),
    ],
)
def test_a_disagreement_stops_it_and_changes_nothing(copies, cli, here, there, message):
    ours, theirs = copies
    here(ours)
    there(theirs)
    label(theirs, [12])
    tercet.forget_annotator(theirs, TEAM[2])
    file, before = backup(theirs), stored(ours)
    assert message in cli("--study", ours.path, "merge", file, status=1).err
    assert stored(ours) == before
    assert not list(ours.path.glob(".merging*"))


def test_a_ruling_that_only_one_changed_or_that_both_give_is_no_conflict(copies):
    ours, theirs = copies
    rule(ours, "yes")
    rule(theirs, "no")
    rule(ours, "no")
    merge_both_ways(ours, theirs)
    rule(theirs, "yes")
    merge_both_ways(ours, theirs)
    assert (key(1), "bias", "yes", "ruling") in [row[:4] for row in figures(ours)[1]]


def test_only_a_backup_of_the_same_study_is_taken(copies, tmp_path):
    with pytest.raises(tercet.InputError, match="another study"):
        tercet.merge_study(copies[0], backup(tercet.init_study(tmp_path / "other")))
    with pytest.raises(tercet.InputError, match="not a backup"):
        tercet.merge_study(copies[0], copies[1].store.path)


def test_a_fault_at_the_last_step_leaves_the_study_as_it_was(copies, monkeypatch):
    ours, theirs = copies
    tercet.withdraw(label(theirs, [12]), key(1))
    tercet.forget_annotator(theirs, TEAM[2])
    file, before = backup(theirs), stored(ours)
    monkeypatch.setattr("tercet.workflows.forget.erase_from_files", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tercet.merge_study(ours, file)
    assert stored(ours) == before


def test_attributes_and_model_answers_are_counted_among_what_came(copies, tmp_path):
    ours, theirs = copies
    votes, people = tmp_path / "more.csv", tmp_path / "people.csv"
    votes.write_text("text,annotator,bias\nThe tea is hot.,dee,no\nThe tea is hot.,gpt-4o,no\n")
    people.write_text("annotator,hand\ndee,left\n")
    tercet.import_files(theirs, votes, columns=tercet.Columns(models=["gpt-4o"]))
    tercet.import_attributes(theirs, people)
    added = tercet.merge_study(ours, backup(theirs)).added
    assert added == {"items": 1, "submissions": 1, "attributes": 1, "model answers": 1}


def votes_file(folder, name="votes.csv", numbers=range(20, 24), answer="no"):
    rows = [f"{sentence(n)},{person},{answer},no" for n in numbers for person in TEAM]
    (folder / name).write_text("\n".join(["text,annotator,bias,stereotype", *rows]))
    return folder / name


@pytest.mark.parametrize("their_round", ["imported", "pilot"])
@pytest.mark.parametrize("we_are_first", [True, False])
def test_a_file_that_each_copy_made_a_round_for_counts_once(
    copies, tmp_path, their_round, we_are_first
):
    ours, theirs = copies
    file = votes_file(tmp_path)
    if not we_are_first:
        tercet.import_files(theirs, file, round=their_round)
    tercet.import_files(ours, file)
    tercet.retract_votes(ours, key(20), TEAM[0], reason="Wrong row")
    tercet.import_files(ours, votes_file(tmp_path, "fix.csv", [21], "yes"), replace=True)
    tercet.import_files(theirs, file, round=their_round)
    before, backups = figures(ours), list(map(backup, copies))
    assert merge_both_ways(ours, theirs).rounds == {}
    assert figures(ours) == before
    assert list(map(tercet.backup_study, copies, backups)) == backups


def test_a_second_labelling_with_some_equal_answers_stays_a_round_of_its_own(copies, tmp_path):
    ours, theirs = copies
    file = votes_file(tmp_path)
    tercet.import_files(ours, file)
    file.write_text(file.read_text().replace(",no,no", ",yes,no", 1))
    tercet.import_files(theirs, file)
    assert merge_both_ways(ours, theirs).rounds == {"imported": "imported-2"}
    votes = tercet.study_votes(ours, which="first-pass")
    assert set(votes["label"][votes["item"] == key(20)]) == {"no"}


def test_erased_attributes_stay_erased_until_they_are_stored_again(study, tmp_path):
    def faiths(one):
        return sorted(tercet.read_attributes(one)["value"])

    label(study, range(10))
    people = tmp_path / "people.csv"
    people.write_text(f"annotator,faith\n{TEAM[0]},quaxist\n{TEAM[1]},none\n")
    tercet.import_attributes(study, people)
    theirs = tercet.restore_study(earlier := backup(study), tmp_path / "theirs")
    their_backup = backup(theirs)
    assert tercet.erase_attributes(study, TEAM[0]) == 1
    assert tercet.merge_study(study, their_backup).added == {}
    tercet.merge_study(theirs, backup(study))
    assert "were erased" in " ".join(tercet.import_attributes(study, people).reading)
    assert faiths(study) == faiths(theirs) == ["none"]
    for path in (earlier, their_backup, *tmp_path.rglob("study.db*")):
        assert b"quaxist" not in path.read_bytes()
    tercet.import_attributes(study, people, again=True)
    merge_both_ways(study, theirs)
    assert faiths(study) == faiths(theirs) == ["none", "quaxist"]


def test_storing_one_attribute_again_brings_back_no_other(copies, tmp_path):
    ours, theirs = copies
    people = tmp_path / "people.csv"
    people.write_text(f"annotator,faith,region\n{TEAM[0]},quaxist,north\n")
    for one in copies:
        tercet.import_attributes(one, people)
    tercet.erase_attributes(ours, TEAM[0])
    tercet.import_attributes(ours, people, attributes=["region"], again=True)
    merge_both_ways(ours, theirs)
    assert [list(tercet.read_attributes(one)["value"]) for one in copies] == [["north"]] * 2


@pytest.mark.parametrize("remedy", ["undo the alias", "exclude both"])
def test_an_alias_does_not_carry_the_other_copys_exclusion_to_a_colleague(copies, remedy):
    ours, theirs = copies
    tercet.exclude_annotator(ours, TEAM[2], reason="Too fast")
    tercet.alias_annotator(theirs, TEAM[2], TEAM[0])
    for one, other in (copies, copies[::-1]):
        with pytest.raises(tercet.CheckFailed, match=f"Exclusion: .*votes of {TEAM[0]}"):
            tercet.merge_study(one, backup(other))
    if remedy == "undo the alias":
        tercet.alias_annotator(theirs, TEAM[2], TEAM[2])
    else:
        tercet.exclude_annotator(ours, TEAM[0], reason="Too fast")
    merge_both_ways(ours, theirs)
    assert tercet.study_votes(ours)["annotator"].nunique() == (2 if "undo" in remedy else 1)


@pytest.mark.parametrize("through_a_merge", [False, True])
def test_keeping_votes_deletes_no_sheet_whose_answers_are_not_in_yet(copies, through_a_merge):
    def forget():
        if through_a_merge:
            return tercet.merge_study(ours, backup(theirs))
        return tercet.forget_annotator(ours, TEAM[0], keep_votes=True)

    ours, theirs = copies
    tercet.forget_annotator(theirs, TEAM[0], keep_votes=True)
    collect(ours, [20, 21])
    sheet = tercet.open_round(ours, team=TEAM, via="sheets").links[TEAM[0]]
    filled = fill_sheet(Path(sheet), lambda _: {"bias": "no", "stereotype": "no"})
    before, votes = stored(ours), len(tercet.study_votes(ours))
    with pytest.raises(tercet.InputError, match=r"2 submissions.*tercet import"):
        forget()
    assert stored(ours) == before
    tercet.import_files(ours, filled)
    forget()
    assert len(tercet.study_votes(ours)) == votes + 4
    assert not Path(sheet).exists()


@pytest.mark.parametrize("remedy", ["copy", "merge"])
def test_a_study_restored_beside_the_live_one_keeps_its_versions_and_splits(
    study, tmp_path, remedy
):
    def splits(release):
        return open_release(release.path).rows["split"].to_dict()

    label(study, range(30))
    earlier = backup(study)
    label(study, range(30, 60))
    first = splits(quick_release(study))
    restored = tercet.restore_study(earlier, tmp_path / "restored")
    label(restored, range(45, 100))
    with pytest.raises(tercet.InputError, match=r"15 items.*Copy that release.*tercet merge"):
        quick_release(restored, "1.1.0")
    if remedy == "copy":
        shutil.copytree(study.releases, restored.releases, dirs_exist_ok=True)
    else:
        tercet.merge_study(restored, backup(study))
    with pytest.raises(tercet.InputError, match=r"already released|exists"):
        quick_release(restored)
    second = splits(quick_release(restored, "1.1.0"))
    both = first.keys() & second.keys()
    assert len(both) == (45 if remedy == "copy" else 60)
    assert [one for one in both if first[one] != second[one]] == []
