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
        with pq.ParquetFile(path) as file:
            about = file.metadata
            limits.check_shape(about.num_rows, about.num_columns, path)
            size = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
            if size > limits.FILE_BYTES:
                limit = limits.megabytes(limits.FILE_BYTES)
                raise limits.past_limit("The file's unpacked size", limit, path)
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            "This is not a whole Parquet file.", "Save or download it again.", path=path
        ) from error
    # pandas stores a row index that is not 0, 1, 2... under a name of its own.
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    columns = [_as_text(column) for column in table.columns]
    return [new_table(column_names(names), columns, range(1, len(table) + 1), path, unit="row")]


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
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_integer(kind):
        return pc.fill_null(column.cast(pa.large_string()), "")
    return pa.array([cell_text(value) for value in column.to_pylist()], pa.large_string())
