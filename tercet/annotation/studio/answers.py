"""Turns the tasks of Tercet's own projects into work on assignments."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from tercet.annotation.readers.label_studio_tasks import Entry, task_entries
from tercet.annotation.rounds.briefing import read_answer
from tercet.annotation.rounds.intake import Work, take_in
from tercet.annotation.rounds.ledger import Ledger
from tercet.annotation.studio.client import Server, Task
from tercet.annotation.studio.projects import (
    find_projects,
    known_users,
    project_state,
    save_project_state,
)
from tercet.core.progress import tracked
from tercet.core.scheme import Question, Scheme
from tercet.core.submissions import ANSWERED, DRAFT, EMPTY, INVALID, PREDICTION
from tercet.core.text import person_key
from tercet.study.assignments import Assignment
from tercet.study.folder import Study
from tercet.study.rounds import read_rounds, round_scheme

# A save can commit a while after the time that it carries.
OVERLAP = timedelta(seconds=30)


def work_in_tasks(
    study: Study,
    scheme: Scheme,
    tasks: Iterable[Task],
    assignments: Mapping[str, Assignment],
    emails: Mapping[str, str],
) -> Iterator[Work]:
    """Yield all that the tasks hold. `emails` names the person behind each user number."""
    rulings = {one.id for one in read_rounds(study) if one.kind == "adjudication"}
    for task in tasks:
        assignment = assignments.get(str(task["data"].get("uid")))
        if assignment is None:
            continue
        entries = task_entries(task)
        if assignment.round in rulings and all(e.status in (DRAFT, PREDICTION) for e in entries):
            yield Work(assignment, assignment.account, EMPTY)  # a ruling may have been deleted
        for entry in entries:
            work = Work(assignment, assignment.account, entry.status, source_id=entry.source_id)
            if entry.status in (DRAFT, PREDICTION):
                yield work  # only that there is one: a draft changes at every key press
                continue
            work = replace(
                work, comment=entry.comment, submitted_at=entry.submitted_at, seconds=entry.seconds
            )
            author = person_key(entry.email or emails.get(entry.user, f"user {entry.user}"))
            answers, valid = _answers(scheme, entry)
            if author != assignment.account:  # it counts only while the two are one person
                work = replace(work, author=author)
            if entry.status == ANSWERED and not valid:
                work = replace(work, status=INVALID)
            yield replace(work, answers=answers)


def _answers(scheme: Scheme, entry: Entry) -> tuple[dict[str, str], bool]:
    """Return the answers, as given where they are outside the scheme, and whether none is."""
    answers, valid = {}, True
    for name, chosen in entry.answers.items():
        question = scheme.find(name)
        if isinstance(question, Question) and (label := read_answer(question, chosen)):
            answers[question.name] = label
        else:
            answers[name], valid = "|".join(chosen), False
    return answers, valid


def pull_projects(study: Study, ledger: Ledger, server: Server, *, full: bool) -> int:
    """Store the work on the server that is new, one project a transaction. Returns its count."""
    round_, scheme = ledger.round, round_scheme(study, ledger.round)
    emails = known_users(study, round_, server)
    assignments = {seat.assignment.uid: seat.assignment for seat in ledger.seats}
    new = 0
    found = find_projects(study, ledger, server)
    for account, projects in tracked(list(found.items()), f"Pulling round {round_.name}"):
        state = project_state(study, round_, account)
        for project in projects:
            started = server.clock
            is_known = project.id == state.get("id")
            ids = None
            if is_known and state["pulled"] and not full:
                since = datetime.fromisoformat(state["pulled"]) - OVERLAP
                ids = [task["id"] for task in server.list_tasks(project.id, touched_since=since)]
            tasks = server.export_tasks(project.id, ids)
            work = list(work_in_tasks(study, scheme, tasks, assignments, emails))
            with study.store.writing():
                new += take_in(study, round_, work).new if work else 0
                if is_known:
                    save_project_state(study, round_, account, pulled=started.isoformat())
            forget_exports(study, server, project.id)
    return new


def forget_exports(study: Study, server: Server, project: int) -> None:
    """The server keeps a file of every export, which would pile up at each pull."""
    if server.address.is_local:
        for path in (study.path / "studio" / "data" / "export").glob(f"project-{project}-at-*"):
            path.unlink(missing_ok=True)
