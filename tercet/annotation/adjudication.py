"""Adjudication: finding what is disputed, and recording a senior annotator's rulings."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from tercet.annotation.gold import gold
from tercet.annotation.rounds.delivery import deliver, rounds_lock
from tercet.annotation.rounds.ledger import read_ledger
from tercet.annotation.rounds.opening import checked_team, free_name, record_round
from tercet.core.conditions import MISSING, TIE, VOTED, WAITING, votes_needed
from tercet.core.errors import InputError, listing
from tercet.core.submissions import REVISIT
from tercet.core.text import person_key
from tercet.study.assignments import Plan
from tercet.study.folder import Study
from tercet.study.items import read_texts
from tercet.study.known_labels import read_known_labels
from tercet.study.lineage import heirs
from tercet.study.revisions import current_item
from tercet.study.rounds import read_rounds
from tercet.study.rulings import Ruling, add_rulings
from tercet.study.submissions import study_votes


def disputes(study: Study, *, split_votes: bool = False) -> pd.DataFrame:
    """Return what awaits a ruling, one row per item and question.

    A tie that an open round may still break is left out.

    Args:
        split_votes: also take majorities that were not unanimous.

    Returns:
        The columns ``item``, ``text``, ``question``, ``status`` (as in `gold`) and ``votes``:
        the counts in words, without names.
    """
    with study.store.reading():
        settled, texts = gold(study), read_texts(study)
        votes, known = study_votes(study), read_known_labels(study, "imported", "weak")
        moved = heirs(study)
        unfinished = {
            moved.get(seat.assignment.item, seat.assignment.item)
            for one in read_rounds(study)
            if one.is_open and one.kind == "labelling"
            for seat in read_ledger(study, one).seats
            if seat.state == "owed"
        }
    questions = [question.name for question in study.scheme.questions]
    open_ = settled["status"].isin([TIE, "majority"] if split_votes else [TIE])
    for question in study.scheme.questions:
        # A ruling can call for an answer that too few annotators were asked for.
        parents = question.asked_when.questions if question.asked_when else ()
        ruled = settled["item"][settled["question"].isin(parents) & (settled["status"] == "ruling")]
        few = settled["votes"] < votes_needed(question, study.settings.release.min_votes)
        lacking = (settled["status"] == MISSING) | (settled["status"].isin(VOTED) & few)
        open_ |= lacking & (settled["question"] == question.name) & settled["item"].isin(ruled)
    rows = settled[open_ & settled["question"].isin(questions) & ~settled["item"].isin(unfinished)]
    tallies = _tallies(votes[votes["item"].isin(rows["item"])], known.dropna(subset="label"))
    return pd.DataFrame(
        [
            (item, texts[item], question, status, tallies.get((item, question), "no votes"))
            for item, question, status in rows[["item", "question", "status"]].to_numpy()
        ],
        columns=["item", "text", "question", "status", "votes"],
    )


def _tallies(votes: pd.DataFrame, known: pd.DataFrame) -> dict[tuple[str, str], str]:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for item, question, label in votes[["item", "question", "label"]].to_numpy():
        counts[item, question][label] += 1
    given = defaultdict(list)
    for item, question, label, kind in known[["item", "question", "label", "kind"]].to_numpy():
        given[item, question].append(f"{label} ({kind})")
    words = {
        key: [f"{label} ×{n}" for label, n in sorted(counts[key].items())] + sorted(given[key])
        for key in {*counts, *given}
    }
    return {key: ", ".join(parts) for key, parts in words.items()}


def add_ruling(
    study: Study, item: str, answers: Mapping[str, str | None], *, by: str, reason: str
) -> int:
    """Rule on one item, and return the number of rulings that are new.

    Args:
        item: its id or text.
        answers: a label for each question ruled on. None takes an earlier ruling back.
    """
    if not by.strip() or not reason.strip():
        raise InputError("A ruling needs its author and a reason.", "Give --by and --reason.")
    key, rulings = current_item(study, item), []
    for name, answer in answers.items():
        question = study.scheme.question(name)
        label = None if answer is None else question.canonical(answer)
        if answer is not None and label is None:
            raise InputError(
                f"{answer!r} is no answer to {question.name!r}.",
                f"Use one of {listing(question.labels, 20)}.",
            )
        rulings.append(Ruling(key, question.name, label, by, reason.strip()))
    return add_rulings(study, rulings)


@dataclass(frozen=True)
class Adjudication:
    """The round in which an adjudicator rules. `name` is None where nothing is disputed."""

    name: str | None
    items: int
    place: str
    warnings: list[str]


def open_adjudication(
    study: Study, *, by: str, via: str = "label-studio", split_votes: bool = False
) -> Adjudication:
    """Send the disputes to a senior annotator, as a Label Studio project or a sheet.

    The rulings come back through `pull_round` or `import_files`. Items that an open
    adjudication round already holds are not sent again.
    """
    if via not in ("label-studio", "sheets"):
        raise InputError(f"Rulings cannot be made via {via!r}.", "Use label-studio or sheets.")
    if not by.strip():
        raise InputError("The adjudicator has no name.", "Give one with --by.")
    (adjudicator,) = checked_team([by], via)
    with rounds_lock(study):
        earlier = [one for one in read_rounds(study) if one.is_open and one.kind == "adjudication"]
        owed = {
            one.name: {
                s.assignment.item for s in read_ledger(study, one).seats if s.state == "owed"
            }
            for one in earlier
        }
        waiting = disputes(study, split_votes=split_votes)
        shown = _votes_shown(study, waiting[~waiting["item"].isin(set().union(*owed.values()))])
        if shown:
            order = sorted(shown)
            random.Random(study.settings.seed).shuffle(order)
            plans = [Plan(item, person_key(adjudicator), REVISIT) for item in order]
            name, settings = free_name(study, None, "a"), {"votes_shown": shown}
            round_ = record_round(study, name, "adjudication", via, settings, [adjudicator], plans)
        elif unfinished := [one for one in earlier if owed[one.name]]:
            round_ = unfinished[-1]
        else:
            return Adjudication(None, 0, "", [])
        delivery = deliver(study, round_, rebuild=True)
    items = len(shown) or len(owed[round_.name])
    return Adjudication(round_.name, items, ", ".join(delivery.places.values()), delivery.warnings)


def _votes_shown(study: Study, waiting: pd.DataFrame) -> dict[str, str]:
    """For each item: the votes to rule on, then the gold that stands or depends on the ruling."""
    lines = defaultdict(list)
    for item, question, votes in waiting[["item", "question", "votes"]].to_numpy():
        lines[item].append(f"Rule on {question}: {votes}")
    settled = gold(study).merge(waiting[["item", "question"]], how="left", indicator=True)
    settled = settled[settled["item"].isin(lines) & (settled["_merge"] == "left_only")]
    questions = {question.name for question in study.scheme.questions}
    for item, question, label, status in settled[
        ["item", "question", "label", "status"]
    ].to_numpy():
        if question in questions and status == WAITING:
            lines[item].append(f"Also answer {question}, if your ruling calls for it.")
        elif question in questions and pd.notna(label):
            lines[item].append(f"Settled, {question}: {label} ({status})")
    return {item: "\n".join(parts) for item, parts in lines.items()}
