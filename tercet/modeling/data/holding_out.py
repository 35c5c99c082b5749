"""Keeps what a model is scored on out of what it learns from, within one data set."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.audit.leaks import families, in_later_split, whole_texts
from tercet.core.errors import counted
from tercet.formats.sources.published import split_by_group
from tercet.modeling.corpus import Corpus, NothingToLearn

_LEAST_TO_HOLD_OUT = 50
_VALIDATION_PARTS = 10


def with_their_groups(
    rows: pd.DataFrame, marked: NDArray[np.bool_], among: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Mark, of the rows `among`, those that are marked and the rest of their groups.

    A row that leaves takes its group, so that no minimal pair of a test sentence stays behind.
    """
    groups = rows["data"].astype(str) + ":" + rows["group"]
    return np.asarray(among & groups.isin(groups[among & marked]).to_numpy())


def without_overlap(corpus: Corpus, *, keep: bool = False) -> Corpus:
    """Leave each text and each group in the last split that has it, or with `keep` only count."""
    rows, about = corpus.rows, corpus.about[0]
    leaks = np.asarray(
        in_later_split(rows["key"], rows["split"]) | in_later_split(rows["group"], rows["split"])
    )
    if not leaks.any():
        return corpus
    leaving = {
        split: with_their_groups(rows, leaks, corpus.within(split))
        for split in ("train", "validation")
    }
    gone = leaving["train"] | leaving["validation"]
    what = " and ".join(
        counted(int(marks.sum()), f"{word} row")
        for word, marks in zip(("training", "validation"), leaving.values(), strict=True)
        if marks.any()
    )
    what += " whose text or group is scored on in a later split"
    if keep:
        note = f"{about['name']}: kept {what}, so its scores are too high."
        about = {**about, "overlap_kept": int(gone.sum())}
        return replace(corpus, about=[about], warnings=[*corpus.warnings, note])
    if leaving["train"].sum() == corpus.within("train").sum() > 0:
        raise NothingToLearn(
            "The text or the group of every training row is in the validation or test split too.",
            "Cross-validate with --folds 5, or train on them all the same with --keep-overlap.",
            path=str(about["path"]),
        )
    note = f"{about['name']}: removed {what}."
    about = {**about, "removed": int(gone.sum())}
    return replace(corpus.take(~gone), about=[about], warnings=[*corpus.warnings, note])


def with_families(corpus: Corpus, among: NDArray[np.bool_], parts: int) -> Corpus:
    """Join the groups of related texts, before these rows are cut into so many parts."""
    rows = corpus.rows[among]
    joined, chained = families(whole_texts(rows), rows["group"], parts)
    corpus = corpus.regrouped(joined)
    if not chained:
        return corpus
    note = (
        f"{corpus.about[0]['name']}: {counted(chained, 'text')} form chains of near duplicates, as "
        "templates give. The most similar are kept together, so what is held out here measures "
        "new sentences from the same templates. Where files have a column of templates, "
        "--group COL holds them out whole."
    )
    return replace(corpus, warnings=[*corpus.warnings, note])


def with_validation(corpus: Corpus) -> Corpus:
    """Hold out a tenth of train, by family, where the data has no validation split."""
    train = corpus.within("train")
    if corpus.within("validation").any() or train.sum() < _LEAST_TO_HOLD_OUT:
        return corpus
    corpus = with_families(corpus, train, _VALIDATION_PARTS)
    rows = corpus.rows.copy()
    rows.loc[train, "split"] = split_by_group(rows[train], validation=1 / _VALIDATION_PARTS, test=0)
    note = f"{corpus.about[0]['name']} has no validation split, so a tenth of train is held out."
    return replace(corpus, rows=rows, warnings=[*corpus.warnings, note])
