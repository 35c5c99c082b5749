"""The last step of every collection: candidates become items, and related items are linked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from tercet.study.collections import Collection, add_collection
from tercet.study.folder import Study
from tercet.study.items import Added, Candidate, add_items
from tercet.study.near_duplicates import link_near_duplicates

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
        link_near_duplicates(study, added.ids if added.new else ())
    return added


def record_collection(
    study: Study, source: str, filters: Mapping[str, str], steps: pd.DataFrame, added: Added
) -> None:
    """Record a collection and its funnel, from which a release says how its texts were chosen."""
    dropped = {step: int(n) for step, n in zip(steps["step"], steps["dropped"], strict=True) if n}
    record = Collection(
        source, filters, int(steps["left"].iloc[0]), dropped, added.new + added.known
    )
    add_collection(study, record, new_items=added.new)


def intake_counts(added: Added) -> dict[str, int]:
    """Count the candidates that did not become an item of their own."""
    repeats = len(added.ids) - added.withdrawn - added.new - added.known
    return {WITHDRAWN: added.withdrawn, REPEATED: repeats}
