"""Splits for data sets that are published without them."""

import pandas as pd

from tercet.core.text import digest


def split_by_group(rows: pd.DataFrame, *, validation: float, test: float) -> "pd.Series[str]":
    """Give each ``group`` one split. Neither the order of the rows nor any seed changes it."""
    sizes = rows["group"].value_counts().sort_index(key=lambda groups: groups.map(digest))
    before = (sizes.cumsum() - sizes) / len(rows)
    splits = pd.Series("train", index=sizes.index)
    splits[before < test + validation] = "validation"
    splits[before < test] = "test"
    return rows["group"].map(splits)
