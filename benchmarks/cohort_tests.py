"""How often `agree --compare` finds a difference that is not there, and one that is.

    python -m benchmarks.cohort_tests [--studies 400] [--mbic FOLDER]

Simulated people each have a threshold and a noise of their own, which a test over votes would take
for a difference. Exits with 1 if over 6% of the studies with no difference report one, or if MBIC's
comparison takes over 20 times as long as plain `agree`.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import tercet
from tercet.agreement.coded import code_votes, tally_votes
from tercet.agreement.cohorts.compare import with_cohorts
from tercet.agreement.items import ItemFacts
from tercet.agreement.measure import measure_agreement

# People, cohorts, items, and votes on each.
DESIGNS = {"a team": (12, 2, 100, 12), "a crowd": (60, 3, 300, 5)}


def reports_a_difference(design: tuple[int, int, int, int], shift: float, seed: int) -> bool:
    people, cohorts, items, votes = design
    random = np.random.default_rng(seed)
    cohort = np.arange(people) % cohorts
    threshold = random.normal(0.5, 0.3, people) - shift * (cohort == 0)
    who = random.random((items, people)).argsort()[:, :votes]
    noise = random.uniform(0.3, 0.8, people)[who] * random.normal(size=who.shape)
    said = np.where(random.normal(size=(items, 1)) + noise > threshold[who], "yes", "no")
    columns = {
        "item": np.arange(items).repeat(votes),
        "annotator": who.ravel(),
        "label": said.ravel(),
    }
    frame = pd.DataFrame(columns).astype(str).assign(question="q")
    about = pd.DataFrame({"annotator": range(people), "attribute": "a", "value": cohort}).astype(
        str
    )
    # The steps of `measure_agreement` that bear on the test, without the rest of a report.
    (coded,) = code_votes(frame, None, None)
    questions = measure_agreement(frame, details=False).questions
    facts = ItemFacts.of(None, coded.items)
    found = with_cohorts(questions, {"q": tally_votes(coded)}, facts, about, ["a"])
    return any(one.differs for one in found["q"].cohorts["a"].values())


def on_mbic(folder: Path) -> float:
    columns = tercet.Columns(item="item", annotator="session", labels="label_bias")
    ideology = "political_ideology"
    comparing = {
        "people": folder / "annotators.csv",
        "compare": ideology,
        "bands": {ideology: [-3]},
    }
    seconds = []
    for options in ({}, {}, comparing):  # the first loads the libraries
        start = time.process_time()
        report = tercet.agree(folder / "votes.csv", columns=columns, **options)
        seconds.append(time.process_time() - start)
    for value, one in report.questions["label_bias"].cohorts[ideology].items():
        print(
            f"MBIC, {value}: within {one.within:.4f}, between {one.between:.4f}, p "
            f"{one.p_uncorrected:.4f} ({one.p:.4f} corrected), {one.permutations:,} permutations"
        )
    print(
        f"plain {seconds[1]:.2f} s, comparing {seconds[2]:.2f} s, {seconds[2] / seconds[1]:.1f} ×"
    )
    return seconds[2] / seconds[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--mbic", type=Path, help="a folder with votes.csv and annotators.csv")
    options = parser.parse_args()
    missed = bool(options.mbic) and on_mbic(options.mbic) > 20
    for name, design in DESIGNS.items():
        false, found = (
            np.mean([reports_a_difference(design, shift, seed) for seed in range(studies)])
            for shift, studies in ((0, options.studies), (0.8, options.studies // 4))
        )
        print(f"{name}: {false:.1%} with no difference, {found:.1%} with a planted one", flush=True)
        missed |= false > 0.06
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
