"""Turns the tasks of Tercet's own projects into work on assignments."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from tercet.annotation.channels.label_studio.client import Server, Task
from tercet.annotation.channels.label_studio.projects import find_projects
from tercet.annotation.channels.label_studio.screen import MARKED
from tercet.annotation.rounds.briefing import read_answer, read_written
from tercet.annotation.rounds.channel import Pulled, Returned
from tercet.annotation.rounds.filled_rows import is_uid
from tercet.annotation.rounds.intake import Work, take_in
from tercet.annotation.rounds.ledger import Ledger
from tercet.core.errors import InputError
from tercet.core.progress import tracked
from tercet.core.scheme import Question, Scheme
from tercet.core.spans import Span, moved
from tercet.core.submissions import ANSWERED, DRAFT, EMPTY, INVALID, PREDICTION
from tercet.core.text import person_key
from tercet.formats.tables import file_format, read_json
from tercet.formats.tables.span_cells import SPAN_FAULTS, placed
from tercet.formats.votes.exports.label_studio_tasks import Entry, task_entries
from tercet.study.folder import Study
from tercet.study.records.deliveries import (
    read_project,
    read_studio_users,
    save_project,
    save_studio_users,
)
from tercet.study.records.items import read_texts
from tercet.study.records.rounds import Assignment, read_rounds, round_scheme

# A save can commit a while after the time that it carries.
OVERLAP = timedelta(seconds=30)


def work_in_tasks(
    study: Study,
    scheme: Scheme,
    tasks: Sequence[Task],
    assignments: Mapping[str, Assignment],
    emails: Mapping[str, str],
    notes: list[str],
) -> Iterator[Work]:
    """Yield all that the tasks hold, and add to `notes` what is not stored as it was given.

    `emails` names the person behind each user number.
    """
    own = (assignments.get(str(task["data"].get("uid"))) for task in tasks)
    has_spans = any(question.behaviour.marks_text for question in scheme.questions)
    texts = read_texts(study, {one.item for one in own if one}) if has_spans else {}
    rulings = {one.id for one in read_rounds(study) if one.kind.gives_rulings}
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
            shown = str(task["data"].get("text", ""))
            answers, valid, faults = _answers(scheme, entry, shown, texts.get(assignment.item))
            notes += [f"Task {task.get('id')} of {assignment.account}, {one}" for one in faults]
            if author != assignment.account:  # it counts only while the two are one person
                work = replace(work, author=author)
            if entry.status == ANSWERED and not valid:
                work = replace(work, status=INVALID)
            elif entry.status == ANSWERED and not answers:
                work = replace(work, status=EMPTY)
            yield replace(work, answers=answers)


def _answers(
    scheme: Scheme, entry: Entry, shown: str, text: str | None
) -> tuple[dict[str, str], bool, list[str]]:
    """Read an annotation of the text `shown`, which the study holds as `text`.

    Returns:
        The answers, as given where they are outside the scheme; whether none is; and the faults
        that cost only a span or a written answer.
    """
    answers, valid, faults = {}, True, []
    looked_at = {name.removeprefix(MARKED): () for name in entry.answers if name.startswith(MARKED)}
    for name, chosen in entry.answers.items():
        question = scheme.find(name)
        if name.startswith(MARKED):
            continue
        is_choice = isinstance(question, Question) and question.behaviour.is_choice
        if is_choice and (label := read_answer(scheme.question(name), chosen)):
            answers[scheme.question(name).name] = label
        else:
            answers[name], valid = "|".join(chosen), False
    marked = looked_at | entry.spans
    for question in scheme.questions:
        name = question.name
        if question.behaviour.marks_text and name in marked:
            answer, wrong = placed(marked[name], shown)
            faults += [f"{name}: {_span_fault(span, fault)}" for span, fault in wrong]
            if marked[name] and not question.chosen(answer):
                continue  # with every span lost, it must not say that nothing was marked
            answer = moved(answer, shown, shown if text is None else text)
            answers[name] = question.canonical(answer) or answer
            valid &= question.canonical(answer) is not None
        elif question.behaviour.is_written and name in entry.written:
            try:
                answers[name] = read_written(question, entry.written[name])
            except ValueError as error:
                faults.append(f"{name}: the answer is left out until it is shorter. {error}")
    return answers, valid, faults


def _span_fault(span: Span, fault: str) -> str:
    return f"the span from {span.start} to {span.end}. {SPAN_FAULTS[fault]}."


def pull_projects(study: Study, ledger: Ledger, server: Server, *, full: bool) -> Pulled:
    """Store the work on the server that is new, one project a transaction."""
    round_, scheme = ledger.round, round_scheme(study, ledger.round)
    save_studio_users(study, round_, emails := server.users())
    assignments = {entry.assignment.uid: entry.assignment for entry in ledger.entries}
    new, notes = 0, list[str]()
    found = find_projects(study, ledger, server)
    for account, projects in tracked(list(found.items()), f"Pulling round {round_.name}"):
        state = read_project(study, round_, account)
        for project in projects:
            started = server.clock
            known = state if state and state.id == project.id else None
            ids = None
            if known and known.pulled and not full:
                since = datetime.fromisoformat(known.pulled) - OVERLAP
                ids = [task["id"] for task in server.list_tasks(project.id, touched_since=since)]
            tasks = server.export_tasks(project.id, ids)
            work = list(work_in_tasks(study, scheme, tasks, assignments, emails, notes))
            with study.store.writing():
                new += take_in(study, round_, work).new if work else 0
                if known:
                    save_project(study, round_, account, replace(known, pulled=started.isoformat()))
            forget_exports(study, server, project.id)
    return Pulled(new, notes)


def work_in_export(
    study: Study, path: Path, assignments: Mapping[str, Assignment]
) -> Returned | None:
    """Read a JSON export of a round's project. Returns None for any other file."""
    document = read_json(path) if file_format(path) == "json" else None
    rows = [row for row in document if isinstance(row, dict)] if isinstance(document, list) else []
    tasks = [row for row in rows if isinstance(row.get("data"), dict)]
    if not any(is_uid(task["data"].get("uid")) for task in tasks):
        return None
    by_round, notes = defaultdict(list), list[str]()
    for task in tasks:
        if (assignment := assignments.get(str(task["data"].get("uid")))) is None:
            raise InputError(
                f"Task {task.get('id')} belongs to no round of this study.",
                "Import the export into the study that opened the round.",
                path=path,
            )
        by_round[assignment.round].append(task)
    try:
        found = [
            work
            for one in read_rounds(study)
            for work in work_in_tasks(
                study,
                round_scheme(study, one),
                by_round[one.id],
                assignments,
                read_studio_users(study, one),
                notes,
            )
        ]
    except (LookupError, TypeError, AttributeError) as error:
        cause = "An annotation is not as Label Studio writes it."
        raise InputError(cause, "Export the project again, as JSON.", path=path) from error
    return Returned(found, notes)


def forget_exports(study: Study, server: Server, project: int) -> None:
    """The server keeps a file of every export, which would pile up at each pull."""
    if server.address.is_local:
        for path in (study.path / "studio" / "data" / "export").glob(f"project-{project}-at-*"):
            path.unlink(missing_ok=True)
