"""Gives a table's columns their roles, and finds those that name the item and hold its text."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.errors import InputError, listing
from tercet.formats.labelled.columns import MOST_LABELS
from tercet.formats.labelled.texts import NO_CONTEXT, named_fields
from tercet.formats.tables import Table
from tercet.formats.tables.groups import group_column
from tercet.formats.tables.table import TEXT_NAMES
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import answer_key, coded, departures, is_number, joined, together
from tercet.formats.votes.file_votes import Request
from tercet.formats.votes.unclear import Choice, unclear

_TALL, _NARROW = 100_000, 4


@dataclass
class Roles:
    """Gives each column of a table at most one role, and keeps the account of it.

    Attributes:
        roles: the column for ``id``, ``text``, ``annotator`` and each detail and attribute.
        taken: every column that has a role, those with answers included.
        context: the columns that are shown with the text.
        named_by: the columns that name the item, where it takes several.
    """

    table: Table
    request: Request
    roles: dict[str, str] = field(default_factory=dict)
    taken: set[str] = field(default_factory=set)
    context: list[str] = field(default_factory=list)
    named_by: list[str] = field(default_factory=list)
    reading: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _coded: dict[str, pd.Categorical] = field(default_factory=dict)
    _fields: list[dict[str, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.roles:
            return  # a copy, which has been through this
        given, table = self.request.columns, self.table
        self.assign("text", table.column(given.text) if given.text else None)
        shown = [name for name in given.context if name.casefold() != NO_CONTEXT]
        self.context, self._fields = named_fields(table, "context", shown, given.blanks)
        if self.roles.get("text") in self.context:
            cause = f"{given.text!r} is both the text and its context."
            raise table.error(cause, "Name another column.")
        self.taken.update(self.context)
        if given.item:
            self.name_items([table.column(name) for name in given.item])
        if given.group:
            self.assign("group", group_column(table, given.group))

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

    def numbers(self, columns: Sequence[str]) -> NDArray[np.float64]:
        """Return some columns side by side, with 0 for a cell that is no number."""
        found = []
        for cells in map(self.cells, columns):
            keys = map(answer_key, cells.categories.tolist())
            values = [float(key) if is_number(key) else 0.0 for key in keys]
            found.append(np.array([*values, 0.0])[cells.codes])
        return np.column_stack(found)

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

    @property
    def item_columns(self) -> list[str]:
        """The file's own columns behind `item`."""
        return self.named_by or ([self.item] if self.item else [])

    def name_items(self, columns: Sequence[str]) -> None:
        """Tell items apart by these columns together."""
        columns = [column for column in self.table.frame.columns if column in columns]
        name = " + ".join(columns)
        if len(columns) > 1:
            self.named_by = columns
            self._coded[name] = ids = joined([self.cells(column) for column in columns])
            frame = self.table.frame.assign(**{name: ids.add_categories("").fillna("").astype(str)})
            self.table = replace(self.table, frame=frame)
        self.taken.update(columns)
        self.assign("id", name)

    def combinations(self, columns: Sequence[str]) -> int:
        """Count the distinct rows in these columns."""
        return int(together([self.cells(column) for column in columns]).max(initial=-1)) + 1

    def named(self, *wanted: str) -> list[str]:
        """Return the free, filled columns with these names, in the order of the names."""
        found = dict.fromkeys(map(self.table.find, wanted))
        return [c for c in found if c is not None and c not in self.taken and self.distinct(c)]

    def find_text(self) -> list[str]:
        """Find the text. Where several columns could hold it, return them and choose none."""
        if "text" in self.roles:
            return []
        if (usual := self.table.find(*TEXT_NAMES)) in set(self.item_columns) - set(self.context):
            self.assign("text", usual)
            return []
        prose = self.named(*TEXT_NAMES)[:1] or self.prose_about_items()
        if len(prose) == 1:
            self.assign("text", prose.pop())
        return prose

    def prose_about_items(self) -> list[str]:
        """Return the columns of running text that were shown to annotators, not written by them."""
        asked = self.request.scheme.find if self.request.scheme else lambda _: None
        prose = [
            column
            for column in self.table.prose_columns()
            if column in self.free or column in set(self.item_columns) - set(self.context)
            if not (names.is_answer(column) or asked(column))
            if not names.is_aside(column) or names.words(column) == ["comment"]
        ]
        ids = self.named(*names.ITEM_NAMES)[:1] if "id" not in self.roles else [self.roles["id"]]
        if not prose or "annotator" not in self.roles:
            return [c for c in prose if not (ids and self._departs(c, ids[0]))]
        # What is shown comes back in the rows of an item's other annotators.
        most = max((self.shared_votes([column]) for column in prose + ids), default=0)
        return [c for c in prose if 4 * self.shared_votes([*ids, c]) >= most]

    def _departs(self, column: str, key: str) -> bool:
        return departures(self.cells(column), self.cells(key)).size > 0

    def shared_votes(self, item_columns: Sequence[str]) -> int:
        """Count the votes that would have another person's before them on their item.

        The right columns give the most: with too few a person's rows replace each other, and with
        too many each vote stands alone. Where a row holds all of an item's votes, count the items.
        """
        items = self.combinations(item_columns)
        if "annotator" not in self.roles:
            return items
        return self.combinations([*item_columns, self.roles["annotator"]]) - items

    def find_item(self) -> None:
        """Find the text, and the columns that tell items apart."""
        rivals = self.find_text()
        if rivals:
            self.reading.append(f"no text, as it could be in {listing(rivals)} (see --text)")
        if "id" not in self.roles:
            shown = [*filter(None, [self.roles.get("text")]), *rivals]
            own_id = self._id_column(shown)
            if key := [own_id] if own_id else shown + self.context:
                key += self._also_needed(key)
                if key != [self.roles.get("text")]:
                    self.name_items(key)
        self._count_context_in()

    def use_first_column_as_id(self) -> None:
        """Where nothing else names the item, a first column that never repeats does, or the row."""
        first = self.table.frame.columns[0]
        if (
            self.item is None
            and first in self.free
            and self.distinct(first) == len(self.table.frame)
        ):
            self.assign("id", first)
        if self.item is None:
            self.reading.append(f"each {self.table.unit} is an item")

    def _also_needed(self, key: list[str]) -> list[str]:
        """Return the texts and ids without which different items would be taken for one."""
        wordy = [c for c in self.free if self.distinct(c) > MOST_LABELS and self._has_words(c)]
        others = [*self.id_columns(), *self.prose_about_items(), *wordy]
        if "annotator" not in self.roles:
            others += self.named(*names.BATCH_NAMES)
            if self.named(*names.DETAILS["round"]):
                return []
        others = [c for c in dict.fromkeys([self.roles.get("text"), *others]) if c and c not in key]
        so_far = self.shared_votes(key) if others else 0
        return [column for column in others if self.shared_votes([*key, column]) > so_far]

    def _has_words(self, column: str) -> bool:
        values = self.cells(column).categories[:MOST_LABELS]
        spoken = values.str.contains(r"^[^\[{]*[^\d\s] [^\d\s]")
        asked = self.request.scheme and self.request.scheme.find(column)
        return 4 * spoken.sum() > len(values) and not (asked or names.is_aside(column))

    def _count_context_in(self) -> None:
        """One id, or one text, in two contexts is two items."""
        shown = [*filter(None, [self.roles.get("text")]), *self.context]
        key = self.item_columns
        if self.context and key and self.combinations(key + shown) > self.combinations(key):
            self.name_items(key + shown)

    def id_columns(self) -> list[str]:
        """Return the free columns that are named like ids of items, the likeliest first."""
        of_votes = self.named(*names.DETAILS["source_id"], *names.DETAILS["round"])
        ending_in_id = [
            column
            for column in self.free
            if names.words(column)[-1:] == ["id"] and column not in of_votes
            if names.PEOPLE.isdisjoint(names.words(column)) and self.distinct(column)
        ]
        return list(
            dict.fromkeys(self.named(*names.ITEM_NAMES, *names.ROW_ID_NAMES) + ending_in_id)
        )

    def _id_column(self, shown: list[str]) -> str | None:
        ids, usual = self.id_columns(), self.named(*names.ITEM_NAMES)
        certain = self.named("item", "item_id", "uid")
        if "annotator" not in self.roles:
            unique = [column for column in ids if self.is_unique(column)]
            fitting = [c for c in usual + self.named("id") if self._settles_all(c, shown)]
            return next(iter([c for c in certain if c != "uid"] + unique + fitting), None)
        # An id that changes with every row, while the items come back, is the vote's own.
        repeating = [column for column in ids if not self.is_unique(column)]
        if shown:
            fitting = repeating if self.shared_votes(shown) else ids
            fitting = [c for c in fitting if c not in self.named(*names.ATTRIBUTES["group"])]
            return next(iter(certain + [c for c in fitting if self._settles_all(c, shown)]), None)
        fitting = usual + [c for c in self.named("id") if c in repeating] or repeating or ids
        rivals = [c for c in fitting[1:] if c in repeating and not self.settles(fitting[0], c)]
        if rivals and not certain:
            choices = [Choice(f"If {c!r} names it", {"item": [c]}) for c in fitting]
            choices.append(Choice("If they name it together", {"item": fitting}))
            cause = f"The item could be in {listing(fitting)}."
            raise self.ambiguous(cause, "--item COL", *choices)
        return next(iter(fitting), None)

    def _settles_all(self, key: str, columns: Sequence[str]) -> bool:
        return all(self.settles(key, column) for column in columns)

    def settles(self, key: str, column: str) -> bool:
        """Say whether a key settles a column's value, give or take a few retyped cells."""
        return 4 * departures(self.cells(column), self.cells(key)).size <= len(self.table.frame)

    def ambiguous(self, cause: str, flags: str, *choices: Choice) -> InputError:
        return unclear(self.table, cause, flags, *choices)
