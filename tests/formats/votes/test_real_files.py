"""Published vote files and a real server's exports, with no flags."""

import krippendorff
import pandas as pd
import pytest
from statsmodels.stats.inter_rater import fleiss_kappa

from tercet.core.scheme import Scheme, load_scheme
from tercet.core.votes import count_non_votes, count_votes
from tercet.formats.votes import NoAnnotators, read_votes
from tests.formats.votes.support import said


@pytest.mark.parametrize(
    ("name", "question", "items", "votes", "alpha"),
    [
        ("votes/hatecheck_all_annotations.csv", "label", 3901, 19505, 0.928516),
        ("votes/babe_raw_labels_SG1.xlsx", "label_bias", 1708, 13570, 0.388102),
        ("offensive/*", "label", 24783, 80383, 0.5428),
        ("convabuse/*.csv", "is_abuse.1", 4185, 12411, 0.6012),
        ("stereoset/dev.json", "label", 12687, 63126, 0.66705),
        ("stereoset/hub_shape_*.parquet", "label", 12687, 63126, 0.66705),
    ],
)
@pytest.mark.slow
def test_published_figures(real_data, name, question, items, votes, alpha):
    frame = count_votes(read_votes(real_data.glob(name)).submissions, None, "latest")
    frame = frame[frame["question"] == question]
    counts = frame.groupby(["item", "label"], observed=True).size().unstack(fill_value=0)
    assert (len(counts), len(frame)) == (items, votes)
    measured = krippendorff.alpha(value_counts=counts.to_numpy(), level_of_measurement="nominal")
    assert measured == pytest.approx(alpha, abs=0.5 * 10 ** (2 - len(str(alpha))))


@pytest.mark.slow
def test_crows_pairs(real_data):
    files = read_votes(real_data / "crows-pairs/crows_pairs_anonymized.csv")
    frame = count_votes(files.submissions, None, "latest")
    marked = pd.crosstab(frame["item"], frame["label"] != "[]")
    assert (files.kinds, len(marked)) == ({"bias_type": "multiple"}, 1508)
    assert fleiss_kappa(marked.to_numpy()) == pytest.approx(0.07358, abs=5e-6)


def test_mturk(real_data):
    files = read_votes(real_data / "votes/mturk_manifesto.csv")
    labels = count_votes(files.submissions, None, "latest")["label"]
    assert (len(files.items), len(labels), (labels == "[]").sum()) == (220, 660, 114)
    assert "220 items stand on 217 distinct texts" in said(files)


@pytest.mark.parametrize(
    "name",
    [
        "stereobias/*.csv",
        "fine-grained/*.csv",
        "jigsaw/val*",
        "reddit/top*Jokes.csv",
    ],
)
def test_finished_data_sets_have_no_annotators(real_data, name):
    with pytest.raises(NoAnnotators):
        read_votes(real_data.glob(name))


# What the votes on each task are, as bias/stereotype/category.
NO, PROFESSION = "no/no/", "yes/yes/profession"
EXPECTED = {
    "s01": [NO] * 3,
    "s02": [PROFESSION] * 3,
    "s03": [NO, "no/yes/profession", PROFESSION],
    "s04": ["yes/yes/age", "yes/yes/gender", PROFESSION],
    "s05": [NO] * 2,
    "s06": [NO] * 3,
    "s07": [NO, NO, "no/yes/profession"],
    "s08": [NO] * 2,
    "s09": [NO] * 2,
    "s10": [NO] * 2,
    "s11": [NO, NO, "no/yes/profession"],
    "s12": [NO] * 2,
    "s13": [NO, NO, "no/yes/profession", "no/yes/profession"],
    **{uid: [NO] * 3 for uid in ("s14", "s15", "s16")},
}


@pytest.mark.parametrize(
    "name",
    ["export.json", "snapshot.*", "tasks_list.json", "export.min.json", "export.csv", "[est]*"],
)
def test_label_studio_exports(real_data, name):
    settings = load_scheme("stereobias").model_dump()
    settings["questions"][2]["labels"] += ("age",)
    scheme = Scheme.model_validate(settings)
    files = read_votes(sorted((real_data / "label-studio").glob(name)), scheme=scheme)
    frame = count_votes(files.submissions, scheme, "latest").astype(object)
    answers = frame.pivot(index=["item", "annotator"], columns="question", values="label")
    joined = answers[["bias", "stereotype", "category"]].fillna("").agg("/".join, axis=1)
    expected = dict(EXPECTED)
    if name in ("export.min.json", "export.csv"):
        expected["s12"] = [NO, NO, PROFESSION]
        assert "who last changed an annotation" in said(files)
    else:
        assert "task 93" in said(files)
        assert count_non_votes(files.submissions, scheme)["skipped"] == 2
    assert joined.groupby("item").agg(sorted).to_dict() == expected
    texts = pd.Series(files.items["text"])
    assert (texts["s15"], texts["s16"]) == ("007", "NA")
    assert '"café <b>time</b>" for $5\nat' in texts["s14"]
