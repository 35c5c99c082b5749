"""Features of each architecture, and their cache."""

import shutil

import pytest

pytest.importorskip("torch")

import torch
import transformers

from tercet.core.errors import InputError
from tercet.modeling.frozen import features as features_module
from tercet.modeling.frozen.features import Features
from tercet.modeling.interface import Job
from tercet.modeling.settings import FrozenSettings
from tests.modeling.samples import labelled_rows

pytestmark = pytest.mark.slow

TEXTS = labelled_rows(20)["Sentence"].tolist()


def features_of(model, cache=None, **settings):
    return Features(Job("frozen", FrozenSettings(model=str(model), **settings), cache=cache))


@pytest.fixture
def computed(monkeypatch):
    """The texts that reach the model."""
    seen, tokenise = [], features_module.tokens_within

    def spy(pretrained, texts, limit):
        seen.extend(texts)
        return tokenise(pretrained, texts, limit)

    monkeypatch.setattr(features_module, "tokens_within", spy)
    return seen


@pytest.mark.parametrize("kind", ["bert", "roberta", "bart", "xlnet"])
def test_features_are_the_masked_mean_whichever_side_the_tokenizer_pads(tiny, kind):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny(kind))
    model = transformers.AutoModel.from_pretrained(tiny(kind)).eval()
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt", return_token_type_ids=False)
    assert (batch["attention_mask"][:, 0] == 0).any() == (kind == "xlnet")
    output, mask = model(**batch), batch["attention_mask"][:, :, None]
    states = output.encoder_last_hidden_state if kind == "bart" else output.last_hidden_state
    expected = (states * mask).sum(dim=1) / mask.sum(dim=1)

    torch.testing.assert_close(features_of(tiny(kind)).of(TEXTS), expected, atol=1e-4, rtol=0)
    alone = features_of(tiny(kind)).of([min(TEXTS, key=len)])[0]
    torch.testing.assert_close(alone, expected[TEXTS.index(min(TEXTS, key=len))], atol=1e-4, rtol=0)


def test_the_cache_is_by_model_revision_pooling_and_text(tiny, tmp_path, computed):
    model, cache = shutil.copytree(tiny("bert"), tmp_path / "model"), tmp_path / "cache"
    first = features_of(model, cache).of(TEXTS[:10])
    again = features_of(model, cache).of(TEXTS[:11][::-1])
    assert sorted(computed) == sorted(TEXTS[:11])
    assert torch.equal(again[1:].flip(0), first)

    assert not torch.allclose(features_of(model, cache, pooling="max").of(TEXTS[:10]), first)
    changed = transformers.AutoModel.from_pretrained(model)
    torch.nn.init.normal_(changed.embeddings.word_embeddings.weight)
    changed.save_pretrained(model)
    assert not torch.allclose(features_of(model, cache).of(TEXTS[:10]), first)


def test_a_stopped_or_damaged_cache_loses_only_one_shard(tiny, tmp_path, computed, monkeypatch):
    monkeypatch.setattr(features_module, "SHARD", 5)
    compute = Features._compute

    def stop_at_the_third(self, texts):
        if len(computed) == 10:
            raise KeyboardInterrupt
        compute(self, texts)

    with monkeypatch.context() as patch:
        patch.setattr(Features, "_compute", stop_at_the_third)
        with pytest.raises(KeyboardInterrupt):
            features_of(tiny("bert"), tmp_path).of(TEXTS)
    whole = features_of(tiny("bert"), tmp_path).of(TEXTS)
    assert len(computed) == 20

    next(tmp_path.glob("*/*.safetensors")).write_bytes(b"cut")
    assert torch.equal(features_of(tiny("bert"), tmp_path).of(TEXTS), whole)
    assert len(computed) == 25


def test_a_cut_text_is_reported_from_the_cache_too(tiny, tmp_path):
    for _ in range(2):
        job = Job("frozen", FrozenSettings(model=str(tiny("xlnet")), max_length=8), cache=tmp_path)
        Features(job).of(["The baker", TEXTS[0]])
        assert [warning[:31] for warning in job.warnings] == ["Cut 1 text to at most 8 tokens,"]


def test_a_decoder_cannot_be_pooled_by_its_first_token(tiny):
    with pytest.raises(InputError, match="first token"):
        features_of(tiny("llama"), pooling="first").of(TEXTS)
