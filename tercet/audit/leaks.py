"""What counts as a leak between splits, and which rows must therefore share a fold.

The arguments are columns of one table. Items are compared whole, by their `item_keys`.
"""

import numpy as np
import pandas as pd

from tercet.core.duplicates import (
    GRAM,
    THRESHOLD,
    Positions,
    clusters,
    differ_in_signs,
    minimal_pairs,
    near_duplicate_pairs,
    related_pairs,
    without_sign_pairs,
)
from tercet.core.items import Item, items_of
from tercet.core.text import letters_key, loose_key
from tercet.formats.release.layout import SPLITS

EVALUATION = ("validation", "test")


def item_keys(rows: pd.DataFrame) -> pd.Series:
    """Return the loose key of each row's ``text`` in its ``context``, if there is that column."""
    return pd.Series([item.key(loose_key) for item in items_of(rows)], rows.index, dtype=str)


def context_keys(rows: pd.DataFrame) -> pd.Series:
    """Return keys that are equal where rows share their context, for the rows that have one."""
    keys = pd.Series([item.context_key for item in items_of(rows)], rows.index, dtype=str)
    return keys[keys != ""]


def whole_texts(rows: pd.DataFrame) -> pd.Series:
    return pd.Series([item.whole_text for item in items_of(rows)], rows.index, dtype=str)


def near_duplicate_items(rows: pd.DataFrame) -> pd.DataFrame:
    """As `near_duplicate_pairs`. With a context, both it and the text must be nearly the same."""
    pairs = near_duplicate_pairs(whole_texts(rows).tolist())
    if "context" not in rows:
        return pairs
    items = items_of(rows)
    ends = zip(pairs["first"].tolist(), pairs["second"].tolist(), strict=True)
    return pairs[np.array([_alike(items[one], items[other]) for one, other in ends], dtype=bool)]


def _alike(one: Item, other: Item) -> bool:
    def close(first: str, second: str) -> bool:
        ours, theirs = (
            {key[at : at + GRAM] for at in range(max(len(key) - GRAM, 0) + 1)}
            for key in (first, second)
        )
        return len(ours & theirs) >= THRESHOLD * len(ours | theirs)

    same_context = close(one.context_key, other.context_key)
    return same_context and close(loose_key(one.text), loose_key(other.text))


def twins_in_train(keys: pd.Series, splits: pd.Series) -> pd.Series:
    """Map each validation and test row to the first training row with its key, if there is one."""
    return _found_in(keys, splits.isin(EVALUATION), splits == "train")


def twins_in_validation(keys: pd.Series, splits: pd.Series) -> pd.Series:
    """Map each test row to the first validation row with its key, if there is one."""
    return _found_in(keys, splits == "test", splits == "validation")


def in_later_split(keys: pd.Series, splits: pd.Series) -> pd.Series:
    """Mark the other end of those leaks: the rows whose key a later split is scored on."""
    ranks = pd.Series(pd.Index(SPLITS).get_indexer(splits), splits.index)
    return ranks < ranks.groupby(keys).transform("max")


def near_twins_in_train(keys: pd.Series, splits: pd.Series, near: pd.DataFrame) -> pd.Series:
    """Map validation and test rows to a near duplicate in train, from `near_duplicate_pairs`."""
    # Pairs name one row for each text, and that one need not be the one in train.
    first, second = (keys.to_numpy()[near[end]] for end in ("first", "second"))
    pairs = pd.Series(np.append(second, first), np.append(first, second), dtype=object)
    twins = _first_rows(keys[splits == "train"]).reindex(pairs).set_axis(pairs.index).dropna()
    return keys[splits.isin(EVALUATION)].map(twins[~twins.index.duplicated()]).dropna()


