"""Loads a pretrained model with its own tokenizer, and explains why one cannot be had."""

import importlib
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import errors as hub
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from transformers.models.auto import modeling_auto

from tercet.core.errors import InputError, MissingExtra, ServiceError, TercetError, listing
from tercet.modeling.interface import Job, folder_revision
from tercet.modeling.neural import hardware
from tercet.modeling.settings import PretrainedSettings

_FOUR_BIT_BYTES = 0.52  # per weight, with its share of the quantisation constants


@dataclass(frozen=True)
class Pretrained:
    model: Any
    tokenizer: Any
    revision: str | None
    is_decoder: bool

    @property
    def most_tokens(self) -> int:
        config = self.model.config.get_text_config()
        positions = getattr(config, "max_position_embeddings", None) or -1
        positions = positions if positions > 0 else sys.maxsize  # XLNet gives -1 for no limit
        # RoBERTa's positions start after its padding id.
        padding = getattr(getattr(self.model, "embeddings", None), "padding_idx", None)
        offset = 0 if padding is None else padding + 1
        return int(min(self.tokenizer.model_max_length, positions - offset))

    @property
    def pad_id(self) -> int:
        ids = (self.tokenizer.pad_token_id, self.tokenizer.eos_token_id, 0)
        return int(next(number for number in ids if number is not None))


def load_pretrained(
    job: Job[PretrainedSettings],
    *,
    language_head: bool = False,
    four_bit: bool = False,
    frozen: bool = False,
    layers: int | None = None,
    encoder_half: bool = False,
) -> Pretrained:
    """Load the job's model, or its lowest `layers`. `frozen` weights are in bf16 on a GPU.

    With `encoder_half`, an encoder-decoder model is taken too, without its decoder.
    """
    name = job.settings.model
    local = Path(name).is_dir()
    source = {"trust_remote_code": job.trust_remote_code}
    half = frozen and hardware.computes_in_bf16(job.settings.precision, training=False)
    dtype = torch.bfloat16 if half else torch.float32
    kind: Any = transformers.AutoModelForCausalLM if language_head else transformers.AutoModel
    revision = model_revision(job)
    with _quietly(), _explaining(name):
        pinned: dict[str, Any] = {**source, "revision": None if local else revision}
        config = transformers.AutoConfig.from_pretrained(name, **pinned)
        halved = encoder_half and config.is_encoder_decoder
        is_decoder = not halved and _check_kind(name, config, language_head)
        if layers:
            _shorten(name, config.get_text_config(), layers)
        with torch.device("meta"):
            outline = kind.from_config(config, **source)
        hardware.require_memory(_bytes(outline, dtype, four_bit), f"The model {name}")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **pinned)
        extra = _four_bit_options(job) if four_bit else {}
        model, report = kind.from_pretrained(
            name, config=config, dtype=dtype, output_loading_info=True, **pinned, **extra
        )
    _check_whole(name, tokenizer, report["missing_keys"])
    model = model.get_encoder() if halved else model
    if not language_head:  # a model such as Gemma 3 reads images too
        model = getattr(model, "language_model", model)
    for module in model.modules():
        # bitsandbytes would repack the weights at the first evaluation, after which they no
        # longer pass gradients.
        if hasattr(module, "support_avx512bf16_for_cpu"):
            module.support_avx512bf16_for_cpu = False
        if four_bit and isinstance(module, torch.nn.Linear):
            module.register_forward_hook(_in_current_format)
    model.config.use_cache = False
    return Pretrained(
        model if four_bit else model.to(hardware.device()), tokenizer, revision, is_decoder
    )


def _in_current_format(module: object, inputs: object, output: torch.Tensor) -> torch.Tensor:
    """A 4-bit layer answers in its input's format, where DeBERTa counts on autocast's."""
    kind = output.device.type
    return output.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else output


def model_revision(job: Job[PretrainedSettings]) -> str:
    """Return the commit, so that a saved run finds the same weights when the model moves on."""
    name, wanted = job.settings.model, job.revision or job.settings.revision
    with _explaining(name):
        if Path(name).is_dir():
            return _folder_revision(name, job)
        config = hf_hub_download(name, "config.json", revision=wanted)
    return Path(config).parent.name


def _shorten(name: str, config: Any, layers: int) -> None:
    if layers > config.num_hidden_layers:
        raise InputError(f"{name} has {config.num_hidden_layers} layers.", "Lower use_layers.")
    config.num_hidden_layers = layers
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:layers]


def _folder_revision(folder: str, job: Job[PretrainedSettings]) -> str:
    revision = folder_revision(Path(folder))
    if job.revision not in (None, revision):
        raise InputError(
            "The model in this folder has changed since the run was trained on it.",
            "Put the earlier model back, or train again.",
            path=folder,
        )
    return revision


