"""Finds the items whose gold the open rounds could still change."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from tercet.annotation.rounds.follow_up import vacancies
from tercet.annotation.rounds.ledger import Ledger, read_ledger
from tercet.core.conditions import TIE, VOTED
from tercet.core.scheme import Question, Scheme
from tercet.core.spans import read_marking
from tercet.core.submissions import REVISIT, TIE_BREAK
from tercet.study.folder import Study
from tercet.study.records.lineage import votes_moved_to
from tercet.study.records.rounds import read_rounds


class Owed(NamedTuple):
    """One answer that is still to come.

    Attributes:
        annotator: who will give it, or nothing where that is not known yet.
        revisit: it may take the place of an earlier vote.
    """

    item: str
    question: str
    annotator: str
    revisit: bool


def read_owed(study: Study) -> list[Owed]:
    moved, owed = votes_moved_to(study), []
    for one in read_rounds(study):
        if one.is_open and one.kind.labels_items:
            asked = [study.scheme.find(name) for name in one.settings.get("ask") or ()]
            questions = [
                question.name for question in filter(None, asked or study.scheme.questions)
            ]
            owed += [
                Owed(moved.get(item, item), question, annotator, reason == REVISIT)
                for item, annotator, reason in _submissions_to_come(read_ledger(study, one))
                for question in questions
            ]
    return owed


def read_awaiting_rulings(study: Study) -> set[str]:
    """Return the items that an adjudicator has been given, and has not handed in."""
    moved = votes_moved_to(study)
    return {
        moved.get(entry.assignment.item, entry.assignment.item)
        for one in read_rounds(study)
        if one.is_open and one.kind.gives_rulings
        for entry in read_ledger(study, one).entries
        if entry.state == "owed"
    }


def _submissions_to_come(ledger: Ledger) -> Iterator[tuple[str, str, str]]:
    """Yield the item, the annotator and the reason of each, whether it is assigned or not."""
    settings, wanted = ledger.round.settings, ledger.round.settings["votes_per_item"]
    waiting = [
        entry for entries in ledger.by_item.values() for entry in entries if entry.state == "owed"
    ]
    if ledger.round.crowd:  # one assignment stands for all of an item's workers
        workers = Counter(ledger.standing.records["item"].tolist())
        for one in (entry.assignment for entry in waiting):
            yield from [(one.item, "", one.reason)] * (wanted - workers[one.item])
        return
    due = [(entry.assignment.item, entry.annotator, entry.assignment.reason) for entry in waiting]
    unassigned = list(vacancies(ledger))
    due += [(one.item, "", one.reason) for one in unassigned if one.replaces is not None]
    yield from due
    if settings["adaptive"]:
        # Until the first votes are in and agree, the tie-breaks may yet be asked for.
        unsettled = {item for item, _, _ in due} | {one.item for one in unassigned}
        for item in sorted(unsettled - ledger.completes):
            asked = sum(entry.assignment.replaces is None for entry in ledger.by_item[item])
            yield from [(item, "", TIE_BREAK)] * (wanted - asked)


def could_change(
    gold: pd.DataFrame, votes: pd.DataFrame, owed: list[Owed], scheme: Scheme
) -> pd.Index:
    """Return the items with a label that the `owed` answers could tie or outvote.

    Args:
        gold: as `released_gold` gives it.
        votes: the votes behind it.
    """
    to_come = defaultdict(list)
    for one in owed:
        to_come[one.item, one.question].append(one)
    items = gold.index.intersection(list({one.item for one in owed}))
    given: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    own = votes.loc[votes["item"].isin(items), ["item", "question", "annotator", "label"]]
    for item, name, annotator, label in own.to_numpy():
        given[item, name][annotator] = label

    def at_risk(item: str, question: Question, row: dict[str, str]) -> bool:
        coming, said = to_come[item, question.name], given[item, question.name]
        status = row[f"{question.name}_status"]
        if not coming or status == "ruling" or question.behaviour.is_written:
            return False
        if status in VOTED:
            return _lead(question, row[question.name], said, coming) <= len(coming)
        # Two votes outrank an imported label, and one a weak label: its own, or its rule's.
        rules = [
            row[f"{one.name}_status"] for one in scheme.rules if question.name in one.questions
        ]
        held = {status, *rules}
        outvoted = "imported" in held and len(said) + len(coming) > 1
        return status == TIE or "weak" in held or outvoted

    rows = gold.loc[items].to_dict("index")
    risky = [any(at_risk(i, one, row) for one in scheme.questions) for i, row in rows.items()]
    return items[risky]


def _lead(question: Question, label: str, said: dict[str, str], coming: list[Owed]) -> int:
    """Count by how many votes `label` leads, without those that a revisit may change."""
    revisiting = {one.annotator for one in coming}
    firm = [answer for annotator, answer in said.items() if annotator not in revisiting]
    unknown = sum(one.revisit and not one.annotator for one in coming)
    if question.behaviour.marks_text:  # settled word by word
        gold = read_marking(label)
        marks = Counter(word for answer in firm for word in read_marking(answer).marked_words())
        marked = gold.marked_words()
        # A word that half of the votes mark is not gold, so there a lead of none holds.
        margins = (
            2 * marks[word] - len(firm) if word in marked else len(firm) - 2 * marks[word] + 1
            for word in range(gold.word_count)
        )
        return min(margins, default=len(coming) + 1) - unknown
    if question.behaviour.is_set:  # settled choice by choice
        chosen, answers = question.chosen(label), [question.chosen(one) for one in firm]
        leads = (
            sum(1 if (choice in one) == (choice in chosen) else -1 for one in answers)
            for choice in question.labels
        )
        return min(leads) - unknown
    counts = Counter(firm)
    return counts.pop(label, 0) - max(counts.values(), default=0) - unknown
