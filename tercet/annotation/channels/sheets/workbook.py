"""One workbook per annotator, with drop-downs and the guidelines."""

import io
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tercet.annotation.rounds.briefing import (
    Briefing,
    condition_in_words,
    markdown_parser,
    offered_labels,
    prompt,
)
from tercet.core.errors import InputError
from tercet.core.files import replacing
from tercet.core.scheme import Question
from tercet.core.wording import Wording
from tercet.formats.tables.writing import check_cell, write_text_cell

# The kinds of question that a sheet can put, each with what its drop-down needs to explain.
DROP_DOWNS = {"single": "", "ordinal": "", "multiple": "Write all that apply, with ; between them."}

_TEXT_WIDTH = 80
_PAGE_WIDTH = 110
_LINE_HEIGHT = 16.5
_TALLEST_ROW = 409

_LABELLING = (
    "Answer on the Items worksheet, with the drop-downs. To skip an item, choose yes under skip. "
    "Leave the uid and text columns as they are, and send this file back."
)
_RULING = (
    "On the Items worksheet, answer the questions named under votes, and give your reason under "
    "comment. Leave the uid and text columns as they are, and send this file back."
)


def check_sheet_texts(texts: Mapping[str, str], guidelines: str) -> None:
    """Stop if a sheet would cut a text, given by item id. Call it before a round is recorded."""
    for item, text in texts.items():
        mend = (
            f"Shorten it with `tercet correct {item} TEXT`, or open the round with another --via."
        )
        check_cell(text, f"Item {item}", mend)
    for paragraph, _ in _paragraphs(guidelines):
        check_cell(paragraph, "A paragraph of the guidelines", "Split it with a blank line.")


def refuse_guidelines(path: Path) -> None:
    """Saving a workbook as CSV keeps only the worksheet in view, and the first is not Items."""
    with path.open("rb") as file:
        start = file.read(8192).replace(b"\0", b"")  # UTF-16 too
    if any(words.split(",")[0].encode() in start for words in (_LABELLING, _RULING)):
        raise InputError(
            "This is a sheet's Guidelines worksheet, saved without the answers.",
            "Import the workbook itself, or have its Items worksheet saved.",
            path=path,
        )


def write_sheet(path: Path, briefing: Briefing, rows: Sequence[Mapping[str, str]]) -> None:
    import xlsxwriter

    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed) as book:
        _write_guidelines(book, briefing)
        _write_items(book, briefing, rows)
    with replacing(path) as scratch:
        scratch.write_bytes(packed.getvalue())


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
    sheet = book.add_worksheet("Guidelines")
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, _PAGE_WIDTH)
    # LibreOffice cuts off a lone column that is wider than the paper, and scales two.
    sheet.set_column(1, 1, 1)
    sheet.fit_to_pages(1, 0)
    styles = [book.add_format({"text_wrap": True, "valign": "top", "bold": b}) for b in (0, 1)]
    blocks = [
        (f"Content warning. {briefing.content_warning}", True),
        (_RULING if briefing.is_adjudication else _LABELLING, False),
        *(
            (f"{one.name}: {_help(one, briefing.wording)}", False)
            for one in briefing.scheme.questions
        ),
        ("", False),
        *_paragraphs(briefing.guidelines),
    ]
    for row, (text, heading) in enumerate(blocks):
        write_text_cell(sheet, row, 0, text, styles[heading])
        sheet.set_row(row, _height(text, _PAGE_WIDTH))
    sheet.print_area(0, 0, len(blocks), 1)


def _help(question: Question, wording: Wording) -> str:
    parts = [prompt(question), condition_in_words(question, wording), DROP_DOWNS[question.kind]]
    return " ".join(filter(None, parts))


def _write_items(book: Any, briefing: Briefing, rows: Sequence[Mapping[str, str]]) -> None:
    sheet, lists = book.add_worksheet("Items"), book.add_worksheet("Lists")
    lists.hide()
    shown = ["uid", "text", *(["votes"] if briefing.is_adjudication else [])]
    questions = briefing.scheme.questions
    header = [*shown, *(one.name for one in questions), "skip", "comment"]
    # The text format keeps a spreadsheet from turning a label such as 1-2 into a date.
    cell = {"text_wrap": True, "valign": "top", "num_format": "@"}
    plain, faint = book.add_format(cell), book.add_format({**cell, "font_color": "#808080"})
    bold = book.add_format({**cell, "bold": True, "bg_color": "#E8ECF7"})
    widths = {"uid": 17, "text": _TEXT_WIDTH, "votes": 60, "skip": 7, "comment": 36}
    widths |= {q.name: min(max(map(len, (q.name, *q.labels))) + 4, 40) for q in questions}
    for column, name in enumerate(header):
        write_text_cell(sheet, 0, column, name, bold)
        sheet.set_column(column, column, widths[name], faint if name == "uid" else plain)
    for number, fields in enumerate(rows, 1):
        for column, name in enumerate(shown):
            write_text_cell(sheet, number, column, fields[name])
        sheet.set_row(number, max(_height(fields[name], widths[name]) for name in shown))
    sheet.freeze_panes(1, 0)
    sheet.hide_gridlines(0)
    sheet.repeat_rows(0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    for position, question in enumerate(questions):
        _add_drop_down(sheet, lists, question, position, header.index(question.name), len(rows))
    skip = header.index("skip")
    sheet.data_validation(1, skip, len(rows), skip, {"validate": "list", "source": ["yes"]})


def _add_drop_down(
    sheet: Any, lists: Any, question: Question, position: int, column: int, rows: int
) -> None:
    """The labels stand on a hidden worksheet, as a list inside the rule cannot hold commas."""
    from xlsxwriter.utility import xl_range_abs

    labels = offered_labels(question)
    write_text_cell(lists, 0, position, question.name)
    for row, label in enumerate(labels, 1):
        write_text_cell(lists, row, position, label)
    rule = {
        "validate": "list",
        "source": f"=Lists!{xl_range_abs(1, position, len(labels), position)}",
        "input_message": _help(question, Wording())[:255],
        "error_message": "Choose one of the answers in the list.",
        "show_error": not question.behaviour.is_set,
    }
    sheet.data_validation(1, column, rows, column, rule)
