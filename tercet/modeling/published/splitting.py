"""Splits for data sets that are published without them."""

import pandas as pd
from scipy import sparse

from tercet.core.text import digest, letters_key


def places_by_group(rows: pd.DataFrame) -> "pd.Series[float]":
    """Lay the groups out from 0 to 1. Neither the order of the rows nor any seed changes it."""
    sizes = rows["group"].value_counts().sort_index(key=lambda groups: groups.map(digest))
    return rows["group"].map((sizes.cumsum() - sizes) / len(rows))


def split_by_group(rows: pd.DataFrame, *, validation: float, test: float) -> "pd.Series[str]":
    """Give each ``group`` one split."""
    places = places_by_group(rows)
    splits = pd.Series("train", index=rows.index)
    return splits.mask(places < test + validation, "validation").mask(places < test, "test")


def with_repeats_joined(rows: pd.DataFrame) -> pd.DataFrame:
    """Merge the groups that share a text by their letters, so that it cannot be in two splits."""
    keys = rows["text"].map(letters_key)
    groups = rows.get("group", keys)
    texts, owners = pd.factorize(keys)[0], pd.factorize(groups)[0] + len(rows)
    links = sparse.coo_matrix(([1] * len(rows), (texts, owners)), shape=(2 * len(rows),) * 2)
    parts = sparse.csgraph.connected_components(links, directed=False)[1]
    names = pd.DataFrame({"part": parts[texts], "group": groups}).sort_values("group")
    first = names.drop_duplicates("part").set_index("part")["group"]
    return rows.assign(group=first[parts[texts]].to_numpy())


def split_as_pujari(rows: pd.DataFrame) -> pd.DataFrame:
    """Split 70/15/15 as Pujari et al. do, but by group where they go by row."""
    rows = with_repeats_joined(rows)
    return rows.assign(split=split_by_group(rows, validation=0.15, test=0.15))
