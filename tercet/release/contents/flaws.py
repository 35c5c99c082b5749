"""What is wrong with a release and does not stop it: above all, what came with imported data."""

from collections.abc import Iterator, Sequence

import pandas as pd

from tercet.audit.cells import conflicts
from tercet.audit.leaks import grouped_by_signs_alone, twins_in_train
from tercet.core.conditions import asked_rows
from tercet.core.errors import counted
from tercet.core.scheme import Scheme
from tercet.core.text import loose_key
from tercet.formats.release.kinds import GOLD_COLUMNS
from tercet.formats.release.layout import SPLITS
from tercet.formats.release.manifest import Problem
from tercet.formats.release.tables import whole_items
from tercet.formats.tables.cells import guard
from tercet.release.contents.gates import problem
from tercet.release.contents.gold import CONFLICT, OWN, statuses, unanswered
from tercet.release.contents.records import Records

LEEWAY = 0.1  # how far a split may be from its share

Flaw = tuple[str, Sequence[str] | pd.Index, str]


def find_flaws(
    records: Records, rows: pd.DataFrame, leaks: pd.DataFrame, scheme: Scheme, *, layouts: bool
) -> list[Problem]:
    """`rows` are the released items, with their text, split and gold."""
    found = [*_of_splits(records, rows, leaks, scheme), *_of_labels(records, rows, scheme)]
    for question in scheme.questions:
        if rows[question.name].isna().all():
            words = f"Unanswered: no item has a label for {question.name}, which was due for {{}}."
            found.append(("unanswered", rows.index[unanswered(rows, scheme, question)], words))
    if layouts:
        guarded = [key for key, text in rows["text"].items() if guard(text) != text]
        words = (
            "In csv/, an apostrophe stands before the text of {}, which a spreadsheet would run "
            "as a formula. Parquet and JSON Lines have every text as it is."
        )
        found.append(("guarded_text", guarded, words))
    return [
        problem(check, words.format(counted(len(ids), "item")), ids)
        for check, ids, words in found
        if len(ids)
    ]


def _loose_keys(rows: pd.DataFrame, scheme: Scheme) -> pd.Series:
    keys = [item.key(loose_key) for item in whole_items(rows, scheme)]
    return pd.Series(keys, rows.index, dtype=object)


def _of_splits(
    records: Records, rows: pd.DataFrame, leaks: pd.DataFrame, scheme: Scheme
) -> Iterator[Flaw]:
    given = records.placements[records.placements["imported"]]
    given = given[given["item"].isin(rows.index)]
    twice = given["item"].duplicated(keep=False)
    yield (
        "imported_in_two_splits",
        given["item"][twice].unique(),
        "Leak: the imported data has {} in two splits. Such an item is released once, in the "
        "later split.",
    )
    once = given[~twice].set_index("item")["split"]
    yield (
        "imported_split_not_kept",
        once.index[once != rows["split"][once.index]],
        "The imported data would move {} out of the split of an earlier release. The earlier "
        "split stands.",
    )
    theirs = leaks.index[leaks["imported"]]
    kin = rows[rows["group"].isin(rows["group"][theirs])]
    same = theirs.isin(twins_in_train(_loose_keys(kin, scheme), kin["split"]).index)
    texts = pd.Series([one.whole_text for one in whole_items(kin, scheme)], kin.index, dtype=object)
    unlike = theirs.isin(grouped_by_signs_alone(texts, kin["group"], kin["split"]))
    yield (
        "split_leak",
        theirs[same],
        "Leak: the imported validation and test splits have {} whose text is in train too, but for "
        "case and punctuation. The splits are kept as published.",
    )
    yield (
        "group_leak",
        theirs[~same & ~unlike],
        "Leak: the imported validation and test splits have {} with a near duplicate, a minimal "
        "pair or a source's group in another split. The splits are kept as published.",
    )
    yield (
        "sign_pairs",
        theirs[unlike],
        "The imported validation and test splits have {} whose words are in another split with "
        "other emoji or signs. Such texts share a group, but they are not the same text.",
    )


def _of_labels(records: Records, rows: pd.DataFrame, scheme: Scheme) -> Iterator[Flaw]:
    # Texts with one loose key share a group, so no others need a key.
    kin = rows[rows["group"].duplicated(keep=False)]
    # Offsets differ with the punctuation, and written answers never conflict.
    labels = kin[[one.name for one in scheme.targets if GOLD_COLUMNS[one.kind].numbers_labels]]
    differ = conflicts(_loose_keys(kin, scheme), labels, scheme)
    yield (
        "conflicting_repeats",
        differ.index[differ.any(axis=1)],
        "Conflict: {} repeat one another but for case and punctuation, with different labels. "
        "Each keeps its own.",
    )
    known = records.known[records.known["item"].isin(rows.index)]
    if known.empty:
        return
    reached = statuses(rows, scheme)
    yield (
        "conflicting_labels",
        rows.index[(reached == CONFLICT).any(axis=1)],
        "Conflict: {} came more than once, with different labels. Such a label is released as "
        "missing.",
    )
    yield (
        "outside_scheme",
        known["item"][known["label"].isna()].unique(),
        "Outside the scheme: {} came with a label that the scheme lacks. It is not used.",
    )
    for question in scheme.questions:
        name, own = question.name, known[known["question"] == question.name]
        if question.asked_when is None or own.empty:
            continue
        parents = list(question.asked_when.questions)
        # Where this study changed the other answers, the source broke no rule.
        as_given = reached[name].mask(reached[parents].isin(OWN).any(axis=1))
        yield (
            "answer_not_asked",
            rows.index[(as_given == "not_applicable") & rows.index.isin(own["item"])],
            f"Against the scheme: {{}} came with an answer to {name} that the other answers "
            "rule out. It is released as not applicable.",
        )
        silent = rows.index.isin(known["item"]) & ~rows.index.isin(own["item"])
        yield (
            "answer_missing",
            rows.index[
                (as_given == "missing") & silent & asked_rows(scheme, question, rows[parents])
            ],
            f"Against the scheme: {{}} came with no answer to {name}, which the other answers "
            "call for.",
        )


def uneven_splits(
    rows: pd.DataFrame, shares: Sequence[float] | None, templated: pd.Index
) -> list[Problem]:
    """Say where the splits could not be made as the settings ask, if `shares` applied."""
    found = []
    if len(chained := templated.intersection(rows.index)):
        message = (
            f"Leak: {counted(len(chained), 'item')} form one chain of near duplicates that was "
            "too large for any split. They were split without regard to it, so scores may be too "
            "high."
        )
        found.append(problem("template", message, chained))
    if shares is None:
        return found
    held = rows["split"].value_counts(normalize=True).reindex(SPLITS, fill_value=0)
    off = any(
        abs(has - due) > LEEWAY or (due and not has) for has, due in zip(held, shares, strict=True)
    )
    if off:
        largest = int(rows["group"].value_counts().max())
        message = (
            f"The splits are {'/'.join(f'{100 * x:.0f}' for x in held)}, not "
            f"{'/'.join(f'{100 * x:.0f}' for x in shares)}. Groups stay whole, and released items "
            f"keep their splits. The largest group has {counted(largest, 'item')}."
        )
        found.append(Problem(check="split_sizes", count=1, message=message))
    return found
