"""Turns typed columns, of a Parquet file or a pandas frame, into a table of text cells."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tercet.core.errors import InputError
from tercet.core.tables import limits
from tercet.core.tables.cells import cell_text, new_table
from tercet.core.tables.header import column_names
from tercet.core.tables.table import Table


def read_parquet(path: Path) -> list[Table]:
    import pyarrow.parquet as pq

    try:
        about = pq.read_metadata(path)
        limits.check_shape(about.num_rows, about.num_columns, path)
        groups = map(about.row_group, range(about.num_row_groups))
        _check_unpacked(sum(group.total_byte_size for group in groups), path)
        # That size counts a repeated text once, so texts stay packed until they are measured.
        texts = [one.name for one in about.schema.to_arrow_schema() if _is_text(one.type)]
        with pq.ParquetFile(path, metadata=about, read_dictionary=texts) as file:
            table = file.read()
        _check_unpacked(sum(map(_text_bytes, table.columns)), path)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            "This is not a whole Parquet file.", "Save or download it again.", path=path
        ) from error
    # pandas stores a row index that is not 0, 1, 2... under a name of its own.
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    columns = [_as_text(column) for column in table.columns]
    return [new_table(column_names(names), columns, range(1, len(table) + 1), path, unit="row")]


def _check_unpacked(size: int, path: Path) -> None:
    if size > limits.FILE_BYTES:
        limit = limits.megabytes(limits.FILE_BYTES)
        raise limits.past_limit("The file's unpacked size", limit, path)


def _is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _text_bytes(column: pa.ChunkedArray) -> int:
    if not (pa.types.is_dictionary(column.type) and _is_text(column.type)):
        return 0
    lengths = (pc.binary_length(part.dictionary).take(part.indices) for part in column.chunks)
    return sum(pc.sum(one).as_py() or 0 for one in lengths)


def frame_table(frame: pd.DataFrame, path: Path) -> Table:
    """Make a table of a frame, with its index if that has a name. Rows count from 0."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(levels) if levels else frame
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame]
    columns = []
    for _, cells in frame.items():
        try:
            columns.append(_as_text(pa.array(cells, from_pandas=True)))
        except (pa.ArrowException, TypeError, OverflowError):  # values of mixed types
            values = cells.astype(object).where(cells.notna(), None)
            columns.append(pa.array(map(cell_text, values), pa.large_string()))
    return new_table(column_names(names), columns, range(len(frame)), path, unit="row")


def _as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if _is_text(kind) or pa.types.is_integer(kind):
        return pc.fill_null(column.cast(pa.large_string()), "")
    return pa.array([cell_text(value) for value in column.to_pylist()], pa.large_string())
