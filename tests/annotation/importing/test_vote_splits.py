"""A file of votes that says which split each item is in."""

import pandas as pd
import pytest

from tercet.annotation.importing.files import import_files
from tercet.core.text import item_id
from tercet.study.records.placement import read_splits

TEXTS = ["The baker opened early.", "The pilot was late.", "The nurse went home."]


@pytest.mark.parametrize(
    ("column", "kept"),
    [
        (["train", "dev", "test"] * 2, ["train", "validation", "test"]),
        (["a", "b", "c"] * 2, []),
        (["train"] * 3 + ["test"] * 3, []),  # it divides the people, not the items
    ],
)
def test_the_items_keep_their_splits(study, column, kept):
    votes = {"text": TEXTS * 2, "annotator": list("aaabbb"), "bias": "no", "split": column}
    import_files(study, pd.DataFrame(votes))
    assert read_splits(study) == dict(zip(map(item_id, TEXTS), kept, strict=False))
