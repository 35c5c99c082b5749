"""Reads a data set of any kind as a corpus."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tercet.core.conditions import asked_rows
from tercet.core.errors import InputError, counted, listing, suggestion
from tercet.core.files import StrPath
from tercet.core.labelled import Labelled, is_release, read_labelled
from tercet.core.scheme import NOT_APPLICABLE, Scheme
from tercet.core.text import label_key, loose_key, name_key
from tercet.modeling.corpus import Corpus, NothingToLearn, to_marks
from tercet.modeling.evaluation import LEAST_GROUPS
from tercet.modeling.published import read_published
from tercet.modeling.published.files import Candidate
from tercet.modeling.published.splitting import split_by_group

_LEAST_TO_HOLD_OUT = 50


def load_corpus(
    data: StrPath,
    *,
    scheme: StrPath | Scheme | None = None,
    text: str | None = None,
    tasks: Sequence[str] = (),
    hold_out: bool = True,
) -> Corpus:
    """Read a published data set that Tercet knows, a release, or labelled files.

    With `hold_out`, data that has no validation split is given one.
    """
    path = Path(data)
    plain = scheme or text or is_release(path) or not path.exists()
    corpus = None if plain else read_published(Candidate(path))
    if corpus is None:
        corpus = _corpus_of(read_labelled(path, scheme=scheme, text=text, tasks=tasks))
    blank = (corpus.rows["text"].str.strip() == "").to_numpy()
    if blank.any() and is_release(path):
        raise InputError(
            f"The release holds no text for {counted(int(blank.sum()), 'item')} from Reddit.",
            "Run `tercet restore-text RELEASE DUMP... --out DIR`, and train on DIR.",
            path=path,
        )
    if blank.any():
        rows = counted(int(blank.sum()), "row")
        corpus.warnings.append(f"{corpus.about[0]['name']}: left out {rows} with no text.")
    corpus = replace(corpus, rows=corpus.rows.assign(key=corpus.rows["text"].map(loose_key)))
    return with_validation(corpus.take(~blank)) if hold_out else corpus.take(~blank)


def _corpus_of(labelled: Labelled) -> Corpus:
    if not labelled.tasks:
        raise InputError(
            "No column looks like labels.",
            f"Name one with --task. Beside the text there is {listing(labelled.others) or 'none'}.",
            path=labelled.path,
        )
    _check_release(labelled)
    labels, warnings = _usable_labels(labelled)
    rows = labelled.rows[["id", "text", "split"]].assign(
        group=_groups(labelled, warnings),
        category=_categories(labelled),
        source=labelled.rows.get("source", ""),
        data=0,
    )
    questions = labelled.scheme.questions if labelled.scheme else ()
    conditional = {question.name for question in questions if question.asked_when}
    path = labelled.path.resolve()
    return Corpus(
        rows=rows,
        tasks={
            task.name.lower(): replace(task, name=task.name.lower())
            for task in labelled.tasks.values()
        },
        gold={name.lower(): to_marks(task, labels[name]) for name, task in labelled.tasks.items()},
        defaults=tuple(name.lower() for name in labelled.tasks if name not in conditional),
        about=[{"name": path.name, "path": str(path), "checksum": labelled.checksum}],
        warnings=warnings,
    )


def _check_release(labelled: Labelled) -> None:
    """A run must not record the checksum of a release for data that is no longer the same."""
    manifest = labelled.path / "manifest.json"
    if not labelled.is_release or not manifest.is_file():
        return
    try:
        intact = json.loads(manifest.read_bytes())["data_checksum"] == labelled.checksum
    except (ValueError, LookupError, TypeError):
        intact = False
    if not intact:
        raise InputError(
            "The data of this release does not match its manifest.",
            "Run `tercet verify` to see what changed, and restore the release from a copy.",
            path=labelled.path,
        )


def _usable_labels(labelled: Labelled) -> tuple[pd.DataFrame, list[str]]:
    """Refuse labels outside the scheme, and drop answers to questions that were not to be asked."""
    labels, warnings = labelled.labels.copy(), []
    for name, task in labelled.tasks.items():
        unread = labelled.raw[name][labels[name].isna()]
        outside = [c for c in unread.unique() if label_key(c) not in ("", "none", NOT_APPLICABLE)]
        if outside:
            first = labelled.rows.loc[unread.isin(outside).idxmax()]
            raise InputError(
                f"{name!r} has {listing(outside)}, outside its labels {listing(task.labels)}.",
                "Mend the label, or give a scheme that has it as a label or an alias.",
                path=str(first["file"]),
                row=int(first["row"]),
            )
        if not (labelled.scheme and labelled.scheme.find(name)):
            warnings += _stray_labels(labelled, name)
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


def _stray_labels(labelled: Labelled, task: str) -> list[str]:
    """With no scheme a slip such as ``n/a`` becomes a class, and drags macro-F1 down."""
    labels = labelled.labels[task]
    counts = labels.value_counts()
    rare = counts.index[(counts < 3) & (counts * 5 < counts.max())]
    if rare.empty:
        return []
    first = labelled.rows.loc[labels.isin(rare).idxmax()]
    return [
        f"{first['file']}, line {first['row']}: {task!r} has {listing(rare)} only once or twice, "
        "and each counts as a class. Mend or empty those cells if they are slips."
    ]


def _groups(labelled: Labelled, warnings: list[str]) -> "pd.Series[str]":
    """Outside a release, a column called group often names the people whom a text is about."""
    rows = labelled.rows
    if "group" not in rows:
        return rows["id"]
    groups = rows["group"].where(rows["group"] != "", rows["id"])
    if labelled.is_release:
        return groups
    spanning = rows["split"].groupby(groups).transform("nunique") > 1
    if spanning.mean() <= 0.5 and groups.nunique() >= LEAST_GROUPS:
        return groups
    warnings.append(
        "The column 'group' is ignored. Its values are few or span the splits, so it does not "
        "mark items that must share a split."
    )
    return rows["id"]


def _categories(labelled: Labelled) -> "pd.Series[str] | str":
    """Break scores down by the category as written, or else by the one that the source gave."""
    for name in ("category", "sourcecategory"):
        for frame in (labelled.labels, labelled.others):
            for column in frame:
                cells = frame[column].fillna("").astype(str) if name_key(column) == name else None
                if cells is not None and (cells != "").any():
                    return cells.replace("", "(none)")
    return ""


def with_validation(corpus: Corpus) -> Corpus:
    """Hold out a tenth of the training groups where the data has no validation split."""
    train = corpus.within("train")
    if corpus.within("validation").any() or train.sum() < _LEAST_TO_HOLD_OUT:
        return corpus
    rows = corpus.rows.copy()
    rows.loc[train, "split"] = split_by_group(rows[train], validation=0.1, test=0)
    note = f"{corpus.about[0]['name']} has no validation split, so a tenth of train is held out."
    return replace(corpus, rows=rows, warnings=[*corpus.warnings, note])


def choose_tasks(corpus: Corpus, names: Sequence[str]) -> list[str]:
    """Match the names that a user typed to tasks that can be learnt."""
    by_key = {name_key(name): name for name in corpus.tasks}
    for name in names:
        if name_key(name) not in by_key:
            raise InputError(
                f"There is no task {name!r}.",
                f"{suggestion(name, corpus.tasks)}The tasks are {listing(corpus.tasks)}.",
            )
        if reason := corpus.lone_class(by_key[name_key(name)], "train"):
            raise NothingToLearn(reason, "A model needs examples of two classes or more.")
    return list(dict.fromkeys(by_key[name_key(name)] for name in names))
