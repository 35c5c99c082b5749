"""Reads the times and durations that vote files hold."""

import re
import unicodedata

import numpy as np
import pandas as pd

_ZONES = {"PDT": "-0700", "PST": "-0800", "UTC": "+0000", "GMT": "+0000"}  # pandas lacks MTurk's
_MTURK = "%a %b %d %H:%M:%S %z %Y"
_YEAR_LAST = r"^(\d\d?)([./-])(\d\d?)[./-]\d\d"
_NAMED_MONTH = r"(\d\d? \w{3,9},? \d{4}|[A-Za-z]{3,9} \d\d?,? \d{4})[\d:.,TZ+ APM-]*"
_SPREADSHEET_DAYS = (20_000, 80_000)  # 1954 to 2119
_DAYS_TO_1970 = 25_569
_DURATION = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?(?:e[-+]?\d+)?) ?(?:s|secs?)?", re.I)


def parse_times(cells: pd.Series, dates: str | None = None) -> pd.Series:
    """Read times as UTC. A blank, a cell that is no time and a date in doubt are missing.

    Args:
        dates: ``day-first`` or ``month-first``, which settles a date in doubt.
    """
    readings = possible_times(cells)
    if dates or len(readings) == 1:
        return readings[-1 if dates == "month-first" else 0]
    return readings[0].where(readings[0] == readings[1])


def possible_times(cells: pd.Series) -> list[pd.Series]:
    """Return the one way to read a column of times, or both: day first, then month first.

    There are two where no cell tells day from month, as with 05/03/2025 beside 04/03/2025.
    A time with no zone is taken as UTC.
    """
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct, dtype=str).str.strip()
    text = text.mask(text.str.isalpha(), "")  # pandas would read "now" and "today"
    clear = _parse(text.where(text.str.match(r"\d{4}[-/]\d")), "ISO8601")
    left = text[clear.isna()]
    clear = clear.fillna(_from_numbers(left))
    clear = clear.fillna(_parse(left.replace(_ZONES, regex=True), _MTURK))
    clear = clear.fillna(_parse(left[left.str.fullmatch(_NAMED_MONTH)], "mixed"))

    dates = left.str.extract(_YEAR_LAST).dropna()
    first, second = dates[0].astype(int), dates[2].astype(int)
    day_first = bool((first > 12).any() or (dates[1] == ".").any())
    settled = day_first != (second > 12).any() or (first == second).all()
    readings = [
        clear.fillna(_parse(left[dates.index], "mixed", dayfirst=order))
        for order in ([day_first] if settled else [True, False])
    ]
    return [pd.Series(one.array.take(codes, allow_fill=True), cells.index) for one in readings]


def _parse(text: pd.Series, form: str, *, dayfirst: bool = False) -> pd.Series:
    times = pd.to_datetime(text, format=form, utc=True, errors="coerce", dayfirst=dayfirst)
    return times.dt.as_unit("us")


def _from_numbers(text: pd.Series) -> pd.Series:
    """Read a spreadsheet's days, and seconds or milliseconds since 1970."""
    number = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    days = (number.where(number.between(*_SPREADSHEET_DAYS)) - _DAYS_TO_1970) * 86_400
    seconds = number.where(number < 3e11, number / 1000)
    seconds = seconds.where(seconds.between(3e8, 5e9), days)
    return pd.to_datetime((1000 * seconds).round(), unit="ms", utc=True).dt.as_unit("us")


def parse_seconds(cells: pd.Series) -> pd.Series:
    """Read ``4.5``, ``4,5``, ``4.5 s`` or ``1:05`` as seconds. Anything else is missing."""
    codes, distinct = pd.factorize(cells)
    seconds = np.array([*map(_seconds, distinct.tolist()), np.nan])
    return pd.Series(seconds[codes], index=cells.index)


def _seconds(cell: str) -> float:
    match = _DURATION.fullmatch(unicodedata.normalize("NFKC", cell).strip())
    if match is None:
        return np.nan
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups())
    return 3600 * hours + 60 * minutes + seconds
