"""A format-1 study in the middle of its work must go on. See the fixture's README."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import tercet
from tercet.study.records.collections import read_barred
from tercet.study.records.deliveries import (
    ProjectState,
    read_places,
    read_project,
    read_studio_users,
)
from tercet.study.records.rounds import find_round
from tests.annotation.kit import NO, YES, fill_sheet
from tests.snapshots import dump

FIXTURE = Path(__file__).parent / "fixtures" / "format-1-at-work"
TEAM = ["simulated-1", "simulated-2", "simulated-3"]
LOADED = ("Lawyers", "Cyclists", "Actors")


@pytest.fixture
def folder(tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "copy")
    (folder / "study" / "gitignore").rename(folder / "study" / ".gitignore")
    return folder


@pytest.fixture
def study(folder):
    return tercet.open_study(folder / "study")


def assert_whole(study):
    status = tercet.study_status(study)
    assert (status.items, status.withdrawn, status.annotators, status.votes) == (31, 1, 5, 178)
    assert status.gold["bias"] == {"unanimous": 26, "majority": 1, "ruling": 1}
    assert len(tercet.study_votes(study, which="first-pass")) == 178
    kappa = tercet.agree(study).questions["bias"].coefficients["fleiss_kappa"]
    assert kappa.value == pytest.approx(0.888544891641)


def test_it_opens_whole(study):
    assert_whole(study)
    assert tercet.verify_release(study.releases / "1.0.0").passed


def test_the_command_that_opened_a_round_opens_no_second_one(study):
    again = tercet.open_round(study, team=TEAM, via="sheets", adaptive=True)
    assert (again.name, again.resumed) == ("r3", True)
    assert len(tercet.study_status(study).rounds) == 5


def test_files_that_were_imported_change_nothing(study, folder):
    before = dump(study)
    for path in ("earlier/inbox/votes.csv", "inbox/votes.csv", "study/rounds/r1/simulated-2.xlsx"):
        assert tercet.import_files(study, folder / path, source="made", licence="CC0-1.0").repeated
    assert dump(study) == before


def test_its_rounds_are_finished_and_released_with_no_item_moved(study, folder):
    rounds = study.path / "rounds"
    # Each worker left the batch's seventh item blank.
    crowd = tercet.import_files(study, folder / "inbox" / "results.csv")
    assert (crowd.submissions, crowd.counting, crowd.known) == (7, 6, 14)
    for name in TEAM[1:]:
        sheet = fill_sheet(
            rounds / "r3" / f"{name}.xlsx", lambda text: YES if text.startswith(LOADED) else NO
        )
        tercet.import_files(study, sheet)
    ruling = {**YES, "category": "gender", "comment": "It judges a whole trade."}
    tercet.import_files(
        study, fill_sheet(rounds / "a1" / "simulated-senior.xlsx", lambda _: ruling)
    )
    paid = [tercet.close_round(study, name).pay["answered"].sum() for name in ("r2", "r3", "a1")]
    assert paid == [18, 13, 2]
    assert tercet.study_status(study).labels["category"] == {"profession": 15}

    new = tercet.release_study(study, "1.1.0", baselines=False).path
    assert tercet.verify_release(new).passed
    for path in (study.releases / "1.0.0").glob("jsonl/*"):
        ids = [
            {line[:25] for line in one.read_text().splitlines()}
            for one in (path, new / "jsonl" / path.name)
        ]
        assert ids[0] <= ids[1]
    assert tercet.diff_releases(study.releases / "1.0.0", new).counts["added"] == 6


KILLED_WHILE_MIGRATING = """
import os, sys
from pathlib import Path
from tercet.study import migrations
from tercet.study import store

def killed(db):
    db.execute("PRAGMA cache_size = 0")  # so that the half-done work reaches the disk
    last(db)
    os._exit(9)

*earlier, last = migrations.STEPS
migrations.STEPS = (*earlier, killed)
store.Store.open(Path(sys.argv[1]))
"""


def test_a_kill_during_the_migration_leaves_a_study_that_opens(folder):
    database = folder / "study" / "study.db"
    command = [sys.executable, "-c", KILLED_WHILE_MIGRATING, database]
    assert subprocess.run(command, check=False).returncode == 9
    with closing(sqlite3.connect(database)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
    assert_whole(tercet.open_study(folder / "study"))


def test_what_format_1_knew_of_label_studio_is_kept(folder):
    state = {"id": 7, "tasks": 4, "sent": 63, "pulled": "2026-01-02T03:04:05+00:00"}
    kept = {
        "project/4/simulated-2": state,
        "users/4": {"3": "simulated-2"},
        "places/4": {"simulated-2": "/projects/7/data?labeling=1"},
    }
    with closing(sqlite3.connect(folder / "study" / "study.db")) as db, db:
        rows = [(key, json.dumps(value)) for key, value in kept.items()]
        db.executemany("INSERT OR REPLACE INTO checkpoints VALUES (?, ?)", rows)
    study = tercet.open_study(folder / "study")
    round_ = find_round(study, "r3")
    assert read_project(study, round_, "simulated-2") == ProjectState(**state)
    assert read_studio_users(study, round_) == kept["users/4"]
    assert read_places(study, round_) == {"simulated-2": ["/projects/7/data?labeling=1"]}


def test_a_closed_rounds_pay_rate_and_a_withdrawn_text_are_kept(study, tmp_path):
    settings = study.path / "study.toml"
    settings.write_text(settings.read_text().replace("pay_per_hour = 15", "pay_per_hour = 30"))
    with pytest.raises(tercet.InputError, match="Rename it"):  # a retraction has changed the pay
        tercet.close_round(tercet.open_study(study.path), "r1")
    (study.path / "rounds/r1/pay.csv").rename(tmp_path / "paid.csv")
    assert set(tercet.close_round(tercet.open_study(study.path), "r1").pay["rate"]) == {0.0833}
    (tmp_path / "again.txt").write_text("The soup needs more pepper.\n")
    tercet.collect_file(study, tmp_path / "again.txt")
    assert tercet.study_status(study).items == 31
    assert len(read_barred(study)) == 1


def test_copies_merge_and_forget_and_the_release_is_compared(study, folder):
    theirs = tercet.open_study(shutil.copytree(study.path, folder / "theirs"))
    tercet.import_files(theirs, folder / "inbox" / "results.csv")
    assert (
        tercet.merge_study(study, tercet.backup_study(theirs, folder / "b.db")).votes_after == 192
    )
    assert tercet.forget_annotator(study, "sim-one").releases == ["1.0.0"]
    first = study.releases / "1.0.0"
    second = tercet.release_study(study, "1.1.0", leave_out=["votes", "ties"]).path
    assert "No predictions were kept" in tercet.diff_releases(first, second).warnings[0]
    tercet.keep_release_scores([tercet.train(first, method="linear")])
    assert tercet.diff_releases(first, second).score_changes[0].shared == 5
