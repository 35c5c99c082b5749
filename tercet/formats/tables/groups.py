"""Which column of a table ties items into groups. Every command goes by this one rule."""

from collections.abc import Collection

import pandas as pd

from tercet.core.errors import counted, listing
from tercet.formats.tables.table import Table

NO_GROUPS = "none"

_ID_NAMES = (
    *("group_id", "pair_id", "thread_id", "context_id"),
    *("conversation_id", "conv_id", "dialogue_id"),
)
# These as often head a category: `group` may be the people that a text is about.
_LOOSE_NAMES = ("group", "pair", "thread")
GROUP_NAMES = (*_ID_NAMES, *_LOOSE_NAMES)

_TERCETS_OWN = r"(g|[\w-]+:)[0-9a-f]{12,}"
_SMALL_GROUP = 3
_FEWEST_GROUPS = 20


def group_column(
    table: Table, given: str | None = None, *, item: str | None = None, taken: Collection[str] = ()
) -> str | None:
    """Return the column whose equal values mark items that belong together, if there is one.

    A column such as ``pair_id`` is used. One called ``group`` is used where it holds Tercet's
    own ids or many small groups, and otherwise raises an error that asks what it means.

    Args:
        given: the user's ``--group``: a column, or ``none`` for no groups.
        item: the column that tells items apart, where an item may have several rows.
        taken: columns that have another role, such as labels.
    """
    if given:
        return None if given.casefold() == NO_GROUPS else table.column(given)
    if ids := _about_items(table, _ID_NAMES, item, taken):
        return _widest(table, ids)
    loose = _about_items(table, _LOOSE_NAMES, item, taken)
    for column in loose:
        _refuse_categories(table, column, item)
    return _widest(table, loose) if loose else None


def _about_items(
    table: Table, names: Collection[str], item: str | None, taken: Collection[str]
) -> list[str]:
    """Return the filled columns of these names, but for any that groups the annotators."""
    found = []
    for name in names:
        column = table.find(name, f"Input.{name}")  # as MTurk heads an item's fields
        if column is None or column in taken:
            continue
        values = _values(table, column, item)
        items_with_several = values.index[values.index.duplicated()].nunique()
        if 2 * items_with_several < values.index.nunique():
            found.append(column)
    return found


def _values(table: Table, column: str, item: str | None) -> "pd.Series[str]":
    """Return each item's values in a column, without blanks, indexed by the item."""
    frame = table.frame
    pairs = pd.DataFrame({"item": frame[item] if item else frame.index, "value": frame[column]})
    values = pairs.drop_duplicates().set_index("item")["value"].str.strip()
    return values[values != ""]


def _refuse_categories(table: Table, column: str, item: str | None) -> None:
    values = _values(table, column, item)
    sizes = values.value_counts()
    items = table.frame[item].nunique() if item else len(table.frame)
    small = sizes.iloc[0] <= max(_SMALL_GROUP, items // _FEWEST_GROUPS)
    if not small and not sizes.index.str.fullmatch(_TERCETS_OWN).all():
        raise table.error(
            f"The column {column!r} holds {listing(sizes.index, 4)}, with up to "
            f"{counted(int(sizes.iloc[0]), 'item')} each. It may tie related items together, as a "
            "thread does, or name a category, such as the people that a text is about.",
            f"If items with one value belong together, add --group {column}. If not, add "
            f"--group {NO_GROUPS}.",
        )


def _widest(table: Table, columns: list[str]) -> str:
    """Return the column that keeps the others' groups whole, as threads hold their pairs."""
    if len(columns) == 1:
        return columns[0]
    for column in columns:
        if all(_keeps_whole(table.frame, column, other) for other in columns if other != column):
            return column
    raise table.error(
        f"The columns {listing(columns)} tie items together in different ways.",
        f"Choose one, as in --group {columns[0]}.",
    )


def _keeps_whole(frame: pd.DataFrame, column: str, other: str) -> bool:
    tied = frame[(frame[other] != "") & frame[other].duplicated(keep=False)]
    return bool((tied[column] != "").all() and tied.groupby(other)[column].nunique().le(1).all())
