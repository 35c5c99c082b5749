"""Counts what a collection reads, and what each filter drops."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import pandas as pd

Thing = TypeVar("Thing")

# A filter returns None to keep a thing, or the reason for dropping it.
Filter = Callable[[Thing], str | None]


def first_objection(filters: Iterable[Filter[Thing]], thing: Thing) -> str | None:
    """Return the reason given by the first filter that drops the thing."""
    for judge in filters:
        if reason := judge(thing):
            return reason
    return None


def funnel(counts: Mapping[str, int], stages: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """Lay out counts as the columns ``unit``, ``step``, ``dropped`` and ``left``.

    Args:
        counts: how many there were of each unit, and how many were dropped for each reason.
        stages: each unit, such as ``posts``, with its reasons in the order of the filters.
    """
    rows = []
    for unit, reasons in stages.items():
        left = counts.get(unit, 0)
        rows.append((unit, "read", 0, left))
        for reason in filter(counts.get, reasons):
            left -= counts[reason]
            rows.append((unit, reason, counts[reason], left))
    return pd.DataFrame(rows, columns=["unit", "step", "dropped", "left"])
