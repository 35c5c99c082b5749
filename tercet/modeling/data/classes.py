"""Decides which labels of a data set can be learnt and scored, and refuses the doubtful ones."""

from collections.abc import Collection

import pandas as pd

from tercet.core.conditions import asked_rows
from tercet.core.errors import InputError, counted, listing
from tercet.core.scheme import NOT_APPLICABLE
from tercet.core.text import label_key, name_key
from tercet.formats.labelled import Labelled

_NO_ANSWER = ("n/a", "#n/a", "na", "<na>", "nan", "null", "?", "-")


def usable_labels(labelled: Labelled, named: Collection[str]) -> tuple[pd.DataFrame, list[str]]:
    """Refuse labels outside the scheme, and drop answers to questions that were not to be asked.

    Args:
        named: the tasks that the user chose, if any.
    """
    labels, warnings = labelled.labels.copy(), []
    chosen = set(map(name_key, named or labelled.tasks))
    for name, task in labelled.tasks.items():
        unread = labelled.raw[name][labels[name].isna()]
        outside = [c for c in unread.unique() if label_key(c) not in ("", "none", NOT_APPLICABLE)]
        if outside:
            raise _error(
                labelled,
                unread.isin(outside),
                f"{name!r} has {listing(outside)}, outside its labels {listing(task.labels)}.",
                "Mend the label, or give a scheme that has it as a label or an alias. If it "
                f"means no answer, add --blank {outside[0]!r}.",
            )
        if name_key(name) in chosen and not (labelled.scheme and labelled.scheme.find(name)):
            warnings += _check_classes(labelled, name)
    for question in labelled.scheme.questions if labelled.scheme else ():
        if labelled.scheme and question.asked_when and question.name in labels:
            asked = asked_rows(labelled.scheme, question, labels)
            if stray := int((labels[question.name].notna() & ~asked).sum()):
                warnings.append(
                    f"{question.name!r} is answered in {counted(stray, 'row')} where the scheme "
                    "does not ask it. Those answers are neither learnt nor scored."
                )
            labels[question.name] = labels[question.name].where(asked)
    return labels, warnings


def _check_classes(labelled: Labelled, task: str) -> list[str]:
    """With no scheme any value is a class, and one typo takes a class's share of macro-F1."""
    labels, splits = labelled.labels[task].dropna(), labelled.rows["split"]
    counts, train = labels.value_counts(), splits[labels.index] == "train"
    rare = labels.isin(counts.index[(counts < 3) & (counts * 5 < counts.max())])
    doubts = {
        "which may mean no answer": labels.isin([c for c in counts.index if _is_no_answer(c)]),
        "which no training row has": ~labels.isin(labels[train]) & (labels[train].nunique() > 1),
        # Where the data is all train, Tercet itself picks the rows to score on.
        "only once or twice": rare & (~train | train.all()),
    }
    for why, marked in doubts.items():
        if marked.any():
            found = labels[marked].unique()
            others = " To learn other columns only, name them with --task."
            raise _error(
                labelled,
                marked,
                f"{task!r} has {listing(found)}, {why}. It would be scored as a class.",
                f"If it means no answer, add --blank {found[0]!r}. If it is a typo, mend it. If it "
                "is a class, list the labels in a scheme, and give that with --scheme or as "
                f"scheme.toml in the data's folder.{others * (len(labelled.tasks) > 1)}",
            )
    if not rare.any():
        return []
    return [
        f"{labelled.path.resolve().name}: {task!r} has {listing(labels[rare].unique())} only once "
        "or twice, in train alone. Mend those cells if they are typos."
    ]


def _is_no_answer(label: str) -> bool:
    return label_key(label) in _NO_ANSWER


def _error(labelled: Labelled, marked: pd.Series, cause: str, mend: str) -> InputError:
    first = labelled.rows.loc[marked.idxmax()]
    return InputError(cause, mend, path=str(first["file"]), row=int(first["row"]))
