"""Gives each label one spelling, and points out the labels that look like slips."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.annotation.readers.codes import natural_order, renamed, tally
from tercet.annotation.readers.label_studio_tasks import TAXONOMY_STEP
from tercet.annotation.readers.stack import Stack
from tercet.core.choices import encode_choices, split_choices
from tercet.core.conditions import asked_rows
from tercet.core.errors import counted, listing, suggestion
from tercet.core.scheme import Kind, Question, Scheme
from tercet.core.text import label_key, loose_key, normalise

_LIST = re.compile(r"""\s*\[\s*(["'\d].*)?\]\s*""", re.DOTALL)
_DECIMAL_COMMA = re.compile(r"([-+]?\d+),(\d\d?)")
_MISSING = frozenset({"na", "n/a", "nan", "null", "<na>", "-", "--", "?", ".", "skip", "skipped"})
_ERRORS = re.compile(r"#(n/a|ref!|value!|div/0!|name\?|num!|null!)")
_MOST_LABELS = 40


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
        order = sorted(labels.categories) if question.kind == "multiple" else question.labels
        spelled[question.name] = labels.set_categories(pd.Index(order, dtype=str))
    return spelled


def _canonical(question: Question, cell: str) -> str | None:
    if found := question.canonical(cell):
        return found
    chosen = split_choices(cell) if _LIST.fullmatch(cell) else [cell]
    leaves = [_key(label.rpartition(TAXONOMY_STEP)[2]) for label in chosen]
    if question.kind == "multiple":
        return question.canonical(encode_choices(leaves))
    return question.canonical(leaves[0]) if len(leaves) == 1 else None


def _key(label: str) -> str:
    key = label_key(unicodedata.normalize("NFKC", label).replace("\u2212", "-"))
    return f"{decimal[1]}.{decimal[2]}" if (decimal := _DECIMAL_COMMA.fullmatch(key)) else key


def in_one_spelling(
    stack: Stack, question: str, cells: pd.Categorical, answered: NDArray[np.bool_]
) -> tuple[pd.Categorical, Kind]:
    """Spell each label as most people did, and work out the question's kind."""
    values: list[str] = cells.categories.tolist()
    sets = _as_sets(values)
    counts = tally(cells[answered]).tolist()
    uses: Counter[str] = Counter()
    for labels, count in zip(sets or [[value] for value in values], counts, strict=True):
        uses.update(dict.fromkeys(map(normalise, labels), count))
    spelling: dict[str, str] = {}
    totals: Counter[str] = Counter()
    for label in sorted(uses, key=lambda label: (-uses[label], label)):
        key = _key(label)
        name = spelling.setdefault(key, key if np.isfinite(natural_order(key)[0]) else label)
        totals[name] += uses[label]
    if respelled := [label for label in uses if spelling[_key(label)] != label]:
        pairs = ", ".join(f"{label!r} as {spelling[_key(label)]!r}" for label in respelled[:6])
        stack.reading.append(f"Under {question!r}, read {pairs}{'…' if respelled[6:] else '.'}")
    if sets:
        names = [encode_choices(spelling[_key(label)] for label in labels) for labels in sets]
    else:
        names = [spelling[_key(value)] for value in values]
    cells = renamed(cells, names)
    cells = cells.reorder_categories(sorted(cells.categories, key=natural_order))
    _point_out_strays(stack, question, cells, +totals, in_sets=bool(sets))
    ordinal = any(part.kinds.get(question) == "ordinal" for part in stack.parts)
    return cells, "multiple" if sets else "ordinal" if ordinal else "single"


def _as_sets(values: list[str]) -> list[list[str]] | None:
    """Return each value's labels if the question is multiple choice."""
    listed = [bool(_LIST.fullmatch(value)) for value in values]
    alone = {label_key(value) for value in values}
    joined = []
    for value, is_list in zip(values, listed, strict=True):
        parts = split_choices(value) if is_list or re.search(r"[;|]|\D,|, ", value) else []
        # "a; b" is a set only if a and b are also answers on their own.
        known = sum(label_key(part) in alone for part in parts)
        joined.append(parts if is_list or (len(parts) > 1 and known > len(parts) // 2) else None)
    if all(parts is None for parts in joined):
        return None
    return [
        [part for part in (re.split("[;|]", value) if parts is None else parts) if part.strip()]
        for value, parts in zip(values, joined, strict=True)
    ]


def _point_out_strays(
    stack: Stack, question: str, cells: pd.Categorical, totals: Counter[str], *, in_sets: bool
) -> None:
    def place(label: str) -> str:
        codes = [
            code
            for code, cell in enumerate(cells.categories)
            if label in (split_choices(cell) if in_sets else [cell])
        ]
        first = stack.where(int(np.isin(cells.codes, codes).argmax()))
        return f"{label!r} ({counted(totals[label], 'vote')}, first in {first})"

    missing = [
        label for label in totals if _key(label) in _MISSING or _ERRORS.fullmatch(_key(label))
    ]
    for label in missing:
        stack.warnings.append(
            f"Under {question!r}, {place(label)} is read as a label. If it means no answer, "
            f"give --blank {label!r}."
        )
    ranked = [label for label, _ in totals.most_common() if label not in missing]
    numbers = sum(np.isfinite(natural_order(label)[0]) for label in ranked)
    votes, strays = totals.total(), []
    # A label that was picked from a list is no slip for being rare.
    typed = not in_sets and not all(part.server_ids for part in stack.parts)
    for rank, label in enumerate(ranked[: 10 * _MOST_LABELS]):
        is_number = np.isfinite(natural_order(label)[0])
        like = None if is_number else _commoner_twin(label, ranked[:rank], totals)
        rare = totals[label] <= max(1, votes // 200) and votes >= 5 * len(ranked)
        odd_one_out = not is_number and numbers == len(ranked) - 1 > 1
        if like or odd_one_out or (rare and 2 < len(ranked) <= _MOST_LABELS and typed):
            strays.append((label, like))
    if strays:
        described = [
            place(label) + (f", which is like {like!r}" if like else "")
            for label, like in strays[:5]
        ]
        stack.warnings.append(
            f"Under {question!r}, a rare or stray label counts as a label of its own: "
            f"{'; '.join(described)}{f'; and {len(strays) - 5} more' if strays[5:] else ''}. "
            "If it is a slip, mend the file."
        )


def _commoner_twin(label: str, commoner: Sequence[str], totals: Counter[str]) -> str | None:
    key = loose_key(label)
    for other in commoner[:_MOST_LABELS]:
        rival = loose_key(other)
        if key == rival:
            return other
        if 5 * totals[label] <= totals[other] and not re.search(r"\d", key + rival):
            short, long = sorted((key, rival), key=len)
            negated = long.endswith(short) and len(long) > len(short) + 1
            similar = difflib.SequenceMatcher(None, key, rival).ratio() >= 0.8 and not negated
            if similar or (len(key) == 1 and rival.startswith(key)):
                return other
    return None
