"""Turns frames with labels as names into a release's tables, with ClassLabel numbers."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tercet.core.errors import InputError, listing
from tercet.core.kinds import MULTIPLE, ORDINAL, SINGLE, decode_choices, encode_choices
from tercet.core.scheme import Question, Scheme
from tercet.formats.release.layout import SPLITS, record_file, split_file

ITEM_COLUMNS = ("id", "text", "group", "source", "licence", "source_target", "source_category")
_MARKS = ("first_pass", "first", "latest", "excluded")
RECORD_COLUMNS = {
    "votes": ("id", "split", "group", "question", "annotator", "label", "round", "reason", *_MARKS),
    "rulings": ("id", "question", "label", "adjudicator"),
    "known_labels": ("id", "question", "label", "kind", "source", "as_given"),
    "origins": ("id", "source", "source_id", "licence", "source_target", "source_category"),
    "corrections": ("id", "replaces"),
    "left_out": ("id", "reason"),
}
_JSON_ROWS = 20_000


class LabelColumn:
    """How a release holds the gold of a kind of question. This one holds a single label.

    Attributes:
        parquet_type: the column's type in the Parquet files.
        json_type: its type in the JSON Lines files, where labels are written out.
        holds_one_label: a cell is one of the labels, so that the items can be divided by it.
        card_note: what the card says of such a question.
    """

    parquet_type = pa.int64()
    json_type = pa.string()
    holds_one_label = True
    card_note = ""

    def feature(self, labels: Sequence[str]) -> dict[str, Any]:
        """Describe the column to the datasets library."""
        return {"names": list(labels), "_type": "ClassLabel"}

    def parquet_cell(self, answer: str, labels: Sequence[str]) -> Any:
        return labels.index(answer)

    def json_cell(self, answer: str, labels: Sequence[str]) -> Any:
        return answer

    def answer(self, cell: Any, names: Mapping[int, str]) -> str | None:
        """Return the stored answer behind a Parquet cell, given each label by its number."""
        return None if cell in (None, -1) else names[cell]  # datasets writes -1 for no label

    def counted(self, answer: str) -> list[str]:
        """Return the labels that an answer counts for in the card."""
        return [answer]


class LabelSetColumn(LabelColumn):
    """A list of labels, in the scheme's order."""

    parquet_type = pa.list_(pa.int64())
    json_type = pa.list_(pa.string())
    holds_one_label = False
    card_note = "An item can have several of these labels, or none."

    def feature(self, labels: Sequence[str]) -> dict[str, Any]:
        # Every version of datasets reads Sequence; only the newer ones read List.
        return {"feature": super().feature(labels), "_type": "Sequence"}

    def parquet_cell(self, answer: str, labels: Sequence[str]) -> Any:
        return sorted(map(labels.index, decode_choices(answer)))

    def json_cell(self, answer: str, labels: Sequence[str]) -> Any:
        return sorted(decode_choices(answer), key=labels.index)

    def answer(self, cell: Any, names: Mapping[int, str]) -> str | None:
        return None if cell is None else encode_choices(names[number] for number in cell)

    def counted(self, answer: str) -> list[str]:
        return decode_choices(answer)


GOLD_COLUMNS = {
    SINGLE.name: LabelColumn(),
    ORDINAL.name: LabelColumn(),
    MULTIPLE.name: LabelSetColumn(),
}


def data_columns(scheme: Scheme) -> dict[str, pa.DataType]:
    """Return the columns of a split, or refuse a scheme under which two have one name."""
    columns = [(name, pa.string()) for name in ITEM_COLUMNS[:4]]
    columns += [(one.name, GOLD_COLUMNS[one.kind].parquet_type) for one in scheme.targets]
    for target in scheme.targets:
        columns.append((f"{target.name}_status", pa.string()))
        if isinstance(target, Question):
            columns.append((f"{target.name}_votes", pa.int64()))
            columns.append((f"{target.name}_soft", pa.list_(pa.float64())))
    columns += [(name, pa.string()) for name in ITEM_COLUMNS[4:]]
    names = pd.Index([name for name, _ in columns])
    if names.has_duplicates:
        raise InputError(
            f"A release needs the column {listing(names[names.duplicated()])} for itself.",
            "Rename that question in scheme.toml, and list its old name under `columns`.",
        )
    return dict(columns)


def _spread(cells: pd.Series, convert: Mapping[str, object], kind: pa.DataType) -> pa.Array:
    codes = pd.Index(list(convert), dtype=object).get_indexer(cells)
    return pa.array(list(convert.values()), kind).take(pa.array(codes, mask=codes < 0))


def _array(cells: pd.Series, kind: pa.DataType) -> pa.Array:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes = cells.cat.codes.to_numpy()
        return pa.array(cells.cat.categories.tolist(), kind).take(pa.array(codes, mask=codes < 0))
    return pa.array(cells.to_numpy(dtype=object), kind, from_pandas=True)


def split_table(rows: pd.DataFrame, scheme: Scheme, *, names: bool = False) -> pa.Table:
    """Return items as a table. With `names`, labels are written out, as for JSON Lines."""
    rows, targets = rows.reset_index(), {target.name: target for target in scheme.targets}
    columns, features = {}, {}
    for name, kind in data_columns(scheme).items():
        if (target := targets.get(name)) is None:
            columns[name] = _array(rows[name], kind)
            continue
        column = GOLD_COLUMNS[target.kind]
        convert = column.json_cell if names else column.parquet_cell
        cells = {answer: convert(answer, target.labels) for answer in rows[name].dropna().unique()}
        columns[name] = _spread(rows[name], cells, column.json_type if names else kind)
        features[name] = column.feature(target.labels)
    return pa.table(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})


def record_table(name: str, frame: pd.DataFrame) -> pa.Table:
    frame = frame.rename(columns={"item": "id"})
    kinds = {one: pa.bool_() if one in _MARKS else pa.string() for one in RECORD_COLUMNS[name]}
    return pa.table({column: _array(frame[column], kind) for column, kind in kinds.items()})


def split_tables(rows: pd.DataFrame, scheme: Scheme, *, names: bool = False) -> dict[str, pa.Table]:
    parts = {split: rows[rows["split"] == split] for split in SPLITS}
    return {s: split_table(part, scheme, names=names) for s, part in parts.items() if len(part)}


def parquet_tables(
    rows: pd.DataFrame, records: Mapping[str, pd.DataFrame], scheme: Scheme
) -> dict[str, pa.Table]:
    """Return every table by its file's name. An empty one has no file: datasets refuses those."""
    return {
        **{split_file(split): table for split, table in split_tables(rows, scheme).items()},
        **{record_file(n): record_table(n, frame) for n, frame in records.items() if len(frame)},
    }


def write_parquet(table: pa.Table, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, compression="zstd", row_group_size=100_000)


def write_json_lines(table: pa.Table, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for batch in table.to_batches(_JSON_ROWS):
            file.writelines(orjson.dumps(row) + b"\n" for row in batch.to_pylist())
