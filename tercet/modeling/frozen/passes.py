"""One pass over a task's batches, and the reward after each of its steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from tercet.modeling.evaluation import f1_of_totals
from tercet.modeling.frozen.classifier import WIDTHS, Classifier, Examples

_MOST_PRODUCTS = 50_000_000  # of one neighbour with the reward's items, kept in memory


class Rewards:
    """Scores the classifier on the part of validation that gives the reward.

    The lowest layer is the largest. Plain gradient descent changes it by a sum over the batch's
    few rows, so its output for the held-out items is corrected, and not computed again.
    """

    def __init__(self, classifier: Classifier, held_out: Examples) -> None:
        self._classifier, self._features = classifier, held_out.features
        self._last = classifier.heads[0].last
        # Items run along the rows of every matrix here, which multiplies faster.
        self._gold = np.ascontiguousarray(held_out.gold.T, dtype=bool)
        self._sizes = self._gold.sum(axis=1)
        self._classes = np.arange(len(self._gold))[:, None]
        self._products: dict[str, torch.Tensor] = {}
        self._doubled, self._hidden = torch.empty(2, WIDTHS[0], len(held_out))
        self._states = torch.empty(WIDTHS[1], len(held_out))

    @torch.no_grad()
    def refresh(self) -> None:
        """Catch up with any change of the classifier."""
        lower = self._classifier.lower
        torch.addmm(
            lower.bias[:, None], lower.weight, self._features.T, beta=2, alpha=2, out=self._doubled
        )

    def follow(self, examples: Examples, rows: torch.Tensor, change: torch.Tensor) -> None:
        """Catch up with a step that added ``change.T @ [features, 1]`` to the lowest layer."""
        name = examples.task.name
        if name not in self._products and len(examples) * len(self._features) <= _MOST_PRODUCTS:
            self._products[name] = (examples.features @ self._features.T).add_(1)
        if name in self._products:
            products = self._products[name].index_select(0, rows)
        else:
            products = (examples.features[rows] @ self._features.T).add_(1)
        self._doubled.addmm_(change.T, products, alpha=2)

    @torch.no_grad()
    def score(self) -> float:
        # tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is several times as fast as its tanh.
        upper, last = self._classifier.upper, self._last
        torch.sigmoid(self._doubled, out=self._hidden)
        offset = (upper.bias - upper.weight.sum(dim=1))[:, None]
        torch.addmm(offset, upper.weight, self._hidden, beta=2, alpha=4, out=self._states)
        offset = (last.bias - last.weight.sum(dim=1))[:, None]
        logits = torch.addmm(offset, last.weight, self._states.sigmoid_(), alpha=2).numpy()
        multiple = self._classifier.heads[0].multiple
        said = logits > 0 if multiple else logits.argmax(axis=0) == self._classes
        totals = [2 * (said & self._gold).sum(axis=1), self._sizes + said.sum(axis=1)]
        return float(f1_of_totals(np.array(totals, dtype=np.float64)))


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
