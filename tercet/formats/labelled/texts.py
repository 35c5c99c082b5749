"""The items of a data set's tables: each row's text, its context and its split."""

import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.core.items import context_fault, items_of, read_fields, write_fields
from tercet.core.text import item_id, label_key, name_key, normalise
from tercet.formats.labelled.files import read_texts_table, split_named
from tercet.formats.tables import Table, TableSource
from tercet.formats.tables.table import ends_sentence, is_prose

NO_CONTEXT = "none"

_CONTEXT_NAMES = ("context", "parent", "parent_text", "parent_comment", "title", "premise")
# Prose that is written about a text, and is not shown with it.
_REMARKS = ("comment", "note", "remark", "rationale", "reason", "explanation", "justification")
_SAMPLE = 200
_MOST_WORDY_LABELS = 12


@dataclass(frozen=True)
class Texts:
    """The items of one table.

    Attributes:
        rows: ``id`` and ``text``, and ``context`` if any row has one. The index is the table's.
        text_column: None where the rows name their items by an id alone.
    """

    table: Table
    rows: pd.DataFrame
    text_column: str | None
    context_columns: list[str]

    @property
    def others(self) -> pd.DataFrame:
        """The columns that are no part of the items, and do not give the split."""
        taken = [self.text_column, *self.context_columns, self.table.find("split")]
        return self.table.frame.drop(columns=[name for name in taken if name])


def read_texts(
    source: TableSource,
    *,
    text: str | None = None,
    context: Sequence[str] = (),
    sheet: str | None = None,
) -> Texts:
    """Read the items of a table, a frame, or a text file with one text a line."""
    table = read_texts_table(source, text, sheet)
    return texts_of(table, find_text(table, text, context), context)


def _named(context: Sequence[str]) -> list[str]:
    names = [context] if isinstance(context, str) else context
    return [name for name in names if name.casefold() != NO_CONTEXT]


def find_text(table: Table, text: str | None, context: Sequence[str]) -> str:
    """Return the column of texts, which is none of the context's."""
    shown = [table.column(name) for name in _named(context)]
    if text and table.column(text) in shown:
        raise table.error(f"{text!r} is both the text and its context.", "Name another column.")
    return table.text_column(text, but=shown)


def texts_of(
    table: Table, column: str | None, context: Sequence[str] = (), blanks: Sequence[str] = ()
) -> Texts:
    """Make an item of each row, from the column of texts and those that `context` names."""
    rows = pd.DataFrame({"text": table.frame[column] if column else ""}, index=table.frame.index)
    shown, fields = named_fields(table, "context", _named(context), blanks)
    for row, one in zip(rows.index, fields, strict=False):
        if fault := context_fault(one):
            raise table.error(f"The context {fault}.", "Shorten it, or name fewer columns.", row)
    if any(cells := list(map(write_fields, fields))):
        rows["context"] = cells
        rows.insert(0, "id", [item.id for item in items_of(rows)])
    else:
        rows.insert(0, "id", list(map(item_id, rows["text"].tolist())))
    return Texts(table, rows, column, shown)


def named_fields(
    table: Table, role: str, names: Sequence[str], blanks: Sequence[str] = ()
) -> tuple[list[str], list[dict[str, str]]]:
    """Return the columns of the ``context`` or the ``details``, and each row's fields in them.

    A column called `role` that holds JSON objects is Tercet's own, and needs no naming. Nor does
    one that a sheet heads as context. With no columns there are no rows.
    """
    own = table.find(role)
    own = own if own and _holds_fields(table.frame[own]) else None
    headed = table.fields if role == "context" else {}
    columns = [name for name in dict.fromkeys([*headed, *map(table.column, names)]) if name != own]
    empty = set(map(label_key, blanks))
    fields = [
        {
            headed.get(name, name): cell.strip()
            for name, cell in zip(columns, row, strict=True)
            if cell and not (empty and label_key(cell) in empty)
        }
        for row in (table.frame[columns].to_numpy().tolist() if columns or own else ())
    ]
    if own is None:
        return columns, fields
    stored = map(read_fields, table.frame[own].tolist())
    return [own, *columns], [one | more for one, more in zip(stored, fields, strict=True)]


def _holds_fields(cells: "pd.Series[str]") -> bool:
    try:
        return any([read_fields(cell) for cell in cells.unique()])  # noqa: C419 (every cell)
    except InputError:
        return False


