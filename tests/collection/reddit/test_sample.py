import json
import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from tercet.collection.reddit.sample import Copy, Sample
from tercet.collection.reddit.selection import Quotas


def copies(count, seed=0):
    draw = random.Random(seed)
    terms = draw.choices(["he", "mother", "tailor"], weights=[90, 9, 1], k=count)
    for number, term in enumerate(terms):
        text = f"{term} {draw.randrange(count)}"
        yield Copy(number, f"t1_{number}", text, "t3_a", draw.choice("AB"), term, "sentence")


def sampled(offered, quotas, seed=0):
    sample = Sample(quotas, seed)
    for copy in offered:
        sample.offer(copy, copy.text.split())
    return sample


def test_a_common_term_does_not_swamp_a_rare_one():
    drawn = sampled(copies(9000), Quotas(50, 30, 1000)).drawn()
    shares = Counter((entry.copies[0].subreddit, entry.copies[0].term) for entry in drawn)
    assert len(shares) == 6
    assert sum(shares.values()) <= 60
    assert shares["A", "tailor"] == shares["B", "tailor"] == 10


def test_the_seed_decides():
    one, same, other = (sampled(copies(500), Quotas(5, None, 99), n).saved() for n in (1, 1, 2))
    assert one == same != other


def test_memory_does_not_grow_with_the_input():
    sample, most = Sample(Quotas(10, None, 1000), 0), 0
    for copy in copies(12_000):
        sample.offer(copy, copy.text.split())
        most = max(most, len(sample._entries))
    assert most < 1200


quota = st.integers(1, 40)


@given(st.integers(0, 999), st.builds(Quotas, st.none() | quota, st.none() | quota, quota), quota)
def test_shuffled_parts_merge_into_the_sample_of_the_whole(seed, quotas, parts):
    offered = list(copies(150, seed))
    whole = list(sampled(offered, quotas).drawn())
    random.Random(seed).shuffle(offered)
    merged = Sample(quotas, 0)
    for part in range(parts):
        merged.merge(json.loads(json.dumps(sampled(offered[part::parts], quotas).saved())))
        merged.saved()  # trims, as a checkpoint does
    assert list(merged.drawn()) == whole
