"""Everyday commands at the usual size, and at ten times the items and annotators.

    python -m benchmarks.everyday_scale [--items 5000]

Each command is a whole process. Exits with 1 if one takes over twelve times as long.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.simulated_study import answers, sentences, write_votes
from tercet.formats.tables import read_table, write_table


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


def measure(folder: Path, items: int, annotators: int) -> dict[str, float]:
    times = {}

    def run(title: str, study: str, *words: object) -> None:
        command = [sys.executable, "-m", "tercet", "--study", study, *map(str, words)]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        times[title] = time.perf_counter() - start

    folder.mkdir(parents=True)
    texts = sentences(items)
    (folder / "texts.txt").write_text("\n".join(texts))
    write_votes(folder / "votes.csv", texts, annotators)
    run("init", ".", "init", "files")
    run("import votes", "files", "import", "votes.csv")
    run("init", ".", "init", "study")
    run("collect file", "study", "collect", "file", "texts.txt")
    team = ",".join(f"simulated-{number}" for number in range(annotators))
    run("round open", "study", "round", "open", "--via", "sheets", "--team", team)
    run("import sheets", "study", "import", *fill_in(folder / "study/rounds/r1", folder / "back"))
    for command in ("round status", "round close", "status", "agree", "adjudicate"):
        run(command, "study", *command.split())
    run("items", "study", "items", "--out", "items.csv")
    run("aggregate", "study", "aggregate", "--out", "labels.csv")
    run("backup", "study", "backup", "backup.db")
    run("release", "study", "release", "1.0.0", "--allow", "ties,votes")
    run("verify", "study", "verify", "study/releases/1.0.0")
    run("audit", "study", "audit", "study/releases/1.0.0")
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=5000)
    parser.add_argument("--keep", type=Path, help="a new folder to work in, for profiling")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        usual = measure(folder / "usual", options.items, 3)
        large = measure(folder / "large", 10 * options.items, 30)
    for title in usual:
        ratio = large[title] / usual[title]
        print(f"{title:<15}{usual[title]:6.1f} s {large[title]:7.1f} s {ratio:5.1f} ×")
    return int(any(large[title] > 12 * usual[title] for title in usual))


if __name__ == "__main__":
    sys.exit(main())
