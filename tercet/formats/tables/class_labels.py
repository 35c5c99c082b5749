"""Names the labels that a release, or the Hub's datasets library, stores in Parquet as numbers."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tercet.core.errors import InputError, listing


def with_label_names(table: pa.Table, path: Path) -> tuple[pa.Table, dict[str, list[str]]]:
    """Return the table with names in its ClassLabel columns, and their names in numbered order."""
    found = {}
    for column, names in _declared(table.schema).items():
        cells = table[column].combine_chunks()
        is_list = pa.types.is_list(cells.type) or pa.types.is_large_list(cells.type)
        numbers = cells.values if is_list else cells
        if not pa.types.is_integer(numbers.type):
            continue  # somebody has named them, and the metadata stayed
        numbers = numbers.cast(pa.int64())
        numbers = pc.if_else(pc.equal(numbers, -1), None, numbers)  # datasets' "no label"
        if unnamed := set(numbers.drop_null().unique().to_pylist()) - set(range(len(names))):
            raise InputError(
                f"The column {column!r} holds {listing(map(str, sorted(unnamed)))}, and the file "
                f"names only the labels 0 to {len(names) - 1}.",
                "Download it again, or save it as CSV with the labels that you mean.",
                path=path,
            )
        named = pa.array(names, pa.string()).take(numbers)
        if is_list:
            named = type(cells).from_arrays(cells.offsets, named, mask=cells.is_null())
        table = table.set_column(table.column_names.index(column), column, named)
        found[column] = names
    return table, found


def _declared(schema: pa.Schema) -> dict[str, list[str]]:
    try:
        features = dict(json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"])
    except (ValueError, LookupError, TypeError):
        return {}
    found = {}
    for column, feature in features.items():
        # A list of labels is written as [feature], or as a Sequence or List that holds it.
        if isinstance(feature, list) and feature:
            feature = feature[0]
        elif isinstance(feature, dict):
            feature = feature.get("feature", feature)
        names = feature.get("names") if isinstance(feature, dict) else None
        if isinstance(names, list) and schema.names.count(column) == 1:
            found[column] = list(map(str, names))
    return found
