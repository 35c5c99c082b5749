"""One pass over one task's batches: on every example, or on those that are selected."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch

from tercet.modeling.frozen.classifier import Classifier, Examples
from tercet.modeling.frozen.rewards import Rewards

Select = Callable[[int, torch.Tensor], torch.Tensor]  # a batch's number and states, to a mask


@dataclass
class Trace:
    """For each batch, what the actor saw and kept. `scores` starts before the first step."""

    states: list[torch.Tensor] = field(default_factory=list)
    kept: list[torch.Tensor] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)


def plain_pass(
    classifier: Classifier,
    head: int,
    examples: Examples,
    batches: Sequence[torch.Tensor],
    optimiser: torch.optim.Optimizer,
) -> float:
    """Learn from every example, and return the mean loss."""
    targets, total = examples.targets, 0.0
    for rows in batches:
        loss = classifier.loss(head, classifier.trunk(examples.features[rows]), targets[rows])
        _step(optimiser, loss)
        total += loss.item() * len(rows)
    return total / sum(map(len, batches))


def selective_pass(
    classifier: Classifier,
    head: int,
    examples: Examples,
    batches: Sequence[torch.Tensor],
    select: Select,
    descent: torch.optim.Optimizer | float,
    rewards: Rewards | None,
) -> Trace:
    """Lines 4 to 9 of Algorithm 1. `descent` is an optimiser, or the rate of plain descent.

    A batch of which nothing is kept still takes its step, so every way of selecting takes as many.
    """
    trace, targets = Trace(), examples.targets.float()
    if rewards:
        rewards.refresh()  # which also keeps rounding errors from adding up
        trace.scores.append(rewards.score())
    for number, batch in enumerate(batches):
        features = examples.features.index_select(0, batch)
        with torch.no_grad():
            hidden, states = classifier.layers(features)
        kept = select(number, states)
        places = kept.nonzero()[:, 0]
        rows, features = batch.index_select(0, places), features.index_select(0, places)
        wanted = targets.index_select(0, rows)
        if isinstance(descent, float):
            outputs = hidden.index_select(0, places), states.index_select(0, places)
            change = _descend(classifier, head, features, *outputs, wanted, descent)
            if rewards:
                rewards.follow(examples, rows, change)
        else:
            _step(descent, classifier.loss(head, classifier.trunk(features), wanted))
            if rewards:
                rewards.refresh()
        trace.states.append(states)
        trace.kept.append(kept)
        if rewards:
            trace.scores.append(rewards.score())
    return trace


@torch.no_grad()
def _descend(
    classifier: Classifier,
    head: int,
    features: torch.Tensor,
    hidden: torch.Tensor,
    states: torch.Tensor,
    targets: torch.Tensor,
    rate: float,
) -> torch.Tensor:
    """Take a step of plain descent on a neighbour's loss, and return the lowest layer's change.

    The gradient is written out, so that it reuses the forward pass that the actor saw.
    """
    last = classifier.heads[head].last
    logits = torch.addmm(last.bias, states, last.weight.T)
    if classifier.heads[head].multiple:
        change = logits.sigmoid_().sub_(targets).mul_(-rate / max(targets.numel(), 1))
    else:
        change = logits.softmax(dim=1).sub_(targets).mul_(-rate / max(len(targets), 1))
    for layer, inputs in ((last, states), (classifier.upper, hidden)):
        below = change @ layer.weight
        _add(layer, change, inputs)
        change = below.addcmul_(below, inputs.square(), value=-1)  # through the tanh
    _add(classifier.lower, change, features)
    return change


def _add(layer: torch.nn.Linear, change: torch.Tensor, inputs: torch.Tensor) -> None:
    layer.weight.addmm_(change.T, inputs)
    layer.bias.add_(change.sum(dim=0))


def _step(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()
