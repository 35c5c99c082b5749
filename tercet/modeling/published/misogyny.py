"""AMI (Fersini et al. 2018), which is given on request, and the open EDOS (Kirk et al. 2023)."""

import pandas as pd

from tercet.core.label_columns import Task
from tercet.core.split_files import split_named
from tercet.modeling.corpus import Corpus
from tercet.modeling.published.files import NO_YES, ZERO_ONE, Candidate, mapped, published_corpus
from tercet.modeling.published.splitting import split_as_pujari

_MISOGYNY = Task("misogyny", NO_YES)
_EDOS_SPLITS = {"train": "train", "dev": "validation", "test": "test"}


def read_ami(candidate: Candidate) -> Corpus | None:
    """Pool its labelled files and split them anew, as Pujari et al. do."""
    tables = candidate.tables("text", "misogynous")
    if not tables or not tables[0].find("misogyny_category"):
        return None
    parts = [
        pd.DataFrame(
            {
                "text": table.frame[table.column("text")].str.strip(),
                "misogyny": mapped(table, "misogynous", ZERO_ONE),
            }
        )
        for table in tables
    ]
    rows = split_as_pujari(pd.concat(parts, ignore_index=True))
    tested = any(split_named(table.path.stem) == "test" for table in tables)
    note = f"ami is split 70/15/15 here{', with its own test file pooled' * tested}."
    return published_corpus("ami", candidate, [t.path for t in tables], rows, [_MISOGYNY], note)


def read_edos(candidate: Candidate) -> Corpus | None:
    table = candidate.one_table("rewire_id", "text", "label_sexist", "split", unless="annotator")
    if table is None:
        return None
    splits = mapped(table, "split", _EDOS_SPLITS)
    if splits.isna().any():
        row = int(splits.isna().idxmax())
        raise table.error("The row has no split.", "Download the file again.", row=row)
    rows = pd.DataFrame(
        {
            "text": table.frame[table.column("text")].str.strip(),
            "split": splits,
            "misogyny": mapped(table, "label_sexist", {"not sexist": "no", "sexist": "yes"}),
        }
    )
    return published_corpus("edos", candidate, [table.path], rows, [_MISOGYNY])