def minimal_twins_in_train(texts: pd.Series, splits: pd.Series) -> pd.Series:
    """Map validation and test rows to a training row that differs from them by one word."""
    train = texts[splits == "train"]
    # Train goes first, so that it leads every pair.
    both = pd.concat([train, texts[splits.isin(EVALUATION)]])
    pairs = minimal_pairs(both.tolist())
    across = (pairs["first"] < len(train)) & (pairs["second"] >= len(train))
    pairs = without_sign_pairs(pairs[across], both.tolist())
    pairs = pairs.drop_duplicates("second").sort_values("second")
    return pd.Series(both.index[pairs["first"]], both.index[pairs["second"]])


def grouped_by_signs_alone(texts: pd.Series, groups: pd.Series, splits: pd.Series) -> pd.Index:
    """Find the rows whose group holds, in other splits, only their words with other signs.

    A study groups such texts, but they say different things and are no leak.
    """
    rows = pd.DataFrame({"text": texts, "letters": texts.map(letters_key), "split": splits})
    one_wording = rows["letters"].groupby(groups).transform("nunique") == 1
    found = []
    for _, group in rows[one_wording].groupby(groups):
        for index, text, split in zip(group.index, group["text"], group["split"], strict=True):
            others = group["text"][group["split"] != split]
            if len(others) and all(differ_in_signs(text, other) for other in others):
                found.append(index)
    return pd.Index(found)


def _first_rows(keys: pd.Series) -> pd.Series:
    first = keys.drop_duplicates()
    return pd.Series(first.index, first.to_numpy(dtype=object))


def _found_in(keys: pd.Series, these: pd.Series, those: pd.Series) -> pd.Series:
    return keys[these].map(_first_rows(keys[those])).dropna()


_PIECES = 50  # a piece of a chain holds at most a 50th of the rows, so that folds come out even


def families(texts: pd.Series, groups: pd.Series, parts: int) -> tuple[pd.Series, int]:
    """Merge the groups that hold repeats, near duplicates or minimal pairs of each other.

    In templated data these chain into one family. One that would fill more than one of `parts`
    equal parts is cut into small pieces, in which the most similar texts stay together. A group
    and the repeats of a text are never divided. The order of the rows changes nothing.

    Returns:
        Each row's family, named after its first group, and the number of rows in such chains.
    """
    text_of, distinct = pd.factorize(texts, sort=True)
    group_of, names = pd.factorize(groups, sort=True)
    letters_of = pd.factorize(distinct.map(letters_key))[0][text_of]
    whole = clusters(len(names) + len(distinct), group_of, len(names) + letters_of)[group_of]
    whole = pd.Series(group_of).groupby(whole).transform("min").to_numpy()
    whole_of_text = np.zeros(len(distinct), dtype=np.int64)
    whole_of_text[text_of] = whole
    pairs = related_pairs(distinct.tolist())
    left, right = (whole_of_text[pairs[end]] for end in ("first", "second"))
    family = clusters(len(names), left, right)
    chained = np.bincount(family[whole], minlength=len(names))[family] > len(texts) / parts
    kept = ~chained[left]
    sizes = np.bincount(whole, minlength=len(names))
    kept[~kept] = _within_size(left[~kept], right[~kept], sizes, max(2, len(texts) // _PIECES))
    family = clusters(len(names), left[kept], right[kept])
    first = pd.Series(whole).groupby(family[whole]).transform("min").to_numpy()
    divided = chained[whole] & (family[left] != family[right]).any()
    return pd.Series(names[first], texts.index), int(divided.sum())


def _within_size(left: Positions, right: Positions, sizes: Positions, most: int) -> list[bool]:
    """Go through the links in order, and take each that leaves its piece with `most` rows."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    pieces, rows, taken = DisjointSet(range(len(sizes))), sizes.tolist(), []
    for one, other in zip(left.tolist(), right.tolist(), strict=True):
        together = rows[pieces[one]] + rows[pieces[other]]
        taken.append(together <= most and pieces.merge(one, other))
        if taken[-1]:
            rows[pieces[one]] = together
    return taken
