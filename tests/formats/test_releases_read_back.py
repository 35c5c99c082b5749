"""What a release wrote, every reader gets back: its labels, its lists and its figures."""

import json
import shutil

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tercet
from tercet.core.items import read_fields
from tercet.formats.labelled import read_labelled
from tercet.formats.labelled.columns import Task
from tercet.formats.labelled.predictions import open_predictions
from tercet.formats.sources.published import mapped
from tercet.formats.tables import read_table
from tercet.study.records.items import read_whole_items
from tests.annotation.kit import study_with_scheme
from tests.safety.test_remedies import made_up_words

SCHEME = """name = "reviews"
[[questions]]
name = "rating"
kind = "ordinal"
labels = ["1", "2", "3", "4", "5"]
[[questions]]
name = "topics"
kind = "multiple"
labels = ["price", "food"]
[[questions]]
name = "words"
kind = "spans"
labels = ["fault"]
[[questions]]
name = "why"
kind = "text"
"""
QUESTIONS = ["rating", "topics", "words", "why"]
STEPS = {"names": ["1", "2", "3", "4", "5"], "_type": "ClassLabel"}


def text(number):
    return f"{made_up_words(number)} was cold today."


def released(study):
    return tercet.release_study(study, "1.0.0", baselines=False).path


def gold_of(release):
    lines = [line for file in release.glob("jsonl/*") for line in file.read_text().splitlines()]
    return {row["id"]: [row[name] for name in QUESTIONS] for row in map(json.loads, lines)}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    study = study_with_scheme(tmp_path_factory.mktemp("made"), SCHEME)
    votes = [
        {
            "text": text(n),
            "parent": made_up_words(f"parent {n}"),
            "title": made_up_words(f"title {n}") if n % 2 else "",
            "annotator": who,
            "rating": 1 if who == "cem" and n % 4 == 0 else n % 5 + 1,
            "topics": ["food", "food; price", "[]"][n % 3],
            "words": "cold today" if who == "cem" and n % 3 else "cold" if n % 2 else "[]",
            "why": f"It says {n} things." if who == "cem" else "Too cold.",
        }
        for n in range(20)
        for who in ("ana", "ben", "cem")
    ]
    columns = tercet.Columns(context=["parent", "title"])
    tercet.import_files(study, pd.DataFrame(votes), columns=columns)
    return released(study)


@pytest.fixture
def study(tmp_path):
    return study_with_scheme(tmp_path, SCHEME)


def hub_file(path, columns, **features):
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table(columns, metadata=about), path)
    return path


@pytest.mark.parametrize("part", [".", "jsonl"])
def test_a_release_that_is_imported_is_released_the_same(release, study, cli, part):
    tercet.import_files(study, release / part)
    assert tercet.import_files(study, release / part).labels == 0
    again = released(study)
    assert gold_of(again) == gold_of(release)
    assert ["It says 7 things.", "Too cold.", "Too cold."] in [
        g[3] for g in gold_of(again).values()
    ]
    cli("verify", again)


def test_a_withdrawal_leaves_equal_answers_to_other_items(release, study):
    tercet.import_files(study, release)
    tercet.withdraw(study, min(gold_of(release)), reason="Asked for.")
    listed = tercet.gold(study).query("question == 'why'")["label"]
    assert [len(json.loads(cell)) for cell in listed] == [3] * 19


@pytest.mark.parametrize(
    ("cell", "answers"),
    [("['b', 'a']", ["a", "b"]), ("[sic] a; b", ["[sic] a; b"]), ("[1, 2]", ["[1, 2]"])],
)
def test_only_a_list_of_texts_is_taken_apart(study, cell, answers):
    tercet.import_files(study, pd.DataFrame({"text": [text(0), text(1)], "why": [cell, "[]"]}))
    listed = tercet.gold(study).query("question == 'why'")["label"].dropna()
    assert list(map(json.loads, listed)) == [answers]


@pytest.mark.parametrize("part", ["data", "data/train.parquet", "jsonl", "jsonl/train.jsonl"])
def test_each_part_of_a_release_gives_the_labels_of_the_whole(release, study, part):
    def labels(path):
        read = read_labelled(path)
        return read.labels.set_axis(read.rows["id"])[QUESTIONS[:3]].astype(object)

    own = labels(release / part)
    assert own.to_dict() == labels(release).loc[own.index].to_dict()
    tercet.import_files(study, release / part)
    ratings = tercet.gold(study).query("question == 'rating'").set_index("item")["label"]
    assert ratings.to_dict() == own["rating"].to_dict()


