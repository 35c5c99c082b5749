import pandas as pd
import pytest

from tercet.formats.votes.times import parse_times, possible_times


@pytest.mark.parametrize(
    ("cells", "months"),
    [
        (["05/03/2025", "04/03/2025"], [[3, 3], [5, 4]]),
        (["05/03/2025", "14/03/2025"], [[3, 3]]),
        (["05/03/2025", "04/13/2025"], [[5, 4]]),
        (["05.03.2025", "04.03.2025"], [[3, 3]]),
        (["2025-05-03", "04/04/2025"], [[5, 4]]),
    ],
)
def test_dates_in_doubt_have_two_readings(cells, months):
    assert [one.dt.month.tolist() for one in possible_times(pd.Series(cells))] == months


def test_only_the_dates_in_doubt_are_missing():
    times = parse_times(pd.Series(["05/03/2025", "2025-01-02", "May", "3", "now", ""]))
    assert times.notna().tolist() == [False, True, False, False, False, False]


def test_mturk_times_follow_the_pacific_clock():
    cells = pd.Series(["Mon Jan 06 06:30:00 PST 2025", "Tue May  6 06:30:00 PDT 2025"])
    assert parse_times(cells).dt.hour.tolist() == [14, 13]
