"""The most that Tercet reads from one file. docs/formats.md states the same figures."""

from pathlib import Path

from tercet.core.errors import InputError

MEGABYTE = 1_000_000

FILE_BYTES = 1_000 * MEGABYTE
LINE_BYTES = 16 * MEGABYTE
CELL_CHARACTERS = 1_000_000
COLUMNS = 20_000
CELLS = 200_000_000
JSON_DEPTH = 200
WORKBOOK_BYTES = 500 * MEGABYTE  # unpacked
WORKBOOK_CELLS = 20_000_000


def past_limit(
    what: str, limit: str, path: Path, row: int | str | None = None, mend: str = ""
) -> InputError:
    """Return the error for input past a limit."""
    return InputError(
        f"{what} is past Tercet's limit of {limit}.",
        mend or "Check that this is the right file, or split it.",
        path=path,
        row=row,
    )


def megabytes(size: int) -> str:
    return f"{size // MEGABYTE:,} MB"


def check_shape(rows: int, columns: int, path: Path) -> None:
    """Refuse a table before its cells are laid out in memory."""
    if columns > COLUMNS:
        raise past_limit(f"A table of {columns:,} columns", f"{COLUMNS:,}", path)
    if rows * columns > CELLS:
        raise past_limit(f"A table of {rows * columns:,} cells", f"{CELLS:,}", path)


def check_lines(path: Path) -> None:
    """Refuse an overlong line, with no more than one line's worth of the file in memory."""
    start, size = 0, path.stat().st_size
    with path.open("rb") as file:
        while start + LINE_BYTES < size:
            file.seek(start)
            window = file.read(LINE_BYTES + 1)
            end = window.rfind(b"\n") + 1 or window.rfind(b"\r") + 1
            if not end:
                file.seek(0)
                sizes = (min(LINE_BYTES, start - done) for done in range(0, start, LINE_BYTES))
                line = 1 + sum(file.read(size).count(b"\n") for size in sizes)
                raise past_limit("The line's length", megabytes(LINE_BYTES), path, line)
            start += end
