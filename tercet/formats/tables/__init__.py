"""Reads tables as people save them, and writes tables that are safe to open."""

from tercet.formats.tables.documents import read_json
from tercet.formats.tables.reading import (
    TableSource,
    data_sheets,
    file_format,
    read_table,
    read_tables,
)
from tercet.formats.tables.table import Table
from tercet.formats.tables.text_files import read_text, reading_as
from tercet.formats.tables.writing import check_table, write_table

__all__ = [
    "Table",
    "TableSource",
    "check_table",
    "data_sheets",
    "file_format",
    "read_json",
    "read_table",
    "read_tables",
    "read_text",
    "reading_as",
    "write_table",
]
