"""`tercet release` on 50,000 items, and on ten times as many, with three simulated votes each.

    python benchmarks/release_scale.py [--scheme stereoset] [--keep DIR] [--no-baselines]

Each release is a whole process, on a fresh copy of its study. Exits with 1 if the larger takes
more than twelve times as long, or 4 GB. The baseline learns from at most 50,000 rows, so
--no-baselines shows how the rest grows. --keep holds the studies for another run.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from agreement_speed import run

SIZES = (50_000, 500_000)
MOST_RATIO, MOST_MEGABYTES = 12, 4000


def build(folder: Path, size: int, scheme: str) -> None:
    import numpy as np
    import pandas as pd

    from tercet.core.submissions import Submissions
    from tercet.study.folder import init_study
    from tercet.study.records.appending import add_submissions
    from tercet.study.records.items import Candidate, add_items
    from tercet.study.records.rounds import imported_round

    draw, study = np.random.default_rng(0), init_study(folder, scheme=scheme)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = np.array(["".join(draw.choice(letters, draw.integers(3, 10))) for _ in range(30_000)])
    picks = (len(words) ** draw.random((size, 14))).astype(int) - 1  # as uneven as real words
    texts = (" ".join(row).capitalize() + "." for row in words[picks].tolist())
    candidates = [
        Candidate(text, f"source {n % 3}", group=str(n // 2)) for n, text in enumerate(texts)
    ]
    ids = np.repeat(np.array(add_items(study, candidates).ids, dtype=object), 3)
    # One of an item's three votes may be wrong, so that there is no tie to stop the release.
    careless = (np.arange(3 * size) % 3 == 0) & (draw.random(3 * size) < 0.3)
    answers = {}
    for question in study.scheme.questions:
        truth = np.repeat(picks[:, 0], 3) + (0 if question.asked_when else careless)
        answers[question.name] = np.array(question.labels, dtype=object)[
            truth % len(question.labels)
        ]
    people = (np.repeat(draw.integers(30, size=size), 3) + np.tile([0, 1, 2], size)) % 30
    records = pd.DataFrame({"item": ids, "annotator": people.astype(str), "status": "answered"})
    add_submissions(study, imported_round(study), Submissions(records, pd.DataFrame(answers)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheme", default="stereoset")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--no-baselines", action="store_true")
    parser.add_argument("--build", type=int, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.build:  # in a child, because a process inherits its parent's peak memory
        build(given.keep, given.build, given.scheme)
        return 0
    runs = []
    with tempfile.TemporaryDirectory() as scratch:
        for size in SIZES:
            kept = Path(given.keep or scratch).resolve() / f"{given.scheme}-{size}"
            if not kept.exists():
                run(
                    Path(__file__).resolve(),
                    "--build",
                    size,
                    "--keep",
                    kept,
                    "--scheme",
                    given.scheme,
                )
            study = shutil.copytree(kept, Path(scratch) / "released")
            flags = ["--no-baselines"] * given.no_baselines
            runs.append(run("-m", "tercet", "--study", study, "release", "1.0.0", *flags))
            print(f"{size:>9,} items {runs[-1].seconds:7.1f} s {runs[-1].megabytes:7,.0f} MB")
            shutil.rmtree(study)
    ratio = runs[1].seconds / runs[0].seconds
    print(f"ratio {ratio:.1f}")
    return int(ratio > MOST_RATIO or runs[1].megabytes >= MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
