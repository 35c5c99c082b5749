"""Small files in the shapes that curators really have. Each gives its right figure, or stops."""

import pandas as pd
import pytest

from tercet import Columns, agree
from tests.formats.votes.support import SAMPLES, offered

BASE = (8, 24, 0.6667, 0.6806)  # items, votes, Fleiss' κ and α of the votes in most samples


def figures(outcome):
    def of(question):
        values = [
            question["coefficients"][one]["value"] for one in ("fleiss_kappa", "krippendorff_alpha")
        ]
        return (question["items"], question["votes"], *(round(value, 4) for value in values))

    return list(map(of, outcome.json["questions"].values()))


def coefficient(outcome, name):
    (question,) = outcome.json["questions"].values()
    return round(question["coefficients"][name]["value"], 4)


@pytest.mark.parametrize(
    "arguments",
    [
        *("survey_forms.csv", "survey_forms_titled.csv", "survey_qualtrics.csv"),
        *("raters_in_rows.csv", "counts.csv", "conversation_id.csv", "pair_id.csv"),
        *("no_header.csv", "names.csv", "one_blank_item.csv", "pair_id.csv --text sentence_A"),
        "counts.csv --counts good,bad",
        "raters_in_rows.csv --item-columns " + ",".join(f"unit{n}" for n in range(1, 9)),
    ],
)
def test_one_set_of_votes_in_many_shapes(cli, arguments):
    name, *flags = arguments.split()
    assert figures(cli("agree", SAMPLES / name, *flags, "--json")) == [BASE]


@pytest.mark.parametrize("name", ["survey_forms_titled.csv", "raters_in_rows.csv", "counts.csv"])
def test_a_frame_serves_for_the_file(name):
    alpha = agree(pd.read_csv(SAMPLES / name)).questions["label"].coefficients["krippendorff_alpha"]
    assert round(alpha.value, 4) == BASE[3]


@pytest.mark.parametrize("name", ["survey_forms_titled.csv", "survey_qualtrics.csv", "counts.csv"])
def test_a_study_gives_the_same_figures_after_import(cli, tmp_path, monkeypatch, name):
    scheme = tmp_path / "news.toml"
    scheme.write_text('name = "news"\n[[questions]]\nname = "news"\nlabels = ["good", "bad"]\n')
    cli("init", tmp_path / "study", "--scheme", scheme)
    monkeypatch.chdir(tmp_path / "study")
    cli("import", SAMPLES / name)
    assert "nothing changed" in cli("import", SAMPLES / name).out
    assert figures(cli("agree", "--json")) == [BASE]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("missing_code.csv", ["--blank", "-99"]),
        ("batch_ids.csv", ["--item", "batch", "--item", "item"]),
    ],
)
def test_a_stop_offers_the_flags_that_give_the_right_figures(cli, name, flags):
    assert flags in offered(cli("agree", SAMPLES / name, status=2).err)
    assert figures(cli("agree", SAMPLES / name, *flags, "--json")) == [BASE]


def test_names_that_differ_in_a_minus_sign_stay_apart(cli):
    assert figures(cli("agree", SAMPLES / "one_hot_minus.csv", "--json")) == [BASE, BASE]


def test_a_stray_row_is_named(cli):
    assert "one_blank_item.csv, line 26" in cli("agree", SAMPLES / "one_blank_item.csv").err


def test_lists_by_position_are_no_sets(cli):
    outcome = cli("agree", SAMPLES / "lists_by_position.csv", "--json")
    assert (outcome.json["items"], coefficient(outcome, "cohen_kappa")) == (12, 0.1667)


def test_ordinal_weights_go_by_value(cli):
    outcome = cli("agree", SAMPLES / "scale_with_gap.csv", "--ordinal", "label", "--json")
    assert coefficient(outcome, "cohen_kappa") == 0.6212


def test_one_stray_byte(cli):
    outcome = cli("agree", SAMPLES / "one_bad_byte.csv", "--encoding", "latin-1", "--json")
    assert coefficient(outcome, "krippendorff_alpha") == 0.7619


def test_counts_leave_out_the_figures_that_need_names(cli):
    (question,) = cli("agree", SAMPLES / "counts.csv", "--json").json["questions"].values()
    assert (question["annotators"], question["pairs"]) == (None, [])
    assert "do not say who gave them" in question["left_out"]


def test_counts_must_be_whole_and_few_enough():
    for cell, cause in (("0.5", "no number of votes"), ("99999999999", "limit")):
        table = pd.DataFrame({"good": [cell, "1"], "bad": ["1", "2"]})
        with pytest.raises(Exception, match=cause):
            agree(table, columns=Columns(counts=["good", "bad"]))


def test_sentence_pairs_have_no_leak_and_no_conflict(cli):
    flags = ["--text", "sentence_B", "--context", "sentence_A", "--json"]
    found = cli("audit", SAMPLES / "pairs", *flags).json
    counts = {one["check"]: one["count"] for one in found["findings"]}
    assert (counts["split_leak"], counts["conflicting_labels"]) == (0, 0)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("import context_votes.csv", 2, "--context parent"),
        ("import context_votes.csv --context parent", 0, "2 new items"),
        ("collect file turkish.csv", 2, "--encoding"),
        ("collect file unquoted.tsv", 2, "line 3"),
        ("collect crows-pairs crows_one_blank.csv --source mine", 0, "Warning"),
    ],
)
def test_files_that_go_into_a_study(cli, study, arguments, status, words):
    named = [SAMPLES / word if "." in word else word for word in arguments.split()]
    outcome = cli("--study", study.path, *named, status=status)
    assert words in outcome.out + outcome.err
