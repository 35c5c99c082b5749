"""How likely a language model finds each of some answers after a prompt."""

import copy
import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from tercet.core.errors import InputError
from tercet.core.progress import tracked
from tercet.modeling.neural import hardware
from tercet.modeling.neural.pretrained import Pretrained
from tercet.modeling.neural.tokens import padded, sorted_batches
from tercet.modeling.settings import PromptSettings

Ids = tuple[int, ...]


def _shared_length(sequences: Sequence[Ids]) -> int:
    pairs = enumerate(zip(min(sequences), max(sequences), strict=False))
    return next((at for at, (one, other) in pairs if one != other), len(min(sequences)))


@torch.no_grad()
def log_likelihoods(
    pretrained: Pretrained, prompts: Sequence[str], answers: Sequence[str], settings: PromptSettings
) -> NDArray[np.float64]:
    """Return the log-likelihood of each answer, in shape (prompts, answers).

    What all prompts open with is computed once, and answers of one token share one pass.
    """
    whole = [prompt + answer for prompt in prompts for answer in answers]
    tokens = pretrained.tokenizer(whole, split_special_tokens=True, verbose=False)["input_ids"]
    if (longest := max(map(len, tokens))) > pretrained.most_tokens:
        raise InputError(
            f"A prompt has {longest:,} tokens, and the model takes {pretrained.most_tokens:,}.",
            "Use fewer shots, or lower max_length.",
        )
    # For each input, the results that it yields: their place, and the tokens to score.
    wanted: dict[Ids, list[tuple[int, Ids]]] = {}
    starts = []
    for first in range(0, len(tokens), len(answers)):
        rivals = [tuple(one) for one in tokens[first : first + len(answers)]]
        starts.append(start := _shared_length(rivals))
        for number, ids in enumerate(rivals):
            wanted.setdefault(ids[:-1], []).append((first + number, ids[start:]))
    inputs = list(wanted)
    opening = min(_shared_length(inputs), min(starts) - 1)
    results = np.zeros(len(tokens))
    with hardware.number_format(settings.precision, training=False):
        memory = _remember(pretrained, inputs[0][:opening]) if opening else None
        opening = 0 if memory is None else opening
        batches = sorted_batches([len(ids) - opening for ids in inputs], settings.batch_size)
        for rows in tracked(batches, "Prompting"):
            batch = [inputs[row] for row in rows]
            earliest = min(len(ids) - len(scored) for ids in batch for _, scored in wanted[ids])
            logits = _logits_from(earliest, pretrained, batch, memory, opening)
            for ids, row in zip(batch, logits, strict=True):
                for place, scored in wanted[ids]:
                    end = len(ids) - earliest
                    steps = row[end - len(scored) : end].float().log_softmax(dim=-1)
                    results[place] = steps[range(len(scored)), scored].sum().item()
    return results.reshape(len(prompts), len(answers))


def _remember(pretrained: Pretrained, opening: Ids) -> Any:
    """Return the keys and values of the opening, or None for a model with other kinds of state.

    Those of Mamba, LFM2 and Qwen3.5 cannot be repeated for a batch, so they read whole prompts.
    """
    ids = torch.tensor([opening], device=hardware.device())
    output = pretrained.model(input_ids=ids, use_cache=True, logits_to_keep=1)
    memory = output.get("cache" if "cache" in output else "past_key_values")
    kinds = set(map(type, getattr(memory, "layers", [None])))
    return memory if kinds <= {DynamicLayer, DynamicSlidingWindowLayer} else None


def _memory_argument(model: Any) -> str:
    """transformers is renaming it."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"


def _logits_from(
    position: int, pretrained: Pretrained, batch: Sequence[Ids], memory: Any, opening: int
) -> torch.Tensor:
    """Return the logits at this position of the batch and at every later one."""
    ids, mask = (t.to(hardware.device()) for t in padded([torch.tensor(one) for one in batch]))
    if memory is not None:
        memory = copy.deepcopy(memory)  # a forward pass adds to it
        memory.batch_repeat_interleave(len(batch))
    kept = ids.shape[1] - position
    logits: torch.Tensor = pretrained.model(
        input_ids=ids[:, opening:],
        attention_mask=mask,
        use_cache=memory is not None,
        logits_to_keep=kept,
        **{_memory_argument(pretrained.model): memory},
    ).logits
    return logits[:, -kept:]
