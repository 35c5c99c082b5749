"""`status`, `round status` and `agree` on a large study, beside an earlier version of Tercet.

    git worktree add ../earlier 3cb60ef
    python -m benchmarks.beside_earlier ../earlier [--items 50000] [--keep DIR]

The earlier version makes the study, and each version gets a copy. The figure is the least processor
time of three whole processes. Exits with 1 unless each command takes at most half as long now.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.everyday_scale import fill_in
from benchmarks.simulated_study import sentences

COMMANDS = ("status", "round status", "agree")
NOW = Path(__file__).resolve().parents[1]


def run(source: Path, study: Path, *words: object) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    command, before = [sys.executable, "-m", "tercet", "--study", study, *map(str, words)], used()
    place = {"cwd": study.parent, "env": {**os.environ, "PYTHONPATH": str(source)}}
    done = subprocess.run(command, capture_output=True, text=True, **place)
    if done.returncode:
        sys.exit(done.stderr)
    return used() - before


def make_studies(earlier: Path, folder: Path, items: int) -> None:
    study = folder / "earlier"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "texts.txt").write_text("\n".join(sentences(items)))
    run(earlier, study, "init", study)
    run(earlier, study, "collect", "file", "texts.txt")
    team = ",".join(f"simulated-{number}" for number in range(30))
    run(earlier, study, "round", "open", "--via", "sheets", "--team", team)
    run(earlier, study, "import", *fill_in(study / "rounds/r1", folder / "back"))
    shutil.copytree(study, folder / "now")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path, help="the earlier version's source")
    parser.add_argument("--items", type=int, default=50_000)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the studies between runs")
    options = parser.parse_args()
    sources, ratios = {"earlier": options.earlier.resolve(), "now": NOW}, []
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        if not (folder / "now").exists():
            make_studies(sources["earlier"], folder, options.items)
        for command in COMMANDS:
            turns = [
                [run(source, folder / name, *command.split()) for name, source in sources.items()]
                for _ in range(3)
            ]
            then, now = map(min, zip(*turns, strict=True))
            ratios.append(now / then)
            print(f"{command:<15}{then:6.1f} s {now:6.1f} s {ratios[-1]:5.2f} ×", flush=True)
    return int(max(ratios) > 0.5)


if __name__ == "__main__":
    sys.exit(main())
