"""How often the 95% intervals hold the true value, on simulated votes.

    python benchmarks/interval_coverage.py [--replicates 4000] [--suite main|kinds|small]

Each vote copies the item's true label with probability √κ, and is otherwise drawn from the label
shares. Every chance-corrected coefficient then has the true value κ, at any level of measurement.
Exits with 1 if, in the main suite, a coverage lies outside 93 to 97%.
"""

import argparse
import itertools
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd

from tercet.agreement.cautions import too_small
from tercet.agreement.coded import CodedVotes, tally_votes
from tercet.agreement.estimates import estimate_coefficients
from tercet.agreement.labels import pair_agreement

BALANCED, RARE = (0.5, 0.5), (0.9, 0.1)
SETS = ("[]", '["a"]', '["b"]', '["a", "b"]')


class Case(NamedTuple):
    items: int
    shares: tuple[float, ...]
    kappa: float
    note: str = ""
    kind: str = "single"
    annotators: int = 3
    group_size: int = 1
    missing: float = 0.0


SUITES = {
    "main": [
        Case(*case) for case in itertools.product((200, 2000), (BALANCED, RARE), (0.4, 0.6, 0.8))
    ],
    "kinds": [
        Case(200, RARE, 0.6, "2 annotators", annotators=2),
        Case(200, RARE, 0.6, "5 annotators, 30% missing", annotators=5, missing=0.3),
        Case(600, RARE, 0.6, "groups of 3 alike items", group_size=3),
        Case(200, (0.1, 0.2, 0.4, 0.2, 0.1), 0.6, "ordinal", kind="ordinal"),
        Case(200, (0.4, 0.3, 0.2, 0.1), 0.6, "multiple choice", kind="multiple"),
    ],
    "small": [
        Case(200, RARE, 0.2),
        Case(200, RARE, 0.95),
        Case(200, (0.98, 0.02), 0.6),
        *(Case(items, shares, 0.6) for items in (100, 50, 20) for shares in (BALANCED, RARE)),
    ],
}


def true_values(case: Case) -> dict[str, float]:
    chance = 1 - sum(share**2 for share in case.shares)
    observed, labels = chance * (1 - case.kappa), len(case.shares)
    return {
        **dict.fromkeys(("fleiss_kappa", "krippendorff_alpha", "cohen_kappa"), case.kappa),
        "gwet_ac1": 1 - observed / (1 - chance / (labels - 1)),
        "brennan_prediger": 1 - observed / (1 - 1 / labels),
        "percent_agreement": 1 - observed,
    }


def simulate(case: Case, random: np.random.Generator) -> CodedVotes:
    """The items of a group share their true label, and whether each annotator sees it."""
    labels = SETS if case.kind == "multiple" else tuple("12345"[: len(case.shares)])
    groups = case.items // case.group_size
    truth = random.choice(len(labels), (groups, 1), p=case.shares).repeat(case.group_size, axis=0)
    copies = random.random((groups, case.annotators)) < case.kappa**0.5
    guesses = random.choice(len(labels), (case.items, case.annotators), p=case.shares)
    label = np.where(copies.repeat(case.group_size, axis=0), truth, guesses)
    item, annotator = np.nonzero(random.random(label.shape) >= case.missing)
    choices = ("a", "b") if case.kind == "multiple" else labels
    names = (pd.RangeIndex(case.items), pd.RangeIndex(case.annotators))
    return CodedVotes(
        "q", case.kind, labels, choices, *names, item, annotator, label[item, annotator], item
    )


def coverage(case: Case, replicates: int) -> tuple[list[float], float]:
    """Return each coefficient's coverage where it is defined, and how often the report warns."""
    random, truth = np.random.default_rng(0), true_values(case)
    groups = np.arange(case.items) // case.group_size if case.group_size > 1 else None
    held = {name: [] for name in truth}
    warned = 0
    for _ in range(replicates):
        votes = simulate(case, random)
        tally = tally_votes(votes)
        found = estimate_coefficients(tally, groups, [n for n in truth if n != "cohen_kappa"])
        found["cohen_kappa"] = next(pair_agreement(votes, groups)).cohen_kappa
        warned += too_small(tally, groups) is not None
        for name, estimate in found.items():
            if estimate.ci:
                held[name].append(estimate.ci[0] <= truth[name] <= estimate.ci[1])
    return [100 * float(np.mean(hits)) for hits in held.values()], 100 * warned / replicates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=4000)
    parser.add_argument("--suite", choices=SUITES, action="append")
    options = parser.parse_args()
    print(
        "| items | rarest | true κ | design | Fleiss | α | Cohen | AC1 | BP | observed | warned |"
    )
    print("| ---: | ---: | ---: | --- " + "| ---: " * 7 + "|")
    missed = False
    for suite in options.suite or SUITES:
        for case in SUITES[suite]:
            covered, warned = coverage(case, options.replicates)
            missed |= suite == "main" and not all(93 <= one <= 97 for one in covered)
            cells = [f"{case.items:,}", f"{min(case.shares):.0%}", case.kappa, case.note]
            cells += [*(f"{one:.1f}" for one in covered), f"{warned:.0f}%"]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
