"""Gives each label one spelling: the scheme's, or else the one that most people used."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.conditions import asked_rows
from tercet.core.errors import counted, listing, suggestion
from tercet.core.kinds import KINDS, encode_choices, split_choices
from tercet.core.text import label_key, normalise
from tercet.formats.votes.codes import (
    answer_key,
    as_sets,
    is_list,
    is_number,
    natural_order,
    only,
    renamed,
    tally,
)
from tercet.formats.votes.exports.label_studio_tasks import TAXONOMY_STEP
from tercet.formats.votes.file_votes import Stack

if TYPE_CHECKING:
    from tercet.core.scheme import Kind, Question, Scheme


def without_blanks(cells: pd.Categorical, blanks: Sequence[str]) -> pd.Categorical:
    keys = {"", *map(label_key, blanks)}
    return renamed(cells, [None if label_key(c) in keys else c for c in cells.categories.tolist()])


def made_same(cells: pd.Categorical, pairs: Sequence[str]) -> pd.Categorical:
    """Apply ``--same Y=yes``, also to the labels in a set."""
    wanted = {label_key(old): new for old, _, new in (pair.partition("=") for pair in pairs)}

    def respelled(cell: str, members: list[str]) -> str:
        if label_key(cell) in wanted or wanted.keys().isdisjoint(map(label_key, members)):
            return wanted.get(label_key(cell), cell)
        return encode_choices([wanted.get(label_key(one), one) for one in members])

    values = cells.categories.tolist()
    return renamed(cells, list(map(respelled, values, as_sets(values) or [[]] * len(values))))


def in_scheme_spelling(
    stack: Stack, answers: dict[str, pd.Categorical], answered: NDArray[np.bool_], scheme: Scheme
) -> dict[str, pd.Categorical]:
    """Respell the answers. One that would be a vote and is outside the scheme is an error."""
    spelled: dict[str, pd.Categorical] = {}
    for question in [question for question in scheme.questions if question.name in answers]:
        cells = answers[question.name]
        labels = renamed(cells, [_canonical(question, cell) for cell in cells.categories])
        outside = answered & pd.notna(cells) & pd.isna(labels)
        if outside.any() and spelled:
            asked = asked_rows(scheme, question, pd.DataFrame(spelled))
            if unasked := int((outside & ~asked).sum()):
                stack.reading.append(
                    f"Left out: {counted(unasked, 'value')} outside the scheme under "
                    f"{question.name!r}, where that question was not to be asked."
                )
            outside &= asked
        if outside.any():
            row, values = int(outside.argmax()), pd.unique(np.asarray(cells[outside]))
            more = f" ({counted(int(outside.sum()), 'such vote')} in all: {listing(values)})"
            more = more if outside.sum() > 1 else ""
            raise stack.error(
                f"{cells[row]!r} is not a label of {question.name!r}{more}.",
                f"{suggestion(label_key(cells[row]), question.labels)}The labels are "
                f"{listing(question.labels, 20)}. Mend the file, add the spelling to the "
                "scheme's aliases, or give --blank VALUE if it means no answer.",
                row,
            )
        one_label = question.behaviour.is_choice and not question.behaviour.is_set
        order = question.labels if one_label else sorted(labels.categories)
        spelled[question.name] = labels.set_categories(pd.Index(order, dtype=str))
    return spelled


def _canonical(question: Question, cell: str) -> str | None:
    if found := question.canonical(cell):
        return found
    chosen = split_choices(cell) if is_list(cell) else [cell]
    leaves = [answer_key(label.rpartition(TAXONOMY_STEP)[2]) for label in chosen]
    if question.behaviour.is_set:
        return question.canonical(encode_choices(leaves))
    return question.canonical(leaves[0]) if len(leaves) == 1 else None


def in_one_spelling(
    stack: Stack, question: str, cells: pd.Categorical, by_people: NDArray[np.bool_]
) -> tuple[pd.Categorical, Kind]:
    """Spell each label as most people did, and work out the question's kind."""
    values: list[str] = cells.categories.tolist()
    counts = tally(only(cells, by_people))
    # A model's rambling answer does not make a question multiple choice.
    by_models = (counts == 0) & (tally(cells) > 0)
    sets = as_sets(values) if as_sets(cells.categories[~by_models].tolist()) else None
    members = [list(map(normalise, labels)) for labels in sets or [[value] for value in values]]
    uses: Counter[str] = Counter()
    for labels, count in zip(members, counts.tolist(), strict=True):
        uses.update(dict.fromkeys(labels, count))
    by_key: dict[str, str] = {}
    spelling = {}
    for label in sorted(uses, key=lambda label: (-uses[label], label)):
        key = answer_key(label)
        spelling[label] = by_key.setdefault(key, key if is_number(key) else label)
    if changed := [f"{old!r} as {new!r}" for old, new in spelling.items() if old != new]:
        more = " and so on" if changed[6:] else ""
        stack.reading.append(f"Under {question!r}, read {', '.join(changed[:6])}{more}.")
    write = encode_choices if sets else "".join
    cells = renamed(cells, [write([spelling[label] for label in labels]) for labels in members])
    cells = cells.reorder_categories(sorted(cells.categories, key=natural_order))
    shown = [KINDS[part.kinds[question]] for part in stack.parts if question in part.kinds]
    ordered = any(kind.is_ordered for kind in shown)
    return cells, "multiple" if sets else "ordinal" if ordered else "single"
