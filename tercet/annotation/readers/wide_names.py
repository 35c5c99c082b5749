"""Reads the annotator and the question out of the names of a wide table's columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from tercet.annotation.readers import names

if TYPE_CHECKING:
    from tercet.core.scheme import Scheme

ONLY_QUESTION = "label"

_INITIALS = ("a", "r", "c", "w", "h", "j", "l", "v", "user")  # a1, r2...
_COPY = re.compile(r"(.+?)(?: \((\d+)\)|\.(\d+))")


class Slot(NamedTuple):
    """A column of one annotator's answers to one question."""

    column: str
    annotator: str
    question: str


def _question(parts: Sequence[str]) -> str:
    return "_".join(part for part in parts if part not in names.ANSWERS) or ONLY_QUESTION


def marked_slot(column: str) -> Slot | None:
    """Read names such as ``ann1``, ``bias_ann1``, ``Rater A: bias`` and ``coder_ana``."""
    parts = names.words(column)
    for at, (word, tag) in enumerate(pairwise(parts)):
        person = word in names.PEOPLE and (tag.isdigit() or len(tag) == 1)
        if person or (word in _INITIALS and tag.isdigit()):
            rest = parts[:at] + parts[at + 2 :]
            return Slot(column, f"{word}{tag}" if rest else column, _question(rest))
    titled = len(parts) > 1 and parts[0] in names.PEOPLE - names.ALSO_NAMES
    if titled and not any(names.is_subject(word) or word in names.ANSWERS for word in parts[1:]):
        return Slot(column, column, ONLY_QUESTION)
    return None


def numbered_slots(columns: Sequence[str]) -> list[Slot]:
    """Read names such as ``label_1`` and ``bias_2``, or one name that heads several columns."""
    copied = {match[1] for match in map(_COPY.fullmatch, columns) if match}
    found = []
    for column in columns:
        parts = names.words(column) + (["0"] if column in copied else [])
        if len(parts) > 1 and parts[-1].isdigit() and parts[:-1] not in (["q"], ["question"]):
            found.append((column, parts[:-1]))
    sizes = Counter(tuple(stem) for _, stem in found)
    found = [(column, stem) for column, stem in found if sizes[tuple(stem)] > 1]
    questions = {_question(stem) for _, stem in found if not names.is_aside("_".join(stem))}
    seen: Counter[str] = Counter()
    slots = []
    for column, stem in found:
        seen[question := _question(stem)] += 1
        number = seen[question] if copied else names.words(column)[-1]
        plain = questions == {ONLY_QUESTION} == {question} and not copied
        slots.append(Slot(column, column if plain else f"annotator {number}", question))
    return slots


def crossed_slots(columns: Sequence[str], scheme: Scheme | None) -> list[Slot]:
    """Read names such as ``Ana bias`` or ``label_ben``: a question and a person, either first."""
    best: list[Slot] = []
    for person_first in (True, False):
        slots = []
        for column in columns:
            pieces = [piece for piece in re.split(r"[\s_:.()\[\]-]+", column) if piece]
            if len(pieces) < 2:
                continue
            person = pieces.pop(0 if person_first else -1)
            question = "_".join(pieces).casefold()
            asked = scheme and scheme.find(question)
            if is_person(person) and (asked or _reads_as_question(question)):
                slots.append(Slot(column, person, _question(question.split("_"))))
        people = Counter(slot.question for slot in slots)
        best = max(best, [slot for slot in slots if people[slot.question] > 1], key=len)
    return best


def _reads_as_question(name: str) -> bool:
    return names.is_answer(name) or names.is_subject(name)


def is_person(name: str) -> bool:
    """Say whether nothing in a name speaks against its being a person's."""
    unlike = (names.is_subject, names.is_derived, names.is_aside, names.is_answer, names.is_split)
    return not any(test(name) for test in unlike)
