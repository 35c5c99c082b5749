from pathlib import Path

import pandas as pd
import pytest

from tercet.core.errors import InputError
from tercet.formats.tables import Table
from tercet.formats.tables.groups import group_column

ROWS = range(60)
PAIRS = [n // 2 for n in ROWS]
PEOPLE = [("women", "men", "pilots")[n % 3] for n in ROWS]


def table(**columns):
    return Table(pd.DataFrame(columns).astype(str), Path("rows.csv"))


@pytest.mark.parametrize("name", ["pair_id", "Thread ID", "group_id", "Input.pair_id", "group"])
def test_a_column_of_ids_is_used(name):
    assert group_column(table(**{name: PAIRS})) == name


def test_a_few_large_threads_are_used():
    assert group_column(table(thread_id=[n % 3 for n in ROWS], group=PEOPLE)) == "thread_id"


def test_a_group_that_may_be_people_stops_until_it_is_settled():
    rows = table(group=PEOPLE)
    with pytest.raises(InputError, match=r"--group group\. .* --group none"):
        group_column(rows)
    assert group_column(rows, "group") == "group"
    assert group_column(rows, "none") is None
    assert group_column(rows, taken=["group"]) is None


def test_tercets_own_groups_are_used_whatever_their_size():
    assert group_column(table(group=[f"g{n % 2:016x}" for n in ROWS])) == "group"


def test_sizes_count_items_and_not_votes():
    votes = table(item=[n // 5 for n in ROWS], group=[n // 10 for n in ROWS])
    assert group_column(votes, item="item") == "group"


def test_a_group_of_annotators_and_a_blank_column_are_no_groups():
    votes = table(item=[n // 3 for n in ROWS], group=PEOPLE, pair_id="")
    assert group_column(votes, item="item") is None


def test_of_two_columns_the_one_that_holds_the_other_is_used():
    assert group_column(table(pair_id=PAIRS, thread_id=[n // 6 for n in ROWS])) == "thread_id"
    crossed = table(pair_id=PAIRS, thread_id=[n % 7 for n in ROWS])
    with pytest.raises(InputError, match="--group pair_id"):
        group_column(crossed)
    assert group_column(crossed, "pair_id") == "pair_id"
