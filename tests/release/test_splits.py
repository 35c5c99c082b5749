import pandas as pd
import pytest

from tercet.core.errors import CheckFailed
from tercet.formats.release.reading import open_release
from tercet.release.contents.draft import Options, draft_release
from tercet.release.verify import verify_release
from tercet.study.records.items import Candidate, add_items, link_items, link_near_duplicates
from tercet.study.records.known_labels import add_known_labels
from tercet.study.records.placement import read_splits, remember_released, remember_splits
from tercet.study.records.revisions import correct_item, erase_items
from tests.release.studies import (
    TEAM,
    YES,
    add_text,
    collect,
    edit,
    key,
    label,
    quick_release,
    sentence,
    vote,
)

pytestmark = pytest.mark.usefixtures("no_plots")


def drafted(study, **options):
    return draft_release(study, "1.0.0", Options(**options))


def one_in_each(study):
    splits = pd.Series(read_splits(study))
    return splits.index[splits == "train"][0], splits.index[splits == "test"][0]


def test_splits_are_72_8_20_within_each_label_and_source(study):
    label(study, range(400))
    label(study, range(400, 500), source="rare")
    rows = drafted(study).rows
    sizes = rows.groupby(["source", "bias"])["split"].value_counts().unstack()
    due = sizes.sum(axis=1).to_numpy()[:, None] * [0.72, 0.08, 0.2]
    assert abs(sizes[["train", "validation", "test"]] - due).max().max() <= 1


def test_a_group_shares_a_split(study):
    rows = drafted(label(study, range(300), group=lambda n: f"thread {n // 4}")).rows
    assert rows["group"].nunique() == 75
    assert rows.groupby("group")["split"].nunique().max() == 1
    assert rows["split"].value_counts().to_dict() == {"train": 216, "test": 60, "validation": 24}


def test_the_seed_decides(study):
    first = drafted(label(study, range(100))).rows["split"]
    assert first.equals(drafted(study).rows["split"])
    assert not first.equals(
        drafted(edit(study, "study.toml", "seed = 0", "seed = 1")).rows["split"]
    )


def test_released_items_never_move(study):
    before = open_release(quick_release(label(study, range(100))).path).rows["split"]
    remember_splits(study, dict.fromkeys(before.index, "test"), "imported")
    study = label(edit(study, "study.toml", "seed = 0", "seed = 7"), range(100, 200))
    draft = drafted(study)
    assert draft.rows["split"][before.index].tolist() == before.tolist()
    assert draft.contents.splits == {"train": 144, "validation": 16, "test": 40}
    assert [(f.check, f.count) for f in draft.contents.flaws] == [("imported_split_not_kept", 80)]


def test_new_and_corrected_items_follow_their_group(study):
    quick_release(label(study, range(50), group=str))
    trained, tested = one_in_each(study)
    number = next(n for n in range(50) if key(n) == tested)
    label(study, range(50, 60), group=lambda _: str(number))
    corrected = correct_item(study, trained, "A text with its typing mended.", keep_votes=True)
    splits = drafted(study).rows["split"]
    assert {splits[key(n)] for n in range(50, 60)} == {"test"}
    assert splits[corrected] == "train"
    assert trained not in splits


@pytest.mark.slow
def test_an_item_that_joins_two_splits_is_held_out(study):
    quick_release(label(study, range(50)))
    trained, tested = one_in_each(study)
    bridge, follower = add_text(study, sentence(50)), add_text(study, sentence(51))
    link_items(study, [(bridge, trained), (bridge, tested), (follower, tested)])
    made = quick_release(study, "1.1.0")
    rows = open_release(made.path).rows
    assert bridge not in rows.index
    assert rows["split"][[trained, tested, follower]].tolist() == ["train", "test", "test"]
    assert made.manifest.left_out == {"held_out": 1}
    assert any(bridge in warning for warning in made.warnings)
    assert "held out" in (made.path / "README.md").read_text()
    assert verify_release(made.path).passed
    assert not quick_release(study, "1.1.0").created


@pytest.mark.parametrize("noun", ["bread", "rolls"])  # the order of the ids varies
def test_a_near_duplicate_of_two_splits_is_held_out(study, noun):
    apart = [("Old", "at dawn"), ("Youthful", "at night")]
    ends = [add_text(study, f"{who} bakers sell {noun} {when}.") for who, when in apart]
    link_near_duplicates(study, ends)
    remember_released(study, dict(zip(ends, ("train", "test"), strict=True)), "0.1.0")
    link_near_duplicates(study, [add_text(study, f"Old bakers sell {noun} at night.")])
    draft = drafted(study)
    assert (draft.failures, draft.contents.left_out) == ([], {"held_out": 1})


