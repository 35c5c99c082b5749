"""The labelling screen, generated from the scheme."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tercet.annotation.rounds.briefing import (
    Briefing,
    condition_in_words,
    offered_labels,
    prompt,
    shown_label,
    written_hint,
)
from tercet.core.scheme import Question, Scheme
from tercet.core.wording import Wording, filled

# Starts the name of the box that tells "marked nothing" from "did not look".
MARKED = "_marked_"

_HOTKEYS = "1234567890qwertyuiopasdfghjklzxcvbnm"

# Fits Label Studio's own parts on a phone. It also hides a counter that always reads "N of N", and
# a button that leaves an answer behind as a draft.
PAGE_STYLE = """
@media (max-width: 700px) {
  .login_page_new_ui .left, .lsf-sidepanels__wrapper, .lsf-action-buttons, .lsf-breadcrumbs,
  .lsf-menu-header__trigger, .lsf-menu-header__hotkeys { display: none !important; }
  .login_page_new_ui .right, .login_page_new_ui .form-wrapper, .lsf-modal-ls__content, .lsf-editor {
    width: 100% !important; min-width: 0 !important; box-sizing: border-box; }
  .login_page_new_ui form { grid-template-columns: 100%; }
  .login_page_new_ui input { max-width: 100%; }
  .lsf-bottombar { flex-wrap: wrap; height: auto !important; }
  .lsf-bottombar__section:has([data-testid=bottombar-undo-button]) { display: none !important; }
  .tercet label { padding-block: 0.6rem; }
}
.lsf-current-task__task-id, [aria-label="Postpone task"] { display: none !important; }
"""

_STYLE = """
.tercet { max-width: 52rem; margin: 0 auto; }
.tercet-text { font-size: 1.6rem; line-height: 1.45; padding: 1rem 1.25rem; margin: 0.5rem 0 1rem;
  border-inline-start: 4px solid #4c5fa9; background: rgba(128, 128, 128, 0.1);
  overflow-wrap: anywhere; }
.tercet-text * { font-size: inherit !important; line-height: inherit !important; }
.tercet-text *, .tercet-votes *, .tercet textarea { unicode-bidi: plaintext; text-align: start; }
.tercet-field { margin: 0.5rem 0; padding: 0.4rem 1.25rem; border-inline-start: 4px solid #aaa;
  white-space: pre-wrap; overflow-wrap: anywhere; }
.tercet-field small { display: block; font-weight: 600; opacity: 0.75; }
.tercet-note, .tercet-note * { font-size: 0.85rem !important; font-weight: 400 !important;
  opacity: 0.9; }
"""


def _literal(text: str) -> str:
    """Label Studio takes ``$name`` for a field of the task, so show a look-alike sign."""
    printable = "".join(char if char.isprintable() else " " for char in text)
    return printable.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")


def _note(parent: Element, text: str) -> None:
    SubElement(
        SubElement(parent, "View", className="tercet-note"),
        "Header",
        value=_literal(text),
        size="6",
    )


def task_data(fields: Mapping[str, Any], wording: Wording) -> dict[str, Any]:
    """Return a task's data for what `shown_fields` gives. No tag shows named texts in order."""
    context = "".join(
        f'<div class="tercet-field"><small>{escape(wording.context_heading(name))}</small>'
        f'<div dir="auto">{escape(text)}</div></div>'
        for name, text in fields.get("context", {}).items()
    )
    return {**fields, "shown_context": context}


@dataclass(frozen=True)
class _Asking:
    """One question, and the view in which it is put."""

    question: Question
    view: Element
    wording: Wording
    hotkeys: Iterator[str]
    is_required: bool

    def control(self, tag: str, name: str, **more: str) -> Element:
        missing = filled(self.wording.please_answer, prompt=prompt(self.question))
        required = {"required": str(self.is_required).lower(), "requiredMessage": _literal(missing)}
        return SubElement(self.view, tag, required | more, name=name, toName="text")

    def option(self, control: Element, tag: str, label: str, shown: str) -> None:
        hint = self.question.hints.get(label)
        shown = _literal(f"{shown} ({hint})" if hint else shown)
        option = SubElement(control, tag, value=shown)
        if shown != label:
            option.set("alias", label)  # what comes back
        if hotkey := next(self.hotkeys, None):
            option.set("hotkey", hotkey)


