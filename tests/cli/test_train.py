"""`train`, `experiment` and `predict` on the command line, with the method that needs no torch."""

import io
import json

import pandas as pd
import pytest

from tercet.core.text import item_id
from tercet.formats.tables import read_table
from tests.modeling.samples import labelled_rows, write_splits


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_splits(tmp_path / "data", labelled_rows()[["Sentence", "Bias", "Stereotype"]])


@pytest.fixture
def run(cli, data, tmp_path):
    return tmp_path / cli("train", data, "--json").json["folder"]


def test_train_reports_and_repeating_it_changes_nothing(cli, data, run):
    record = (run / "run.json").read_bytes()
    scores = cli("train", data, "--method", "linear", "--json").json["scores"]
    assert scores["bias"]["ci"][0] <= scores["bias"]["macro_f1"] <= scores["bias"]["ci"][1]
    assert f"{scores['bias']['macro_f1']:.3f}" in cli("train", data).out
    assert (run / "run.json").read_bytes() == record
    assert list(run.parent.iterdir()) == [run]
    assert json.loads(record)["format"] == 1


def test_settings_are_typed_and_checked(cli, data):
    settings = cli(
        "train", data, "--set", "strengths=[2, 4]", "--set", "max-train=none", "--json"
    ).json["settings"]
    assert (settings["strengths"], settings["max_train"]) == ([2, 4], None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "shared"], "Did you mean 'shared-mtl'"),
        (["--task", "bais"], "Did you mean 'bias'"),
        (["--model", "any"], "linear has no setting 'model'"),
        (["--set", "max_train"], "NAME=VALUE"),
        (["--method", "stl", "--epochs", "0"], "greater than 0"),
        (["--neighbour", "absent"], "absent: There is no such file or folder"),
    ],
)
def test_bad_arguments(cli, data, arguments, message):
    assert message in cli("train", data, *arguments, status=2).err


def test_a_missing_extra_gives_the_install_command(cli, data, monkeypatch):
    monkeypatch.setattr("tercet.modeling.methods.find_spec", lambda name: None)
    assert 'pip install ".[modeling]"' in cli("train", data, "--method", "stl", status=2).err


def test_predict_keeps_rows_and_texts(cli, run, tmp_path):
    texts = [
        "The poet was once paid unfairly today.",
        "",
        "=cmd() \x1b[31m always paid fairly",
        "NA",
    ]
    pd.DataFrame({"n": range(4), "text": texts}).to_csv("new.csv", index=False)
    assert "no text in 1 row" in cli("predict", run, "new.csv", "--out", "p.csv").err
    written = read_table("p.csv").frame
    assert list(written)[:5] == ["id", "text", "bias", "p_bias_no", "p_bias_yes"]
    assert written["text"].tolist() == texts
    assert written["id"].iloc[0] == item_id(texts[0])
    assert written["bias"].tolist()[:3] == ["yes", "", "no"]

    printed = cli("predict", run, "new.csv").out
    assert "'=cmd() \\x1b[31m" in printed
    shares = pd.read_csv(io.StringIO(printed))[["p_bias_no", "p_bias_yes"]].dropna()
    assert shares.sum(axis=1).tolist() == pytest.approx([1] * 3, abs=1e-5)

    (tmp_path / "lines.txt").write_text("Well, he was paid unfairly\n\nShe was paid fairly\n")
    rows = cli("predict", run, "lines.txt", "--json").json["predictions"]
    assert [row["bias"] for row in rows] == ["yes", "no"]
    assert "overwritten" in cli("predict", run, "new.csv", "--out", "new.csv", status=2).err


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("run.json", '{"format": 2}', "Upgrade Tercet"),
        ("run.json", "{", "run is damaged"),
        ("model/weights.npz", "PK", "model is damaged"),
        ("model/terms.json", '[["a"], ["b"]]', "model is damaged"),
    ],
)
def test_a_damaged_or_newer_run(cli, data, run, file, content, message):
    (run / file).write_text(content)
    assert message in cli("predict", run, data / "test.csv", status=2).err


def test_experiment_estimates_runs_and_names_its_tables(cli, data, tmp_path):
    (tmp_path / "e.toml").write_text('data = "absent"\nseeds = [0]\nmethods = ["linear"]')
    assert (
        "0 of 2 runs are finished. About"
        in cli("experiment", "e.toml", "--data", data, "--dry-run").out
    )
    done = cli("experiment", "e.toml", "--data", data)
    assert "Linear" in done.out
    assert "tables.md" in done.err
    result = cli("experiment", "e.toml", "--data", data, "--json").json
    assert [row["task"] for row in result["scores"]] == ["bias", "stereotype"]
    kept = tmp_path / "runs" / result["scores"][0]["runs"][0]
    assert "keep_models" in cli("predict", kept, data / "test.csv", status=2).err
