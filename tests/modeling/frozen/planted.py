"""A neighbour that holds both helpful and harmful examples, told apart by their features."""

import numpy as np
import torch

from tercet.formats.labelled.columns import Task
from tercet.modeling.frozen.classifier import Examples
from tercet.modeling.frozen.phases import Problem

WIDTH, MARKERS = 48, 4


def examples(name, features, labels):
    gold = np.eye(2, dtype=np.int8)[labels.astype(int)]
    return Examples(Task(name, ("no", "yes")), torch.tensor(features, dtype=torch.float32), gold)


def planted(seed, size=1920):
    """Return a problem, the target's test examples, and a mask of the neighbour's harmful ones.

    One rule labels both tasks, and the target has few examples of it. Where the marker features
    are high, the neighbour follows a decoy rule instead. The target never does.
    """
    random = np.random.default_rng(seed)
    rule, decoy = np.linalg.qr(random.normal(size=(WIDTH - MARKERS, 2)))[0].T

    def draw(count):
        features = random.normal(size=(count, WIDTH))
        marked = random.random(count) < 0.5
        features[:, :MARKERS] = 0.15 * features[:, :MARKERS] + marked[:, None] - 0.5
        return features, features[:, MARKERS:] @ rule > 0, marked

    train, reward, choice, test = (examples("target", *draw(n)[:2]) for n in (32, 2000, 300, 2000))
    features, labels, harmful = draw(size)
    labels[harmful] = features[harmful, MARKERS:] @ decoy > 0
    return Problem([train, examples("neighbour", features, labels)], reward, choice), test, harmful
