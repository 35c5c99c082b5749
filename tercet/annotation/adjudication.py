"""Adjudication: finding what is disputed, and recording a senior annotator's rulings."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from tercet.annotation.channels import DEFAULT_CHANNEL, channel_named, channel_of
from tercet.annotation.gold import gold, short_of_votes
from tercet.annotation.rounds.delivery import deliver, located_places, rounds_lock
from tercet.annotation.rounds.ledger import read_ledger
from tercet.annotation.rounds.opening import free_name, record_round
from tercet.core.conditions import TIE
from tercet.core.errors import InputError, listing
from tercet.core.submissions import REVISIT
from tercet.core.text import person_key
from tercet.study.folder import Study
from tercet.study.records.items import read_texts
from tercet.study.records.known_labels import read_known_labels
from tercet.study.records.lineage import current_item, votes_moved_to
from tercet.study.records.rounds import ADJUDICATION, Plan, read_rounds
from tercet.study.records.rulings import Ruling, add_rulings
from tercet.study.records.submissions import study_votes


def disputes(study: Study, *, split_votes: bool = False) -> pd.DataFrame:
    """Return what awaits a ruling, one row per item and question.

    These are the ties, and the answers that too few people gave. An item that an open round
    still owes a vote on is left out.

    Args:
        split_votes: also take majorities that were not unanimous.

    Returns:
        The columns ``item``, ``text``, ``question``, ``status`` (as in `gold`) and ``votes``:
        the counts in words, without names.
    """
    with study.store.reading():
        settled, texts = gold(study), read_texts(study)
        votes, known = study_votes(study), read_known_labels(study, "imported", "weak")
        moved = votes_moved_to(study)
        unfinished = {
            moved.get(entry.assignment.item, entry.assignment.item)
            for one in read_rounds(study)
            if one.is_open and one.kind.labels_items
            for entry in read_ledger(study, one).entries
            if entry.state == "owed"
        }
    questions = [question.name for question in study.scheme.questions]
    open_ = settled["status"].isin([TIE, "majority"] if split_votes else [TIE])
    open_ |= short_of_votes(settled, study.scheme, study.settings.release.min_votes)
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
    study: Study, *, by: str, via: str = DEFAULT_CHANNEL, split_votes: bool = False
) -> Adjudication:
    """Send the disputes to a senior annotator, as a Label Studio project or a sheet.

    The rulings come back through `pull_round` or `import_files`. Items that an open
    adjudication round already holds are not sent again.
    """
    if not by.strip():
        raise InputError("The adjudicator has no name.", "Give one with --by.")
    channel = channel_named(via)
    (adjudicator,) = channel.checked_team([by])
    with rounds_lock(study):
        earlier = [one for one in read_rounds(study) if one.is_open and one.kind.gives_rulings]
        owed = {
            one.name: {
                s.assignment.item for s in read_ledger(study, one).entries if s.state == "owed"
            }
            for one in earlier
        }
        waiting = disputes(study, split_votes=split_votes)
        waiting = waiting[~waiting["item"].isin(set().union(*owed.values()))]
        shown, asked = _what_to_rule_on(study, waiting)
        if shown:
            order = sorted(shown)
            random.Random(study.settings.seed).shuffle(order)
            plans = [Plan(item, person_key(adjudicator), REVISIT) for item in order]
            name, settings = (
                free_name(study, None, "a"),
                {"votes_shown": shown, "to_rule_on": asked},
            )
            round_ = record_round(
                study, name, ADJUDICATION, channel, settings, [adjudicator], plans
            )
        elif unfinished := [one for one in earlier if owed[one.name]]:
            round_ = unfinished[-1]
        else:
            return Adjudication(None, 0, "", [])
        warnings = deliver(study, round_, channel_of(round_), rebuild=True)
    places = located_places(study, round_, channel_of(round_))
    items = len(shown) or len(owed[round_.name])
    return Adjudication(round_.name, items, ", ".join(places.values()), warnings)


def _what_to_rule_on(
    study: Study, waiting: pd.DataFrame
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Return, for each item, the words that the adjudicator sees and the questions put to them."""
    lines, asked = defaultdict(list), defaultdict(list)
    for item, question, votes in waiting[["item", "question", "votes"]].to_numpy():
        lines[item].append(f"Rule on {question}: {votes}")
        asked[item].append(question)
    settled = gold(study)
    conditions = {question.name: question.asked_when for question in study.scheme.questions}
    settled = settled[settled["item"].isin(lines) & settled["question"].isin(conditions)]
    for row in settled.itertuples():
        condition = conditions[row.question]
        if row.question in asked[row.item]:
            continue
        if pd.notna(row.label):
            lines[row.item].append(f"Settled, {row.question}: {row.label} ({row.status})")
        elif condition and not set(condition.questions).isdisjoint(asked[row.item]):
            lines[row.item].append(f"Also answer {row.question}, if your ruling calls for it.")
            asked[row.item].append(row.question)
    return {item: "\n".join(parts) for item, parts in lines.items()}, dict(asked)
