"""Keeps each annotator's project holding the tasks that they owe, once each.

Any request may have been carried out even though its reply never came. So nothing is assumed
from earlier requests: projects are found by a code in their description, and tasks by their uid.
"""

from collections import defaultdict
from dataclasses import replace

from tercet.annotation.channels.label_studio.access import Access
from tercet.annotation.channels.label_studio.client import Project, Server, create_accounts
from tercet.annotation.channels.label_studio.screen import labelling_screen, task_data
from tercet.annotation.rounds.briefing import read_briefing, shown_fields
from tercet.annotation.rounds.ledger import Ledger
from tercet.core.progress import tracked
from tercet.core.text import digest
from tercet.core.wording import Wording, filled
from tercet.study.folder import Study, study_id
from tercet.study.records.deliveries import (
    ProjectState,
    read_project,
    save_project,
    save_studio_users,
)
from tercet.study.records.rounds import Round, round_scheme

PROJECTS = "/projects/"
_TASKS_PER_IMPORT = 5000


def _code(study: Study, round_: Round, account: str) -> str:
    return "tercet-" + digest(f"{study_id(study)} {round_.opened_at.isoformat()} {account}")


def _description(study: Study, round_: Round, account: str, wording: Wording, is_open: bool) -> str:
    whose = filled(wording.studio_project, account=account)
    message = whose if is_open else wording.page_round_closed
    return Access(message, _code(study, round_, account), is_open, account).description


def set_access(
    study: Study, round_: Round, server: Server, projects: dict[str, list[Project]], is_open: bool
) -> None:
    """Tell the guard whose each project is, and whether it takes answers."""
    wording = round_scheme(study, round_).wording
    for account, own in projects.items():
        description = _description(study, round_, account, wording, is_open)
        for project in own:
            if project.description != description:
                server.set_description(project.id, description)


def find_projects(study: Study, ledger: Ledger, server: Server) -> dict[str, list[Project]]:
    """Return each member's projects, oldest first. There is more than one only by accident."""
    everything = server.projects()
    found = {}
    for account, entries in ledger.by_account.items():
        code = _code(study, ledger.round, account)
        known = read_project(study, ledger.round, account)
        uids = {entry.assignment.uid for entry in entries}
        found[account] = [
            project
            for project in everything
            if code in project.description
            # Its description was edited, or this is another server's project of that number.
            or (
                known is not None
                and project.id == known.id
                and any(task["data"].get("uid") in uids for task in server.list_tasks(project.id))
            )
        ]
    return found


def deliver_projects(
    study: Study, ledger: Ledger, server: Server, *, rebuild: bool
) -> tuple[dict[str, str], list[str]]:
    """Make the missing accounts, projects and tasks. Returns each person's link, and warnings.

    A link to the study's own server is only its path, as that server's address can change.

    A project that has gone is made again only with `rebuild`, as this may be the wrong server.
    """
    round_, briefing = ledger.round, read_briefing(study, ledger.round)
    working = [member.account for member in ledger.active if ledger.by_account[member.account]]
    states = {account: read_project(study, round_, account) for account in working}
    if rebuild or not all(states.values()):
        create_accounts(study, server, working)
        save_studio_users(study, round_, server.users())
    projects = find_projects(study, ledger, server)
    set_access(study, round_, server, projects, round_.is_open)
    links, warnings = {}, []
    site = "" if server.address.is_local else server.address.public_url
    for account in tracked(working, "Updating projects"):
        if projects[account]:
            project = projects[account][0]
            for twin in projects[account][1:]:
                if not twin.tasks:
                    server.delete_project(twin.id)
        elif states[account] and not ledger.owed(account):
            continue
        elif states[account] and not rebuild:
            warnings.append(
                f"The project of {account} is not on {server.address.url}. The votes already "
                "pulled are safe. `tercet round rebuild` makes it again with what is still owed."
            )
            continue
        else:
            project = server.create_project(
                f"{round_.name}: {account}"[:50],
                _description(study, round_, account, briefing.wording, round_.is_open),
                labelling_screen(briefing),
                briefing.html,
            )
        links[account] = f"{site}{PROJECTS}{project.id}/data?labeling=1"
        state = states[account]
        if not state or state.id != project.id or not project.tasks:
            save_project(study, round_, account, state := ProjectState(project.id))
        save_project(study, round_, account, _fill(study, ledger, server, account, project, state))
    return links, warnings


def _fill(
    study: Study,
    ledger: Ledger,
    server: Server,
    account: str,
    project: Project,
    state: ProjectState,
) -> ProjectState:
    owed, tasks = ledger.owed(account), project.tasks
    if tasks == state.tasks:
        missing = [one for one in owed if one.id > state.sent]
    else:
        present, tasks = _without_twins(server, project)
        missing = [one for one in owed if one.uid not in present]
    shown = shown_fields(study, ledger.round, missing) if missing else []
    wording = round_scheme(study, ledger.round).wording
    fields = [task_data(one, wording) for one in shown]
    for start in range(0, len(fields), _TASKS_PER_IMPORT):
        server.import_tasks(project.id, fields[start : start + _TASKS_PER_IMPORT])
    sent = max([state.sent, *(one.id for one in owed)])
    return replace(state, tasks=tasks + len(missing), sent=sent)


def _without_twins(server: Server, project: Project) -> tuple[set[str], int]:
    """Delete untouched second copies of tasks. Returns the uids and the number of tasks left."""
    copies = defaultdict(list)
    for task in server.list_tasks(project.id):
        copies[task["data"].get("uid")].append(task)
    left = 0
    for uid, tasks in copies.items():
        touched = [t for t in tasks if t["total_annotations"] or t["cancelled_annotations"]]
        kept = tasks if uid is None else touched or tasks[:1]
        for task in tasks:
            if task not in kept:
                server.delete_task(task["id"])
        left += len(kept)
    return set(copies), left
