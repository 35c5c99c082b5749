"""`read_votes`: from files of any format to one set of submissions.

A reader returns None for a file that is not its own. The first that returns a part decides.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tercet.core.errors import InputError
from tercet.core.files import Files, file_list
from tercet.core.kinds import KINDS
from tercet.core.progress import tracked
from tercet.core.submissions import ANSWERED, EMPTY, SKIPPED, Submissions
from tercet.core.text import normalise
from tercet.formats.tables import Table, reading_as
from tercet.formats.votes import column_names as names
from tercet.formats.votes import (
    exports,
    long_table,
    per_annotator,
    spans,
    wide_table,
)
from tercet.formats.votes import labels as slips
from tercet.formats.votes import long_table as nested
from tercet.formats.votes.codes import answer_key, only, renamed, tally
from tercet.formats.votes.exports.label_studio_tasks import name_users, user_names
from tercet.formats.votes.file_votes import Columns, FileVotes, Request, Stack, VoteFile, title_of
from tercet.formats.votes.items import item_frame, item_keys
from tercet.formats.votes.labels import in_one_spelling, in_scheme_spelling, without_blanks
from tercet.formats.votes.questions import name_questions
from tercet.formats.votes.submissions import (
    ordered_rounds,
    refuse_overlaid_sheets,
    rounds_from_names,
    whole_submissions,
)

if TYPE_CHECKING:
    from tercet.core.scheme import Kind, Scheme

TABLE_READERS = (*exports.TABLE_READERS, nested.read_nested, long_table.read, wide_table.read)


def read_parts(
    sources: Sequence[Path | pd.DataFrame], request: Request
) -> tuple[list[FileVotes], list[str]]:
    """Read each file in its format. Return the parts in the order given, and warnings."""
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
        unclaimed = _without_gold(unclaimed, warnings)
    if unclaimed:
        parts += per_annotator.read(unclaimed, request)
    if not parts:
        cause = "This lists Label Studio's users and holds no votes."
        raise InputError(cause, "Name the export with it.", path=paths[0])
    parts.sort(key=lambda part: paths.index(part.path))
    return parts, warnings + name_users(parts, users)


def _read_tables(
    tables: Sequence[Table], request: Request, warnings: list[str]
) -> tuple[list[FileVotes], list[Table]]:
    """Return a file's parts, and its tables that name no annotator."""
    given = request.columns
    wanted = [
        *given.item,
        *filter(None, (given.text, given.annotator)),
        *given.labels,
        *given.annotators,
    ]
    fitting = [table for table in tables if all(map(table.find, wanted))] or tables
    parts, left = [], []
    for table in fitting:
        part = next(filter(None, (read(table, request) for read in TABLE_READERS)), None)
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


