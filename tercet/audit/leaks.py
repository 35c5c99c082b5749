"""What counts as a leak: a row that is scored on, whose text or group is in an earlier split.

The arguments are columns of one table. Texts are compared by their `loose_key`.
"""

import numpy as np
import pandas as pd

from tercet.core.duplicates import differ_in_signs, minimal_pairs, without_sign_pairs
from tercet.core.split_files import SPLITS
from tercet.core.text import letters_key

EVALUATION = ("validation", "test")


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
