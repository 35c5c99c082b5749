"""How fast, and in how much memory, `tercet agree` refuses input past each limit.

    python benchmarks/input_limits.py

Each file is refused by a process of its own, beside one that reads a two-row file. Exits with 1
if one is not refused, or takes more than three times that time or twice that memory.
"""

import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

from tercet.core.tables import limits

SHEET = '<worksheet><sheetData><row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'


def repeat(path: Path, start: str, filler: str, megabytes: int) -> None:
    with path.open("w") as file:
        file.write(start)
        file.writelines(filler * (limits.MEGABYTE // len(filler)) for _ in range(megabytes))


def too_large(path: Path) -> None:
    with path.open("wb") as file:
        file.write(b'[{"text": "a"}' + b" " * 5000)
        file.truncate(2 * limits.FILE_BYTES)


def workbook(path: Path, start: str, megabytes: int) -> None:
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w") as part,
    ):
        part.write(start.encode())
        part.writelines(b" " * limits.MEGABYTE for _ in range(megabytes))


CASES: dict[str, tuple[str, Callable[[Path], None]]] = {
    "a text of 10M characters": ("text.csv", lambda p: repeat(p, "id,text\n1,", "a", 10)),
    "a line of 300 MB": ("line.csv", lambda p: repeat(p, "id,text\n1,", "a", 300)),
    "4M columns": ("columns.csv", lambda p: repeat(p, "", "a,", 8)),
    "JSON nested 300M deep": ("deep.json", lambda p: repeat(p, "", "[", 300)),
    "a file of 2,000 MB": ("large.json", too_large),
    "a workbook of 600 MB unpacked": ("packed.xlsx", lambda p: workbook(p, "", 600)),
    "a worksheet with a cell at XFD1048576": ("far.xlsx", lambda p: workbook(p, SHEET, 0)),
}


def agree(path: Path) -> tuple[str, float, float]:
    """Return the command's messages, seconds and peak megabytes."""
    command = [sys.executable, "-m", "tercet", "agree", str(path), "--json"]
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        usage = os.wait4(child.pid, 0)[2]
        seconds = time.perf_counter() - start
        errors.seek(0)
        return errors.read(), seconds, usage.ru_maxrss / 1024


def main() -> None:
    print("| input | refused | time | memory |\n| --- | --- | ---: | ---: |")
    met = True
    with tempfile.TemporaryDirectory() as folder:
        small = Path(folder) / "small.csv"
        small.write_text("item,ann1,ann2\n1,a,b\n2,a,a\n")
        _, usual_seconds, usual_memory = agree(small)
        print(f"| two rows, for comparison | no | {usual_seconds:.1f} s | {usual_memory:.0f} MB |")
        for title, (name, write) in CASES.items():
            write(path := Path(folder) / name)
            said, seconds, memory = agree(path)
            path.unlink()
            refused = "past Tercet's limit" in said
            met &= refused and seconds <= 3 * usual_seconds and memory <= 2 * usual_memory
            print(f"| {title} | {'yes' if refused else 'NO'} | {seconds:.1f} s | {memory:.0f} MB |")
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
