"""Reads filled-in sheets back, and makes sure that each answer still stands beside its text."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tercet.annotation.channels.sheets.workbook import refuse_guidelines
from tercet.annotation.rounds.briefing import shown_text
from tercet.annotation.rounds.channel import Returned
from tercet.annotation.rounds.filled_rows import RowReader, is_uid, tables_with_uids
from tercet.annotation.rounds.intake import Work
from tercet.core.errors import counted, listing
from tercet.core.submissions import ANSWERED, EMPTY
from tercet.core.text import letters_key
from tercet.formats.tables import Table, file_format
from tercet.study.folder import Study
from tercet.study.records.items import read_texts
from tercet.study.records.rounds import Assignment


def read_sheets(study: Study, path: Path, assignments: Mapping[str, Assignment]) -> Returned | None:
    """Return the rows that have been filled in, or None if the file is no sheet of a round."""
    if file_format(path) == "delimited":
        refuse_guidelines(path)
    if not (tables := tables_with_uids(path, "uid")):
        return None
    reader, texts = RowReader(study, assignments), read_texts(study)
    work, only_commented = [], []
    for table in tables:
        for row, one in _rows(table, reader, texts):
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
    return Returned(work, [note] if only_commented else [])


def _rows(table: Table, reader: RowReader, texts: Mapping[str, str]) -> Iterator[tuple[int, Work]]:
    if table.find("annotation_id"):
        raise table.error(
            "This export of a round's project hides skips and who changed what.",
            "Use `tercet round pull`, or export the project as JSON.",
        )
    uid, text = table.column("uid"), table.column("text")
    names = {one.name for scheme in reader.schemes.values() for one in scheme.questions}
    answers = [column for name in names if (column := table.find(name))]
    rounds: set[int] = set()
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
        expected = texts.get(assignment.item, cells[text])
        if not any(_same_text(one, cells[text]) for one in (expected, shown_text(expected))):
            raise table.error(
                "The text is not the one that belongs to this uid, so the answers cannot be "
                "trusted. One column may have been sorted without the others.",
                f"Undo that, or put the text back: {expected[:80]!r}.",
                row,
            )
        if assignment.round not in rounds:
            rounds.add(assignment.round)
            for question in reader.schemes[assignment.round].questions:
                table.column(question.name)  # a lost column must not read as blank answers
        yield row, reader.work(table, row, cells, assignment, "{}")


def _same_text(expected: str, found: str) -> bool:
    """Saving can cut a long text, and turn what an encoding lacks into question marks."""
    is_cut = len(found) > 30_000 and found[:999] in expected
    if is_cut or letters_key(expected) == letters_key(found):
        return True
    pairs = zip(expected.strip(), found.strip(), strict=False)
    return "?" in found and all(a == b or (b == "?" and not a.isascii()) for a, b in pairs)
