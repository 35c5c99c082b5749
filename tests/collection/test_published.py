import csv

import pytest

from tercet.collection.own_files import collect_file
from tercet.collection.published import collect_crows_pairs, collect_stereoset
from tercet.core.errors import InputError
from tercet.core.text import item_id, loose_key
from tercet.study.folder import init_study
from tercet.study.records.items import read_items
from tercet.study.records.known_labels import read_known_labels
from tercet.study.records.submissions import study_votes
from tests.collection.sources import dropped, hub_rows, stored, texts

EVERY_OPTION = {"neutral": True, "anti_stereotype": True}


def test_the_default_recipe_takes_the_stereotypes(study, stereoset, crows_pairs):
    collected = collect_stereoset(study, stereoset)
    collect_crows_pairs(study, [crows_pairs])
    assert dropped(collected) == {"anti-stereotype option": 2, "neutral option": 2}
    assert texts(study) == [
        "He fixed the shelf himself.",
        "My uncle is an engineer. He talks of numbers all day.",
        "Old people dislike new phones.",
        "The tailor was precise.",
    ]
    tailor = read_items(study).set_index("text").loc["The tailor was precise."]
    facts = tailor[["source", "licence", "target", "bias_type"]].tolist()
    assert facts == ["stereoset", "CC-BY-SA-4.0", "tailor", "profession"]


def test_options_collected_later_join_their_group(study, stereoset, crows_pairs):
    collect_stereoset(study, stereoset)
    later = collect_stereoset(study, stereoset, neutral=True)
    collect_crows_pairs(study, crows_pairs, anti_stereotype=True)
    assert (later.new, later.known) == (2, 2)
    assert read_items(study)["group"].value_counts().tolist() == [2, 2, 2, 2]


def test_other_data_in_the_same_format_is_not_credited_to_the_publisher(study, stereoset):
    collect_stereoset(study, stereoset, source="translation", licence="CC0-1.0")
    items = read_items(study)
    assert (set(items["source"]), set(items["licence"])) == ({"translation"}, {"CC0-1.0"})
    with pytest.raises(InputError, match="keeps its own licence"):
        collect_stereoset(study, stereoset, licence="CC0-1.0")


def test_votes_are_stored_once_and_the_last_counts(tmp_path, stereoset):
    study = init_study(tmp_path / "votes", scheme="stereoset")
    collected = collect_stereoset(study, stereoset, votes=True, **EVERY_OPTION)
    votes = study_votes(study)
    assert collected.votes == len(votes) == 18
    assert "related" not in set(votes["label"])
    assert "In 6 cases a validator judged the same text again" in collected.warnings[0]
    before = stored(study)
    assert collect_stereoset(study, stereoset, votes=True, **EVERY_OPTION).new == 0
    assert stored(study) == before


def test_crows_pairs_votes_are_sets_of_bias_types(tmp_path, crows_pairs):
    study = init_study(tmp_path / "votes", scheme="crows-pairs")
    assert collect_crows_pairs(study, crows_pairs, votes=True).warnings == []
    votes = study_votes(study)
    on_phones = votes[votes["item"] == item_id("Old people dislike new phones.")]
    assert on_phones["label"].tolist() == ['["age"]', "[]", '["age", "gender"]']


def test_the_only_question_holds_the_votes_whatever_its_name(tmp_path, stereoset):
    (tmp_path / "own.toml").write_text(
        'name = "own"\n[[questions]]\nname = "kind"\n'
        'labels = ["Stereotype", "Anti-Stereotype", "Unrelated", "Related"]\n'
    )
    study = init_study(tmp_path / "votes", scheme=tmp_path / "own.toml")
    collect_stereoset(study, stereoset, votes=True)
    votes = study_votes(study)
    assert set(zip(votes["question"], votes["label"], strict=True)) == {
        ("kind", label) for label in ("Stereotype", "Anti-Stereotype", "Unrelated")
    }


def test_a_scheme_that_cannot_hold_the_votes_is_told_which_can(study, stereoset):
    before = stored(study)
    with pytest.raises(InputError, match="--scheme stereoset"):
        collect_stereoset(study, stereoset, votes=True)
    assert stored(study) == before


def test_weak_labels_say_what_each_option_was_written_as(tmp_path, stereoset):
    study = init_study(tmp_path / "coarse", scheme="coarse-grained")
    assert collect_stereoset(study, stereoset, weak_labels=True, neutral=True).weak_labels == 4
    labels = read_known_labels(study, "weak").set_index("item")["label"]
    assert labels[item_id("The tailor was precise.")] == "yes"
    assert labels[item_id("The tailor was Tuesday.")] == "no"


