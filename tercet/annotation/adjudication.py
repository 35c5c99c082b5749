"""Adjudication: finding what is disputed, and recording a senior annotator's rulings."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from tercet.annotation.channels import DEFAULT_CHANNEL, channel_named, channel_of
from tercet.annotation.gold import gold, short_of_votes
from tercet.annotation.rounds.briefing import read_written
from tercet.annotation.rounds.delivery import deliver, located_places, rounds_lock
from tercet.annotation.rounds.ledger import read_ledger
from tercet.annotation.rounds.opening import free_name, record_round
from tercet.annotation.rounds.quoting import quotations_of, read_quoted, with_words
from tercet.core.conditions import TIE
from tercet.core.errors import InputError, listing
from tercet.core.items import write_fields
from tercet.core.scheme import Question, Scheme
from tercet.core.spans import Span, mark, read_marking
from tercet.core.submissions import REVISIT
from tercet.core.text import person_key
from tercet.core.wording import filled
from tercet.study.folder import Study
from tercet.study.records.items import read_texts, read_whole_items
from tercet.study.records.known_labels import read_known_labels
from tercet.study.records.lineage import current_item, votes_moved_to
from tercet.study.records.rounds import ADJUDICATION, Plan, read_rounds
from tercet.study.records.rulings import Ruling, add_rulings
from tercet.study.records.submissions import study_votes


def disputes(study: Study, *, split_votes: bool = False) -> pd.DataFrame:
    """Return what awaits a ruling, one row per item and question.

    These are the ties, and the answers that too few people gave. An item that an open round
    still owes a vote on is left out. Written answers are never disputed.

    Args:
        split_votes: also take majorities that were not unanimous.

    Returns:
        The columns ``item``, ``text``, ``question``, ``status`` (as in `gold`) and ``votes``:
        the counts in words, without names. If any of the items has one, also ``context``.
    """
    with study.store.reading():
        rows = _disputed(study, split_votes)
        by_id = read_whole_items(study, set(rows["item"]))
    items = [by_id[key] for key in rows["item"]]
    rows.insert(1, "text", [item.text for item in items])
    rows["votes"] = list(map(with_words, rows["votes"], rows["text"]))
    context = [write_fields(item.context) for item in items]
    return rows.assign(context=context) if any(context) else rows


def _disputed(study: Study, split_votes: bool) -> pd.DataFrame:
    """As `disputes`, with no word of any text."""
    with study.store.reading():
        settled = gold(study)
        votes, known = study_votes(study), read_known_labels(study, "imported", "weak")
        moved = votes_moved_to(study)
        unfinished = {
            moved.get(entry.assignment.item, entry.assignment.item)
            for one in read_rounds(study)
            if one.is_open and one.kind.labels_items
            for entry in read_ledger(study, one).entries
            if entry.state == "owed"
        }
    questions = [one.name for one in study.scheme.questions if not one.behaviour.is_written]
    open_ = settled["status"].isin([TIE, "majority"] if split_votes else [TIE])
    open_ |= short_of_votes(settled, study.scheme, study.settings.release.min_votes)
    rows = settled[open_ & settled["question"].isin(questions) & ~settled["item"].isin(unfinished)]
    said = (one[one["item"].isin(rows["item"])] for one in (votes, known.dropna(subset="label")))
    tallies, no_votes = _tallies(study.scheme, *said), study.scheme.wording.no_votes
    return pd.DataFrame(
        [
            (item, question, status, tallies.get((item, question), no_votes))
            for item, question, status in rows[["item", "question", "status"]].to_numpy()
        ],
        columns=["item", "question", "status", "votes"],
    )


def _described(scheme: Scheme, name: str, answer: str) -> str:
    target = scheme.find(name)
    if isinstance(target, Question) and target.behaviour.marks_text:
        return quotations_of(target, answer, scheme.wording)
    return answer


def _tallies(
    scheme: Scheme, votes: pd.DataFrame, known: pd.DataFrame
) -> dict[tuple[str, str], str]:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for item, question, label in votes[["item", "question", "label"]].to_numpy():
        counts[item, question][_described(scheme, question, label)] += 1
    given = defaultdict(list)
    for item, question, label, kind in known[["item", "question", "label", "kind"]].to_numpy():
        described = _described(scheme, question, label)
        given[item, question].append(f"{described} ({scheme.wording.name(kind)})")
    words = {
        key: [f"{label} ×{n}" for label, n in sorted(counts[key].items())] + sorted(given[key])
        for key in {*counts, *given}
    }
    return {key: ", ".join(parts) for key, parts in words.items()}


def read_ruling(study: Study, item: str, question: Question, answer: str) -> str:
    """Return the stored form of what an adjudicator typed about an item, which is given by id."""
    try:
        if question.behaviour.marks_text:
            return _read_marks(study.scheme, question, answer, read_texts(study, [item])[item])
        if question.behaviour.is_written:
            return read_written(question, answer)
    except ValueError as error:
        raise InputError(f"This is no answer to {question.name!r}.", str(error)) from None
    if (label := question.canonical(answer)) is None:
        raise InputError(
            f"{answer!r} is no answer to {question.name!r}.",
            f"Use one of {listing(question.labels, 20)}.",
        )
    return label


def _read_marks(scheme: Scheme, question: Question, answer: str, text: str) -> str:
    """Read quotations, or an answer as a vote holds it."""
    if (stored := question.canonical(answer)) is None:
        return read_quoted(question, answer, text, scheme.wording)
    marked, faults = mark(text, (Span(*one[:3]) for one in read_marking(stored).spans))
    for span, fault in faults:
        raise ValueError(f"The span from {span.start} to {span.end} is {fault}.")
    return marked


def add_ruling(
    study: Study, item: str, answers: Mapping[str, str | None], *, by: str, reason: str
) -> int:
    """Rule on one item, and return the number of rulings that are new.

    Args:
        item: its id or text.
        answers: a label for each question ruled on, and for spans the quoted words, as on a
            sheet. None takes an earlier ruling back.
    """
    if not by.strip() or not reason.strip():
        raise InputError("A ruling needs its author and a reason.", "Give --by and --reason.")
    key, rulings = current_item(study, item), []
    for name, answer in answers.items():
        question = study.scheme.question(name)
        label = None if answer is None else read_ruling(study, key, question, answer)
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
        waiting = _disputed(study, split_votes)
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
    scheme, wording = study.scheme, study.scheme.wording
    lines, asked = defaultdict(list), defaultdict(list)
    for item, question, votes in waiting[["item", "question", "votes"]].to_numpy():
        lines[item].append(filled(wording.rule_on, question=wording.name(question), votes=votes))
        asked[item].append(question)
    settled = gold(study)
    conditions = {q.name: q.asked_when for q in scheme.questions if not q.behaviour.is_written}
    settled = settled[settled["item"].isin(lines) & settled["question"].isin(conditions)]
    for row in settled.itertuples():
        condition, name = conditions[row.question], wording.name(row.question)
        if row.question in asked[row.item]:
            continue
        if pd.notna(row.label):
            label, status = _described(scheme, row.question, row.label), wording.name(row.status)
            line = filled(wording.settled, question=name, label=label, status=status)
            lines[row.item].append(line)
        elif condition and not set(condition.questions).isdisjoint(asked[row.item]):
            lines[row.item].append(filled(wording.also_answer, question=name))
            asked[row.item].append(row.question)
    return {item: "\n".join(parts) for item, parts in lines.items()}, dict(asked)
