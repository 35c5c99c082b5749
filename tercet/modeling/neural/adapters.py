"""Low-rank adapters on the attention projections."""

from collections.abc import Sequence

from torch import nn
from transformers.pytorch_utils import Conv1D

from tercet.core.errors import InputError
from tercet.modeling.neural.pretrained import import_peft
from tercet.modeling.settings import TuningSettings


def add_lora(model: nn.Module, within: Sequence[nn.Module], settings: TuningSettings) -> None:
    """Add adapters to the query, key, value and output projections inside some modules."""
    peft = import_peft()
    inside = {module for part in within for module in part.modules()}
    targets = {
        name: module
        for name, module in model.named_modules()
        if module in inside
        and isinstance(module, nn.Linear | Conv1D)
        and ("attn" in name or "attention" in name)
    }
    if not targets:
        raise InputError(f"{settings.model} has no attention layers to adapt.", "Use no adapter.")
    config = peft.LoraConfig(
        r=settings.lora_rank,
        lora_alpha=settings.lora_alpha,
        lora_dropout=settings.lora_dropout,
        target_modules=list(targets),
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in targets.values()),
    )
    peft.get_peft_model(model, config)  # changes the model in place, with adapters in fp32
