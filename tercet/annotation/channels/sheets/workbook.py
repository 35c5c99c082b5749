"""One workbook per annotator, with drop-downs and the guidelines."""

import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tercet.annotation.rounds.briefing import (
    Briefing,
    condition_in_words,
    markdown_parser,
    offered_labels,
    prompt,
    shown_label,
    written_hint,
)
from tercet.annotation.rounds.filled_rows import headings
from tercet.core.errors import InputError, listing
from tercet.core.files import replacing
from tercet.core.items import Item
from tercet.core.scheme import Question, Scheme
from tercet.core.text import name_key
from tercet.core.wording import Wording, filled
from tercet.formats.tables.writing import check_cell, write_text_cell


class AnswerCell(NamedTuple):
    """How a sheet takes one answer: a drop-down, and what to type if that is not enough."""

    offered: list[str]
    how_to_type: str = ""


def _one_label(question: Question, _: Wording) -> AnswerCell:
    return AnswerCell(offered_labels(question))


def _several_labels(question: Question, wording: Wording) -> AnswerCell:
    offered = [shown_label(label, wording) for label in offered_labels(question)]
    return AnswerCell(offered, wording.sheet_several)


def _quoted_words(question: Question, wording: Wording) -> AnswerCell:
    how = filled(wording.sheet_quote, nothing=wording.nothing_marked)
    if len(question.labels) > 1:
        how += " " + filled(wording.sheet_quote_labels, labels=", ".join(question.labels))
    return AnswerCell([wording.nothing_marked], how)


def _own_words(_: Question, wording: Wording) -> AnswerCell:
    return AnswerCell([], written_hint(wording))


ANSWER_CELLS: dict[str, Callable[[Question, Wording], AnswerCell]] = {
    "single": _one_label,
    "ordinal": _one_label,
    "multiple": _several_labels,
    "spans": _quoted_words,
    "text": _own_words,
}

_WIDTHS = {"uid": 17, "text": 80, "votes": 60, "skip": 7, "comment": 36}
_CONTEXT_WIDTH = 40
_TYPING_WIDTH = 30
_PAGE_WIDTH = 110
_LINE_HEIGHT = 16.5
_TALLEST_ROW = 409
_RIGHT_TO_LEFT = {"reading_order": 2, "align": "right"}


def check_sheet(items: Mapping[str, Item], scheme: Scheme, guidelines: str) -> None:
    """Stop if a sheet would cut a text or confuse two columns. The items are given by id."""
    for key, item in items.items():
        mend = f"Shorten it with `tercet correct {key} TEXT`, or open the round with another --via."
        check_cell(item.text, f"Item {key}", mend)
    for paragraph, _ in _paragraphs(guidelines):
        check_cell(paragraph, "A paragraph of the guidelines", "Split it with a blank line.")
    wording = scheme.wording
    taken = {*headings(wording).values(), *(wording.name(one.name) for one in scheme.questions)}
    context = _context_headings((item.context for item in items.values()), wording).values()
    keys = list(map(name_key, [*taken, *context]))
    if alike := [one for one in context if keys.count(name_key(one)) > 1]:
        raise InputError(
            f"A sheet cannot tell the columns {listing(alike)} from its others.",
            "Give each context field another name, under `names` in the scheme's [wording].",
        )


def refuse_guidelines(path: Path, wording: Wording) -> None:
    """Saving a workbook as CSV keeps only the worksheet in view, and the first is not Items."""
    with path.open("rb") as file:
        start = file.read(8192)
    for phrase in (wording.sheet_labelling, wording.sheet_ruling):
        opening = re.split('["\n]', phrase)[0][:60]
        if len(opening) > 10 and any(opening.encode(e) in start for e in ("utf-8", "utf-16-le")):
            raise InputError(
                "This is a sheet's Guidelines worksheet, saved without the answers.",
                "Import the workbook itself, or have its Items worksheet saved.",
                path=path,
            )


