"""Times near-duplicate grouping up to a million sentences, and checks it against brute force.

    python benchmarks/near_duplicates.py [--sizes 125000 250000 500000 1000000] [--sample N]

Sentences are drawn from a word-pair model of real Reddit and Gab text, so they share
common phrases as real ones do. One in ten is an earlier one with up to three words changed.
Brute force compares each sampled sentence with every sentence of the largest size.
"""

import argparse
import csv
import os
import random
import resource
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from tercet.core.duplicates import THRESHOLD, clusters, near_duplicate_pairs, related_pairs
from tercet.core.text import loose_key

REAL = Path(os.environ.get("TERCET_REAL_DATA", Path(__file__).parents[2] / "shared" / "data"))
PROSE = {
    "reddit/top2013_AskHistorians.csv": "selftext",
    "reddit/top2013_Jokes.csv": "selftext",
    "edos/edos_labelled_aggregated.csv": "text",
}


def sentences(count):
    words = []
    for name, column in PROSE.items():
        with (REAL / name).open(encoding="utf-8", newline="") as file:
            words += [word for row in csv.DictReader(file) for word in row[column].split()]
    words = [word for word in words if len(word) < 20]
    following = defaultdict(list)
    for word, after in pairwise([*words, words[0]]):
        following[word].append(after)
    draw, made = random.Random(0), []
    while len(made) < count:
        if made and draw.random() < 0.1:
            parts = draw.choice(made).split()
            for _ in range(draw.randint(1, 3)):
                place = draw.randrange(len(parts))
                parts[place : place + draw.randint(0, 1)] = [draw.choice(words)]
        else:
            parts = [draw.choice(words)]
            for _ in range(draw.randint(6, 22)):
                parts.append(draw.choice(following[parts[-1]]))
        made.append(" ".join(parts))
    return made


def brute_force(texts, sample):
    """Return the pairs at the threshold of each sampled text with any other."""
    grams = [
        {key[at : at + 5] for at in range(len(key) - 4)} for key in map(loose_key, texts[sample])
    ]
    vocabulary = {gram: number for number, gram in enumerate(set().union(*grams))}
    sizes = []

    def known_grams(text):
        key = loose_key(text)
        own = {key[at : at + 5] for at in range(len(key) - 4)}
        sizes.append(len(own))
        return own

    matrix = CountVectorizer(analyzer=known_grams, vocabulary=vocabulary, dtype=np.int16)
    everything = matrix.transform(texts)
    size, by_gram, pairs = np.array(sizes), everything.T.tocsr(), set()
    for one in sample:
        shared = everything[one] @ by_gram
        similarity = shared.data / (size[one] + size[shared.indices] - shared.data)
        others = shared.indices[similarity >= THRESHOLD].tolist()
        pairs |= {(min(one, other), max(one, other)) for other in others if other != one}
    return pairs


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[125_000 << n for n in range(4)])
    parser.add_argument("--sample", type=int, default=5000, help="0 leaves out brute force")
    options = parser.parse_args()
    texts = np.array(sentences(max(options.sizes)), dtype=object)
    for size in sorted(options.sizes):
        start = time.process_time()
        related = related_pairs(texts[:size])
        groups = clusters(size, related["first"].to_numpy(), related["second"].to_numpy())
        seconds = time.process_time() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        print(
            f"{size:>9,} sentences {seconds:6.1f} s {seconds / size * 1e6:5.1f} µs each; "
            f"largest group {np.bincount(groups).max()}; peak {peak:,.0f} MB",
            flush=True,
        )
    if options.sample:
        expected = brute_force(texts, random.Random(1).sample(range(len(texts)), options.sample))
        grouped = sum(groups[one] == groups[other] for one, other in expected)
        print(
            f"of brute force's {len(expected):,} pairs, {grouped / len(expected):.1%} share a group"
        )
        pairs = near_duplicate_pairs(texts)
        listed = expected & set(zip(pairs["first"], pairs["second"], strict=True))
        print(f"and {len(listed) / len(expected):.1%} are listed by MinHash alone")


if __name__ == "__main__":
    main()
