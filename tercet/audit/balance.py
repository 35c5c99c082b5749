"""How the labels are spread over the splits."""

from collections.abc import Iterator

import pandas as pd
from scipy.stats import fisher_exact

from tercet.audit.findings import Finding, Subject
from tercet.audit.targets import targets
from tercet.core.split_files import SPLITS

# A share is uneven if it is this far from that of the other splits, and not by chance.
_GAP, _CHANCE = 0.05, 0.001


def balance(subject: Subject) -> Iterator[Finding]:
    figures = []
    for name, labels in targets(subject):
        pairs = pd.DataFrame({"label": labels, "split": subject.rows["split"][labels.index]})
        table = pairs.value_counts().unstack(fill_value=0).sort_index()
        table = table[[split for split in SPLITS if split in table]]
        sizes = table.sum()
        figures += [
            {
                "question": name,
                "label": label,
                "rows": counts.to_dict(),
                "shares": (counts / sizes).to_dict(),
                "uneven": _uneven(counts, sizes),
            }
            for label, counts in table.iterrows()
        ]
    summary = "labels that a split lacks, or holds in a clearly different share"
    yield Finding("label_balance", sum(one["uneven"] for one in figures), summary, figures)


def _uneven(counts: pd.Series, sizes: pd.Series) -> bool:
    if len(counts) == 1:
        return False
    for held, size in zip(counts, sizes, strict=True):
        others, rest = counts.sum() - held, sizes.sum() - size
        apart = abs(held / size - others / rest) >= _GAP
        table = [[held, size - held], [others, rest - others]]
        if not held or (apart and fisher_exact(table).pvalue < _CHANCE):
            return True
    return False
