"""The roles of a table's columns, as far as every layout shares them: item, text and details."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.core.submissions import ANSWERED, EMPTY
from tercet.formats.tables import Table
from tercet.formats.tables.groups import group_column
from tercet.formats.tables.header import is_unnamed
from tercet.formats.tables.table import TEXT_NAMES
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import answer_key, coded, departures
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.times import parse_seconds, parse_times

_TALL, _NARROW = 100_000, 4


@dataclass
class Layout:
    """Gives each column of a table at most one role, and keeps the account of it.

    Attributes:
        roles: the column for ``id``, ``text``, ``annotator`` and each detail and attribute.
        taken: every column that has a role, those with answers included.
    """

    table: Table
    request: Request
    roles: dict[str, str] = field(default_factory=dict)
    taken: set[str] = field(default_factory=set)
    reading: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _coded: dict[str, pd.Categorical] = field(default_factory=dict)

    def __post_init__(self) -> None:
        given = self.request.columns
        for role, name in (("id", next(iter(given.item), None)), ("text", given.text)):
            if name:
                self.assign(role, self.table.column(name))
        if given.group:
            self.assign("group", group_column(self.table, given.group))

    def cells(self, column: str) -> pd.Categorical:
        if column not in self._coded:
            self._coded[column] = coded(self.table.frame[column])
        return self._coded[column]

    def code_ahead(self) -> None:
        """Code the columns of a tall, narrow table side by side, as all will be needed."""
        frame = self.table.frame
        if len(frame) > _TALL and frame.shape[1] <= _NARROW:
            with ThreadPoolExecutor(2) as pool:
                columns = [frame[column] for column in frame]
                self._coded.update(zip(frame, pool.map(coded, columns), strict=True))

    def distinct(self, column: str) -> int:
        return len(self.cells(column).categories)

    def labels(self, column: str) -> set[str]:
        """Return the keys of a column's first distinct values."""
        return set(map(answer_key, self.cells(column).categories[:200]))

    def is_unique(self, column: str) -> bool:
        return self.distinct(column) == int((self.cells(column).codes >= 0).sum())

    @property
    def free(self) -> list[str]:
        return [column for column in self.table.frame.columns if column not in self.taken]

    @property
    def item(self) -> str | None:
        """The column that tells items apart."""
        return self.roles.get("id", self.roles.get("text"))

    def assign(self, role: str, column: str | None) -> None:
        if column is not None:
            self.roles[role] = column
            self.taken.add(column)

    def named(self, *wanted: str) -> list[str]:
        """Return the free, filled columns with these names, in the order of the names."""
        found = dict.fromkeys(map(self.table.find, wanted))
        return [c for c in found if c is not None and c not in self.taken and self.distinct(c)]

    def find_text(self) -> list[str]:
        """Find the text. Where several columns could hold it, return them and choose none."""
        if "text" in self.roles:
            return []
        if "id" in self.roles and self.roles["id"] == self.table.find(*TEXT_NAMES):
            self.assign("text", self.roles["id"])
            return []
        named = self.named(*TEXT_NAMES)
        asked = self.request.scheme.find if self.request.scheme else lambda _: None
        prose = named[:1] or [
            column
            for column in self.table.prose_columns()
            if (column not in self.taken or column == self.roles.get("id"))
            and not (names.is_answer(column) or asked(column))
            and (not names.is_aside(column) or names.words(column) == ["comment"])
            and not self._differs_within_items(column)
        ]
        if len(prose) == 1:
            self.assign("text", prose.pop())
        return prose

    def _differs_within_items(self, column: str) -> bool:
        ids = self.named(*names.ITEM_NAMES) if "id" not in self.roles else [self.roles["id"]]
        return bool(ids) and departures(self.cells(column), self.cells(ids[0])).size > 0

    def find_item(self, *, one_row_each: bool) -> None:
        """Find the text and the file's own item ids.

        Args:
            one_row_each: whether an item has one row, and not one for each annotator.
        """
        rivals = self.find_text()
        if "id" not in self.roles:
            self.assign("id", self._id_column(one_row_each=one_row_each))
        if rivals and self.item is None:
            raise self.ambiguous(f"The text could be in {listing(rivals)}.", "--text COL")
        if rivals:
            self.reading.append(f"no text, as it could be in {listing(rivals)} (see --text)")

    def _id_column(self, *, one_row_each: bool) -> str | None:
        text = self.roles.get("text")
        usual = self.named(*names.ITEM_NAMES)
        details = self.named(*names.DETAILS["source_id"], *names.ATTRIBUTES["group"])
        others = self.named(*names.ROW_ID_NAMES) + [
            column
            for column in self.free
            if names.words(column)[-1:] == ["id"] and column not in details
            if names.PEOPLE.isdisjoint(names.words(column)) and self.distinct(column)
        ]
        if one_row_each:
            certain = usual[:1] if usual[:1] == [self.table.find("item", "item_id")] else []
            fitting = certain or [c for c in usual + others if self.is_unique(c)]
            repeats = [c for c in usual + self.named("id") if not text or self.settles(c, text)]
            return next(iter(fitting + repeats), None)
        if text:
            # An id that changes with every row, while the text repeats, is the vote's own.
            fitting = [c for c in others if self.is_unique(text) or not self.is_unique(c)]
            certain = [c for c in usual if names.words(c)[0] in ("item", "uid")]
            return next(iter(certain + [c for c in usual + fitting if self.settles(c, text)]), None)
        repeating = [column for column in self.named("id") if not self.is_unique(column)]
        fitting = (
            usual + repeating
            or [c for c in dict.fromkeys(others) if not self.is_unique(c)]
            or others
        )
        if len(fitting) > 1 and not all(self.settles(fitting[0], other) for other in fitting[1:]):
            plain = self.table.find("item", "item_id")
            if fitting[0] != plain and not all(map(self.is_unique, fitting[1:])):
                raise self.ambiguous(f"The item could be in {listing(fitting)}.", "--item COL")
        return next(iter(fitting), None)

    def settles(self, key: str, column: str) -> bool:
        """Say whether a key settles a column's value, give or take a few retyped cells."""
        return 4 * departures(self.cells(column), self.cells(key)).size <= len(self.table.frame)

    def find_details(self, wanted: Collection[str] = tuple(names.DETAILS)) -> None:
        for role in wanted:
            if role not in self.roles:
                self.assign(role, next(iter(self.named(*names.DETAILS[role])), None))

    def find_attributes(self) -> None:
        """Find the columns that say where an item is from, which are the same in all its rows."""
        self.find_group()
        for role in ("source", "category"):
            for column in [] if role in self.roles else self.named(*names.ATTRIBUTES[role]):
                if not (self.item and departures(self.cells(column), self.cells(self.item)).size):
                    self.assign(role, column)
                    break

    def find_group(self) -> None:
        if not self.request.columns.group:
            taken = self.taken - {self.roles.get("id")}
            self.assign("group", group_column(self.table, item=self.item, taken=taken))

    def ambiguous(self, cause: str, flags: str) -> InputError:
        mend = f"Settle it with {flags}. The columns are {self.table.column_list}."
        return self.table.error(cause, mend)

    def rows(self) -> pd.DataFrame:
        """Return the columns that have a role, as `FileVotes.rows` holds them."""
        frame = self.table.frame
        rows: dict[str, object] = {"row": frame.index.to_numpy()}
        for role, column in self.roles.items():
            parse = {"submitted_at": parse_times, "seconds": parse_seconds}.get(role)
            if parse is None:
                rows[role] = self.cells(column)
                continue
            parsed = parse(frame[column])
            rows[role] = parsed.array
            if (unread := frame[column][parsed.isna() & (frame[column] != "")]).size:
                self.warnings.append(
                    f"{counted(unread.size, 'cell')} under {column!r} cannot be read as "
                    + (
                        "seconds"
                        if role == "seconds"
                        else "one certain time (use 2024-02-01 13:05)"
                    )
                    + f", such as {unread.iloc[0]!r} in {self.table.unit} {unread.index[0]}. "
                    "The votes are kept, and rank in the order of the rows."
                )
        if self.item is None:
            rows["id"] = coded(frame.index.astype(str).to_series())
        return pd.DataFrame(rows, copy=False)

    def finish(self, form: str, rows: pd.DataFrame, answers: pd.DataFrame) -> FileVotes:
        """Finish the reading. Rows with no status are answered or empty."""
        if "status" not in rows:
            answered = answers.notna().any(axis=1).to_numpy()
            rows["status"] = pd.Categorical.from_codes(answered.astype(np.int8), [EMPTY, ANSWERED])
        words = {"id": "item", "submitted_at": "time", "source_id": "submission id"}
        roles = [f"{words.get(role, role)} from {column!r}" for role, column in self.roles.items()]
        if self.item is None:
            roles.insert(0, f"each {self.table.unit} is an item")
        unread = [c for c in self.free if not is_unnamed(c) and self.table.frame[c].ne("").any()]
        derived = [column for column in unread if names.is_derived(column)]
        others = [column for column in unread if column not in derived]
        reading = [
            form,
            *self.table.notes,
            *([", ".join(roles)] if roles else []),
            *self.reading,
            *([f"not votes (gold, counts or predictions): {listing(derived)}"] if derived else []),
            *([f"passed over: {listing(others, 12)}"] if others else []),
        ]
        table = self.table
        local = self.item is None or is_unnamed(self.roles.get("id", ""))
        return FileVotes(
            table.path,
            rows,
            answers,
            table.place,
            reading,
            table.sheet,
            self.warnings,
            local_ids=local,
        )

    def answers(self, columns: Collection[str]) -> pd.DataFrame:
        """Take some columns as the questions."""
        self.taken.update(columns)
        self.reading.append(f"questions: {listing(columns, 12)}")
        return pd.DataFrame({column: self.cells(column) for column in columns}, copy=False)
