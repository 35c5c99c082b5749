"""The details of a question that takes a written answer."""

import numpy as np
import pandas as pd

from tercet.agreement.coded import CodedVotes
from tercet.agreement.results import WrittenAnswer
from tercet.core.text import loose_key

MOST_ANSWERS_SHOWN = 50


def commonest(votes: CodedVotes) -> tuple[WrittenAnswer, ...]:
    """Count the answers. Those that differ only in case, spaces or punctuation count as one."""
    same, _ = pd.factorize(np.array(list(map(loose_key, votes.labels)), dtype=object))
    spelled, answer = np.bincount(votes.label, minlength=len(same)), same[votes.label]
    counts = np.bincount(answer)
    return tuple(
        WrittenAnswer(
            votes.labels[int(np.argmax(spelled * (same == one)))],
            int(counts[one]),
            len(np.unique(votes.item[answer == one])),
        )
        for one in np.argsort(-counts, kind="stable")[:MOST_ANSWERS_SHOWN]
    )
