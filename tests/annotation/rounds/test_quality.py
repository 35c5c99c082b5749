import pytest

from tercet import agree, release_study, verify_release
from tercet.annotation.gold import gold
from tercet.annotation.round_commands import (
    close_round,
    exclude_annotator,
    include_annotator,
    open_round,
    reassign_round,
    round_status,
)
from tercet.core.errors import InputError
from tercet.core.text import item_id
from tercet.study.records.submissions import study_votes
from tests.annotation.kit import NO, YES, add_controls, add_sentences, entries, work_through

FOUR = ["a", "b", "c", "d"]


def opened(study, team=FOUR, **options):
    return open_round(study, team=team, via="sheets", **options)


def by_number(text):
    return YES if int(text.split()[5]) % 2 else NO


def voters(study, which="latest"):
    votes = study_votes(study, which=which).query("question == 'bias'")
    return sorted(
        votes.groupby("item", observed=True)["annotator"].agg(lambda a: "".join(sorted(a)))
    )


def test_qualification_has_a_pass_mark_that_later_rounds_respect(study):
    add_sentences(study, 4)
    add_controls(study, 10)
    opened(study, qualification=True)
    wrong = {"a": 0, "b": 2, "c": 3}

    def decide(who, text):
        number = int(text.split()[5]) % 10
        if who == "d":
            return "skip" if number else NO
        return YES if number < wrong[who] else NO

    work_through(study, "r1", decide)
    states = close_round(study).status.annotators.set_index("annotator")["state"]
    assert states.to_dict() == {"a": "passed", "b": "passed", "c": "failed", "d": "failed"}
    assert study_votes(study).empty
    with pytest.raises(InputError, match=r"did not pass.*'c', 'd'"):
        opened(study)
    assert "not finished a qualification round: 'e'" in opened(study, ["a", "b", "e"]).warnings[-1]


def test_controls_are_hidden_among_the_items_and_careless_work_is_flagged(study):
    add_sentences(study, 40)
    controls = add_controls(study, 8, YES)
    opened(study, FOUR[:3], control_share=0.2)
    order = [
        entry.assignment.item in controls for entry in entries(study) if entry.annotator == "a"
    ]
    assert sum(order) == 8
    assert any(order[:24])
    assert any(order[24:])

    def careful(who, text):
        return None if who == "c" else YES if "9000" in text else by_number(text)

    work_through(study, "r1", careful, seconds=8)
    work_through(study, "r1", lambda *_: NO, seconds=0.4)
    (status,) = round_status(study)
    assert status.flags == [
        "c gave 100% of their answers faster than the text can be read.",
        "c gave the same answers to 100% of their items.",
        "c got 0% of 8 controls right.",
    ]
    assert status.agreement.set_index("question")["items"]["bias"] == 40
    assert gold(study)["item"].nunique() == 40


def test_skips_and_a_leavers_work_go_to_others_until_nobody_is_left(study):
    add_sentences(study, 8)
    opened(study)
    assert reassign_round(study, remove=["d"]).reassigned == 6
    update = work_through(study, "r1", lambda who, t: "skip" if who == "a" and " 3 " in t else NO)
    assert voters(study) == ["abc"] * 7 + ["bc"]
    assert len(update.unfilled) == 1
    assert reassign_round(study, add=["d"]).reassigned <= 1
    work_through(study, "r1", lambda *_: NO)
    assert round_status(study)[0].unfilled == []


def test_exclusion_reopens_items_and_leaves_the_first_pass_alone(study):
    add_sentences(study, 8)
    opened(study)
    work_through(study, "r1", lambda _, text: by_number(text))
    first_pass = voters(study, "first-pass")
    assert exclude_annotator(study, "d", reason="Constant answers").rounds[0].reassigned == 6
    work_through(study, "r1", lambda _, text: by_number(text))
    assert (voters(study), voters(study, "first-pass")) == (["abc"] * 8, first_pass)
    assert close_round(study).pay.set_index("annotator")["note"]["d"] == "excluded"
    include_annotator(study, "d")
    assert voters(study).count("abcd") == 6


