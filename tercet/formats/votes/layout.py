"""What every layout shares once the item is found: details, the rows, and the account of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tercet.core.errors import counted, listing
from tercet.core.items import context_fault, write_fields
from tercet.core.submissions import ANSWERED, EMPTY
from tercet.formats.labelled.files import split_named
from tercet.formats.tables.groups import group_column
from tercet.formats.tables.header import is_unnamed
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import coded, departures
from tercet.formats.votes.file_votes import FileVotes
from tercet.formats.votes.roles import Roles
from tercet.formats.votes.times import parse_seconds, parse_times


@dataclass
class Layout(Roles):
    """A table on its way to `FileVotes`."""

    _untimed: list[int] = field(default_factory=list)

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
        for column in self.named("split"):
            splits = self.cells(column)
            varies = self.item and departures(splits, self.cells(self.item)).size
            if all(map(split_named, splits.categories)) and not varies:
                self.assign("split", column)

    def find_group(self) -> None:
        if not self.request.columns.group:
            taken = self.taken - set(self.item_columns)
            self.assign("group", group_column(self.table, item=self.item, taken=taken))

    def rows(self) -> pd.DataFrame:
        """Return the columns that have a role, as `FileVotes.rows` holds them."""
        self._count_context_in()
        frame = self.table.frame
        rows: dict[str, object] = {"row": frame.index.to_numpy()}
        if self.context:
            for row, fields in zip(frame.index, self._fields, strict=True):
                if fault := context_fault(fields):
                    mend = "Shorten it, or name fewer columns."
                    raise self.table.error(f"The context {fault}.", mend, row)
            rows["context"] = coded(list(map(write_fields, self._fields)))
        for role, column in self.roles.items():
            if role == "submitted_at":
                times = parse_times(frame[column], self.request.columns.dates)
                self._untimed = self._unread(column, times, "one certain time (2024-02-01 13:05)")
                rows[role] = times.array
            elif role == "seconds":
                self._unread(column, seconds := parse_seconds(frame[column]), "seconds")
                rows[role] = seconds.array
            else:
                rows[role] = self.cells(column)
        if self.item is None:
            rows["id"] = coded(frame.index.astype(str).to_series())
        return pd.DataFrame(rows, copy=False)

    def _unread(self, column: str, parsed: pd.Series, what: str) -> list[int]:
        cells = self.table.frame[column]
        if (unread := cells[parsed.isna() & (cells != "")]).size:
            self.warnings.append(
                f"{counted(unread.size, 'cell')} under {column!r} cannot be read as {what}, such "
                f"as {unread.iloc[0]!r} in {self.table.unit} {unread.index[0]}. The votes are kept."
            )
        return list(unread.index)

    def finish(self, form: str, rows: pd.DataFrame, answers: pd.DataFrame) -> FileVotes:
        """Finish the reading. Rows with no status are answered or empty."""
        if "status" not in rows:
            answered = answers.notna().any(axis=1).to_numpy()
            rows["status"] = pd.Categorical.from_codes(answered.astype(np.int8), [EMPTY, ANSWERED])
        words = {"id": "item", "submitted_at": "time", "source_id": "submission id"}
        roles = [f"{words.get(role, role)} from {column!r}" for role, column in self.roles.items()]
        roles += [f"context from {listing(self.context)}"] if self.context else []
        unread = [c for c in self.free if not is_unnamed(c) and self.table.frame[c].ne("").any()]
        derived = [column for column in unread if self.request.is_derived(column)]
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
            item_named_by=self.named_by,
            possible_context=self._possible_context(others),
            item_hints=self._item_hints,
            untimed_rows=self._untimed,
        )

    def _item_hints(self) -> list[Sequence[str]]:
        """Return the item's columns with each other one that would let most rows count."""
        key, frame = self.item_columns, self.table.frame
        who = [self.roles["annotator"]] if "annotator" in self.roles else []
        return [
            [*key, column]
            for column in frame.columns
            if key and column not in (*key, *who)
            if self.shared_votes([*key, column]) > self.shared_votes(key)
            if self.combinations([*key, *who, column]) > 0.9 * len(frame)
        ]

    def _possible_context(self, unread: list[str]) -> list[str]:
        if "text" not in self.roles or "id" not in self.roles:
            return []
        shown, item = [self.roles["text"], *self.context], self.roles["id"]
        if (texts := self.combinations(shown)) >= self.distinct(item):
            return []
        differing = [
            column
            for column in self.named_by + unread
            if column not in shown and not names.is_aside(column)
            if not self._departs(column, item) and self.combinations([*shown, column]) > texts
        ]
        prose = self.table.prose_columns()
        wordy = [column for column in differing if column in prose or self._has_words(column)]
        # Where few items share a text, a source or a date differs by chance, and prose does not.
        return wordy or (differing if 10 * texts < 9 * self.distinct(item) else [])

    def answers(self, columns: Collection[str]) -> pd.DataFrame:
        """Take some columns as the questions."""
        self.taken.update(columns)
        self.reading.append(f"questions: {listing(columns, 12)}")
        return pd.DataFrame({column: self.cells(column) for column in columns}, copy=False)
