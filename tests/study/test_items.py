import pytest

from tercet.core.errors import InputError
from tercet.core.text import item_id
from tercet.study.folder import init_study
from tercet.study.records.annotators import pseudonyms
from tercet.study.records.items import Candidate, add_items, link_items, read_items, read_origins
from tercet.study.records.placement import read_splits, remember_splits
from tercet.study.records.revisions import correct_item, erase_items
from tests.snapshots import dump

CANDIDATES = [
    Candidate("Tea is hot.", "one", "1", "MIT", group="pair"),
    Candidate("Tea  is hot. ", "two", "9", "CC0-1.0"),
    Candidate("tea is HOT", "two", "10"),
    Candidate("Snow is cold.", "one", "2", group="pair"),
    Candidate("Rain is wet.", "one", "3"),
]


def test_an_item_keeps_every_origin_and_groups_are_transitive(study):
    assert add_items(study, CANDIDATES).new == 4
    items = read_items(study).set_index("text")
    assert items.loc["Tea is hot.", ["source", "licence"]].tolist() == ["one+two", "CC0-1.0+MIT"]
    assert len(read_origins(study)) == 5
    assert sorted(items["group"].value_counts()) == [1, 3]
    link_items(study, [(item_id("Rain is wet."), item_id("tea is HOT"))])
    assert read_items(study)["group"].nunique() == 1


def test_neither_order_nor_repeating_shows(study, tmp_path):
    other = init_study(tmp_path / "other")
    add_items(study, CANDIDATES)
    for candidate in reversed(CANDIDATES):
        add_items(other, [candidate])
    before = dump(study)
    assert add_items(study, CANDIDATES).new == 0
    assert dump(study) == before
    assert read_items(study).equals(read_items(other))


def test_a_corrected_text_keeps_its_origins_group_and_split(study):
    add_items(study, CANDIDATES)
    remember_splits(study, {item_id("Snow is cold."): "train"}, "1.0.0")
    new = correct_item(study, "Snow is cold.", "Ice is colder.")
    before = dump(study)
    assert correct_item(study, "Snow is cold.", "Ice is colder.") == new
    assert dump(study) == before
    items = read_items(study).set_index("text")
    assert "Snow is cold." not in items.index
    assert items["group"]["Ice is colder."] == items["group"]["Tea is hot."]
    assert (items["source"]["Ice is colder."], read_splits(study)[new]) == ("one", "train")
    with pytest.raises(InputError, match="earlier one"):
        correct_item(study, new, "Snow is cold.")


def test_an_erased_text_leaves_the_files_and_is_not_collected_again(study):
    add_items(study, CANDIDATES)
    erase_items(study, [item_id("Rain is wet.")])
    assert not any(b"Rain is" in path.read_bytes() for path in study.path.glob("study.db*"))
    added = add_items(study, [Candidate("Rain is wet.", "x"), Candidate("RAIN, is wet", "x")])
    assert (added.new, added.withdrawn) == (0, 2)


def test_pseudonyms_are_stable_and_secret(study, tmp_path):
    ours = pseudonyms(study, ["Ann", "ann ", "other"])
    assert ours["Ann"] == ours["ann "] != ours["other"]
    assert ours["Ann"] != pseudonyms(init_study(tmp_path / "other"), ["Ann"])["Ann"]
