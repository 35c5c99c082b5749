import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tercet.core.submissions import repeated_pair


@given(st.lists(st.tuples(st.integers(-1, 2), st.integers(-1, 40))))
def test_a_pair_is_found_exactly_when_one_repeats(rows):
    item, annotator = np.array(rows, dtype=np.int8).reshape(-1, 2).T
    repeats = [row for row in rows if rows.count(row) > 1]
    assert repeated_pair(item, annotator) == min(repeats, default=None)


def test_a_count_that_wraps_round_hides_nothing():
    assert repeated_pair(np.zeros(257, dtype=int), np.full(257, 3)) == (0, 3)