def _check_kind(name: str, config: Any, language_head: bool) -> bool:
    """Say whether the model is a decoder."""
    if config.is_encoder_decoder:
        raise InputError(
            f"{name} is an encoder-decoder model.",
            "Use an encoder such as RoBERTa, a decoder such as Llama, or --method frozen.",
        )
    causal = config.model_type in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES or any(
        kind.endswith("ForCausalLM") for kind in config.architectures or ()
    )
    looks_ahead = {*modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES, "xlnet"}
    is_decoder = causal and config.model_type not in looks_ahead
    if language_head and not is_decoder:
        raise InputError(f"{name} cannot continue a prompt.", "Use a decoder such as Llama.")
    return is_decoder


def _check_whole(name: str, tokenizer: Any, missing: list[str]) -> None:
    """transformers would make up what is missing, and the scores would look merely poor."""
    if absent := sorted(key for key in missing if "pooler" not in key):
        raise InputError(f"{name} lacks the weights {listing(absent, 3)}.", "Download it again.")
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{name} has no tokenizer.", "Save its tokenizer in the same folder.")


def _bytes(outline: torch.nn.Module, dtype: torch.dtype, four_bit: bool) -> float:
    weights = sum(parameter.numel() for parameter in outline.parameters())
    linear = (m for m in outline.modules() if four_bit and isinstance(m, torch.nn.Linear))
    packed = sum(module.weight.numel() for module in linear)
    return (weights - packed) * dtype.itemsize + packed * _FOUR_BIT_BYTES


def import_peft() -> Any:
    """Import peft, without the kernel that bitsandbytes would fetch from the Hub and run."""
    if not find_spec("peft"):
        raise MissingExtra.named("modeling", "An adapter or a 4-bit model")
    if "bitsandbytes" not in sys.modules and find_spec("bitsandbytes"):
        modules: dict[str, Any] = sys.modules
        kernels = modules.get("kernels")
        modules["kernels"] = None  # makes its import fail, and bitsandbytes uses its own
        logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
        try:
            importlib.import_module("bitsandbytes")
        finally:
            del modules["kernels"]
            modules.update({"kernels": kernels} if kernels else {})
    return importlib.import_module("peft")


def _four_bit_options(job: Job[PretrainedSettings]) -> dict[str, Any]:
    import_peft()
    if not find_spec("bitsandbytes"):
        raise InputError(
            "A 4-bit model needs bitsandbytes, which is not installed.",
            "Run `pip install bitsandbytes`. On a system that it is not built for, such as an "
            "Intel Mac, use --adapter lora and leave out four_bit.",
        )
    half = hardware.computes_in_bf16(job.settings.precision, training=False)
    settings: Any = transformers.BitsAndBytesConfig
    quantisation = settings(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=torch.bfloat16 if half else torch.float32,
    )
    return {"quantization_config": quantisation, "device_map": {"": hardware.device()}}


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide the report of unused weights, which `_check_whole` reads instead."""
    log: Any = transformers.logging
    level, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    if bars and not sys.stderr.isatty():
        log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(level)
        if bars:
            log.enable_progress_bar()


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    if not Path(name).is_dir() and (Path(name).is_absolute() or name.startswith(".")):
        raise InputError("There is no such model folder.", "Check the path.", path=name)
    try:
        with hardware.explaining_memory():
            yield
    except TercetError:
        raise
    except Exception as error:  # the Hub client and each model raise kinds of their own
        raise _load_error(name, error) from error


def _load_error(name: str, error: BaseException) -> TercetError:
    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    statuses = {getattr(getattr(cause, "response", None), "status_code", 0) for cause in causes}

    def among(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    if among(hub.GatedRepoError) or 403 in statuses:
        return InputError(
            f"Access to the model {name} is restricted.",
            f"Accept its terms at https://huggingface.co/{name}, then run `hf auth login`.",
        )
    if among(hub.RepositoryNotFoundError, hub.RevisionNotFoundError, hub.HFValidationError):
        return InputError(
            f"There is no model {name}, on the Hugging Face Hub or as a folder.",
            "Check the name and the revision. For a private model, run `hf auth login`.",
        )
    if among(hub.LocalEntryNotFoundError, hub.OfflineModeIsEnabled, ConnectionError):
        return ServiceError(
            f"The model {name} is not downloaded, and the Hugging Face Hub cannot be reached.",
            "Check the connection, or give a folder that holds the model.",
        )
    if "trust_remote_code" in str(error):
        return InputError(
            f"The model {name} comes with code of its own, which was not run.",
            "If you have read that code and trust it, add --trust-remote-code.",
        )
    problem = "its weights are damaged" if among(SafetensorError) else str(error).split("\n")[0]
    return InputError(
        f"The model {name} could not be loaded: {problem.rstrip('.')}.",
        "It needs config.json, weights and a tokenizer, as `save_pretrained` writes them.",
    )
