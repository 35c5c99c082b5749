"""MTurk has closed. A round that went there under format 1 still takes its results."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import tercet

FIXTURE = Path(__file__).parents[2] / "fixtures" / "format-1-at-work"
WORKERS = ["SIMULATEDA", "SIMULATEDB", "SIMULATEDC"]


@pytest.fixture
def study(tmp_path):
    return tercet.open_study(shutil.copytree(FIXTURE / "study", tmp_path / "study"))


@pytest.fixture
def bring(study, tmp_path):
    """Import the batch's results, with the third worker's status, and count the round's votes."""

    def run(status):
        results = pd.read_csv(FIXTURE / "inbox" / "results.csv", dtype=str)
        results.loc[2, "AssignmentStatus"] = status
        results.to_csv(tmp_path / "results.csv", index=False)
        done = tercet.import_files(study, tmp_path / "results.csv")
        votes = tercet.study_votes(study).query("round == 'r2' and question == 'bias'")
        return done, votes

    return run


def test_a_batch_comes_back_and_a_later_rejection_voids_its_votes(study, bring):
    assert tercet.round_status(study, "r2")[0].owed == 7
    _, votes = bring("Submitted")
    assert (len(votes), set(votes["seconds"])) == (18, {60 / 7})
    done, votes = bring("Rejected")
    assert (done.non_votes["rejected"], len(votes)) == (7, 12)
    assert len(tercet.round_status(study, "r2")[0].unfilled) == 7
    pay = tercet.close_round(study, "r2").pay
    assert pay.set_index("annotator")["answered"].to_dict() == dict.fromkeys(WORKERS[:2], 6)


def test_a_rejection_can_be_reversed(study, bring):
    assert [len(bring(status)[1]) for status in ("Submitted", "Rejected", "Approved")] == [
        18,
        12,
        18,
    ]
    assert tercet.close_round(study, "r2").pay["annotator"].tolist() == WORKERS


def test_rejected_work_is_asked_for_again_on_another_channel(study, bring):
    bring("Rejected")
    tercet.close_round(study, "r2")
    assert tercet.open_round(study, team=["dee", "eli", "fay"], via="sheets").items == 6


def test_no_round_opens_there_and_no_team_can_be_changed(study, cli):
    assert "closed" in cli("--study", study.path, "round", "open", "--via", "mturk", status=2).err
    with pytest.raises(tercet.InputError, match="no team"):
        tercet.reassign_round(study, "r2", add=["dee"])


def test_a_withdrawal_leaves_no_text_in_the_batchs_files(study):
    tercet.withdraw(study, "Every chef shouts at the waiters.")
    assert not any(b"chef" in path.read_bytes() for path in (study.path / "rounds/r2").iterdir())
