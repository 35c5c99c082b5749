"""`import_files`: tells what some files are, and stores them in one transaction."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tercet.annotation.importing.labels import LABEL_KINDS, import_labels
from tercet.annotation.importing.outcome import Imported, Options
from tercet.annotation.importing.round_files import hand_out_more, read_round_files, store_work
from tercet.annotation.importing.votes import import_votes
from tercet.core.errors import InputError, listing
from tercet.core.files import Files, existing_file, file_list
from tercet.core.progress import progress_bar
from tercet.core.submissions import Submissions
from tercet.core.votes import why_no_vote
from tercet.formats.release.layout import file_checksum
from tercet.formats.tables import reading_as
from tercet.formats.votes import Columns, NoAnnotators, read_votes
from tercet.study.folder import Study
from tercet.study.records.annotators import read_exclusions
from tercet.study.records.collections import known_files, remember_files
from tercet.study.records.lineage import with_current_items, withdrawn_items
from tercet.study.records.submissions import read_all_submissions

KINDS = ("votes", *LABEL_KINDS)


@progress_bar("Importing")
def import_files(
    study: Study,
    files: Files,
    *,
    columns: Columns | None = None,
    kind: str | None = None,
    round: str | None = None,
    revisit: bool = False,
    source: str | None = None,
    licence: str = "",
    replace: bool = False,
    again: bool = False,
) -> Imported:
    """Bring votes, finished labels or a round's own files into the study, wholly or not at all.

    Texts that the study lacks become items. A vote outside the scheme is an error. Finished
    labels load as they are, with their splits, and their flaws are reported.

    Args:
        kind: ``votes``, ``gold``, ``weak`` or ``controls``. By default files that name
            annotators are votes, and others are gold.
        round: the round of these votes. By default the files' own, or else ``imported``.
        revisit: the votes were asked for because of earlier ones, or given after a discussion.
            They count for gold, and not for headline agreement.
        source: where new texts come from, and `licence` their licence.
        replace: go on where the import would displace what the study holds, as a
            correction of answers that were entered wrongly does.
        again: let rows that were imported before outrank what has corrected them since.
    """
    paths = list(dict.fromkeys(map(existing_file, file_list(files))))
    if not paths:
        raise InputError("No file was given.", "Name one or more.")
    if kind not in (None, *KINDS):
        raise InputError(f"Files cannot be imported as {kind!r}.", f"Use {listing(KINDS)}.")
    checksums = {path.name: file_checksum(path) for path in paths}
    options = Options(
        columns or Columns(), kind, round, revisit, source, licence, replace, again,
        known_files(study, checksums),
    )  # fmt: skip
    outcome = Imported("round")
    with reading_as(options.columns.encoding):
        work = read_round_files(study, paths, options, outcome)
    with reading_as(options.columns.encoding), study.store.writing() as db:
        changes_before = db.total_changes
        if work is not None:
            store_work(study, work, options, outcome)
        else:
            outcome = _import(study, paths, options)
        _count_what_counts(study, outcome)
        outcome.repeated = db.total_changes == changes_before and bool(outcome.known or not work)
        if outcome.submissions or outcome.labels:
            remember_files(study, checksums)
    if work:
        hand_out_more(study, work, outcome)
    return outcome


def _count_what_counts(study: Study, outcome: Imported) -> None:
    """Read back what has just been stored, and see what became of it."""
    if not outcome.submissions:
        return
    stored = read_all_submissions(study)
    current = with_current_items(study, stored.records)
    records = stored.records.assign(item=current["item"].astype(object))
    fates = why_no_vote(Submissions(records, stored.answers), study.scheme)
    fates[records["annotator"].isin(list(read_exclusions(study))) & (fates == "")] = "excluded"
    fates[records["item"].isna()] = "text corrected since"
    fates[stored.records["item"].isin(withdrawn_items(study))] = "text withdrawn since"
    counts = Counter(fates.tail(outcome.submissions))
    outcome.counting = counts.pop("", 0)
    outcome.not_counting = dict(sorted(counts.items()))


def _import(study: Study, paths: Sequence[Path], options: Options) -> Imported:
    if options.kind in (None, "votes"):
        try:
            votes = read_votes(paths, columns=options.columns, scheme=study.scheme)
        except NoAnnotators:
            mixed = len(paths) > 1 and any(_has_votes(study, path, options) for path in paths)
            if options.kind or options.round or options.revisit or mixed:
                raise
        else:
            return import_votes(study, votes, options)
    return import_labels(study, paths, options)


def _has_votes(study: Study, path: Path, options: Options) -> bool:
    """One file of gold among files of votes must not turn them all into gold."""
    try:
        read_votes(path, columns=options.columns, scheme=study.scheme)
    except NoAnnotators:
        return False
    return True
