"""SST-2 (Socher et al. 2013), the control task. Its test labels are not published."""

import pandas as pd

from tercet.core.errors import InputError
from tercet.core.label_columns import Task
from tercet.core.split_files import split_files
from tercet.core.tables import read_table
from tercet.core.text import letters_key, name_key
from tercet.modeling.corpus import Corpus
from tercet.modeling.published.files import Candidate, mapped, published_corpus
from tercet.modeling.published.splitting import split_by_group

_SENTIMENT = Task("sentiment", ("negative", "positive"))
_TRAIN_ROWS = 67_349


def read_sst2(candidate: Candidate) -> Corpus | None:
    """Its columns are those of many data sets, so it is known by its folder's name or its size."""
    train = candidate.train_table("sentence", "label")
    named = name_key(candidate.path.resolve().name) == "sst2"
    if train is None or not (named or len(train.frame) == _TRAIN_ROWS):
        return None
    files = split_files(candidate.path)
    if "validation" not in files:
        raise InputError("SST-2's dev file is missing.", "Add dev.tsv.", path=candidate.path)
    used = dict.fromkeys(files["train"], "train") | dict.fromkeys(files["validation"], "test")
    parts = []
    for file, split in used.items():
        table = candidate.table(file) or read_table(file)
        texts = table.frame[table.text_column()].str.strip()
        labels = mapped(table, "label", {"0": "negative", "1": "positive"})
        part = pd.DataFrame({"text": texts, "group": texts.map(letters_key), "sentiment": labels})
        held_out = split_by_group(part, validation=max(0.02, 10 / len(part)), test=0)
        parts.append(part.assign(split=held_out if split == "train" else split))
    note = (
        "SST-2's test labels are not published. Its dev file is the test split here, and "
        "validation is held out from train, whose phrases overlap, so it scores too high."
    )
    return published_corpus("sst2", candidate, list(used), pd.concat(parts), [_SENTIMENT], note)
