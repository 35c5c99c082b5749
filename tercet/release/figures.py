"""The numbers in a manifest, from the released tables. `verify` computes them again."""

from collections import Counter

import pandas as pd

from tercet.agreement.measure import measure_agreement
from tercet.core.kinds import decode_choices
from tercet.core.scheme import Scheme
from tercet.core.split_files import SPLITS
from tercet.release.manifest import Agreed, LabelCounts
from tercet.release.records import counting, first_pass

VOTE_COLUMNS = ["item", "annotator", "question", "label"]


def split_sizes(rows: pd.DataFrame) -> dict[str, int]:
    sizes = rows["split"].value_counts()
    return {split: int(sizes[split]) for split in SPLITS if split in sizes}


def label_counts(rows: pd.DataFrame, scheme: Scheme) -> dict[str, LabelCounts]:
    counts = {}
    for target in scheme.targets:
        splits = {split: Counter(dict.fromkeys(target.labels, 0)) for split in split_sizes(rows)}
        for (split, cell), n in rows[["split", target.name]].value_counts().items():
            labels = decode_choices(cell) if target.kind == "multiple" else [cell]
            splits[split].update(dict.fromkeys(labels, n))
        reached = rows[f"{target.name}_status"].value_counts().sort_index()
        counts[target.name] = LabelCounts(
            splits={split: dict(held) for split, held in splits.items()}, reached=reached.to_dict()
        )
    return counts


def voted_groups(votes: pd.DataFrame) -> pd.DataFrame:
    """Return the ``group`` of each item that has a vote."""
    return votes[["item", "group"]].drop_duplicates("item").astype(str).set_index("item")


def agreement_figures(
    votes: pd.DataFrame, scheme: Scheme
) -> tuple[dict[str, Agreed], dict[str, Agreed]]:
    """Return first-pass agreement, and that of the votes behind gold where they are others."""
    groups = voted_groups(votes)
    first, latest = first_pass(votes), counting(votes)
    return _measured(first, groups, scheme), (
        {} if first.index.equals(latest.index) else _measured(latest, groups, scheme)
    )


def _measured(votes: pd.DataFrame, groups: pd.DataFrame, scheme: Scheme) -> dict[str, Agreed]:
    if votes.empty:
        return {}
    measured = measure_agreement(votes[VOTE_COLUMNS], scheme=scheme, items=groups, details=False)
    return {
        name: Agreed.model_validate(one, from_attributes=True)
        for name, one in measured.questions.items()
    }
