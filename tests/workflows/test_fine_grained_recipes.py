"""Runs the tutorial's commands as printed, on the example sources and a made-up dump."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from tercet.collection import published
from tercet.core.files import shipped
from tercet.core.text import digest
from tests.annotation.kit import fill_sheet
from tests.collection.sources import comment, submission, write_dump

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial-fine-grained.md"
EXAMPLE = shipped("data") / "example"


def word(seed):
    return digest(seed).translate(str.maketrans("0123456789", "ghijklmnop"))


def write_dumps(folder):
    examples = json.loads((EXAMPLE / "stereoset.json").read_bytes())["data"]["intrasentence"]
    targets = sorted({example["target"] for example in examples})[:12]
    folder.mkdir()
    records = []
    for n, target in enumerate(targets):
        records.append(comment(n, f"One {target} {word(target)} is in the {word(str(n))} rolls."))
        title = f"Why did the {target} {word(target * 2)} wave?"
        records.append(submission(100 + n, title, f"To {word(title)}.", subreddit="Jokes"))
    write_dump(folder / "reddit.zst", records)


def simulated_answers(text):
    bits = int(digest(text), 16)
    questions = ("intentional", "association", "made_up")
    return {name: "yes" if bits >> n & 1 else "no" for n, name in enumerate(questions)}


def rows_of(release):
    return pd.concat(map(pd.read_parquet, (release / "data").glob("*.parquet")))


@pytest.mark.slow
def test_both_recipes(cli, tmp_path, monkeypatch):
    files = {"StereoSet": "stereoset.json", "CrowS-Pairs": "crows_pairs.csv"}
    monkeypatch.setattr(published, "pinned_original", lambda one, **_: EXAMPLE / files[one.title])
    monkeypatch.chdir(tmp_path)
    write_dumps(tmp_path / "dumps")
    for line in "".join(
        re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text("utf-8"), re.S)
    ).splitlines():
        program, *words = shlex.split(line)
        if program == "cd":
            monkeypatch.chdir(words[0])
            continue
        if words[0] == "import":
            words[1:] = sorted(Path().glob(words[1]))
            for sheet in words[1:]:
                fill_sheet(sheet, simulated_answers)
        cli(*words)

    fine = rows_of(tmp_path / "fine-study/releases/1.0.0")
    assert fine["source"].value_counts().to_dict() == {
        "stereoset": 140,
        "crows-pairs": 70,
        "reddit": 24,
    }
    assert fine["class"].nunique() == 4
    coarse = tmp_path / "coarse-study/releases"
    first, second = rows_of(coarse / "1.0.0"), rows_of(coarse / "1.1.0")
    assert ((first["source"] == "reddit") == (first["stereotype"] == 0)).all()
    assert second["stereotype"].value_counts().to_dict() == {0: 12 + 280, 1: 210}
    assert "weakly labelled" in (coarse / "1.0.0/README.md").read_text("utf-8")
