import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tercet.core.errors import InputError
from tercet.formats.sources.crows_pairs import read_crows_pairs
from tercet.formats.sources.stereoset import parse_stereoset, read_stereoset
from tests.collection.sources import crows_pairs_csv, hub_rows, ndjson, stereoset_document


def test_an_intersentence_option_follows_its_context():
    sentences = parse_stereoset(stereoset_document()).sentences.set_index("source_id")
    assert sentences["text"]["a-stereotype"] == "The tailor was precise."
    assert sentences["text"]["b-unrelated"] == "My uncle is an engineer. Kettles boil water."
    assert sentences["option"]["b-unrelated"] == "neutral"
    assert sentences["group"].value_counts().tolist() == [3, 3]


@pytest.mark.parametrize("form", ["parquet", "jsonl", "folder"])
def test_the_hub_form_reads_as_the_original(tmp_path, form):
    path = tmp_path / f"validation.{'jsonl' if form == 'jsonl' else 'parquet'}"
    if form == "jsonl":
        path.write_bytes(ndjson(hub_rows()))
    else:
        pq.write_table(pa.Table.from_pylist(hub_rows()), path)
    hub = read_stereoset(tmp_path if form == "folder" else path)
    original = parse_stereoset(stereoset_document())
    assert hub.sentences.equals(original.sentences)
    assert hub.votes.equals(original.votes)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda option: option.pop("gold_label"), "example 2: The example has no 'gold_label'"),
        (lambda option: option.update(gold_label="funny"), "'funny' is not one of its labels"),
        (lambda option: option.update(sentence=None), "example 2: The example is malformed"),
    ],
)
def test_a_malformed_example_is_located(tmp_path, damage, message):
    document = stereoset_document()
    damage(document["data"]["intersentence"][0]["sentences"][1])
    (tmp_path / "dev.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=message):
        read_stereoset(tmp_path / "dev.json")


def test_a_pair_shares_a_group_and_its_votes_go_to_sent_more(tmp_path):
    (tmp_path / "pairs.csv").write_text(crows_pairs_csv())
    parsed = read_crows_pairs(tmp_path / "pairs.csv")
    first, second = parsed.sentences.iloc[0], parsed.sentences.iloc[1]
    assert (first["group"], first["swapped"]) == (second["group"], ("old", "young"))
    votes = parsed.votes[parsed.votes["source_id"] == first["source_id"]]
    assert votes["label"].tolist() == ['["age"]', "[]", '["age", "gender"]']


def test_the_hub_integers_of_crows_pairs_are_named(tmp_path):
    row = {"sent_more": "Old cats nap.", "sent_less": "Young cats nap.", "bias_type": 8}
    row |= {"annotations": [[8], [2, 8]], "anon_annotators": ["a1", "a2"]}
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "test.parquet")
    parsed = read_crows_pairs(tmp_path / "test.parquet")
    assert set(parsed.sentences["category"]) == {"age"}
    assert parsed.votes["label"].tolist() == ['["age"]', '["age", "gender"]']


def test_votes_without_their_annotators_are_located(tmp_path):
    (tmp_path / "pairs.csv").write_text(crows_pairs_csv().replace(", 'a4'", ""))
    with pytest.raises(InputError, match="line 3: There are 3 annotations by 2 annotators"):
        read_crows_pairs(tmp_path / "pairs.csv")
