"""Takes withdrawn texts out of the rounds' projects and files."""

import re
import zipfile
from collections.abc import Collection
from html import unescape
from pathlib import Path

from tercet.annotation.offline.mturk import deliver_mturk
from tercet.annotation.rounds.briefing import WITHDRAWN
from tercet.annotation.rounds.closing import write_comments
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
from tercet.study.rounds import read_rounds, round_folder, round_scheme

_STRING = re.compile(r"<(si|is)>(.*?)</\1>", re.DOTALL)
_RUN = re.compile(r"<t(?: [^>]*)?>(.*?)</t>", re.DOTALL)
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


def withdraw_from_rounds(study: Study, item_ids: Collection[str]) -> list[str]:
    """Remove items that the store has already erased. Returns what is left to the curator."""
    ids, warnings = set(item_ids), []
    with rounds_lock(study):
        for round_ in (one for one in read_rounds(study) if one.kind != "imported"):
            ledger = read_ledger(study, round_)
            if not any(seat.assignment.item in ids for seat in ledger.seats):
                continue
            if not round_.is_open:
                write_comments(study, ledger)
            if round_.via == "label-studio":
                warnings += _delete_tasks(study, ledger, ids)
                continue
            if round_.via == "mturk":
                deliver_mturk(study, ledger)
            for path in round_folder(study, round_).glob("*.xlsx"):
                if zipfile.is_zipfile(path):
                    _blank_in_workbook(path, ids)
            warnings.append(
                f"Round {round_.name} went out via {round_.via}: copies of its files outside "
                f"{round_folder(study, round_)} still hold the text."
            )
    return warnings


def _delete_tasks(study: Study, ledger: Ledger, ids: set[str]) -> list[str]:
    round_ = ledger.round
    gone = {s.assignment.uid: s.assignment for s in ledger.seats if s.assignment.item in ids}
    try:
        with connect(server_address(study)) as server:
            found = find_projects(study, ledger, server)
            for account in {assignment.account for assignment in gone.values()}:
                for project in found[account]:
                    listed = server.list_tasks(project.id)
                    tasks = [task["id"] for task in listed if task["data"].get("uid") in gone]
                    if round_.is_open:  # work already done on them is still paid for
                        whole, scheme = (
                            server.export_tasks(project.id, tasks),
                            round_scheme(study, round_),
                        )
                        work = work_in_tasks(study, scheme, whole, gone, server.users())
                        take_in(study, round_, list(work))
                    for task in tasks:
                        server.delete_task(task)
                    forget_exports(study, server, project.id)
    except TercetError as error:
        return [
            f"The text is still in the projects of round {round_.name}. {error} Then withdraw "
            "the item again."
        ]
    return [
        f"The tasks of round {round_.name} are deleted. Label Studio can keep traces of them in "
        "its own logs, exports and backups."
    ]


def _blank_in_workbook(path: Path, ids: set[str]) -> None:
    """Edit the file's strings in place, since it may hold answers that exist nowhere else."""

    def blanked(match: re.Match[str]) -> str:
        text = unescape("".join(_RUN.findall(match[2])))
        text = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text)
        return f"<{match[1]}><t>{WITHDRAWN}</t></{match[1]}>" if item_id(text) in ids else match[0]

    with (
        replacing(path) as scratch,
        zipfile.ZipFile(path) as before,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as after,
    ):
        for name in before.namelist():
            content = before.read(name)
            if name.startswith("xl/") and name.endswith(".xml"):
                content = _STRING.sub(blanked, content.decode()).encode()
            after.writestr(name, content)
