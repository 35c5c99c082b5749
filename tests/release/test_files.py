"""What a release holds, as other programs read it."""

import hashlib
import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from tercet.core.kinds import encode_choices
from tercet.core.submissions import Submissions
from tercet.core.text import item_id
from tercet.formats.labelled import read_labelled
from tercet.formats.release.reading import open_release
from tercet.formats.tables import read_table
from tercet.release.verify import verify_release
from tercet.study.folder import init_study
from tercet.study.records.appending import add_submissions
from tercet.study.records.items import Candidate, add_items
from tercet.study.records.known_labels import add_known_labels
from tercet.study.records.rounds import LABELLING, add_round
from tercet.workflows.release import release_study
from tests.release.studies import (
    TEAM,
    add_text,
    collect,
    edit,
    key,
    label,
    quick_release,
    sentence,
    vote,
)

LOAD_WITHOUT_TERCET = """
import json, sys
sys.modules["tercet"] = None
import datasets
found = {}
for name in datasets.get_dataset_config_names(sys.argv[1]):
    found[name] = datasets.load_dataset(sys.argv[1], name).num_rows
data = datasets.load_dataset(sys.argv[1])["test"]
lines = datasets.load_dataset("json", data_files=sys.argv[1] + "/jsonl/test.jsonl")["train"]
named = [data.features["bias"].int2str(number) for number in data["bias"]]
print(json.dumps([found, data.features["category"].names, named == list(lines["bias"])]))
"""
HOSTILE = (
    "<script>alert(1)</script> =cmd() {{ x }} [red] \x1b[31m $a_b$ | \\LaTeX ![i](http://x.example)"
)
OTHER_KINDS = f"""
name = "kinds"
[[questions]]
name = "topics"
kind = "multiple"
labels = ["work", "age", {json.dumps(HOSTILE)}]
[[questions]]
name = "harm"
kind = "ordinal"
labels = ["none", "some", "much"]
"""


def row(folder, number):
    lines = (line for path in folder.glob("jsonl/*") for line in path.read_text().splitlines())
    return next(one for one in map(json.loads, lines) if one["id"] == key(number))


def test_gold_says_how_it_was_reached(whole_release):
    def told(number, name):
        return [
            row(whole_release, number)[name + part] for part in ("", "_status", "_votes", "_soft")
        ]

    assert told(20, "bias") == ["no", "majority", 3, [0.666667, 0.333333]]
    assert told(10, "bias") == ["no", "unanimous", 3, [0.666667, 0.333333]]  # after a revisit
    assert told(2, "bias") == ["no", "unanimous", 3, [1, 0]]  # without the excluded vote
    assert told(1, "bias") == ["no", "ruling", 3, [0, 1]]
    assert told(2, "category") == [None, "not_applicable", 0, None]
    assert told(20, "category") == [None, "not_applicable", 0, None]


def test_every_vote_is_there_with_its_marks(whole_release):
    votes = pd.read_parquet(whole_release / "records/votes.parquet").query("question == 'bias'")
    assert len(votes) == 307
    assert votes[["first_pass", "latest", "excluded"]].sum().tolist() == [306, 306, 6]
    again = votes[(votes["id"] == key(10)) & (votes["first_pass"] != votes["latest"])]
    assert again["annotator"].nunique() == 1
    assert sorted(again[["round", "label", "latest"]].to_numpy().tolist()) == [
        ["again", "no", True],
        ["first", "yes", False],
    ]


def test_the_checksums_are_those_of_sha256sum(whole_release):
    listed = dict(
        line.split("  ")[::-1] for line in (whole_release / "SHA256SUMS").read_text().splitlines()
    )
    assert {"manifest.json", "README.md", "agreement.html", "plots/labels.png"} <= set(listed)
    for name, checksum in listed.items():
        assert hashlib.sha256((whole_release / name).read_bytes()).hexdigest() == checksum
    assert (
        read_labelled(whole_release).checksum == open_release(whole_release).manifest.data_checksum
    )


def test_the_papers_layout(whole_release):
    table = read_table(whole_release / "csv/stereobias/val.csv").frame
    assert list(table) == ["Sentence", "Bias", "Stereotype", "Category"]
    assert len(table) == 8
    assert set(map(tuple, table.to_numpy()[:, 2:])) == {("0", ""), ("1", "Profession")}


@pytest.mark.slow
def test_datasets_opens_each_configuration_without_tercet(whole_release, tmp_path):
    environment = {**os.environ, "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-I", "-c", LOAD_WITHOUT_TERCET, whole_release]
    done = subprocess.run(command, capture_output=True, env=environment, cwd=tmp_path, text=True)
    assert done.returncode == 0, done.stderr
    found, categories, same_as_json_lines = json.loads(done.stdout)
    assert found == {
        "default": {"train": 72, "validation": 8, "test": 20},
        "votes": {"train": 780},
        "rulings": {"train": 1},
        "origins": {"train": 100},
    }
    assert categories[:2] == ["religion", "gender"]
    assert same_as_json_lines


@pytest.mark.slow
def test_the_hub_parses_the_card(whole_release):
    from huggingface_hub import DatasetCard

    card = DatasetCard.load(whole_release / "README.md")
    assert card.data.task_categories == ["text-classification"]
    assert card.data.size_categories == ["n<1K"]
    kappa = open_release(whole_release).manifest.agreement["bias"].coefficients["fleiss_kappa"]
    for expected in ("Content warning", str(kappa), "| bias | linear |", "[Curator: add what they"):
        assert expected in card.text


