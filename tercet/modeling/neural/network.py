"""One backbone with named heads."""

from collections.abc import Mapping, Sequence

import torch
from torch import nn

from tercet.core.label_columns import Task
from tercet.core.progress import tracked
from tercet.modeling.interface import Answer, Job
from tercet.modeling.neural import hardware
from tercet.modeling.neural.backbone import Backbone, Encoded
from tercet.modeling.neural.heads import Head
from tercet.modeling.neural.tokens import sorted_batches
from tercet.modeling.settings import TuningSettings


class Network(nn.Module):
    """`layout` has the tasks of each head."""

    def __init__(self, job: Job[TuningSettings], layout: Sequence[Sequence[Task]]) -> None:
        super().__init__()
        self.settings = settings = job.settings
        self.backbone = Backbone(job)
        width, hidden = self.backbone.width, settings.head == "mlp"
        self.heads = [Head(t, width, hidden=hidden, dropout=settings.dropout) for t in layout]
        self.head_modules = nn.ModuleList(self.heads).to(hardware.device())
        # A probe standardises its features, which vary little around a large mean.
        self.centre = nn.Buffer(torch.zeros(width, device=hardware.device()))
        self.spread = nn.Buffer(torch.ones(width, device=hardware.device()))

    def forward(self, batch: Encoded) -> list[torch.Tensor]:
        features = (self.backbone(batch) - self.centre) / self.spread
        return [head(features) for head in self.heads]

    @torch.no_grad()
    def standardise(self, train: Encoded) -> None:
        self.eval()
        batches = sorted_batches(train.lengths.tolist(), 64)
        features = torch.cat([self.backbone(train.take(rows)) for rows in batches])
        self.centre.copy_(features.mean(dim=0))
        self.spread.copy_(features.std(dim=0).clamp(min=1e-6))

    @torch.no_grad()
    def logits(self, encoded: Encoded) -> list[torch.Tensor]:
        """Return each head's logits for all the texts, on the CPU."""
        self.eval()
        results = [torch.empty(len(encoded.ids), len(head.classes)) for head in self.heads]
        batches = sorted_batches(encoded.lengths.tolist(), 4 * self.settings.batch_size)
        for rows in tracked(batches, "Predicting"):
            with hardware.number_format(self.settings.precision, training=False):
                for result, logits in zip(results, self(encoded.take(rows)), strict=True):
                    result[torch.from_numpy(rows)] = logits.cpu()
        return results

    def answers(self, encoded: Encoded) -> dict[str, Answer]:
        pairs = zip(self.heads, self.logits(encoded), strict=True)
        return {name: one for head, logits in pairs for name, one in head.answers(logits).items()}

    def learnt(self) -> dict[str, torch.Tensor]:
        """Return all that training changes, by name. The rest is the pretrained model's."""
        weights = {name: p.data for name, p in self.named_parameters() if p.requires_grad}
        return {**weights, "centre": self.centre, "spread": self.spread}

    def snapshot(self) -> dict[str, torch.Tensor]:
        return {name: t.to("cpu", copy=True).contiguous() for name, t in self.learnt().items()}

    def restore(self, weights: Mapping[str, torch.Tensor]) -> None:
        learnt = self.learnt()
        if {n: t.shape for n, t in learnt.items()} != {n: t.shape for n, t in weights.items()}:
            raise ValueError("the saved weights do not fit the model")
        for name, tensor in learnt.items():
            tensor.copy_(weights[name])
