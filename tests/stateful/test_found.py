"""The shortest form of each fault that the random sequences found."""

from contextlib import suppress

import pandas as pd
import pytest

import tercet
from tests.stateful.files import read_sheet, write_scheme, write_table
from tests.stateful.model import RUDE, STRENGTH, Model

TEA, FIXED, RAIN = "The tea is hot.", "The tea is quite hot.", "It rained all day."


@pytest.fixture
def hand_in(study, tmp_path):
    def hand_in(name, *rows, **options):
        path = write_table(tmp_path / name, ["text", "annotator", "bias"], rows)
        return tercet.import_files(study, path, **options)

    return hand_in


def labels(study, text, which="latest"):
    votes = tercet.study_votes(study, which=which)
    return list(votes.label[votes["item"] == tercet.item_id(text)])


def test_a_grown_copy_of_the_first_file_does_not_undo_a_revisit(study, hand_in):
    hand_in("first.csv", (TEA, "ana", "no"))
    hand_in("second.csv", (TEA, "ana", "yes"), revisit=True)
    with pytest.raises(tercet.InputError, match="--revisit"):
        hand_in("grown.csv", (TEA, "ana", "no"), (RAIN, "ana", "no"))
    assert labels(study, TEA) == ["yes"]


def test_sorting_a_file_does_not_change_which_of_two_joined_names_counts(study, hand_in):
    rows = [(TEA, "ana", "no"), (TEA, "ben", "yes")]
    hand_in("first.csv", *rows)
    tercet.alias_annotator(study, "ana", "ben")
    with suppress(tercet.InputError):
        hand_in("sorted.csv", *rows[::-1], (RAIN, "ana", "no"))
    assert labels(study, TEA, "first-pass") == ["yes"]


@pytest.mark.parametrize("replace", [False, True])
def test_an_old_correction_does_not_undo_a_later_one(study, hand_in, replace):
    hand_in("v1.csv", (TEA, "ana", "no"), (RAIN, "ana", "no"))
    second = "v2.csv", (TEA, "ana", "yes"), (RAIN, "ana", "no")
    hand_in(*second, replace=True)
    hand_in("v3.csv", (TEA, "ana", "yes"), (RAIN, "ana", "yes"), replace=True)
    hand_in(*second, replace=replace)
    assert labels(study, RAIN) == ["yes"]


def test_a_correction_under_one_of_two_joined_names_outlasts_the_alias(study, hand_in):
    hand_in("v1.csv", (TEA, "ana", "no"), (TEA, "ben", "no"))
    hand_in("v2.csv", (TEA, "ana", "no"), (TEA, "ben", "yes"), replace=True)
    tercet.alias_annotator(study, "ben", "ana")
    hand_in("v3.csv", (TEA, "ana", "yes"), (TEA, "ben", "no"), replace=True)
    tercet.alias_annotator(study, "ben", "ben")
    assert sorted(labels(study, TEA)) == ["no", "yes"]


def test_a_copy_of_an_old_file_does_not_bring_back_an_answer_that_was_cleared(study, tmp_path):
    def saved(name, stereotype):
        header = ["text", "annotator", "bias", "stereotype"]
        rows = [(TEA, "ana", "no", stereotype), (RAIN, "ana", "no", "no")]
        return write_table(tmp_path / name, header, rows)

    tercet.import_files(study, saved("v1.csv", "no"))
    tercet.import_files(study, saved("v2.csv", ""), replace=True)
    with pytest.raises(tercet.InputError, match="--replace"):
        tercet.import_files(study, saved("copy.csv", "no"))


def test_answers_that_change_under_a_corrected_text_stop_the_import(study, hand_in):
    hand_in("first.csv", (TEA, "ana", "no"))
    tercet.correct_item(study, TEA, FIXED, keep_votes=True)
    with pytest.raises(tercet.InputError, match="--revisit"):
        hand_in("edited.csv", (FIXED, "ana", "yes"))
    hand_in("edited.csv", (FIXED, "ana", "yes"), revisit=True)
    assert (labels(study, FIXED, "first-pass"), labels(study, FIXED)) == (["no"], ["yes"])


def test_an_import_says_when_it_replaces_answers_under_a_joined_name(study, hand_in):
    hand_in("first.csv", (TEA, "ana", "no"), (RAIN, "w1", "no"))
    tercet.alias_annotator(study, "w1", "ana")
    said = hand_in("more.csv", (TEA, "w1", "yes"), (RAIN, "ana", "no")).reading
    assert "1 submission replaced answers that the same person gave under another name." in said


def test_what_follows_a_second_look_is_one_under_a_corrected_text_too(study, hand_in):
    hand_in("first.csv", (TEA, "ana", "no"))
    hand_in("second.csv", (TEA, "ana", "yes"), revisit=True)
    tercet.correct_item(study, TEA, FIXED, keep_votes=True)
    hand_in("third.csv", (FIXED, "ana", "yes"))
    assert labels(study, FIXED, "first-pass") == ["no"]


def test_a_file_with_the_text_corrected_does_not_undo_a_retraction(study, hand_in):
    hand_in("first.csv", (TEA, "ana", "no"), (TEA, "ben", "yes"))
    tercet.retract_votes(study, TEA, "ana", reason="Not hers.")
    tercet.correct_item(study, TEA, FIXED, keep_votes=True)
    hand_in("first.csv", (FIXED, "ana", "no"), (FIXED, "ben", "yes"))
    assert labels(study, FIXED) == ["yes"]


