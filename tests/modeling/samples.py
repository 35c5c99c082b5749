"""Small made-up data in which one word decides each label."""

import itertools
import random

import pandas as pd

WHO = ("baker", "pilot", "nurse", "farmer", "singer", "clerk", "tailor", "judge", "coach", "poet")
WHERE = ("in town", "at home", "on the long train ride", "today", "at the market", "by the old sea")
HOW = ("fairly", "unfairly")
OFTEN = ("once", "always")


def labelled_rows(size=200, seed=0):
    """Distinct sentences. "unfairly" means bias, and "always" a stereotype."""
    picks = list(itertools.product(WHO, WHERE, (0, 1), (0, 1)))
    random.Random(seed).shuffle(picks)
    rows = [
        {
            "Sentence": f"The {who} was {OFTEN[stereotype]} paid {HOW[bias]} {where}.",
            "Bias": bias,
            "Stereotype": stereotype,
            "Category": ("Profession" if who < "m" else "Others") if bias or stereotype else "",
        }
        for who, where, bias, stereotype in picks[:size]
    ]
    return pd.DataFrame(rows)


def write_splits(folder, rows, sizes=(120, 40, 40)):
    folder.mkdir(parents=True, exist_ok=True)
    ends = list(itertools.accumulate(sizes))
    for name, start, end in zip(("train", "val", "test"), [0, *ends], ends, strict=False):
        if end > start:
            rows.iloc[start:end].to_csv(folder / f"{name}.csv", index=False)
    return folder
