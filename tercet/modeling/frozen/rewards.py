"""The target's macro-F1 after every step, which is most of the work of an episode."""

import numpy as np
import torch

from tercet.modeling.evaluation import f1_of_totals
from tercet.modeling.frozen.classifier import Classifier, Examples

_MOST_PRODUCTS = 50_000_000  # of one neighbour with the reward's items, kept in memory


class Rewards:
    """Scores the classifier on the part of validation that gives the reward.

    The lowest layer is the largest. Plain gradient descent changes it by a sum over the batch's
    few rows, so its output for the held-out items is corrected, and not computed again.
    """

    def __init__(self, classifier: Classifier, held_out: Examples) -> None:
        self._classifier, self._features = classifier, held_out.features
        self._gold = held_out.gold.astype(np.float32)
        self._sizes = self._gold.sum(axis=0)
        self._products: dict[str, torch.Tensor] = {}
        self.refresh()
        self._hidden = torch.empty_like(self._doubled)

    @torch.no_grad()
    def refresh(self) -> None:
        """Catch up with any change of the classifier."""
        self._doubled: torch.Tensor = self._classifier.lower(self._features).mul_(2)

    def follow(self, examples: Examples, rows: torch.Tensor, change: torch.Tensor) -> None:
        """Catch up with a step that added ``change.T @ [features, 1]`` to the lowest layer."""
        name = examples.task.name
        if name not in self._products and len(examples) * len(self._features) <= _MOST_PRODUCTS:
            self._products[name] = (examples.features @ self._features.T).add_(1)
        if name in self._products:
            products = self._products[name][rows]
        else:
            products = (examples.features[rows] @ self._features.T).add_(1)
        self._doubled.addmm_(products.T, change, alpha=2)

    @torch.no_grad()
    def score(self) -> float:
        # tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is several times as fast as its tanh.
        upper, head = self._classifier.upper, self._classifier.heads[0]
        torch.sigmoid(self._doubled, out=self._hidden)
        offset = 2 * (upper.bias - upper.weight.sum(dim=1))
        states = torch.addmm(offset, self._hidden, upper.weight.T, alpha=4).sigmoid_()
        logits = head(states.mul_(2).sub_(1)).numpy()
        said = (
            logits > 0
            if head.multiple
            else logits.argmax(axis=1)[:, None] == np.arange(len(self._sizes))
        )
        hits = np.einsum("ij,ij->j", self._gold, said)
        totals = np.array(
            [2 * hits, self._sizes + np.count_nonzero(said, axis=0)], dtype=np.float64
        )
        return float(f1_of_totals(totals))
