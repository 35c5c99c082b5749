"""Keeps what frozen layers give for each text, in memory and optionally on disk."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from tercet.core.files import replacing
from tercet.core.progress import tracked
from tercet.core.text import digest
from tercet.modeling.neural.tokens import sorted_batches

Compute = Callable[[Sequence[torch.Tensor]], Sequence[torch.Tensor]]

_SHARD = 512  # texts; the most work that a killed run loses
_BATCH = 64


class StateCache:
    """Maps token ids to a tensor. `identity` is all else that the tensor depends on."""

    def __init__(self, compute: Compute, root: Path | None, identity: Sequence[object]) -> None:
        self._compute = compute
        self._folder = root / digest(json.dumps(identity)) if root else None
        self._held: dict[str, torch.Tensor] = {}

    def get(self, sequences: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        keys = [digest(str(sequence.tolist()), 24) for sequence in sequences]
        self._read(set(keys) - self._held.keys())
        missing = {
            key: one for key, one in zip(keys, sequences, strict=True) if key not in self._held
        }
        names, todo = list(missing), list(missing.values())
        fresh: dict[str, torch.Tensor] = {}
        for rows in tracked(sorted_batches([len(one) for one in todo], _BATCH), "Frozen layers"):
            states = self._compute([todo[row] for row in rows])
            fresh |= {names[row]: s.cpu().clone() for row, s in zip(rows, states, strict=True)}
            if len(fresh) >= _SHARD:
                self._keep(fresh)
                fresh = {}
        self._keep(fresh)
        return [self._held[key] for key in keys]

    def _keep(self, fresh: dict[str, torch.Tensor]) -> None:
        self._held |= fresh
        if self._folder and fresh:
            with replacing(self._folder / f"{digest(''.join(fresh))}.safetensors") as scratch:
                save_file(fresh, scratch)

    def _read(self, wanted: set[str]) -> None:
        for shard in sorted(self._folder.glob("[!.]*")) if self._folder and wanted else ():
            # What a damaged shard held is computed again.
            with suppress(SafetensorError), safe_open(shard, "pt") as held:
                self._held |= {key: held.get_tensor(key) for key in wanted & set(held.keys())}
