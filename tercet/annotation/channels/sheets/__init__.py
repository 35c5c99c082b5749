"""Sheets as a channel: one workbook for each annotator, sent out and brought back by hand."""

import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from html import escape, unescape
from pathlib import Path

from tercet.annotation.channels.sheets.returns import read_sheets
from tercet.annotation.channels.sheets.workbook import ANSWER_CELLS, check_sheet, write_sheet
from tercet.annotation.rounds.briefing import read_briefing, shown_fields, shown_text
from tercet.annotation.rounds.channel import Channel, Delivery, Returned
from tercet.annotation.rounds.ledger import Ledger
from tercet.annotation.rounds.quoting import has_quotation
from tercet.core.files import rewriting
from tercet.core.items import Item
from tercet.core.progress import tracked
from tercet.core.text import digest, item_id
from tercet.study.folder import Study
from tercet.study.records.deliveries import end_sheet, read_sheet_ends
from tercet.study.records.items import read_texts
from tercet.study.records.quotations import WITHDRAWN, withdrawn_texts
from tercet.study.records.rounds import Assignment, Round, read_assignments, round_folder


class Sheets(Channel):
    name = "sheets"
    kinds = frozenset(ANSWER_CELLS)
    how_to_send = "send each person their sheet, then tercet import the filled-in files"
    keeps_of_people = "Copies of their sheets outside the study's rounds/ still hold their answers."

    def check(self, study: Study, items: Mapping[str, Item]) -> None:
        check_sheet(items, study.scheme, study.guidelines)

    def deliver(self, study: Study, ledger: Ledger, *, rebuild: bool) -> Delivery:
        """A sheet that exists is never written again: it may hold answers."""
        briefing, places = read_briefing(study, ledger.round), dict[str, list[str]]()
        for member in tracked(ledger.active, "Writing sheets"):
            for path, owed in _sheets_of(study, ledger, member.account):
                if not path.exists():
                    write_sheet(path, briefing, shown_fields(study, ledger.round, owed))
                place = path.relative_to(study.path).as_posix()
                places.setdefault(member.account, []).append(place)
        return Delivery(places)

    def locate(self, study: Study, place: str) -> str:
        return str(study.path / place)

    def read_file(
        self, study: Study, path: Path, assignments: Mapping[str, Assignment]
    ) -> Returned | None:
        return read_sheets(study, path, assignments)

    def files_of(self, study: Study, round_: Round, account: str) -> list[Path]:
        theirs = re.compile(rf"{re.escape(_file_stem(account))}(\.part\d+)?")
        sheets = round_folder(study, round_).glob("*.xlsx")
        return [path for path in sheets if theirs.fullmatch(path.stem)]

    def erase_from_files(self, study: Study, round_: Round, items: set[str]) -> None:
        # A sheet shows a text with its details masked.
        shown = {item_id(shown_text(text)) for text in read_texts(study, items).values()}
        if round_.kind.gives_rulings:  # beside the text stand the words that people marked
            work = [one for one in read_assignments(study, round_) if one.item in items]
            votes = (one["votes"] for one in shown_fields(study, round_, work))
            shown |= {item_id(one) for one in votes if has_quotation(one)}
        searched = withdrawn_texts(study, items)
        ids = items | shown
        self.edit_files(
            study, round_, lambda t: WITHDRAWN if item_id(t) in ids else searched.blank(t)
        )

    def edit_files(self, study: Study, round_: Round, edit: Callable[[str], str]) -> None:
        for path in filter(zipfile.is_zipfile, round_folder(study, round_).glob("*.xlsx")):
            _edit_workbook(path, edit)

    def erase(self, study: Study, ledger: Ledger, items: set[str]) -> str:
        return (
            f"Round {ledger.round.name} went out via sheets: copies of its files outside "
            f"{round_folder(study, ledger.round)} still hold the text."
        )


def _file_stem(account: str) -> str:
    """Return a name that is safe on every system, and that no other account has."""
    safe = re.sub(r"[^\w@.-]+", "_", account).strip("._-")[:60]
    is_plain = safe == account and not re.search(r"\.part\d+$", safe)
    return safe if is_plain else f"{safe}_{digest(account, 6)}"


def _sheets_of(
    study: Study, ledger: Ledger, account: str
) -> Iterator[tuple[Path, list[Assignment]]]:
    """Yield each of a person's sheets that has work owed on it, with that work.

    Work that is assigned later goes on a new sheet, since the first may be half filled in.
    """
    if not (owed := ledger.owed(account)):
        return
    end_sheet(study, ledger.round, account, owed[-1].id)
    ends = read_sheet_ends(study, ledger.round, account)
    for number, (start, end) in enumerate(zip([0, *ends], ends, strict=False), 1):
        name = f"{_file_stem(account)}{f'.part{number}' if number > 1 else ''}.xlsx"
        if on_it := [one for one in owed if start < one.id <= end]:
            yield round_folder(study, ledger.round) / name, on_it


_STRING = re.compile(r"<(si|is)>(.*?)</\1>", re.DOTALL)


_RUN = re.compile(r"<t(?: [^>]*)?>(.*?)</t>", re.DOTALL)


_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f]")


_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


def _edit_workbook(path: Path, edit: Callable[[str], str]) -> None:
    """Edit the file's strings in place, since it may hold answers that exist nowhere else."""

    def blanked(match: re.Match[str]) -> str:
        written = unescape("".join(_RUN.findall(match[2])))
        text = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), written)
        if (after := edit(text)) == text:
            return match[0]
        after = _CONTROL.sub(lambda char: f"_x{ord(char[0]):04X}_", escape(after))
        return f'<{match[1]}><t xml:space="preserve">{after}</t></{match[1]}>'

    with zipfile.ZipFile(path) as book:
        before = {name: book.read(name) for name in book.namelist()}
    parts = before | {
        name: _STRING.sub(blanked, content.decode()).encode()
        for name, content in before.items()
        if name.startswith("xl/") and name.endswith(".xml")
    }
    if parts != before:
        with (
            rewriting(path) as scratch,
            zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as book,
        ):
            for name, content in parts.items():
                book.writestr(name, content)
