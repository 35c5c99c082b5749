"""Gives each label one spelling, and points out labels, names and texts that look mistyped."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.conditions import asked_rows
from tercet.core.errors import counted, listing, suggestion
from tercet.core.kinds import decode_choices, encode_choices, split_choices
from tercet.core.submissions import ANSWERED, standing_rows
from tercet.core.text import label_key, letters_key, loose_key, normalise
from tercet.formats.votes.codes import (
    answer_key,
    as_sets,
    is_list,
    is_number,
    natural_order,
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
    if question.kind == "multiple":
        return question.canonical(encode_choices(leaves))
    return question.canonical(leaves[0]) if len(leaves) == 1 else None


def in_one_spelling(
    stack: Stack, question: str, cells: pd.Categorical
) -> tuple[pd.Categorical, Kind]:
    """Spell each label as most people did, and work out the question's kind."""
    values: list[str] = cells.categories.tolist()
    sets = as_sets(values)
    members = [list(map(normalise, labels)) for labels in sets or [[value] for value in values]]
    uses: Counter[str] = Counter()
    for labels, count in zip(members, tally(cells).tolist(), strict=True):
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
    ordinal = any(part.kinds.get(question) == "ordinal" for part in stack.parts)
    return cells, "multiple" if sets else "ordinal" if ordinal else "single"


_NO_ANSWER = re.compile(r"n/?a|nan|null|<na>|--?|[?.]|skip(ped)?|#(n/a|[a-z/0]+[!?])")
_NOT_A_PERSON = re.compile(
    r"(gold|majority|consensus|ground.?truth|model|pred|llm|final)(\b|_)|(chat)?gpt|adjudicat",
    re.I,
)
_MOST_LABELS = 40
_ENOUGH_VOTES = 5
_SHOWN = 5


def stray_labels(stack: Stack, question: str, votes: pd.Categorical, *, sets: bool) -> list[str]:
    """Warn of labels that may mean no answer, and of rare or misspelt ones."""
    members = [decode_choices(cell) if sets else [cell] for cell in votes.categories.tolist()]
    totals: Counter[str] = Counter()
    for labels, count in zip(members, tally(votes).tolist(), strict=True):
        totals.update(dict.fromkeys(labels if count else (), count))

    def described(label: str) -> str:
        codes = [code for code, labels in enumerate(members) if label in labels]
        first = stack.where(int(np.isin(votes.codes, codes).argmax()))
        return f"{label!r} ({counted(totals[label], 'vote')}, first in {first})"

    unanswered = [label for label in totals if _NO_ANSWER.fullmatch(answer_key(label))]
    warnings = [
        f"Under {question!r}, {described(label)} is read as a label. If it means no answer, "
        f"give --blank {label!r}."
        for label in unanswered
    ]
    ranked = [label for label, _ in totals.most_common() if label not in unanswered]
    # A label that was picked from a list is no slip for being rare.
    typed = not sets and not all(part.server_ids for part in stack.parts)
    if strays := _strays(ranked, totals, typed=typed):
        shown = [
            described(label) + (f", which is like {like!r}" if like else "")
            for label, like in strays[:_SHOWN]
        ]
        more = f"; and {len(strays) - _SHOWN} more" if strays[_SHOWN:] else ""
        warnings.append(
            f"Under {question!r}, a rare or stray label counts as a label of its own: "
            f"{'; '.join(shown)}{more}. If it is a slip, mend the file."
        )
    return warnings


