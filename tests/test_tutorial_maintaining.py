"""Runs the tutorial on keeping a data set as written, on the real data, with simulated votes."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import tercet
from tests.annotation.kit import fill_sheet
from tests.test_docs import ROOT, fenced
from tests.test_tutorials import simulated_answers

pytestmark = pytest.mark.slow

PAGE = "tutorial-maintaining.md"


def apply_edits(block):
    for name, edits in re.findall(r"--- (.*)\n((?:[-+](?!--).*\n)+)", block):
        text = Path(name).read_text()
        for old, new in re.findall(r"-(.*)\n\+(.*)\n", edits):
            assert old in text
            text = text.replace(old, new, 1)
        Path(name).write_text(text)


def downstream(release):
    names = {"release": release}
    exec(fenced(PAGE, "python")[0], names)
    return names


def test_stereobias_is_kept_for_three_versions(real_data, tmp_path, cli, monkeypatch):
    shutil.copytree(real_data / "stereobias", tmp_path / "stereobias")
    monkeypatch.chdir(tmp_path)
    said = {}
    page = (ROOT / "docs" / PAGE).read_text(encoding="utf-8")
    for language, block in re.findall(r"```(sh|diff)\n(.*?)```", page, re.DOTALL):
        if language == "diff":
            apply_edits(block)
            continue
        for _, *words in map(shlex.split, block.splitlines()):
            if len(words) == 1 and Path(words[0]).is_dir():
                monkeypatch.chdir(*words)
                continue
            if words[0] == "collect":
                words.append(real_data / "crows-pairs" / "crows_pairs_anonymized.csv")
            elif words[0] == "withdraw":
                words[1] = downstream("releases/1.0.0")["test"].index[0]
            elif words[0] == "score":
                rows = downstream(words[1])["test"]
                rows["text"].str.contains(" are ").rename("bias").to_csv(words[2])
            elif words[1:2] and words[1].startswith("rounds/"):
                scheme, sheets = tercet.open_study().scheme, sorted(Path().glob(words[1]))
                scheme = scheme.asking(["category"]) if "r3" in words[1] else scheme
                words[1:] = [fill_sheet(path, simulated_answers(scheme, path)) for path in sheets]
            elif words[:2] == ["release", "2.0.0"]:
                assert "too small" in cli("release", "1.3.0", *words[2:], status=2).err
            said[words[0]] = cli(*words).out

    first, second = downstream("releases/1.0.0"), downstream("releases/1.1.0")
    assert len(first["about_religion"]) > 40
    assert second["about_religion"] == first["about_religion"]
    pd.testing.assert_series_equal(second["test"]["category"], first["test"]["category"])
    assert "What the change in macro-F1 came from" in said["diff"]
    assert "1.1.0 still holds a withdrawn text and a forgotten person's votes" in said["status"]
    assert list(tercet.study_status(tercet.open_study()).to_take_down) == ["1.0.0", "1.1.0"]
    card = tercet.publish_release("releases/1.2.0", "owner/name", dry_run=True).card
    assert "An annotator was erased" in card
    assert "Their model (submitted)" in card.replace("\\", "")
    assert "The label caste of category was added" in Path("releases/2.0.0/README.md").read_text()
    labels = tercet.load_scheme("releases/2.0.0").question("category").labels
    assert (labels[0], labels[2], labels[-2:]) == ("religion", "income", ("age", "caste"))
