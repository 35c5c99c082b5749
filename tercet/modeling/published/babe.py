"""The final labels of BABE (Spinde et al. 2021), which are published without splits."""

import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.core.label_columns import Task
from tercet.core.text import letters_key
from tercet.modeling.corpus import Corpus
from tercet.modeling.published.files import NO_YES, Candidate, mapped, published_corpus
from tercet.modeling.published.splitting import split_by_group

_LABELS = {"non-biased": "no", "biased": "yes", "no agreement": None}


def read_babe(candidate: Candidate) -> Corpus | None:
    files = candidate.files
    if candidate.path.is_dir():
        files = [file for file in files if file.stem.lower().startswith("final_labels")]
    tables = [
        t for file in files if (t := candidate.table(file, "text", "news_link", "label_bias"))
    ]
    if not tables:
        return None
    if len(tables) > 1:
        raise InputError(
            f"There are several files of BABE: {listing(table.path.name for table in tables)}.",
            "Name one of them. final_labels_SG2.csv is the whole set.",
            path=candidate.path,
        )
    table = tables[0]
    texts, links = (table.frame[table.column(name)] for name in ("text", "news_link"))
    keys = texts.map(letters_key)
    articles = links.where(links != "", keys).groupby(keys).transform("min")
    rows = pd.DataFrame(
        {"text": texts, "group": articles, "bias": mapped(table, "label_bias", _LABELS)}
    )
    rows["category"] = table.frame.get(table.find("topic") or "topic", "")
    rows["split"] = split_by_group(rows, validation=0.08, test=0.2)
    note = "BABE is published without splits. It is split 72/8/20 here, by article."
    return published_corpus("babe", candidate, [table.path], rows, [Task("bias", NO_YES)], note)
