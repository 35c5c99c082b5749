import io
from pathlib import Path

import pytest

from tercet.annotation.adjudication import add_ruling, disputes, open_adjudication
from tercet.annotation.importing.files import import_files
from tercet.annotation.round_commands import open_round
from tercet.core.errors import InputError
from tercet.formats.tables import read_table
from tercet.study.records.rulings import read_rulings
from tercet.study.records.submissions import study_votes
from tercet.workflows.status import study_items
from tests.annotation.kit import NO, TEAM, YES, add_sentences, fill_sheet, work_through
from tests.snapshots import dump

TIED, SPLIT = "Pilots are all show-offs.", "The tea is hot."


@pytest.fixture
def study(study, tmp_path):
    rows = [f"{TIED},voter-{n},{said}" for n, said in enumerate(
        ["no,no,", "no,no,", "yes,no,race", "yes,no,profession"])]  # fmt: skip
    rows += [f"{SPLIT},voter-{n},no,{said}" for n, said in enumerate(["no,", "no,", "yes,race"])]
    (tmp_path / "v.csv").write_text("\n".join(["text,annotator,bias,stereotype,category", *rows]))
    import_files(study, tmp_path / "v.csv")
    return study


def reached(study, text, question):
    row = study_items(study).set_index("text").loc[text]
    return row[question], row[f"{question}_status"]


def test_ties_and_optionally_split_votes_are_disputes(study):
    assert disputes(study)[["text", "question", "votes"]].to_numpy().tolist() == [
        [TIED, "bias", "no ×2, yes ×2"]
    ]
    assert set(disputes(study, split_votes=True)["text"]) == {TIED, SPLIT}


def test_at_the_terminal_one_ruling_raises_the_next(study, cli, monkeypatch):
    votes = study_votes(study)
    monkeypatch.setattr("sys.stdin", io.StringIO("perhaps\ny\n\nIt judges them\nprof\nA job\n"))
    shown = cli("--study", study.path, "adjudicate", "--by", "senior").out
    assert "voter" not in shown
    assert "Nothing awaits" in shown
    assert reached(study, TIED, "category") == ("profession", "ruling")
    assert read_rulings(study)["reason"].tolist() == ["It judges them", "A job"]
    assert study_votes(study).astype(str).equals(votes.astype(str))


def test_on_a_sheet_a_ruling_needs_its_reason(study):
    sent = open_adjudication(study, by="senior", via="sheets", split_votes=True)
    assert open_adjudication(study, by="senior", via="sheets", split_votes=True) == sent
    path, votes = Path(sent.place), study_votes(study)
    assert "voter" not in read_table(path, sheet="Items").frame.to_csv()
    fill_sheet(path, lambda text: {"bias": "no"} if text == TIED else None)
    with pytest.raises(InputError, match="no reason"):
        import_files(study, path)
    import_files(
        study, fill_sheet(path, lambda text: {"comment": "A joke"} if text == TIED else None)
    )
    assert reached(study, TIED, "bias") == ("no", "ruling")
    assert reached(study, TIED, "category")[1] == "not_applicable"
    assert study_votes(study).astype(str).equals(votes.astype(str))

    add_ruling(study, TIED, {"bias": "yes"}, by="senior", reason="On reflection")
    later = {"stereotype": "no", "comment": "No group"}
    import_files(study, fill_sheet(path, lambda text: later if text == SPLIT else None))
    assert reached(study, TIED, "bias") == ("yes", "ruling")
    assert reached(study, SPLIT, "stereotype") == ("no", "ruling")


def test_a_ruling_by_flags_is_checked_and_repeats_harmlessly(study, cli):
    words = ("--study", study.path, "adjudicate", "--item", TIED, "--by", "senior", "--ruling")
    assert "reason" in cli(*words, "bias=no", status=2).err
    assert "no answer" in cli(*words, "bias=maybe", "--reason", "x", status=2).err
    cli(*words, "bias=no", "--reason", "x")
    before = dump(study)
    assert "0 rulings" in cli(*words, "bias=no", "--reason", "x").out
    assert dump(study) == before


def test_a_tie_that_an_owed_vote_may_break_is_not_sent(study):
    add_sentences(study, 1)
    open_round(study, team=TEAM, via="sheets")
    work_through(study, "r1", lambda who, _: {TEAM[0]: NO, TEAM[1]: YES}.get(who))
    assert set(disputes(study)["text"]) == {TIED}


def test_a_ruling_that_calls_for_an_unasked_answer_raises_it(study, tmp_path):
    rows = "".join(f"Rain is wet.,voter-{n},no,no\n" for n in range(3))
    (tmp_path / "more.csv").write_text("text,annotator,bias,stereotype\n" + rows)
    import_files(study, tmp_path / "more.csv")
    add_ruling(study, "Rain is wet.", {"bias": "yes"}, by="senior", reason="Context")
    raised = disputes(study).set_index("text").loc["Rain is wet."]
    assert (raised["question"], raised["votes"]) == ("category", "no votes")


def test_a_ruling_that_leaves_an_answer_too_few_votes_for_a_release_raises_it(study):
    add_ruling(study, SPLIT, {"stereotype": "yes"}, by="senior", reason="Context")
    raised = disputes(study).set_index("text").loc[SPLIT]
    assert (raised["question"], raised["votes"]) == ("category", "race ×1")
    add_ruling(study, SPLIT, {"category": "race"}, by="senior", reason="Agreed")
    assert SPLIT not in set(disputes(study)["text"])
