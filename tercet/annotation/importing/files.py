"""`import_files`: tells what some files are, and stores them in one transaction."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from tercet.annotation.importing.labels import LABEL_KINDS, import_labels
from tercet.annotation.importing.outcome import Imported, Options
from tercet.annotation.importing.round_files import (
    hand_out_more,
    import_report,
    read_round_files,
    store_work,
)
from tercet.annotation.importing.votes import import_votes
from tercet.core.errors import InputError, counted, listing
from tercet.core.files import existing_file
from tercet.core.progress import progress_bar
from tercet.core.submissions import Submissions
from tercet.core.votes import by_excluded, why_no_vote
from tercet.formats.labelled.files import Data, each_once, folder_files
from tercet.formats.release.layout import file_checksum, release_around
from tercet.formats.tables import reading_as
from tercet.formats.votes import Columns, NoAnnotators, read_votes
from tercet.formats.votes.marked import is_set, read_marked
from tercet.formats.votes.unclear import flag_lines
from tercet.study.folder import Study
from tercet.study.records.annotators import read_exclusions
from tercet.study.records.collections import known_files, remember_files
from tercet.study.records.items import read_texts
from tercet.study.records.lineage import with_current_items, withdrawn_items
from tercet.study.records.submissions import read_all_submissions

KINDS = ("votes", *LABEL_KINDS)


@progress_bar("Importing")
def import_files(
    study: Study,
    files: Data,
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
        files: their paths, a folder of train, validation and test files, or a frame.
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
    sources = each_once(files)
    paths = [path for one in sources if isinstance(one, Path) for path in _files_in(one)]
    if len(sources) > 1 and not all(isinstance(one, Path) for one in sources):
        raise InputError("A frame is imported alone.", "Import each in turn, or join them.")
    if not sources:
        raise InputError("No file was given.", "Name one or more.")
    if kind not in (None, *KINDS):
        raise InputError(f"Files cannot be imported as {kind!r}.", f"Use {listing(KINDS)}.")
    if columns and columns.models and kind in LABEL_KINDS:
        raise InputError(f"A model's answers are not {kind}.", "Leave out --as or --model.")
    if len(paths) == 1 and (report := import_report(study, paths[0])):
        return Imported("round", report=report)
    checksums = {path.name: file_checksum(path) for path in paths}
    options = Options(
        columns or Columns(), kind, round, revisit, source, licence, replace, again,
        known_files(study, checksums),
    )  # fmt: skip
    outcome = Imported("round")
    with reading_as(options.columns.encoding):
        work = read_round_files(study, paths, options, outcome) if paths else None
    with reading_as(options.columns.encoding), study.store.writing() as db:
        changes_before = db.total_changes
        if work is not None:
            store_work(study, work, options, outcome)
        else:
            outcome = _import(study, sources, paths, options)
        _count_what_counts(study, outcome)
        outcome.repeated = db.total_changes == changes_before and bool(outcome.known or not work)
        if outcome.submissions or outcome.labels:
            remember_files(study, checksums)
    if work:
        hand_out_more(study, work, outcome)
    return outcome


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [existing_file(path)]
    return [file for files in folder_files(path) for file in files]


def _count_what_counts(study: Study, outcome: Imported) -> None:
    """Read back what has just been stored, and see what became of it."""
    if not outcome.submissions:
        return
    stored = read_all_submissions(study)
    current = with_current_items(study, stored.records)
    records = stored.records.assign(item=current["item"].astype(object))
    fates = why_no_vote(Submissions(records, stored.answers), study.scheme)
    fates[by_excluded(records, read_exclusions(study)) & (fates == "")] = "excluded"
    fates[records["item"].isna()] = "text corrected since"
    fates[stored.records["item"].isin(withdrawn_items(study))] = "text withdrawn since"
    counts = Counter(fates.tail(outcome.submissions))
    outcome.counting = counts.pop("", 0)
    outcome.not_counting = dict(sorted(counts.items()))


def _import(
    study: Study, sources: Sequence[Path | pd.DataFrame], paths: Sequence[Path], options: Options
) -> Imported:
    if options.kind in (None, "votes"):
        for source in paths or sources:
            _check_marked(study, source)
        try:
            votes = read_votes(paths or sources[0], columns=options.columns, scheme=study.scheme)
        except NoAnnotators as doubt:
            if len(models := options.columns.models) == 1:  # a model's labels must not become gold
                named = dataclasses.replace(options.columns, by=models[0])
                votes = read_votes(paths or sources[0], columns=named, scheme=study.scheme)
                return import_votes(study, votes, options)
            mixed = len(paths) > 1 and any(_has_votes(study, path, options) for path in paths)
            if options.kind or options.round or options.revisit or mixed or models:
                raise
            try:
                return import_labels(study, sources, options)
            except InputError as error:  # it may hold votes after all
                error.mend += flag_lines(doubt.choices)
                raise
        else:
            return import_votes(study, votes, options)
    return import_labels(study, sources, options)


def _check_marked(study: Study, source: Path | pd.DataFrame) -> None:
    """A table that Tercet wrote has no texts, and its marks would be lost on the way in."""
    if (table := read_marked(source)) is None:
        return
    path = source if isinstance(source, Path) else None
    plain = is_set(table, "first_pass") & is_set(table, "latest", absent=True)
    plain &= is_set(table, "whole_first_pass", absent=True) & ~is_set(table, "excluded")
    if not plain.all():
        raise InputError(
            "This table marks tie-breaks, second looks or excluded annotators. Imported, all its "
            "votes would count as a first pass.",
            "`tercet agree` measures it as it is, and a release's gold comes in by `tercet import "
            "RELEASE`.",
            path=path,
        )
    if not (path and (release := release_around(path))):
        return
    if lacking := set(table["id"]) - {*read_texts(study), *withdrawn_items(study)}:
        raise InputError(
            f"A release's votes have no texts, and the study lacks {counted(len(lacking), 'item')}"
            f" of theirs: {listing(sorted(lacking), 3)}.",
            f"`tercet import {release}` brings in the released items and their gold. If votes "
            "on other items remain, import a copy of the table without their rows. `tercet "
            "agree` measures it as it is.",
            path=path,
        )


def _has_votes(study: Study, path: Path, options: Options) -> bool:
    """One file of gold among files of votes must not turn them all into gold."""
    try:
        read_votes(path, columns=options.columns, scheme=study.scheme)
    except NoAnnotators:
        return False
    return True
