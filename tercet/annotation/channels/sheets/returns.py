"""Reads filled-in sheets back, and makes sure that each answer still stands beside its text."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tercet.annotation.channels.sheets.workbook import refuse_guidelines
from tercet.annotation.rounds.briefing import Briefing, shown_text
from tercet.annotation.rounds.channel import Returned
from tercet.annotation.rounds.filled_rows import RowReader, is_uid, tables_with_uids
from tercet.annotation.rounds.intake import Work
from tercet.core.errors import counted, listing
from tercet.core.items import Item
from tercet.core.submissions import ANSWERED, EMPTY
from tercet.core.text import letters_key
from tercet.formats.tables import Table, file_format
from tercet.study.folder import Study
from tercet.study.records.quotations import WITHDRAWN
from tercet.study.records.rounds import Assignment


def read_sheets(study: Study, path: Path, assignments: Mapping[str, Assignment]) -> Returned | None:
    """Return the rows that have been filled in, or None if the file is no sheet of a round."""
    if file_format(path) == "delimited":
        refuse_guidelines(path, study.scheme.wording)
    if not (tables := tables_with_uids(path, "uid")):
        return None
    reader = RowReader(study, assignments)
    work, only_commented = [], []
    for table in tables:
        for row, one in _rows(table, reader):
            is_ruling = reader.rounds[one.assignment.round].kind.gives_rulings
            if is_ruling and one.status == ANSWERED and not one.comment:
                raise table.error("This ruling has no reason.", "Write one under comment.", row)
            if one.status != EMPTY or is_ruling:  # clearing a row takes its ruling back
                work.append(one)
            if one.status == EMPTY and one.comment:
                only_commented.append(f"{path.name}:{row}")
    note = (
        f"Still owed: {counted(len(only_commented), 'row')} with a comment, and no answer or skip "
        f"({listing(only_commented, 3)}). The comment stays in the file, so read it there."
    )
    notes = [note] if only_commented else []
    if faults := reader.left_out:
        notes.append(
            f"Left out: {counted(len(faults), 'answer')}. The other answers count. Mend these, and "
            "import the sheet again. Words that occur twice take a neighbour: are [always] late."
            + "".join(f"\n  {fault}" for fault in faults)
        )
    return Returned(work, notes)


def _rows(table: Table, reader: RowReader) -> Iterator[tuple[int, Work]]:
    if table.find("annotation_id"):
        raise table.error(
            "This export of a round's project hides skips and who changed what.",
            "Use `tercet round pull`, or export the project as JSON.",
        )
    uid = table.column("uid")
    reader.recover(table.frame[uid], table.path.name)
    first = next(row for row, cell in table.frame[uid].items() if is_uid(cell))
    briefing = reader.briefings[reader.assignment(table, first, table.frame[uid][first]).round]
    text = table.column(briefing.wording.sheet_text)
    answers, rounds = _answer_columns(table, briefing), set[int]()
    for row, cells in table.frame.to_dict("index").items():
        if not is_uid(cells[uid]) and not cells[text].strip():
            if any(cells[column].strip() for column in answers):
                raise table.error(
                    "This row has answers and no item. If the answers were pasted or moved "
                    "a row too low, those above stand beside the wrong texts.",
                    "Move them back, restore the row's uid and text, or delete the row.",
                    row,
                )
            continue
        assignment = reader.assignment(table, row, cells[uid])
        briefing = reader.briefings[assignment.round]
        if item := reader.items.get(assignment.item):
            _check_shown(table, row, cells, text, item, briefing)
        if assignment.round not in rounds:
            rounds.add(assignment.round)
            answers |= _answer_columns(table, briefing)
        faults = len(reader.left_out)
        work = reader.work(table, row, cells, assignment, "{}")
        # Without one of its answers, an adjudicator's row would take that ruling back.
        if not briefing.is_adjudication or len(reader.left_out) == faults:
            yield row, work
        else:
            reader.left_out[-1] += " The row's other rulings wait for it."


def _answer_columns(table: Table, briefing: Briefing) -> set[str]:
    """Stop at a lost column, which must not read as blank answers."""
    return {table.column(briefing.wording.name(one.name)) for one in briefing.questions}


def _check_shown(
    table: Table,
    row: int,
    cells: Mapping[str, str],
    text_column: str,
    item: Item,
    briefing: Briefing,
) -> None:
    shown = [("text", text_column, item.text)]
    for name, text in item.context.items():
        column = table.find(briefing.wording.context_heading(name))
        if column and WITHDRAWN not in cells[column] + text:
            shown.append(("context", column, text))
    for what, column, text in shown:
        found = cells[column]
        if found != text and not (_same_text(text, found) or _same_text(shown_text(text), found)):
            raise table.error(
                f"The {what} is not the one that belongs to this uid, so the answers cannot be "
                "trusted. One column may have been sorted without the others.",
                f"Undo that, or put the {what} back: {text[:80]!r}.",
                row,
            )


def _same_text(expected: str, found: str) -> bool:
    """Saving can cut a long text, and turn what an encoding lacks into question marks."""
    is_cut = len(found) > 30_000 and found[:999] in expected
    if is_cut or letters_key(expected) == letters_key(found):
        return True
    pairs = zip(expected.strip(), found.strip(), strict=False)
    return "?" in found and all(a == b or (b == "?" and not a.isascii()) for a, b in pairs)
