"""Checks on annotators: controls, qualification, speed and constant answers."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from tercet.annotation.rounds.ledger import Ledger, compared_questions, read_ledger
from tercet.core.scheme import Scheme
from tercet.core.submissions import ANSWERED, CONTROL, joint_codes
from tercet.core.text import spaced_words
from tercet.core.votes import without_leftovers
from tercet.study.folder import Study
from tercet.study.records.items import read_texts
from tercet.study.records.known_labels import read_controls
from tercet.study.records.rounds import Round, questions_asked, read_rounds

# Skimming runs at under 12 words a second, and a key press takes a moment more.
_FASTEST_WORDS_A_SECOND = 12
_FASTEST_KEY_PRESS = 0.5
_HASTY_SHARE = 0.3
_CONSTANT_SHARE = 0.95
_FEWEST_ANSWERS = 10
_FEWEST_CONTROLS = 5


def known_answers(study: Study, round_: Round) -> pd.DataFrame:
    """Return a row for each control, and a column for each question that the round asks."""
    known = read_controls(study).pivot(index="item", columns="question", values="label")
    known = without_leftovers(known, study.scheme)
    asked = [one.name for one in questions_asked(study, round_)]
    return known.reindex(columns=asked).dropna(how="all")


def is_right(scheme: Scheme, given: Mapping[str, object], known: Mapping[str, object]) -> bool:
    """Judge a submission on a control, by the control's row of `known_answers`."""
    return all(
        isinstance(answer := given.get(one.name), str) and one.behaviour.is_right(answer, label)
        for one in scheme.questions
        if isinstance(label := known.get(one.name), str)
    )


def passes(round_: Round, answered: int, share_right: float, size: int) -> bool:
    """Judge a test of so many controls. A skip is no wrong answer, but half must be answered."""
    return bool(2 * answered >= size and share_right >= round_.settings["pass_mark"] - 1e-9)


def control_scores(study: Study, ledger: Ledger) -> pd.DataFrame:
    """Return, by annotator, the ``controls`` answered and the share that was wholly ``right``.

    The test before an open call's batches is left out: those who fail it give no votes.
    """
    known = known_answers(study, ledger.round).drop(ledger.round.test_items, errors="ignore")
    records = ledger.standing.records
    rows = (records["status"] == ANSWERED) & records["item"].isin(known.index)
    expected = known.reindex(records["item"][rows].astype(object)).set_axis(records.index[rows])
    given = ledger.standing.answers[rows].reindex(columns=expected.columns).astype(object)
    pairs = zip(given.to_dict("records"), expected.to_dict("records"), strict=True)
    right = pd.Series([is_right(study.scheme, *pair) for pair in pairs], given.index, dtype=bool)
    by_annotator = right.groupby(records["annotator"][rows].astype(object))
    return pd.DataFrame({"controls": by_annotator.size(), "right": by_annotator.mean()})


def verdicts(study: Study, ledger: Ledger) -> dict[str, bool]:
    """Say who passed a qualification round. Those who have not finished have no verdict."""
    test = {entry.assignment.item for entry in ledger.entries} - ledger.retired
    scored = test.intersection(known_answers(study, ledger.round).index)
    scores = control_scores(study, ledger)
    done = ledger.standing.records["annotator"].astype(object).value_counts()
    return {
        name: name in scores.index
        and passes(ledger.round, scores["controls"][name], scores["right"][name], len(scored))
        for name, handed_in in done.items()
        if scored and (handed_in >= len(test) or not ledger.round.is_open)
    }


def qualifications(study: Study) -> dict[str, bool] | None:
    """Return each person's latest verdict, or None if the study holds no qualification round."""
    held = [one for one in read_rounds(study) if one.kind.tests_people]
    found = [verdicts(study, read_ledger(study, one)) for one in held]
    return {name: bool(ok) for one in found for name, ok in one.items()} if held else None


class Flag(NamedTuple):
    """A sign of careless work. `sign` is a sentence without its subject."""

    annotator: str
    sign: str


def flags(study: Study, ledger: Ledger) -> list[Flag]:
    """Return each sign of careless work. A flag changes no vote."""
    if ledger.round.kind.gives_rulings:
        return []
    work = ledger.standing.take(ledger.standing.records["status"] == ANSWERED)
    is_timed = work.records["seconds"].notna()
    texts = read_texts(study, work.records["item"][is_timed].unique())
    words = pd.Series({item: len(spaced_words(text)) for item, text in texts.items()}, dtype=float)
    length = words.reindex(work.records["item"].astype(object), fill_value=0).to_numpy()
    # Varied wording must not hide the same clicks. It counts only where nothing else was asked.
    clicked = work.answers[compared_questions(study.scheme)].dropna(axis=1, how="all")
    said = work.answers if clicked.empty else clicked
    records = work.records[["item", "annotator", "reason", "seconds"]].assign(
        floor=_FASTEST_KEY_PRESS + length / _FASTEST_WORDS_A_SECOND,
        pattern=joint_codes(said, *said),
    )
    found = []
    for name, own in records.groupby("annotator", observed=True):
        timed = own.dropna(subset="seconds")
        hasty = (timed["seconds"] < timed["floor"]).mean()
        if len(timed) >= _FEWEST_ANSWERS and hasty >= _HASTY_SHARE:
            sign = f"gave {hasty:.0%} of their answers faster than the text can be read."
            found.append(Flag(name, sign))
        own = own[own["reason"] != CONTROL]
        if len(own) >= 2 * _FEWEST_ANSWERS:
            usual = own["pattern"].mode()[0]
            share = (own["pattern"] == usual).mean()
            if share < _CONSTANT_SHARE:
                continue
            others = records[records["item"].isin(own["item"]) & (records["annotator"] != name)]
            their_share = (others["pattern"] == usual).mean() if len(others) else 0
            if their_share < share - 0.15:
                found.append(Flag(name, f"gave the same answers to {share:.0%} of their items."))
    if ledger.round.kind.labels_items:
        for name, controls, right in control_scores(study, ledger).itertuples():
            if controls >= _FEWEST_CONTROLS and right < ledger.round.settings["pass_mark"] - 1e-9:
                found.append(Flag(name, f"got {right:.0%} of {controls} controls right."))
    return found
