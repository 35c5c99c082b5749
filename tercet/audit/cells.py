"""Checks of single rows: answers that break the scheme, blanks and personal details."""

from collections.abc import Iterator, Mapping

import pandas as pd

from tercet.audit.findings import EXAMPLES, Finding, Subject
from tercet.audit.labels import against_condition
from tercet.core.conditions import apply_scheme
from tercet.core.personal import find_personal
from tercet.core.scheme import Scheme


def _marked(subject: Subject, check: str, marks: Mapping[str, pd.Series], summary: str) -> Finding:
    """Count the rows that are marked for any question."""
    frame = pd.DataFrame(
        {t: marks[t] for t in subject.tasks if t in marks}, subject.data.rows.index
    )
    found, raw = frame.index[frame.any(axis=1)], subject.data.raw
    examples = [
        subject.example(index, question=frame.loc[index].idxmax(), labels=raw.loc[index].to_dict())
        for index in found[:EXAMPLES]
    ]
    return Finding(check, len(found), summary, examples)


def breaches(subject: Subject) -> Iterator[Finding]:
    data, scheme = subject.data, subject.data.scheme
    given = {name: data.raw[name].str.strip() != "" for name in data.tasks}
    conditional = (
        [q for q in scheme.questions if q.asked_when and q.name in given] if scheme else []
    )
    blanks = {n: ~marks for n, marks in given.items() if n not in {q.name for q in conditional}}
    yield _marked(subject, "missing_label", blanks, "rows with a blank label")
    if scheme is None:
        return
    outside = {name: marks & data.labels[name].isna() for name, marks in given.items()}
    yield _marked(subject, "outside_scheme", outside, "rows with a label outside the scheme")
    needless, missing = {}, {}
    for question in conditional:
        name = question.name
        needless[name], missing[name] = against_condition(
            scheme, question, data.labels, given[name]
        )
    names = " or ".join(question.name for question in conditional)
    if conditional:
        summary = f"rows with an answer to {names} that the other answers rule out"
        yield _marked(subject, "answer_not_asked", needless, summary)
        summary = f"rows with no answer to {names}, which the other answers call for"
        yield _marked(subject, "answer_missing", missing, summary)
    if any(rule.name in given for rule in scheme.rules):
        summary = "rows whose derived label does not follow from their answers"
        yield _marked(subject, "rule_mismatch", _mismatches(data.labels, scheme), summary)


def _mismatches(labels: pd.DataFrame, scheme: Scheme) -> dict[str, pd.Series]:
    long = labels.rename_axis("item").reset_index().melt("item", None, "question", "label")
    derived = apply_scheme(long.dropna().assign(status="imported"), scheme)
    marks = {}
    for name in labels.columns.intersection([rule.name for rule in scheme.rules]):
        due = derived[derived["question"] == name].set_index("item")["label"].reindex(labels.index)
        marks[name] = labels[name].notna() & due.notna() & (due != labels[name])
    return marks


def texts(subject: Subject) -> Iterator[Finding]:
    empty = subject.data.rows.index.difference(subject.rows.index)
    yield Finding("empty_text", len(empty), "rows with no text", subject.examples(empty))
    found = [
        (index, sorted({one.kind for one in details}))
        for index, text in zip(subject.rows.index, subject.rows["text"].tolist(), strict=True)
        if (details := find_personal(text))
    ]
    yield Finding(
        "personal_details",
        len(found),
        "rows with a personal detail, such as an e-mail address or a user name",
        [subject.example(index, kinds=kinds) for index, kinds in found[:EXAMPLES]],
    )
