"""Jigsaw's toxic comments, in Kaggle's form. Pujari et al. only train on them."""

from itertools import compress

import pandas as pd

from tercet.core.errors import counted
from tercet.core.kinds import encode_choices
from tercet.core.label_columns import Task
from tercet.modeling.corpus import Corpus
from tercet.modeling.published.files import ZERO_ONE, Candidate, mapped, published_corpus

_LABELS = ("toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate")


def read_jigsaw(candidate: Candidate) -> Corpus | None:
    """Read every file that has both texts and labels. Kaggle's test file has no labels."""
    tables = candidate.tables("comment_text", *_LABELS)
    if not tables:
        return None
    parts = []
    for table in tables:
        # Kaggle writes -1 in the rows that it did not score.
        marks = pd.concat([mapped(table, n, {**ZERO_ONE, "-1": None}) for n in _LABELS], axis=1)
        chosen = [encode_choices(compress(_LABELS, row)) for row in (marks == "yes").to_numpy()]
        texts = table.frame[table.column("comment_text")].str.strip()
        part = pd.DataFrame({"text": texts, "split": "train", "toxicity": chosen})
        parts.append(part[marks.notna().all(axis=1)])
    task = Task("toxicity", _LABELS, "multiple")
    rows = pd.concat(parts)
    unscored = sum(len(table.frame) for table in tables) - len(rows)
    note = (
        f"jigsaw: left out {counted(unscored, 'row')} without all six labels." if unscored else None
    )
    return published_corpus("jigsaw", candidate, [t.path for t in tables], rows, [task], note)
