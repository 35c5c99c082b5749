"""Label Studio as a channel: one project for each annotator."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tercet.annotation.channels.label_studio.answers import (
    forget_exports,
    pull_projects,
    work_in_export,
    work_in_tasks,
)
from tercet.annotation.channels.label_studio.client import (
    checked_emails,
    connect,
    local_address,
    read_secrets,
    secrets_file,
    server_address,
)
from tercet.annotation.channels.label_studio.projects import (
    PROJECTS,
    deliver_projects,
    find_projects,
    set_access,
)
from tercet.annotation.channels.label_studio.screen import CONTROLS
from tercet.annotation.rounds.briefing import read_briefing
from tercet.annotation.rounds.channel import Channel, Delivery, Pulled, Returned
from tercet.annotation.rounds.intake import take_in
from tercet.annotation.rounds.ledger import Ledger
from tercet.core.items import Item
from tercet.study.folder import Study
from tercet.study.records.quotations import WITHDRAWN
from tercet.study.records.rounds import Assignment, Round


class LabelStudio(Channel):
    name = "label-studio"
    kinds = frozenset(CONTROLS)
    is_pulled = True
    how_to_send = "send each person their link and password, then tercet round pull"
    keeps_of_people = (
        "Label Studio still has their account, and their projects with their answers. Delete "
        "those there, and any exports."
    )

    def checked_team(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(checked_emails(names))

    def check(self, study: Study, items: Mapping[str, Item]) -> None:
        """Fail on a wrong token, or a server that is down."""
        with connect(server_address(study)) as server:
            server.users()

    def is_blind(self, study: Study) -> bool:
        with connect(server_address(study)) as server:
            server.users()
        return server.is_guarded

    def was_blind(self, round_: Round) -> bool:
        return bool(round_.settings.get("blind"))  # rounds that do not say came before the guard

    def set_open(self, study: Study, ledger: Ledger, is_open: bool) -> None:
        with connect(server_address(study)) as server:
            set_access(study, ledger.round, server, find_projects(study, ledger, server), is_open)

    def deliver(self, study: Study, ledger: Ledger, *, rebuild: bool) -> Delivery:
        with connect(server_address(study)) as server:
            links, warnings = deliver_projects(study, ledger, server, rebuild=rebuild)
        return Delivery({account: [link] for account, link in links.items()}, warnings)

    def locate(self, study: Study, place: str) -> str:
        if place.startswith(PROJECTS) and "url" in (local := read_secrets(study)):
            return local_address(local).public_url + place
        return place

    def notes(self, study: Study) -> list[str]:
        path = secrets_file(study)
        return [f"The passwords of accounts that Tercet made are in {path}."] * path.exists()

    def pull(self, study: Study, ledger: Ledger, *, full: bool) -> Pulled:
        with connect(server_address(study)) as server:
            return pull_projects(study, ledger, server, full=full)

    def read_file(
        self, study: Study, path: Path, assignments: Mapping[str, Assignment]
    ) -> Returned | None:
        return work_in_export(study, path, assignments)

    def erase(self, study: Study, ledger: Ledger, items: set[str]) -> str:
        round_, briefing = ledger.round, read_briefing(study, ledger.round)
        gone = {one.uid: one for one in ledger.assignments if one.item in items}
        with connect(server_address(study)) as server:
            found = find_projects(study, ledger, server)
            for project in (one for projects in found.values() for one in projects):
                if WITHDRAWN in briefing.guidelines:
                    server.set_guidelines(project.id, briefing.html)
                listed = server.list_tasks(project.id)
                tasks = [task["id"] for task in listed if task["data"].get("uid") in gone]
                if tasks and round_.is_open:  # work already done on them is still paid for
                    whole = server.export_tasks(project.id, tasks)
                    work = work_in_tasks(study, briefing.scheme, whole, gone, server.users(), [])
                    take_in(study, round_, list(work))
                for task in tasks:
                    server.delete_task(task)
                forget_exports(study, server, project.id)
        return (
            f"The text is out of the projects of round {round_.name}. Label Studio can keep "
            "traces of it in comments and its own logs, exports and backups."
        )