def test_collected_items_keep_a_context_that_lacks_a_field(release, study, cli):
    cli("--study", study.path, "collect", "file", release)
    assert set(read_whole_items(study)) == set(gold_of(release))
    assert read_fields('{"parent": "Why?", "title": null}') == {"parent": "Why?"}


@pytest.mark.parametrize("several", [[STEPS], {"feature": STEPS, "_type": "List"}])
def test_the_hubs_numbers_are_read_as_names(tmp_path, several):
    columns = {"one": [0, 4, -1], "several": [[1, 2], None, []], "plain": [0, 1, 2]}
    table = read_table(hub_file(tmp_path / "a.parquet", columns, one=STEPS, several=several))
    assert table.frame.to_dict("list") == {
        "one": ["1", "5", ""],
        "several": ['["2","3"]', "", "[]"],
        "plain": ["0", "1", "2"],
    }


def test_a_number_with_no_name_stops(tmp_path):
    with pytest.raises(tercet.InputError, match="only the labels 0 to 4"):
        read_table(hub_file(tmp_path / "a.parquet", {"one": [0, 5]}, one=STEPS))


def test_votes_from_the_hub_are_read_as_names(tmp_path):
    votes = {"item": ["a", "a", "b", "b"], "annotator": ["ana", "ben"] * 2, "label": [1, 1, 4, 4]}
    path = hub_file(tmp_path / "votes.parquet", votes, label=STEPS)
    assert tercet.aggregate(path).labels["label"].tolist() == ["2", "5"]


def test_published_sets_and_predictions_keep_the_files_numbers(tmp_path):
    names = {"names": ["warm", "cold"], "_type": "ClassLabel"}
    columns = {"text": [text(n) for n in range(4)], "label": [0, 1, 1, 1]}
    path = hub_file(tmp_path / "test.parquet", columns, label=names)
    assert mapped(read_table(path), "label", {"0": "no", "1": "yes"}).tolist()[:2] == ["no", "yes"]
    data = read_labelled(path)
    task = Task("label", ("cold", "warm"))
    assert data.tasks == {"label": task}
    opened = open_predictions(pd.DataFrame(columns), data, data.rows, data.rows.index, None)
    said, _ = opened._reader(task).read("label", data.rows["text"])
    assert said.tolist() == ["warm", "cold", "cold", "cold"]


def assert_figures_of(release, measured):
    stated = json.loads((release / "manifest.json").read_text("utf-8"))["agreement"]
    for name in QUESTIONS[:3]:
        assert set(measured[name]["coefficients"]) == set(stated[name]["coefficients"])
        for key, figure in stated[name]["coefficients"].items():
            value = measured[name]["coefficients"][key]["value"]
            assert value == pytest.approx(figure["value"], abs=1e-6)
    assert not measured["why"].get("coefficients")


def test_a_releases_votes_give_its_figures(release, study, cli):
    votes = release / "records/votes.parquet"
    assert_figures_of(release, cli("agree", votes, "--json").json["questions"])
    assert "tercet import" in cli("--study", study.path, "import", votes, status=2).err
    tercet.import_files(study, release)
    tercet.import_files(study, votes)
    assert_figures_of(release, cli("--study", study.path, "agree", "--json").json["questions"])


def test_away_from_their_release_written_answers_need_the_scheme(release, cli, tmp_path):
    copy = shutil.copy(release / "records/votes.parquet", tmp_path)
    assert "--scheme" in cli("agree", copy, status=2).err
    with_scheme = cli("agree", copy, "--scheme", release / "scheme.toml", "--json")
    assert_figures_of(release, with_scheme.json["questions"])
    write = pd.read_parquet(copy).query("question == 'words'")
    write.to_parquet(copy)
    found = cli("agree", copy, "--json").json["questions"]["words"]["coefficients"]
    assert found == with_scheme.json["questions"]["words"]["coefficients"]


def test_a_releases_gold_is_no_votes(release, cli):
    cli("agree", release / "data/train.parquet", status=2)
