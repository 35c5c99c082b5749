"""Reads tables as people save them, and writes tables that are safe to open."""

from tercet.core.tables.documents import read_json
from tercet.core.tables.encoding import read_text
from tercet.core.tables.reading import data_sheets, file_format, read_table, read_tables
from tercet.core.tables.table import Table
from tercet.core.tables.writing import check_table, write_table

__all__ = [
    "Table",
    "check_table",
    "data_sheets",
    "file_format",
    "read_json",
    "read_table",
    "read_tables",
    "read_text",
    "write_table",
]
