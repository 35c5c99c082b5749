"""What `round open --dry-run` expects of a round, beside what the round then gives.

    python -m benchmarks.round_forecast [--studies 5] [--pilot 300] [--items 1000]

Each simulated study has a pilot, and then a round. Exits with 1 if the expected width of κ's
interval, or the expected cost, is off by more than 15% on average.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd

from tests.annotation.rounds.test_forecast import expected_over_actual

DESIGNS = {
    "three votes": {},
    "adaptive": {"adaptive": True},
    "adaptive, groups of five": {"adaptive": True, "group": 5},
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=5)
    parser.add_argument("--pilot", type=int, default=300)
    parser.add_argument("--items", type=int, default=1000)
    given, missed = parser.parse_args(), False
    for name, design in DESIGNS.items():
        with tempfile.TemporaryDirectory() as scratch:
            ratios = pd.DataFrame(
                expected_over_actual(Path(scratch, str(n)), n, given.pilot, given.items, **design)
                for n in range(given.studies)
            )
        errors = (ratios - 1).abs()
        table = pd.DataFrame(
            {"bias": ratios.mean() - 1, "mean error": errors.mean(), "largest": errors.max()}
        )
        print(f"{name}\n{table.to_string(float_format='{:.1%}'.format)}\n", flush=True)
        missed |= bool((errors.mean() > 0.15).any())
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
