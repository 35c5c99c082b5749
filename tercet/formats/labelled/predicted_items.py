"""Finds the row of a file of predictions that is about each item of a data set."""

from dataclasses import dataclass

import pandas as pd

from tercet.core.errors import counted, listing
from tercet.core.items import read_fields
from tercet.core.text import item_id
from tercet.formats.labelled.texts import texts_of
from tercet.formats.tables import Table
from tercet.formats.tables.table import TEXT_NAMES


@dataclass(frozen=True)
class Join:
    """One way to tell which rows are about which items.

    Attributes:
        by: what the keys are, for messages.
        of_rows: the key of each row of the file.
        of_items: the key of each item of the data set.
    """

    by: str
    of_rows: "pd.Series[str]"
    of_items: "pd.Series[str]"


def one_row_an_item(table: Table) -> Table:
    """Give each task a column, where the file has a row for each task as a saved run has."""
    if not {"id", "task", "predicted"} <= set(table.frame):
        return table
    rows = table.frame.assign(repeat=table.frame.groupby(["id", "task"]).cumcount())
    wide = rows.pivot(index=["id", "repeat"], columns="task", values="predicted")
    wide = wide.groupby("id").ffill().fillna("").reset_index("id")
    numbers = rows.index.to_series().groupby([rows["id"], rows["repeat"]]).first()
    return Table(wide.set_axis(numbers.tolist()), table.path, unit=table.unit)


def find_join(table: Table, items: pd.DataFrame, scored: pd.Index, text: str | None) -> Join:
    """Choose the join that finds the most of the `scored` items.

    Args:
        items: ``id``, ``text``, any ``context``, and ``own_id`` where the data has ids of its own.
        text: the file's text column, where it has no usual name.
    """
    ids = [table.frame[name].str.strip() for name in map(table.find, ("item", "id")) if name]
    joins = [Join("id", cells, items["id"]) for cells in ids]
    column = table.column(text) if text else table.find(*TEXT_NAMES)
    texts = table.frame[column].map(item_id) if column else None
    if "own_id" in items and items["own_id"][scored].is_unique:
        text_of = items["text"][scored].map(item_id).set_axis(items["own_id"][scored])
        # Such ids are often row numbers, which another file may count in another order.
        agreeing = (c for c in ids if texts is None or _agree(c.map(text_of), texts))
        joins += [Join("id", cells, items["own_id"]) for cells in agreeing]
    if texts is not None:
        names = {name for cell in items.get("context", ()) for name in read_fields(cell)}
        whole = texts_of(_spelt_as(table, names), column, [n for n in names if table.find(n)])
        joins.append(Join("text", whole.rows["id"], items["id"]))
        bare = items["text"].map(item_id)
        if names and (items["id"][scored].groupby(bare).nunique() == 1).all():
            joins.append(Join("text", texts, bare))
    if not joins:
        raise table.error(
            "No column says which item each prediction is for.",
            f"Add a column id or text, or name the text with --text COL. The columns are "
            f"{table.column_list}.",
        )
    return max(joins, key=lambda join: int(join.of_items[scored].isin(join.of_rows).sum()))


def _agree(expected: pd.Series, found: pd.Series) -> bool:
    return bool((expected.isna() | (expected == found)).all())


def _spelt_as(table: Table, names: set[str]) -> Table:
    """A context's name is part of its item's id."""
    return Table(table.frame.rename(columns={table.find(n): n for n in names}), table.path)


def refuse_missing(
    table: Table, join: Join, items: pd.DataFrame, answered: pd.Index, task: str
) -> None:
    """Stop unless each of these items is in one of the `answered` rows."""
    missing = items[~join.of_items[items.index].isin(join.of_rows[answered])]
    if missing.empty:
        return
    first = missing.iloc[0]
    shown = f"{first['text'][:60]!r} (id {first.get('own_id', first['id'])})"
    needs = " and context" if join.by == "text" and "context" in items else ""
    raise table.error(
        f"{task!r} has no prediction for {len(missing):,} of the {counted(len(items), 'item')} "
        f"to score, such as {shown}. Rows were matched by their {join.by}{needs}.",
        "Predict every item that has a label: a score on fewer would not be comparable. Check that "
        "the file was made for this version and this split.",
    )


def refuse_unknown(table: Table, join: Join) -> None:
    """Stop on rows that are about no item of the data set, in any split."""
    unknown = join.of_rows[~join.of_rows.isin(join.of_items)]
    if len(unknown):
        examples = f": {listing(unknown.unique(), 3)}" if join.by == "id" else ""
        raise table.error(
            f"The data has no item with the {join.by} of {counted(len(unknown), 'row')}{examples}.",
            "Check that the file was made for this data. If it covers other items too, such as "
            "those of another version, add --ignore-extra.",
            int(unknown.index[0]),
        )


def by_item(table: Table, join: Join, items: pd.Index, answers: pd.DataFrame) -> pd.DataFrame:
    """Return the answers in the order of the items. Rows about one item must say the same."""
    keys = join.of_rows[answers.index]
    if (differ := keys.duplicated() & ~answers.assign(key=keys).duplicated()).any():
        raise table.error(
            f"An earlier row has the same {join.by} as this one, and another prediction.",
            "Keep one prediction for each item.",
            int(differ.idxmax()),
        )
    once = ~keys.duplicated()
    return answers[once].set_axis(keys[once]).loc[join.of_items[items]].set_axis(items)
