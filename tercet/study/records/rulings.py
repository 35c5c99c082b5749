"""The records of adjudicators' decisions."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from tercet.core.scheme import Question
from tercet.study.folder import Study
from tercet.study.records.annotators import names_by_key, register_people
from tercet.study.records.lineage import (
    current_label,
    current_target,
    span_mover,
    with_current_items,
)
from tercet.study.records.quotations import answer_blanker, withdrawn_texts
from tercet.study.store import now


class Ruling(NamedTuple):
    item: str
    question: str
    label: str | None  # None takes an earlier ruling back
    adjudicator: str
    reason: str


def add_rulings(study: Study, rulings: Iterable[Ruling]) -> int:
    """Append the rulings that differ from those in force, and return their number."""
    with study.store.writing() as db:
        in_force = {
            row[:2]: (row[2], row[4]) for row in read_rulings(study).itertuples(index=False)
        }
        added, withdrawn, blanked = 0, withdrawn_texts(study), answer_blanker(study)
        for item, question, answer, adjudicator, given in rulings:
            label, reason = answer and blanked(question, answer), withdrawn.blank(given)
            if in_force.get((item, question), (None, reason)) != (label, reason):
                key = register_people(study, [adjudicator])[adjudicator]
                db.execute(
                    "INSERT INTO rulings VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                    (item, question, label, key, reason, now()),
                )
                in_force[item, question] = (label, reason)
                added += 1
    return added


def read_rulings(study: Study) -> pd.DataFrame:
    """Return the rulings in force, with the columns of `Ruling`."""
    with study.store.reading():
        rows = study.store.frame(f"SELECT {', '.join(Ruling._fields)} FROM rulings ORDER BY id")
        if move := span_mover(study):
            cells = rows[["item", "question", "label"]].itertuples(index=False)
            carried = [label and move(item, question, label) for item, question, label in cells]
            rows["label"] = pd.Series(carried, dtype=object)
        rows, names = with_current_items(study, rows), names_by_key(study)
    latest: dict[tuple[str, str], Ruling] = {}
    for item, question, label, adjudicator, reason in rows.itertuples(index=False):
        target = current_target(study, question)
        spelled = None if label is None else current_label(study, target, label)
        latest[item, target.name] = Ruling(item, target.name, spelled, names[adjudicator], reason)
    kept = [ruling for _, ruling in sorted(latest.items()) if ruling.label is not None]
    return pd.DataFrame(kept, columns=list(Ruling._fields), dtype=object)


def ruling_times(study: Study, question: Question) -> dict[str, int]:
    """Return when each item last had a ruling on a question."""
    rows = study.store.frame("SELECT item, question, recorded_at FROM rulings ORDER BY id")
    names = [name for name in rows["question"].unique() if study.scheme.find(name) is question]
    rows = with_current_items(study, rows[rows["question"].isin(names)])
    return dict(zip(rows["item"], rows["recorded_at"], strict=True))
