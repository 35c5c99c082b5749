"""Finds the gold labels that were given before one of their question's labels was on offer."""

import pandas as pd

from tercet.core.scheme import RETIRED, Question
from tercet.formats.release.kinds import GOLD_COLUMNS
from tercet.formats.release.protocol import AddedLabel
from tercet.release.contents.records import Records, counting
from tercet.release.contents.versions import earlier_versions
from tercet.study.folder import Study
from tercet.study.records.rounds import read_rounds, round_scheme
from tercet.study.records.rulings import ruling_times


def added_labels(
    study: Study, version: str, records: Records, rows: pd.DataFrame
) -> list[AddedLabel]:
    """A label was added if a round's scheme or an earlier release has its question without it."""
    rounds = [(one, round_scheme(study, one)) for one in read_rounds(study)]
    released = [one.labels for one in earlier_versions(study, version).values()]
    found = []
    for question in (q for q in study.scheme.questions if GOLD_COLUMNS[q.kind].numbers_labels):
        offered = {
            one.id: _spelled(question, list(then.labels))
            for one, scheme in rounds
            for then in scheme.questions
            if study.scheme.find(then.name) is question
        }
        lists = [
            _spelled(question, labels)
            for numbering in released
            for name, (_, labels) in numbering.items()
            if study.scheme.find(name) is question
        ]
        for label in (one for one in question.labels if not one.endswith(RETIRED)):
            if all(label in one for one in (*offered.values(), *lists)):
                continue
            later = [one for one, _ in rounds if label in offered.get(one.id, ())]
            names = [records.masker.name(one.name, "rounds' names") for one in later]
            since = min((one.opened_at.timestamp() * 1e6 for one in later), default=float("inf"))
            older = _older_gold(study, records, rows, question, label, names, since)
            column = GOLD_COLUMNS[question.kind]
            counts = older.map(column.counted).explode().value_counts().sort_index()
            found.append(
                AddedLabel(
                    question=question.name, label=label, items=len(older), older=counts.to_dict()
                )
            )
    return found


def _spelled(question: Question, labels: list[str]) -> set[str | None]:
    return set(map(question.spelled, labels))


def _older_gold(
    study: Study,
    records: Records,
    rows: pd.DataFrame,
    question: Question,
    label: str,
    later_rounds: list[str],
    since: float,
) -> pd.Series:
    """Return the gold that rests, wholly or in part, on answers from before `label` existed."""
    name, counted = question.name, GOLD_COLUMNS[question.kind].counted
    gold, status = rows[name].dropna(), rows[f"{name}_status"]
    votes = counting(records.votes)
    votes = votes[(votes["question"] == name) & ~votes["round"].isin(later_rounds)]
    known = records.known[records.known["question"] == name].dropna(subset="label")
    knowing = known["source"][[label in counted(one) for one in known["label"]]]
    ruled = ruling_times(study, question)
    is_older = pd.Series(rows.index.isin(votes["item"]), rows.index)
    is_older[status == "ruling"] = rows.index[status == "ruling"].map(ruled) < since
    came = status.isin(["imported", "weak"])
    is_older[came] = ~rows.index[came].isin(known["item"][known["source"].isin(knowing)])
    older = gold[is_older[gold.index]]
    return older[[label not in counted(one) for one in older]]
