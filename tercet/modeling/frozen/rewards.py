"""The target's macro-F1 after every step, which is most of the work of an episode."""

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