def test_exclusion_after_closing_reopens_items_for_the_next_round(study):
    add_sentences(study, 4)
    opened(study, FOUR[:3])
    work_through(study, "r1", lambda *_: NO)
    close_round(study)
    exclude_annotator(study, "c", reason="Failed the controls")
    with pytest.raises(InputError, match="excluded"):
        opened(study)
    opened(study, ["a", "b", "d"])
    assert {(s.annotator, s.assignment.reason) for s in entries(study, "r2")} == {("d", "reopened")}


def test_reassigned_work_has_controls_and_goes_to_nobody_who_is_flagged(study):
    add_sentences(study, 60)
    controls = add_controls(study, 30)
    opened(study, [*FOUR, "e"], votes_per_item=2, control_share=0.25)
    work_through(study, "r1", lambda who, _: YES if who == "e" else None)
    before = len(entries(study))
    assert reassign_round(study, remove=["d"]).reassigned == 24
    new = entries(study)[before:]
    assert {one.annotator for one in new} == {"a", "b", "c"}
    assert 6 <= sum(one.assignment.item in controls for one in new) <= 8


def test_drift_shows_on_sheets_which_have_no_times(study):
    add_sentences(study, 80)
    opened(study, FOUR[:3])
    given = [one.assignment.item for one in entries(study) if one.annotator == "c"]
    late = set(given[40:])

    def tiring(who, text):
        return (
            (NO if by_number(text) == YES else YES)
            if who == "c" and item_id(text) in late
            else by_number(text)
        )

    work_through(study, "r1", tiring)
    people = agree(study).questions["bias"].by_annotator.set_index("annotator")
    assert people.loc["c", ["early", "late", "drift"]].tolist() == [1, 0, -1]


def test_exclusion_from_one_round_leaves_the_others_standing(study, cli):
    add_sentences(study, 10, licence="CC0-1.0")
    opened(study, FOUR[:3])
    work_through(study, "r1", lambda who, text: NO if who == "a" else by_number(text))
    close_round(study)
    before = study_votes(study).query("annotator == 'c'")[["item", "question", "label"]].values
    opened(study, FOUR[:3], disagreements="r1")
    work_through(study, "r2", lambda who, _: NO if who == "c" else YES)
    close_round(study)
    with_c = study_votes(study)

    command = ("--study", study.path, "annotator")
    assert "The 10 votes" in cli(*command, "exclude", "c", "--round", "r2", "--reason", "Ill").out
    own = study_votes(study).query("annotator == 'c'")
    assert sorted(map(tuple, own[["item", "question", "label"]].values)) == sorted(
        map(tuple, before)
    )
    assert set(gold(study).query("question == 'bias'")["status"]) == {"unanimous"}
    assert "From r2: Ill" in cli(*command, "list").out
    made = release_study(study, "1.0.0", allow=["agreement"], baselines=False)
    verify_release(made.path)
    assert "with 10 votes" in (made.path / "README.md").read_text()

    assert "--round r2" in cli(*command, "include", "c", status=2).err
    cli(*command, "include", "c", "--round", "r2")
    assert study_votes(study).equals(with_c)


def test_exclusion_from_an_open_round_moves_its_work_and_bars_no_later_round(study):
    add_sentences(study, 8)
    opened(study, items=4)
    work_through(study, "r1", lambda *_: NO)
    assert exclude_annotator(study, "d", reason="Ill", round="r1").rounds[0].reassigned == 3
    opened(study, name="later")
    for name in ("r1", "later"):
        work_through(study, name, lambda *_: NO)
    assert set(study_votes(study).query("annotator == 'd'")["round"]) == {"later"}
    assert {len(people) for people in voters(study)} == {3}