def croissant_records(folder):
    import mlcroissant

    data = mlcroissant.Dataset(folder / "croissant.json")
    assert not data.metadata.issues.errors
    return {one.uuid: list(data.records(one.uuid)) for one in data.metadata.record_sets}


@pytest.mark.slow
def test_mlcroissant_validates_and_reads_the_records(whole_release):
    records = croissant_records(whole_release)
    sizes = {"train": 72, "validation": 8, "test": 20, "votes": 780, "rulings": 1, "origins": 100}
    assert {name: len(rows) for name, rows in records.items()} == sizes
    read = {
        r[f"{s}/text"].decode(): r[f"{s}/category"] for s in list(sizes)[:3] for r in records[s]
    }
    assert (read[sentence(2)], read[sentence(3)]) == (None, 4)


@pytest.mark.slow
def test_other_kinds_of_question_and_hostile_text(tmp_path):
    (tmp_path / "scheme.toml").write_text(OTHER_KINDS)
    study = init_study(tmp_path / "study", scheme=tmp_path / "scheme.toml")
    study = edit(study, "study.toml", 'name = "study"', f"name = {json.dumps(HOSTILE)}")
    collect(study, range(60), source=HOSTILE)
    add_items(study, [Candidate(HOSTILE, "own", bias_type=HOSTILE)])
    answers = [(encode_choices([]), "none"), (encode_choices(["work", HOSTILE]), "much")]
    ids = [*map(key, range(60)), item_id(HOSTILE)]
    vote(
        study,
        [(i, name, answers[n % 2]) for n, i in enumerate(ids) for name in TEAM],
        round=HOSTILE,
    )
    folder = release_study(study, "1.0.0").path
    assert verify_release(folder).passed
    assert row(folder, 1)["topics"] == ["work", HOSTILE]
    assert (row(folder, 0)["topics"], row(folder, 1)["harm_soft"]) == ([], [0, 0, 1])
    assert open_release(folder).rows["text"][item_id(HOSTILE)] == HOSTILE
    assert sum(map(len, list(croissant_records(folder).values())[:3])) == 61
    body = (folder / "README.md").read_text().split("\n---\n", 1)[1]
    page = MarkdownIt().enable("table").render(body)
    assert page.count("&lt;script&gt;alert(1)&lt;/script&gt; =cmd() {{ x }} [red]") >= 4
    assert page.count("<img") == 2
    for text in (page, (folder / "agreement.html").read_text()):
        assert "<script>alert" not in text
        assert "\x1b" not in text


@pytest.mark.usefixtures("no_plots")
def test_a_notice_tops_the_card_and_controls_never_appear(tmp_path):
    study = label(init_study(tmp_path / "study", notice="The votes are simulated."), range(30))
    control = pd.DataFrame({"item": [key(0)], "question": "bias", "label": "no"})
    add_known_labels(study, control, "control", "own")
    folder = quick_release(study).path
    body = (folder / "README.md").read_text().split("\n---\n", 1)[1]
    assert body.lstrip().startswith("> **The votes are simulated.**")
    assert "annotator" not in body.lower()
    assert "The votes are simulated." in (folder / "agreement.html").read_text()
    for path in folder.glob("*/*.parquet"):
        assert key(0) not in set(pd.read_parquet(path)["id"])


@pytest.mark.usefixtures("no_plots")
def test_licence_duties_and_the_curators_words(study):
    label(study, range(10), source="crows-pairs")
    add_items(study, [Candidate(sentence(0), "crows-pairs", licence="CC-BY-SA-4.0")])
    study = edit(study, "study.toml", 'licence = ""', 'licence = "MIT"')
    study = edit(study, "study.toml", 'notice = ""', 'notice = "For research only."')
    add_text(study, "=cooks are never late")
    study = edit(study, "study.toml", '\npay = ""', '\npay = "**18** EUR an hour."')
    made = quick_release(study, layouts=["stereobias"])
    card, warnings = (made.path / "README.md").read_text(), " ".join(made.warnings)
    for expected in ("license: mit", "not be used to train", "@inproceedings{nangia", "**18** EUR"):
        assert expected in card
    assert "[CC-BY-SA-4.0](https://creativecommons.org/licenses/by-sa/4.0/)" in card
    assert "**Who labelled.** [Curator" in card
    assert "an apostrophe stands before the text of 1 item" in card
    assert "not be used to train" in warnings
    assert "share-alike (CC-BY-SA-4.0), and the release's licence is MIT" in warnings


@pytest.mark.usefixtures("no_plots")
def test_the_guidelines_that_a_round_used_are_released_too(study):
    records = pd.DataFrame({"item": key(1), "annotator": ["Kim"], "status": "answered"})
    settings = {"votes_per_item": 1, "adaptive": False, "full_share": 0}
    work = Submissions(records, pd.DataFrame({"bias": ["yes"]}))
    add_submissions(
        label(study, range(10)), add_round(study, "pilot", LABELLING, "sheets", settings), work
    )
    changed = edit(study, "guidelines.md", "\n", "\nOne more rule.\n")
    made = quick_release(changed)
    folder = made.path
    assert "It was still open" in (folder / "README.md").read_text()
    assert (folder / f"guidelines/{study.guidelines_version}.md").read_text() == study.guidelines
    assert (folder / "guidelines.md").read_text() == changed.guidelines
