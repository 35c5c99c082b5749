"""Items with a context, and annotators with a kind, as the store keeps them."""

import pandas as pd

import tercet
from tercet.core.attributes import CONFLICTING, DECLINED, attribute_frame
from tercet.core.items import Item
from tercet.study.records.attributes import read_attributes, save_attributes
from tercet.study.records.items import Candidate, add_items, read_whole_items
from tercet.study.records.models import model_answers, set_kind
from tercet.workflows.attributes import erase_attributes
from tests.annotation.kit import NO
from tests.snapshots import dump

REPLY = "Yes, always."


def test_an_item_with_no_context_keeps_the_id_of_its_text():
    assert (
        Item(REPLY).id == Item(REPLY, {"parent": " "}, {"topic": "x"}).id == tercet.item_id(REPLY)
    )


def test_one_reply_under_two_parents_is_two_items(study):
    parents = [{"parent": "Are poets late?"}, {"parent": "Is the tea hot?"}]
    ids = add_items(study, [Candidate(REPLY, "made", context=one) for one in parents]).ids
    held = read_whole_items(study, ids)
    assert [held[key] for key in ids] == [Item(REPLY, one) for one in parents]
    tercet.withdraw(study, ids[0])
    assert not any("poets" in line for line in dump(study))


def test_a_models_answers_are_no_votes(study, tmp_path):
    rows = [{"text": REPLY, "annotator": name, **NO} for name in ("ana", "ben", "parrot")]
    pd.DataFrame(rows).to_csv(tmp_path / "votes.csv", index=False)
    tercet.import_files(study, tmp_path / "votes.csv")
    set_kind(study, "parrot", "model")
    assert set(model_answers(study)["model"]) == {"parrot"}
    for which in ("latest", "first-pass", "every-round"):
        assert set(tercet.study_votes(study, which=which)["annotator"]) == {"ana", "ben"}


def test_attributes_follow_aliases_and_are_erased_from_the_file(study):
    rows = [("ana", "faith", "Zoroastrian"), ("a.n", "Faith", "none"), ("ben", "faith", "Declined")]
    save_attributes(study, attribute_frame(rows))
    assert save_attributes(study, attribute_frame([("Ben", "FAITH", "Jain")])) == 0
    tercet.alias_annotator(study, "a.n", "ana")
    assert read_attributes(study)["value"].tolist() == [CONFLICTING, DECLINED]
    assert erase_attributes(study, "a.n") == 2
    assert read_attributes(study)["annotator"].tolist() == ["ben"]
    assert not any(b"Zoroastrian" in path.read_bytes() for path in study.path.glob("study.db*"))
