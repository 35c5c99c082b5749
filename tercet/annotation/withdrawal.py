"""Takes withdrawn texts out of the rounds' projects and files."""

import re
import zipfile
from collections.abc import Collection
from contextlib import AbstractContextManager
from html import escape, unescape
from pathlib import Path

from tercet.annotation.offline.mturk import deliver_mturk
from tercet.annotation.rounds.briefing import read_briefing, shown_text
from tercet.annotation.rounds.closing import COMMENTS_FILE, write_comments
from tercet.annotation.rounds.delivery import rounds_lock
from tercet.annotation.rounds.intake import take_in
from tercet.annotation.rounds.ledger import Ledger, read_ledger
from tercet.annotation.studio.answers import forget_exports, work_in_tasks
from tercet.annotation.studio.client import connect
from tercet.annotation.studio.credentials import server_address
from tercet.annotation.studio.projects import find_projects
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
        for round_ in (one for one in read_rounds(study) if one.kind != "imported"):
            ledger, folder = read_ledger(study, round_), round_folder(study, round_)
            if not round_.is_open or (folder / COMMENTS_FILE).exists():
                write_comments(study, ledger)
            is_quoted = WITHDRAWN in read_briefing(study, round_).guidelines
            if not is_quoted and not any(seat.assignment.item in ids for seat in ledger.seats):
                continue
            if round_.via == "label-studio":
                try:
                    _withdraw_from_projects(study, ledger, ids, is_quoted=is_quoted)
                except TercetError as error:
                    unreached.append(
                        f"The text is still in the projects of round {round_.name}. {error}"
                    )
                else:
                    warnings.append(
                        f"The text is out of the projects of round {round_.name}. Label Studio "
                        "can keep traces of it in comments and its own logs, exports and backups."
                    )
                continue
            if round_.via == "mturk":
                deliver_mturk(study, ledger)
            warnings.append(
                f"Round {round_.name} went out via {round_.via}: copies of its files outside "
                f"{folder} still hold the text."
            )
    return warnings, unreached


def _withdraw_from_projects(
    study: Study, ledger: Ledger, ids: set[str], *, is_quoted: bool
) -> None:
    round_, briefing = ledger.round, read_briefing(study, ledger.round)
    gone = {s.assignment.uid: s.assignment for s in ledger.seats if s.assignment.item in ids}
    with connect(server_address(study)) as server:
        found = find_projects(study, ledger, server)
        for project in (one for projects in found.values() for one in projects):
            if is_quoted:
                server.set_guidelines(project.id, briefing.html)
            listed = server.list_tasks(project.id)
            tasks = [task["id"] for task in listed if task["data"].get("uid") in gone]
            if tasks and round_.is_open:  # work already done on them is still paid for
                whole = server.export_tasks(project.id, tasks)
                work = work_in_tasks(study, briefing.scheme, whole, gone, server.users())
                take_in(study, round_, list(work))
            for task in tasks:
                server.delete_task(task)
            forget_exports(study, server, project.id)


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
