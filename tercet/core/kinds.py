"""Question kinds: how an answer is parsed, checked, stored and taken apart.

An answer is always stored as one string. Other code asks a kind what it needs to know, and never
compares its name. A layer that treats kinds differently has one table with an entry for each.
"""

import ast
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Literal

Kind = Literal["single", "ordinal", "multiple"]
# Gives a label in the scheme's spelling, or None for one that is outside the scheme.
Speller = Callable[[str], str | None]


class QuestionKind:
    """A choice of one label. The other kinds are built on it.

    Attributes:
        is_ordered: its labels stand in an order, so a near miss is less wrong than a far one.
        is_set: an answer holds any number of labels. Gold is then settled label by label, where
            otherwise the answer with the most votes wins.
    """

    name: Kind = "single"
    is_ordered = False
    is_set = False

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


SINGLE, ORDINAL, MULTIPLE = QuestionKind(), Ordinal(), MultipleChoice()
KINDS: dict[str, QuestionKind] = {kind.name: kind for kind in (SINGLE, ORDINAL, MULTIPLE)}


def encode_choices(labels: Iterable[str]) -> str:
    """Write a set of labels as a sorted JSON array. ``[]`` is the answer "none of these"."""
    return json.dumps(sorted(set(labels)), ensure_ascii=False)


def decode_choices(cell: str) -> list[str]:
    """Read back what `encode_choices` wrote."""
    labels: list[str] = json.loads(cell)
    return labels


def split_choices(cell: str) -> list[str]:
    """Read a set of labels as people write it: a JSON or Python list, or ``a; b``."""
    cell = cell.strip()
    if cell.startswith("["):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                if isinstance(labels := parse(cell), list):
                    return [str(label) for label in labels]
    separator = next((mark for mark in "|;" if mark in cell), ",")
    return [part.strip() for part in cell.split(separator) if part.strip()]