def test_a_retraction_holds_under_each_of_a_persons_names(study, hand_in):
    hand_in("v1.csv", (TEA, "w1", "yes"))
    hand_in("v2.csv", (TEA, "w1", "no"), replace=True)
    hand_in("other.csv", (RAIN, "ana", "no"))
    tercet.alias_annotator(study, "w1", "ana")
    tercet.retract_votes(study, TEA, "ana", reason="Not hers.")
    hand_in("v3.csv", (TEA, "ana", "no"))
    hand_in("copy.csv", (TEA, "w1", "yes"), (RAIN, "ben", "no"), replace=True)
    assert labels(study, TEA) == ["no"]


def test_a_retracted_answer_does_not_put_a_revisit_before_the_first_pass(study, hand_in):
    hand_in("first.csv", (TEA, "ana", "no"))
    tercet.retract_votes(study, TEA, "ana", reason="Not hers.")
    hand_in("talk.csv", (TEA, "ana", "yes"), round="talk", revisit=True)
    hand_in("main.csv", (TEA, "ana", "no"), round="main")
    assert (labels(study, TEA, "first-pass"), labels(study, TEA)) == (["no"], ["yes"])


def test_a_second_look_comes_after_a_first_pass_in_a_later_round(study, hand_in):
    hand_in("first.csv", (TEA, "ben", "no"))
    hand_in("main.csv", (RAIN, "ana", "no"), round="main")
    hand_in("talk.csv", (RAIN, "ana", "yes"), revisit=True)
    assert (labels(study, RAIN, "first-pass"), labels(study, RAIN)) == (["no"], ["yes"])


@pytest.fixture
def rude_study(tmp_path):
    labels = {RUDE: ["no", "yes"], STRENGTH: ["mild", "harsh"], "tone": ["dry", "wry"]}
    scheme = write_scheme(tmp_path / "scheme.toml", Model(labels))
    return tercet.init_study(tmp_path / "rude", scheme=scheme)


def say(study, name, answers, **options):
    tercet.import_files(
        study, pd.DataFrame([{"text": TEA, "annotator": name, **answers}]), **options
    )


def first_pass(study):
    votes = tercet.study_votes(study, which="first-pass")
    return sorted(zip(votes.annotator, votes.label, strict=True))


def answer_sheets(study, round, answers):
    for sheet in (study.path / "rounds" / round).glob("*.xlsx"):
        rows = [[row["uid"], row["text"], *answers.values()] for row in read_sheet(sheet)]
        filled = write_table(study.path.with_name("back.csv"), ["uid", "text", *answers], rows)
        tercet.import_files(study, filled)


def test_the_first_pass_holds_no_answer_that_its_other_answers_rule_out(rude_study):
    say(rude_study, "ana", {"tone": "dry"})
    say(rude_study, "ana", {RUDE: "no"}, round="talk", revisit=True)
    say(rude_study, "ana", {RUDE: "yes", STRENGTH: "harsh"}, round="main")
    assert first_pass(rude_study) == [("ana", "dry"), ("ana", "no")]


def test_a_revisit_that_also_asks_a_new_question_leaves_the_old_first_pass(rude_study, tmp_path):
    say(rude_study, "ana", {"tone": "dry"})
    listed = write_table(tmp_path / "listed.csv", ["text"], [[TEA]])
    options = {"team": ["ben"], "votes_per_item": 1, "ask": ["tone", RUDE], "name": "again"}
    tercet.open_round(rude_study, via="sheets", from_file=listed, **options)
    answer_sheets(rude_study, "again", {RUDE: "no", "tone": "wry"})
    assert first_pass(rude_study) == [("ana", "dry"), ("ben", "no")]


def test_the_first_votes_on_a_listed_item_that_was_only_skipped_are_its_first_pass(
    rude_study, tmp_path
):
    listed = write_table(tmp_path / "listed.csv", ["text"], [[TEA]])
    tercet.collect_file(rude_study, listed)
    options = {"via": "sheets", "from_file": listed, "votes_per_item": 1}
    tercet.open_round(rude_study, team=["ana"], name="one", **options)
    answer_sheets(rude_study, "one", {RUDE: "", STRENGTH: "", "tone": "", "skip": "yes"})
    tercet.close_round(rude_study, "one", force=True)
    tercet.open_round(rude_study, team=["ben"], name="two", **options)
    answer_sheets(rude_study, "two", {RUDE: "no", STRENGTH: "", "tone": "dry"})
    assert first_pass(rude_study) == [("ben", "dry"), ("ben", "no")]


def test_a_vote_that_an_adaptive_round_left_owing_is_still_first_pass(rude_study):
    whole = {RUDE: "no", STRENGTH: "", "tone": "dry"}
    say(rude_study, "ana", whole)
    say(rude_study, "ben", whole)
    options = {"via": "sheets", "team": ["ana", "ben", "cem"]}
    tercet.open_round(rude_study, name="one", adaptive=True, full_share=0, **options)
    tercet.close_round(rude_study, "one", force=True)
    tercet.open_round(rude_study, name="two", **options)
    answer_sheets(rude_study, "two", whole)
    assert ("cem", "no") in first_pass(rude_study)


@pytest.mark.parametrize("seed", range(3))
def test_a_missing_first_pass_goes_to_the_person_who_has_none(rude_study, seed):
    say(rude_study, "ana", {RUDE: "no", STRENGTH: "", "tone": "dry"})
    say(rude_study, "ana", {RUDE: "yes"}, round="talk", revisit=True)
    for name in ("ana", "ben"):  # so that the study misses a strength where it is due
        say(rude_study, name, {"text": RAIN, RUDE: "yes", STRENGTH: "mild", "tone": "dry"})
    options = {"team": ["ana", "ben"], "votes_per_item": 2, "name": "one", "seed": seed}
    tercet.open_round(rude_study, via="sheets", **options)
    answer_sheets(rude_study, "one", {RUDE: "no", STRENGTH: "", "tone": "wry"})
    assert ("ben", "wry") in first_pass(rude_study)
