"""Each architecture that a shipped file names, and today's decoders, in each number format."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

from tercet.modeling.neural import hardware
from tercet.modeling.training import train

pytestmark = pytest.mark.slow

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
SHIPPED = {
    "FacebookAI/roberta-base": "roberta",
    "FacebookAI/roberta-large": "roberta",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "llama",
    "albert/albert-xxlarge-v2": "albert",
    "facebook/bart-large": "bart",
    "google-bert/bert-base-uncased": "bert",
    "google-bert/bert-large-uncased": "bert",
    "google/gemma-7b": "gemma",
    "meta-llama/Llama-3.1-8B": "llama",
    "meta-llama/Meta-Llama-3-8B": "llama",
    "mistralai/Mistral-7B-v0.3": "mistral",
    "sentence-transformers/all-MiniLM-L6-v2": "bert",
    "xlnet/xlnet-large-cased": "xlnet",
}
DECODERS = ["llama", "gemma", "mistral", "gemma3", "qwen3_5", "lfm2", "mamba"]
TUNED = ["bert", "roberta", "albert", "xlnet", "deberta-v2", *DECODERS]
USES = [
    *((kind, "stl", {}) for kind in TUNED),
    *((kind, "stl", {"train_layers": 1}) for kind in TUNED if kind != "albert"),
    *((kind, "stl", {"adapter": "qlora"}) for kind in TUNED if kind not in ("xlnet", "mamba")),
    *((kind, "frozen", {}) for kind in [*TUNED, "bart"]),
    *((kind, "prompt", {}) for kind in DECODERS),
    *((kind, "prompt", {"four_bit": True}) for kind in DECODERS if kind != "mamba"),
]


def test_every_shipped_model_has_its_architecture_here():
    designs = [tomllib.loads(file.read_text()) for file in EXPERIMENTS.glob("*.toml")]
    parts = [one for design in designs for one in (design, *design["methods"])]
    named = {name for one in parts if isinstance(one, dict) for name in one.get("models", ())}
    assert named == set(SHIPPED)
    assert set(SHIPPED.values()) <= {kind for kind, _, _ in USES}


@pytest.mark.parametrize(
    ("kind", "method", "settings", "number_format"),
    [
        (*use, number_format)
        for use in USES
        for number_format in ("fp32", "bf16", "bf16 as on a GPU")
        if number_format != "bf16" or use[1] == "stl"  # a CPU runs frozen models in fp32
    ],
    ids=str,
)
def test_it_loads_learns_and_answers(
    tiny, data, monkeypatch, kind, method, settings, number_format
):
    if number_format.endswith("GPU"):  # there, frozen weights and predictions are in bf16 too
        monkeypatch.setattr(hardware, "computes_in_bf16", lambda *_, **__: True)
    once = {"instructions": ["Sentence"]} if method == "prompt" else {"epochs": 1}
    few = {f"max_{split}": 8 for split in ("train", "validation", "test")}
    settings = {"precision": number_format[:4], **few, **once, **settings}
    run = train(data, method=method, model=tiny(kind), tasks=["bias"], settings=settings)
    said = np.stack(run.answers["probabilities"].tolist())
    np.testing.assert_allclose(said.sum(axis=1), 1, atol=1e-5)
    assert said[:, 0].std() > 0
    assert not any("cannot be cached" in warning for warning in run.warnings)
