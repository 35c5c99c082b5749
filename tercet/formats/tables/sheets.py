"""Reads a round's sheet that has lost its uid column, by the scheme's wording."""

import json
import re
from dataclasses import replace

from tercet.core.scheme import Question, Scheme
from tercet.core.text import label_key, name_key, normalise
from tercet.core.wording import Wording
from tercet.formats.tables.span_cells import says_nothing
from tercet.formats.tables.table import Table

BETWEEN_QUOTATIONS = re.compile("[;\n\N{ARABIC SEMICOLON}\N{FULLWIDTH SEMICOLON}]")


def in_scheme_names(table: Table, scheme: Scheme | None) -> Table:
    """Undo what a sheet does to names and answers. A table with other headings stays as it is."""
    if scheme is None:
        return table
    wording = scheme.wording
    own = {wording.sheet_text: "text", wording.sheet_skip: "skip", wording.sheet_comment: "comment"}
    asked = {wording.name(one.name): one.name for one in scheme.questions}
    if not (all(map(table.find, own)) and table.find(*asked)):
        return table
    new = {column: name for shown, name in (own | asked).items() if (column := table.find(shown))}
    frame = table.frame.rename(columns=new)
    if frame.columns.has_duplicates:
        return table
    others = [column for column in table.frame if column not in new]
    fields = {column: name for column in others if (name := _context_field(column, wording))}
    for question in (one for one in scheme.questions if one.name in new.values()):
        cells = frame[question.name]
        answers = {cell: _answer(question, cell, wording) for cell in cells.unique()}
        frame[question.name] = cells.map(answers).astype(str)
    aliases = new | {name: column for column, name in fields.items()}
    return replace(table, frame=frame, fields=fields, aliases=aliases, is_sheet=True)


def _context_field(heading: str, wording: Wording) -> str | None:
    for name in wording.names:
        if name_key(wording.context_heading(name)) == name_key(heading):
            return name
    start, _, end = map(re.escape, normalise(wording.context_field).partition("{name}"))
    # Under a wording that is the bare name, any column could be a field.
    found = (start or end) and re.fullmatch(f"{start}(.+){end}", heading)
    return found[1] if found else None


def _answer(question: Question, cell: str, wording: Wording) -> str:
    if question.behaviour.is_set and label_key(cell) == label_key(wording.none_of_these):
        return cell if question.spelled(cell) else "[]"
    is_quoted = cell and not (
        says_nothing(cell, wording) or cell.startswith(("[[", "[{", '["', "{"))
    )
    if question.behaviour.marks_text and is_quoted:  # on a sheet a comma belongs to its quotation
        return json.dumps(
            [part.strip() for part in BETWEEN_QUOTATIONS.split(cell)], ensure_ascii=False
        )
    return cell
