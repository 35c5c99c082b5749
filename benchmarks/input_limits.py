"""How fast, and in how much memory, `agree`, `score` and `merge` refuse input past a limit.

    python benchmarks/input_limits.py

Each file goes to a process of its own, which the kernel lets allocate no more than `CAP`. Exits
with 1 if one is not refused, or takes more than three times the time or twice the memory of a
two-row file. Linux only.
"""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

MEGABYTE = 1_000_000
CAP = 512 * MEGABYTE
# Each thread reserves a stack and buffers, so the cap would otherwise depend on the cores.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
SHEET = '<worksheet><sheetData><row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'


def repeat(path: Path, start: str, filler: str, megabytes: int) -> None:
    with path.open("w") as file:
        file.write(start)
        file.writelines(filler * (MEGABYTE // len(filler)) for _ in range(megabytes))


def too_large(path: Path) -> None:
    with path.open("wb") as file:
        file.write(b'[{"text": "a"}' + b" " * 5000)
        file.truncate(2_000 * MEGABYTE)


def workbook(path: Path, start: str, megabytes: int) -> None:
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w") as part,
    ):
        part.write(start.encode())
        part.writelines(b" " * MEGABYTE for _ in range(megabytes))


def too_many_cells(path: Path) -> None:
    path.write_text(",".join(f"c{n}" for n in range(15_000)) + "\n" + "1,a\n" * 20_000)


def parquet(path: Path, *, dictionary: bool = False) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = pa.table({"text": ["a" * 100_000] * 100})
    with pq.ParquetWriter(path, rows.schema, compression="zstd", use_dictionary=dictionary) as file:
        for _ in range(200):
            file.write_table(rows)


CASES: dict[str, tuple[str, Callable[[Path], None]]] = {
    "a text of 10M characters": ("text.csv", lambda p: repeat(p, "id,text\n1,", "a", 10)),
    "a line of 300 MB": ("line.csv", lambda p: repeat(p, "id,text\n1,", "a", 300)),
    "a JSON line of 300 MB": ("line.jsonl", lambda p: repeat(p, '{"text": "', "a", 300)),
    "4M columns": ("columns.csv", lambda p: repeat(p, "", "a,", 8)),
    "300M cells": ("cells.csv", too_many_cells),
    "JSON nested 300M deep": ("deep.json", lambda p: repeat(p, "", "[", 300)),
    "a file of 2,000 MB": ("large.json", too_large),
    "a Parquet file of 2,000 MB unpacked": ("packed.parquet", parquet),
    "the same, as one text repeated": ("coded.parquet", lambda p: parquet(p, dictionary=True)),
    "a workbook of 600 MB unpacked": ("packed.xlsx", lambda p: workbook(p, "", 600)),
    "a worksheet with a cell at XFD1048576": ("far.xlsx", lambda p: workbook(p, SHEET, 0)),
}


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))


def tercet(*words: object) -> tuple[int, str, float, float]:
    """Return the command's exit status, messages, seconds and peak megabytes."""
    command = [sys.executable, "-m", "tercet", *map(str, words), "--json"]
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            command,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=os.environ | ONE_THREAD,
            preexec_fn=cap_memory,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        errors.seek(0)
        return os.waitstatus_to_exitcode(status), errors.read(), seconds, usage.ru_maxrss / 1024


def main() -> None:
    print("| command | input | refused | time | memory |\n| --- | --- | --- | ---: | ---: |")
    met = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        votes, labels, backup = (folder / name for name in ("votes.csv", "test.csv", "backup.db"))
        votes.write_text("item,ann1,ann2\n1,a,b\n2,a,a\n")
        labels.write_text("text,label\nRain is wet.,a\nSnow is cold.,b\n")
        for words in (["init", folder / "s"], ["--study", folder / "s", "backup", backup]):
            subprocess.run(
                [sys.executable, "-m", "tercet", *words], check=True, capture_output=True
            )
        # Each command's words, a small input, and what it says of one that it refuses.
        commands = {
            "agree": (["agree"], votes, "past Tercet's limit"),
            "score": (["score", labels], labels, "past Tercet's limit"),
            "merge": (["--study", folder / "s", "merge"], backup, "not a backup"),
        }
        usual = {}
        for command, (words, small, _) in commands.items():
            status, said, seconds, memory = tercet(*words, small)
            if status:
                sys.exit(f"A small file could not be read under the cap:\n{said}")
            print(f"| {command} | small, for comparison | no | {seconds:.1f} s | {memory:.0f} MB |")
            usual[command] = seconds, memory
        for title, (name, write) in CASES.items():
            path = folder / name
            # A child's peak starts at its parent's, so this process must stay small.
            writer = multiprocessing.get_context("fork").Process(target=write, args=(path,))
            writer.start()
            writer.join()
            for command, (words, _, refusal) in commands.items():
                status, said, seconds, memory = tercet(*words, path)
                refused = "yes" if status == 2 and refusal in said else "NO"
                met &= refused == "yes" and seconds <= 3 * usual[command][0]
                met &= memory <= 2 * usual[command][1]
                print(f"| {command} | {title} | {refused} | {seconds:.1f} s | {memory:.0f} MB |")
            path.unlink()
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
