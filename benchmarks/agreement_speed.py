"""`tercet agree --json` on a million votes, beside pandas, statsmodels and krippendorff.

    python benchmarks/agreement_speed.py

Both sides are whole processes that read the same CSV of simulated votes. They take turns, and the
fastest run of each counts. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PEER = """
import sys
import krippendorff
import pandas as pd
from statsmodels.stats.inter_rater import fleiss_kappa

votes = pd.read_csv(sys.argv[1])
counts = votes.groupby(["item", "label"]).size().unstack(fill_value=0).to_numpy()
print(fleiss_kappa(counts), krippendorff.alpha(value_counts=counts, level_of_measurement="nominal"))
"""

# Written by a child, because a process inherits its parent's peak memory.
WRITE = """
import sys
from benchmarks.simulated_votes import crowd_votes

crowd_votes(int(sys.argv[2]), int(sys.argv[3])).to_csv(sys.argv[1], index=False)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def run(*arguments: object) -> Run:
    command = [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, stdout=output, stderr=errors, cwd=Path(__file__).parents[1]
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(errors.read())
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def compare(path: Path, votes: int, annotators: int, repeats: int) -> tuple[Run, Run]:
    run("-c", WRITE, path, votes, annotators)
    runs = [
        (run("-m", "tercet", "agree", path, "--json"), run("-c", PEER, path))
        for _ in range(repeats)
    ]
    ours, peer = map(min, zip(*runs, strict=True))
    figures = json.loads(ours.output)["questions"]["label"]["coefficients"]
    for name, expected in zip(
        ("fleiss_kappa", "krippendorff_alpha"), peer.output.split(), strict=True
    ):
        if abs(figures[name]["value"] - float(expected)) > 1e-9:
            sys.exit(f"{name} is {figures[name]['value']}, and the peer gives {expected}")
    print(
        f"| {votes:,} | {annotators:,} | {ours.seconds:.2f} s | {ours.megabytes:.0f} MB | "
        f"{peer.seconds:.2f} s | {peer.megabytes:.0f} MB | {ours.seconds / peer.seconds:.2f} |",
        flush=True,
    )
    return ours, peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--ten-million", action="store_true", help="also run 10M votes, once")
    options = parser.parse_args()
    print(
        "| votes | annotators | Tercet | memory | peers | memory | ratio |\n" + "| ---: " * 7 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        # Both sides get compiled bytecode, as installed packages have, even in a fresh clone.
        os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=folder)
        path = Path(folder) / "votes.csv"
        small, _ = compare(path, 100_000, 50, options.repeats)
        large = [compare(path, 1_000_000, team, options.repeats) for team in (50, 5_000)]
        growth = [large[0][0].seconds / small.seconds]
        if options.ten_million:
            growth.append(compare(path, 10_000_000, 50, 1)[0].seconds / large[0][0].seconds)
    print("\nTen times the votes:", ", then ".join(f"{one:.1f}×" for one in growth), "the time")
    met = all(ours.seconds <= peer.seconds / 2 and ours.megabytes < 500 for ours, peer in large)
    sys.exit(0 if met and max(growth) <= 12 else 1)


if __name__ == "__main__":
    main()
