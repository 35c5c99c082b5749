"""One backbone with named heads."""

import itertools
from collections.abc import Mapping, Sequence
from typing import cast

import torch
from torch import nn

from tercet.core.progress import tracked
from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Corpus, Marks
from tercet.modeling.interface import Answer, Job
from tercet.modeling.neural import hardware
from tercet.modeling.neural.backbone import Backbone, Encoded
from tercet.modeling.neural.tokens import sorted_batches
from tercet.modeling.settings import TuningSettings


class Head(nn.Module):
    """A softmax over the combinations of its tasks' labels, the first task's changing slowest.

    For bias and stereotype the class is 2 × bias + stereotype. A multiple-choice task has a head
    to itself, with a sigmoid for each label.
    """

    def __init__(self, tasks: Sequence[Task], width: int, *, hidden: bool, dropout: float) -> None:
        super().__init__()
        self.tasks = tuple(tasks)
        self.multiple = tasks[0].behaviour.is_set
        # One row per class, holding each task's label.
        self.classes = torch.tensor(list(itertools.product(*(range(len(t.labels)) for t in tasks))))
        self.class_weights = nn.Buffer(torch.ones(len(self.classes)), persistent=False)
        widths = [width, width // 2, width // 4] if hidden else [width]
        steps = [m for pair in itertools.pairwise(widths) for m in (nn.Linear(*pair), nn.ReLU())]
        self.layers = nn.Sequential(
            nn.Dropout(dropout), *steps, nn.Linear(widths[-1], len(self.classes))
        )

    @property
    def last(self) -> nn.Linear:
        return cast(nn.Linear, self.layers[-1])

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.layers(features)
        return logits.float()

    def targets(self, gold: Mapping[str, Marks]) -> tuple[torch.Tensor, torch.Tensor]:
        """Mark the classes that agree with each row's labels, and the rows that have any."""
        marks = [torch.tensor(gold[task.name]) for task in self.tasks]
        agreeing = [one[:, self.classes[:, number]] != 0 for number, one in enumerate(marks)]
        known = torch.stack([one[:, 0] >= 0 for one in marks]).any(dim=0)
        return torch.stack(agreeing).all(dim=0), known

    def soft_targets(self, corpus: Corpus) -> tuple[torch.Tensor, torch.Tensor]:
        """As `targets`, with each class's share of the votes, for a head that has one task."""
        known, shares = corpus.targets(self.tasks[0].name, "soft")
        shares[~known] = 1 / len(self.classes)  # any finite loss will do: it is multiplied by 0
        return torch.tensor(shares, dtype=torch.float32), torch.tensor(known)

    def balance(self, allowed: torch.Tensor) -> None:
        """Weigh each class by the inverse of its share of these training targets."""
        if self.multiple:
            held = allowed.sum(dim=0).clamp(min=1)
            self.class_weights.copy_((len(allowed) - held).clamp(min=1) / held)
        else:
            held = (allowed / allowed.sum(dim=1, keepdim=True)).sum(dim=0)
            self.class_weights.copy_(len(allowed) / (held > 0).sum() / held.clamp(min=1))

    def losses(self, logits: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
        """Return each row's cross-entropy. A partly labelled row counts all that it allows."""
        weights = self.class_weights
        if self.multiple:
            return nn.functional.binary_cross_entropy_with_logits(
                logits, allowed.float(), pos_weight=weights, reduction="none"
            ).mean(dim=1)
        if allowed.is_floating_point():  # soft labels
            return nn.functional.cross_entropy(logits, allowed, weights, reduction="none")
        losses = -logits.log_softmax(dim=1).masked_fill(~allowed, -torch.inf).logsumexp(dim=1)
        return losses * (allowed * weights).sum(dim=1) / allowed.sum(dim=1)

    def answers(self, logits: torch.Tensor) -> dict[str, Answer]:
        """Give each task its label in the likeliest class, and its marginal probabilities."""
        if self.multiple:
            task = self.tasks[0]
            return {task.name: Answer.likeliest(task, logits.double().sigmoid().numpy())}
        shares, answers = logits.double().softmax(dim=1), {}
        for number, task in enumerate(self.tasks):
            marks = torch.eye(len(task.labels), dtype=torch.int8)[self.classes[:, number]]
            marginal = (shares @ marks.double()).numpy()
            answers[task.name] = Answer(marginal, marks[shares.argmax(dim=1)].numpy())
        return answers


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
