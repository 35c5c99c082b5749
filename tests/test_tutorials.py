"""Runs each tutorial's commands as written, on the real data.

Local copies stand in for the two downloads, and simulated annotators fill in the sheets.
"""

import random
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tercet.study.folder import open_study
from tests.annotation.kit import fill_sheet
from tests.test_docs import fenced

pytestmark = pytest.mark.slow


def simulated_answers(scheme, sheet):
    def decide(text):
        truth, slips = random.Random(text), random.Random(f"{sheet} {text}")
        answers = {}
        for question in scheme.questions:
            options = question.labels or ["a group", "another group"]
            if question.behaviour.marks_text:
                words = re.findall(r"\w+", text.lower())
                options = [one for one in words if words.count(one) == 1] or ["[]"]
            answers[question.name] = truth.choice(options)
            if slips.random() < 0.1:
                answers[question.name] = slips.choice(options)
        return {**answers, "comment": "Simulated"}

    return decide


@pytest.mark.parametrize(
    ("page", "releases"),
    [
        ("tutorial-bias-explained.md", ["explained 1.0.0"]),
        ("tutorial-stereobias.md", ["bias-study 1.0.0", "revised 1.0.0", "revised 1.1.0"]),
        (
            "tutorial-fine-grained.md",
            ["coarse-study 1.0.0", "coarse-study 1.1.0", "fine-study 1.0.0"],
        ),
    ],
)
def test_the_commands_run(page, releases, real_data, tmp_path, cli, monkeypatch):
    downloads = {
        "stereoset": real_data / "stereoset" / "dev.json",
        "crows-pairs": real_data / "crows-pairs" / "crows_pairs_anonymized.csv",
    }
    for folder, files in (("stereobias", "stereobias/*.csv"), ("dumps", "reddit/*.csv")):
        (tmp_path / folder).mkdir()
        for path in real_data.glob(files):
            shutil.copyfile(path, tmp_path / folder / path.name)
    monkeypatch.chdir(tmp_path)
    for line in "".join(fenced(page, "sh")).splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*words)
            continue
        assert program == "tercet"
        if words[0] == "collect" and words[1] in downloads:
            words.append(downloads[words[1]])
        elif words[0] == "import" and words[1].startswith("rounds/"):
            scheme, sheets = open_study().scheme, sorted(Path().glob(words[1]))
            words[1:] = [fill_sheet(path, simulated_answers(scheme, path)) for path in sheets]
        assert re.fullmatch(r"Next: [^`]*[^`.]", cli(*words).err.splitlines()[-1]), line
    made = sorted(tmp_path.glob("*/releases/*/manifest.json"))
    assert [f"{path.parts[-4]} {path.parts[-2]}" for path in made] == releases
