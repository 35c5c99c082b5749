"""One question's votes as integer codes, which is the form that every statistic works on."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.errors import InputError, listing
from tercet.core.kinds import decode_choices
from tercet.core.repeats import repeated_pair
from tercet.core.scheme import Kind, Question, Scheme

Codes = NDArray[np.intp]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

COLUMNS = ("item", "annotator", "question", "label")
MOST_LABELS = 1_000
MOST_SETS = 5_000


@dataclass(frozen=True)
class CodedVotes:
    """The arrays hold one entry per vote. A name in `items` or `annotators` may have no vote.

    Attributes:
        labels: what a label code stands for; for multiple choice, an encoded set.
        choices: the labels on offer. They differ from `labels` for multiple choice only.
        rows: each vote's position in the frame that it came from.
    """

    question: str
    kind: Kind
    labels: tuple[str, ...]
    choices: tuple[str, ...]
    items: pd.Index
    annotators: pd.Index
    item: Codes
    annotator: Codes
    label: Codes
    rows: Codes

    def __len__(self) -> int:
        return len(self.item)

    def take(self, votes: Mask | Codes) -> "CodedVotes":
        return replace(
            self,
            item=self.item[votes],
            annotator=self.annotator[votes],
            label=self.label[votes],
            rows=self.rows[votes],
        )

    @cached_property
    def membership(self) -> Mask:
        """For multiple choice, labels × choices: whether that set holds that choice."""
        sets = [set(decode_choices(label)) for label in self.labels]
        held = [[choice in chosen for choice in self.choices] for chosen in sets]
        return np.array(held, dtype=bool).reshape(len(sets), len(self.choices))

    def one_against_rest(self, choice: int) -> "CodedVotes":
        """Return the same votes as answers to "was this label chosen?"."""
        multiple = self.kind == "multiple"
        chosen = self.membership[self.label, choice] if multiple else self.label == choice
        answers = ("no", "yes")
        return replace(
            self, kind="single", labels=answers, choices=answers, label=chosen.astype(np.intp)
        )


def renumber(codes: Codes, size: int) -> tuple[Codes, Codes]:
    """Return the codes that occur, in order, and every code as a position among them."""
    if size > 8 * len(codes) + 1024:
        return np.unique(codes, return_inverse=True)
    occurs = np.zeros(size, dtype=bool)
    occurs[codes] = True
    present = np.flatnonzero(occurs)
    return present, codes if len(present) == size else (np.cumsum(occurs) - 1)[codes]


def add_up(codes: Codes, amounts: NDArray[np.generic], size: int) -> Floats:
    """Sum the amounts under each code from 0 to `size` - 1."""
    return np.bincount(codes, amounts.astype(float, copy=False), size).astype(float, copy=False)


def as_numbers(labels: Iterable[str]) -> list[float] | None:
    """Return the labels' values if every one is a number."""
    try:
        numbers = [float(label.replace(",", ".")) for label in labels]
    except ValueError:
        return None
    return numbers if all(map(math.isfinite, numbers)) else None


def _in_order(labels: Iterable[str]) -> list[str]:
    labels = sorted(labels)
    numbers = as_numbers(labels)
    return [label for _, label in sorted(zip(numbers, labels, strict=True))] if numbers else labels


def _labels_and_choices(
    name: str, kind: Kind, seen: list[str], question: Question | None
) -> tuple[list[str], list[str]]:
    if len(seen) > (most := MOST_SETS if kind == "multiple" else MOST_LABELS):
        raise InputError(
            f"The question {name!r} has {len(seen):,} different answers, and the limit is "
            f"{most:,}. It looks like free text.",
            "Name the column that holds the labels with --label.",
        )
    chosen = set(seen)
    if kind == "multiple":
        chosen = {choice for label in seen for choice in decode_choices(label)}
    if question and (unknown := chosen - set(question.labels)):
        raise InputError(
            f"The question {name!r} has votes outside the scheme: {listing(sorted(unknown))}.",
            f"Its labels are {listing(question.labels)}. Mend the votes, or add aliases.",
        )
    if kind == "ordinal" and not question and seen and not as_numbers(seen):
        raise InputError(
            f"The order of the labels of {name!r} is unknown: {listing(sorted(seen))}.",
            'Give a --scheme that lists them in order, with kind = "ordinal".',
        )
    choices = list(question.labels) if question else _in_order(chosen)
    return sorted(seen) if kind == "multiple" else choices, choices


def _refuse_repeats(votes: CodedVotes) -> None:
    if repeated := repeated_pair(votes.item, votes.annotator):
        item, annotator = repeated
        raise InputError(
            f"{str(votes.annotators[annotator])!r} has two votes on {votes.question!r} for the "
            f"item {str(votes.items[item])!r}.",
            "Keep one, or pass the frame to tercet.agree, which counts the latest.",
        )


def code_votes(
    votes: pd.DataFrame, scheme: Scheme | None = None, kinds: Mapping[str, str] | None = None
) -> Iterator[CodedVotes]:
    """Yield each question that has votes: the scheme's in its order, then any others."""
    if missing := [name for name in COLUMNS if name not in votes]:
        raise InputError(
            f"The votes have no column {listing(missing)}.", f"They need {listing(COLUMNS)}."
        )
    columns = [votes[name].astype("category").array for name in COLUMNS]
    item, annotator, question, label = columns
    complete = np.logical_and.reduce([column.codes >= 0 for column in columns])
    known = {known.name: known for known in scheme.questions} if scheme else {}
    names = [str(name) for name in question.categories]
    for name in dict.fromkeys([*filter(names.__contains__, known), *names]):
        rows = np.flatnonzero(complete & (question.codes == names.index(name)))
        if not len(rows):
            continue
        present, codes = renumber(label.codes[rows].astype(np.intp), len(label.categories))
        seen = [str(label) for label in label.categories[present]]
        kind = known[name].kind if name in known else _kind((kinds or {}).get(name))
        labels, choices = _labels_and_choices(name, kind, seen, known.get(name))
        position = {label: code for code, label in enumerate(labels)}
        coded = CodedVotes(
            question=name,
            kind=kind,
            labels=tuple(labels),
            choices=tuple(choices),
            items=item.categories,
            annotators=annotator.categories,
            item=item.codes[rows].astype(np.intp),
            annotator=annotator.codes[rows].astype(np.intp),
            label=np.array([position[label] for label in seen], dtype=np.intp)[codes],
            rows=rows,
        )
        _refuse_repeats(coded)
        yield coded


def _kind(name: str | None) -> Kind:
    return "ordinal" if name == "ordinal" else "multiple" if name == "multiple" else "single"
