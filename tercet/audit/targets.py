"""The labels of a data set as things to predict: one class a row."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from tercet.audit.findings import Subject
from tercet.core.kinds import decode_choices


class Target(NamedTuple):
    """`labels` has the rows with both a text and a label."""

    name: str
    labels: pd.Series


def targets(subject: Subject, *, rules: bool = True) -> Iterator[Target]:
    """Yield each task with two classes or more. Multiple choice gives a yes or no per label."""
    data = subject.data
    derived = (
        {r.name for r in data.scheme.rules if set(r.questions) & set(subject.tasks)}
        if data.scheme
        else set()
    )
    for name in subject.tasks:
        task, labels = data.tasks[name], data.labels[name][subject.rows.index].dropna()
        found = [Target(name, labels)]
        if task.kind == "multiple":
            chosen = {cell: decode_choices(cell) for cell in labels.unique()}
            found = [
                Target(
                    f"{name}: {one}",
                    labels.map({c: "yes" if one in held else "no" for c, held in chosen.items()}),
                )
                for one in task.labels
            ]
        if rules or name not in derived:
            yield from (target for target in found if target.labels.nunique() > 1)
