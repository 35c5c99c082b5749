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
    trace, targets = Trace(), examples.targets
    above = [*classifier.upper.parameters(), *classifier.heads[head].parameters()]
    if rewards:
        rewards.refresh()  # which also keeps rounding errors from adding up
        trace.scores.append(rewards.score())
    for number, batch in enumerate(batches):
        features = examples.features[batch]
        with torch.no_grad():
            lower = classifier.lower(features)
            states = classifier.above_lower(lower)
        kept = select(number, states)
        rows, features = batch[kept], features[kept]
        if isinstance(descent, float):
            lower = lower[kept].requires_grad_()
            loss = classifier.loss(head, classifier.above_lower(lower), targets[rows])
            slope, *slopes = torch.autograd.grad(loss, [lower, *above])
            change = slope.mul_(-descent)
            classifier.lower.weight.data.addmm_(change.T, features)
            classifier.lower.bias.data.add_(change.sum(dim=0))
            for weights, own in zip(above, slopes, strict=True):
                weights.data.sub_(own, alpha=descent)
            if rewards:
                rewards.follow(examples, rows, change)
        else:
            _step(descent, classifier.loss(head, classifier.trunk(features), targets[rows]))
            if rewards:
                rewards.refresh()
        trace.states.append(states)
        trace.kept.append(kept)
        if rewards:
            trace.scores.append(rewards.score())
    return trace


def _step(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()
