"""Reads each file with the first reader that knows it, and tidies what it holds."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.core.files import Files, file_list
from tercet.core.progress import tracked
from tercet.core.text import person_key
from tercet.formats.tables import Table
from tercet.formats.tables.sheets import in_scheme_names
from tercet.formats.votes import exports, plain, spans
from tercet.formats.votes.column_names import is_annotator_column
from tercet.formats.votes.doubts.lists import spread_lists
from tercet.formats.votes.exports.label_studio_tasks import name_users, user_names
from tercet.formats.votes.file_votes import FileVotes, Request, VoteFile, title_of
from tercet.formats.votes.labels import made_same, without_blanks
from tercet.formats.votes.plain import per_annotator
from tercet.formats.votes.questions import name_questions
from tercet.formats.votes.submissions import rounds_from_names

_TABLE_READERS = (*exports.TABLE_READERS, *plain.TABLE_READERS)
_DASHES = ("–", "—")  # not the hyphen, which is a label beside "+"
_STRAY_SHARE = 0.02


def distinct_files(paths: Files) -> list[Path]:
    named = exports.files_to_read(list(map(Path, file_list(paths))))
    if not named:
        raise InputError("No file was given.", "Name one or more files of votes.")
    first: dict[Path, Path] = {}
    for path in named:
        first.setdefault(path.resolve(), path)
    return list(first.values())


def read_files(
    sources: Sequence[Path | pd.DataFrame], request: Request
) -> tuple[list[FileVotes], list[str]]:
    """Read each file in its format. Return their votes in the order given, and warnings."""
    parts: list[FileVotes] = []
    unclaimed: list[Table] = []
    users: dict[str, str] = {}
    warnings: list[str] = []
    paths = []
    for source in tracked(sources, "Reading files"):
        file = VoteFile(source, request.columns.sheet)
        paths.append(file.path)
        if named := user_names(file.document):
            users |= named
        elif part := next(
            filter(None, (read(file, request) for read in exports.FILE_READERS)), None
        ):
            parts.append(part)
        else:
            found, left = _read_tables(file.tables, request, warnings)
            parts += found
            unclaimed += left
    if len(unclaimed) > 1 and not request.columns.by:
        unclaimed = _without_gold(unclaimed, request, warnings)
    if unclaimed:
        parts += per_annotator.read(unclaimed, request)
    if not parts:
        cause = "This lists Label Studio's users and holds no votes."
        raise InputError(cause, "Name the export with it.", path=paths[0])
    parts.sort(key=lambda part: paths.index(part.path))
    warnings += name_users(parts, users)
    name_questions(parts, request)
    if len(parts) > 1:
        rounds_from_names(parts)
    for part in parts:
        spans.read_spans(part, request)
        _respell(part, request)
        _drop_other_rows(part, request)
        spread_lists(part, request)
    return parts, warnings


def _read_tables(
    tables: Sequence[Table], request: Request, warnings: list[str]
) -> tuple[list[FileVotes], list[Table]]:
    """Return a file's votes, and its tables that name no annotator."""
    given = request.columns
    tables = [  # a sheet is one person's, and has no column that says whose
        table
        if any(map(is_annotator_column, table.frame))
        else in_scheme_names(table, request.scheme)
        for table in tables
    ]
    wanted = [
        *given.item,
        *filter(None, (given.text, given.annotator)),
        *given.labels,
        *(*given.annotators, *given.item_columns, *given.counts),
    ]
    fitting = [table for table in tables if all(map(table.find, wanted))] or tables
    parts, left = [], []
    for table in fitting:
        part = next(filter(None, (read(table, request) for read in _TABLE_READERS)), None)
        if part:
            parts.append(part)
        else:
            left.append(table)
    kept = {part.sheet for part in parts} or {table.sheet for table in left}
    warnings += [
        f"{title_of(table.path, table.sheet)} is passed over, as it lacks the other worksheets' "
        "columns of votes."
        for table in tables
        if table.sheet not in kept
    ]
    return parts, [] if parts else left


def _without_gold(tables: list[Table], request: Request, warnings: list[str]) -> list[Table]:
    """Among people's tables, one named gold, majority or model is nobody's."""
    paths = [table.path for table in tables]
    gold = [
        request.is_derived(table.sheet or "" if paths.count(table.path) > 1 else table.path.stem)
        for table in tables
    ]
    if gold.count(False) < 2:
        return tables
    warnings += [
        f"{title_of(table.path, table.sheet)} is passed over: by its name it is no annotator's. "
        "Rename it if it is."
        for table, is_gold in zip(tables, gold, strict=True)
        if is_gold
    ]
    return [table for table, is_gold in zip(tables, gold, strict=True) if not is_gold]


def _respell(part: FileVotes, request: Request) -> None:
    given = request.columns
    for name in part.answers:
        cells = part.answers[name].array
        if cells.categories.isin(_DASHES).any():
            part.reading.append(f"a lone dash under {name!r} is no answer")
        part.answers[name] = without_blanks(cells, (*given.blanks, *_DASHES))
    for frame, names in ((part.answers, list(part.answers)), (part.rows, ["annotator", "text"])):
        for name in frame.columns.intersection(names) if given.same else ():
            frame[name] = made_same(frame[name].array, given.same)


def _drop_other_rows(part: FileVotes, request: Request) -> None:
    """Drop a note under the table, a stray row with no item, and the rows of ``--ignore``."""
    rows = part.rows
    has_item = rows[[name for name in ("id", "text") if name in rows]].notna().any(axis=1)
    kept = (has_item & rows["annotator"].notna()) | part.answers.notna().any(axis=1)
    strays = rows["row"][kept & ~has_item].drop_duplicates()
    # Many such rows are no accident: the item may stand only in the first of its rows.
    if 0 < len(strays) <= max(1, _STRAY_SHARE * rows["row"].nunique()):
        places = "; ".join(map(part.where, strays.index[:5]))
        part.warnings.append(f"Passed over {counted(len(strays), 'row')} with no item: {places}.")
        kept &= has_item
    if ignored := set(map(person_key, request.columns.ignore)):
        names = [name for name in rows["annotator"].cat.categories if person_key(name) in ignored]
        part.reading += [f"the rows of {listing(names)} are left out"] if names else []
        kept &= ~rows["annotator"].isin(names)
    if not kept.all():
        part.rows = rows[kept].reset_index(drop=True)
        part.answers = part.answers[kept].reset_index(drop=True)
        for frame in (part.rows, part.answers):
            for name in frame.select_dtypes("category"):
                frame[name] = frame[name].cat.remove_unused_categories()
