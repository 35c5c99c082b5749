"""Reads the form that the page sends. `CONTROLS` is this channel's table of question kinds."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tercet.annotation.rounds.briefing import NONE_OF_THESE, Briefing, prompt, shown_text
from tercet.core.conditions import is_asked
from tercet.core.scheme import Question
from tercet.core.spans import Span, mark, moved, read_marking
from tercet.core.submissions import ANSWERED, SKIPPED
from tercet.core.text import word_bounds
from tercet.core.wording import filled
from tercet.study.records.quotations import WithdrawnTexts
from tercet.study.records.web import Given

LONGEST_COMMENT = 2_000
_LONGEST_SECONDS = 3_600  # beyond this, somebody left the page open

Form = Mapping[str, Sequence[str]]


class Unusable(Exception):
    """The form makes no submission. The message is in the annotator's language."""


def _read_choice(question: Question, values: Sequence[str], text: str) -> str | None:
    if question.behaviour.is_set and list(values) == [NONE_OF_THESE]:
        return question.behaviour.store([])
    return question.behaviour.store(values) if set(values) <= set(question.labels) else None


def _write_choice(question: Question, answer: str, text: str) -> list[str]:
    return question.chosen(answer) or [NONE_OF_THESE]


def _read_marks(question: Question, values: Sequence[str], text: str) -> str | None:
    """The value is a JSON array of runs: a first word's number, a last word's, and a label's."""
    shown = shown_text(text)
    starts, ends = word_bounds(shown)
    try:
        runs = [(first, last, label) for first, last, label in json.loads(values[0])]
        if any(first < 0 or last < first or label < 0 for first, last, label in runs):
            return None
        spans = [Span(starts[a], ends[b], question.labels[label]) for a, b, label in runs]
    except (ValueError, TypeError, IndexError, RecursionError):
        return None
    return moved(mark(shown, spans)[0], shown, text)


def _write_marks(question: Question, answer: str, text: str) -> list[str]:
    runs = [
        (span.first_word, span.first_word + len(span.words) - 1, question.labels.index(span.label))
        for span in read_marking(moved(answer, text, shown_text(text))).spans
    ]
    return [json.dumps(runs)]


class Control(NamedTuple):
    """How one kind of question is put. The functions also take the item's stored text.

    Attributes:
        macro: the name of what draws it, in ``templates/controls.html``.
        read: turns the form's values into a stored answer, or into None if they make none.
        write: turns a stored answer back into the form's values.
    """

    macro: str
    read: Callable[[Question, Sequence[str], str], str | None]
    write: Callable[[Question, str, str], list[str]]


_CHOICES = Control("choices", _read_choice, _write_choice)
CONTROLS = {
    "single": _CHOICES,
    "ordinal": _CHOICES,
    "multiple": _CHOICES,
    "spans": Control("marks", _read_marks, _write_marks),
    "text": Control(
        "written",
        lambda question, values, text: question.canonical(values[0]),
        lambda question, answer, text: [answer],
    ),
}


@dataclass(frozen=True)
class Task:
    """One item as it is put to one person. `text` is its stored text."""

    briefing: Briefing
    questions: Sequence[Question]
    text: str

    def is_optional(self, question: Question) -> bool:
        """An adjudicator is not asked all that a condition depends on, and judges it alone."""
        return self.briefing.is_adjudication and question.asked_when is not None

    def read(self, form: Form, withdrawn: WithdrawnTexts) -> Given:
        """Return what the form hands in, with any quotation of a withdrawn text blanked."""
        words = self.briefing.wording
        comment = field(form, "comment").replace("\r\n", "\n").strip()
        if len(comment) > LONGEST_COMMENT:
            raise Unusable(filled(words.page_long_comment, limit=LONGEST_COMMENT))
        comment, seconds = withdrawn.blank(comment), _seconds(field(form, "seconds"))
        if field(form, "skip"):
            return Given(SKIPPED, {}, comment, seconds)
        answers: dict[str, str] = {}
        for question in self.questions:
            values = [value for value in form.get(f"answer-{question.name}", ()) if value]
            if self.is_optional(question):
                if not values and (answers or question is not self.questions[-1]):
                    continue
            elif not is_asked(self.briefing.scheme, question, answers):
                continue
            answer = CONTROLS[question.kind].read(question, values, self.text) if values else None
            if answer is None:
                raise Unusable(filled(words.please_answer, prompt=prompt(question)))
            is_written = question.behaviour.is_written
            answers[question.name] = withdrawn.blank(answer) if is_written else answer
        if self.briefing.is_adjudication and not comment:
            raise Unusable(words.reason_needed)
        return Given(ANSWERED, answers, comment, seconds)

    def values(self, question: Question, given: Given | None) -> list[str]:
        """Return the form's values for what was handed in earlier."""
        answer = given.answers.get(question.name) if given else None
        return [] if answer is None else CONTROLS[question.kind].write(question, answer, self.text)


def field(form: Form, name: str) -> str:
    return (form.get(name) or [""])[0]


def _seconds(value: str) -> float | None:
    try:
        seconds = float(value)
    except ValueError:
        return None
    return min(seconds, _LONGEST_SECONDS) if math.isfinite(seconds) and seconds >= 0 else None
