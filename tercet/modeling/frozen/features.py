"""A frozen model's vector for each text, cached by model, revision, pooling and text."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from tercet.core.errors import InputError, counted
from tercet.core.files import replacing
from tercet.core.progress import tracked
from tercet.core.text import digest
from tercet.modeling.corpus import Input
from tercet.modeling.interface import Job
from tercet.modeling.neural import hardware
from tercet.modeling.neural.backbone import checked_pooling, pool
from tercet.modeling.neural.pretrained import Pretrained, load_pretrained, model_revision
from tercet.modeling.neural.tokens import model_inputs, named, padded, sorted_batches, tokens_within
from tercet.modeling.settings import FrozenSettings

SHARD = 2048  # texts; the most work that a killed run loses
_BATCH = 64


class Features:
    """The model is loaded only when a text is not in the cache."""

    def __init__(self, job: Job[FrozenSettings]) -> None:
        self._job, settings, cache = job, job.settings, job.cache
        self.revision = model_revision(job)
        self.identity = [
            settings.model,
            self.revision,
            settings.pooling,
            settings.max_length,
            hardware.computes_in_bf16(settings.precision, training=False),
        ]
        self._folder = cache / f"features-{digest(json.dumps(self.identity))}" if cache else None
        self._held: dict[str, tuple[torch.Tensor, int]] = {}  # a shard's matrix, and a row of it
        self._cut: set[str] = set()
        self._read: set[Path] = set()

    def of(self, texts: Sequence[Input]) -> torch.Tensor:
        """Return a matrix with a row for each text, of which there is at least one."""
        # A pair is joined by half a character, which no text that was read holds.
        whole = [one if isinstance(one, str) else "\ud800".join(one) for one in texts]
        keys = [digest(text, 24) for text in whole]
        lengths = dict(zip(keys, map(len, whole), strict=True))
        self._read_shards(set(keys) - self._held.keys())
        missing = {
            key: text for key, text in zip(keys, texts, strict=True) if key not in self._held
        }
        # Texts of like length share a shard, so that its batches pad little.
        todo = sorted(missing, key=lambda key: -lengths[key])
        for start in tracked(range(0, len(todo), SHARD), "Features"):
            self._compute({key: missing[key] for key in todo[start : start + SHARD]})
        if cut := [text for key, text in zip(keys, texts, strict=True) if key in self._cut]:
            self._job.warnings.append(
                f"Cut {counted(len(cut), 'text')} to at most {self._job.settings.max_length:,} "
                f"tokens, such as {named(cut[0])}. Raise max_length to keep more."
            )
        return torch.stack([matrix[row] for matrix, row in map(self._held.__getitem__, keys)])

    @cached_property
    def _pretrained(self) -> Pretrained:
        pretrained = load_pretrained(self._job, frozen=True, encoder_half=True)
        checked_pooling(self._job.settings.pooling, pretrained)
        pretrained.model.eval()
        return pretrained

    @torch.no_grad()
    def _compute(self, texts: dict[str, Input]) -> None:
        pretrained, settings, keys = self._pretrained, self._job.settings, list(texts)
        limit = min(settings.max_length, pretrained.most_tokens)
        sequences, over = tokens_within(pretrained, list(texts.values()), limit)
        batches, parts = sorted_batches([len(one) for one in sequences], _BATCH), []
        for rows in tracked(batches, "Frozen model"):
            # Always on the right, even for XLNet: under a mask the side changes nothing.
            batch = padded([sequences[row] for row in rows], pretrained.pad_id)
            ids, mask = (part.to(hardware.device()) for part in batch)
            number_format = hardware.number_format(settings.precision, training=False)
            with hardware.explaining_memory(), number_format:
                states = pretrained.model(**model_inputs(pretrained, ids, mask))[0]
            parts.append(pool(states, mask, settings.pooling).cpu())
        matrix = torch.cat(parts)
        if not matrix.isfinite().all():
            raise InputError(
                f"{settings.model} gives features that are not finite.", "Use another."
            )
        about = {
            "keys": " ".join(keys[row] for rows in batches for row in rows),
            "cut": " ".join(keys[row] for row in over),
        }
        self._hold(matrix, about)
        if self._folder:
            with replacing(self._folder / f"{digest(about['keys'])}.safetensors") as scratch:
                save_file({"features": matrix}, scratch, about)

    def _hold(self, matrix: torch.Tensor, about: dict[str, str]) -> None:
        self._held = {
            key: (matrix, row) for row, key in enumerate(about["keys"].split())
        } | self._held
        self._cut.update(about["cut"].split())

    def _read_shards(self, wanted: set[str]) -> None:
        shards = set(self._folder.glob("[!.]*")) if self._folder and wanted else set()
        for shard in sorted(shards - self._read):
            # What a damaged shard held is computed again.
            with suppress(SafetensorError), safe_open(shard, "pt") as saved:
                about = saved.metadata()
                if not wanted.isdisjoint(about["keys"].split()):
                    self._hold(saved.get_tensor("features"), about)
                    self._read.add(shard)
