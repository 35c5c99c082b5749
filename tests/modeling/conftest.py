"""Made-up labelled data, and tiny random models of each architecture."""

import pytest

from tests.modeling.samples import labelled_rows, write_splits

_SIZES = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 512,
    "pad_token_id": 1,
    "bos_token_id": 0,
    "eos_token_id": 2,
    "initializer_range": 0.1,
}
_DECODERS = ("llama", "gemma", "mistral")
_OWN_SIZES = {
    "xlnet": {"d_model": 64, "d_inner": 128, "n_layer": 2, "n_head": 2, "d_head": 32},
    "bart": {"d_model": 64, "encoder_layers": 2, "decoder_layers": 1}
    | {f"{half}_ffn_dim": 128 for half in ("encoder", "decoder")},
}


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return write_splits(tmp_path_factory.mktemp("data") / "made-up", labelled_rows())


def _tokenizer(is_decoder):
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    splitter = pre_tokenizers.Whitespace()
    text = " ".join(labelled_rows()["Sentence"]) + " A B C Answer Sentence : no yes bias Stereotype"
    words = [
        "<s>",
        "<pad>",
        "</s>",
        "<unk>",
        *sorted({w for w, _ in splitter.pre_tokenize_str(text)}),
    ]
    words += [f"unused{number}" for number in range(20)]
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = splitter
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A" if is_decoder else "<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    # Like Llama's, a decoder's tokenizer has no padding token, and pads on the left.
    padding = {"padding_side": "left"} if is_decoder else {"pad_token": "<pad>"}
    special = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special, **padding)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Return the folder of a tiny random model of the named architecture."""
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    root = tmp_path_factory.mktemp("models")

    def build(kind):
        folder = root / kind
        if not folder.exists():
            is_decoder = kind in _DECODERS
            tokenizer = _tokenizer(is_decoder)
            if kind == "xlnet":
                tokenizer.init_kwargs["padding_side"] = tokenizer.padding_side = "left"
            extra = {"num_key_value_heads": 2, "head_dim": 32} if is_decoder else {}
            config = transformers.AutoConfig.for_model(
                kind, vocab_size=len(tokenizer), **_OWN_SIZES.get(kind, _SIZES), **extra
            )
            torch.manual_seed(0)
            model = transformers.AutoModelForCausalLM if is_decoder else transformers.AutoModel
            model.from_config(config).save_pretrained(folder)
            tokenizer.save_pretrained(folder)
        return folder

    return build
