"""Training on a release."""

import json
import shutil
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from tercet.formats.labelled import read_labelled
from tercet.modeling.training import train
from tercet.release.scores import later_scores
from tercet.study.folder import init_study
from tercet.workflows.release import keep_release_scores, release_study
from tests.release.studies import label

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    study = label(init_study(tmp_path_factory.mktemp("train") / "study"), range(100))
    return release_study(study, "1.0.0", baselines=False).path


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "releases" / "1.0.0")


def test_a_release_is_read_with_its_label_names_and_groups(folder):
    data = read_labelled(folder)
    assert data.is_release
    assert list(data.tasks) == ["bias", "stereotype", "category"]
    integers = pq.read_table(folder / "data" / "train.parquet")["bias"].to_pylist()
    assert data.labels["bias"][: len(integers)].tolist() == [("no", "yes")[n] for n in integers]
    assert data.rows["group"].ne("").all()


def test_scores_are_kept_beside_the_release_under_its_checksum(cli, folder, tmp_path):
    cli("--study", tmp_path, "train", folder, "--no-test")
    cli("--study", tmp_path, "train", folder, "--set", "max_test=12")
    quick = {"strengths": [1]}
    plain = train(folder, tasks=["bias"], settings=quick)
    unlike = [
        train(folder, tasks=["bias"], settings=quick, folds=2),
        replace(plain, data=[*plain.data, {"name": "other", "overlap": 3}]),
        replace(plain, settings={"select": "random"}),
    ]
    assert keep_release_scores(unlike) == []
    assert later_scores(folder) == ([], [])

    run = cli("--study", tmp_path, "train", folder, "--json").json
    (kept,), _ = later_scores(folder)
    assert kept.scores["bias"].macro_f1 == run["scores"]["bias"]["macro_f1"]
    assert (
        run["data_checksum"] == json.loads((folder / "manifest.json").read_text())["data_checksum"]
    )
    cli("verify", folder)


def test_an_edited_release_is_refused(cli, folder, tmp_path):
    file = folder / "data" / "train.parquet"
    table = pq.read_table(file)
    file.chmod(0o644)
    pq.write_table(table.slice(1), file)
    assert "does not match its manifest" in cli("--study", tmp_path, "train", folder, status=2).err