def _without_gold(tables: list[Table], warnings: list[str]) -> list[Table]:
    """Among people's tables, one named gold, majority or model is nobody's."""
    paths = [table.path for table in tables]
    gold = [
        names.is_derived(table.sheet or "" if paths.count(table.path) > 1 else table.path.stem)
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


_DASHES = ("–", "—")  # not the hyphen, which is a label beside "+"


@dataclass(frozen=True)
class VoteFiles:
    """What some vote files hold.

    Attributes:
        submissions: everything handed in, with skips, drafts and repeats. Labels have one
            spelling each: the scheme's, if there is one.
        items: indexed by the submissions' item, with whichever of ``text``, ``context``,
            ``group``, ``source``, ``category`` and ``split`` the files give.
        kinds: each question's kind: one of `tercet.core.kinds.KINDS`.
        reading: how each file was read, in sentences.
        warnings: what the user should check.
        possible_context: unread columns that differ between two items with the same text.
    """

    submissions: Submissions
    items: pd.DataFrame
    kinds: dict[str, Kind]
    reading: list[str]
    warnings: list[str]
    possible_context: Sequence[str] = ()


def read_votes(
    paths: Files | pd.DataFrame,
    *,
    columns: Columns | None = None,
    scheme: Scheme | None = None,
) -> VoteFiles:
    """Read vote files, telling each one's format from its content.

    Args:
        paths: tables with one row per vote or one column per annotator, one table for each
            annotator, Label Studio exports, MTurk batches, StereoSet or CrowS-Pairs. A frame is
            read as such a table.
        columns: the roles of columns, where detection is ambiguous or wrong.
        scheme: gives the questions and labels. A vote outside it is an error.

    Raises:
        NoAnnotators: a table shows no sign of who gave its labels.
        InputError: a file cannot be read, or could be read in more than one way.
    """
    request = Request(columns or Columns(), scheme)
    with reading_as(request.columns.encoding):
        parts, warnings = read_parts(
            [paths] if isinstance(paths, pd.DataFrame) else _distinct(paths), request
        )
    name_questions(parts, request)
    if len(parts) > 1:
        rounds_from_names(parts)
    for part in parts:
        spans.read_spans(part, request)
        _drop_furniture(part, request)
    stack = Stack(parts, warnings=warnings)
    questions = dict.fromkeys(str(name) for part in parts for name in part.answers)
    answers = {name: stack.answers(name) for name in questions}
    records = _records(stack, answers)
    answered = (records["status"] == ANSWERED).to_numpy()
    kinds: dict[str, Kind] = {}
    shown = {name: kind for part in parts for name, kind in part.kinds.items()}
    if scheme:
        answers = in_scheme_spelling(stack, answers, answered, scheme)
        kinds = {name: scheme.question(name).kind for name in answers}
    else:
        for name in questions:
            if name in shown and not KINDS[shown[name]].is_choice:
                kinds[name] = shown[name]
                continue
            answers[name], kinds[name] = in_one_spelling(stack, name, answers[name])
            votes = only(answers[name], answered)
            stack.warnings += slips.stray_labels(stack, name, votes, sets=kinds[name] == "multiple")
            stack.warnings += slips.own_vocabulary(name, votes, records["annotator"].array)
    stack.warnings += slips.twin_annotators(records["annotator"].array)
    stack.warnings += slips.not_people(only(records["annotator"].array, answered))
    if stack.by_text:
        stack.warnings += slips.split_texts(
            stack, records["item"].array, records["annotator"].array
        )
    items = item_frame(stack, records["item"].array)
    for name in [name for name in kinds if KINDS[kinds[name]].marks_text]:
        item_texts = items["text"].to_numpy()[records["item"].array.codes]
        answers[name] = spans.on_item_texts(answers[name], stack.column("text"), item_texts)
    submissions = Submissions(records, pd.DataFrame(answers, index=records.index, copy=False))
    submissions, rows = whole_submissions(stack, submissions)
    stack.warnings += slips.repeats(stack, submissions.records, rows)
    return VoteFiles(
        submissions,
        items,
        kinds,
        [f"{part.title}: {'; '.join(part.reading)}." for part in parts] + stack.reading,
        _warnings(parts) + stack.warnings,
        list(dict.fromkeys(column for part in parts for column in part.possible_context)),
    )


def _distinct(paths: Files) -> list[Path]:
    named = exports.files_to_read(list(map(Path, file_list(paths))))
    if not named:
        raise InputError("No file was given.", "Name one or more files of votes.")
    first: dict[Path, Path] = {}
    for path in named:
        first.setdefault(path.resolve(), path)
    return list(first.values())


def _drop_furniture(part: FileVotes, request: Request) -> None:
    """Drop what is neither an answer nor anybody's submission, such as a note under a table."""
    for name in part.answers:
        cells = part.answers[name].array
        if cells.categories.isin(_DASHES).any():
            part.reading.append(f"a lone dash under {name!r} is no answer")
        part.answers[name] = without_blanks(cells, (*request.columns.blanks, *_DASHES))
    rows = part.rows
    named = rows[[name for name in ("id", "text") if name in rows]].notna().any(axis=1)
    kept = (named & rows["annotator"].notna()) | part.answers.notna().any(axis=1)
    if not kept.all():
        part.rows = rows[kept].reset_index(drop=True)
        part.answers = part.answers[kept].reset_index(drop=True)
        for name in part.rows.select_dtypes("category"):
            part.rows[name] = part.rows[name].cat.remove_unused_categories()


def _records(stack: Stack, answers: dict[str, pd.Categorical]) -> pd.DataFrame:
    status = stack.column("status")
    status = status.set_categories(status.categories.union([ANSWERED, EMPTY, SKIPPED]))
    blank = ~np.any(
        [np.zeros(len(status), bool), *(c.codes >= 0 for c in answers.values())], axis=0
    )
    status = status.copy()
    status[blank & (status == ANSWERED)] = EMPTY
    if not (status == ANSWERED).any():
        raise stack.parts[0].error(
            "There are no votes: nothing has been answered.",
            "Check that this is the right file, saved or exported after the labelling.",
        )
    records: dict[str, pd.Categorical | pd.Series] = {
        "item": item_keys(stack),
        "annotator": _annotators(stack),
        "status": status,
    }
    for role in ("item", "annotator"):
        if (missing := records[role].codes < 0).any():
            raise stack.error(
                f"There is a label with no {role}.",
                f"Fill in the {role} on every row, or delete the row if it holds no vote.",
                int(missing.argmax()),
            )
    files = pd.Categorical([part.path.name for part in stack.parts])
    records["file"] = pd.Categorical.from_codes(files.codes[stack.part_numbers], dtype=files.dtype)
    records |= {name: stack.column(name) for name in ("source_id", "comment") if stack.has(name)}
    for name, dtype in (("submitted_at", "datetime64[us, UTC]"), ("seconds", "float64")):
        if stack.has(name):
            records[name] = stack.numbers(name, dtype)
    frame = pd.DataFrame(records, copy=False)
    if stack.has("round"):
        frame["round"] = ordered_rounds(stack, frame)
    refuse_overlaid_sheets(stack, frame)
    return frame


def _annotators(stack: Stack) -> pd.Categorical:
    """``Ana`` and ``ana `` are one person, as are 3 and 3.0."""
    cells = stack.column("annotator")
    first: dict[str, str] = {}
    names = []
    for name, rows in zip(cells.categories.tolist(), tally(cells), strict=True):
        key = answer_key(name)
        names.append(
            first.setdefault(key, key if key.isdigit() else normalise(name)) if rows else ""
        )
    return renamed(cells, names)


def _warnings(parts: list[FileVotes]) -> list[str]:
    """Name the file only where there are several, and say once what holds for many."""
    titles: dict[str, list[str]] = {}
    for part in parts:
        for warning in part.warnings:
            titles.setdefault(warning, []).append(part.title)
    if len(parts) == 1:
        return list(titles)
    return [
        f"{names[0]}{f' and {len(names) - 1} more' if names[1:] else ''}: {warning}"
        for warning, names in titles.items()
    ]
