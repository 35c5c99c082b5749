"""Trains only the embeddings of tokens that occur."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn


class Vocabulary:
    """Narrows a model's embedding table to the tokens of some texts, until `widen` is called.

    The other rows would get no gradient, yet in a small model they are half of the weights that
    each step clears, clips and updates. A table that is not trained is left alone.
    """

    def __init__(self, model: Any, sequences: Sequence[torch.Tensor]) -> None:
        self._table = table = model.get_input_embeddings()
        self._whole, self._padding = table.weight, table.padding_idx
        if not self._whole.requires_grad:
            return
        padding = torch.tensor([self._padding or 0])
        self._rows = torch.unique(torch.cat([*sequences, padding])).to(self._whole.device)
        # Any other id can only be padding, which is masked, so any row will do for it.
        places = self._rows.new_zeros(len(self._whole))
        places[self._rows] = torch.arange(len(self._rows), device=places.device)
        table.weight = nn.Parameter(self._whole.data[self._rows])
        table.padding_idx = None if self._padding is None else int(places[self._padding])
        self._hook = table.register_forward_pre_hook(lambda module, ids: (places[ids[0]],))

    def widen(self) -> None:
        """Write the trained rows back into the whole table."""
        if self._table.weight is not self._whole:
            self._whole.data[self._rows] = self._table.weight.data
            self._table.weight, self._table.padding_idx = self._whole, self._padding
            self._hook.remove()
