"""Every phrase that Tercet shows to annotators. A scheme's ``[wording]`` table can replace each."""

import re
from typing import Literal, Self

from pydantic import model_validator

from tercet.core.toml import StrictModel

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_WORKSHEET_NAME = re.compile(r"(?!')[^\[\]:*?/\\]{1,31}(?<!')")


class Wording(StrictModel):
    """The phrases, in English. One with a ``{placeholder}`` is completed by `filled`.

    Attributes:
        language: the tag of the language that the phrases are in, such as ``fr``.
        direction: the way in which pages and sheets are laid out. Each text finds its own.
        names: what annotators see for the name of a question or of a context field.
    """

    language: str = "en"
    direction: Literal["ltr", "rtl"] = "ltr"
    names: dict[str, str] = {}

    # In every channel
    guidelines: str = "Guidelines"
    warning_heading: str = "Content warning"
    context_field: str = "Context: {name}"
    only_if: str = "Only if {condition}."
    answer_is: str = "{question} is {label}"
    either: str = "or"
    both: str = "and"
    none_of_these: str = "(none of these)"
    nothing_marked: str = "(nothing to mark)"
    please_answer: str = "Please answer: {prompt}"
    comment_hint: str = "Comment (optional)"
    written_hint: str = "Write a short answer, of at most {limit} characters."

    # For the adjudicator
    rule_on: str = "Rule on {question}: {votes}"
    settled: str = "Settled, {question}: {label} ({status})"
    also_answer: str = "Also answer {question}, if your ruling calls for it."
    no_votes: str = "no votes"
    reason_hint: str = "Reason for your ruling"
    reason_needed: str = "Give a reason for your ruling."

    # In Label Studio
    studio_keys: str = "Ctrl+Enter submits, and Ctrl+Space skips. After typing, press Tab first."
    studio_saving: str = "Only Submit and Update save an answer. Skip does not save a comment."
    studio_marking: str = "Choose a label, then select the words in the text."
    studio_marked: str = "I have marked all the words, or there are none"
    studio_project: str = "For {account} only."

    # On sheets
    sheet_items: str = "Items"
    sheet_text: str = "text"
    sheet_votes: str = "votes"
    sheet_skip: str = "skip"
    sheet_comment: str = "comment"
    sheet_yes: str = "yes"
    sheet_labelling: str = (
        "Answer on the Items worksheet, with the drop-downs. To skip an item, choose yes under "
        "skip. Leave the uid and text columns as they are, and send this file back."
    )
    sheet_ruling: str = (
        "On the Items worksheet, answer the questions named under votes, and give your reason "
        "under comment. Leave the uid and text columns as they are, and send this file back."
    )
    sheet_choose: str = "Choose one of the answers in the list."
    sheet_several: str = "Write all that apply, with ; between them."
    sheet_quote: str = (
        "Copy the words, with ; between stretches. If they occur twice, add a neighbour: "
        "are [always] late."
    )
    sheet_quote_labels: str = "Start each stretch with its label and a colon: {labels}."

    @model_validator(mode="after")
    def _check_phrases(self) -> Self:
        for key in self.model_fields_set - {"names"}:
            phrase, default = getattr(self, key), type(self).model_fields[key].default
            if not phrase.strip():
                raise ValueError(f"{key} is empty")
            if set(_PLACEHOLDER.findall(phrase)) != set(_PLACEHOLDER.findall(default)):
                raise ValueError(f"{key} must have the same {{placeholders}} as {default!r}")
        worksheets = {self.guidelines.lower(), self.sheet_items.lower(), "lists"}
        if len(worksheets) < 3 or not all(map(_WORKSHEET_NAME.fullmatch, worksheets)):
            raise ValueError(
                "guidelines and sheet_items name worksheets, so they must differ, and have at "
                "most 31 characters and none of [ ] : * ? / \\"
            )
        return self

    def name(self, name: str) -> str:
        """Return what annotators see for the name of a question or a context field."""
        return self.names.get(name) or name


def filled(phrase: str, **values: object) -> str:
    """Complete a phrase. Unlike `str.format`, it leaves every other brace as text."""
    return _PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), phrase)
