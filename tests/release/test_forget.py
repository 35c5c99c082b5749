"""`annotator forget`, and the register of withdrawals."""

import io
import zipfile
from functools import partial

import pandas as pd
import pytest

import tercet
from tercet.study.records.attributes import save_attributes
from tercet.study.records.deliveries import ProjectState, save_project, save_studio_users
from tercet.study.records.rounds import find_round
from tercet.study.records.web import add_link
from tercet.study.tables import TABLES, columns_of
from tests.annotation.channels import test_prolific as crowd
from tests.annotation.channels.web.kit import Visitor, in_process
from tests.annotation.kit import NO, fill_sheet
from tests.release.studies import collect, edit, key, label, quick_release, sentence

pytestmark = pytest.mark.usefixtures("no_plots")

NAME, ALIAS, OTHERS = "Zoë.Quarrie@example.org", "A3QXK7Z9WORKER", ["ben", "cem", "dov"]
COMMENT = "My brother works as a baker"
TRACES = ["quarrie", ALIAS.lower(), COMMENT.lower(), "left-handed"]


def traces_in(*places):
    found = set()
    for path in (p for place in places for p in (place, *place.rglob("*")) if p.is_file()):
        content = path.name.encode() + path.read_bytes()
        if path.suffix == ".xlsx":
            with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as book:
                content += b"".join(map(book.read, book.namelist()))
        found |= {(path.name, word) for word in TRACES if word.encode() in content.lower()}
    return found


def answers(text, *, is_theirs):
    said = {"bias": "no", "stereotype": "no", "comment": COMMENT * is_theirs}
    if "often" in text and not (is_theirs and len(text) % 2):
        said |= {"bias": "yes", "stereotype": "yes", "category": "race"}
    return said


def hand_in(study, round_name, folder):
    sheets = []
    for sheet in sorted((study.path / "rounds" / round_name).glob("*.xlsx")):
        fill_sheet(sheet, partial(answers, is_theirs="quarrie" in sheet.name))
        sheets.append(folder / f"{round_name}-{sheet.name}")
        sheets[-1].write_bytes(sheet.read_bytes())
    tercet.import_files(study, sheets)
    return sheets


@pytest.fixture
def worked(study, tmp_path):
    """A study in which the person has a row in every table that can hold one."""
    study = edit(study, "study.toml", "team = []", f'team = ["{NAME}", "ben"]')
    study = edit(study, "guidelines.md", "\n", f"\nAsk {NAME} if in doubt.\n")
    collect(study, range(12))
    tercet.open_round(study, team=[NAME, *OTHERS[:2]], via="sheets")
    hand_in(study, "r1", tmp_path)
    tercet.close_round(study)
    file = tmp_path / f"{ALIAS}.csv"
    rows = {
        "text": sentence(20),
        "annotator": [ALIAS, *OTHERS[:2]],
        "bias": "no",
        "stereotype": "no",
    }
    pd.DataFrame(rows).to_csv(file, index=False)
    tercet.import_files(study, file)
    tercet.alias_annotator(study, ALIAS, NAME)
    tercet.add_ruling(study, key(0), {"bias": "no"}, by=NAME, reason=COMMENT)
    tercet.add_ruling(study, key(2), {"bias": "no"}, by="ben", reason="As Quarrie said.")
    tercet.exclude_annotator(study, NAME, reason=COMMENT)
    tercet.include_annotator(study, NAME)
    hand = {"annotator": [NAME], "attribute": "hand", "value": "left-handed"}
    save_attributes(study, pd.DataFrame(hand))
    first, account = find_round(study, "r1"), NAME.casefold()
    add_link(study, first.id, account)
    save_project(study, first, account, ProjectState(1))
    save_studio_users(study, first, {"1": account})
    tercet.save_report(study, tercet.agree(study))
    return study


