"""Splits the headers of a table with one column per annotator into a person and a question."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from tercet.core.text import name_key, person_key
from tercet.formats.votes import column_names as names
from tercet.formats.votes.column_names import ONLY_QUESTION, words
from tercet.formats.votes.layout import Layout
from tercet.formats.votes.plain.shared_labels import agreement, grid, largest_group
from tercet.formats.votes.unclear import Choice

_INITIALS = ("a", "r", "c", "w", "h", "j", "l", "v", "user")  # a1, r2...
COPY = re.compile(r"(.+?)(?: \((\d+)\)|\.(\d+))")  # how a header that repeats is made distinct
_BETWEEN_WORDS = re.compile(r"[\s_:.()\[\]-]+")
_CLEARLY_MORE = 0.25  # in κ


class Slot(NamedTuple):
    """A column of one annotator's answers to one question."""

    column: str
    annotator: str
    question: str


def plain_slots(columns: Sequence[str]) -> list[Slot]:
    return [Slot(column, column, ONLY_QUESTION) for column in columns]


def _question(parts: Sequence[str]) -> str:
    return "_".join(part for part in parts if part not in names.ANSWERS) or ONLY_QUESTION


def marked_slots(layout: Layout, columns: Sequence[str]) -> list[Slot]:
    """Read names such as ``ann1``, ``bias_ann1``, ``Rater A: bias`` and ``coder_ana``."""
    slots = {slot.column: slot for slot in map(_marked_slot, columns) if slot}
    titled = [
        column
        for column in columns
        if column not in slots and len(parts := words(column)) > 1
        if parts[0] in names.PEOPLE - names.ALSO_NAMES and names.ANSWERS.isdisjoint(parts)
    ]
    # coder_ana and coder_ben share their labels. coder_age and coder_gender do not.
    slots |= {slot.column: slot for slot in plain_slots(largest_group(layout, titled))}
    return [slots[column] for column in columns if column in slots]


def _marked_slot(column: str) -> Slot | None:
    parts = words(column)
    for at, (word, tag) in enumerate(pairwise(parts)):
        person = word in names.PEOPLE and (tag.isdigit() or len(tag) == 1)
        if person or (word in _INITIALS and tag.isdigit()):
            rest = parts[:at] + parts[at + 2 :]
            return Slot(column, f"{word}{tag}" if rest else column, _question(rest))
    return None


def numbered_slots(columns: Sequence[str]) -> list[Slot]:
    """Read names such as ``label_1`` and ``bias_2``, or one name that heads several columns."""
    copied = {match[1] for match in map(COPY.fullmatch, columns) if match}
    found = []
    for column in columns:
        parts = words(column) + (["0"] if column in copied else [])
        if len(parts) > 1 and parts[-1].isdigit() and parts[:-1] not in (["q"], ["question"]):
            found.append((column, parts[:-1]))
    sizes = Counter(tuple(stem) for _, stem in found)
    found = [(column, stem) for column, stem in found if sizes[tuple(stem)] > 1]
    questions = {_question(stem) for _, stem in found if not names.is_aside("_".join(stem))}
    seen: Counter[str] = Counter()
    slots = []
    for column, stem in found:
        seen[question := _question(stem)] += 1
        number = seen[question] if copied else words(column)[-1]
        plain = questions == {ONLY_QUESTION} == {question} and not copied
        slots.append(Slot(column, column if plain else f"annotator {number}", question))
    return slots


def crossed_readings(columns: Sequence[str]) -> list[list[Slot]]:
    """Split names such as ``Ana bias`` or ``label_ben`` in both ways: person first, and last."""
    readings = []
    for position in (0, -1):
        slots = []
        for column in columns:
            pieces = [piece for piece in _BETWEEN_WORDS.split(column) if piece]
            if len(pieces) > 1 and (person := pieces.pop(position)).casefold() not in names.ANSWERS:
                slots.append(Slot(column, person, _question([p.casefold() for p in pieces])))
        people = Counter(slot.question for slot in slots)
        readings.append([slot for slot in slots if people[slot.question] > 1])
    return readings


