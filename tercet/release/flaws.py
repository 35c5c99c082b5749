"""What is wrong with a release and does not stop it: above all, what came with imported data."""

from collections.abc import Iterator, Sequence

import pandas as pd

from tercet.core.conditions import asked_rows
from tercet.core.errors import counted
from tercet.core.scheme import Scheme
from tercet.core.split_files import SPLITS
from tercet.core.text import loose_key
from tercet.release.gates import problem
from tercet.release.gold import CONFLICT, statuses
from tercet.release.manifest import Problem
from tercet.release.records import Records

Flaw = tuple[str, Sequence[str] | pd.Index, str]


def find_flaws(
    records: Records, rows: pd.DataFrame, leaks: pd.DataFrame, scheme: Scheme
) -> list[Problem]:
    """`rows` are the released items, with their text, split and gold."""
    found = [*_of_splits(records, rows, leaks), *_of_labels(records, rows, scheme)]
    return [
        problem(check, f"{counted(len(ids), 'item')} {words}", ids)
        for check, ids, words in found
        if len(ids)
    ]


def _of_splits(records: Records, rows: pd.DataFrame, leaks: pd.DataFrame) -> Iterator[Flaw]:
    given = records.placements[records.placements["imported"]]
    given = given[given["item"].isin(rows.index)]
    twice = given["item"].duplicated(keep=False)
    yield (
        "imported_in_two_splits",
        given["item"][twice].unique(),
        "came in two of the imported splits. Each is released once, in the evaluation split "
        "unless an earlier release placed it.",
    )
    once = given[~twice].set_index("item")["split"]
    yield (
        "imported_split_not_kept",
        once.index[once != rows["split"][once.index]],
        "came in another split than an earlier release gave them, and stay where they were.",
    )
    theirs = rows.loc[leaks.index[leaks["imported"]]]
    train = rows[(rows["split"] == "train") & rows["group"].isin(theirs["group"])]
    same = theirs["text"].map(loose_key).isin({loose_key(text) for text in train["text"]})
    yield (
        "split_leak",
        theirs.index[same],
        "in the imported validation and test splits repeat a text of train, but for case and "
        "punctuation. The splits are kept as published.",
    )
    yield (
        "group_leak",
        theirs.index[~same],
        "in the imported validation and test splits have a near duplicate, or an item of the "
        "same source group, in another split. The splits are kept as published.",
    )


def _of_labels(records: Records, rows: pd.DataFrame, scheme: Scheme) -> Iterator[Flaw]:
    known = records.known[records.known["item"].isin(rows.index)]
    if known.empty:
        return
    reached = statuses(rows, scheme)
    yield (
        "conflicting_labels",
        rows.index[(reached == CONFLICT).any(axis=1)],
        "came more than once, with labels that conflict. Those labels are released as missing.",
    )
    yield (
        "outside_scheme",
        known["item"][known["label"].isna()].unique(),
        "came with a label that is outside the scheme. It is not used.",
    )
    for question in scheme.questions:
        name, own = question.name, known[known["question"] == question.name]
        if question.asked_when is None or own.empty:
            continue
        yield (
            "answer_not_asked",
            rows.index[(reached[name] == "not_applicable") & rows.index.isin(own["item"])],
            f"came with an answer to {name} although the other answers rule it out. It is "
            "released as not applicable.",
        )
        parents = rows[list(question.asked_when.questions)]
        silent = rows.index.isin(known["item"]) & ~rows.index.isin(own["item"])
        yield (
            "answer_missing",
            rows.index[
                (reached[name] == "missing") & silent & asked_rows(scheme, question, parents)
            ],
            f"came with no answer to {name} although the other answers call for one.",
        )


def uneven_splits(
    rows: pd.DataFrame, shares: Sequence[float], templated: pd.Index, *, imported: bool
) -> list[Problem]:
    """Say where the splits could not be made as the settings ask."""
    found = []
    if len(chained := templated.intersection(rows.index)):
        message = (
            f"{counted(len(chained), 'item')} form a chain of near duplicates, too large for one "
            "split. They were split without regard to it, so scores may be too high."
        )
        found.append(problem("template", message, chained))
    held = rows["split"].value_counts(normalize=True).reindex(SPLITS, fill_value=0)
    off = any(
        abs(has - due) > 0.1 or (due and not has) for has, due in zip(held, shares, strict=True)
    )
    if off and not imported:
        largest = int(rows["group"].value_counts().max())
        message = (
            f"The splits are {'/'.join(f'{100 * x:.0f}' for x in held)}, not "
            f"{'/'.join(f'{100 * x:.0f}' for x in shares)}. Groups stay whole, and released items "
            f"keep their splits. The largest group has {counted(largest, 'item')}."
        )
        found.append(Problem(check="split_sizes", count=1, message=message))
    return found
