"""Every architecture of the paper, as a tiny random model, with and without adapters."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("torch")
pytest.importorskip("peft")

import torch

from tercet.modeling.data.loading import load_corpus
from tercet.modeling.interface import Job
from tercet.modeling.neural.loop import Training
from tercet.modeling.neural.network import Network
from tercet.modeling.settings import TuningSettings
from tercet.modeling.training import train

pytestmark = pytest.mark.slow

CASES = [
    ("bert", {}),
    ("bert", {"adapter": "lora"}),
    ("roberta", {}),
    ("roberta", {"train_layers": 1}),
    ("albert", {}),
    ("albert", {"train_layers": 0}),
    ("xlnet", {"train_layers": 1}),
    ("gemma3", {"adapter": "lora"}),
    ("llama", {"adapter": "qlora"}),
    ("llama", {"adapter": "qlora", "train_layers": 1, "pooling": "last"}),
    ("gemma", {"adapter": "qlora", "pooling": "max"}),
    ("gemma", {"gradient_checkpointing": True}),
    ("mistral", {"adapter": "qlora", "head": "mlp"}),
    ("mistral", {"adapter": "lora", "pooling": "last"}),
]
QUICK = {"epochs": 2, "learning_rate": 3e-3, "max_train": 48}


def network_for(model, data, **settings):
    corpus = load_corpus(data).only(["bias", "stereotype"]).split("train", "validation")
    job = Job("shared-mtl", TuningSettings(model=str(model), **settings))
    return Network(job, [[task] for task in corpus.tasks.values()]), corpus.sample("train", 48, 0)


@pytest.mark.parametrize(("kind", "settings"), CASES, ids=str)
def test_training_changes_what_should_train_and_padding_changes_no_logit(
    tiny, data, kind, settings
):
    network, corpus = network_for(tiny(kind), data, **QUICK, **settings)
    before = {name: weight.detach().clone() for name, weight in network.named_parameters()}
    Training(network, corpus, 0, None).run()

    changed = {n for n, weight in network.named_parameters() if not torch.equal(weight, before[n])}
    heads = {name for name in before if name.startswith("head_modules")}
    lower = {name for name in before if ".layer.0." in name or ".layers.0." in name}
    assert heads <= changed
    if "adapter" in settings:
        assert changed - heads == {name for name in before if "lora_" in name}
        assert len(changed - heads) == 4 * 2 * settings.get("train_layers", 2)  # q, k, v, o
    elif settings.get("train_layers") == 0:
        assert changed == heads
    else:
        assert len(changed - heads) > 10
    if "train_layers" in settings:
        assert not changed & lower

    texts = ["The poet", *corpus.texts[:5], " ".join(corpus.texts[:4])]
    for cached in (True, False):
        batched = torch.cat(network.logits(network.backbone.encode(texts, cached=cached)), dim=1)
        alone = [network.logits(network.backbone.encode([t], cached=False)) for t in texts]
        assert batched.std(dim=0).min() > 1e-3
        torch.testing.assert_close(
            batched, torch.cat([torch.cat(one, dim=1) for one in alone]), atol=1e-4, rtol=0
        )


def test_qlora_is_nf4_with_the_papers_adapter_and_still_trains_after_an_evaluation(tiny, data):
    network, corpus = network_for(tiny("llama"), data, adapter="qlora")
    projection = network.backbone.model.layers[0].self_attn.q_proj
    weight = projection.base_layer.weight
    assert (weight.dtype, weight.numel()) == (torch.uint8, 64 * 64 // 2)
    assert (weight.quant_state.quant_type, weight.quant_state.nested) == ("nf4", True)
    assert (projection.r["default"], projection.lora_alpha["default"]) == (16, 8)
    assert projection.lora_dropout["default"].p == 0.01

    encoded = network.backbone.encode(corpus.texts[:4])

    def gradient():
        network.eval().zero_grad()
        network(encoded)[0].sum().backward()
        return projection.lora_B["default"].weight.grad.clone()

    first = gradient()
    network.logits(encoded)
    assert first.abs().sum() > 0
    torch.testing.assert_close(gradient(), first)


RELOAD = """
import json, sys
from tercet.modeling.prediction import predict
for folder in sys.argv[2:]:
    print(json.dumps(predict(folder, sys.argv[1]).frame.to_dict("list")))
"""


def test_every_run_predicts_the_same_in_a_new_process(tiny, data, tmp_path, monkeypatch):
    from tercet.modeling.methods.tuned import TunedPredictor

    items = pd.read_csv(data / "test.csv").rename(columns={"Sentence": "text"})
    in_memory, save = [], TunedPredictor.save

    def note_and_save(self, folder):
        in_memory.append(self.predict(items))
        save(self, folder)

    monkeypatch.setattr(TunedPredictor, "save", note_and_save)
    methods = ("stl", "shared-mtl", "full-mtl")
    runs = [
        train(
            data, method=methods[n % 3], model=tiny(kind), settings=QUICK | settings, out=tmp_path
        )
        for n, (kind, settings) in enumerate(CASES)
    ]
    command = [sys.executable, "-c", RELOAD, data / "test.csv", *(run.folder for run in runs)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()

    for run, answers, line in zip(runs, in_memory, lines, strict=True):
        reloaded = json.loads(line)
        assert {path.suffix for path in (run.folder / "model").iterdir()} == {".safetensors"}
        for task in ("bias", "stereotype"):
            expected = answers[task].probabilities[:, 1]
            np.testing.assert_allclose(reloaded[f"p_{task}_yes"], expected, atol=1e-5)
            scored = run.predictions.query("split == 'test' and task == @task")
            assert reloaded[task] == scored["predicted"].tolist()


def test_a_real_pretrained_model_clearly_beats_the_majority(real_data):
    from huggingface_hub import hf_hub_download

    model = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        hf_hub_download(model, "model.safetensors")
    except OSError:
        pytest.skip(f"{model} cannot be downloaded")
    settings = {"max_train": 600, "max_validation": 200, "epochs": 2, "learning_rate": 3e-4}
    run = train(
        real_data / "stereobias",
        method="shared-mtl",
        model=model,
        train_layers=1,
        settings=settings,
        test=False,
    )
    stereotype, bias = run.validation["stereotype"], run.validation["bias"]
    assert stereotype.ci[0] > stereotype.majority_f1 + 0.3
    assert bias.ci[0] > bias.majority_f1 + 0.1
    assert len(run.revision) == 40
