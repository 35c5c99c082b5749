"""What every format's reader is given, and what it returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tercet.annotation.readers.columns import Columns
from tercet.core.errors import InputError
from tercet.core.tables import Table, data_sheets, file_format, read_tables
from tercet.core.tables.documents import load_json, records_table
from tercet.core.tables.typed import frame_table

if TYPE_CHECKING:
    from tercet.core.scheme import Kind, Scheme


@dataclass(frozen=True)
class Request:
    """What the user said about the files."""

    columns: Columns
    scheme: Scheme | None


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
class Part:
    """The submissions of one table or export, in the file's own words.

    Attributes:
        rows: one per submission: ``annotator``, ``status``, ``row`` (for `place`), and ``id``
            or ``text`` or both. Optional: the optional columns of `Submissions.records`, and
            ``group``, ``source`` and ``category``. Names and texts are categorical.
        answers: the same rows, with a categorical column for each question.
        reading: the format, then one phrase for each decision.
        local_ids: the ids are row or task numbers, which mean nothing in another file.
        server_ids: equal source ids and times mark copies of one submission.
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
