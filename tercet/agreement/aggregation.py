"""From votes to one label per item and question."""

import json
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.agreement.aggregators import Ballots, dawid_skene, mace, majority
from tercet.agreement.coded import CodedVotes, Codes, Floats, code_votes, renumber
from tercet.agreement.wording import ANONYMOUS
from tercet.core.conditions import TIE
from tercet.core.errors import InputError, listing, suggestion
from tercet.core.kinds import encode_choices
from tercet.core.scheme import Scheme

Aggregator = Callable[[Ballots], Floats]

METHODS: dict[str, Aggregator] = {
    "majority": majority,
    "dawid-skene": dawid_skene,
    "mace": mace,
}

_COLUMNS = ("item", "question", "label", "confidence", "status", "votes")
# From the firmest to the least firm, so that a set of labels takes the highest of its parts.
_STATUSES = np.array(["unanimous", "majority", "weak", TIE], dtype=object)
_UNANIMOUS, _MAJORITY, _WEAK, _TIED = range(4)
_EQUAL = 1e-9
_MOST_CELLS = 50_000_000


class _Settled(NamedTuple):
    label: Codes
    status: Codes
    soft: Floats  # labels × items


def _settle(votes: CodedVotes, item: Codes, items: int, aggregator: Aggregator) -> _Settled:
    if items * len(votes.labels) > _MOST_CELLS:
        raise InputError(
            f"{votes.question!r} has {items:,} items and {len(votes.labels):,} labels, which is "
            f"over the limit of {_MOST_CELLS:,} combinations.",
            "Aggregate the items in several parts.",
        )
    annotators, annotator = renumber(votes.annotator, len(votes.annotators))
    used, label = renumber(votes.label, len(votes.labels))
    ballots = Ballots(item, annotator, label, items, len(annotators), len(used))
    probability = aggregator(ballots) if len(used) > 1 else majority(ballots)
    best = probability.argmax(axis=0)
    received = ballots.counts[best, np.arange(items)]
    status = np.select(
        [
            (probability >= probability.max(axis=0) - _EQUAL).sum(axis=0) > 1,
            received == ballots.counts.sum(axis=0),
            (ballots.counts >= received).sum(axis=0) == 1,
        ],
        [_TIED, _UNANIMOUS, _MAJORITY],
        _WEAK,
    )
    soft = np.zeros((len(votes.labels), items))
    soft[used] = probability
    return _Settled(used[best], status, soft)


def _per_column(matrix: Floats, write: Callable[[list[float]], str]) -> NDArray[np.object_]:
    """Write each distinct column once."""
    codes = np.zeros(matrix.shape[1], dtype=np.intp)
    for row in matrix:
        values, distinct = pd.factorize(row)
        codes = pd.factorize(codes * len(distinct) + values)[0]
    columns = matrix[:, np.unique(codes, return_index=True)[1]].T.tolist()
    return np.array([write(column) for column in columns], dtype=object)[codes]


def _settled_by_kind(votes: CodedVotes, soft: bool) -> pd.DataFrame:
    """Spans and written answers are not picked from labels, so there is nothing to model."""
    answers: dict[int, list[str]] = {}
    for item, label in sorted(zip(votes.item.tolist(), votes.label.tolist(), strict=True)):
        answers.setdefault(item, []).append(votes.labels[label])
    labels, status = zip(*map(votes.treatment.answers.settle, answers.values()), strict=True)
    counts = list(map(len, answers.values()))
    columns = (votes.items[list(answers)], votes.question, labels, np.nan, status, counts)
    frame = pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True))).set_axis(list(answers))
    return frame.assign(soft_label=None) if soft else frame


def _aggregate_question(votes: CodedVotes, aggregator: Aggregator, soft: bool) -> pd.DataFrame:
    if not votes.treatment.answers.is_choice:
        return _settled_by_kind(votes, soft)
    if aggregator is not majority and votes.anonymous:
        raise InputError(
            f"This method learns how each annotator errs on {votes.question!r}, and {ANONYMOUS}.",
            "Use --method majority.",
        )
    present, item = renumber(votes.item, len(votes.items))
    items, choices = len(present), votes.choices
    shares: Floats
    if votes.treatment.answers.is_set:
        parts = [
            _settle(votes.one_against_rest(choice), item, items, aggregator)
            for choice in range(len(choices))
        ]
        shares = np.array([part.soft[1] for part in parts]).reshape(len(parts), items)
        status = np.max([np.full(items, _UNANIMOUS), *(part.status for part in parts)], axis=0)
        confidence = np.maximum(shares, 1 - shares).min(axis=0, initial=1)
        labels = _per_column(
            shares.round(),
            lambda held: encode_choices(c for c, yes in zip(choices, held, strict=True) if yes),
        )
    else:
        best, status, shares = _settle(votes, item, items, aggregator)
        confidence = shares.max(axis=0)
        labels = np.array(choices, dtype=object)[best]
    labels[status == _TIED] = None
    columns = (votes.items[present], votes.question, labels, confidence, _STATUSES[status])
    frame = pd.DataFrame(dict(zip(_COLUMNS, (*columns, np.bincount(item)), strict=True)))
    if soft:
        frame["soft_label"] = _per_column(
            shares.round(6),
            lambda row: json.dumps(dict(zip(choices, row, strict=True)), ensure_ascii=False),
        )
    return frame.set_axis(present)


def aggregate_votes(
    votes: pd.DataFrame,
    *,
    method: str = "majority",
    scheme: Scheme | None = None,
    kinds: Mapping[str, str] | None = None,
    soft: bool = False,
) -> pd.DataFrame:
    """Settle each item's votes on each question. Conditions and rules are not applied.

    Multiple choice is settled label by label. The set is tied if any label in it is, and its
    confidence is that of its least certain label. Whatever the method, spans are settled as the
    words that a majority marked, and written answers are listed. Neither has a confidence.

    Args:
        votes: one row per vote, with the columns item, annotator, question and label.
        method: a name in `METHODS`.
        kinds: those of questions that the scheme does not describe. The default is ``"single"``.
        soft: add ``soft_label``, a JSON object with each label's probability.

    Returns:
        The columns item, question, label (missing for a tie), confidence, status and votes. The
        status is ``unanimous``, ``majority`` or ``tie``, or ``weak`` where a model chose a label
        that did not have the most votes by itself, or ``listed`` for written answers.
    """
    if method not in METHODS:
        raise InputError(
            f"There is no method {method!r}.",
            f"{suggestion(method, METHODS)}The methods are {listing(METHODS)}.",
        )
    frames = [
        _aggregate_question(coded, METHODS[method], soft)
        for coded in code_votes(votes, scheme, kinds)
    ]
    if not frames:
        empty = pd.DataFrame(columns=[*_COLUMNS, *(["soft_label"] if soft else [])])
        return empty.astype({"confidence": float, "votes": int})
    return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True)