@dataclass(frozen=True)
class Rows:
    """The rows of several tables, end to end. The two frames share one index.

    Attributes:
        rows: ``split`` (missing where nothing gives one), ``file``, ``row``, and the columns of
            `Texts.rows`.
        cells: every other column, missing where a file lacks it.
        part: the position in `parts` of each row's table.
    """

    parts: Sequence[Texts]
    rows: pd.DataFrame
    cells: pd.DataFrame
    part: "pd.Series[int]"

    def error(self, cause: str, mend: str, index: int) -> InputError:
        """Return an error that names a row's file and line."""
        texts: Texts = self.parts[self.part[index]]
        return texts.table.error(cause, mend, self.rows["row"][index])

    def lacking(self, columns: Iterable[str]) -> list[str]:
        """Name the files that lack one of these columns of labels."""
        return [
            f"{name} has no column {column!r}, so its rows have no such label."
            for column in columns
            for name in self.rows["file"][self.cells[column].isna()].unique()
        ]


def joined(parts: Sequence[Texts], *, splits: bool = True) -> Rows:
    """Stack the tables' rows, whatever the order of their columns."""
    rows, cells = [], []
    for part in parts:
        table = part.table
        split = _splits(table, alone=len(parts) == 1) if splits else None
        place = {"split": split, "file": str(table.path), "row": table.frame.index}
        rows.append(pd.concat([pd.DataFrame(place, index=table.frame.index), part.rows], axis=1))
        cells.append(part.others)
    stacked = pd.concat(rows, ignore_index=True)
    if "context" in stacked:
        stacked["context"] = stacked["context"].fillna("")
    numbers = pd.Series(range(len(parts))).repeat(list(map(len, rows))).reset_index(drop=True)
    return Rows(parts, stacked, pd.concat(cells).set_axis(stacked.index), numbers)


def _splits(table: Table, *, alone: bool) -> "pd.Series[str] | str | None":
    """Take the split from the ``split`` column, or else from the file's name. They must agree."""
    named, column = split_named(table.path.stem), table.find("split")
    if column is None:
        return named
    cells = table.frame[column].str.strip()
    splits = cells.map({cell: split_named(cell) for cell in cells.unique()})
    if named and splits.isna().all():
        table.notes.append(f"the column {column!r} names no split, and is passed over")
        return named
    if (unknown := splits.isna() & (cells != "")).any():
        raise table.error(
            f"The column {column!r} holds {listing(cells[unknown].unique())}, which is no split.",
            "Write train, validation or test, or give the column another name.",
            int(unknown.idxmax()),
        )
    # Data that comes as one file is often called training data, whatever its splits.
    if named is None or (alone and named == "train"):
        return splits
    if (differ := splits.notna() & (splits != named)).any():
        raise table.error(
            f"The file's name says {named}, and in {counted(int(differ.sum()), 'row')} the column "
            f"{column!r} says {listing(cells[differ].unique())}.",
            "If the name is right, delete that column. If the column is, join the files into one "
            "whose name gives no split, such as all.csv.",
            int(differ.idxmax()),
        )
    return named


def refuse_lost_context(read: Rows, context: Sequence[str], taken: Collection[str] = ()) -> None:
    """Stop where one text stands beside different prose, as one reply under two parents does.

    Args:
        context: the user's ``--context``, which settles it.
        taken: columns that have another role, such as labels.
    """
    context = [context] if isinstance(context, str) else context
    rows = read.rows[read.rows["id"].duplicated(keep=False) & (read.rows["text"] != "")]
    if rows.empty or NO_CONTEXT in map(str.casefold, context):
        return
    cells = read.cells.drop(columns=list(taken))
    differing = {}
    for column in filter(lambda name: _may_be_context(cells[name]), cells.columns):
        values = cells[column][rows.index].dropna().map(normalise)
        differs = values != values.groupby(rows["id"]).transform("first")
        if differs.any():
            differing[column] = int(differs.idxmax())
    if differing:
        flags = " ".join(f"--context {shlex.quote(name)}" for name in (*context, *differing))
        index = min(differing.values())
        raise read.error(
            f"The text {normalise(rows['text'][index])[:60]!r} is in an earlier row too, with "
            f"another {listing(differing)}. They would be taken for one item.",
            f"If the text is judged in that context, add {flags}. If not, add --context "
            f"{NO_CONTEXT}.",
            index,
        )


def _may_be_context(cells: "pd.Series[str]") -> bool:
    """Tell running text from ids, and from labels such as "Somewhat factual, but slanted"."""
    key = name_key(str(cells.name))
    if key in map(name_key, _CONTEXT_NAMES):
        return True
    values = [cell for cell in cells.dropna().unique()[:_SAMPLE] if cell]
    prose = list(filter(is_prose, values))
    if key.removesuffix("s").endswith(_REMARKS) or 2 * len(prose) <= len(values):
        return False
    varied = len(values) > _MOST_WORDY_LABELS or 2 * len(values) > len(cells)
    return varied or 2 * sum(map(ends_sentence, prose)) > len(prose)