def test_every_table_is_known_to_forget_and_merge(study):
    with study.store.reading() as db:
        names = {
            row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        }
        assert names == set(TABLES), "say in study/tables.py what forget and merge do with it"
        for name, table in TABLES.items():
            links = {row[3]: row[2] for row in db.execute(f"PRAGMA foreign_key_list({name})")}
            columns = set(columns_of(db, name))
            people = {column for column in links if links[column] == "annotators"}
            assert people | (columns & {"annotator", "email"}) <= set(table.people), name
            assert {column for column in links if links[column] == "rounds"} <= {"round"}, name
            assert "assignments" not in links.values() or table.merged in ("own", "apart"), name
            assert {*table.people, *table.remarks, *table.documents, *table.identity} <= columns


@pytest.mark.parametrize("keep_votes", [False, True])
def test_no_byte_of_the_name_or_the_comments_stays(worked, tmp_path, keep_votes):
    earlier = tercet.backup_study(worked, tmp_path / "earlier.db")
    assert {word for _, word in traces_in(earlier)} == set(TRACES)
    before, gold = tercet.study_votes(worked), tercet.gold(worked)
    done = tercet.forget_annotator(worked, ALIAS, keep_votes=keep_votes)
    study = tercet.open_study(worked.path)
    assert not traces_in(study.path, earlier, tercet.backup_study(study, tmp_path / "new.db"))
    assert study.settings.rounds.team == ("ben",)
    assert not [one for one in done.warnings if "still stands" in one]
    after, theirs = tercet.study_votes(study), int((before["annotator"] == NAME).sum())
    assert (done.votes, done.rulings) == ((0, 0) if keep_votes else (theirs, 1))
    assert len(after) == len(before) - done.votes
    assert tercet.gold(study).equals(gold) == keep_votes
    assert list(pd.read_csv(study.path / "rounds/r1/pay.csv")["annotator"]) == OTHERS[:2]
    assert (study.reports / "agreement.html").exists()
    restored = tercet.restore_study(earlier, tmp_path / "restored")
    assert len(tercet.study_votes(restored)) == len(after)
    with pytest.raises(Exception, match="append-only"), study.store.writing() as db:
        db.execute("DELETE FROM submissions")


@pytest.mark.parametrize("keep_votes", [False, True])
def test_old_files_do_not_bring_them_back(worked, tmp_path, keep_votes):
    tercet.forget_annotator(worked, NAME, keep_votes=keep_votes)
    votes = len(tercet.study_votes(worked))
    for files in ([tmp_path / f"{ALIAS}.csv"], sorted(tmp_path.glob("r1-*.xlsx"))):
        assert "forgotten" in " ".join(tercet.import_files(worked, files).warnings)
    save_attributes(worked, pd.DataFrame({"annotator": [NAME], "attribute": "a", "value": "b"}))
    save_studio_users(worked, find_round(worked, "r1"), {"1": NAME.casefold()})
    collect(worked, [30])
    with pytest.raises(tercet.InputError, match="has forgotten"):
        tercet.open_round(worked, team=[NAME, *OTHERS], via="sheets")
    assert len(tercet.study_votes(worked)) == votes
    assert not traces_in(worked.store.path)


def test_it_shows_the_change_first_and_reopens_their_items(worked, cli):
    command = ("--study", worked.path, "annotator", "forget", NAME)
    kappa = lambda: tercet.agree(worked).questions["bias"].coefficients["fleiss_kappa"].value  # noqa: E731
    votes, before = len(tercet.study_votes(worked)), kappa()
    plan = cli(*command, "--dry-run", "--json").json
    assert (len(tercet.study_votes(worked)), plan["items"], plan["attributes"]) == (votes, 13, 1)
    assert "Copies of their sheets" in cli(*command).err
    assert plan["agreement"]["bias"] == ["fleiss_kappa", before, kappa()]
    assert before != kappa()
    opened = tercet.open_round(worked, team=OTHERS, via="sheets")
    assert opened.items == 13
    assert cli(*command, "--json").json["votes"] == 0


def test_an_open_round_gives_their_work_to_others(study):
    collect(study, range(8))
    tercet.open_round(study, team=[NAME, *OTHERS], via="sheets")
    tercet.forget_annotator(study, NAME)
    assert not traces_in(study.path)
    assert len(list(study.path.glob("rounds/r1/*.part2.xlsx"))) == 3


