"""Turns frames with labels as names into a release's tables, with ClassLabel numbers."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tercet.core.errors import InputError, listing
from tercet.core.items import Item, items_of, read_fields
from tercet.core.scheme import Question, Scheme
from tercet.formats.release.kinds import GOLD_COLUMNS, MARKED_SPANS
from tercet.formats.release.layout import SPLITS, record_file, split_file

ITEM_COLUMNS = ("id", "text", "group", "source", "licence", "source_target", "source_category")
FIELD_COLUMNS = ("context", "details")  # only in a release that has any
_MARKS = ("first_pass", "first", "latest", "excluded")
_HOW_ASKED = ("model_id", "prompt", "settings")
RECORD_COLUMNS = {
    "votes": ("id", "split", "group", "question", "annotator", "label", "round", "reason", *_MARKS),
    "rulings": ("id", "question", "label", "adjudicator"),
    "known_labels": ("id", "question", "label", "kind", "source", "as_given"),
    "origins": ("id", "source", "source_id", "licence", "source_target", "source_category"),
    "corrections": ("id", "replaces"),
    "left_out": ("id", "reason"),
    "attributes": ("annotator", "attribute", "value"),
    "model_answers": ("id", "model", "question", "label", "status", "trained_on", *_HOW_ASKED),
}
ANSWER_RECORDS = ("votes", "rulings", "known_labels")
_JSON_ROWS = 20_000


def field_columns(rows: pd.DataFrame, scheme: Scheme) -> list[str]:
    """Name the columns of context and details that rows have. A question may have such a name."""
    taken = {one.name for one in scheme.targets}
    return [name for name in FIELD_COLUMNS if name in rows and name not in taken]


def whole_items(rows: pd.DataFrame, scheme: Scheme) -> list[Item]:
    return items_of(rows[["text", *field_columns(rows, scheme)]])


def written_answers(rows: pd.DataFrame, questions: Sequence[Question]) -> Iterator[tuple[str, str]]:
    """Yield the id and the answer, for each answer in the gold of those that are written."""
    for question in (one for one in questions if one.behaviour.is_written):
        cells = rows[question.name].dropna()
        for key, cell in zip(cells.index, cells, strict=True):
            yield from ((key, answer) for answer in json.loads(cell))


def _field_types(rows: pd.DataFrame, scheme: Scheme) -> dict[str, pa.DataType]:
    """Give every split the same fields, in the order of the items that have the most."""
    types: dict[str, pa.DataType] = {}
    for column in field_columns(rows, scheme):
        orders = dict.fromkeys(tuple(read_fields(cell)) for cell in rows[column])
        names = [name for order in sorted(orders, key=len, reverse=True) for name in order]
        types |= {column: pa.struct(dict.fromkeys(names, pa.string()))} if names else {}
    return types


def data_columns(
    scheme: Scheme, fields: Mapping[str, pa.DataType] | None = None
) -> dict[str, pa.DataType]:
    """Return the columns of a split, or refuse a scheme under which two have one name."""
    columns = [(name, pa.string()) for name in ITEM_COLUMNS[:4]]
    columns[2:2] = (fields or {}).items()
    columns += [(one.name, GOLD_COLUMNS[one.kind].parquet_type) for one in scheme.targets]
    for target in scheme.targets:
        columns.append((f"{target.name}_status", pa.string()))
        if isinstance(target, Question):
            columns.append((f"{target.name}_votes", pa.int64()))
        if isinstance(target, Question) and GOLD_COLUMNS[target.kind].numbers_labels:
            columns.append((f"{target.name}_soft", pa.list_(pa.float64())))
    columns += [(name, pa.string()) for name in ITEM_COLUMNS[4:]]
    names = pd.Index([name for name, _ in columns])
    if names.has_duplicates:
        raise InputError(
            f"A release needs the column {listing(names[names.duplicated()])} for itself.",
            "Rename that question in scheme.toml, and list its old name under `columns`.",
        )
    return dict(columns)


def _array(cells: pd.Series, kind: pa.DataType) -> pa.Array:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes = cells.cat.codes.to_numpy()
        return pa.array(cells.cat.categories.tolist(), kind).take(pa.array(codes, mask=codes < 0))
    return pa.array(cells.to_numpy(dtype=object), kind, from_pandas=True)


def _split_table(
    rows: pd.DataFrame, scheme: Scheme, fields: Mapping[str, pa.DataType], names: bool
) -> pa.Table:
    rows, targets = rows.reset_index(), {target.name: target for target in scheme.targets}
    features: dict[str, object] = {}
    columns, texts = {}, rows["text"].tolist()
    for name, kind in data_columns(scheme, fields).items():
        if target := targets.get(name):
            column = GOLD_COLUMNS[target.kind]
            columns[name] = column.array(rows[name], texts, target.labels, names=names)
            features |= {name: column.feature(target.labels)} if column.numbers_labels else {}
        elif name in fields:
            columns[name] = pa.array([read_fields(cell) or None for cell in rows[name]], kind)
        else:
            columns[name] = _array(rows[name], kind)
    return pa.table(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})


def record_table(name: str, frame: pd.DataFrame) -> pa.Table:
    frame = frame.rename(columns={"item": "id"})
    marks = (*_MARKS, "trained_on")
    kinds = {one: pa.bool_() if one in marks else pa.string() for one in RECORD_COLUMNS[name]}
    kinds |= {"spans": MARKED_SPANS} if "spans" in frame else {}
    kinds |= {"repeat": pa.int64()} if "repeat" in frame else {}
    return pa.table({column: _array(frame[column], kind) for column, kind in kinds.items()})


def split_tables(rows: pd.DataFrame, scheme: Scheme, *, names: bool = False) -> dict[str, pa.Table]:
    """Return each split's table. With `names`, labels are written out, as for JSON Lines."""
    parts, fields = {s: rows[rows["split"] == s] for s in SPLITS}, _field_types(rows, scheme)
    return {s: _split_table(part, scheme, fields, names) for s, part in parts.items() if len(part)}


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
