"""The last step of every collection: candidates become items, and related items are linked."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from tercet.core.duplicates import related_pairs
from tercet.study.folder import Study
from tercet.study.items import Added, Candidate, add_items, link_items, read_texts

WITHDRAWN = "withdrawn"
REPEATED = "repeated text"


@dataclass(frozen=True)
class Collected:
    """What one collection did.

    Attributes:
        new: the items that the study did not have.
        known: the items that it had. They keep their new origins too.
        funnel: the columns ``unit``, ``step``, ``dropped`` and ``left``: what was read, then
            each reason for which something was dropped.
        votes: the source's own votes on these items, without those that a later one replaces.
        weak_labels: the weak labels that were new to the study.
        reading: how each file was read.
    """

    new: int
    known: int
    funnel: pd.DataFrame = field(repr=False)
    votes: int = 0
    weak_labels: int = 0
    reading: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def take_in(study: Study, candidates: Sequence[Candidate]) -> Added:
    """Add candidates, and link them to their near duplicates from any source."""
    with study.store.writing():
        added = add_items(study, candidates)
        texts = read_texts(study)
        ids = sorted(texts)
        pairs = related_pairs([texts[key] for key in ids]).itertuples(index=False)
        link_items(study, ((ids[first], ids[second]) for first, second in pairs))
    return added


def intake_counts(added: Added) -> dict[str, int]:
    """Count the candidates that did not become an item of their own."""
    repeats = len(added.ids) - added.withdrawn - added.new - added.known
    return {WITHDRAWN: added.withdrawn, REPEATED: repeats}
