"""How long `tercet --help` and `tercet demo` take, beside bare imports.

    python benchmarks/startup.py

Each is a whole process. Exits with 1 if a target is missed.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TERCET = Path(sys.executable).with_name("tercet")


def seconds(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> int:
    commands = {
        "tercet --help": (TERCET, "--help"),
        "import typer": (sys.executable, "-c", "import typer"),
        "import pandas": (sys.executable, "-c", "import pandas"),
    }
    runs = [{name: seconds(*command) for name, command in commands.items()} for _ in range(9)]
    median = {name: statistics.median(run[name] for run in runs) for name in commands}
    for name, taken in median.items():
        print(f"{name:<14}{taken:6.2f} s  {taken / median['import typer']:5.1f} × import typer")
    trace = [sys.executable, "-X", "importtime", "-m", "tercet", "--help"]
    lines = subprocess.run(trace, check=True, capture_output=True, text=True).stderr.splitlines()
    heavy = {line.split("|")[-1].strip() for line in lines} & {"numpy", "pandas", "torch"}
    print("heavy imports:", ", ".join(sorted(heavy)) or "none")
    with tempfile.TemporaryDirectory() as scratch:
        demo = seconds(TERCET, "demo", Path(scratch) / "demo")
    print(f"{'tercet demo':<14}{demo:6.1f} s")
    return int(median["tercet --help"] >= 0.4 or bool(heavy) or demo >= 60)


if __name__ == "__main__":
    sys.exit(main())
