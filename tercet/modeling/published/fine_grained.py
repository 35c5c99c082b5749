"""The fine-grained set of Pujari et al. (2022), which they only evaluate on."""

import pandas as pd

from tercet.core.label_columns import Task
from tercet.core.text import letters_key
from tercet.modeling.corpus import Corpus
from tercet.modeling.published.files import NO_YES, ZERO_ONE, Candidate, mapped, published_corpus

_EXPLICIT, _IMPLICIT = "Explicit Stereotype?", "Implicit Stereotypical Association?"
_CLASSES = ("non-stereotype", "explicit", "implicit")
_ANSWERS = {**ZERO_ONE, "no": "no", "yes": "yes"}


def read_fine_grained(candidate: Candidate) -> Corpus | None:
    table = candidate.one_table("text", _EXPLICIT, _IMPLICIT, unless="split")
    if table is None:
        return None
    explicit, implicit = (mapped(table, column, _ANSWERS) for column in (_EXPLICIT, _IMPLICIT))
    # Yes to both is implicit: only that gives the paper's counts.
    classes = explicit.map({"no": "non-stereotype", "yes": "explicit"}).where(implicit == "no")
    classes = classes.mask(implicit == "yes", "implicit")
    texts = table.frame[table.column("text")].str.strip()
    rows = pd.DataFrame({"text": texts, "group": texts.map(letters_key), "class": classes})
    binary = dict(zip(_CLASSES, ("no", "yes", "yes"), strict=True))
    rows = rows.assign(split="test", stereotype=classes.map(binary))
    tasks = [Task("stereotype", NO_YES), Task("class", _CLASSES)]
    return published_corpus("fine-grained", candidate, [table.path], rows, tasks)
