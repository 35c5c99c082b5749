"""Small votes tables, written out or simulated."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from tercet.agreement.measure import measure_agreement
from tercet.core.scheme import Scheme


def from_grid(grid, question="q"):
    """One row of the grid per item, one cell per annotator. None and "-" are no vote."""
    rows = [
        (f"i{item:04}", f"a{annotator}", question, str(label))
        for item, row in enumerate(grid)
        for annotator, label in enumerate(row)
        if label not in (None, "-")
    ]
    return pd.DataFrame(rows, columns=["item", "annotator", "question", "label"])


def written(text):
    """``"YYN -NN"`` is two items and three annotators."""
    return from_grid(text.split())


def simulated(items, skills, *, shares=(0.5, 0.5), seed=0):
    """Return a grid in which each annotator knows the label with their skill, or else guesses."""
    random = np.random.default_rng(seed)
    truth = random.choice(len(shares), (items, 1), p=shares)
    guesses = random.choice(len(shares), (items, len(skills)), p=shares)
    return np.where(random.random(guesses.shape) < skills, truth, guesses), truth[:, 0]


def one_question(kind, labels):
    return Scheme(name="test", questions=[{"name": "q", "kind": kind, "labels": list(labels)}])


def measured(votes, **options):
    return measure_agreement(votes, **options).questions["q"]


def values(question):
    return {name: estimate.value for name, estimate in question.coefficients.items()}


@st.composite
def grids(draw, *, blanks=True, annotators=(2, 5)):
    """Grids of the labels 1, 2, 3, 5 and 10, whose order as numbers is not their order as text."""
    labels = [1, 2, 10, 3, 5][: draw(st.integers(2, 5))]
    width = draw(st.integers(*annotators))
    row = st.lists(st.sampled_from(labels + [None] * blanks), min_size=width, max_size=width)
    return draw(st.lists(row, min_size=3, max_size=20).filter(lambda rows: any(map(any, rows))))
