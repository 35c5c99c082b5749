"""`read_votes`: from files of any format to one set of submissions."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tercet.annotation.readers import slips
from tercet.annotation.readers.codes import only, renamed, tally
from tercet.annotation.readers.columns import Columns
from tercet.annotation.readers.formats import read_parts
from tercet.annotation.readers.items import item_frame, item_keys
from tercet.annotation.readers.labels import in_one_spelling, in_scheme_spelling, without_blanks
from tercet.annotation.readers.merging import whole_submissions
from tercet.annotation.readers.part import Part, Request
from tercet.annotation.readers.question_names import name_questions
from tercet.annotation.readers.rounds import (
    ordered_rounds,
    refuse_overlaid_sheets,
    rounds_from_names,
)
from tercet.annotation.readers.spelling import answer_key
from tercet.annotation.readers.stack import Stack
from tercet.core.errors import InputError
from tercet.core.files import Files, file_list
from tercet.core.submissions import ANSWERED, EMPTY, SKIPPED, Submissions
from tercet.core.text import normalise

if TYPE_CHECKING:
    from tercet.core.scheme import Kind, Scheme

_DASHES = ("–", "—")  # not the hyphen, which is a label beside "+"


@dataclass(frozen=True)
class VoteFiles:
    """What some vote files hold.

    Attributes:
        submissions: everything handed in, with skips, drafts and repeats. Labels have one
            spelling each: the scheme's, if there is one.
        items: indexed by the submissions' item, with whichever of ``text``, ``group``,
            ``source`` and ``category`` the files give.
        kinds: each question's kind: ``single``, ``ordinal`` or ``multiple``.
        reading: how each file was read, in sentences.
        warnings: what the user should check.
    """

    submissions: Submissions
    items: pd.DataFrame
    kinds: dict[str, Kind]
    reading: list[str]
    warnings: list[str]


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
    parts, warnings = read_parts(
        [paths] if isinstance(paths, pd.DataFrame) else _distinct(paths), request
    )
    name_questions(parts, request)
    if len(parts) > 1:
        rounds_from_names(parts)
    for part in parts:
        _drop_furniture(part, request)
    stack = Stack(parts, warnings=warnings)
    questions = dict.fromkeys(str(name) for part in parts for name in part.answers)
    answers = {name: stack.answers(name) for name in questions}
    records = _records(stack, answers)
    answered = (records["status"] == ANSWERED).to_numpy()
    kinds: dict[str, Kind] = {}
    if scheme:
        answers = in_scheme_spelling(stack, answers, answered, scheme)
        kinds = {name: scheme.question(name).kind for name in answers}
    else:
        for name in questions:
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
    submissions = Submissions(records, pd.DataFrame(answers, index=records.index, copy=False))
    submissions, rows = whole_submissions(stack, submissions)
    stack.warnings += slips.repeats(stack, submissions.records, rows)
    return VoteFiles(
        submissions,
        item_frame(stack, records["item"].array),
        kinds,
        [f"{part.title}: {'; '.join(part.reading)}." for part in parts] + stack.reading,
        _warnings(parts) + stack.warnings,
    )


def _distinct(paths: Files) -> list[Path]:
    named = list(map(Path, file_list(paths)))
    if not named:
        raise InputError("No file was given.", "Name one or more files of votes.")
    first: dict[Path, Path] = {}
    for path in named:
        first.setdefault(path.resolve(), path)
    return list(first.values())


def _drop_furniture(part: Part, request: Request) -> None:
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


def _warnings(parts: list[Part]) -> list[str]:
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
