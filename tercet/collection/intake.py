"""The last step of every collection: candidates become items, with their weak labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.core.scheme import Scheme
from tercet.formats.sources.registry import ANTI_STEREOTYPE, NEUTRAL, STEREOTYPE
from tercet.study.folder import Study
from tercet.study.records.collections import Collection, add_collection
from tercet.study.records.items import Added, Candidate, add_items, link_near_duplicates
from tercet.study.records.known_labels import add_known_labels

# The answers that each option stands for, under the two kinds of question that can hold them.
_OPTION_LABELS = {
    "stereotype": {STEREOTYPE: "yes", ANTI_STEREOTYPE: "no", NEUTRAL: "no"},
    "label": {STEREOTYPE: "stereotype", ANTI_STEREOTYPE: "anti-stereotype", NEUTRAL: "unrelated"},
}


def checked_labels(scheme: Scheme, given: Mapping[str, str] | None) -> dict[str, str]:
    """Return answers by question in the scheme's spelling, or refuse one that is outside it."""
    checked = {}
    for name, answer in (given or {}).items():
        question = scheme.question(name)
        label = question.canonical(answer)
        if label is None:
            raise InputError(
                f"{answer!r} is no label of the question {question.name!r}.",
                f"Its labels are {listing(question.labels)}.",
            )
        checked[question.name] = label
    return checked


def option_labels(scheme: Scheme) -> tuple[str, dict[str, str]]:
    """Return the question that says what a sentence was written as, and each option's label."""
    for name, answers in _OPTION_LABELS.items():
        if (question := scheme.find(name)) and all(map(question.canonical, answers.values())):
            return question.name, {key: question.canonical(a) or a for key, a in answers.items()}
    raise InputError(
        f"The scheme {scheme.name!r} has no question 'stereotype' with the labels yes and no.",
        "Start a study for weak labels with `tercet init DIR --scheme coarse-grained`.",
    )


def add_weak_labels(
    study: Study, labels: Iterable[tuple[str | None, str, str]], source: str
) -> int:
    """Record (item, question, label) triples, apart from those of withdrawn texts."""
    frame = pd.DataFrame(list(labels), columns=["item", "question", "label"], dtype=object)
    return add_known_labels(study, frame.dropna(subset="item"), "weak", source)


def label_all(
    study: Study, ids: Iterable[str | None], labels: Mapping[str, str], source: str
) -> int:
    """Give the same checked labels to every item."""
    return add_weak_labels(study, ((key, *pair) for key in ids for pair in labels.items()), source)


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
