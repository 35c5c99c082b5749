"""Turns frames with labels as names into a release's tables, with ClassLabel numbers."""

import json
from collections.abc import Mapping
from pathlib import Path

import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tercet.core.errors import InputError, listing
from tercet.core.scheme import Question, Rule, Scheme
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


def data_columns(scheme: Scheme) -> dict[str, pa.DataType]:
    """Return the columns of a split, or refuse a scheme under which two have one name."""
    columns = [(name, pa.string()) for name in ITEM_COLUMNS[:4]]
    for target in scheme.targets:
        is_set = target.behaviour.is_set
        columns.append((target.name, pa.list_(pa.int64()) if is_set else pa.int64()))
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


def _numbers(cell: str, target: Question | Rule) -> int | list[int]:
    if target.behaviour.is_set:
        return sorted(map(target.labels.index, target.behaviour.chosen(cell)))
    return target.labels.index(cell)


def _names(cell: str, target: Question | Rule) -> str | list[str]:
    if target.behaviour.is_set:
        return sorted(target.behaviour.chosen(cell), key=target.labels.index)
    return cell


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
        distinct, several = rows[name].dropna().unique(), target.behaviour.is_set
        if names:
            spelled = {cell: _names(cell, target) for cell in distinct}
            columns[name] = _spread(
                rows[name], spelled, pa.list_(pa.string()) if several else pa.string()
            )
        else:
            columns[name] = _spread(rows[name], {c: _numbers(c, target) for c in distinct}, kind)
        label = {"names": list(target.labels), "_type": "ClassLabel"}
        # Every version of datasets reads Sequence; only the newer ones read List.
        features[name] = {"feature": label, "_type": "Sequence"} if several else label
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
