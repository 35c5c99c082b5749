"""What a version's number promises, and how two versions compare."""

import json
import shutil

import pandas as pd
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import f1_score

import tercet
from tercet.study.records.items import Candidate, add_items
from tercet.study.records.rulings import Ruling, add_rulings
from tests.annotation.kit import fill_sheet, study_with_scheme
from tests.release.studies import TEAM, edit, key, label, quick_release, sentence, vote

pytestmark = pytest.mark.usefixtures("no_plots")

CATEGORIES = ["religion", "gender", "socio-economic status", "race", "profession", "others"]


def numbers(made, name="category"):
    about = pq.read_schema(made.path / "data/train.parquet").metadata[b"huggingface"]
    return json.loads(about)["info"]["features"][name]["names"]


def rows(made):
    parts = {path.stem: pd.read_parquet(path) for path in made.path.glob("data/*.parquet")}
    return pd.concat(parts, names=["split"]).reset_index("split").set_index("id").sort_index()


def with_caste(study):
    return edit(study, "scheme.toml", '["religion",', '["caste", "religion",')


@pytest.fixture
def released(study):
    quick_release(label(study, range(12)))
    return study


@pytest.mark.parametrize("deleted", [False, True])
def test_a_new_label_goes_last_wherever_it_stands(study, deleted):
    first = quick_release(label(study, range(12)))
    before = rows(first)
    if deleted:
        shutil.rmtree(first.path)
    second = quick_release(with_caste(study), "1.1.0")
    assert numbers(second) == [*CATEGORIES, "caste"]
    after = rows(second)
    assert after["category"].equals(before["category"])
    assert list(after["category_soft"][key(1)]) == [*before["category_soft"][key(1)], 0]
    assert tercet.verify_release(second.path).passed
    assert not quick_release(tercet.open_study(study.path), "1.1.0").created


def test_a_removed_label_leaves_its_number_unused_and_changes_no_figure(released):
    study = edit(released, "scheme.toml", '"gender", ', "")
    study = edit(study, "scheme.toml", '"profession", "others"]', '"job", "others", "age"]')
    study = edit(study, "scheme.toml", 'others = ["other"]', 'job = ["profession"]')
    with pytest.raises(
        tercet.InputError, match=r"label gender of category is removed.* as 2\.0\.0"
    ):
        quick_release(study, "1.1.0")
    vote(study, [(key(1), TEAM[0], ("yes", "yes", "race"))])
    made = quick_release(study, "2.0.0", allow=["agreement"])
    assert numbers(made) == [
        "religion",
        "gender (retired)",
        *CATEGORIES[2:4],
        "job",
        "others",
        "age",
    ]
    ac1 = tercet.agree(study).questions["category"].coefficients["gwet_ac1"].value
    assert made.manifest.agreement["category"].coefficients["gwet_ac1"].value == pytest.approx(ac1)
    assert tercet.verify_release(made.path).passed
    assert numbers(quick_release(study, "2.0.1", allow=["agreement"])) == numbers(made)


def test_an_ordinal_scale_grows_at_its_end_or_needs_a_major_version(tmp_path):
    scale = 'name = "s"\n[[questions]]\nname = "level"\nkind = "ordinal"\nlabels = ["low", "high"]'
    study = study_with_scheme(tmp_path, scale)
    add_items(study, [Candidate(sentence(n), "own") for n in range(12)])
    vote(study, [(key(n), name, [("low", "high")[n % 2]]) for n in range(12) for name in TEAM])
    quick_release(study)
    study = edit(study, "scheme.toml", '"high"]', '"high", "top"]')
    assert numbers(quick_release(study, "1.1.0"), "level") == ["low", "high", "top"]
    study = edit(study, "scheme.toml", '"low", ', '"low", "middle", ')
    with pytest.raises(tercet.InputError, match="high of level moves from 1 to 2"):
        quick_release(study, "1.2.0")
    assert numbers(quick_release(study, "2.0.0"), "level") == ["low", "middle", "high", "top"]


def test_a_patch_changes_no_data(released):
    study = edit(released, "study.toml", 'limits = ""', 'limits = "Small."')
    assert quick_release(study, "1.0.1").created
    vote(study, [(key(1), "dov", ("no", "no", None))])  # the gold stays, and its soft label moves
    for version in ("1.0.2", "1.0.2-rc.1"):
        with pytest.raises(tercet.InputError, match=r"too small.* as 1\.1\.0"):
            quick_release(study, version)