@pytest.mark.slow
def test_released_items_that_are_joined_later_stop_the_release(study):
    quick_release(label(study, range(50)))
    trained, tested = one_in_each(study)
    link_items(study, [(trained, tested)])
    with pytest.raises(CheckFailed, match="--allow leakage") as stop:
        quick_release(study, "1.1.0")
    assert stop.value.items == {"leakage": [tested]}
    rows = drafted(study, leave_out=["leakage"]).rows
    assert trained in rows.index
    assert tested not in rows.index
    assert verify_release(quick_release(study, "1.1.0", allow=["leakage"]).path).passed


def test_a_leak_between_imported_splits_is_a_flaw_and_stops_nothing(study):
    texts = {"Bakers rise early.": "train", "bakers rise early": "test", sentence(1): "test"}
    ids = add_items(study, [Candidate(text, "paper") for text in texts]).ids
    add_known_labels(
        study, pd.DataFrame({"item": ids, "question": "bias", "label": "no"}), "imported", "paper"
    )
    remember_splits(study, dict(zip(ids, texts.values(), strict=True)), "imported")
    draft = drafted(study)
    assert draft.failures == []
    assert draft.rows["split"][ids].tolist() == ["train", "test", "test"]
    assert [(one.check, one.items) for one in draft.contents.flaws] == [("split_leak", [ids[1]])]


@pytest.mark.slow
def test_an_evaluation_only_release_leaves_out_what_was_trained_on(study):
    quick_release(label(study, range(50)))
    made = quick_release(label(study, range(50, 70)), "2.0.0", evaluation_only=True)
    assert made.manifest.splits == {"validation": 4, "test": 30}
    assert made.manifest.left_out == {"in_train": 36}
    assert not (made.path / "data" / "train.parquet").exists()


def test_a_template_too_large_for_any_split_is_split_by_its_source_groups(study):
    texts = [f"The baker sold {n} loaves today." for n in range(50)]
    pairs = [Candidate(text, "own", group=str(n // 2)) for n, text in enumerate(texts[:30])]
    ids = add_items(study, pairs + [Candidate(text, "own") for text in texts[30:]]).ids
    link_items(study, zip(ids[30::2], ids[31::2], strict=True), alike=False)  # as import --group
    vote(study, [(item, name, YES) for item in ids for name in TEAM])
    link_near_duplicates(study, ids)
    draft = drafted(study)
    assert draft.contents.splits == {"train": 36, "validation": 4, "test": 10}
    assert draft.rows.groupby("group")["split"].nunique().tolist() == [1] * 25
    assert [(one.check, one.count) for one in draft.contents.flaws] == [("template", 50)]
    remember_released(study, draft.rows["split"].to_dict(), "0.1.0", draft.templates)
    later = drafted(label(study, range(50)))
    assert [(one.gate, len(one.items)) for one in later.failures] == [("leakage", 14)]
    assert [(one.check, one.count) for one in later.contents.flaws] == [("template", 50)]


def test_splits_far_from_their_shares_are_reported(study):
    label(study, range(20), group=lambda _: "one thread")
    collect(study, [20])
    (flaw,) = drafted(study).contents.flaws
    assert "100/0/0, not 72/8/20" in flaw.message


def test_a_withdrawn_item_keeps_its_group_in_its_split(study):
    label(study, range(10), group=str)
    remember_released(study, dict.fromkeys(map(key, range(10)), "validation"), "0.1.0")
    erase_items(study, map(key, range(10)))
    splits = drafted(label(study, range(10, 20), group=lambda n: str(n - 10))).rows["split"]
    assert splits.tolist() == ["validation"] * 10


def test_an_evaluation_only_release_sees_leaks_from_an_earlier_train(study):
    remember_released(label(study, range(10)), {key(0): "train", key(1): "test"}, "0.1.0")
    link_items(study, [(key(0), key(1))])
    draft = drafted(study, evaluation_only=True)
    assert [(one.gate, list(one.items)) for one in draft.failures] == [("leakage", [key(1)])]
    assert draft.contents.flaws == []
