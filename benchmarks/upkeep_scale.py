"""`annotator forget`, `merge` and `score` on 50,000 items, beside a release of the same study.

    python benchmarks/upkeep_scale.py [--items N]

Each is a whole process. Exits with 1 if forgetting takes longer than the release.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from agreement_speed import run
from simulated_study import sentences, write_votes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=50_000)
    size = parser.parse_args().items
    with tempfile.TemporaryDirectory() as scratch:
        folder, texts = Path(scratch), sentences(size + size // 10)
        ours, theirs, backup = folder / "ours", folder / "theirs", folder / "theirs.db"

        def tercet(study: Path, *words: object, title: str = "") -> float:
            done = run("-m", "tercet", "--study", study, *words)
            if title:
                print(f"{title:<8}{done.seconds:7.1f} s {done.megabytes:7,.0f} MB", flush=True)
            return float(done.seconds)

        tercet(ours, "init", ours)
        tercet(ours, "import", write_votes(folder / "first.csv", texts[:size], 30))
        tercet(ours, "agree")  # so that there is a report to write again
        shutil.copytree(ours, theirs)
        tercet(theirs, "import", write_votes(folder / "more.csv", texts[size:], 30))
        tercet(theirs, "backup", backup)
        releasing = tercet(ours, "release", "1.0.0", "--allow", "ties,votes", title="release")
        release = ours / "releases" / "1.0.0"
        tercet(ours, "score", release, release / "baseline/predictions.parquet", title="score")
        forgetting = tercet(ours, "annotator", "forget", "simulated-7", title="forget")
        tercet(ours, "merge", backup, title="merge")
    return int(forgetting > releasing)


if __name__ == "__main__":
    sys.exit(main())
