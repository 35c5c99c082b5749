"""One question's votes as integer codes, and its items reduced to patterns of vote counts.

A million votes hold only a handful of patterns, such as "two yes and one no". The statistics are
worked out once for each, and no items × annotators or items × labels matrix is ever built.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.agreement.kinds import TREATMENTS, Treatment, as_numbers
from tercet.core.annotators import is_anonymous
from tercet.core.errors import InputError, listing
from tercet.core.kinds import SINGLE
from tercet.core.scheme import RETIRED, Kind, Question, Scheme
from tercet.core.submissions import repeated_pair

Codes = NDArray[np.intp]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

COLUMNS = ("item", "annotator", "question", "label")


@dataclass(frozen=True)
class CodedVotes:
    """The arrays hold one entry per vote. A name in `items` or `annotators` may have no vote.

    Attributes:
        labels: what a label code stands for; the stored answer, where that is no one label.
        choices: the labels on offer. For a choice of one label they are the same as `labels`.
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

    @property
    def treatment(self) -> Treatment:
        return TREATMENTS[self.kind]

    @cached_property
    def anonymous(self) -> bool:
        """Whether any vote is from a file of counts, which does not say who gave it."""
        voters = self.annotators[np.flatnonzero(np.bincount(self.annotator))]
        return any(is_anonymous(str(name)) for name in voters.tolist())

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
        sets = [set(self.treatment.answers.chosen(label)) for label in self.labels]
        held = [[choice in chosen for choice in self.choices] for chosen in sets]
        return np.array(held, dtype=bool).reshape(len(sets), len(self.choices))

    def one_against_rest(self, choice: int) -> "CodedVotes":
        """Return the same votes as answers to "was this label chosen?"."""
        is_set = self.treatment.answers.is_set
        chosen = self.membership[self.label, choice] if is_set else self.label == choice
        answers = ("no", "yes")
        return replace(
            self, kind=SINGLE.name, labels=answers, choices=answers, label=chosen.astype(np.intp)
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


def _in_order(labels: Iterable[str]) -> list[str]:
    labels = sorted(labels)
    numbers = as_numbers(labels)
    return [label for _, label in sorted(zip(numbers, labels, strict=True))] if numbers else labels


def _labels_and_choices(
    name: str, treatment: Treatment, seen: list[str], question: Question | None
) -> tuple[list[str], list[str]]:
    kind = treatment.answers
    if len(seen) > (most := treatment.most_answers):
        raise InputError(
            f"The question {name!r} has {len(seen):,} different answers, and the limit is "
            f"{most:,}. It looks like free text.",
            "Name the column that holds the labels with --label.",
        )
    chosen = {choice for label in seen for choice in kind.chosen(label)}
    if question and (unknown := chosen - set(question.labels)):
        raise InputError(
            f"The question {name!r} has votes outside the scheme: {listing(sorted(unknown))}.",
            f"Its labels are {listing(question.labels)}. Mend the votes, or add aliases.",
        )
    if kind.is_ordered and not question and seen and not as_numbers(seen):
        raise InputError(
            f"The order of the labels of {name!r} is unknown: {listing(sorted(seen))}.",
            'Give a --scheme that lists them in order, with kind = "ordinal".',
        )
    offered = [one for one in question.labels if not one.endswith(RETIRED)] if question else None
    choices = _in_order(chosen) if offered is None else offered
    return choices if kind.is_choice and not kind.is_set else sorted(seen), choices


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
        kind = known[name].kind if name in known else (kinds or {}).get(name, SINGLE.name)
        labels, choices = _labels_and_choices(name, TREATMENTS[kind], seen, known.get(name))
        position = {label: code for code, label in enumerate(labels)}
        coded = CodedVotes(
            question=name,
            kind=TREATMENTS[kind].answers.name,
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


@dataclass(frozen=True)
class Tally:
    """One question's items, reduced to the distinct patterns of their vote counts.

    A cell is one label within one pattern: "two yes and one no" has two cells, with the counts
    2 and 1. Cells are sorted by pattern, then by label.

    Attributes:
        items: the codes of the items that have votes.
        pattern: the pattern of each of those items.
        vote_cell: the cell that each vote falls in.
        weight: how many items show each pattern.
    """

    votes: CodedVotes
    items: Codes
    pattern: Codes
    vote_cell: Codes
    weight: Floats
    cell_pattern: Codes
    cell_label: Codes
    cell_count: Floats
    label_count: int

    @cached_property
    def size(self) -> Floats:
        """The number of votes in each pattern."""
        return self.per_pattern(self.cell_count)

    @cached_property
    def paired(self) -> Mask:
        """The patterns with two votes or more. Only they can show agreement."""
        return self.size >= 2

    @cached_property
    def split(self) -> Floats:
        """For each pattern, the share of its pairs of votes that differ. 0 for a lone vote.

        Answers that are no choice may differ in part, as their treatment's `gaps` says.
        """
        if gaps := self.votes.treatment.gaps:
            to_others = self.to_others(partial(gaps, self.votes.labels))
            differing = self.per_pattern(self.cell_count * to_others)
        else:
            differing = self.size**2 - self.per_pattern(self.cell_count**2)
        return np.asarray(differing / np.maximum(self.size * (self.size - 1), 1))

    @cached_property
    def leading(self) -> Mask:
        """The cells that have the most votes in their pattern."""
        top = np.zeros(len(self.weight))
        np.maximum.at(top, self.cell_pattern, self.cell_count)
        return np.asarray(self.cell_count == top[self.cell_pattern])

    @cached_property
    def tied(self) -> Mask:
        """The patterns that a majority vote leaves tied. A set is voted on label by label."""
        if not (kind := self.votes.treatment.answers).is_set:
            return (self.per_pattern(self.leading) > 1) & kind.is_choice
        tied = np.zeros(len(self.weight), dtype=bool)
        for held in self.votes.membership.T:
            tied |= 2 * self.per_pattern(self.cell_count * held[self.cell_label]) == self.size
        return tied

    @cached_property
    def paired_votes(self) -> Floats:
        """For each label, its votes on items that have two votes or more."""
        return self.per_label(self.cell_count * self.paired[self.cell_pattern])

    @property
    def distances(self) -> Floats:
        """Labels × labels, at the question's level of measurement."""
        return self.votes.treatment.distances(self.votes.labels, self.paired_votes)

    def per_pattern(self, cell_amounts: NDArray[np.generic]) -> Floats:
        return add_up(self.cell_pattern, cell_amounts, len(self.weight))

    def per_label(self, cell_amounts: Floats) -> Floats:
        """Sum an amount over all items, by label."""
        amounts = cell_amounts * self.weight[self.cell_pattern]
        return add_up(self.cell_label, amounts, self.label_count)

    def cell_pairs(self) -> Iterator[tuple[Codes, Codes]]:
        """Yield, in batches, every two cells that share a pattern, the lower label first."""
        first = np.arange(len(self.cell_pattern))
        patterns = np.append(self.cell_pattern, -1)
        gap = 1
        while len(first := first[patterns[first] == patterns[first + gap]]):
            yield first, first + gap
            gap += 1

    def to_others(self, gap: Callable[[Codes, Codes], Floats]) -> Floats:
        """For one vote in each cell, sum `gap` to the item's votes that have another label."""
        total = np.zeros(len(self.cell_count))
        for first, second in self.cell_pairs():
            apart = gap(self.cell_label[first], self.cell_label[second])
            total[first] += apart * self.cell_count[second]
            total[second] += apart * self.cell_count[first]
        return total

    def one_against_rest(self, chosen: Mask) -> "Tally":
        """Merge the labels into two: 1 for those that are `chosen`, and 0 for the rest.

        The result serves the coefficients that look at counts alone, and not at `votes`.
        """
        yes = self.per_pattern(self.cell_count * chosen[self.cell_label])
        pattern, label = np.divmod(np.arange(2 * len(yes)), 2)
        counts = np.column_stack([self.size - yes, yes]).ravel()
        return replace(
            self, cell_pattern=pattern, cell_label=label, cell_count=counts, label_count=2
        )


def tally_votes(votes: CodedVotes) -> Tally:
    items, item = renumber(votes.item, len(votes.items))
    labels = len(votes.labels)
    # An item's key is the sum of one random 64-bit number per vote's label. Even among a
    # million patterns, the odds that any two share a key are under one in ten million.
    salts = np.random.PCG64(0).random_raw(labels)
    keys = np.zeros(len(items), dtype=np.uint64)
    np.add.at(keys, item, salts[votes.label])
    pattern, distinct = pd.factorize(keys, sort=True)
    weight = np.bincount(pattern, minlength=len(distinct)).astype(float)
    cells, vote_cell = renumber((pattern * labels)[item] + votes.label, len(distinct) * labels)
    cell_pattern, cell_label = np.divmod(cells, labels)
    cell_count = np.bincount(vote_cell, minlength=len(cells)) / weight[cell_pattern]
    return Tally(
        votes, items, pattern, vote_cell, weight, cell_pattern, cell_label, cell_count, labels
    )
