"""A round's own files, on their way back: sheets, MTurk results and project exports."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tercet.annotation.channels import CHANNELS, channel_of
from tercet.annotation.importing.outcome import Imported, Options, store_submissions
from tercet.annotation.rounds.delivery import advance, rounds_lock
from tercet.annotation.rounds.intake import Work, take_in
from tercet.core.errors import InputError, ServiceError, counted, listing
from tercet.core.progress import tracked
from tercet.study.folder import Study
from tercet.study.records.rounds import read_assignments, read_rounds


def import_report(study: Study, path: Path) -> list[str] | None:
    """Store a crowd platform's report on its workers, if the file is one."""
    return next(filter(None, (one.import_report(study, path) for one in CHANNELS.values())), None)


def read_round_files(
    study: Study, paths: Sequence[Path], options: Options, outcome: Imported
) -> list[Work] | None:
    """Return the work in the files, or None if they are not from a round of Tercet's."""
    assignments = {one.uid: one for one in read_assignments(study)}
    if not assignments:
        return None
    found = {}
    for path in tracked(paths, "Reading files"):
        read = (channel.read_file(study, path, assignments) for channel in CHANNELS.values())
        if returned := next(filter(None, read), None):
            work = found[path] = [replace(one, file=path.name) for one in returned.work]
            outcome.warnings += returned.notes
            people = {one.annotator for one in work}
            whose = f" by {listing(sorted(people), 3)}" if people else ""
            outcome.reading.append(f"{path.name}: {counted(len(work), 'submission')}{whose}.")
    if not found:
        return None
    if others := [path for path in paths if path not in found]:
        raise InputError(
            "This file is from no round, and the others are.", "Import it apart.", path=others[0]
        )
    if options.kind or options.round or options.columns.by or options.columns.models:
        raise InputError(
            "A round's own files say whose they are and where they belong.",
            "Leave out --as, --round, --by and --model.",
        )
    return [one for work in found.values() for one in work]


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
                update = advance(study, round_, channel_of(round_))
            except ServiceError as error:
                outcome.warnings.append(f"{error.cause} The next pull hands out further work.")
                continue
            outcome.non_votes = dict(Counter(outcome.non_votes) + Counter(update.non_votes))
            outcome.places |= update.places
            outcome.warnings += update.warnings
