"""ToxicBias (Sahoo et al. 2022), in its published splits."""

import pandas as pd

from tercet.core.label_columns import Task
from tercet.core.split_files import split_files
from tercet.core.tables import read_table
from tercet.modeling.corpus import Corpus
from tercet.modeling.published.files import NO_YES, Candidate, mapped, published_corpus


def read_toxicbias(candidate: Candidate) -> Corpus | None:
    if candidate.train_table("comment_text", "bias", "target", "category", "rationale") is None:
        return None
    files = {file: split for split, held in split_files(candidate.path).items() for file in held}
    parts = []
    for file, split in files.items():
        table = candidate.table(file) or read_table(file)
        categories = table.frame[table.column("category")]
        part = {
            "text": table.frame[table.column("comment_text")].str.strip(),
            "split": split,
            "category": categories.mask(categories.str.contains(","), "several"),
            "bias": mapped(table, "bias", {"neutral": "no", "bias": "yes"}),
        }
        parts.append(pd.DataFrame(part))
    tasks = [Task("bias", NO_YES)]
    return published_corpus("toxicbias", candidate, list(files), pd.concat(parts), tasks)
