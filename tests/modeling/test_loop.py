"""The training loop: what it learns, what it chooses, and how it resumes."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from safetensors.torch import load_file

from tercet.core.errors import InputError
from tercet.formats.labelled.columns import Task
from tercet.modeling.neural import loop
from tercet.modeling.neural.backbone import Backbone
from tercet.modeling.neural.network import Head
from tercet.modeling.training import train
from tests.modeling.samples import labelled_rows, write_splits

pytestmark = pytest.mark.slow

LEARNS = {"epochs": 6, "learning_rate": 2e-3, "pooling": "mean", "precision": "fp32"}
BIAS, STEREOTYPE = Task("bias", ("no", "yes")), Task("stereotype", ("no", "yes"))


def weights_of(run):
    return load_file(run.folder / "model" / "network-1.safetensors")


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("stl", {}),
        (
            "shared-mtl",
            {"batches": "single-task", "task_weights": {"bias": 0.6, "stereotype": 0.4}},
        ),
        ("shared-mtl", {"train_layers": 0, "epochs": 15, "learning_rate": 0.02}),
        ("full-mtl", {"balance": True, "precision": "bf16"}),
    ],
)
def test_each_method_learns_both_tasks(tiny, data, method, settings):
    run = train(data, method=method, model=tiny("bert"), settings=LEARNS | settings)
    assert list(run.scores) == ["bias", "stereotype"]
    assert min(score.macro_f1 for score in run.scores.values()) > 0.9


def test_a_neighbour_is_learnt_from_its_own_rows(tiny, tmp_path):
    rows = labelled_rows(240)
    target = write_splits(tmp_path / "a", rows[:120][["Sentence", "Bias"]], (80, 20, 20))
    other = write_splits(tmp_path / "b", rows[120:][["Sentence", "Stereotype"]], (80, 20, 20))
    run = train(
        target, method="shared-mtl", model=tiny("bert"), neighbours=[other], settings=LEARNS
    )
    assert [(s.items, s.macro_f1 > 0.9) for s in run.scores.values()] == [(20, True)] * 2
    assert [about["name"] for about in run.data] == ["a", "b"]


def test_the_joint_class_is_twice_bias_plus_stereotype():
    head = Head([BIAS, STEREOTYPE], 4, hidden=False, dropout=0)
    no, yes, unknown = [1, 0], [0, 1], [-1, -1]
    gold = {"bias": [no, yes, yes, unknown], "stereotype": [yes, no, unknown, unknown]}
    allowed, known = head.targets({name: np.int8(marks) for name, marks in gold.items()})
    assert allowed[known].int().tolist() == [[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 1, 1]]

    logits = torch.tensor([[0.4, 0.05, 0.3, 0.25]]).log()
    assert head.losses(logits.expand(3, 4), allowed[known]).neg().exp().tolist() == pytest.approx(
        [0.05, 0.3, 0.55]
    )
    bias = head.answers(logits)["bias"]
    assert bias.probabilities[0] == pytest.approx([0.45, 0.55])
    assert bias.marks.tolist() == [no]


def test_task_weights_scale_each_heads_gradient(tiny, data, monkeypatch):
    seen = []
    monkeypatch.setattr(
        torch.nn.utils,
        "clip_grad_norm_",
        lambda weights, *_, **__: seen.append([w.grad.norm() for w in weights]),
    )
    for weights in ({}, {"bias": 3, "stereotype": 1}):
        settings = {"epochs": 1, "max_train": 16, "task_weights": weights, "precision": "fp32"}
        train(data, method="shared-mtl", model=tiny("bert"), train_layers=0, settings=settings)
    assert (torch.tensor(seen[1]) / torch.tensor(seen[0])).tolist() == pytest.approx(
        [1.5, 0.5] * 2, rel=1e-4
    )


def test_the_best_validation_epoch_is_kept_and_dropout_returns_after_it(
    tiny, tmp_path, monkeypatch
):
    rows = labelled_rows()[["Sentence", "Bias"]]
    rows.loc[120:159, "Bias"] = 1 - rows["Bias"]  # the more it learns, the worse on validation
    modes, step = [], loop.Training.step

    def noting(self, *arguments):
        modes.append(all(module.training for module in self.network.modules()))
        return step(self, *arguments)

    monkeypatch.setattr(loop.Training, "step", noting)
    run = train(write_splits(tmp_path, rows), method="stl", model=tiny("bert"), settings=LEARNS)
    curve = [point["validation_f1"] for point in run.curve]
    assert run.validation["bias"].macro_f1 == max(curve) > curve[-1]
    assert run.chosen["bias"]["epoch"] == curve.index(max(curve)) + 1
    assert modes == [True] * 6 * 8


@pytest.mark.parametrize("stop_at", [8, 13])
def test_a_stopped_run_resumes_to_the_same_weights(tiny, data, tmp_path, monkeypatch, stop_at):
    options = {"method": "shared-mtl", "model": tiny("roberta"), "settings": LEARNS | {"epochs": 2}}
    whole = train(data, out=tmp_path / "whole", **options)
    steps, step = [], loop.Training.step

    def stopping(self, rows, only, number, total):
        steps.append(number)
        if steps == list(range(stop_at + 1)):
            raise KeyboardInterrupt
        return step(self, rows, only, number, total)

    monkeypatch.setattr(loop.Training, "step", stopping)
    monkeypatch.setattr(loop.checkpoints, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train(data, out=tmp_path / "stopped", **options)
    resumed = train(data, out=tmp_path / "stopped", **options)

    assert steps[stop_at + 1 :] == list(range(stop_at, 16))
    torch.testing.assert_close(weights_of(resumed), weights_of(whole), atol=0, rtol=0)
    assert resumed.curve == whole.curve
    assert not (resumed.folder / "checkpoints").exists()


def test_narrowing_the_vocabulary_changes_no_weight(tiny, data, tmp_path, monkeypatch):
    settings = LEARNS | {"epochs": 1, "weight_decay": 0}
    narrow = train(
        data, method="shared-mtl", model=tiny("bert"), settings=settings, out=tmp_path / "a"
    )
    monkeypatch.setattr(loop.Vocabulary, "__init__", lambda *_: None)
    monkeypatch.setattr(loop.Vocabulary, "widen", lambda _: None)
    wide = train(
        data, method="shared-mtl", model=tiny("bert"), settings=settings, out=tmp_path / "b"
    )
    torch.testing.assert_close(weights_of(narrow), weights_of(wide), atol=1e-4, rtol=0)


def test_frozen_layers_are_computed_once_and_a_damaged_cache_again(
    tiny, data, tmp_path, monkeypatch
):
    computed, compute = [], Backbone._frozen_output

    def counting(self, sequences, *, training):
        computed.append(len(sequences))
        return compute(self, sequences, training=training)

    def texts_computed():
        computed.clear()
        run = train(
            data,
            method="shared-mtl",
            model=tiny("bert"),
            train_layers=1,
            settings=LEARNS,
            cache=tmp_path,
        )
        return sum(computed[1:]), run.curve  # the first call only tries the architecture

    monkeypatch.setattr(Backbone, "_frozen_output", counting)
    count, curve = texts_computed()
    assert count == 200
    assert texts_computed() == (0, curve)
    for shard in tmp_path.rglob("*.safetensors"):
        shard.write_bytes(shard.read_bytes()[:100])
    assert texts_computed() == (200, curve)


def test_a_run_that_diverges_says_so(tiny, data):
    with pytest.raises(InputError, match="diverged"):
        train(data, method="stl", model=tiny("bert"), settings={"learning_rate": 1e30})


def test_a_launch_in_fp16_stops_and_one_without_it_trains(tiny, data, tmp_path):
    def launch(precision):
        command = [sys.executable, "-m", "accelerate.commands.launch", "--cpu"]
        command += ["--mixed_precision", precision, "--module", "tercet", "train", data]
        command += ["--method", "stl", "--model", tiny("bert"), "--epochs", "1"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert "Launch with --mixed_precision no" in launch("fp16").stderr
    assert "macro-F1" in launch("no").stdout


def test_without_bitsandbytes_lora_trains_in_place_of_qlora(tiny, data, monkeypatch):
    def run(adapter):
        settings = {"adapter": adapter, "epochs": 1}
        return train(data, method="stl", model=tiny("llama"), tasks=["bias"], settings=settings)

    monkeypatch.setattr(
        "tercet.modeling.neural.pretrained.find_spec", lambda name: name != "bitsandbytes"
    )
    with pytest.raises(InputError, match="--adapter lora"):
        run("qlora")
    assert "bias" in run("lora").scores


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
def test_two_processes_share_the_batches_and_save_one_run(tiny, data, tmp_path):
    # As `accelerate launch` does, but meeting in a file: its store listens on every address.
    launch = (
        "import os, sys, torch.distributed as d; from tercet.cli.main import main; "
        "rank = int(os.environ['RANK']); "
        "d.init_process_group('gloo', sys.argv.pop(1), world_size=2, rank=rank); main()"
    )
    shared = {"MASTER_ADDR": "127.0.0.1", "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
    shared |= {"ACCELERATE_USE_CPU": "true", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", launch, (tmp_path / "meeting").as_uri(), "train", data]
    command += ["--method", "shared-mtl", "--json"]
    command += [
        "--model",
        tiny("bert"),
        "--out",
        tmp_path / "runs",
        "--epochs",
        "10",
        "--batch-size",
        "8",
    ]
    command += ["--learning-rate", "2e-3", "--set", "pooling=mean"]
    processes = [
        subprocess.Popen(
            command,
            env=os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    try:
        first, second = (process.communicate(timeout=180)[0] for process in processes)
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0]
    assert "{" not in second
    assert json.loads(first)["scores"]["bias"]["macro_f1"] > 0.9
    assert json.loads(first)["chosen"]["processes"] == 2
    assert len(list((tmp_path / "runs").iterdir())) == 1
