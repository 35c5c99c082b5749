"""Reads the times and durations that vote files hold."""

import re
import unicodedata

import numpy as np
import pandas as pd

_MTURK = r"^\w{3} (\w{3} +\d+ \d\d:\d\d:\d\d) (PDT|PST|UTC|GMT) (\d{4})$"
_OFFSETS = {"PDT": "-0700", "PST": "-0800", "UTC": "+0000", "GMT": "+0000"}
_YEAR_LAST = r"^(\d\d?)([./-])(\d\d?)[./-]\d\d"
_SPREADSHEET_DAYS = (20_000, 80_000)  # 1954 to 2119
_DAYS_TO_1970 = 25_569
_DURATION = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?(?:e[-+]?\d+)?) ?(?:s|secs?)?", re.I)


def parse_times(cells: pd.Series) -> pd.Series:
    """Read ISO, MTurk, epoch, spreadsheet and day-month-year times as UTC.

    A time with no zone is taken as UTC. The result is missing for a blank, for a cell that is
    no time, and for dates such as 01/02/2024 where no other cell tells day from month.
    """
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct, dtype=str).str.strip()
    times = pd.Series(pd.NaT, index=text.index, dtype="datetime64[us, UTC]")
    for parse in (_iso, _numbers, _mturk, _year_last, _spelled):
        left = text[times.isna() & (text != "")]
        if left.empty:
            break
        found = parse(left).dropna()
        times.loc[found.index] = found.dt.as_unit("us")
    return pd.Series(times.array.take(codes, allow_fill=True), index=cells.index)


def _parse(text: pd.Series, form: str, *, dayfirst: bool = False) -> pd.Series:
    return pd.to_datetime(text, format=form, utc=True, errors="coerce", dayfirst=dayfirst)


def _iso(text: pd.Series) -> pd.Series:
    return _parse(text[text.str.match(r"\d{4}[-/]\d")], "ISO8601")


def _numbers(text: pd.Series) -> pd.Series:
    number = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    seconds = np.select(
        [number.between(*_SPREADSHEET_DAYS), number.between(3e8, 5e9), number.between(3e11, 5e12)],
        [(number - _DAYS_TO_1970) * 86_400, number, number / 1000],
        np.nan,
    )
    return pd.to_datetime(pd.Series(seconds, index=text.index).round(3), unit="s", utc=True)


def _mturk(text: pd.Series) -> pd.Series:
    parts = text.str.extract(_MTURK).dropna().astype(str)
    spelled = parts[2] + " " + parts[0] + " " + parts[1].replace(_OFFSETS)
    return _parse(spelled, "%Y %b %d %H:%M:%S %z")


def _year_last(text: pd.Series) -> pd.Series:
    parts = text.str.extract(_YEAR_LAST).dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)
    day_first = bool((first > 12).any() or (parts[1] == ".").any())
    settled = day_first != (second > 12).any() or (first == second).all()
    return _parse(text[parts.index if settled else parts.index[:0]], "mixed", dayfirst=day_first)


def _spelled(text: pd.Series) -> pd.Series:
    named_month = r"(\d\d? \w{3,9},? \d{4}|[A-Za-z]{3,9} \d\d?,? \d{4})[\d:.,TZ+ APM-]*"
    return _parse(text[text.str.fullmatch(named_month)], "mixed")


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