def _strays(
    ranked: list[str], totals: Counter[str], *, typed: bool
) -> list[tuple[str, str | None]]:
    """Return each stray label, with the commoner label that it is like."""
    votes, words = totals.total(), [label for label in ranked if not is_number(label)]
    can_be_rare = typed and 2 < len(ranked) <= _MOST_LABELS and votes >= 4 * len(ranked)
    strays = []
    for rank, label in enumerate(ranked[: 10 * _MOST_LABELS]):
        like = None if is_number(label) else _twin(label, ranked[:rank], totals)
        others_of_its_kind = (len(ranked) - len(words) if is_number(label) else len(words)) - 1
        odd_one_out = not others_of_its_kind and len(ranked) > 2
        if like or odd_one_out or (can_be_rare and totals[label] <= max(1, votes // 200)):
            strays.append((label, like))
    return strays


def _twin(label: str, commoner: Sequence[str], totals: Counter[str]) -> str | None:
    key = letters_key(label)
    for other in commoner[:_MOST_LABELS]:
        rival = letters_key(other)
        if key == rival:
            return other
        if 5 * totals[label] <= totals[other] and not re.search(r"\d", key + rival):
            short, long = sorted((key, rival), key=len)
            negated = long.endswith(short) and len(long) > len(short) + 1
            similar = difflib.SequenceMatcher(None, key, rival).ratio() >= 0.8 and not negated
            if similar or (len(short) == 1 and long.startswith(short)):
                return other
    return None


def own_vocabulary(question: str, votes: pd.Categorical, annotators: pd.Categorical) -> list[str]:
    """Warn of somebody who writes Y and N where the others write yes and no."""
    width = len(votes.categories)
    if not 2 < width <= _MOST_LABELS:
        return []
    given = votes.codes >= 0
    pairs = annotators.codes[given].astype(np.int64) * width + votes.codes[given]
    uses = np.bincount(pairs, minlength=len(annotators.categories) * width).reshape(-1, width)
    shared = (uses > 0).sum(axis=0) > 1
    apart = np.flatnonzero((uses.sum(axis=1) >= _ENOUGH_VOTES) & ~uses[:, shared].any(axis=1))
    if not apart.size or (uses.sum(axis=1) > 0).sum() < 2:
        return []
    return [
        f"Under {question!r}, {annotators.categories[apart[-1]]!r} uses only labels that nobody "
        f"else does: {listing(votes.categories[uses[apart[-1]] > 0])}. If they are the others' "
        "labels in other words, give a --scheme with aliases."
    ]


def repeats(stack: Stack, records: pd.DataFrame, rows: NDArray[np.intp]) -> list[str]:
    """Warn of submissions that the same person's later one in that round replaces."""
    replaced = (records["status"] == ANSWERED).to_numpy().copy()
    replaced[standing_rows(records)] = False
    if not replaced.any():
        return []
    first = int(replaced.argmax())
    return [
        f"An annotator has more than one submission for an item, and only the latest counts: "
        f"{counted(int(replaced.sum()), 'earlier submission')} replaced, the first by "
        f"{records['annotator'][first]!r} in {stack.where(int(rows[first]))}."
    ]


def not_people(annotators: pd.Categorical) -> list[str]:
    """Warn of gold or a model among the annotators of a table with one row per vote."""
    found = [
        name
        for name in annotators.categories[tally(annotators) > 0].tolist()
        if _NOT_A_PERSON.match(name)
    ]
    if not found:
        return []
    return [
        f"The rows of {listing(found)} count as an annotator's votes. If they are gold or "
        "predictions, delete them."
    ]


def twin_annotators(annotators: pd.Categorical) -> list[str]:
    twins: dict[str, list[str]] = {}
    for name in annotators.categories.tolist():
        if not re.search(r"\d\W+\d", name):
            twins.setdefault(letters_key(name), []).append(name)
    return [
        f"{listing(names)} count as different annotators. If they are one, spell the name one way."
        for names in twins.values()
        if len(names) > 1
    ][:_SHOWN]


def split_texts(stack: Stack, texts: pd.Categorical, annotators: pd.Categorical) -> list[str]:
    """Where items go by their text, warn of a text that seems to have been retyped or edited."""
    loose = renamed(texts, [loose_key(text) for text in texts.categories.tolist()])
    rows = pd.DataFrame({"text": texts.codes, "loose": loose.codes, "annotator": annotators.codes})
    rows = rows.drop_duplicates(["text", "annotator"])
    warnings = []
    # Two spellings that one person labelled both of are two items.
    both = rows.loc[rows.duplicated(["loose", "annotator"]), "loose"]
    spellings = rows[~rows["loose"].isin(both)].drop_duplicates("text")
    retyped = spellings[spellings.duplicated("loose")]
    if len(retyped):
        warnings.append(
            f"Annotators have {counted(len(retyped), 'text')} in different spellings (see "
            f"{stack.where(retyped.index[0])}). Each spelling counts as an item of its own: make "
            "them the same, or add a column of item ids."
        )
    alone = rows.drop_duplicates("loose", keep=False)
    if 0 < 2 * len(alone) < len(loose.categories):
        warnings.append(
            f"Only one annotator has {counted(len(alone), 'text')} (see "
            f"{stack.where(alone.index[0])}). Items are matched by their text, so check that it "
            "was not edited."
        )
    return warnings
