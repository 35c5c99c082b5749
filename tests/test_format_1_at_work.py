"""A format-1 study in the middle of its work must go on. See the fixture's README."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import tercet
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
