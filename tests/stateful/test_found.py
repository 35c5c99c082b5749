"""The shortest form of each fault that the random sequences found."""

from contextlib import suppress

import pytest

import tercet
from tests.stateful.files import write_table

TEA, RAIN = "The tea is hot.", "It rained all day."


@pytest.fixture
def hand_in(study, tmp_path):
    def hand_in(name, *rows, **options):
        path = write_table(tmp_path / name, ["text", "annotator", "bias"], rows)
        tercet.import_files(study, path, **options)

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
