"""Tokenises once, and batches texts of like length so that little padding is computed."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from tercet.core.errors import counted
from tercet.core.text import item_id
from tercet.modeling.neural.pretrained import Pretrained

Rows = NDArray[np.intp]

_POOL = 50  # batches sorted together; a larger pool pads less and mixes less
_TOKENS_AT_ONCE = 2048


def tokenise(
    pretrained: Pretrained, texts: Sequence[str], max_length: int, warnings: list[str]
) -> list[torch.Tensor]:
    """Return each text's token ids. A text that is too long is cut, with a warning."""
    limit = min(max_length, pretrained.most_tokens)
    ids, over = tokens_within(pretrained, texts, limit)
    if over:
        mend = "Raise max_length to keep more." if limit < pretrained.most_tokens else ""
        warnings.append(
            f"Cut {counted(len(over), 'text')} to {limit:,} tokens, such as "
            f"item {item_id(texts[over[0]])}. {mend or 'The model takes no more.'}"
        )
    return ids


def tokens_within(
    pretrained: Pretrained, texts: Sequence[str], limit: int
) -> tuple[list[torch.Tensor], list[int]]:
    """Return each text's token ids, and the positions of the texts that were cut."""
    tokenizer = pretrained.tokenizer
    tokenizer.truncation_side = "right"
    # Text stays text: "</s>" in an item is not the special token.
    options = {"truncation": True, "split_special_tokens": True, "verbose": False}
    ids = tokenizer(list(texts), max_length=limit + 1, **options)["input_ids"] if texts else []
    over = [position for position, one in enumerate(ids) if len(one) > limit]
    for position in over:
        ids[position] = tokenizer(texts[position], max_length=limit, **options)["input_ids"]
    return [torch.tensor(one or [pretrained.pad_id]) for one in ids], over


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
