"""Models and settings that cannot be used get a cause and a mend."""

import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

pytest.importorskip("torch")

import torch

from tercet.core.errors import InputError
from tercet.modeling.neural import hardware, loop
from tercet.modeling.prediction import predict
from tercet.modeling.training import train

pytestmark = pytest.mark.slow

QUICK = {"epochs": 1, "max_train": 32}


class _Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        gated = "/gated/" in self.path
        self.send_response(401 if gated else 404)
        self.send_header("X-Error-Code", "GatedRepo" if gated else "RepoNotFound")
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_HEAD

    def log_message(self, *arguments):
        pass


TRY_MODELS = """
import sys
from tercet.cli.main import main
for name in ("some/gated", "some/absent"):
    try:
        main(["train", sys.argv[1], "--method", "stl", "--model", name, "--out", sys.argv[2]])
    except SystemExit as stop:
        print(stop.code)
"""


def test_a_gated_and_a_missing_model(data, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hf"),
        }
        hub |= {"HF_HUB_OFFLINE": "0", "NO_PROXY": "127.0.0.1"}
        command = [sys.executable, "-c", TRY_MODELS, data, tmp_path / "runs"]
        done = subprocess.run(command, env=os.environ | hub, capture_output=True, text=True)
        server.shutdown()
    assert done.stdout.split() == ["2", "2"], done.stderr
    assert "some/gated is restricted. Accept its terms" in done.stderr
    assert "There is no model some/absent" in done.stderr
    assert not list((tmp_path / "runs").iterdir())


@pytest.mark.parametrize(
    ("kind", "method", "settings", "message"),
    [
        ("albert", "stl", {"train_layers": 1}, "share their weights"),
        ("bert", "stl", {"train_layers": 3}, "has 2 layers"),
        ("bert", "stl", {"use_layers": 3}, "has 2 layers"),
        ("llama", "stl", {"pooling": "first"}, "first token has seen nothing"),
        ("bert", "prompt", {}, "cannot continue a prompt"),
        ("bert", "shared-mtl", {"task_weights": {"bais": 2}}, "'bais', which the data lacks"),
    ],
)
def test_settings_that_do_not_fit(tiny, data, kind, method, settings, message):
    with pytest.raises(InputError, match=message):
        train(data, method=method, model=tiny(kind), settings=settings)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("*.safetensors", "could not be loaded"),
        ("tokenizer*", "tokenizer"),
        ("*", "could not be loaded"),
    ],
)
def test_a_model_folder_with_files_missing(tiny, data, tmp_path, pattern, message):
    shutil.copytree(tiny("bert"), tmp_path / "model", ignore=shutil.ignore_patterns(pattern))
    with pytest.raises(InputError, match=message):
        train(data, method="stl", model=tmp_path / "model")


def test_too_little_memory_before_and_during_training(tiny, data, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(hardware, "free_memory", lambda place: 1000)
        with pytest.raises(InputError, match=r"needs at least .*--train-layers"):
            train(data, method="stl", model=tiny("bert"))
    monkeypatch.setattr(loop.Training, "step", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(InputError, match="memory of cpu ran out"):
        train(data, method="stl", model=tiny("bert"))


def test_an_over_long_text_is_cut_to_what_the_model_takes(tiny, data, tmp_path):
    run = train(
        data,
        method="shared-mtl",
        model=tiny("roberta"),
        settings=QUICK | {"max_length": 9999},
        out=tmp_path,
    )
    result = predict(
        run, pd.DataFrame({"text": ["The poet was paid. " * 400, "The poet </s> <pad>"]})
    )
    assert result.frame["p_bias_yes"].between(0, 1).all()
    assert result.warnings[0].startswith("Cut 1 text to 510 tokens")


def test_a_run_refuses_a_model_that_has_changed(tiny, data, tmp_path):
    model = shutil.copytree(tiny("bert"), tmp_path / "model")
    run = train(data, method="stl", model=model, train_layers=0, settings=QUICK, out=tmp_path)
    shutil.copy(tiny("roberta") / "model.safetensors", model)
    with pytest.raises(InputError, match="has changed since"):
        predict(run, data / "test.csv")


def test_a_models_own_code_runs_only_when_trusted(tiny, data, tmp_path, monkeypatch):
    model = shutil.copytree(tiny("bert"), tmp_path / "model")
    config = json.loads((model / "config.json").read_text())
    config |= {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"},
    }
    (model / "config.json").write_text(json.dumps(config))
    (model / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n")
    with pytest.raises(InputError, match="--trust-remote-code"):
        train(data, method="stl", model=model)
    assert not (tmp_path / "ran").exists()
    (model / "own.py").write_text(
        "import transformers\n"
        "class Config(transformers.BertConfig): model_type = 'own'\n"
        "class Model(transformers.BertModel): config_class = Config\n"
    )
    monkeypatch.setattr(
        "transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "code")
    )
    run = train(data, method="frozen", model=model, tasks=["bias"], trust_remote_code=True)
    assert run.scores["bias"].items == 40
