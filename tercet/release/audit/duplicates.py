"""Repeated texts, their labels, and leaks between splits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tercet.core.duplicates import minimal_pairs, without_sign_pairs
from tercet.release.audit.findings import EXAMPLES, FOLDS, Example, Finding, Subject

_EVALUATION = ("validation", "test")


def leaks(subject: Subject) -> Iterator[Finding]:
    rows = subject.rows
    train, evaluated = rows["split"] == "train", rows["split"].isin(_EVALUATION)
    leaked = _found_in(rows["key"], evaluated, train)
    yield _leak(
        subject, "split_leak", leaked, "whose text is in train, ignoring case and punctuation"
    )
    # Pairs name one row for each text, and that one need not be the one in train.
    first, second = (rows["key"].to_numpy()[subject.near[end]] for end in ("first", "second"))
    pairs = pd.Series(np.append(second, first), np.append(first, second), dtype=object)
    twins = _first_rows(rows["key"][train]).reindex(pairs).set_axis(pairs.index).dropna()
    near = rows["key"][evaluated].map(twins[~twins.index.duplicated()]).dropna()
    near = near.drop(leaked.index, errors="ignore")
    yield _leak(subject, "near_duplicate_leak", near, "with a near duplicate in train")
    paired = _minimal_pairs(rows["text"][train], rows["text"][evaluated])
    paired = paired.drop([*leaked.index, *near.index], errors="ignore")
    yield _leak(subject, "minimal_pair_leak", paired, "that differ from one in train by one word")
    largest = rows["group"][rows["group"] != ""].value_counts().max() if "group" in rows else 0
    if not subject.data.is_release and largest > max(10, len(rows) / FOLDS):
        subject.unchecked.append(
            f"Leaks by group were not checked: one value of the column group fills {largest:,} "
            "rows, so it seems to name whom a text is about, and not texts that belong together."
        )
    elif "group" in rows:
        grouped = _found_in(rows["group"], evaluated & (rows["group"] != ""), train)
        yield _leak(subject, "group_leak", grouped, "whose value in the column group is in train")
    twice = _found_in(rows["key"], rows["split"] == "test", rows["split"] == "validation")
    examples = _with_twins(subject, twice)
    yield Finding("validation_leak", len(twice), "test rows whose text is in validation", examples)


def _minimal_pairs(train: pd.Series, evaluated: pd.Series) -> pd.Series:
    """Map evaluated rows to a twin in train, which goes first so that it leads every pair."""
    texts = pd.concat([train, evaluated])
    pairs = without_sign_pairs(minimal_pairs(texts.tolist()), texts.tolist())
    across = (pairs["first"] < len(train)) & (pairs["second"] >= len(train))
    pairs = pairs[across].drop_duplicates("second").sort_values("second")
    return pd.Series(texts.index[pairs["first"]], texts.index[pairs["second"]])


def _first_rows(keys: pd.Series) -> pd.Series:
    first = keys.drop_duplicates()
    return pd.Series(first.index, first.to_numpy(dtype=object))


def _found_in(keys: pd.Series, these: pd.Series, those: pd.Series) -> pd.Series:
    """Map each of these rows to the first of those with its key."""
    return keys[these].map(_first_rows(keys[those])).dropna()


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
    labels = subject.data.labels.loc[repeated.index, subject.tasks].groupby(repeated["key"])
    conflicts, scheme = labels.transform("nunique") > 1, subject.data.scheme
    follow_ups = [q.name for q in scheme.questions if q.asked_when] if scheme else []
    main = conflicts.drop(columns=follow_ups, errors="ignore").any(axis=1)
    summary = "repeated texts whose labels conflict"
    yield _sets(subject, "conflicting_labels", repeated["key"][main], summary)
    if follow_ups := [name for name in follow_ups if name in conflicts]:
        summary = f"further repeated texts that conflict on {' or '.join(follow_ups)} alone"
        others = repeated["key"][conflicts.any(axis=1) & ~main]
        yield _sets(subject, "conditional_conflict", others, summary)
    keys = rows["key"].to_numpy()
    near = subject.near[keys[subject.near["first"]] != keys[subject.near["second"]]]
    closest = near.sort_values("similarity", ascending=False, kind="stable").head(EXAMPLES)
    yield Finding(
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