def crossed_slots(layout: Layout, columns: Sequence[str]) -> list[Slot]:
    """Choose the half of such names that is the question: its columns agree with each other."""
    readings = list(filter(None, crossed_readings(columns)))
    halves = [(column, *_BETWEEN_WORDS.split(column, maxsplit=1), "") for column in columns]
    # In label_ana maria, all that follows the first word is the name.
    whole = [
        Slot(h[0], h[2], ONLY_QUESTION)
        for h in halves
        if h[2] and _question(words(h[1])) == ONLY_QUESTION
    ]
    if len(whole) > 1 and not any(_is_grid(slots) for slots in readings):
        readings.insert(0, whole)
    for slots in readings:
        asked = all(is_question(layout, slot.question) for slot in slots)
        labels = all(s.question == ONLY_QUESTION for s in slots) and _share_labels(layout, slots)
        if (asked or labels) and not any(is_question(layout, slot.annotator) for slot in slots):
            return slots
    readings = [slots for slots in readings if _is_grid(slots) and _share_labels(layout, slots)]
    if len(readings) < 2:
        return readings[0] if readings else []
    first, second = (_mean_agreement(layout, slots) for slots in readings)
    if abs(first - second) > _CLEARLY_MORE + 1 / np.sqrt(len(layout.table.frame)):
        return readings[first < second]
    people = [list(dict.fromkeys(slot.annotator for slot in slots)) for slots in readings]
    raise layout.ambiguous(
        f"In names such as {readings[0][0].column!r}, either half could be the annotator.",
        "--annotators NAME,NAME, or with --item-columns if each row is a person",
        *(Choice(f"If {one[0]!r} is a person", {"annotators": one}) for one in people),
    )


def with_models(layout: Layout, slots: Sequence[Slot]) -> list[Slot]:
    """Add columns such as ``bias_gpt-4o``, by the names that the user gave, which stay whole."""
    given, questions = layout.request.columns, {slot.question for slot in slots}
    found = {slot.column: slot for slot in slots}
    for name, column in product((*given.models, *given.persons), layout.free):
        parts, own = words(column), words(name)
        ends = (parts[: len(own)], parts[len(own) :]), (parts[-len(own) :], parts[: -len(own)])
        for person, rest in ends:
            if rest and person == own and _question(rest) in questions:
                found[column] = Slot(column, name, _question(rest))
    return list(found.values())


def _by_question(slots: Sequence[Slot]) -> list[list[str]]:
    questions = dict.fromkeys(slot.question for slot in slots)
    return [[slot.column for slot in slots if slot.question == one] for one in questions]


def _share_labels(layout: Layout, slots: Sequence[Slot]) -> bool:
    filled = filter(None, (list(filter(layout.distinct, own)) for own in _by_question(slots)))
    return all(2 * len(largest_group(layout, own)) > len(own) for own in filled)


def _is_grid(slots: Sequence[Slot]) -> bool:
    """Say whether several people each have several questions."""
    return 1 < len({person_key(slot.annotator) for slot in slots}) <= len(slots) / 2


def _mean_agreement(layout: Layout, slots: Sequence[Slot]) -> float:
    return float(np.mean([agreement(grid(layout, own)) for own in _by_question(slots)]))


def is_question(layout: Layout, name: str) -> bool:
    """Say whether a name is that of a question: the scheme's, or else a built-in scheme's."""
    scheme = layout.request.scheme
    return name.endswith("?") or bool(
        scheme.find(name) if scheme else name_key(name) in _built_in()
    )


@cache
def _built_in() -> set[str]:
    from tercet.core.scheme import built_in_schemes, load_scheme

    schemes = map(load_scheme, built_in_schemes())
    return {name_key(target.name) for scheme in schemes for target in scheme.targets}
