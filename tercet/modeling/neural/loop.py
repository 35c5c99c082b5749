"""The training loop of STL, Shared-MTL and Full-MTL, on one device or under accelerate."""

import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import nn

from tercet.core.progress import tracked
from tercet.modeling.corpus import Corpus, inputs_of
from tercet.modeling.interface import Diverged
from tercet.modeling.neural import checkpoints, hardware
from tercet.modeling.neural.checkpoints import Position, Weights, load_checkpoint, save_checkpoint
from tercet.modeling.neural.network import Network
from tercet.modeling.neural.tokens import Rows, shuffled_batches
from tercet.modeling.scores.calibration import merit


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


_CLIP = 1.0


def _read_back(totals: torch.Tensor) -> list[list[float]]:
    """One loss that is not finite spoils the sum for good, so no step needs a check of its own."""
    if not totals.isfinite().all():
        raise Diverged("Training diverged: the loss is not finite.", "Lower --learning-rate.")
    return totals.tolist()


class Training:
    """Trains a network on a corpus that has only its tasks, and leaves it at its best epoch.

    Batches follow from the seed and the epoch, and dropout from the seed and the step, so a run
    that is resumed ends with the weights of one that was never stopped.
    """

    def __init__(
        self, network: Network, corpus: Corpus, seed: int, checkpoint: Path | None
    ) -> None:
        self.network, self.settings = network, network.settings
        self.seed, self.checkpoint = seed, checkpoint
        self.train, self.validation = corpus.split("train"), corpus.split("validation")
        self.judged = [name for name in corpus.tasks if not corpus.lone_class(name, "validation")]
        self.deciding = [n for n in self.settings.deciding_tasks(corpus) if n in self.judged]
        hardware.reuse_freed_memory()
        self.inputs = network.backbone.encode(inputs_of(self.train.rows), training=True)
        self.held_out = network.backbone.encode(inputs_of(self.validation.rows))
        self.vocabulary = Vocabulary(network.backbone.model, [*self.inputs.ids, *self.held_out.ids])
        size = sum(tensor.nbytes for tensor in network.learnt().values())
        hardware.require_memory(4 * size, "Training")  # gradients, two moments and the best copy
        soft, device = self.settings.labels == "soft", hardware.device()
        targets = [
            head.soft_targets(self.train) if soft else head.targets(self.train.gold)
            for head in network.heads
        ]
        self.rows_of_heads = [np.flatnonzero(known.numpy()) for _, known in targets]
        self.targets = [(allowed.to(device), known.to(device)) for allowed, known in targets]
        self.head_weights = torch.tensor(self._head_weights(), device=device)
        if self.settings.is_probe:
            network.standardise(self.inputs)
        for head, (allowed, known) in zip(network.heads, self.targets, strict=True):
            if self.settings.balance:
                head.balance(allowed[known])
        sharing = DistributedDataParallelKwargs(
            find_unused_parameters=True, broadcast_buffers=False
        )
        self.accelerator = Accelerator(kwargs_handlers=[sharing])
        self.optimiser = self._optimiser()
        # A network on one device needs no wrapper, and a 4-bit one cannot be moved.
        several = self.accelerator.num_processes > 1
        self.model = self.accelerator.prepare_model(network, False) if several else network

    def _head_weights(self) -> list[float]:
        given = {name.lower(): weight for name, weight in self.settings.task_weights.items()}
        weights = [given.get(head.tasks[0].name, 1.0) for head in self.network.heads]
        return [weight / sum(weights) for weight in weights]

    def _optimiser(self) -> torch.optim.Optimizer:
        groups = []
        parts = (self.network.backbone, self.network.head_modules)
        for part, rate in zip(parts, self.settings.rates, strict=True):
            trained = [weight for weight in part.parameters() if weight.requires_grad]
            for decays in (True, False):  # biases and norms do not decay
                weights = [weight for weight in trained if (weight.ndim > 1) == decays]
                decay = self.settings.weight_decay * decays
                groups.append({"params": weights, "peak": rate, "weight_decay": decay})
        fused = hardware.device().type in ("cpu", "cuda")
        return torch.optim.AdamW([group for group in groups if group["params"]], fused=fused)

    def batches(self, epoch: int) -> list[tuple[Rows, int | None]]:
        """Return this process's batches, each with its one head, or None for all heads."""
        random = np.random.default_rng([self.seed, epoch])
        pools: dict[int | None, Rows] = {None: np.unique(np.concatenate(self.rows_of_heads))}
        if self.settings.batches == "single-task":
            pools = dict(enumerate(self.rows_of_heads))
        lengths = self.inputs.lengths
        if self.settings.is_probe:
            lengths = np.zeros_like(lengths)  # its features have no padding to save
        batches = [
            (batch, head)
            for head, rows in pools.items()
            for batch in shuffled_batches(rows, lengths, self.settings.batch_size, random)
        ]
        processes = self.accelerator.num_processes
        # Every process takes as many steps, so a few batches may come twice.
        order = np.resize(
            random.permutation(len(batches)), len(batches) + -len(batches) % processes
        )
        return [batches[number] for number in order[self.accelerator.process_index :: processes]]

    def run(self) -> Position:
        best: Weights = {}
        position = Position()
        if self.checkpoint and self.checkpoint.exists():
            best, position = load_checkpoint(self.checkpoint, self.network, self.optimiser)
        earlier, started = position.seconds, time.monotonic()
        saved_at, epochs, per_epoch = started, self.settings.passes, len(self.batches(0))
        totals = self.head_weights.new_zeros(len(self.targets), 2)
        if position.losses:
            totals += totals.new_tensor(position.losses)
        for epoch in range(position.step // per_epoch, epochs):
            self.network.train()
            left = self.batches(epoch)[position.step % per_epoch :]
            for rows, head in tracked(left, f"Epoch {epoch + 1} of {epochs}"):
                totals += self.step(rows, head, position.step, epochs * per_epoch)
                position.step += 1
                ended = position.step % per_epoch == 0
                due = time.monotonic() - saved_at >= checkpoints.CHECKPOINT_SECONDS
                if ended or due:
                    position.losses = _read_back(totals)
                if ended:
                    totals.zero_()
                    if self._end_epoch(epoch + 1, position):
                        best = self.network.snapshot()
                if due and self.checkpoint and self.accelerator.is_main_process:
                    position.seconds = earlier + time.monotonic() - started
                    save_checkpoint(self.checkpoint, self.network, self.optimiser, best, position)
                saved_at = time.monotonic() if due else saved_at
        self.network.restore(best)
        self.vocabulary.widen()
        position.seconds = earlier
        return position

    def step(self, rows: Rows, only: int | None, number: int, steps: int) -> torch.Tensor:
        """Learn from one batch, and return each head's summed loss and its count of rows.

        No loss or count is read back from the device, and no shape depends on a value there: a row
        with no label for a head has its loss multiplied by 0.
        """
        torch.manual_seed(hash((self.seed, number, self.accelerator.process_index)) % 2**63)
        warm = math.ceil(self.settings.warmup * steps)
        share = (number + 1) / warm if number < warm else (steps - number) / (steps - warm)
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak"] * share
        with hardware.number_format(self.settings.precision, training=True):
            outputs = self.model(self.inputs.take(rows))
        at, sums, counts = torch.from_numpy(rows).to(hardware.device()), [], []
        for place, (head, logits) in enumerate(zip(self.network.heads, outputs, strict=True)):
            allowed, known = (part[at] for part in self.targets[place])
            counting = known.float() * (only in (None, place))
            sums.append((head.losses(logits, allowed) * counting).sum())
            counts.append(counting.sum())
        summed = torch.stack(sums)
        loss = summed @ self.head_weights / self.settings.batch_size
        self.accelerator.backward(loss)
        weights = [weight for group in self.optimiser.param_groups for weight in group["params"]]
        torch.nn.utils.clip_grad_norm_(weights, _CLIP, foreach=True)
        self.optimiser.step()
        self.optimiser.zero_grad()
        return torch.stack([summed.detach(), torch.stack(counts)], dim=1)

    def _end_epoch(self, epoch: int, position: Position) -> bool:
        """Note the epoch's figures, and say whether it is the best so far."""
        answers, measure = self.network.answers(self.held_out), self.settings.measure
        scores = {n: merit(self.validation, n, answers[n], "macro-f1") for n in self.judged}
        merits = [merit(self.validation, n, answers[n], measure) for n in self.deciding]
        for head, (loss, count) in zip(self.network.heads, position.losses, strict=True):
            for task in head.tasks:
                point = {"loss": loss / max(count, 1), "validation_f1": scores.get(task.name)}
                position.curve.append({"epoch": epoch, "task": task.name, **point})
        position.losses = []
        # With nothing to judge by, the last epoch is kept.
        score = float(np.mean(merits or [epoch]))
        if score <= position.best_score:
            return False
        position.best_epoch, position.best_score = epoch, score
        return True
