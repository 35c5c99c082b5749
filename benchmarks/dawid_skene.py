"""Dawid-Skene beside crowd-kit's: accuracy on five crowd data sets, and time for one iteration.

    pip install --no-deps crowd-kit && pip install attrs nltk tqdm
    python benchmarks/dawid_skene.py

crowd-kit is installed without its dependencies because they include transformers, which its
aggregators do not use. Exits with 1 if a target is missed.
"""

import os
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene
from simulated_votes import crowd_votes

from tercet.agreement.aggregation import METHODS, aggregate_votes
from tercet.agreement.aggregators import Ballots, dawid_skene

DATA = Path(os.environ.get("TERCET_REAL_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
PEER_COLUMNS = {"item": "task", "annotator": "worker"}


def accuracies(name: str) -> dict[str, float]:
    """A tie counts as wrong."""
    folder = DATA / "crowd" / name
    votes = pd.read_csv(folder / "labels.csv", dtype=object).rename(columns={"worker": "annotator"})
    truth = pd.read_csv(folder / "truth.csv", dtype=object).set_index("item")["truth"]
    labels = {
        method: aggregate_votes(votes.assign(question="q"), method=method).set_index("item")[
            "label"
        ]
        for method in METHODS
    }
    labels["crowd-kit"] = DawidSkene(n_iter=100).fit_predict(votes.rename(columns=PEER_COLUMNS))
    return {name: 100 * (one.reindex(truth.index) == truth).mean() for name, one in labels.items()}


def per_iteration(fit, iterations: int) -> float:
    """Subtract a run of one iteration from a longer one, so that setting up is left out."""

    def fastest(count: int) -> float:
        times = []
        for _ in range(2):
            start = time.perf_counter()
            fit(count)
            times.append(time.perf_counter() - start)
        return min(times)

    return (fastest(1 + iterations) - fastest(1)) / iterations


def peer_fit(votes: pd.DataFrame, iterations: int) -> None:
    model = DawidSkene(n_iter=iterations, tol=-np.inf).fit(votes)
    if len(model.loss_history_) != iterations:
        sys.exit("crowd-kit stopped early, so its iterations cannot be timed.")


def speed_ratio() -> float:
    votes = crowd_votes(1_000_000, 5_000)
    codes, names = zip(*(pd.factorize(votes[column]) for column in votes), strict=True)
    ballots = Ballots(*codes, *map(len, names))
    ours = per_iteration(lambda count: dawid_skene(ballots, iterations=count, tolerance=0), 40)
    # The peer is given the same integer codes, with which it is faster than with names.
    coded = pd.DataFrame(dict(zip(("task", "worker", "label"), codes, strict=True)))
    peer = per_iteration(partial(peer_fit, coded), 4)
    print(
        f"\nOne iteration on 1,000,002 votes by 5,000 annotators: Tercet {ours * 1000:.0f} ms, "
        f"crowd-kit {peer * 1000:.0f} ms, {peer / ours:.0f}× as fast."
    )
    return peer / ours


def main() -> None:
    warnings.filterwarnings("ignore", module="crowdkit")
    table = pd.DataFrame(
        {name: accuracies(name) for name in ("duck", "product", "dog", "web", "rte")}
    ).T
    lead = table["dawid-skene"] - table["crowd-kit"]
    table.loc["mean"] = table.mean()
    print(f"| data set | {' | '.join(table)} |\n| --- " + "| ---: " * table.shape[1] + "|")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(f'{one:.2f}' for one in row)} |", flush=True)
    met = speed_ratio() >= 20 and lead.min() >= -0.5 and lead.mean() >= 0
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
