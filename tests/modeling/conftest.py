"""Made-up labelled data, and tiny random models of each architecture."""

import string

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
_DECODERS = ("llama", "gemma", "mistral", "gemma3", "qwen3_5", "lfm2", "mamba")
_DECODER = _SIZES | {"num_key_value_heads": 2, "head_dim": 32}
_LINEAR_ATTENTION = {
    "layer_types": ["linear_attention", "full_attention"],
    **{f"linear_{part}_head_dim": 16 for part in ("key", "value")},
    **{f"linear_num_{part}_heads": 2 for part in ("key", "value")},
}
_EYES = {"hidden_size": 32, "intermediate_size": 32}
_OWN_SIZES = {
    "xlnet": {"d_model": 64, "d_inner": 128, "n_layer": 2, "n_head": 2, "d_head": 32},
    "bart": {"d_model": 64, "encoder_layers": 2, "decoder_layers": 1}
    | {f"{half}_ffn_dim": 128 for half in ("encoder", "decoder")},
    "deberta-v2": _SIZES | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
    "lfm2": _DECODER | {"layer_types": ["conv", "full_attention"]},
    "qwen3_5": _DECODER | _LINEAR_ATTENTION,
}
# These read images too, and keep the sizes of their language model in a config of its own.
_VISION = {
    "gemma3": _EYES | {"num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 32},
    "qwen3_5": _EYES | {"depth": 2, "num_heads": 2, "out_hidden_size": 64},
}


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return write_splits(tmp_path_factory.mktemp("data") / "made-up", labelled_rows())


def _tokenizer(is_decoder, more):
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
    words += [token for token in more if token not in words]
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
            # Qwen's tokenizer is always loaded as one of byte pairs, with its own end of text.
            more = [*string.ascii_letters, "<|endoftext|>"] * (kind == "qwen3_5")
            tokenizer = _tokenizer(is_decoder, more)
            if kind == "xlnet":
                tokenizer.init_kwargs["padding_side"] = tokenizer.padding_side = "left"
            sizes = _OWN_SIZES.get(kind, _DECODER if is_decoder else _SIZES)
            sizes = sizes | {"vocab_size": len(tokenizer)}
            model = transformers.AutoModelForCausalLM if is_decoder else transformers.AutoModel
            if kind in _VISION:
                sizes = {"text_config": sizes, "vision_config": _VISION[kind]}
                model = transformers.AutoModelForImageTextToText
            config = transformers.AutoConfig.for_model(kind, **sizes)
            torch.manual_seed(0)
            model.from_config(config).save_pretrained(folder)
            tokenizer.save_pretrained(folder)
        return folder

    return build
