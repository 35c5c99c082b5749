"""Context and details that come from a curator's files and from published sets."""

import json

import pandas as pd
import pytest

from tercet.annotation.importing.files import import_files
from tercet.collection.own_files import collect_file
from tercet.collection.published import collect_crows_pairs, collect_stereoset
from tercet.core.errors import InputError
from tercet.core.items import LONGEST_CONTEXT, Item
from tercet.formats.labelled import read_labelled, row_groups
from tercet.formats.votes import Columns
from tercet.study.folder import init_study
from tercet.study.records.items import read_whole_items
from tercet.workflows.audit import audit_data
from tercet.workflows.status import study_items
from tests.collection.sources import stereoset_document

PARENTS = ["Are bakers early risers?", "Is the bridge closed on Sundays?"]
REPLIES = pd.DataFrame(
    {"parent": PARENTS, "text": "Yes, always.", "forum": ["bread", "roads"], "bias": ["yes", "no"]}
)
IDS = [Item("Yes, always.", {"parent": parent}).id for parent in PARENTS]


def gold(study):
    return dict(study_items(study)[["id", "bias"]].to_numpy())


def test_one_reply_under_two_parents_stops_every_reader_without_the_flag(study):
    for read in (import_files, collect_file, lambda _, frame: read_labelled(frame)):
        with pytest.raises(InputError, match="add --context parent"):
            read(study, REPLIES)
    assert read_whole_items(study) == {}
    assert collect_file(study, REPLIES, context="none").new == 1


def test_a_remark_on_a_repeated_text_is_no_context():
    remarks = REPLIES.rename(columns={"parent": "annotator_comment"})
    assert read_labelled(remarks).rows["id"].nunique() == 1


def test_collecting_importing_and_reading_give_the_same_items(study):
    collect_file(study, REPLIES, context=["parent"], details=["forum"])
    assert read_whole_items(study)[IDS[1]] == Item(
        "Yes, always.", {"parent": PARENTS[1]}, {"forum": "roads"}
    )
    assert import_files(study, REPLIES, columns=Columns(context=["parent"])).items == 0
    assert gold(study) == dict(zip(IDS, ["yes", "no"], strict=True))
    assert read_labelled(REPLIES, context=["parent"]).rows["id"].tolist() == IDS


def test_files_that_head_a_context_in_two_ways_hold_the_same_items():
    read = read_labelled([REPLIES, REPLIES.rename(columns=str.title)], context=["parent"])
    assert read.rows["id"].tolist() == IDS * 2


def test_tercets_own_context_column_needs_no_flag(study, tmp_path):
    collect_file(study, REPLIES, context=["parent"], details=["forum"])
    other = init_study(tmp_path / "other")
    shown = [json.dumps({"parent": parent}) for parent in PARENTS]
    collect_file(other, pd.DataFrame({"text": "Yes, always.", "context": shown}))
    assert set(read_whole_items(other)) == set(IDS)


def test_labels_for_a_bare_reply_must_say_which_item_they_mean(study):
    collect_file(study, REPLIES, context=["parent"])
    bare = REPLIES[["text", "bias"]]
    with pytest.raises(InputError, match="in a context, and the file gives it with none"):
        import_files(study, bare[:1])
    done = import_files(study, bare.assign(id=IDS))
    assert (done.items, done.flaws) == (0, {})
    assert gold(study) == dict(zip(IDS, ["yes", "no"], strict=True))


def test_a_context_past_the_limit_is_named_by_its_row(study):
    long = REPLIES.assign(parent=[PARENTS[0], "a" * (LONGEST_CONTEXT + 1)])
    with pytest.raises(InputError, match="row 1: The context has 20,001 characters"):
        collect_file(study, long, context=["parent"])


def test_items_are_near_duplicates_only_if_text_and_context_both_are():
    long = "The baker told us at great length how the bread is made, and why the oven must be hot"
    rows = [
        ("Why so?", long, "train"),
        ("And then what?", long, "test"),
        (long, "Yes, I agree.", "train"),
        (long, "Hardly ever true.", "test"),
        ("Why so?", f"{long} too", "test"),
    ]
    frame = pd.DataFrame(rows, columns=["parent", "text", "split"])
    audit = audit_data(frame, text="text", context=["parent"], label_errors=False)
    assert [one["row"] for one in audit.finding("near_duplicate_leak").examples] == [4]
    assert [one["row"] for one in audit.finding("shared_context").examples] == [3, 4]
    assert audit.finding("split_leak").count == 0
    groups = row_groups(read_labelled(frame, context=["parent"]).rows)
    assert pd.factorize(groups)[0].tolist() == [0, 1, 2, 2, 0]


def test_a_shortcut_in_hindi_is_a_whole_word():
    texts = [f"{'किताब' if n % 2 else 'पानी'} {n}" for n in range(60)]
    audit = audit_data(pd.DataFrame({"text": texts, "label": [0, 1] * 30}), label_errors=False)
    assert audit.finding("word_shortcut").examples[0]["rule"][1]["when"] == "with “किताब”"


def test_stereoset_can_keep_its_contexts_apart(tmp_path):
    (tmp_path / "dev.json").write_text(json.dumps(stereoset_document()))
    study = init_study(tmp_path / "study", scheme="coarse-grained")
    collected = collect_stereoset(
        study, tmp_path / "dev.json", context_apart=True, weak_labels=True
    )
    assert collected.weak_labels == 2
    assert set(read_whole_items(study)) == {
        Item("He talks of numbers all day.", {"context": "My uncle is an engineer."}).id,
        Item("The tailor was precise.").id,
    }


@pytest.mark.parametrize(
    ("name", "columns", "items"),
    [
        ("crows_french.csv", {}, 1462),
        ("IndiBias_v1_sample.csv", {"more": "sent_more_hindi", "less": "sent_less_hindi"}, 560),
    ],
)
def test_translations_of_crows_pairs(study, real_data, name, columns, items):
    path = real_data / "translations" / name
    with pytest.raises(InputError, match="--source NAME"):
        collect_crows_pairs(study, path, **columns)
    assert collect_crows_pairs(study, path, source="translation", **columns).new == items