def _choices(asking: _Asking, *, choice: str) -> None:
    question = asking.question
    inline = str(not question.hints).lower()
    choices = asking.control("Choices", question.name, choice=choice, showInline=inline)
    for label in offered_labels(question):
        asking.option(choices, "Choice", label, shown_label(label, asking.wording))


def _marks(asking: _Asking) -> None:
    question = asking.question
    _note(asking.view, asking.wording.studio_marking)
    labels = SubElement(asking.view, "Labels", name=question.name, toName="text")
    for label in question.labels:
        asking.option(labels, "Label", label, label)
    done = asking.control("Choices", MARKED + question.name, choice="multiple")
    asking.option(done, "Choice", MARKED, asking.wording.studio_marked)


def _own_words(asking: _Asking) -> None:
    hint = _literal(written_hint(asking.wording))
    asking.control("TextArea", asking.question.name, placeholder=hint, **_TYPING)


_TYPING = {"rows": "2", "maxSubmissions": "1", "editable": "true", "showSubmitButton": "false"}

CONTROLS: dict[str, Callable[[_Asking], None]] = {
    "single": partial(_choices, choice="single-radio"),
    "ordinal": partial(_choices, choice="single-radio"),
    "multiple": partial(_choices, choice="multiple"),
    "spans": _marks,
    "text": _own_words,
}


def labelling_screen(briefing: Briefing) -> str:
    """Return the Label Studio config. An adjudicator also sees the votes, and gives a reason."""
    wording, ruling = briefing.wording, briefing.is_adjudication
    root = Element("View", className="tercet", style=f"direction: {wording.direction}")
    SubElement(root, "Style").text = PAGE_STYLE + _STYLE
    SubElement(root, "HyperText", name="_context", value="$shown_context", inline="true")
    SubElement(
        SubElement(root, "View", className="tercet-text"), "Text", name="text", value="$text"
    )
    if ruling:
        votes = SubElement(root, "View", className="tercet-votes")
        SubElement(votes, "Text", name="_votes", value="$votes")
    hotkeys = iter(_HOTKEYS)
    for question in briefing.questions:
        holder = None if ruling else _holder(root, briefing.scheme, question)
        view = SubElement(root if holder is None else holder, "View")
        named = f"{wording.name(question.name)}: " if ruling and question.prompt else ""
        SubElement(view, "Header", value=_literal(named + prompt(question)), size="5")
        if holder is None and question.asked_when:
            _note(view, condition_in_words(question, wording))
        CONTROLS[question.kind](_Asking(question, view, wording, hotkeys, holder is not None))
    SubElement(
        root,
        "TextArea",
        _TYPING,
        name="comment",
        toName="text",
        placeholder=_literal(wording.reason_hint if ruling else wording.comment_hint),
        required=str(ruling).lower(),
        requiredMessage=_literal(wording.reason_needed),
    )
    _note(root, f"{wording.studio_keys} {wording.studio_saving}")
    _note(root, briefing.content_warning)
    indent(root)
    return tostring(root, encoding="unicode")


def _holder(root: Element, scheme: Scheme, question: Question) -> Element | None:
    """Return the view that shows a question only when it is asked, if Label Studio has one."""
    condition = question.asked_when
    if condition is None:
        return root
    tests = dict(condition.all)
    wanted = {label for labels in condition.any.values() for label in labels}
    if len(condition.any) == 1 and not condition.any.keys() & tests.keys():
        tests, wanted = {**tests, **condition.any}, set()
    # A view with a value and no tag name watches every question, and is the only "or" there is.
    # It takes one value.
    watched = {q.name: wanted & set(q.labels) for q in scheme.questions if wanted & set(q.labels)}
    exact = not wanted or watched == {name: set(labels) for name, labels in condition.any.items()}
    involved = [*wanted, *(label for labels in tests.values() for label in labels)]
    if (
        not exact
        or len(wanted) > 1
        or any("," in label or _literal(label) != label for label in involved)
    ):
        return None
    holder = root
    for name, labels in tests.items():
        attributes = {"whenTagName": name, "whenChoiceValue": ",".join(labels)}
        holder = SubElement(holder, "View", attributes, visibleWhen="choice-selected")
    return SubElement(holder, "View", whenChoiceValue=min(wanted)) if wanted else holder
