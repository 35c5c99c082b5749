"""A pretrained model as a function from texts to vectors, trained wholly, partly or not at all."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn
from transformers.pytorch_utils import Conv1D

from tercet.core.errors import InputError
from tercet.core.files import replacing
from tercet.core.progress import tracked
from tercet.core.text import digest
from tercet.modeling.corpus import Input
from tercet.modeling.interface import Job
from tercet.modeling.neural import hardware
from tercet.modeling.neural.pretrained import Pretrained, import_peft, load_pretrained
from tercet.modeling.neural.tokens import Rows, model_inputs, padded, sorted_batches, tokenise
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


@dataclass(frozen=True)
class Encoded:
    """Token ids, and the frozen layers' output for the same texts where it is cached."""

    ids: Sequence[torch.Tensor]
    states: Sequence[torch.Tensor] | None = None

    @property
    def lengths(self) -> Rows:
        return np.array([len(one) for one in self.ids], dtype=np.intp)

    def take(self, rows: Rows) -> "Encoded":
        states = self.states and [self.states[row] for row in rows]
        return Encoded([self.ids[row] for row in rows], states)


class _Reached(Exception):
    """Ends a forward pass at the first layer that trains."""


def checked_pooling(wanted: str | None, pretrained: Pretrained) -> str:
    if wanted == "first" and pretrained.is_decoder:
        raise InputError(
            "A decoder's first token has seen nothing of the text.",
            "Set pooling to mean, max or last.",
        )
    return wanted or ("mean" if pretrained.is_decoder else "first")


def pool(states: torch.Tensor, mask: torch.Tensor, how: str) -> torch.Tensor:
    """Make one vector of each text's tokens, never looking at padding."""
    states = states.float()
    if how == "first":
        return states[:, 0]
    if how == "last":
        return states[torch.arange(len(states)), mask.sum(dim=1) - 1]
    padding = mask[:, :, None] == 0
    if how == "max":
        return states.masked_fill(padding, -torch.inf).amax(dim=1)
    return states.masked_fill(padding, 0).sum(dim=1) / mask.sum(dim=1, keepdim=True)


