"""What every format's reader is given and returns, and several files' votes end to end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.errors import InputError
from tercet.core.text import label_key
from tercet.formats.tables import Table, data_sheets, file_format, read_tables
from tercet.formats.tables.documents import load_json, records_table
from tercet.formats.tables.reading import frame_table
from tercet.formats.votes import column_names
from tercet.formats.votes.codes import repeated, stacked

if TYPE_CHECKING:
    from tercet.core.scheme import Kind, Scheme


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The columns of a vote file. Whatever is left out is detected.

    Attributes:
        item: the column of item ids, or several that name an item together.
        text: the column of texts.
        context: the columns that are shown with the text, and are part of the item.
        annotator: the column that names the annotator, in a table with one row per vote.
        labels: the columns of answers in such a table, one for each question.
        annotators: the columns of a table with one column per annotator.
        item_columns: the columns of a table with one row per annotator and one column per item.
        counts: the columns of a table with one column per label, holding its number of votes.
        spans: columns of marked words, as quotations or offsets, where no scheme says so.
        question: the question that the file's only question stands for.
        by: who gave the labels, in files that name no annotator.
        sheet: the only worksheet to read.
        group: the column of groups, which intervals resample, or ``none``.
        blanks: values that mean "no answer", such as ``NA``. Otherwise only a blank does.
        same: pairs such as ``Y=yes``: two spellings of one label, annotator or text.
        as_is: labels, names and texts that look like a mistake and are meant.
        ignore: "annotators" whose rows are no votes, such as ``majority``.
        keep_latest: count a person's latest row for an item, however many rows that replaces.
        round_order: the rounds' names, earliest first, where no number or time orders them.
        dates: how to read ``05/03/2025``, where no other date shows it.
        lists: whether a cell such as ``1, 2`` is a set of labels, or a label for each position.
        encoding: that of text files which are not UTF-8 or UTF-16, such as ``cp1252``.
        models: the annotators that are models. Their answers are never votes.
        persons: annotators who are people, although their names look like a model's.
    """

    item: Sequence[str] = ()
    text: str | None = None
    context: Sequence[str] = ()
    spans: Sequence[str] = ()
    annotator: str | None = None
    labels: Sequence[str] = ()
    annotators: Sequence[str] = ()
    item_columns: Sequence[str] = ()
    counts: Sequence[str] = ()
    question: str | None = None
    by: str | None = None
    sheet: str | None = None
    group: str | None = None
    blanks: Sequence[str] = ()
    same: Sequence[str] = ()
    as_is: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep_latest: bool = False
    round_order: Sequence[str] = ()
    dates: Literal["day-first", "month-first"] | None = None
    lists: Literal["sets", "positions"] | None = None
    encoding: str | None = None
    models: Sequence[str] = ()
    persons: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in [one.name for one in fields(self) if one.default == ()]:
            value = getattr(self, name) or ()
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value))
        if self.annotators and (self.annotator or self.labels or self.by):
            raise InputError(
                "--annotators does not go with --annotator, --label or --by.",
                "Use --annotators for one column per annotator, or --annotator and --label for "
                "one row per vote.",
            )
        layouts = (self.annotators, self.item_columns, self.counts, self.labels)
        if sum(map(bool, layouts)) > 1 or (self.counts and (self.annotator or self.by)):
            raise InputError(
                "These flags describe different layouts.",
                "Give one of --label, --annotators, --item-columns and --counts.",
            )
        if unpaired := [pair for pair in self.same if "=" not in pair.strip("=")]:
            raise InputError(f"--same {unpaired[0]} is no pair.", "Write it as --same Y=yes.")
        if self.annotator and self.by:
            raise InputError("--annotator and --by both say who voted.", "Give one of them.")


@dataclass(frozen=True)
class Request:
    """What the user said about the files."""

    columns: Columns
    scheme: Scheme | None

    @property
    def names_layout(self) -> bool:
        given = self.columns
        return any((given.labels, given.annotators, given.item_columns, given.counts))

    def is_meant(self, value: str) -> bool:
        """Say whether the user has vouched for a label or a name that looks like a mistake."""
        given = self.columns
        return label_key(value) in map(label_key, (*given.as_is, *given.models, *given.persons))

    def is_derived(self, name: str) -> bool:
        """Say whether a column or a table is named as gold, counts or predictions are."""
        return column_names.is_derived(name) and not self.is_meant(name)


