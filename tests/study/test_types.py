"""Items with a context, and annotators with a kind, as the store keeps them."""

import pandas as pd

import tercet
from tercet.core.annotators import Annotator
from tercet.core.items import Item
from tercet.study.records.annotators import read_annotators, save_annotator
from tercet.study.records.items import Candidate, add_items, read_whole_items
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
    save_annotator(study, Annotator("parrot", "model"))
    save_annotator(study, ana := Annotator("ana", attributes={"age": "30 to 39"}))
    assert read_annotators(study)["ana"] == ana
    for which in ("latest", "first-pass", "every-round"):
        assert set(tercet.study_votes(study, which=which)["annotator"]) == {"ana", "ben"}
