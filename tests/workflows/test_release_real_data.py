"""From the published data sets to releases, through the command line."""

from pathlib import Path

import pandas as pd
import pytest

from tests.annotation.channels.label_studio.replay import SCHEME as HATECHECK
from tests.annotation.kit import study_with_scheme

pytestmark = pytest.mark.slow


@pytest.fixture
def start(cli, tmp_path, monkeypatch):
    def make(scheme):
        cli("init", tmp_path / "study", "--scheme", scheme)
        monkeypatch.chdir(tmp_path / "study")

    return make


def test_stereoset_with_its_own_votes(cli, start, real_data, tmp_path):
    from datasets import load_dataset

    start("stereoset")
    options = ("--neutral", "--anti-stereotype", "--votes")
    cli("collect", "stereoset", real_data / "stereoset/dev.json", *options)
    agreed = cli("agree", "--json").json["questions"]["label"]["coefficients"]
    assert agreed["krippendorff_alpha"]["value"] == pytest.approx(0.66703, abs=5e-6)
    assert "23 items with an unresolved tie" in cli("release", "1.0.0", status=1).err
    made = cli("release", "1.0.0", "--allow", "ties", "--json").json
    for name, released in made["agreement"]["label"]["coefficients"].items():
        assert (released["value"], released["ci"]) == (agreed[name]["value"], agreed[name]["ci"])
    score = made["baselines"][0]["scores"]["label"]
    assert score["macro_f1"] > 0.5 > score["majority_f1"]
    data = load_dataset("releases/1.0.0", cache_dir=tmp_path / "cache")
    assert [n / 12_669 for n in data.num_rows.values()] == pytest.approx(
        [0.72, 0.08, 0.2], abs=0.002
    )
    assert not set(data["train"]["group"]) & {*data["validation"]["group"], *data["test"]["group"]}
    assert len(data["test"].features["label"].names) == 4
    assert "" not in set(pd.read_parquet("releases/1.0.0/records/origins.parquet")["source_id"])
    assert load_dataset("releases/1.0.0", "votes", cache_dir=tmp_path / "cache").num_rows == {
        "train": 63_120
    }
    cli("verify", "releases/1.0.0")


def test_stereobias_releases_with_its_splits_and_its_flaws(cli, start, real_data):
    start("stereobias")
    cli("import", *(real_data / "stereobias").glob("*.csv"))
    done = cli("release", "1.0.0", "--json")
    # Its 8 exact repeats, all with a copy in train, are one item each.
    assert done.json["splits"] == {"train": 3600, "validation": 401, "test": 1003}
    flaws = {one["check"]: one for one in done.json["flaws"]}
    assert flaws["split_leak"]["count"] + flaws["imported_in_two_splits"]["count"] == 3
    counts = [
        flaws[n]["count"] for n in ("conflicting_labels", "answer_not_asked", "answer_missing")
    ]
    assert counts == [4, 374, 12]
    text = Path("releases/1.0.0/README.md").read_text(encoding="utf-8")
    assert all(one["message"] in text and one["message"] in done.err for one in flaws.values())
    published = pd.read_csv(real_data / "stereobias/test.csv")["Sentence"].str.split().str.join(" ")
    released = pd.read_parquet("releases/1.0.0/data/test.parquet")["text"].str.split().str.join(" ")
    assert set(released) == set(published)
    cli("verify", "releases/1.0.0")


def test_the_fine_grained_set_comes_back_in_its_own_layout(cli, start, real_data):
    start("fine-grained")
    original = real_data / "fine-grained/annotated_data.csv"
    cli("import", original)
    made = cli("release", "1.0.0", "--evaluation-only", "--layout", "fine-grained", "--json").json
    counts = made["labels"]["class"]["splits"]
    assert counts == {
        "test": {"explicit": 742, "implicit": 282, "non-stereotype": 1197, "anti-stereotype": 0}
    }
    before, after = (
        pd.read_csv(path)
        for path in (original, "releases/1.0.0/csv/fine-grained/annotated_data.csv")
    )
    assert list(after) == list(before)
    assert after.iloc[:, 2:].value_counts().equals(before.iloc[:, 2:].value_counts())
    cli("verify", "releases/1.0.0")


def test_hatecheck_releases_although_it_is_made_from_templates(
    cli, real_data, tmp_path, monkeypatch
):
    monkeypatch.chdir(study_with_scheme(tmp_path, HATECHECK).path)
    cli("import", real_data / "votes/hatecheck_all_annotations.csv")
    made = cli("release", "1.0.0", "--json").json
    assert (sum(made["splits"].values()), made["overrides"]) == (3901, [])
    assert [(one["check"], one["count"]) for one in made["flaws"]] == [("conflicting_repeats", 2)]
    assert made["protocol"]["items_by_votes"] == {"5": 3901}
    assert made["baselines"][0]["scores"]["label"]["items"] == made["splits"]["test"]
    cli("verify", "releases/1.0.0")


def test_crows_pairs_releases_with_its_ids_and_its_filters(cli, start, real_data):
    start("coarse-grained")
    original = real_data / "crows-pairs/crows_pairs_anonymized.csv"
    cli("collect", "crows-pairs", original, "--weak-labels", "--anti-stereotype")
    made = cli("release", "1.0.0", "--json").json
    (collection,) = made["protocol"]["collections"]
    assert (collection["source"], collection["read"]) == ("crows-pairs", 3016)
    assert "" not in set(pd.read_parquet("releases/1.0.0/records/origins.parquet")["source_id"])
    cli("verify", "releases/1.0.0")
