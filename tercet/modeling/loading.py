"""Reads a data set of any kind as a corpus."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tercet.core.errors import InputError, counted, listing, suggestion
from tercet.core.files import StrPath
from tercet.core.scheme import Scheme
from tercet.core.text import loose_key, name_key
from tercet.formats.labelled import Labelled, is_release, read_labelled, row_groups
from tercet.modeling.classes import usable_labels
from tercet.modeling.corpus import Corpus, NothingToLearn, groups_hash, to_marks
from tercet.modeling.evaluation import LEAST_GROUPS
from tercet.modeling.published import read_published
from tercet.modeling.published.files import Candidate


def load_corpus(
    data: StrPath,
    *,
    scheme: StrPath | Scheme | None = None,
    text: str | None = None,
    tasks: Sequence[str] = (),
    group: str | None = None,
    blanks: Sequence[str] = (),
) -> Corpus:
    """Read a published data set that Tercet knows, a release, or labelled files, as it is split."""
    path = Path(data)
    plain = scheme or text or is_release(path) or not path.exists()
    corpus = None if plain else read_published(Candidate(path))
    if corpus is None:
        labelled = read_labelled(
            path, scheme=scheme, text=text, tasks=tasks, group=group, blanks=blanks
        )
        corpus = _corpus_of(labelled, tasks)
        if labelled.is_release and labelled.scheme and scheme:
            corpus.about[0]["scheme"] = labelled.scheme.name
        if group and not labelled.is_release:
            corpus.about[0]["groups"] = groups_hash(corpus.rows)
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
    return corpus.take(~blank)


def _corpus_of(labelled: Labelled, named: Sequence[str]) -> Corpus:
    if not labelled.tasks:
        raise InputError(
            "No column looks like labels.",
            f"Name one with --task. Beside the text there is {listing(labelled.others) or 'none'}.",
            path=labelled.path,
        )
    _check_release(labelled)
    labels, warnings = usable_labels(labelled, named)
    rows = labelled.rows[["id", "text", "split"]].assign(
        group=row_groups(labelled.rows),
        category=_categories(labelled),
        source=labelled.rows.get("source", ""),
        data=0,
    )
    questions = labelled.scheme.questions if labelled.scheme else ()
    conditional = {question.name for question in questions if question.asked_when}
    path = labelled.path.resolve()
    about: dict[str, str | int] = {"name": path.name, "path": str(path)}
    about["checksum"] = labelled.checksum
    if labelled.group_column and not labelled.is_release:
        about["group_column"] = labelled.group_column
        if not _are_plain_groups(labelled.group_column, rows):
            about["groups"] = groups_hash(rows)
    return Corpus(
        rows=rows,
        tasks={
            task.name.lower(): replace(task, name=task.name.lower())
            for task in labelled.tasks.values()
        },
        gold={name.lower(): to_marks(task, labels[name]) for name, task in labelled.tasks.items()},
        defaults=tuple(name.lower() for name in labelled.tasks if name not in conditional),
        about=[about],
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


def _are_plain_groups(column: str, rows: pd.DataFrame) -> bool:
    """Say whether every version reads these groups alike, so that a run's key need not say how."""
    groups, placed = rows["group"].nunique(), len(rows.drop_duplicates(["group", "split"]))
    return name_key(column) == "group" and LEAST_GROUPS <= groups == placed


def _categories(labelled: Labelled) -> "pd.Series[str] | str":
    """Break scores down by the category as written, or else by the one that the source gave."""
    for name in ("category", "sourcecategory"):
        for frame in (labelled.labels, labelled.others):
            for column in frame:
                cells = frame[column].fillna("").astype(str) if name_key(column) == name else None
                if cells is not None and (cells != "").any():
                    return cells.replace("", "(none)")
    return ""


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
