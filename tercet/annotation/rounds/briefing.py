"""What annotators are shown of a round, in every way of labelling."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from markdown_it import MarkdownIt

from tercet.core.personal import mask_personal
from tercet.core.scheme import Question, Scheme
from tercet.core.text import label_key
from tercet.study.folder import Study
from tercet.study.records.items import read_texts
from tercet.study.records.quotations import WITHDRAWN
from tercet.study.records.rounds import Assignment, Round, read_document, round_scheme

NONE_OF_THESE = "(none of these)"  # so that an empty choice differs from no answer

_WARNING = "Some of these texts may be offensive. You may skip any, without giving a reason."

# Label Studio resets every margin.
_STYLE = """
.tercet-guide h1 { font-size: 1.35em; line-height: 1.3; }
.tercet-guide h2, .tercet-guide h3 { font-size: 1.15em; line-height: 1.3; margin: 1.2em 0 0.3em; }
.tercet-guide h3 { font-size: 1em; }
.tercet-guide p, .tercet-guide table { margin: 0.6em 0; }
.tercet-guide ul, .tercet-guide ol { list-style: revert; margin: 0.6em 0; padding-left: 1.5em; }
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
    def content_warning(self) -> str:
        return self.scheme.content_warning or _WARNING

    @property
    def html(self) -> str:
        """The guidelines, which open with the content warning unless they have their own."""
        body: str = markdown_parser().render(self.guidelines)
        if "content warning" not in self.guidelines.lower():
            body = f"<p><strong>Content warning.</strong> {escape(self.content_warning)}</p>{body}"
        return f'<div class="tercet-guide"><style>{_STYLE}</style>{body}</div>'


def read_briefing(study: Study, round_: Round) -> Briefing:
    guidelines = read_document(study, "guidelines", round_.guidelines)
    return Briefing(round_scheme(study, round_), guidelines, round_.kind.gives_rulings)


def prompt(question: Question) -> str:
    return question.prompt or question.name


def condition_in_words(question: Question) -> str:
    """Return, for example, ``Only if bias is yes or stereotype is yes.``"""
    if question.asked_when is None:
        return ""
    any_of, all_of = (
        [f"{name} is {' or '.join(labels)}" for name, labels in clause.items()]
        for clause in (question.asked_when.any, question.asked_when.all)
    )
    return f"Only if {' and '.join(filter(None, [*all_of, ' or '.join(any_of)]))}."


def read_answer(question: Question, chosen: Sequence[str]) -> str | None:
    """Return the label for what an annotator chose, or None if that is outside the scheme."""
    labels = [label for label in chosen if label_key(label) != NONE_OF_THESE]
    answer = question.behaviour.store(labels)
    return None if answer is None else question.canonical(answer)


def offered_labels(question: Question) -> list[str]:
    """Return what an annotator can choose from."""
    return [*question.labels, *([NONE_OF_THESE] if question.behaviour.is_set else [])]


def shown_text(text: str) -> str:
    """Annotators never see a way to contact somebody, whatever way the text came in."""
    return mask_personal(text, kinds=("email", "phone"))


def shown_fields(study: Study, round_: Round, work: Sequence[Assignment]) -> list[dict[str, str]]:
    """Return all that is shown of each item: its text, an opaque id, and an adjudicator's votes."""
    texts = read_texts(study, (one.item for one in work))
    votes = round_.settings.get("votes_shown", {})
    return [
        {"text": shown_text(texts.get(one.item, WITHDRAWN)), "uid": one.uid}
        | ({"votes": votes[one.item]} if one.item in votes else {})
        for one in work
    ]
