"""The tweets of Davidson et al. (2017): hate speech, offensive language or neither."""

import html

import pandas as pd

from tercet.core.label_columns import Task
from tercet.modeling.corpus import Corpus
from tercet.modeling.published.files import Candidate, mapped, published_corpus
from tercet.modeling.published.splitting import split_as_pujari

_CLASSES = {"0": "hate", "1": "offensive", "2": "neither"}


def read_offensive(candidate: Candidate) -> Corpus | None:
    table = candidate.one_table("tweet", "class", "offensive_language", "neither")
    if table is None:
        return None
    texts = table.frame[table.column("tweet")].map(html.unescape).str.strip()
    rows = split_as_pujari(
        pd.DataFrame({"text": texts, "offence": mapped(table, "class", _CLASSES)})
    )
    task = Task("offence", tuple(_CLASSES.values()))
    note = "offensive is published without splits. It is split 70/15/15 here."
    return published_corpus("offensive", candidate, [table.path], rows, [task], note)
