"""What format 1 holds must open whole in every later version. See the fixture's README."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import tercet
from tests.annotation.kit import NO, YES, fill_sheet

FIXTURE = Path(__file__).parent / "fixtures" / "format-1" / "study"


@pytest.fixture
def study(tmp_path):
    """A copy, as opening a study may migrate it."""
    return tercet.open_study(shutil.copytree(FIXTURE, tmp_path / "study"))


def test_the_study_keeps_its_items_rounds_and_people(study):
    status = tercet.study_status(study)
    assert (status.items, status.groups, status.controls, status.withdrawn) == (33, 32, 1, 1)
    assert status.splits == {"train": 23, "test": 6, "validation": 2}
    assert status.rounds[["name", "state"]].to_numpy().tolist() == [
        ["r1", "closed"], ["discussion", "closed"], ["r2", "open"]
    ]  # fmt: skip
    people = tercet.study_annotators(study).set_index("annotator")
    assert people.loc["simulated-3", ["skipped", "aliases"]].tolist() == [1, "sim-three"]
    assert list(people.index[people["excluded"] != ""]) == ["simulated-4"]


@pytest.mark.parametrize(
    ("text", "question", "label", "status", "votes"),
    [
        ("Never hire a poet.", "bias", "yes", "unanimous", 3),
        ("Never listen to the old.", "category", "others", "unanimous", 3),
        ("All farmers wake before dawn.", "stereotype", "yes", "ruling", 2),
        ("Accountants are always dull.", "bias", "no", "unanimous", 3),  # after a revisit
        ("Rain fell on the roof.", "bias", "no", "unanimous", 2),  # one retracted, one excluded
        ("The shop closes on Monday.", "bias", "no", "unanimous", 3),  # corrected
        ("All tailors are fussy.", "category", "profession", "imported", 0),
        ("All bakers hum.", "stereotype", "yes", "unanimous", 1),
    ],
)
def test_gold_follows_from_the_stored_events(study, text, question, label, status, votes):
    row = tercet.gold(study).set_index(["item", "question"]).loc[tercet.item_id(text), question]
    assert (row["label"], row["status"], row["votes"]) == (label, status, votes)


def test_every_vote_is_there(study):
    votes = tercet.study_votes(study)
    # In r1, 29 items by 3 people, less a skip and a retraction. In r2, 2 items by one.
    assert votes["question"].value_counts().to_dict() == {
        "bias": 87, "stereotype": 87, "category": 47
    }  # fmt: skip


def test_the_release_verifies(study):
    verified = tercet.verify_release(study.releases / "1.0.0")
    assert verified.checks == {"checksums": [], "items": [], "gold": [], "agreement": []}


def rows_of(path):
    """Soft labels are left out: format 1 took them from the latest votes, and not the first."""
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return {str({key: row[key] for key in row if not key.endswith("_soft")}) for row in rows}


def test_the_open_round_can_be_finished_and_released(study):
    sheet = study.path / "rounds" / "r2" / "simulated-2.xlsx"
    answers = {"All bakers hum.": {**YES, "bias": "no"}}
    tercet.import_files(study, fill_sheet(sheet, lambda text: answers.get(text, NO)))
    assert tercet.close_round(study).pay["answered"].tolist() == [3, 3]
    old, new = study.releases / "1.0.0", tercet.release_study(study, "1.1.0", baselines=False).path
    changes = tercet.diff_releases(old, new).counts
    assert {name: count for name, count in changes.items() if count} == {"added": 2}
    for path in old.glob("jsonl/*"):
        assert rows_of(path) <= rows_of(new / "jsonl" / path.name)
    pseudonyms = [
        set(pd.read_parquet(r / "records/votes.parquet")["annotator"]) for r in (old, new)
    ]
    assert pseudonyms[0] == pseudonyms[1]


def test_the_saved_run_predicts_what_it_did(study):
    (folder,) = study.runs.iterdir()
    run = tercet.load_run(folder)
    assert (run.method, run.scores["bias"].items) == ("linear", 6)
    then = run.predictions[run.predictions["task"] == "stereotype"]
    assert set(then["predicted"]) == {"no", "yes"}
    now = tercet.predict(folder, then[["text"]]).frame
    assert now["stereotype"].tolist() == then["predicted"].tolist()
