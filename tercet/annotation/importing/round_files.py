"""A round's own files, on their way back: sheets, MTurk results and project exports."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tercet.annotation.importing.outcome import Imported, Options, store_submissions
from tercet.annotation.offline.returns import Returns, is_uid, uid_column
from tercet.annotation.offline.sheets import refuse_guidelines
from tercet.annotation.rounds.delivery import rounds_lock
from tercet.annotation.rounds.intake import Work, take_in
from tercet.annotation.rounds.running import advance
from tercet.annotation.studio.answers import work_in_tasks
from tercet.annotation.studio.projects import known_users
from tercet.core.errors import InputError, ServiceError, counted, listing
from tercet.core.progress import tracked
from tercet.core.tables import file_format, read_json, read_tables
from tercet.study.assignments import Assignment, read_assignments
from tercet.study.folder import Study
from tercet.study.rounds import read_rounds, round_scheme


def read_round_files(
    study: Study, paths: Sequence[Path], options: Options, outcome: Imported
) -> list[Work] | None:
    """Return the work in the files, or None if they are not from a round of Tercet's."""
    assignments = {one.uid: one for one in read_assignments(study)}
    if not assignments:
        return None
    returns, found = Returns(study, assignments), {}
    for path in tracked(paths, "Reading files"):
        if (work := _read(study, path, returns, assignments)) is not None:
            found[path] = [replace(one, file=path.name) for one in work]
            people = {one.annotator for one in work}
            whose = f" by {listing(sorted(people), 3)}" if people else ""
            outcome.reading.append(f"{path.name}: {counted(len(work), 'submission')}{whose}.")
    if not found:
        return None
    if others := [path for path in paths if path not in found]:
        raise InputError(
            "This file is from no round, and the others are.", "Import it apart.", path=others[0]
        )
    if options.kind or options.round or options.columns.by:
        raise InputError(
            "A round's own files say whose they are and where they belong.",
            "Leave out --as, --round and --by.",
        )
    if rows := returns.only_commented:
        outcome.warnings.append(
            f"Still owed: {counted(len(rows), 'row')} with a comment, and no answer or skip "
            f"({listing(rows, 3)}). The comment stays in the file, so read it there."
        )
    return [one for work in found.values() for one in work]


def _read(
    study: Study, path: Path, returns: Returns, assignments: Mapping[str, Assignment]
) -> list[Work] | None:
    if (format_ := file_format(path)) == "delimited":
        refuse_guidelines(path)
    elif format_ == "json":
        document = read_json(path)
        rows = (
            [row for row in document if isinstance(row, dict)] if isinstance(document, list) else []
        )
        tasks = [row for row in rows if isinstance(row.get("data"), dict)]
        if any(is_uid(task["data"].get("uid")) for task in tasks):
            return _read_export(study, path, tasks, assignments)
        if not any(is_uid(row.get("uid")) for row in rows):
            return None
    tables = [(t, uid_column(t)) for t in read_tables(path)]
    ours = [(table, column) for table, column in tables if column]
    work = [
        one
        for table, column in ours
        for one in (returns.mturk if column.lower().startswith("input") else returns.sheet)(table)
    ]
    return work if ours else None


def _read_export(
    study: Study, path: Path, tasks: list[dict[str, Any]], assignments: Mapping[str, Assignment]
) -> list[Work]:
    by_round = defaultdict(list)
    for task in tasks:
        if (assignment := assignments.get(str(task["data"].get("uid")))) is None:
            raise InputError(
                f"Task {task.get('id')} belongs to no round of this study.",
                "Import the export into the study that opened the round.",
                path=path,
            )
        by_round[assignment.round].append(task)
    try:
        return [
            work
            for one in read_rounds(study)
            for work in work_in_tasks(
                study,
                round_scheme(study, one),
                by_round[one.id],
                assignments,
                known_users(study, one),
            )
        ]
    except (LookupError, TypeError, AttributeError) as error:
        cause = "An annotation is not as Label Studio writes it."
        raise InputError(cause, "Export the project again, as JSON.", path=path) from error


def store_work(study: Study, work: Sequence[Work], options: Options, outcome: Imported) -> None:
    """Call it inside a write transaction, and `hand_out_more` after that."""
    for round_ in read_rounds(study):
        if own := [one for one in work if one.assignment.round == round_.id]:
            done = store_submissions(outcome, options, partial(take_in, study, round_, own))
            _refuse_rivals(done.rivals)


def _refuse_rivals(rivals: Sequence[tuple[str, str]]) -> None:
    """The order of the files would decide whose answers count, and the others would be lost."""
    if not rivals:
        return
    (one, other), count = Counter(rivals).most_common(1)[0]
    items = counted(count, "item")
    if one == other:
        raise InputError(
            f"{one} answers {items} twice, and differently.",
            "Delete the rows or the worksheet that should not count. If two files have this "
            "name, import one at a time, the newer last.",
        )
    raise InputError(
        f"{one} and {other} are one person's sheet, and differ on {items}.",
        "If one corrects the other, import one at a time, the newer last. If somebody filled in "
        "a colleague's sheet, delete its uid column and import it with --by NAME.",
    )


def hand_out_more(study: Study, work: Sequence[Work], outcome: Imported) -> None:
    touched = {one.assignment.round for one in work}
    with rounds_lock(study):
        for round_ in (one for one in read_rounds(study) if one.id in touched and one.is_open):
            try:
                update = advance(study, round_)
            except ServiceError as error:
                outcome.warnings.append(f"{error.cause} The next pull hands out further work.")
                continue
            outcome.non_votes = dict(Counter(outcome.non_votes) + Counter(update.non_votes))
            outcome.places |= update.places
            outcome.warnings += update.warnings
