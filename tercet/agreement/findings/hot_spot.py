"""Between which two labels, and in which kind of item, most of the disagreement lies."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from tercet.agreement.coded import Codes, add_up
from tercet.agreement.disputes import tied_patterns
from tercet.agreement.intervals import critical
from tercet.agreement.item_facts import ItemFacts
from tercet.agreement.results import Finding, QuestionAgreement
from tercet.agreement.tally import Tally
from tercet.agreement.wording import on, spelled

_FEWEST_PAIRS = 10


@dataclass(frozen=True)
class Topics:
    """The category or source of every item code (-1 if unknown), and what the codes stand for."""

    code: Codes
    names: list[str]


def _voted_topics(tally: Tally) -> Topics:
    """Take each item's most voted label as its topic. A tie gives none."""
    top = np.zeros(len(tally.weight))
    np.maximum.at(top, tally.cell_pattern, tally.cell_count)
    label = tally.per_pattern(tally.cell_label * (tally.cell_count == top[tally.cell_pattern]))
    code = np.full(len(tally.votes.items), -1)
    code[tally.items] = np.where(tied_patterns(tally), -1, label)[tally.pattern]
    return Topics(code, list(tally.votes.labels))


def find_topics(question: str, facts: ItemFacts, tallies: Mapping[str, Tally]) -> Topics | None:
    """Use the items' own category, else the answers to a question of that name, else sources."""
    for column in ("category", "source"):
        if column in facts.known and len((coded := facts.coded(column))[1]) > 1:
            return Topics(coded[0], list(map(str, coded[1].tolist())))
        if column != question and column in tallies and tallies[column].votes.kind == "single":
            return _voted_topics(tallies[column])
    return None


def _where(
    tally: Tally, first: str, second: str, topics: Topics
) -> tuple[str, float, float] | None:
    """Return the topic with the greatest excess of these pairs, its share of them and of all."""
    one, other = (
        tally.per_pattern(tally.cell_count * (tally.cell_label == tally.votes.labels.index(label)))
        for label in (first, second)
    )
    topic, size = topics.code[tally.items] + 1, len(topics.names) + 1
    disputed = add_up(topic, (one * other)[tally.pattern], size)
    items = add_up(topic, tally.paired[tally.pattern], size)
    # Items of no known topic are left out on both sides. A voted category is missing just where
    # all said no, and counting those would make every category look disputed.
    if not disputed[1:].any():
        return None
    share, usual = disputed[1:] / disputed[1:].sum(), items[1:] / items[1:].sum()
    best = min(range(len(share)), key=lambda code: (usual[code] - share[code], topics.names[code]))
    split_items = add_up(topic, (one * other > 0)[tally.pattern], size)[1:].sum()
    noise = np.sqrt(usual[best] * (1 - usual[best]) / split_items)
    if share[best] - usual[best] <= max(0.03, critical(len(share)) * noise):
        return None
    return topics.names[best], float(share[best]), float(usual[best])


def hot_spot(
    name: str, question: QuestionAgreement, tally: Tally, topics: Topics | None
) -> Iterator[Finding]:
    differing = question.confusion[question.confusion["first"] != question.confusion["second"]]
    if (total := differing["pairs"].sum()) < _FEWEST_PAIRS:
        return
    first, second, pairs = differing.loc[differing["pairs"].idxmax()]
    if pairs < total / (10 if pairs >= 50 else 5):  # no pair of labels stands out
        return
    where = _where(tally, first, second, topics) if topics else None
    if len(differing) == 1 and not where:
        if topics:
            text = (
                f"No kind of item clearly holds more than its share of the disagreement{on(name)}."
            )
            yield Finding(name, "spread", "note", text)
        return
    contest = f"“{spelled(first, question.kind)}” against “{spelled(second, question.kind)}”"
    advice = "Add examples on both sides of that line to the guidelines"
    if len(differing) == 1:
        text = f"Disagreement{on(name)}, {contest}, gathers in"
    else:
        lead = "Most" if pairs > total / 2 else "The commonest"
        text = (
            f"{lead} disagreement{on(name)} is {contest}: {pairs / total:.0%} of the pairs of "
            f"votes that differ.{' It gathers in' if where else ''}"
        )
    if where:
        topic, share, usual = where
        known = topics is not None and (topics.code[tally.items] >= 0).all()
        among = "the items" if known else "the items of a known kind"
        text += f" “{topic}” items, which are {usual:.0%} of {among} and hold {share:.0%} of it."
        advice += f", drawn from the disputed “{topic}” items"
    if question.open_disputes:
        yield Finding(name, "confusion", "problem", text, advice + ".")
    else:
        yield Finding(name, "confusion", "note", f"{text} Every dispute has been settled since.")
