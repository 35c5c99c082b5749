"""Checks of the labels: answers that break the scheme, blanks, details and balance."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from tercet.audit.findings import EXAMPLES, Finding, Subject
from tercet.audit.leaks import whole_texts
from tercet.audit.targets import targets
from tercet.core.conditions import apply_scheme, asked_rows
from tercet.core.personal import find_personal
from tercet.core.scheme import Question, Scheme
from tercet.formats.release.layout import SPLITS


def conflicts(keys: pd.Series, labels: pd.DataFrame, scheme: Scheme | None) -> pd.DataFrame:
    """Mark the rows whose item repeats with another label. `keys` are from `item_keys`.

    Returns:
        For every row, ``main``, and ``conditional`` where only the answers to conditional
        questions differ. A missing label conflicts with none, and nor does a written answer.
    """
    written = [q.name for q in scheme.questions if q.behaviour.is_written] if scheme else []
    labels = labels.drop(columns=written, errors="ignore")
    repeated = keys[keys.duplicated(keep=False)]
    differ = labels.loc[repeated.index].groupby(repeated).transform("nunique") > 1
    follow_ups = [q.name for q in scheme.questions if q.asked_when] if scheme else []
    main = differ.drop(columns=follow_ups, errors="ignore").any(axis=1)
    marks = pd.DataFrame({"main": main, "conditional": differ.any(axis=1) & ~main})
    return marks.reindex(keys.index, fill_value=False)


def against_condition(
    scheme: Scheme, question: Question, labels: pd.DataFrame, given: pd.Series
) -> tuple[pd.Series, pd.Series]:
    """Mark the answers that a row's other answers rule out, and the blanks where one is due.

    Args:
        labels: in the scheme's spelling, and missing for a blank or a label outside it.
        given: the rows that have anything written for the question.
    """
    parents = [q for q in scheme.questions if q.name in labels and _decides(q, question)]
    asked = asked_rows(scheme, question, labels)
    # Where an answer that it depends on is unknown, so is whether it had to be asked.
    unknown = [labels[q.name].isna() & asked_rows(scheme, q, labels) for q in parents]
    needless = given & ~asked & ~np.any(unknown, axis=0)
    return needless, ~given & asked & labels[[q.name for q in parents]].notna().any(axis=1)


def _decides(parent: Question, question: Question) -> bool:
    return question.asked_when is not None and parent.name in question.asked_when.questions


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
    if not subject.tasks:
        return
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


def long_labels(labels: pd.DataFrame) -> pd.DataFrame:
    """Give a row to each cell: ``item`` from the index, ``question`` and ``label``.

    `melt` would refuse a question that has one of those names.
    """
    return pd.DataFrame(
        {
            "item": np.tile(labels.index, labels.shape[1]),
            "question": np.repeat(labels.columns, len(labels)),
            "label": labels.to_numpy(dtype=object).ravel("F"),
        }
    )


def _mismatches(labels: pd.DataFrame, scheme: Scheme) -> dict[str, pd.Series]:
    long = long_labels(labels)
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
        for index, text in zip(subject.rows.index, whole_texts(subject.rows).tolist(), strict=True)
        if (details := find_personal(text))
    ]
    yield Finding(
        "personal_details",
        len(found),
        "rows with a personal detail, such as an e-mail address or a user name",
        [subject.example(index, kinds=kinds) for index, kinds in found[:EXAMPLES]],
    )


# A share is uneven if it is this far from that of the other splits, and not by chance.
_GAP, _CHANCE = 0.05, 0.001


def balance(subject: Subject) -> Iterator[Finding]:
    figures = []
    for name, labels in targets(subject):
        pairs = pd.DataFrame({"label": labels, "split": subject.rows["split"][labels.index]})
        table = pairs.value_counts().unstack(fill_value=0).sort_index()
        table = table[[split for split in SPLITS if split in table]]
        sizes = table.sum()
        figures += [
            {
                "question": name,
                "label": label,
                "rows": counts.to_dict(),
                "shares": (counts / sizes).to_dict(),
                "uneven": _uneven(counts, sizes),
            }
            for label, counts in table.iterrows()
        ]
    summary = "labels that a split lacks, or holds in a clearly different share"
    if any(len(one["rows"]) > 1 for one in figures):
        yield Finding("label_balance", sum(one["uneven"] for one in figures), summary, figures)


def _uneven(counts: pd.Series, sizes: pd.Series) -> bool:
    from scipy.stats import fisher_exact  # slow to import, and `tercet import` uses this module

    if len(counts) == 1:
        return False
    for held, size in zip(counts, sizes, strict=True):
        others, rest = counts.sum() - held, sizes.sum() - size
        apart = abs(held / size - others / rest) >= _GAP
        table = [[held, size - held], [others, rest - others]]
        if not held or (apart and fisher_exact(table).pvalue < _CHANCE):
            return True
    return False