class Backbone(nn.Module):
    def __init__(self, job: Job[TuningSettings]) -> None:
        super().__init__()
        settings = job.settings
        self.job = job
        self.pretrained = load_pretrained(
            job,
            four_bit=settings.adapter == "qlora",
            frozen=bool(settings.adapter) or settings.is_probe,
            layers=settings.use_layers,
        )
        self.model = self.pretrained.model
        self.pooling = checked_pooling(settings.pooling, self.pretrained)
        self.width = int(self.model.config.hidden_size)
        self._layers = _layers_of(self.model)
        self._frozen = self._count_frozen_layers()
        self._choose_weights()
        self._cacheable = settings.is_probe or (self._frozen > 0 and self._can_skip_layers())

    def _count_frozen_layers(self) -> int:
        wanted, name = self.job.settings.train_layers, self.job.settings.model
        if wanted and not self._layers:
            raise InputError(
                f"The layers of {name} share their weights, or cannot be told apart.",
                "Leave out --train-layers, or give 0.",
            )
        if wanted and wanted > len(self._layers):
            raise InputError(f"{name} has {len(self._layers)} layers.", "Lower --train-layers.")
        return len(self._layers) - wanted if wanted else 0

    def _choose_weights(self) -> None:
        settings = self.job.settings
        trained = self._layers[self._frozen :] if settings.train_layers else [self.model]
        self.model.requires_grad_(False)
        if settings.adapter:
            add_lora(self.model, trained, settings)
        elif not settings.is_probe:
            for module in trained:
                module.requires_grad_(True)
            if isinstance(unused := getattr(self.model, "pooler", None), nn.Module):
                unused.requires_grad_(False)
        if settings.gradient_checkpointing:
            if not self.model.supports_gradient_checkpointing:
                raise InputError(f"{settings.model} has no gradient checkpointing.", "Unset it.")
            newer = getattr(self.model, "activation_checkpointing_enable", None)
            (newer or self.model.gradient_checkpointing_enable)({"use_reentrant": False})

    def _cache(self, *, training: bool) -> StateCache:
        settings = self.job.settings
        identity = [
            settings.model,
            self.pretrained.revision,
            [self.pooling, settings.use_layers] if settings.is_probe else self._frozen,
            settings.adapter == "qlora",
            hardware.computes_in_bf16(settings.precision, training=training),
        ]
        return StateCache(partial(self._frozen_output, training=training), self.job.cache, identity)

    def encode(
        self, texts: Sequence[Input], *, training: bool = False, cached: bool = True
    ) -> Encoded:
        """Tokenise texts, and run them through the frozen layers if the result fits in memory."""
        settings = self.job.settings
        ids = tokenise(self.pretrained, texts, settings.max_length, self.job.warnings)
        if not (cached and self._cacheable):
            return Encoded(ids)
        size = 4 * self.width * (len(ids) if settings.is_probe else sum(map(len, ids)))
        if size > hardware.free_memory(torch.device("cpu")) / 2:
            self.job.warnings.append("The frozen layers' output is too large to cache.")
            return Encoded(ids)
        return Encoded(ids, self._cache(training=training).get(ids))

    def forward(self, batch: Encoded) -> torch.Tensor:
        if batch.states is None:
            return self._pooled(batch.ids)
        if self.job.settings.is_probe:
            return torch.stack(list(batch.states)).to(hardware.device())
        with self._skipping_frozen_layers(padded(batch.states)[0].to(hardware.device())):
            return self._pooled(batch.ids)

    def train(self, mode: bool = True) -> "Backbone":
        """Frozen layers have no dropout, so that they give what the cache holds."""
        super().train(mode)
        if self.job.settings.train_layers is not None:
            self.model.eval()
            for layer in self._layers[self._frozen :] if self.job.settings.train_layers else ():
                layer.train(mode)
        return self

    def _pooled(self, sequences: Sequence[torch.Tensor]) -> torch.Tensor:
        ids, mask = (t.to(hardware.device()) for t in padded(sequences, self.pretrained.pad_id))
        return pool(self.model(**model_inputs(self.pretrained, ids, mask))[0], mask, self.pooling)

    @torch.no_grad()
    def _frozen_output(
        self, sequences: Sequence[torch.Tensor], *, training: bool
    ) -> list[torch.Tensor]:
        self.eval()
        with hardware.number_format(self.job.settings.precision, training=training):
            if self.job.settings.is_probe:
                return list(self._pooled(sequences))
            output = self._last_frozen_output(sequences)
        states = self._turned(output if isinstance(output, torch.Tensor) else output[0])
        return [state[: len(ids)] for state, ids in zip(states, sequences, strict=True)]

    def _turned(self, states: torch.Tensor) -> torch.Tensor:
        """XLNet's layers take and give (tokens, texts, width)."""
        return states.transpose(0, 1) if self.model.config.model_type == "xlnet" else states

    def _last_frozen_output(self, sequences: Sequence[torch.Tensor]) -> Any:
        caught = []

        def catch(module: nn.Module, arguments: object, output: object) -> None:
            caught.append(output)
            raise _Reached

        with self._layers[self._frozen - 1].register_forward_hook(catch), suppress(_Reached):
            self._pooled(sequences)
        return caught[0]

    @contextmanager
    def _skipping_frozen_layers(self, states: torch.Tensor) -> Iterator[None]:
        """The model's own forward still runs, so masks and positions are made as it makes them."""
        states = self._turned(states)
        output = (states, None) if self._layers_give_tuples else states
        for layer in self._layers[: self._frozen]:
            layer.forward = lambda *arguments, **options: output
        try:
            yield
        finally:
            for layer in self._layers[: self._frozen]:
                del layer.forward

    @torch.no_grad()
    def _can_skip_layers(self) -> bool:
        """Try it: in some architectures a layer hands on more than its hidden states."""
        ids = tokenise(self.pretrained, ["A text.", "A text that is a little longer."], 16, [])
        self.eval()
        self._layers_give_tuples = isinstance(self._last_frozen_output(ids), tuple)
        with (
            suppress(TypeError, ValueError, IndexError, RuntimeError),
            hardware.number_format(self.job.settings.precision, training=False),
        ):
            states = self._frozen_output(ids, training=False)
            if torch.allclose(self(Encoded(ids, states)), self(Encoded(ids)), atol=1e-3):
                return True
        self.job.warnings.append("This model's frozen layers cannot be cached, so it is slower.")
        return False


def _layers_of(model: Any) -> list[nn.Module]:
    """Return the transformer's layers, lowest first, or none if they share their weights."""
    count = model.config.num_hidden_layers
    if model.config.model_type == "albert":
        return []
    stacks = (m for m in model.modules() if isinstance(m, nn.ModuleList) and len(m) == count)
    return list(next(stacks, []))
