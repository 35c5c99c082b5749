"""Every everyday command beside an earlier version of Tercet, in one run.

    git worktree add ../earlier 3cb60ef
    python -m benchmarks.beside_earlier ../earlier [--items 50000] [--annotators 30] [--repeats 3]

Each version takes a study of its own from the first command to the last, and they take turns. The
figure is the least processor time. Exits with 1 if a command is more than 10% slower now.
"""

import argparse
import compileall
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.everyday_scale import SOURCE, commands, seconds_of


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path, help="the earlier version's source")
    parser.add_argument("--items", type=int, default=50_000)
    parser.add_argument("--annotators", type=int, default=30)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    sources = [options.earlier.resolve(), SOURCE]
    for source in sources:  # as an install does
        compileall.compile_dir(source / "tercet", quiet=1)
    times = defaultdict(lambda: ([], []))
    for _ in range(options.repeats):
        with tempfile.TemporaryDirectory() as scratch:
            folders = [Path(scratch, "earlier"), Path(scratch, "now")]
            both = [commands(folder, options.items, options.annotators) for folder in folders]
            for turn in zip(*both, strict=True):
                for side, (title, words) in enumerate(turn):
                    times[title][side].append(seconds_of(words, folders[side], sources[side]))
    ratios = []
    for title, runs in times.items():
        then, now = map(min, runs)
        ratios.append(now / then)
        print(f"{title:<16}{then:6.2f} s {now:6.2f} s {ratios[-1]:5.2f} ×")
    return int(max(ratios) > 1.1)


if __name__ == "__main__":
    sys.exit(main())
