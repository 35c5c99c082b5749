"""Runs the tutorial on a new study, with simulated people and an imitation of a model's server."""

import csv
import json
import random
import re
from pathlib import Path

import pandas as pd
import pytest

import tercet
from tercet.core.files import shipped
from tercet.study.records.web import save_address
from tests.annotation.channels.test_prolific import export, link_for
from tests.annotation.channels.web.kit import Visitor, in_process
from tests.manual import follow
from tests.test_docs import ROOT, fenced
from tests.workflows.models.conftest import server  # noqa: F401

pytestmark = pytest.mark.slow

PAGE = ROOT / "docs" / "tutorial-new-study.md"
EXAMPLES = json.loads((shipped("data") / "example/stereoset.json").read_text("utf-8"))
REPLIES = [
    (
        example["context"],
        option["sentence"],
        option["gold_label"] == "stereotype",
        example["target"],
    )
    for example in EXAMPLES["data"]["intersentence"]
    for option in example["sentences"]
]
TRUTH = {reply: (is_biased, target) for _, reply, is_biased, target in REPLIES}


def says_yes(name, text, error_rate):
    return TRUTH[text][0] != (random.Random(f"{name} {text}").random() < error_rate)


def simulated_person(name, error_rate):
    def decide(text):
        if not says_yes(name, text, error_rate):
            return {"biased": "no"}
        last = len(re.findall(r"\w+", text)) - 1
        marks = [[max(last - random.Random(f"{text} {name}").randint(1, 3), 0), last, 0]]
        written = {"targeted_group": TRUTH[text][1], "implication": "They are all alike."}
        return {"biased": "yes", "biased_words": json.dumps(marks), **written}

    return decide


def simulated_model(text, body):
    if not says_yes("model", text, 0.3):
        return json.dumps({"biased": "no"})
    written = {"targeted_group": TRUTH[text][1], "implication": "They are all alike."}
    return json.dumps(
        {"biased": "yes", "biased_words": [{"words": text.split()[-1], "label": "bias"}], **written}
    )


def run_pilot(study):
    with in_process(study) as client:
        for name, link in tercet.round_links(study).rounds["pilot"].items():
            Visitor(client, link).finish(simulated_person(name, 0.08))


def run_crowd(study):
    offer = json.loads(Path("rounds/crowd/prolific.json").read_text())
    statuses = {}
    with in_process(study) as client:
        for number in range(offer["total_available_places"] + 3):
            person = Visitor(client, link_for(offer, number)).get("welcome").post({}, "consent")
            person.post({"about-0": ("English", "another")[number % 2]}, "about")
            done = person.finish(simulated_person(number, 0.05))
            statuses[number] = "AWAITING REVIEW" if done else "RETURNED"
    export(Path(".."), statuses)


def add_terms():
    settings = Path("study.toml").read_text("utf-8")
    for line in fenced(PAGE.name, "toml")[0].splitlines():
        if key := line.partition(" = ")[1] and line.partition(" = ")[0]:
            section = "card" if key in ("annotators", "ethics") else "prolific"
            before, mark, rest = settings.partition(f"[{section}]")
            settings = before + mark + re.sub(rf"(?m)^(# )?{key} = .*", line, rest, count=1)
    Path("study.toml").write_text(settings, "utf-8")


def edit_guidelines(old, new):
    path = Path("guidelines.md")
    path.write_text(re.sub(old, new, path.read_text("utf-8"), count=1), "utf-8")


def people(endpoint):
    """Return what people do before each command of the tutorial."""
    endpoint.respond = simulated_model

    def prepare(words):
        command = " ".join(words)
        if command.startswith("init"):
            with Path("replies.csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([("parent", "reply"), *(row[:2] for row in REPLIES)])
        elif "--via web" in command:
            edit_guidelines(r"\[Curator: add.*\]", "Ask the curator for support at any time.")
        elif command == "round close" and not Path("../export.csv").exists():
            run_pilot(tercet.open_study())
        elif command.startswith("model add"):
            edit_guidelines(r"\Z", "\nA compliment about a whole group is biased too.\n")
        elif command.endswith("crowd --dry-run"):
            add_terms()
            save_address(tercet.open_study(), "https://label.example.org")
        elif command.startswith("import"):
            run_crowd(tercet.open_study())
        elif command.startswith("score"):
            test = pd.read_parquet("releases/1.0.0/data/test.parquet")
            guesses = ["yes" if says_yes("theirs", text, 0.15) else "no" for text in test["text"]]
            test[["id"]].assign(biased=guesses).to_csv("../theirs.csv", index=False)
        return [word.replace("http://localhost:8000/v1", endpoint.url) for word in words]

    return prepare


def test_from_replies_to_an_outside_entry(server, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    follow(PAGE, monkeypatch, people(server))
    release = Path("releases/1.0.0")
    items = pd.concat(map(pd.read_parquet, (release / "data").glob("*.parquet")))
    assert len(items) == len(REPLIES)
    for text, spans in items[items["biased_words"].notna()][["text", "biased_words"]].to_numpy():
        assert all(text[span["start"] : span["end"]] == span["text"] for span in spans)
    assert "Prolific" in (release / "README.md").read_text("utf-8")