class VoteFile:
    """A file that is parsed once, however many formats look at it, or a frame in its place."""

    def __init__(self, source: Path | pd.DataFrame, sheet: str | None) -> None:
        self.path = source if isinstance(source, Path) else Path("DataFrame")
        self.format = file_format(source) if isinstance(source, Path) else "frame"
        self._source = source
        self._sheet = sheet
        self._json = load_json(self.path) if self.format == "json" else None

    @property
    def document(self) -> Any:
        """The parsed JSON, or None for a file of another format."""
        return self._json[0] if self._json else None

    @cached_property
    def tables(self) -> list[Table]:
        if self.format == "frame":
            return data_sheets([frame_table(self._source, self.path)])
        tables = [records_table(*self._json, self.path)] if self._json else read_tables(self.path)
        return data_sheets(tables, sheet=self._sheet)


@dataclass
class FileVotes:
    """The submissions of one table or export, in the file's own words.

    Attributes:
        rows: one per submission: ``annotator``, ``status``, ``row`` (for `place`), and ``id``
            or ``text`` or both. Optional: the optional columns of `Submissions.records`, and
            ``context``, ``group``, ``source``, ``category`` and ``split``. Names and texts are
            categorical.
        answers: the same rows, with a categorical column for each question.
        reading: the format, then one phrase for each decision.
        local_ids: the ids are row or task numbers, which mean nothing in another file.
        server_ids: equal source ids and times mark copies of one submission.
        item_named_by: the columns that name the item, where it takes several.
        possible_context: unread columns that differ between two items with the same text.
        item_hints: finds sets of columns that would keep a person's repeated rows apart.
        untimed_rows: the rows whose time cannot be read for certain.
        one_answer_a_row: a row says nothing of the questions that it does not answer.
        short_names: a second name under which a scheme may know a question.
    """

    path: Path
    rows: pd.DataFrame
    answers: pd.DataFrame
    place: Callable[[int | None], int | str | None]
    reading: list[str]
    sheet: str | None = None
    warnings: list[str] = field(default_factory=list)
    kinds: dict[str, Kind] = field(default_factory=dict)
    short_names: dict[str, str] = field(default_factory=dict)
    local_ids: bool = False
    server_ids: bool = False
    one_answer_a_row: bool = False
    item_named_by: Sequence[str] = ()
    possible_context: Sequence[str] = ()
    item_hints: Callable[[], list[Sequence[str]]] = list
    untimed_rows: Sequence[int] = ()

    @property
    def title(self) -> str:
        return title_of(self.path, self.sheet)

    def where(self, position: int) -> str:
        """Name the file and the place in it of the row at a position."""
        place = self.place(int(self.rows["row"].iloc[position]))
        return f"{self.path.name}, {f'line {place}' if isinstance(place, int) else place}"

    def error(self, cause: str, mend: str, position: int | None = None) -> InputError:
        row = None if position is None else int(self.rows["row"].iloc[position])
        return InputError(cause, mend, path=self.path, row=self.place(row))


def title_of(path: Path, sheet: str | None) -> str:
    return path.name if sheet is None else f"{path.name}, worksheet {sheet!r}"


@dataclass
class Stack:
    """Each file's votes in the order given, and what there is to say about them together.

    Attributes:
        by_text: whether items turned out to be told apart by their text.
    """

    parts: Sequence[FileVotes]
    reading: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    by_text: bool = False

    @cached_property
    def part_numbers(self) -> NDArray[np.int32]:
        sizes = [len(part.rows) for part in self.parts]
        return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def has(self, name: str) -> bool:
        return any(name in part.rows for part in self.parts)

    def column(self, name: str) -> pd.Categorical:
        """Return a categorical column of the rows, missing where a part lacks it."""
        return stacked([_cells(part.rows, name) for part in self.parts])

    def answers(self, question: str) -> pd.Categorical:
        return stacked([_cells(part.answers, question) for part in self.parts])

    def numbers(self, name: str, dtype: str) -> pd.Series:
        """Return a column of times or durations."""
        pieces = [
            p.rows[name] if name in p.rows else pd.Series(index=p.rows.index, dtype=dtype)
            for p in self.parts
        ]
        return pd.concat(pieces, ignore_index=True)

    def _locate(self, row: int) -> tuple[FileVotes, int]:
        number = int(self.part_numbers[row])
        return self.parts[number], row - int(np.searchsorted(self.part_numbers, number))

    def where(self, row: int) -> str:
        part, position = self._locate(row)
        return part.where(position)

    def error(self, cause: str, mend: str, row: int) -> InputError:
        part, position = self._locate(row)
        return part.error(cause, mend, position)


def _cells(frame: pd.DataFrame, name: str) -> pd.Categorical:
    return frame[name].array if name in frame else repeated(None, len(frame))
