"""The labelling screen, generated from the scheme."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tercet.annotation.rounds.briefing import Briefing, condition_in_words, offered_labels, prompt
from tercet.core.scheme import Question, Scheme

# How each kind of question is put: the `choice` of its Choices tag.
CONTROLS = {"single": "single-radio", "ordinal": "single-radio", "multiple": "multiple"}

_HOTKEYS = "1234567890qwertyuiopasdfghjklzxcvbnm"

_STYLE = """
.tercet { max-width: 52rem; margin: 0 auto; }
.tercet-text { font-size: 1.6rem; line-height: 1.45; padding: 1rem 1.25rem; margin: 0.5rem 0 1rem;
  border-left: 4px solid #4c5fa9; background: rgba(128, 128, 128, 0.1); overflow-wrap: anywhere; }
.tercet-text * { font-size: inherit !important; line-height: inherit !important; }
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


def labelling_screen(briefing: Briefing) -> str:
    """Return the Label Studio config. An adjudicator also sees the votes, and gives a reason."""
    root = Element("View", className="tercet")
    SubElement(root, "Style").text = _STYLE
    SubElement(
        SubElement(root, "View", className="tercet-text"), "Text", name="text", value="$text"
    )
    ruling = briefing.is_adjudication
    if ruling:
        SubElement(root, "Text", name="_votes", value="$votes")
    hotkeys = iter(_HOTKEYS)
    for question in briefing.scheme.questions:
        holder = None if ruling else _holder(root, briefing.scheme, question)
        view = SubElement(root if holder is None else holder, "View")
        named = f"{question.name}: " if ruling and question.prompt else ""
        SubElement(view, "Header", value=_literal(named + prompt(question)), size="5")
        if holder is None and question.asked_when:
            _note(view, condition_in_words(question, briefing.wording))
        _choices(view, question, hotkeys, required=holder is not None)
    SubElement(
        root,
        "TextArea",
        name="comment",
        toName="text",
        rows="2",
        maxSubmissions="1",
        editable="true",
        showSubmitButton="false",
        placeholder="Reason for your ruling" if ruling else "Comment (optional)",
        required=str(ruling).lower(),
        requiredMessage="Give a reason for your ruling.",
    )
    _note(root, "Ctrl+Enter submits, and Ctrl+Space skips. After a comment, press Tab first.")
    _note(root, briefing.content_warning)
    indent(root)
    return tostring(root, encoding="unicode")


def _choices(view: Element, question: Question, hotkeys: Iterator[str], *, required: bool) -> None:
    choices = SubElement(
        view,
        "Choices",
        name=question.name,
        toName="text",
        choice=CONTROLS[question.kind],
        showInline=str(not question.hints).lower(),
        required=str(required).lower(),
        requiredMessage=_literal(f"Please answer: {prompt(question)}"),
    )
    for label in offered_labels(question):
        hint = question.hints.get(label)
        shown = _literal(f"{label} ({hint})" if hint else label)
        choice = SubElement(choices, "Choice", value=shown)
        if shown != label:
            choice.set("alias", label)  # what comes back
        if hotkey := next(hotkeys, None):
            choice.set("hotkey", hotkey)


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
    watched = {q.name: wanted & set(q.labels) for q in scheme.questions if wanted & set(q.labels)}
    exact = not wanted or watched == {name: set(labels) for name, labels in condition.any.items()}
    involved = [*wanted, *(label for labels in tests.values() for label in labels)]
    if not exact or any("," in label or _literal(label) != label for label in involved):
        return None
    holder = root
    for name, labels in tests.items():
        attributes = {"whenTagName": name, "whenChoiceValue": ",".join(labels)}
        holder = SubElement(holder, "View", attributes, visibleWhen="choice-selected")
    return (
        SubElement(holder, "View", whenChoiceValue=",".join(sorted(wanted))) if wanted else holder
    )
