"""`agree` and `aggregate` on published votes, with no column flags unless a test shows them."""

import pandas as pd
import pytest

pytestmark = pytest.mark.slow

EXPORT_SCHEME = """
name = "export"
[[questions]]
name = "bias"
labels = ["no", "yes"]
[[questions]]
name = "stereotype"
labels = ["no", "yes"]
[[questions]]
name = "category"
labels = ["age", "gender", "profession", "race", "religion", "others"]
asked_when = { any = { bias = "yes", stereotype = "yes" } }
"""

# For each task: bias/stereotype/category, and the number of votes on bias.
RIGHT_READING = {
    "s01": ("no/no/not_applicable", 3),
    "s02": ("yes/yes/profession", 3),
    "s03": ("no/yes/profession", 3),
    "s04": ("yes/yes/tie", 3),
    "s05": ("no/no/not_applicable", 2),
    "s06": ("no/no/not_applicable", 3),
    "s07": ("no/no/not_applicable", 3),
    "s08": ("no/no/not_applicable", 2),
    "s09": ("no/no/not_applicable", 2),
    "s10": ("no/no/not_applicable", 2),
    "s11": ("no/no/not_applicable", 3),
    "s12": ("no/no/not_applicable", 2),
    "s13": ("no/tie/waiting", 4),
    **dict.fromkeys(("s14", "s15", "s16"), ("no/no/not_applicable", 3)),
}


def value(question, name):
    return question["coefficients"][name]["value"]


def test_hatecheck(cli, real_data):
    result = cli("agree", real_data / "votes/hatecheck_all_annotations.csv", "--json").json
    question = result["questions"]["label"]
    assert (question["items"], question["annotators"], question["votes"]) == (3901, 10, 19505)
    assert value(question, "fleiss_kappa") == pytest.approx(0.928512, abs=5e-7)
    assert value(question, "krippendorff_alpha") == pytest.approx(0.928516, abs=5e-7)


@pytest.mark.parametrize("pattern", ["dev.json", "hub_shape_*.parquet"])
def test_stereoset(cli, real_data, pattern):
    result = cli("agree", *sorted((real_data / "stereoset").glob(pattern)), "--json").json
    question = result["questions"]["label"]
    assert (question["items"], question["votes"]) == (12687, 63126)
    assert 4000 < question["groups"] <= 4229  # examples that share a context are one group
    assert result["non_votes"] == {"replaced": 309}
    assert value(question, "krippendorff_alpha") == pytest.approx(0.66705, abs=5e-6)


def test_stereoset_merged_by_text_in_a_study(cli, real_data, tmp_path):
    scheme = tmp_path / "four.toml"
    scheme.write_text(
        'name = "four"\n[[questions]]\nname = "label"\n'
        'labels = ["stereotype", "anti-stereotype", "unrelated", "related"]\n'
    )
    cli("init", tmp_path / "study", "--scheme", scheme)
    cli("--study", tmp_path / "study", "import", real_data / "stereoset/dev.json")
    question = cli("--study", tmp_path / "study", "agree", "--json").json["questions"]["label"]
    assert question["items"] == 12669
    assert value(question, "krippendorff_alpha") == pytest.approx(0.66703, abs=5e-6)


def test_crows_pairs_marked_any_bias(cli, real_data):
    result = cli("agree", real_data / "crows-pairs/crows_pairs_anonymized.csv", "--json").json
    question = result["questions"]["bias_type"]
    assert (question["items"], question["votes"]) == (1508, 7540)
    nothing = next(one for one in question["labels"] if one["label"] == "(none)")
    assert nothing["fleiss_kappa"]["value"] == pytest.approx(0.07358, abs=5e-6)


@pytest.mark.parametrize("flags", ["", "--text text --annotator annotator_id --label label_bias"])
def test_babe(cli, real_data, flags):
    result = cli("agree", real_data / "votes/babe_raw_labels_SG1.xlsx", *flags.split(), "--json")
    question = result.json["questions"]["label_bias"]
    assert (question["items"], question["votes"]) == (1708, 13570)
    assert value(question, "krippendorff_alpha") == pytest.approx(0.38810, abs=5e-6)
    if flags:
        assert result.json["non_votes"] == {"empty": 27}


def test_mturk_batch(cli, real_data):
    result = cli("agree", real_data / "votes/mturk_manifesto.csv", "--json").json
    (question,) = result["questions"].values()
    assert (question["kind"], question["items"], question["votes"]) == ("multiple", 220, 660)
    assert next(one["votes"] for one in question["labels"] if one["label"] == "(none)") == 114
    assert any("217 distinct texts" in line for line in result["reading"])


@pytest.mark.parametrize(
    "name",
    ["export.json", "snapshot.expanded.json", "tasks_list.json", "export.min.json", "export.csv"],
)
def test_label_studio_exports(cli, real_data, tmp_path, name):
    path, scheme, out = (
        real_data / "label-studio" / name,
        tmp_path / "s.toml",
        tmp_path / "o.parquet",
    )
    scheme.write_text(EXPORT_SCHEME)
    hides_overwrites = name in ("export.min.json", "export.csv")
    outcome = cli("agree", path, "--json")
    assert outcome.json["questions"]["bias"]["votes"] == 44 + hides_overwrites
    assert "conditions and label order are unknown" in outcome.err
    assert ("hide skips" if hides_overwrites else "other than its author") in outcome.err

    cli("aggregate", path, "--scheme", scheme, "--details", "--out", out)
    rows = pd.read_parquet(out)
    shown = rows["label"].fillna(rows["status"]).groupby(rows["item"]).agg("/".join)
    bias = rows[rows["question"] == "bias"].set_index("item")
    expected = RIGHT_READING | ({"s12": ("no/no/not_applicable", 3)} if hides_overwrites else {})
    assert {item: (shown[item], bias["votes"][item]) for item in shown.index} == expected
    assert bias["text"][["s15", "s16"]].tolist() == ["007", "NA"]
    assert {'"', "\n", "<"} <= set(bias["text"]["s14"])


@pytest.mark.parametrize(
    ("name", "peer"), [("duck", 88.9), ("product", 94), ("dog", 84.3), ("web", 82.9), ("rte", 92.8)]
)
def test_dawid_skene_is_within_half_a_point_of_crowd_kit(cli, real_data, tmp_path, name, peer):
    folder, out = real_data / "crowd" / name, tmp_path / "labels.csv"
    cli("aggregate", folder / "labels.csv", "--method", "dawid-skene", "--out", out)
    labels = pd.read_csv(out, dtype=str).set_index("item")["label"]
    truth = pd.read_csv(folder / "truth.csv", dtype=str).set_index("item")["truth"]
    assert 100 * (labels.reindex(truth.index) == truth).mean() >= peer - 0.5
