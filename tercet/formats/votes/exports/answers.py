"""What the readers share: from the submissions that a reader found to the file's votes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import orjson
import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.core.kinds import KINDS, Kind, encode_choices
from tercet.core.submissions import ANSWERED
from tercet.core.text import name_key
from tercet.formats.tables import Table
from tercet.formats.tables.cells import cell_text
from tercet.formats.votes.codes import coded
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.layout import Layout

_MOST_LABELS = 100


@dataclass(frozen=True)
class Submission:
    """What one annotator handed in for the item in one row of an export.

    Attributes:
        answers: for each question a label, or a set of labels from `encode_choices`.
    """

    row: int
    annotator: str
    answers: Mapping[str, str]
    status: str = ANSWERED


def as_cell(labels: Sequence[str]) -> str:
    """Write the chosen labels as one answer. None chosen is no answer."""
    return encode_choices(labels) if len(labels) > 1 else "".join(labels)


def json_cell(cell: str) -> Any:
    return orjson.loads(cell) if cell else None


def labels_in(chosen: Any) -> list[str]:
    if not isinstance(chosen, list) or any(isinstance(one, list | dict) for one in chosen):
        raise TypeError("not a list of labels")
    return [cell_text(one) for one in chosen]


def records(table: Table) -> Iterator[tuple[int, dict[str, str]]]:
    return zip(table.frame.index.tolist(), table.frame.to_dict("records"), strict=True)


@contextmanager
def as_exported(table: Table, row: int, tool: str) -> Iterator[None]:
    """Turn a row that lacks the shape that the tool gives it into an error that names the row."""
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError):
        mend = "Export again, as JSON if the tool offers it, and leave the file as it is."
        raise table.error(f"This {table.unit} is not as {tool} writes it.", mend, row) from None


def nothing_readable(path: Path, tool: str, names: Sequence[str]) -> InputError:
    return InputError(
        f"The only answers in this {tool} export are under {listing(names)}, and they are of a "
        "kind that Tercet does not read from it, or that the scheme does not ask.",
        "Export a project that asks for choices or ratings, or give a scheme that fits this one.",
        path=path,
    )


def has_place(kind: Kind, name: str, request: Request) -> bool:
    """Say whether to read a question. Spans and typed text need a scheme, if any, to ask them."""
    scheme = request.scheme
    if not scheme or KINDS[kind].is_choice or scheme.find(name):
        return True
    return any(question.kind == kind for question in scheme.questions)


def is_free_text(cells: pd.Categorical) -> bool:
    """Typed answers seldom repeat, and are long or very many. Sets of labels are neither."""
    typed = [cell for cell in cells.categories if not cell.startswith("[")]
    long = sum(len(cell.split()) > 3 for cell in typed)
    seldom_repeat = 2 * len(typed) > (cells.codes >= 0).sum()
    return len(typed) > _MOST_LABELS or bool(seldom_repeat and 2 * long > len(typed))


def file_votes(
    table: Table,
    request: Request,
    form: str,
    submissions: Sequence[Submission],
    *,
    roles: Mapping[str, str | None],
    own_columns: Sequence[str],
    notes: Sequence[str] = (),
) -> FileVotes:
    """Apply the user's flags to an export's submissions, and say how it was read.

    Args:
        form: what the file is, such as ``a Prodigy export``.
        roles: the tool's column for ``id``, ``text`` and details, unless a flag names another.
        own_columns: the tool's bookkeeping and answers, which say nothing about the item.
    """
    frame = table.frame.loc[[submission.row for submission in submissions]]
    layout = Layout(replace(table, frame=frame), request)
    for role, column in roles.items():
        if role not in layout.roles:
            layout.assign(role, column)
    if request.columns.annotator:
        layout.assign("annotator", table.column(request.columns.annotator))
    layout.taken.update(own_columns)
    if rivals := layout.find_text():
        layout.reading.append(f"no text, as it could be in {listing(rivals)} (see --text)")
    layout.find_attributes()
    layout.reading += notes
    answers = _answers(layout, submissions)
    rows = layout.rows()
    if "annotator" not in rows:
        rows["annotator"] = coded([submission.annotator for submission in submissions])
    rows["status"] = coded([submission.status for submission in submissions])
    return layout.finish(form, rows, answers)


def _answers(layout: Layout, submissions: Sequence[Submission]) -> pd.DataFrame:
    given = dict.fromkeys(name for one in submissions for name, cell in one.answers.items() if cell)
    found = {name: coded([one.answers.get(name) for one in submissions]) for name in given}
    by_key = {name_key(name): name for name in found}
    wanted, scheme = layout.request.columns.labels, layout.request.scheme
    for label in wanted if found else ():
        if name_key(label) not in by_key:
            mend = f"The questions with answers are {listing(found)}."
            raise layout.table.error(f"There is no question {label!r}.", mend)
    questions = [by_key[name_key(label)] for label in wanted if found] or [
        name for name in found if (scheme and scheme.find(name)) or not is_free_text(found[name])
    ]
    if found and not questions:
        raise layout.table.error(
            f"The answers under {listing(found)} look like typed text, and not like labels.",
            "If they are labels, name each question with --label.",
        )
    layout.reading.append(f"questions: {listing(questions, 12)}" if found else "no answers")
    if not wanted and (typed := [name for name in found if name not in questions]):
        layout.reading.append(f"typed text is passed over (see --label): {listing(typed)}")
    return pd.DataFrame({name: found[name] for name in questions}, index=range(len(submissions)))
