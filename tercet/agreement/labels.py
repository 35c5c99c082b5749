"""Agreement label by label, and pair by pair of annotators."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from tercet.agreement.coded import CodedVotes, Codes, Floats, Mask, Tally, add_up, renumber
from tercet.agreement.coefficients import (
    NO_PAIRS,
    Disagreement,
    Undefined,
    cohen_kappa,
    fleiss_kappa,
)
from tercet.agreement.estimates import Sample
from tercet.agreement.kinds import NO_CHOICE_MADE
from tercet.agreement.results import LabelAgreement, PairAgreement
from tercet.core.estimates import Estimate

MOST_LABELS_SHOWN = 50
# Pairs grow with the square of the team, and in a crowd most of them share next to nothing.
LARGEST_TEAM = 30
BUSIEST_OF_A_CROWD = 15


def _specific_agreement(binary: Tally) -> Disagreement:
    """Σ_i y_i (y_i − 1) / Σ_i y_i (n_i − 1), where y_i of an item's n_i votes are for the label.

    This is positive agreement (Cicchetti and Feinstein 1990), for any number of annotators.
    """
    if not binary.paired_votes[1]:
        raise Undefined("no vote for this label can be compared with another")
    no, yes = binary.cell_count.reshape(-1, 2).T
    return Disagreement(yes * no, yes * (binary.size - 1), expected=1.0, lowest=0.0)


def held_by(tally: Tally) -> tuple[tuple[str, ...], Mask]:
    """Return the choices, and labels × choices: whether a vote for the one is a vote for the other.

    In multiple choice, choosing nothing is a choice of its own.
    """
    votes = tally.votes
    if not votes.treatment.answers.is_set:
        return votes.choices, np.eye(tally.label_count, dtype=bool)
    nothing = ~votes.membership.any(axis=1)
    if not nothing.any():
        return votes.choices, votes.membership
    return (*votes.choices, NO_CHOICE_MADE), np.column_stack([votes.membership, nothing])


def label_agreement(tally: Tally, groups: Codes | None) -> tuple[LabelAgreement, ...]:
    """Return the most voted labels, in the question's order."""
    sample = Sample.of(tally.items, tally.pattern, tally.weight, groups)
    choices, held = held_by(tally)
    votes = tally.per_label(tally.cell_count) @ held
    rows = []
    for choice in sorted(np.argsort(-votes, kind="stable")[:MOST_LABELS_SHOWN]):
        binary = tally.one_against_rest(held[:, choice])
        agreement = kappa = Estimate(None, reason=NO_PAIRS)
        if tally.paired.any():
            agreement = sample.estimate(partial(_specific_agreement, binary))
            kappa = sample.estimate(partial(fleiss_kappa, binary)).banded()
        name, count = choices[choice], int(votes[choice])
        rows.append(LabelAgreement(name, count, count / len(tally.votes), agreement, kappa))
    return tuple(rows)


def label_pairs(tally: Tally, pattern_weight: Floats) -> tuple[Codes, Codes, Floats]:
    """Sum the pairs of votes within items, by their two labels, the lower one first."""
    count, weight = tally.cell_count, pattern_weight[tally.cell_pattern]
    keys, pairs = [tally.cell_label * (tally.label_count + 1)], [weight * count * (count - 1) / 2]
    for first, second in tally.cell_pairs():
        keys.append(tally.cell_label[first] * tally.label_count + tally.cell_label[second])
        pairs.append(weight[first] * count[first] * count[second])
    distinct, key = np.unique(np.concatenate(keys), return_inverse=True)
    lower, higher = np.divmod(distinct, tally.label_count)
    return lower, higher, add_up(key, np.concatenate(pairs), len(distinct))


def confusion(tally: Tally) -> pd.DataFrame:
    first, second, pairs = label_pairs(tally, tally.weight)
    names = np.array(tally.votes.labels, dtype=object)
    frame = pd.DataFrame({"first": names[first], "second": names[second], "pairs": pairs})
    return frame[pairs > 0].astype({"pairs": int}).reset_index(drop=True)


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
    labels = len(votes.labels)
    weights = votes.treatment.cohen_distances(votes.labels, np.ones(labels))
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
