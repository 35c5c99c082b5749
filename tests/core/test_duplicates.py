import random
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tercet.core.duplicates import clusters, minimal_pairs, near_duplicate_pairs, related_pairs
from tercet.core.text import loose_key


def near_duplicate_groups(texts):
    pairs = related_pairs(texts)
    return clusters(len(texts), pairs["first"].to_numpy(), pairs["second"].to_numpy())


def similarity(one, other):
    a, b = ({key[i : i + 5] for i in range(len(key) - 4)} for key in map(loose_key, (one, other)))
    return len(a & b) / len(a | b)


@pytest.fixture(scope="module")
def sentences():
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefghijklmno", k=draw.randint(2, 7))) for _ in range(500)]
    made = []
    for _ in range(70):
        base = draw.choices(words, k=draw.randint(8, 20))
        for edits in range(4):
            changed = list(base)
            for _ in range(edits):
                changed[draw.randrange(len(base))] = draw.choice(words)
            made.append(" ".join(changed))
    return list(dict.fromkeys(made))


def test_pairs_are_those_of_brute_force(sentences):
    every = combinations(range(len(sentences)), 2)
    near = [(a, b) for a, b in every if b - a < 4]  # other sentences share no base
    expected = {(a, b) for a, b in near if similarity(sentences[a], sentences[b]) >= 0.7}
    found = near_duplicate_pairs(sentences)
    pairs = set(zip(found["first"], found["second"], strict=True))
    assert len(expected) > 60
    assert pairs <= expected
    assert len(pairs) >= 0.97 * len(expected)
    for first, second, value in found.itertuples(index=False):
        assert value == pytest.approx(similarity(sentences[first], sentences[second]))


def test_groups_do_not_depend_on_order(sentences):
    def clusters(texts):
        groups = near_duplicate_groups(texts)
        return {frozenset(t for t, g in zip(texts, groups, strict=True) if g == k) for k in groups}

    assert clusters(sentences) == clusters(sentences[::-1])


def test_a_short_minimal_pair_shares_a_group():
    texts = ["Old people are always late.", "Young people are always late", "Old people are kind."]
    assert minimal_pairs(texts).to_numpy().tolist() == [[0, 1]]
    assert near_duplicate_groups(texts).tolist() == [0, 0, 1]


def test_one_template_gives_a_connected_group_and_few_pairs():
    texts = [
        f"Please note that ticket {n} has now been closed by the help desk" for n in range(800)
    ]
    assert len(near_duplicate_pairs(texts)) < 800 * 20
    assert set(near_duplicate_groups(texts)) == {0}


@pytest.mark.parametrize(
    ("texts", "groups"),
    [([], []), (["a", "A!", "b", "", "🙂"], [0, 0, 1, 2, 3]), (["猫が好きです" * 3] * 2, [0, 0])],
)
def test_tiny_inputs(texts, groups):
    assert near_duplicate_groups(texts).tolist() == groups


@pytest.mark.parametrize(("size", "pairs"), [(1, 0), (9, 0), (50, 20), (500, 260), (2000, 2500)])
def test_clusters_are_scipys_connected_components(size, pairs):
    for seed in range(10):
        left, right = np.random.default_rng(seed).integers(size, size=(2, pairs))
        graph = coo_array((np.ones(pairs), (left, right)), shape=(size, size))
        expected = connected_components(graph, directed=False)[1]
        assert clusters(size, left, right).tolist() == expected.tolist()