def write_sheet(path: Path, briefing: Briefing, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write a workbook. `rows` are as `shown_fields` gives them."""
    import xlsxwriter

    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed) as book:
        _write_guidelines(book, briefing)
        _write_items(book, briefing, rows)
        if briefing.wording.direction == "rtl":
            for sheet in book.worksheets():
                sheet.right_to_left()
    with replacing(path) as scratch:
        scratch.write_bytes(packed.getvalue())


def _context_headings(contexts: Iterable[Mapping[str, str]], wording: Wording) -> dict[str, str]:
    names = dict.fromkeys(name for context in contexts for name in context)
    return {name: wording.context_heading(name) for name in names}


class _Style:
    """A cell format that follows the direction of each text, which its first letter sets."""

    def __init__(self, book: Any, **look: object) -> None:
        # The text format keeps a spreadsheet from turning a label such as 1-2 into a date.
        look = {"text_wrap": True, "valign": "top", "num_format": "@", **look}
        self.plain, self._mirrored = book.add_format(look), book.add_format(look | _RIGHT_TO_LEFT)

    def of(self, text: str) -> Any:
        classes = (one for one in map(unicodedata.bidirectional, text) if one in ("L", "R", "AL"))
        return self.plain if next(classes, "L") == "L" else self._mirrored


def _height(text: str, width: int) -> float:
    lines = sum(math.ceil(len(line) / width) or 1 for line in text.split("\n"))
    return min(lines * _LINE_HEIGHT + 5, _TALLEST_ROW)


def _paragraphs(markdown: str) -> Iterator[tuple[str, bool]]:
    """Yield each block as plain text, and whether it is a heading. A table row is one block."""
    tokens = markdown_parser().parse(markdown)
    bullet, cells = "", list[str]()
    for before, token in zip([*tokens[:1], *tokens], tokens, strict=False):
        if token.type == "list_item_open":
            bullet = f"{token.info}. " if token.info else "• "
        elif token.type == "tr_close":
            yield "  |  ".join(cells), before.type == "th_close"
            cells = []
        elif token.type in ("fence", "code_block"):
            yield token.content, False
        elif token.type == "inline":
            parts = token.children or []
            text = "".join(" " if "break" in part.type else part.content for part in parts)
            if before.type in ("td_open", "th_open"):
                cells.append(text)
            else:
                yield bullet + text, before.type == "heading_open"
                bullet = ""


def _write_guidelines(book: Any, briefing: Briefing) -> None:
    wording = briefing.wording
    sheet = book.add_worksheet(wording.guidelines)
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, _PAGE_WIDTH)
    # LibreOffice cuts off a lone column that is wider than the paper, and scales two.
    sheet.set_column(1, 1, 1)
    sheet.fit_to_pages(1, 0)
    styles = [_Style(book, bold=bold, num_format="General") for bold in (False, True)]
    blocks = [
        (f"{wording.warning_heading}. {briefing.content_warning}", True),
        (wording.sheet_ruling if briefing.is_adjudication else wording.sheet_labelling, False),
        *((f"{wording.name(q.name)}: {_help(q, wording)}", False) for q in briefing.questions),
        ("", False),
        *_paragraphs(briefing.guidelines),
    ]
    for row, (text, heading) in enumerate(blocks):
        write_text_cell(sheet, row, 0, text, styles[heading].of(text))
        sheet.set_row(row, _height(text, _PAGE_WIDTH))
    sheet.print_area(0, 0, len(blocks), 1)


def _answer_cell(question: Question, wording: Wording) -> AnswerCell:
    return ANSWER_CELLS[question.kind](question, wording)


def _help(question: Question, wording: Wording) -> str:
    how = _answer_cell(question, wording).how_to_type
    return " ".join(filter(None, [prompt(question), condition_in_words(question, wording), how]))


class _Column(NamedTuple):
    heading: str
    width: int
    style: _Style
    cells: Sequence[str] = ()


def _columns(book: Any, briefing: Briefing, rows: Sequence[Mapping[str, Any]]) -> list[_Column]:
    wording, plain = briefing.wording, _Style(book)

    def own(name: str, style: _Style = plain) -> _Column:
        cells = [row.get(name, "") for row in rows]
        return _Column(headings(wording)[name], _WIDTHS[name], style, cells)

    contexts = [row.get("context", {}) for row in rows]
    shaded = _Style(book, font_color="#505050", bg_color="#F0F0F0")
    columns = [own("uid", _Style(book, font_color="#808080"))]
    for name, heading in _context_headings(contexts, wording).items():
        cells = [context.get(name, "") for context in contexts]
        columns.append(_Column(heading, _CONTEXT_WIDTH, shaded, cells))
    columns += [own("text"), *([own("votes")] if briefing.is_adjudication else [])]
    for question in briefing.questions:
        heading, cell = wording.name(question.name), _answer_cell(question, wording)
        width = min(max(map(len, (heading, *cell.offered))) + 4, 40)
        columns.append(_Column(heading, max(width, _TYPING_WIDTH * bool(cell.how_to_type)), plain))
    return [*columns, own("skip"), own("comment")]


def _write_items(book: Any, briefing: Briefing, rows: Sequence[Mapping[str, Any]]) -> None:
    wording, columns = briefing.wording, _columns(book, briefing, rows)
    sheet, lists = book.add_worksheet(wording.sheet_items), book.add_worksheet("Lists")
    lists.hide()
    bold, heights = _Style(book, bold=True, bg_color="#E8ECF7"), [0.0] * len(rows)
    for at, (heading, width, style, cells) in enumerate(columns):
        write_text_cell(sheet, 0, at, heading, bold.of(heading))
        sheet.set_column(at, at, width, style.plain)
        for number, text in enumerate(cells):
            if text:
                write_text_cell(sheet, number + 1, at, text, style.of(text))
                heights[number] = max(heights[number], _height(text, width))
    for number, height in enumerate(heights, 1):
        sheet.set_row(number, height)
    sheet.freeze_panes(1, 0)
    sheet.hide_gridlines(0)
    sheet.repeat_rows(0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    skip = len(columns) - 2
    for position, question in enumerate(briefing.questions):
        at = skip - len(briefing.questions) + position
        sheet.data_validation(1, at, len(rows), at, _rule(lists, position, question, wording))
    rule = {"validate": "list", "source": [wording.sheet_yes]}
    sheet.data_validation(1, skip, len(rows), skip, rule)


def _pop_up(text: str) -> str:
    """XlsxWriter escapes control codes in cells only. One here would make the file unreadable."""
    return re.sub("[\x00-\x09\x0b-\x1f\ufffe\uffff]", " ", text)[:255]


def _rule(lists: Any, position: int, question: Question, wording: Wording) -> dict[str, object]:
    """The labels stand on a hidden worksheet, as a list inside the rule cannot hold commas."""
    from xlsxwriter.utility import xl_range_abs

    cell, message = _answer_cell(question, wording), _pop_up(_help(question, wording))
    if not cell.offered:
        return {"validate": "any", "input_message": message}
    for row, label in enumerate([question.name, *cell.offered]):
        write_text_cell(lists, row, position, label)
    return {
        "validate": "list",
        "source": f"=Lists!{xl_range_abs(1, position, len(cell.offered), position)}",
        "input_message": message,
        "error_message": _pop_up(wording.sheet_choose),
        "show_error": not cell.how_to_type,
    }
