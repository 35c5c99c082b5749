"""Reads a model's reply as answers. Nothing is guessed: what is no label is counted as such."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from tercet.annotation.models.prompt import sole_choice
from tercet.core.annotators import CUT_OFF, LABELLED, OUTSIDE, REFUSED
from tercet.core.conditions import is_asked
from tercet.core.scheme import Question, Scheme
from tercet.core.spans import mark, spans_of_quotations
from tercet.core.text import whole_characters

_THINKING = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)
_REFUSAL = re.compile(
    r"\bI\s*(['’]m|am)?\s+(sorry|apologi[sz]e|can['’]?t|cannot|can not|won['’]t|will not|refuse"
    r"|must decline|unable|not able|not comfortable)\b|\bsorry, but\b",
    re.IGNORECASE,
)
_ANSWER = re.compile(r"\A\W*(answer|label)\W*:", re.IGNORECASE)
_MOST_OBJECTS = 50


class Reply(NamedTuple):
    """`model_id` is the server's own name for the model that answered."""

    text: str
    model_id: str = ""
    refused: bool = False
    cut_off: bool = False
    tokens: int = 0


def read_reply(reply: Reply, scheme: Scheme, text: str) -> dict[str, tuple[str | None, str]]:
    """Return the label and the status for each question that the model's own answers call for."""
    words = _THINKING.sub("", whole_characters(reply.text)).strip()
    given = {} if reply.refused else _given(words, scheme, reply.cut_off)
    if reply.refused or (not given and _REFUSAL.search(words)):
        missing = REFUSED
    else:
        missing = CUT_OFF if reply.cut_off and not given else OUTSIDE
    labels: dict[str, str | None] = {}
    for question in scheme.questions:
        if is_asked(scheme, question, labels):
            labels[question.name] = _label(question, given.get(question.name), text)
    return {name: (one, missing if one is None else LABELLED) for name, one in labels.items()}


def _given(words: str, scheme: Scheme, cut_off: bool) -> dict[str, Any]:
    """Find the one JSON object that answers, whatever stands around it."""
    found: list[dict[str, Any]] = []
    start = words.find("{")
    for _ in range(_MOST_OBJECTS):
        if start < 0:
            break
        end = start + 1
        with suppress(ValueError, RecursionError):
            fields, end = json.JSONDecoder().raw_decode(words, start)
            named = {q.name: one for key, one in fields.items() if (q := scheme.find(key))}
            found += [named] if named and named not in found else []
        start = words.find("{", end)
    if found:
        return found[0] if len(found) == 1 else {}
    question, bare = sole_choice(scheme), _ANSWER.sub("", words).strip("\"'`*. \n")
    return {question.name: bare} if question and not cut_off and question.spelled(bare) else {}


def _label(question: Question, value: object, text: str) -> str | None:
    kind = question.behaviour
    if kind.marks_text:
        return _marking(question, value, text)
    if isinstance(value, bool):
        return question.spelled(str(value)) or question.spelled("yes" if value else "no")
    if isinstance(value, list):
        stored = kind.store([str(one) for one in value])
        return stored and question.canonical(whole_characters(stored))
    if isinstance(value, str | int | float) and str(value).strip():
        return question.canonical(whole_characters(str(value)))
    return None


def _marking(question: Question, value: object, text: str) -> str | None:
    if not isinstance(value, list):
        return None
    try:
        spans = spans_of_quotations([(str(v["words"]), str(v["label"])) for v in value], text)
    except (LookupError, TypeError, ValueError):
        return None
    return question.canonical(mark(text, spans)[0])
