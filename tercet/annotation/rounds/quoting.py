"""Spans as people type and read them: by quoting the words."""

import re

from tercet.core.errors import listing
from tercet.core.scheme import Question
from tercet.core.spans import mark, read_marking, spans_of_quotations
from tercet.core.text import label_key
from tercet.core.wording import Wording
from tercet.formats.tables.sheets import BETWEEN_QUOTATIONS

_AFTER_LABEL = re.compile("[:\N{FULLWIDTH COLON}]")
_OFFSETS = re.compile(r"⟦(\d+):(\d+)⟧")


def read_quoted(question: Question, typed: str, text: str, wording: Wording) -> str:
    """Return the stored answer for quotations such as ``so lazy; are [always] late``.

    Where the question has several labels, each quotation starts with its own: ``group: the old``.

    Raises:
        ValueError: a quotation is absent, ambiguous or without its label. The message names it.
    """
    if label_key(typed) in (label_key(wording.nothing_marked), "[]"):
        return mark(text, [])[0]
    parts = [part.strip() for part in BETWEEN_QUOTATIONS.split(typed) if part.strip()] or [typed]
    quoted = [_with_label(question, part, text) for part in parts]
    return mark(text, set(spans_of_quotations(quoted, text)))[0]


def _with_label(question: Question, part: str, text: str) -> tuple[str, str]:
    start, *rest = _AFTER_LABEL.split(part, maxsplit=1)
    label = question.spelled(start) if rest else None
    if len(question.labels) == 1 and (label is None or part.casefold() in text.casefold()):
        label, words = question.labels[0], part
    elif label:
        words = rest[0].strip()
    else:
        labels = listing(question.labels, 20)
        raise ValueError(f"{part!r} does not start with one of {labels} and a colon.")
    # Brackets that the text itself has, as in [email], pick nothing out.
    is_literal = words.casefold() in text.casefold()
    return re.sub(r"[\[\]]", " ", words) if is_literal else words, label


def quotations_of(question: Question, answer: str, wording: Wording) -> str:
    """Describe a stored answer, with offsets for `with_words` to fill in.

    A round keeps this form, so that no piece of a text outlives its withdrawal.
    """
    is_labelled = len(question.labels) > 1
    quotations = [
        f"{one.label + ': ' if is_labelled else ''}“⟦{one.start}:{one.end}⟧”"
        for one in read_marking(answer).spans
    ]
    return " + ".join(quotations) or wording.nothing_marked


def with_words(described: str, text: str) -> str:
    return _OFFSETS.sub(lambda found: text[int(found[1]) : int(found[2])], described)


def has_quotation(described: str) -> bool:
    return "“" in described