def test_votes_that_were_kept_can_be_erased_later(worked):
    tercet.forget_annotator(worked, NAME, keep_votes=True)
    assert tercet.forget_annotator(worked, NAME).votes
    assert set(tercet.study_votes(worked)["annotator"]) == set(OTHERS[:2])


def test_a_name_that_is_a_word_changes_no_instruction(study, tmp_path):
    study = edit(study, "guidelines.md", "\n", "\nMark each item.\n")
    rows = {"text": "Mark is late.", "annotator": ["Mark", "7"], "bias": "no", "stereotype": "no"}
    pd.DataFrame(rows).to_csv(tmp_path / "votes.csv", index=False)
    tercet.import_files(study, tmp_path / "votes.csv")
    assert "guidelines.md" in tercet.forget_annotator(study, "mark").warnings[-1]
    tercet.forget_annotator(study, "7")
    assert tercet.open_study(study.path).guidelines == study.guidelines
    assert list(tercet.study_items(study)["text"]) == ["Mark is late."]


def test_status_has_the_register_and_names_the_releases_to_take_down(study, cli):
    quick_release(label(study, range(10)))
    reason = f"Asked by kim@example.org about: {sentence(3)}"
    cli("--study", study.path, "withdraw", key(3), "--reason", reason)
    quick_release(study, "1.1.0")
    status = tercet.study_status(study)
    assert status.to_take_down == {"1.0.0": "a withdrawn text"}
    ((date, item, kept),) = status.withdrawals.to_numpy()
    assert (item, kept) == (key(3), "Asked by [email] about: [withdrawn].")
    assert abs(pd.Timestamp(date) - pd.Timestamp.now()).days <= 2
    assert tercet.forget_annotator(study, ALIAS).releases == ["1.0.0", "1.1.0"]
    said = cli("--study", study.path, "status").out
    assert "Release 1.1.0 still holds a forgotten person's votes." in said
    with pytest.raises(tercet.InputError, match="forgotten"):
        tercet.publish_release(study.releases / "1.1.0", "owner/name", dry_run=True)


@pytest.mark.parametrize("keep_votes", [False, True])
def test_a_participant_of_an_open_call_is_forgotten(study, tmp_path, keep_votes):
    study = crowd.with_terms(study, batch=4)
    collect(study, range(4))
    offer, theirs = crowd.opened(study), crowd.ids(7_000_001)
    report = crowd.export(tmp_path, dict.fromkeys(range(7_000_001, 7_000_004), "AWAITING REVIEW"))
    with in_process(study) as client:
        for number in range(7_000_001, 7_000_004):
            crowd.arrive(client, offer, number).finish(lambda _: NO)
    tercet.import_files(study, report)
    tercet.forget_annotator(study, theirs[0], keep_votes=keep_votes)
    tercet.import_files(study, report)
    with in_process(study) as client:
        Visitor(client, crowd.link_for(offer, 7_000_001)).get("welcome").post({}, "consent")
    assert len(tercet.close_round(study, force=True).pay) == 2
    assert len(tercet.study_votes(study)) == (24 if keep_votes else 16)
    held = b"".join(path.read_bytes() for path in study.path.rglob("*") if path.is_file())
    assert [one for one in theirs if one.encode() in held] == []


def test_a_name_goes_from_what_a_model_wrote(tmp_path):
    study = tercet.init_study(tmp_path / "study", scheme="bias-explained")
    rows = ["Poets are late.,Ida Quill,yes,poets", "Poets are late.,gpt-4o,yes,as Ida Quill says"]
    (tmp_path / "votes.csv").write_text("\n".join(["text,annotator,biased,implication", *rows]))
    tercet.import_files(study, tmp_path / "votes.csv", columns=tercet.Columns(models=["gpt-4o"]))
    tercet.forget_annotator(study, "Ida Quill")
    stored = b"".join(path.read_bytes() for path in study.path.glob("study.db*"))
    assert b"as [name] says" in stored
    assert b"quill" not in stored.lower()
