"""A table of text cells that remembers where each row came from."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import pandas as pd
import regex

from tercet.core.errors import InputError, listing, suggestion
from tercet.core.text import name_key

# The first of these that a table has is its text column.
TEXT_NAMES = (
    *("text", "sentence", "comment_text", "test_case", "tweet", "tweet_text", "content"),
    *("statement", "utterance", "post", "body", "message", "passage", "input_text", "full_text"),
    *("item_text", "sentence_text"),
)
_PROSE_WORDS = 3
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…][\"'”’»)]*\s*\Z")


@dataclass(frozen=True)
class Table:
    """One table of a file.

    Attributes:
        frame: every cell as a string, ``""`` for a blank. The index is the line or row number.
        sheet: the worksheet, in a workbook.
        notes: what was unusual about the file, and what was left out.
        unit: what the index counts: ``line``, ``row`` or ``record``.
        hidden: whether the worksheet is hidden.
        has_header: False where the first row is data. The columns are then named by position.
        captions: each column's question, where a survey's export has a second row of headings.
        numbered: for each column that the file holds as numbers, its labels in their order.
        fields: the columns that a sheet heads as context, each with the name of its field.
        aliases: other names by which a flag may ask for a column.
        is_sheet: it has all the headings of a round's sheet, where a blank is no answer.
    """

    frame: pd.DataFrame
    path: Path
    sheet: str | None = None
    notes: list[str] = field(default_factory=list)
    unit: str = "line"
    hidden: bool = False
    has_header: bool = True
    captions: dict[str, str] = field(default_factory=dict)
    numbered: dict[str, list[str]] = field(default_factory=dict)
    fields: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    is_sheet: bool = False

    def find(self, *names: str) -> str | None:
        """Return the column for the first of these names that has one, whatever its spelling."""
        columns: list[str] = self.frame.columns.tolist()
        by_key = _by_key(tuple(columns))
        for name in names:
            if name in columns:
                return name
            if name_key(name) in by_key:
                return by_key[name_key(name)]
        return None

    def column(self, name: str) -> str:
        """Return the column of this name, or raise an error that lists the columns."""
        if found := self.aliases.get(name) or self.find(name):
            return found
        why = "" if self.has_header else ": the first row looks like data, and not like a header"
        raise self.error(
            f"There is no column {name!r}{why}.",
            f"{suggestion(name, self.frame.columns)}The columns are {self.column_list}.",
        )

    @property
    def column_list(self) -> str:
        return listing(self.frame.columns, 30)

    def prose_columns(self) -> list[str]:
        """Return the columns that hold varied running text, unlike ids, labels and lists."""
        step = max(len(self.frame) // 200, 1)
        found = []
        for name, cells in self.frame.iloc[::step].items():
            filled = [cell for cell in cells.tolist() if cell]
            prose = {cell for cell in filled if is_prose(cell)}
            mostly_prose = 2 * sum(cell in prose for cell in filled) > len(cells)
            if mostly_prose and 6 * len(prose) >= len(filled):
                found.append(str(name))
        return found

    def text_column(self, given: str | None = None, *, but: Collection[str] = ()) -> str:
        """Return the given column, else the one with a usual name, else the only one of prose.

        Args:
            but: columns that have another role.
        """
        if given:
            return self.column(given)
        for named in map(self.find, TEXT_NAMES):
            if named and named not in but:
                return named
        free = [str(name) for name in self.frame if name not in but]
        prose = free if len(free) == 1 else [name for name in self.prose_columns() if name in free]
        if len(prose) == 1:
            return prose[0]
        cause = f"The text could be in {listing(prose)}." if prose else "No column holds the text."
        raise self.error(cause, f"Name it with --text COL. The columns are {self.column_list}.")

    def error(self, cause: str, mend: str, row: int | None = None) -> InputError:
        """Return an error that names this file, its worksheet and a row of its index."""
        return InputError(cause, mend, path=self.path, row=self.place(row))

    def place(self, row: int | None = None) -> int | str | None:
        """Say where a row is, in the form that `InputError` takes."""
        if self.sheet is not None:
            sheet = f"worksheet {self.sheet!r}"
            return sheet if row is None else f"row {row} of {sheet}"
        if row is None:
            return None
        return int(row) if self.unit == "line" else f"{self.unit} {row}"


@lru_cache(maxsize=8)
def _by_key(columns: tuple[str, ...]) -> dict[str, str]:
    return {name_key(column): column for column in reversed(columns)}


def is_prose(cell: str) -> bool:
    """Tell running text from an id, a label or a list."""
    if cell.startswith(("['", '["', "[[", "[{", '{"')) or not any(map(str.isalpha, cell)):
        return False
    unspaced_script = len(cell) > 5 and max(cell) >= "\u0e00"
    return unspaced_script or len(cell.split(None, _PROSE_WORDS)) >= _PROSE_WORDS


def ends_sentence(cell: str) -> bool:
    return bool(_SENTENCE_END.search(cell))
