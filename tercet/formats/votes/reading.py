"""`read_votes`: from files of any format to one set of submissions.

Each file is read in its own words (`files.py`). The files are then joined, their labels get one
spelling, and the result is checked. Where it is in doubt, the flags that could settle it are tried.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.errors import InputError
from tercet.core.files import Files
from tercet.core.kinds import KINDS
from tercet.core.model_answers import unclear_names
from tercet.core.submissions import ANSWERED, EMPTY, INVALID, SKIPPED, Submissions
from tercet.core.text import normalise, person_key
from tercet.formats.tables import reading_as
from tercet.formats.votes import spans
from tercet.formats.votes.codes import above_chance, answer_key, only, renamed, tally
from tercet.formats.votes.doubts.labels import check_labels
from tercet.formats.votes.doubts.rows import check_annotators, check_repeats, check_texts
from tercet.formats.votes.file_votes import Columns, FileVotes, Request, Stack
from tercet.formats.votes.files import distinct_files, read_files
from tercet.formats.votes.items import item_frame, item_keys
from tercet.formats.votes.labels import in_one_spelling, in_scheme_spelling
from tercet.formats.votes.submissions import (
    ordered_rounds,
    refuse_overlaid_sheets,
    whole_submissions,
)
from tercet.formats.votes.unclear import Choice, Unclear

if TYPE_CHECKING:
    from tercet.core.scheme import Kind, Scheme

Sources = Sequence[Path | pd.DataFrame]

_DOUBTS_AT_ONCE = 3
_CHANCE = 0.05  # a κ this low is no agreement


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
        paths: plain tables, or the exports of labelling tools. A frame is read as a table.
        columns: the roles of columns, where detection is ambiguous or wrong.
        scheme: gives the questions and labels. A vote outside it is an error.

    Raises:
        NoAnnotators: a table shows no sign of who gave its labels.
        InputError: a file cannot be read, or could be read in more than one way.
    """
    request = Request(columns or Columns(), scheme)
    sources: Sources = [paths] if isinstance(paths, pd.DataFrame) else distinct_files(paths)
    with reading_as(request.columns.encoding):
        try:
            return _read(sources, request)
        except Unclear as error:
            error.offer(_that_work(sources, request, error.choices, _DOUBTS_AT_ONCE))
            raise


def _that_work(
    sources: Sources, request: Request, choices: Sequence[Choice], depth: int
) -> list[Choice]:
    """Try each choice, and keep those that lead to a sensible reading."""
    found: list[Choice] = []
    for choice in choices:
        try:
            changed = Request(choice.applied_to(request.columns), request.scheme)
            files = _read(sources, changed)
        except Unclear as error:
            further = [one for one in error.choices if one not in choices and depth > 1]
            found += map(choice.then, _that_work(sources, changed, further, depth - 1)[:2])
        except InputError:
            continue
        else:
            found.append(replace(choice, kappa=_rough_kappa(files)))
    # Under a wrong layout people agree by chance at best.
    floor = _CHANCE if any(one.kappa > _CHANCE for one in found) else -0.2
    return [one for one in found if not (one.sets_layout and one.kappa < floor)]


def _rough_kappa(files: VoteFiles) -> float:
    """Return the best question's, or NaN where there are too few votes to judge by."""
    items = files.submissions.records["item"].array.codes
    kappas = [above_chance(items, c.array.codes) for _, c in files.submissions.answers.items()]
    return float(pd.Series(kappas).max()) if len(items) >= 12 else np.nan


def _read(sources: Sources, request: Request) -> VoteFiles:
    parts, warnings = read_files(sources, request)
    stack = Stack(parts, warnings=warnings)
    questions = dict.fromkeys(str(name) for part in parts for name in part.answers)
    answers = {name: stack.answers(name) for name in questions}
    records = _records(stack, answers, request)
    item, annotator = records["item"].array, records["annotator"].array
    answered = (records["status"] == ANSWERED).to_numpy()
    check_annotators(stack, request, only(annotator, answered))
    answers, kinds = _spelled(stack, request, records, answers)
    if stack.by_text:
        check_texts(stack, request, item, annotator)
    items = item_frame(stack, item)
    for name in [name for name in kinds if KINDS[kinds[name]].marks_text and "text" in items]:
        item_texts = items["text"].to_numpy()[item.codes]
        answers[name] = spans.on_item_texts(answers[name], stack.column("text"), item_texts)
    submissions = Submissions(records, pd.DataFrame(answers, index=records.index, copy=False))
    submissions, rows = whole_submissions(stack, submissions)
    check_repeats(stack, request, submissions, rows)
    return VoteFiles(
        submissions,
        items,
        kinds,
        [f"{part.title}: {'; '.join(part.reading)}." for part in parts] + stack.reading,
        _warnings(parts) + stack.warnings,
        list(dict.fromkeys(column for part in parts for column in part.possible_context)),
    )


def _spelled(
    stack: Stack, request: Request, records: pd.DataFrame, answers: dict[str, pd.Categorical]
) -> tuple[dict[str, pd.Categorical], dict[str, Kind]]:
    """Give each label one spelling, and each question its kind, from people's answers alone."""
    answered = (records["status"] == ANSWERED).to_numpy()
    by_people = answered & ~_by_models(records["annotator"].array, request.columns)
    if scheme := request.scheme:
        spelled = in_scheme_spelling(stack, answers, by_people, scheme)
        outside = np.any([answers[name].notna() & spelled[name].isna() for name in spelled], axis=0)
        records.loc[outside & answered & ~by_people, "status"] = INVALID
        return spelled, {name: scheme.question(name).kind for name in spelled}
    spelled, kinds = dict(answers), {}
    shown = {name: kind for part in stack.parts for name, kind in part.kinds.items()}
    for name, cells in answers.items():
        if name in shown and not KINDS[shown[name]].is_choice:
            kinds[name] = shown[name]
            continue
        spelled[name], kinds[name] = in_one_spelling(stack, name, cells, by_people)
        votes = records[["item", "annotator"]].assign(label=only(spelled[name], by_people))
        check_labels(stack, request, name, KINDS[kinds[name]], votes)
    return spelled, kinds


def _by_models(annotators: pd.Categorical, given: Columns) -> NDArray[np.bool_]:
    names = annotators.categories.tolist()
    models = set(map(person_key, [*given.models, *unclear_names(names, given.persons)]))
    is_model = [person_key(name) in models for name in names]
    return np.asarray(np.array(is_model, dtype=bool)[annotators.codes])


def _records(stack: Stack, answers: dict[str, pd.Categorical], request: Request) -> pd.DataFrame:
    status = stack.column("status")
    status = status.set_categories(status.categories.union([ANSWERED, EMPTY, INVALID, SKIPPED]))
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
        frame["round"] = ordered_rounds(stack, frame, request.columns.round_order)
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
