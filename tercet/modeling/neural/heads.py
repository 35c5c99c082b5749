"""A head predicts one task, or the joint class of several."""

import itertools
from collections.abc import Mapping, Sequence
from typing import cast

import torch
from torch import nn

from tercet.core.label_columns import Task
from tercet.modeling.corpus import Marks
from tercet.modeling.interface import Answer


class Head(nn.Module):
    """A softmax over the combinations of its tasks' labels, the first task's changing slowest.

    For bias and stereotype the class is 2 × bias + stereotype. A multiple-choice task has a head
    to itself, with a sigmoid for each label.
    """

    def __init__(self, tasks: Sequence[Task], width: int, *, hidden: bool, dropout: float) -> None:
        super().__init__()
        self.tasks = tuple(tasks)
        self.multiple = tasks[0].kind == "multiple"
        # One row per class, holding each task's label.
        self.classes = torch.tensor(list(itertools.product(*(range(len(t.labels)) for t in tasks))))
        self.class_weights = torch.ones(len(self.classes))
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

    def balance(self, allowed: torch.Tensor) -> None:
        """Weigh each class by the inverse of its share of these training targets."""
        if self.multiple:
            held = allowed.sum(dim=0).clamp(min=1)
            self.class_weights = (len(allowed) - held).clamp(min=1) / held
        else:
            held = (allowed / allowed.sum(dim=1, keepdim=True)).sum(dim=0)
            self.class_weights = len(allowed) / (held > 0).sum() / held.clamp(min=1)

    def losses(self, logits: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
        """Return each row's cross-entropy. A partly labelled row counts all that it allows."""
        weights = self.class_weights.to(logits.device)
        if self.multiple:
            return nn.functional.binary_cross_entropy_with_logits(
                logits, allowed.float(), pos_weight=weights, reduction="none"
            ).mean(dim=1)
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
