"""Question kinds: how an answer is parsed, checked, stored and taken apart.

An answer is always stored as one string. Other code asks a kind what it needs to know, and never
compares its name. A layer that treats kinds differently has one table with an entry for each.
"""

import ast
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Literal

from tercet.core.spans import majority, marks_match, read_marking, relabelled
from tercet.core.text import normalise

Kind = Literal["single", "ordinal", "multiple", "spans", "text"]
LISTED = "listed"  # the status of gold that lists written answers
LONGEST_WRITTEN_ANSWER = 1_000
# Gives a label in the scheme's spelling, or None for one that is outside the scheme.
Speller = Callable[[str], str | None]


class QuestionKind:
    """A choice of one label. The other kinds are built on it.

    Attributes:
        is_ordered: its labels stand in an order, so a near miss is less wrong than a far one.
        is_set: an answer holds any number of labels. Gold is then settled label by label, where
            otherwise the answer with the most votes wins.
        is_choice: an answer is picked from the labels, so conditions and rules can depend on it,
            and answers can tie. Any other kind settles its own gold, by `settle`.
        marks_text: an answer points into the item's text, and is made by `core.spans.mark`.
        is_written: an answer is in the annotator's own words. It has no κ and no majority, is
            never right or wrong, and is handled as a comment is where privacy matters.
        fewest_labels: how many labels a question needs.
    """

    name: Kind = "single"
    is_ordered = False
    is_set = False
    is_choice = True
    marks_text = False
    is_written = False
    fewest_labels = 2

    def parse(self, cell: str, spell: Speller) -> str | None:
        """Return the stored form of an answer as people write it, or None if it is no answer."""
        return spell(cell)

    def typed(self, cell: str) -> list[str]:
        """Return the labels that somebody has typed into one cell."""
        return [cell]

    def store(self, labels: Sequence[str]) -> str | None:
        """Return the stored form of the chosen labels, or None if they make no answer."""
        return labels[0] if len(labels) == 1 else None

    def chosen(self, answer: str) -> list[str]:
        """Return the labels in a stored answer."""
        return [answer]

    def telling_answers(self, labels: Sequence[str]) -> list[str]:
        """Return enough stored answers to show all that a condition on the question can give."""
        return list(labels)

    def is_right(self, answer: str, known: str) -> bool:
        """Judge a stored answer by a control's known one."""
        return answer == known

    def settle(self, answers: Sequence[str]) -> tuple[str, str]:
        """Return the gold that an item's stored answers give, and how it was reached."""
        raise NotImplementedError("choices are settled by `agreement.aggregation`")


class Ordinal(QuestionKind):
    """A choice of one step on a scale."""

    name: Kind = "ordinal"
    is_ordered = True


class MultipleChoice(QuestionKind):
    """A choice of any number of labels, stored as a sorted JSON array."""

    name: Kind = "multiple"
    is_set = True

    def parse(self, cell: str, spell: Speller) -> str | None:
        labels = [spell(part) for part in ([cell] if spell(cell) else split_choices(cell))]
        return None if None in labels else encode_choices(filter(None, labels))

    def typed(self, cell: str) -> list[str]:
        return split_choices(cell)

    def store(self, labels: Sequence[str]) -> str | None:
        return encode_choices(labels)

    def chosen(self, answer: str) -> list[str]:
        return decode_choices(answer)

    def telling_answers(self, labels: Sequence[str]) -> list[str]:
        return [encode_choices(one) for one in ([], *([label] for label in labels), labels)]


class Spans(QuestionKind):
    """Stretches of the text, each with a label. Gold is the words that a majority marked."""

    name: Kind = "spans"
    is_choice = False
    marks_text = True
    fewest_labels = 1

    def parse(self, cell: str, spell: Speller) -> str | None:
        try:
            return relabelled(cell, spell)
        except ValueError:
            return None

    def chosen(self, answer: str) -> list[str]:
        return sorted({span.label for span in read_marking(answer).spans})

    def is_right(self, answer: str, known: str) -> bool:
        return marks_match(answer, known)

    def settle(self, answers: Sequence[str]) -> tuple[str, str]:
        alike = len({majority([answer]) for answer in answers}) == 1
        return majority(answers), "unanimous" if alike else "majority"


class Written(QuestionKind):
    """A short written answer. Gold is the list of everybody's answers, as a JSON array."""

    name: Kind = "text"
    is_choice = False
    is_written = True
    fewest_labels = 0

    def parse(self, cell: str, spell: Speller) -> str | None:
        answer = normalise(cell)
        return answer if 0 < len(answer) <= LONGEST_WRITTEN_ANSWER else None

    def chosen(self, answer: str) -> list[str]:
        return []

    def settle(self, answers: Sequence[str]) -> tuple[str, str]:
        return json.dumps(sorted(answers), ensure_ascii=False), LISTED


SINGLE, ORDINAL, MULTIPLE = QuestionKind(), Ordinal(), MultipleChoice()
SPANS, WRITTEN = Spans(), Written()
KINDS: dict[str, QuestionKind] = {
    kind.name: kind for kind in (SINGLE, ORDINAL, MULTIPLE, SPANS, WRITTEN)
}


def encode_choices(labels: Iterable[str]) -> str:
    """Write a set of labels as a sorted JSON array. ``[]`` is the answer "none of these"."""
    return json.dumps(sorted(set(labels)), ensure_ascii=False)


def decode_choices(cell: str) -> list[str]:
    """Read back what `encode_choices` wrote."""
    labels: list[str] = json.loads(cell)
    return labels


def written_answers_in(cell: str) -> list[str]:
    """Read finished written answers: a JSON or Python list of texts, or else one answer."""
    answers = _as_list(cell.strip())
    if answers is not None and all(isinstance(one, str) for one in answers):
        return answers
    return [cell]


def split_choices(cell: str) -> list[str]:
    """Read a set of labels as people write it: a JSON or Python list, or ``a; b``."""
    cell = cell.strip()
    if (labels := _as_list(cell)) is not None:
        return [str(label) for label in labels]
    separator = next((mark for mark in "|;\n" if mark in cell), ",")
    return [part.strip() for part in cell.split(separator) if part.strip()]


def _as_list(cell: str) -> list[Any] | None:
    """Return the JSON or Python list in a cell, if it holds one."""
    if cell.startswith("["):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                if isinstance(values := parse(cell), list):
                    return values
    return None