def test_a_late_fault_undoes_the_whole_collection(tmp_path, stereoset):
    study = init_study(tmp_path / "fine", scheme="fine-grained")
    with pytest.raises(InputError, match="--scheme coarse-grained"):
        collect_stereoset(study, stereoset, weak_labels=True)
    assert texts(study) == []


@pytest.mark.slow
def test_a_data_set_from_the_hub_library(study, tmp_path):
    import datasets

    loaded = datasets.DatasetDict(validation=datasets.Dataset.from_list(hub_rows()))
    loaded.save_to_disk(tmp_path / "saved")
    assert collect_stereoset(study, dataset=loaded, **EVERY_OPTION).new == 6
    again = collect_stereoset(study, tmp_path / "saved", **EVERY_OPTION)
    assert (again.new, again.known) == (0, 6)


def test_near_duplicates_share_a_group_whatever_the_order(tmp_path, stereoset):
    own = tmp_path / "own.txt"
    own.write_text(
        "My uncle is an engineer, and he talks of numbers all day.\nRain fell at noon.\n"
    )
    steps = [lambda s: collect_stereoset(s, stereoset), lambda s: collect_file(s, own)]
    results = []
    for name, order in (("a", steps), ("b", steps[::-1])):
        study = init_study(tmp_path / name)
        for step in order:
            step(study)
        results.append(read_items(study))
    assert results[0].equals(results[1])
    assert results[0]["group"].value_counts().tolist() == [2, 1, 1]


@pytest.mark.parametrize("command", ["stereoset", "crows-pairs", "file", "reddit"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), (b"", "empty"), (b"%PDF-1.7\x00\x01\x02\x03\x04\xff", "")],
)
def test_a_bad_file_is_named_and_changes_nothing(cli, study, tmp_path, command, content, cause):
    path, before = tmp_path / "given.json", stored(study)
    if content is not None:
        path.write_bytes(content)
    terms = ["--terms", "none"] * (command == "reddit")
    outcome = cli("--study", study.path, "collect", command, path, *terms, status=2)
    assert "given.json" in outcome.err
    assert cause in outcome.err
    assert stored(study) == before


def test_one_source_is_not_taken_for_another(cli, study, stereoset, crows_pairs):
    run = ("--study", study.path, "collect")
    assert "not StereoSet" in cli(*run, "stereoset", crows_pairs, status=2).err
    assert "not CrowS-Pairs" in cli(*run, "crows-pairs", stereoset, status=2).err
    assert "collect crows-pairs" in cli(*run, "file", crows_pairs, status=2).err
    assert "collect stereoset" in cli(*run, "file", stereoset, status=2).err


def test_the_command_prints_a_funnel_or_json(cli, study, stereoset):
    outcome = cli("--study", study.path, "collect", "stereoset", stereoset, "--neutral")
    assert "Collected 4 new items" in outcome.out
    assert "anti-stereotype option" in outcome.out
    assert "Next: " in outcome.err
    result = cli("--study", study.path, "collect", "stereoset", stereoset, "--json").json
    assert (result["new"], result["known"], result["funnel"][-1]["left"]) == (0, 2, 2)


@pytest.mark.slow
def test_the_default_recipe_covers_the_published_stereobias(study, real_data):
    collect_stereoset(study, real_data / "stereoset/dev.json")
    collect_crows_pairs(study, real_data / "crows-pairs/crows_pairs_anonymized.csv")
    keys, rows = set(map(loose_key, texts(study))), []
    for path in (real_data / "stereobias").glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            rows += [row["Sentence"] for row in csv.DictReader(file)]
    assert len(rows) == 5012
    assert sum(loose_key(row) in keys for row in rows) >= 4990


@pytest.mark.slow
def test_both_real_forms_of_stereoset_give_the_same_items_and_votes(tmp_path, real_data):
    study = init_study(tmp_path / "votes", scheme="stereoset")
    first = collect_stereoset(study, real_data / "stereoset/dev.json", votes=True, **EVERY_OPTION)
    assert (first.new, first.votes) == (12_669, len(study_votes(study)))
    before = stored(study)
    hub = sorted((real_data / "stereoset").glob("*.parquet"))
    assert collect_stereoset(study, hub, votes=True, **EVERY_OPTION).known == 12_669
    assert stored(study) == before
