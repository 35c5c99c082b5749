"""Tokenises once, and batches texts of like length so that little padding is computed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from tercet.core.errors import counted
from tercet.core.text import item_id
from tercet.modeling.corpus import Input
from tercet.modeling.neural.pretrained import Pretrained

Rows = NDArray[np.intp]

_POOL = 50  # batches sorted together; a larger pool pads less and mixes less
_TOKENS_AT_ONCE = 2048


def tokenise(
    pretrained: Pretrained, texts: Sequence[Input], max_length: int, warnings: list[str]
) -> list[torch.Tensor]:
    """Return each text's token ids. A text that is too long is cut, with a warning."""
    limit = min(max_length, pretrained.most_tokens)
    ids, over = tokens_within(pretrained, texts, limit)
    if over:
        mend = "Raise max_length to keep more." if limit < pretrained.most_tokens else ""
        warnings.append(
            f"Cut {counted(len(over), 'text')} to {limit:,} tokens, such as "
            f"{named(texts[over[0]])}. {mend or 'The model takes no more.'}"
        )
    return ids


def named(one: Input) -> str:
    return f"item {item_id(one)}" if isinstance(one, str) else f"{one[1][:40]!r} with its context"


def tokens_within(
    pretrained: Pretrained, texts: Sequence[Input], limit: int
) -> tuple[list[torch.Tensor], list[int]]:
    """Return the token ids of each text or pair, and the positions of those that were cut."""
    tokenizer = pretrained.tokenizer
    if tokenizer.sep_token is None:  # a decoder's would run the two together
        texts = [one if isinstance(one, str) else (f"{one[0]}\n\n", one[1]) for one in texts]
    ids = _encoded(tokenizer, list(texts), limit + 1) if texts else []
    over = [position for position, one in enumerate(ids) if len(one) > limit]
    for position in over:
        ids[position] = _cut(tokenizer, texts[position], limit)
    return [torch.tensor(one or [pretrained.pad_id]) for one in ids], over


def _encoded(
    tokenizer: Any, texts: list[Input], limit: int, part: str = "longest_first", side: str = "right"
) -> list[list[int]]:
    tokenizer.truncation_side = side
    # Text stays text: "</s>" in an item is not the special token.
    options = {"truncation": part, "split_special_tokens": True, "verbose": False}
    return list(tokenizer(texts, max_length=limit, **options)["input_ids"])


def _cut(tokenizer: Any, one: Input, limit: int) -> list[int]:
    """A context loses its start, which is furthest from the text, before the text loses any."""
    if isinstance(one, str):
        return _encoded(tokenizer, [one], limit)[0]
    if len(_encoded(tokenizer, [("", one[1])], limit)[0]) < limit:
        return _encoded(tokenizer, [one], limit, "only_first", "left")[0]
    return _encoded(tokenizer, [one[1]], limit)[0]


def model_inputs(
    pretrained: Pretrained, ids: torch.Tensor, mask: torch.Tensor
) -> dict[str, torch.Tensor]:
    """Name a batch's parts. A model such as BERT is also told where a pair's second text starts."""
    inputs, tokenizer = {"input_ids": ids, "attention_mask": mask}, pretrained.tokenizer
    has_segments = getattr(pretrained.model.config, "type_vocab_size", 0) > 1
    if has_segments and "token_type_ids" in tokenizer.model_input_names and tokenizer.sep_token:
        ends = (ids == tokenizer.sep_token_id).long()
        inputs["token_type_ids"] = (ends.cumsum(dim=1) > ends).long() * mask
    return inputs


def padded(sequences: Sequence[torch.Tensor], value: int = 0) -> tuple[torch.Tensor, torch.Tensor]:
    """Pad on the right, and return the batch with the mask of its real tokens."""
    lengths = torch.tensor([len(sequence) for sequence in sequences])
    batch = pad_sequence(list(sequences), batch_first=True, padding_value=value)
    return batch, (torch.arange(batch.shape[1]) < lengths[:, None]).long()


def shuffled_batches(
    rows: Rows, lengths: Rows, size: int, random: np.random.Generator
) -> list[Rows]:
    """Cut the rows into batches of like length. The caller shuffles their order."""
    rows = random.permutation(rows)
    pools = np.split(rows, range(size * _POOL, len(rows), size * _POOL))
    ordered = np.concatenate([pool[np.argsort(lengths[pool], kind="stable")] for pool in pools])
    return [ordered[start : start + size] for start in range(0, len(rows), size)]


def sorted_batches(lengths: Sequence[int], most_rows: int) -> list[Rows]:
    """Batch every row for prediction, longest first, so that a lack of memory shows at once."""
    order = np.argsort(-np.asarray(lengths), kind="stable")
    batches, start = [], 0
    while start < len(order):
        size = min(most_rows, max(1, _TOKENS_AT_ONCE // lengths[order[start]]))
        batches.append(order[start : start + size])
        start += size
    return batches
