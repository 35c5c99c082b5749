"""Agreement between two annotators at a time."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tercet.agreement.coded import CodedVotes, Codes, renumber
from tercet.agreement.coefficients.cohen import cohen_kappa, cohen_weights
from tercet.agreement.estimates import Sample
from tercet.agreement.results import PairAgreement

# Pairs grow with the square of the team, and in a crowd most of them share next to nothing.
LARGEST_TEAM = 30
BUSIEST_OF_A_CROWD = 15


def _busiest(votes: CodedVotes) -> list[tuple[str, int]]:
    volume = np.bincount(votes.annotator)
    names = list(map(str, votes.annotators.tolist()))
    ranked = sorted(np.flatnonzero(volume).tolist(), key=lambda code: (-volume[code], names[code]))
    chosen = ranked if len(ranked) <= LARGEST_TEAM else ranked[:BUSIEST_OF_A_CROWD]
    return sorted((names[code], code) for code in chosen)


def _work(votes: CodedVotes, annotators: list[int]) -> list[tuple[Codes, Codes]]:
    """Return the items and the labels of each of these annotators."""
    place = np.full(len(votes.annotators), -1, dtype=np.int8)
    place[annotators] = np.arange(len(annotators))
    owner = place[votes.annotator]
    rows = (np.flatnonzero(owner == one) for one in range(len(annotators)))
    return [(votes.item[own], votes.label[own]) for own in rows]


def pair_agreement(votes: CodedVotes, groups: Codes | None) -> Iterator[PairAgreement]:
    team = _busiest(votes)
    work = _work(votes, [code for _, code in team])
    weights, labels = cohen_weights(votes), len(votes.labels)
    for one, (own_items, own_labels) in enumerate(work):
        answer = np.full(len(votes.items), -1, dtype=np.int16)
        answer[own_items] = own_labels
        for other, (items, their_labels) in enumerate(work[one + 1 :], one + 1):
            answers = answer[items]
            if not len(shared := np.flatnonzero(answers >= 0)):
                continue
            keys = answers[shared].astype(np.intp) * labels + their_labels[shared]
            cells, pattern = renumber(keys, labels**2)
            first, second = np.divmod(cells, labels)
            count = np.bincount(pattern).astype(float)
            sample = Sample.of(items[shared], pattern, count, groups)
            kappa = sample.estimate(partial(cohen_kappa, first, second, count, weights))
            observed = float(count[first == second].sum() / len(shared))
            yield PairAgreement(team[one][0], team[other][0], len(shared), observed, kappa.banded())
