"""Simulated crowd votes for the agreement and aggregation benchmarks."""

import numpy as np
import pandas as pd

LABELS = np.array(["stereotype", "anti-stereotype", "unrelated"], dtype=object)
VOTES_PER_ITEM = 3


def crowd_votes(votes: int, annotators: int) -> pd.DataFrame:
    """Return item, annotator and label in shuffled order, from annotators of varying skill."""
    random = np.random.default_rng(0)
    items = -(-votes // VOTES_PER_ITEM)
    steps = random.integers(1, annotators // VOTES_PER_ITEM + 1, (items, VOTES_PER_ITEM))
    who = (random.integers(annotators, size=(items, 1)) + steps.cumsum(axis=1)).ravel() % annotators
    item = np.repeat(np.arange(items), VOTES_PER_ITEM)
    truth = random.choice(len(LABELS), items, p=[0.5, 0.3, 0.2])[item]
    knows = random.random(len(item)) < random.uniform(0.5, 0.95, annotators)[who]
    label = np.where(knows, truth, random.integers(len(LABELS), size=len(item)))
    frame = pd.DataFrame(
        {
            "item": np.array([f"item-{n:07}" for n in range(items)], dtype=object)[item],
            "annotator": np.array([f"worker-{n}" for n in range(annotators)], dtype=object)[who],
            "label": LABELS[label],
        }
    )
    return frame.sample(frac=1, random_state=0, ignore_index=True)
