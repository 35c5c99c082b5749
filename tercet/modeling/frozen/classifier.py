"""A trunk that all tasks share, with a head for each (section 4.1), and what it learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Marks
from tercet.modeling.evaluation import macro_f1
from tercet.modeling.interface import Answer, Diverged
from tercet.modeling.neural.network import Head

WIDTHS = (300, 100)


@dataclass(frozen=True)
class Examples:
    """One task's labelled rows: features as the trunk takes them, and marks as in a corpus."""

    task: Task
    features: torch.Tensor
    gold: Marks

    def __len__(self) -> int:
        return len(self.gold)

    @property
    def targets(self) -> torch.Tensor:
        return torch.from_numpy(self.gold)

    def batches(self, size: int, most: int | None, seed: Sequence[int]) -> list[torch.Tensor]:
        order = torch.from_numpy(np.random.default_rng(seed).permutation(len(self)))
        return list(torch.split(order, size))[:most]


class Classifier(nn.Module):
    """The first task is the target. Its weights start alike whatever the other tasks are."""

    def __init__(self, width: int, tasks: Sequence[Task]) -> None:
        super().__init__()
        self.lower, self.upper = nn.Linear(width, WIDTHS[0]), nn.Linear(*WIDTHS)
        self.heads = [Head([task], WIDTHS[1], hidden=False, dropout=0) for task in tasks]
        self.head_modules = nn.ModuleList(self.heads)
        # From a random start a head would read a direction of its own, and ignore the neighbours'.
        for weights in self.head_modules.parameters():
            nn.init.zeros_(weights)

    def layers(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        hidden = torch.tanh(self.lower(features))
        return hidden, torch.tanh(self.upper(hidden))

    def trunk(self, features: torch.Tensor) -> torch.Tensor:
        return self.layers(features)[1]

    def loss(self, head: int, states: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """Return the mean loss of these rows, or 0 if there are none."""
        losses = self.heads[head].losses(self.heads[head](states), targets != 0)
        loss = losses.sum() / max(len(losses), 1)
        if not loss.isfinite():
            raise Diverged("Training diverged: the loss is not finite.", "Lower the learning rate.")
        return loss

    @torch.no_grad()
    def answer(self, features: torch.Tensor) -> Answer:
        """Predict the target."""
        (answer,) = self.heads[0].answers(self.heads[0](self.trunk(features))).values()
        return answer

    def score(self, examples: Examples) -> float:
        return macro_f1(examples.gold, self.answer(examples.features).marks)

    def snapshot(self) -> dict[str, torch.Tensor]:
        return {name: tensor.clone() for name, tensor in self.state_dict().items()}