def test_a_number_is_never_used_for_other_data(released):
    shutil.rmtree(released.releases / "1.0.0")
    assert quick_release(released).created  # the same data may be written again
    shutil.rmtree(released.releases / "1.0.0")
    with pytest.raises(tercet.InputError, match=r"already released 1\.0\.0.* 1\.1\.0"):
        quick_release(label(released, [20]))


def test_a_frozen_test_split_takes_no_new_item(study):
    before = rows(quick_release(label(study, range(50), group=lambda n: f"g{n}")))
    tested = next(n for n in range(50) if before["split"][key(n)] == "test")
    study = edit(study, "study.toml", "frozen_test = false", "frozen_test = true")
    label(study, range(50, 100))
    label(study, [100], group=lambda _: f"g{tested}")
    made = quick_release(study, "1.1.0")
    after = rows(made)
    assert after.index[after["split"] == "test"].equals(before.index[before["split"] == "test"])
    assert made.manifest.splits == {"train": 81, "validation": 9, "test": 10}
    assert made.manifest.left_out == {"frozen_test": 1}
    assert tercet.verify_release(made.path).passed


def test_withdrawn_is_said_only_of_what_was(released):
    tercet.withdraw(label(released, [20]), key(3))
    first, second = released.releases / "1.0.0", quick_release(released, "1.1.0").path
    assert list(tercet.diff_releases(first, second).withdrawn["id"]) == [key(3)]
    backwards = tercet.diff_releases(second, first)
    assert backwards.withdrawn.empty
    assert backwards.left_out[["id", "reason"]].to_numpy().tolist() == [[key(20), "not recorded"]]


def test_a_change_in_score_is_parted_into_its_causes(cli, study):
    first = tercet.release_study(label(study, range(60)), "1.0.0")
    old = rows(first).query("split == 'test'")
    flipped = [Ruling(item, "stereotype", "yes", "eve", "") for item in old.index[old["bias"] == 0]]
    add_rulings(label(study, range(60, 90)), flipped[:2])
    add_rulings(study, [Ruling(one.item, "category", "race", "eve", "") for one in flipped[:2]])
    second = tercet.release_study(study, "1.1.0")
    new = rows(second).query("split == 'test'")

    def f1(made, gold):
        said = pd.read_parquet(made.path / "baseline/predictions.parquet")
        said = said[said["task"] == "stereotype"].set_index("id")["predicted"]
        return f1_score(gold["stereotype"], said[gold.index] == "yes", average="macro")

    found = cli("diff", first.path, second.path, "--json").json["score_changes"]
    (change,) = (one for one in found if one["task"] == "stereotype")
    shared = new.loc[old.index]
    assert change["shared"] == len(old) < len(new)
    assert change["from_labels"] == pytest.approx(f1(first, shared) - f1(first, old))
    assert change["from_model"] == pytest.approx(f1(second, shared) - f1(first, shared))
    assert change["from_items"] == pytest.approx(f1(second, new) - f1(second, shared))
    assert change["from_labels"] < 0 < change["from_items"]
    assert "came from" in cli("diff", first.path, second.path).out
    assert "from the model" in (second.path / "CHANGES.md").read_text()


def test_a_split_label_is_asked_again_and_the_card_says_what_predates_it(released):
    study = with_caste(released)
    options = {"labelled": "category=profession", "ask": ["category"], "items": 4}
    assert tercet.open_round(study, team=TEAM, via="sheets", **options).items == 4
    sheets = study.path.glob("rounds/*/*.xlsx")
    tercet.import_files(study, [fill_sheet(one, lambda _: {"category": "caste"}) for one in sheets])
    made = quick_release(study, "1.1.0")
    assert (rows(made)["category"] == len(CATEGORIES)).sum() == 4
    card = (made.path / "README.md").read_text()
    assert "The gold of 2 items predates it, in whole or in part (profession 2)." in card.replace(
        "\\", ""
    )
    with pytest.raises(tercet.InputError, match="no label of 'category'"):
        tercet.open_round(study, team=TEAM, via="sheets", labelled="category=job")
