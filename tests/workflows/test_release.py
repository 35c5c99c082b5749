"""A release is reproducible, atomic and immutable."""

import errno
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tercet.annotation.gold import gold
from tercet.formats.release.reading import open_release
from tercet.release.existing import only_release
from tercet.release.verify import verify_release
from tercet.study.folder import open_study
from tercet.study.records.placement import read_splits
from tests.release.studies import TEAM, contents_of, edit, label, quick_release, sentence, truth

DIE_AT = """
import os, pathlib, sys
import tercet.release.files.writing, tercet.workflows.release
from tercet.study.folder import open_study
owner, name = sys.argv[2].rsplit(".", 1)
setattr(eval(owner), name, lambda *_, **__: os._exit(9))
tercet.release.files.writing.draw_plots = lambda *_: {}
tercet.workflows.release.release_study(open_study(sys.argv[1]), "1.0.0", baselines=False)
"""


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr("tercet.release.files.writing.draw_plots", lambda *_: {})


def data_files(folder):
    return {
        n: c for n, c in contents_of(folder).items() if n.endswith((".parquet", ".jsonl", ".csv"))
    }


@pytest.mark.slow
def test_two_copies_give_the_same_bytes_whatever_the_order_of_import(cli, study, tmp_path):
    files = []
    for part, name in enumerate(TEAM):
        numbers = [n for n in range(80) if n % 4 != part]
        rows = [(sentence(n), name, *truth(n + (n % 20 == 3 and part == 0))) for n in numbers]
        files.append(tmp_path / f"votes-{part}.csv")
        columns = ["text", "annotator", "bias", "stereotype", "category"]
        pd.DataFrame(rows[:: 1 if part else -1], columns=columns).to_csv(files[-1], index=False)
    other = shutil.copytree(study.path, tmp_path / "far" / "away")
    for seed, (folder, order) in enumerate([(study.path, files), (other, files[::-1])]):
        for file in order:
            cli("--study", folder, "import", file)
        command = [sys.executable, "-m", "tercet", "release", "1.0.0", "--layout", "stereobias"]
        environment = {**os.environ, "PYTHONHASHSEED": str(seed)}
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    first, second = (folder / "releases" / "1.0.0" for folder in (study.path, other))
    assert len(data_files(first)) == 12
    assert data_files(first) == data_files(second)
    assert (first / "agreement.html").read_bytes() == (second / "agreement.html").read_bytes()


def test_released_gold_is_the_studys_gold(study):
    rows = open_release(quick_release(label(study, range(40))).path).rows
    for one in gold(study).fillna({"label": ""}).itertuples():
        released = rows.loc[one.item, [one.question, f"{one.question}_status"]].fillna("")
        assert released.tolist() == [one.label, one.status]


@pytest.mark.slow
def test_a_version_is_never_overwritten(cli, study):
    command = ("--study", label(study, range(30)).path, "release", "1.0.0", "--no-baselines")
    cli(*command)
    folder = study.releases / "1.0.0"
    before = contents_of(folder)
    assert "Nothing was changed" in cli(*command).out
    assert "settings or options" in cli(*command, "--layout", "stereobias", status=2).err
    edit(study, "guidelines.md", "\n", "\nOne more rule.\n")
    label(study, [30])
    refusal = cli(*command, status=2).err
    assert "guidelines; items or labels" in refusal
    assert "such as 1.1.0" in refusal
    assert contents_of(folder) == before
    (folder / "CHANGES.md").unlink()
    assert "damaged: CHANGES.md is missing" in cli(*command, status=2).err


def test_a_dry_run_writes_and_remembers_nothing(cli, study):
    said = cli("--study", label(study, range(25)).path, "release", "1.0.0", "--dry-run").out
    assert "would hold 25 items (18 train, 2 validation, 5 test)" in said
    assert list(study.releases.iterdir()) == []
    assert read_splits(study) == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    "moment", ["tercet.release.files.writing.render_card", "pathlib.Path.rename"]
)
def test_a_killed_release_leaves_no_version_and_a_rerun_gives_the_same(study, tmp_path, moment):
    twin = open_study(shutil.copytree(label(study, range(40)).path, tmp_path / "twin"))
    assert subprocess.run([sys.executable, "-c", DIE_AT, study.path, moment]).returncode == 9
    assert list(study.releases.iterdir()) == []
    # No folder can appear before its splits are remembered.
    assert len(read_splits(study)) == (40 if moment.endswith("rename") else 0)
    folder = quick_release(study).path
    assert data_files(folder) == data_files(quick_release(twin).path)
    assert verify_release(folder).passed
    assert not (study.path / ".release.partial").exists()


def test_a_full_disk_is_a_clear_error(cli, study, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("tercet.formats.release.tables.write_json_lines", full)
    said = cli("--study", label(study, range(20)).path, "release", "1.0.0", status=2).err
    assert "No space left" in said
    assert not list(study.path.rglob("*.parquet"))
    assert read_splits(study) == {}


def test_two_releases_at_once(cli, study):
    with only_release(label(study, range(20))):
        assert "Another command" in cli("--study", study.path, "release", "1.0.0", status=2).err
