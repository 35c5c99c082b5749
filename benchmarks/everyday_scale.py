"""Everyday commands at the usual size, and at ten times the items and annotators.

    python -m benchmarks.everyday_scale [--items 5000]

Each command is a whole process. Exits with 1 if one takes over twelve times as long.
"""

import argparse
import compileall
import os
import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.simulated_study import answers, sentences, write_votes
from tercet.formats.tables import read_table, write_table

SOURCE = Path(__file__).resolve().parents[1]


def fill_in(sheets: Path, into: Path) -> list[Path]:
    rng, filled = random.Random(0), []
    for path in sorted(sheets.glob("*.xlsx")):
        frame = read_table(path, sheet="Items").frame
        said = [answers(text, rng) for text in frame["text"]]
        filled.append(into / path.name)
        write_table(
            frame.assign(**{key: [one[key] for one in said] for key in said[0]}), filled[-1]
        )
    return filled


def commands(folder: Path, items: int, annotators: int) -> Iterator[tuple[str, list[object]]]:
    """Yield each command's title and words. Run it in the folder before asking for the next."""

    def on_study(*words: object) -> list[object]:
        return ["--study", "study", *words]

    folder.mkdir(parents=True)
    texts = sentences(items)
    (folder / "texts.txt").write_text("\n".join(texts))
    write_votes(folder / "votes.csv", texts, annotators)
    yield "init", ["init", "files"]
    yield "agree on a file", ["agree", "votes.csv"]
    yield "import votes", ["--study", "files", "import", "votes.csv"]
    yield "init", ["init", "study"]
    yield "collect file", on_study("collect", "file", "texts.txt")
    team = ",".join(f"simulated-{number}" for number in range(annotators))
    yield "round open", on_study("round", "open", "--via", "sheets", "--team", team)
    yield "import sheets", on_study("import", *fill_in(folder / "study/rounds/r1", folder / "back"))
    for command in ("round status", "round close", "status", "agree", "adjudicate"):
        yield command, on_study(*command.split())
    yield "items", on_study("items", "--out", "items.csv")
    yield "aggregate", on_study("aggregate", "--out", "labels.csv")
    yield "backup", on_study("backup", "backup.db")
    yield "release", on_study("release", "1.0.0", "--allow", "ties,votes")
    yield "verify", on_study("verify", "study/releases/1.0.0")
    yield "audit", on_study("audit", "study/releases/1.0.0")


def seconds_of(words: list[object], folder: Path, source: Path = SOURCE) -> float:
    """Run a command as a whole process, and return its processor time."""

    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    command, before = [sys.executable, "-m", "tercet", *map(str, words)], used()
    environment = {**os.environ, "PYTHONPATH": str(source)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return used() - before


def measure(folder: Path, items: int, annotators: int) -> dict[str, float]:
    steps = commands(folder, items, annotators)
    return {title: seconds_of(words, folder) for title, words in steps}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=5000)
    parser.add_argument("--keep", type=Path, help="a new folder to work in, for profiling")
    options = parser.parse_args()
    compileall.compile_dir(SOURCE / "tercet", quiet=1)  # as an install does
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        usual = measure(folder / "usual", options.items, 3)
        large = measure(folder / "large", 10 * options.items, 30)
    for title in usual:
        ratio = large[title] / usual[title]
        print(f"{title:<16}{usual[title]:6.1f} s {large[title]:7.1f} s {ratio:5.1f} ×")
    return int(any(large[title] > 12 * usual[title] for title in usual))


if __name__ == "__main__":
    sys.exit(main())
