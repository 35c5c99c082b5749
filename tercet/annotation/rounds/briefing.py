"""What annotators are shown of a round, in every way of labelling."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from markdown_it import MarkdownIt

from tercet.annotation.rounds.quoting import with_words
from tercet.core.items import Item
from tercet.core.kinds import LONGEST_WRITTEN_ANSWER
from tercet.core.personal import mask_personal
from tercet.core.scheme import Question, Scheme
from tercet.core.text import label_key, normalise
from tercet.core.wording import Wording, filled
from tercet.study.folder import Study
from tercet.study.records.items import read_whole_items
from tercet.study.records.quotations import WITHDRAWN
from tercet.study.records.rounds import Assignment, Round, read_document, round_scheme

# Makes an empty choice differ from no answer. It comes back so, however the scheme words it.
NONE_OF_THESE = "(none of these)"

_WARNING = "Some of these texts may be offensive. You may skip any, without giving a reason."

# Label Studio resets every margin.
_STYLE = """
.tercet-guide h1 { font-size: 1.35em; line-height: 1.3; }
.tercet-guide h2, .tercet-guide h3 { font-size: 1.15em; line-height: 1.3; margin: 1.2em 0 0.3em; }
.tercet-guide h3 { font-size: 1em; }
.tercet-guide :is(p, li, td, h1, h2, h3) { unicode-bidi: plaintext; }
.tercet-guide p, .tercet-guide table { margin: 0.6em 0; }
.tercet-guide ul, .tercet-guide ol { list-style: revert; margin: 0.6em 0;
  padding-inline-start: 1.5em; }
.tercet-guide table { border-collapse: collapse; font-size: 0.9em; }
.tercet-guide td, .tercet-guide th { border: 1px solid #bbb; padding: 0.25em 0.5em; }
"""


def markdown_parser() -> MarkdownIt:
    """Raw HTML stays text, and no image is fetched."""
    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


@dataclass(frozen=True)
class Briefing:
    """The scheme and guidelines as they stood when the round was opened."""

    scheme: Scheme
    guidelines: str
    is_adjudication: bool

    @property
    def wording(self) -> Wording:
        return self.scheme.wording

    @property
    def questions(self) -> list[Question]:
        """The questions that are put. Written answers never tie, so an adjudicator gets none."""
        questions = self.scheme.questions
        return [one for one in questions if not (self.is_adjudication and one.behaviour.is_written)]

    @property
    def content_warning(self) -> str:
        return self.scheme.content_warning or _WARNING

    @property
    def html(self) -> str:
        """The guidelines, which open with the content warning unless they have their own."""
        body: str = markdown_parser().render(self.guidelines)
        heading, direction = self.wording.warning_heading, self.wording.direction
        if heading.lower() not in self.guidelines.lower():
            warning = f"<strong>{escape(heading)}.</strong> {escape(self.content_warning)}"
            body = f"<p>{warning}</p>{body}"
        return f'<div class="tercet-guide" dir="{direction}"><style>{_STYLE}</style>{body}</div>'


def read_briefing(study: Study, round_: Round) -> Briefing:
    guidelines = read_document(study, "guidelines", round_.guidelines)
    return Briefing(round_scheme(study, round_), guidelines, round_.kind.gives_rulings)


def prompt(question: Question) -> str:
    return question.prompt or question.name


def condition_in_words(question: Question, wording: Wording) -> str:
    """Return, for example, ``Only if bias is yes or stereotype is yes.``"""
    if question.asked_when is None:
        return ""
    either, both = f" {wording.either} ", f" {wording.both} "
    any_of, all_of = (
        [
            filled(wording.answer_is, question=wording.name(name), label=either.join(labels))
            for name, labels in clause.items()
        ]
        for clause in (question.asked_when.any, question.asked_when.all)
    )
    condition = both.join(filter(None, [*all_of, either.join(any_of)]))
    return filled(wording.only_if, condition=condition)


def read_answer(question: Question, chosen: Sequence[str]) -> str | None:
    """Return the label for what an annotator chose, or None if that is outside the scheme."""
    labels = [label for label in chosen if label_key(label) != NONE_OF_THESE]
    answer = question.behaviour.store(labels)
    return None if answer is None else question.canonical(answer)


def read_written(question: Question, typed: str) -> str:
    """Return a written answer as it is stored. Raises ValueError for one past the limit."""
    if (answer := question.canonical(typed)) is None:
        length = len(normalise(typed))
        raise ValueError(f"It has {length:,} characters, and {LONGEST_WRITTEN_ANSWER:,} fit.")
    return answer


def written_hint(wording: Wording) -> str:
    return filled(wording.written_hint, limit=LONGEST_WRITTEN_ANSWER)


def offered_labels(question: Question) -> list[str]:
    """Return what an annotator can choose from."""
    return [*question.labels, *([NONE_OF_THESE] if question.behaviour.is_set else [])]


def shown_label(label: str, wording: Wording) -> str:
    """Return what an annotator sees for one of `offered_labels`."""
    return wording.none_of_these if label == NONE_OF_THESE else label


def shown_text(text: str) -> str:
    """Annotators never see a way to contact somebody, whatever way the text came in."""
    return mask_personal(text, kinds=("email", "phone"))


def shown_fields(study: Study, round_: Round, work: Sequence[Assignment]) -> list[dict[str, Any]]:
    """Return all that is shown of each item, which never includes its details.

    That is its ``text``, an opaque ``uid``, its ``context`` by name if it has any, and for an
    adjudicator the ``votes`` in words.
    """
    items = read_whole_items(study, (one.item for one in work))
    votes = round_.settings.get("votes_shown", {})
    shown = []
    for one in work:
        item = items.get(one.item, Item(WITHDRAWN))
        fields: dict[str, Any] = {"text": shown_text(item.text), "uid": one.uid}
        if context := {name: shown_text(text) for name, text in item.context.items() if text}:
            fields["context"] = context
        if one.item in votes:
            fields["votes"] = shown_text(with_words(votes[one.item], item.text))
        shown.append(fields)
    return shown
