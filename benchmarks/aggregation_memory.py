"""The memory of Dawid-Skene and MACE in a wide crowd with many labels, beside the majority vote.

    python benchmarks/aggregation_memory.py

Memory is the peak that Python and NumPy allocate during the call. Where it fits, each model is also
run with a full labels × labels table for every annotator, as the papers write it, and must give the
same probabilities. Exits with 1 if it does not, or takes over 20 MB and over three times the
memory of the majority vote.
"""

import sys
import tracemalloc
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma

from tercet.agreement import aggregators
from tercet.agreement.aggregation import METHODS
from tercet.agreement.aggregators import Ballots

# Votes, annotators and labels.
CROWDS = [(6_000, 300, 50), (6_000, 1_000, 200), (60_000, 10_000, 200)]
LARGEST_FULL_TABLE = 1_000_000


def simulated(votes: int, annotators: int, labels: int) -> Ballots:
    random = np.random.default_rng(0)
    item = np.arange(votes) // 3
    annotator = np.arange(votes) % annotators
    knows = random.random(votes) < random.uniform(0.4, 0.95, annotators)[annotator]
    truth = random.permutation(votes // 3) % labels
    label = np.where(knows, truth[item], random.integers(labels, size=votes))
    return Ballots(item, annotator, label, votes // 3, annotators, labels)


def with_full_tables(method: str, ballots: Ballots) -> np.ndarray:
    labels = ballots.labels
    cells = (ballots.item, ballots.annotator * labels + ballots.label)
    shape = (ballots.items, ballots.annotators * labels)
    votes = csr_array((np.ones(len(ballots.item)), cells), shape=shape)
    informed = np.full((ballots.annotators, labels), labels / (labels + 1))

    def shares(counts):
        return np.exp(digamma(counts) - digamma(counts.sum(axis=1, keepdims=True)))

    def dawid_skene(counts):
        team = counts.sum(axis=0) + 1
        counts = counts + aggregators.PRIOR_VOTES * team / team.sum(axis=0)
        return counts / counts.sum(axis=1, keepdims=True)

    def mace(counts):
        known = np.einsum("all->al", counts) * informed
        guessed = counts.sum(axis=2) - known
        totals = np.column_stack([known.sum(axis=1), guessed.sum(axis=1)])
        knows, guesses = np.hsplit(shares(totals + 0.5), 2)
        guess = guesses * shares(guessed + 10)
        informed[:] = knows / (knows + guess)
        return guess[:, :, None] + knows[:, :, None] * np.eye(labels)

    def refit(belief):
        counts = (votes.T @ belief.T).reshape(-1, labels, labels)
        table = {"dawid-skene": dawid_skene, "mace": mace}[method](counts)
        return (votes @ np.log(table).reshape(-1, labels)).T

    return aggregators.fit(ballots, refit, aggregators.ITERATIONS, aggregators.TOLERANCE)


def with_peak(call) -> tuple[np.ndarray, float]:
    tracemalloc.start()
    result = call()
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return result, peak


def main() -> None:
    print("| votes | people | labels | method | memory | × majority | full tables | largest gap |")
    print("| ---: " * 3 + "| --- " + "| ---: " * 4 + "|")
    met = True
    for crowd in CROWDS:
        _, least = with_peak(partial(aggregators.majority, simulated(*crowd)))
        for method in ("dawid-skene", "mace"):
            found, peak = with_peak(partial(METHODS[method], simulated(*crowd)))
            beside = "– | –"
            if crowd[1] * crowd[2] ** 2 <= LARGEST_FULL_TABLE:
                full, its_peak = with_peak(partial(with_full_tables, method, simulated(*crowd)))
                gap = np.abs(found - full).max()
                beside, met = f"{its_peak:.0f} MB | {gap:.0e}", met and gap < 1e-9
            met = met and peak <= max(3 * least, 20)
            sizes = " | ".join(f"{one:,}" for one in crowd)
            print(f"| {sizes} | {method} | {peak:.0f} MB | {peak / least:.1f} | {beside} |")
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
