"""Takes withdrawn texts out of the rounds' projects and files."""

import re
import zipfile
from collections.abc import Collection
from contextlib import AbstractContextManager
from html import escape, unescape
from pathlib import Path

from tercet.annotation.channels import channel_of
from tercet.annotation.rounds.briefing import read_briefing, shown_text
from tercet.annotation.rounds.closing import COMMENTS_FILE, write_comments
from tercet.annotation.rounds.delivery import rounds_lock
from tercet.annotation.rounds.ledger import read_ledger
from tercet.core.errors import TercetError
from tercet.core.files import replacing
from tercet.core.text import item_id
from tercet.study.folder import Study
from tercet.study.items import read_texts
from tercet.study.quotations import WITHDRAWN, WithdrawnTexts, withdrawn_texts
from tercet.study.rounds import read_rounds, round_folder

_STRING = re.compile(r"<(si|is)>(.*?)</\1>", re.DOTALL)
_RUN = re.compile(r"<t(?: [^>]*)?>(.*?)</t>", re.DOTALL)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f]")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


def rewriting(path: Path) -> AbstractContextManager[Path]:
    """As `replacing`, and a file that only its owner could read stays so."""
    return replacing(path, private=not path.stat().st_mode & 0o077)


def withdraw_from_sheets(study: Study, item_ids: Collection[str]) -> None:
    """Blank items and quotations in the rounds' workbooks.

    Call it while the store still has the texts: a sheet shows them with details masked.
    """
    shown = {item_id(shown_text(text)) for text in read_texts(study, item_ids).values()}
    searched = withdrawn_texts(study, item_ids)
    with rounds_lock(study):
        for round_ in read_rounds(study):
            for path in filter(zipfile.is_zipfile, round_folder(study, round_).glob("*.xlsx")):
                _blank_in_workbook(path, {*item_ids, *shown}, searched)


def withdraw_from_rounds(study: Study, item_ids: Collection[str]) -> tuple[list[str], list[str]]:
    """Remove items that the store has already erased from the rounds' other files and projects.

    Returns:
        What is left to the curator, and the faults that kept it from Label Studio.
    """
    ids, warnings, unreached = set(item_ids), [], []
    with rounds_lock(study):
        for round_ in (one for one in read_rounds(study) if one.kind.is_assigned):
            ledger, folder = read_ledger(study, round_), round_folder(study, round_)
            if not round_.is_open or (folder / COMMENTS_FILE).exists():
                write_comments(study, ledger)
            is_quoted = WITHDRAWN in read_briefing(study, round_).guidelines
            if not is_quoted and not any(seat.assignment.item in ids for seat in ledger.seats):
                continue
            try:
                warnings.append(channel_of(round_).erase(study, ledger, ids))
            except TercetError as error:
                unreached.append(
                    f"The text is still in the projects of round {round_.name}. {error}"
                )
    return warnings, unreached


def _blank_in_workbook(path: Path, ids: set[str], searched: WithdrawnTexts) -> None:
    """Edit the file's strings in place, since it may hold answers that exist nowhere else."""

    def blanked(match: re.Match[str]) -> str:
        written = unescape("".join(_RUN.findall(match[2])))
        text = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), written)
        after = WITHDRAWN if item_id(text) in ids else searched.blank(text)
        if after == text:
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
