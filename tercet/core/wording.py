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
    studio_keys: str = "Ctrl+Enter submits, and Ctrl+Space skips. Leave a text box first, by Tab."
    studio_saving: str = "Only Submit and Update save an answer. Skip does not save a comment."
    studio_marking: str = (
        "Choose a label, then select the words. To undo a mark, click it and press Backspace."
    )
    studio_marked: str = "I have marked all the words, or there are none"
    studio_project: str = "For {account} only."

    # On Tercet's own page
    page_start: str = "Start"
    page_continue: str = "Continue"
    page_welcome: str = (
        "Each answer is saved as you go, so you can stop at any time and come back by the same "
        "link. Keep the link to yourself."
    )
    page_progress: str = "{done} of {total} done"
    page_item: str = "Item {number}"
    page_votes: str = "Votes"
    page_choose_all: str = "Choose all that apply."
    page_marking: str = "Tap or drag over words to mark them, and again to clear them."
    page_marking_labels: str = "Choose a label first."
    page_marking_keys: str = "Arrow keys move, Space marks, and Shift with an arrow marks a run."
    page_comment: str = "Add a comment"
    page_save: str = "Save"
    page_back: str = "Back"
    page_skip: str = "Skip"
    page_skip_reason: str = "Why do you skip this item? You need not say."
    page_cancel: str = "Cancel"
    page_close: str = "Close"
    page_answered_before: str = "You have answered this item. Saving replaces your answer."
    page_skipped_before: str = "You skipped this item. You can still answer it."
    page_leave_as_is: str = "Leave it as it is"
    page_keys: str = "Each answer has its key beside it. Enter saves, and Esc leaves a text box."
    page_use_keys: str = "Use single keys as shortcuts"
    page_saving: str = "Saving…"
    page_saved: str = "Saved"
    page_not_saved: str = (
        "Your answer is not saved yet, as the server cannot be reached. Keep this page open: it "
        "keeps trying."
    )
    page_no_server: str = "The server cannot be reached. This page keeps trying."
    page_long_comment: str = "A comment can have at most {limit} characters."
    page_other_tab: str = (
        "You answered this item in another tab, and that answer was kept. You can change it here."
    )
    page_item_gone: str = "That item is no longer in your list, so it needs no answer."
    page_finished: str = "You are done. Thank you!"
    page_all_saved: str = "All your answers are saved, and you can close this page."
    page_more_may_come: str = (
        "Others are still working, so a few more items may come to you. They will show here, "
        "under the same link."
    )
    page_more_came: str = "More items have come to you."
    page_no_access: str = "This link does not open any work"
    page_unknown_link: str = (
        "Check that you copied the whole link, to its last character. If it still fails, ask the "
        "person who sent it for a new one."
    )
    page_revoked_link: str = (
        "This link was withdrawn. What you saved is kept. Ask the person who sent it for a new one."
    )
    page_round_closed: str = (
        "This round is closed, and takes no more answers. What you saved is kept. If you had more "
        "to do, tell the person who sent the link."
    )
    page_not_in_round: str = (
        "You are no longer part of this round. If that is a surprise, ask the person who sent the "
        "link."
    )
    page_needs_script: str = "This page needs JavaScript. Turn it on, and open your link again."

    # For participants from Prolific
    crowd_consent: str = "Consent"
    crowd_agree: str = "I agree"
    crowd_refuse: str = "I do not agree"
    crowd_welcome: str = "Each answer is saved as you go. Please finish within {minutes} minutes."
    crowd_test: str = "You start with a test of the guidelines below. Items in it: {number}."
    crowd_about: str = "About you (optional)"
    crowd_not_saying: str = "Prefer not to say"
    crowd_code: str = "Your completion code is {code}"
    crowd_return: str = "Back to Prolific"
    crowd_ended: str = "Your part in this study ends here"
    crowd_finished: str = "All your answers are saved."
    crowd_no_consent: str = "Nothing about you was recorded. Please return the study on Prolific."
    crowd_failed_the_test: str = (
        "Too few of your answers matched the guidelines. Please return the study on Prolific. "
        "The items that you did will be paid as a bonus."
    )
    crowd_no_work_left: str = (
        "There is no work left for you. Please return the study on Prolific. Any items that you "
        "did will be paid as a bonus."
    )
    crowd_out_of_time: str = (
        "Your time is up, and the rest has gone to others. The items that you did will be paid "
        "as a bonus."
    )
    crowd_no_ids: str = "Open this study from your own page on Prolific. You can take part once."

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
        "are [always] late. If there are none, choose {nothing}."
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

    def context_heading(self, name: str) -> str:
        return filled(self.context_field, name=self.name(name))


def filled(phrase: str, **values: object) -> str:
    """Complete a phrase. Unlike `str.format`, it leaves every other brace as text."""
    return _PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), phrase)
