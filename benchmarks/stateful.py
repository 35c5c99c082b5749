"""Drives studies by random sequences of commands, beside the model in tests/stateful.

    python -m benchmarks.stateful [--steps 10000] [--seed 0] [--shrink]

A step counts if it ran a command or edited the scheme. Exits with 1 if a study and its model ever
differ. `--seed` with a failure's seed and `--steps 1` repeats it. TMPDIR says where the studies go.
"""

import argparse
import gc
import itertools
import sys
import time
import traceback

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.stateful.machine import StudyMachine


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shrink", action="store_true", help="shorten failing sequences (slow)")
    options = parser.parse_args()
    batch = settings(
        max_examples=5,
        stateful_step_count=50,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate, Phase.shrink] if options.shrink else [Phase.generate],
    )
    steps, failures, start = StudyMachine.steps, [], time.process_time()
    for number in itertools.count(options.seed):
        try:
            run_state_machine_as_test(seed(number)(lambda: StudyMachine()), settings=batch)
        except Exception:
            failures.append(number)
            print(f"Seed {number} failed:\n{traceback.format_exc()}", flush=True)
        gc.freeze()  # the imported libraries stay for good, and sweeping them is slow
        print(f"{steps.total():,} steps, {len(failures)} failures", file=sys.stderr)
        if steps.total() >= options.steps:
            break
    for name, count in sorted(steps.items()):
        print(f"{name:<24}{count:6,}")
    print(f"\n{'command':<24}{'done':>6}{'stopped':>9}")
    commands = StudyMachine.commands
    for name in sorted({name for name, _ in commands}):
        print(f"{name:<24}{commands[name, 'done']:6,}{commands[name, 'stopped']:9,}")
    print(f"\n{steps.total():,} steps in {time.process_time() - start:.0f} s of one core")
    print("failing seeds:", ", ".join(map(str, failures)) or "none")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
