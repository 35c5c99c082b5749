"""`tercet release` and `tercet audit` on 50,000 items, beside another checkout of Tercet.

    python benchmarks/linear_speed.py OTHER_CHECKOUT [--scheme stereobias]

The other checkout builds the study, with simulated votes, so that both can open it. Times are
processor seconds of whole processes. Exits with 1 if either command takes over half the other's.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parents[1]


def seconds(checkout: Path, *arguments: object) -> float:
    before, command = os.times(), [sys.executable, *map(str, arguments)]
    variables = {**os.environ, "PYTHONPATH": str(checkout), "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=checkout, env=variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return sum(os.times()[2:4]) - sum(before[2:4])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--scheme", default="stereobias")
    given = parser.parse_args()
    checkouts, ratios = (given.other.resolve(), HERE), []
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch) / "built"
        build = ["--build", 50_000, "--keep", built, "--scheme", given.scheme]
        seconds(checkouts[0], "benchmarks/release_scale.py", *build)
        studies = [shutil.copytree(built, Path(scratch) / name) for name in ("other", "ours")]
        for command in (["release", "1.0.0"], ["audit", studies[0] / "releases" / "1.0.0"]):
            other, ours = (
                seconds(checkout, "-m", "tercet", "--study", study, *command)
                for checkout, study in zip(checkouts, studies, strict=True)
            )
            ratios.append(ours / other)
            print(
                f"{command[0]:8}{ours:6.1f} s beside {other:6.1f} s: {ratios[-1]:.2f}", flush=True
            )
    return int(max(ratios) > 0.5)


if __name__ == "__main__":
    sys.exit(main())
