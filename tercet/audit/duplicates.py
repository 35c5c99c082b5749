"""The findings on repeated texts, their labels, and leaks between splits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tercet.audit.cells import conflicts
from tercet.audit.findings import EXAMPLES, Example, Finding, Subject
from tercet.audit.leaks import (
    EVALUATION,
    context_keys,
    minimal_twins_in_train,
    near_twins_in_train,
    twins_in_train,
    twins_in_validation,
    whole_texts,
)


def leaks(subject: Subject) -> Iterator[Finding]:
    keys, splits = subject.rows["key"], subject.rows["split"]
    held = set(splits)
    if "train" in held and len(held) > 1:
        yield from _leaks_from_train(subject)
    else:
        subject.unchecked.append(
            "Leaks from train were not checked: that takes a train split and another."
        )
    if held.issuperset(EVALUATION):
        twice = twins_in_validation(keys, splits)
        summary = "test rows whose text is in validation"
        yield Finding("validation_leak", len(twice), summary, _with_twins(subject, twice))


def _leaks_from_train(subject: Subject) -> Iterator[Finding]:
    rows = subject.rows
    keys, splits = rows["key"], rows["split"]
    leaked = twins_in_train(keys, splits)
    yield _leak(
        subject, "split_leak", leaked, "whose text is in train, ignoring case and punctuation"
    )
    near = near_twins_in_train(keys, splits, subject.near).drop(leaked.index, errors="ignore")
    yield _leak(subject, "near_duplicate_leak", near, "with a near duplicate in train")
    paired = minimal_twins_in_train(whole_texts(rows), splits)
    paired = paired.drop([*leaked.index, *near.index], errors="ignore")
    yield _leak(subject, "minimal_pair_leak", paired, "that differ from one in train by one word")
    if "group" in rows:
        grouped = rows[rows["group"] != ""]
        twins = twins_in_train(grouped["group"], grouped["split"])
        yield _leak(subject, "group_leak", twins, "whose group is in train")
    if "context" in rows:
        contexts = context_keys(rows)
        twins = twins_in_train(contexts, splits[contexts.index])
        yield _leak(subject, "shared_context", twins, "whose context is in train")


def _with_twins(subject: Subject, twins: pd.Series) -> list[Example]:
    return [
        subject.example(index, others=[subject.example(int(twin))])
        for index, twin in twins.head(EXAMPLES).items()
    ]


def _leak(subject: Subject, check: str, twins: pd.Series, words: str) -> Finding:
    return Finding(
        check, len(twins), f"validation and test rows {words}", _with_twins(subject, twins)
    )


def repeats(subject: Subject) -> Iterator[Finding]:
    rows = subject.rows
    repeated = rows[rows["key"].duplicated(keep=False)]
    summary = "texts that repeat, ignoring case and punctuation"
    yield _sets(subject, "repeated_text", repeated["key"], summary)
    exact = repeated["id"][repeated["id"].duplicated(keep=False)]
    yield _sets(subject, "exact_duplicate", exact, "texts that repeat exactly")
    if subject.tasks:
        yield from _conflicts(subject)
    yield _near_duplicates(subject)


def _conflicts(subject: Subject) -> Iterator[Finding]:
    rows, scheme = subject.rows, subject.data.scheme
    differ = conflicts(rows["key"], subject.data.labels[subject.tasks], scheme)
    summary = "repeated texts whose labels conflict"
    yield _sets(subject, "conflicting_labels", rows["key"][differ["main"]], summary)
    questions = scheme.questions if scheme else ()
    if follow_ups := [q.name for q in questions if q.asked_when and q.name in subject.tasks]:
        summary = f"further repeated texts that conflict on {' or '.join(follow_ups)} alone"
        yield _sets(subject, "conditional_conflict", rows["key"][differ["conditional"]], summary)


def _near_duplicates(subject: Subject) -> Finding:
    rows = subject.rows
    keys = rows["key"].to_numpy()
    near = subject.near[keys[subject.near["first"]] != keys[subject.near["second"]]]
    closest = near.sort_values("similarity", ascending=False, kind="stable").head(EXAMPLES)
    return Finding(
        "near_duplicate",
        len(np.union1d(near["first"], near["second"])),
        "texts that are nearly the same as another",
        [
            subject.example(
                rows.index[one], similarity=similarity, others=[subject.example(rows.index[other])]
            )
            for one, other, similarity in closest.itertuples(index=False)
        ],
    )


def _sets(subject: Subject, check: str, keys: pd.Series, summary: str) -> Finding:
    distinct, labels, examples = keys.unique(), subject.data.labels[subject.tasks], []
    for key in distinct[:EXAMPLES]:
        first, *others = (
            subject.example(index, labels=labels.loc[index].dropna().to_dict())
            for index in keys.index[keys == key][:EXAMPLES]
        )
        examples.append({**first, "others": others})
    return Finding(check, len(distinct), summary, examples)
