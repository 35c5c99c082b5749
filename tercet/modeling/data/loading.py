"""Reads a data set of any kind as a corpus."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tercet.audit.leaks import item_keys
from tercet.core.errors import InputError, counted, listing, suggestion
from tercet.core.files import StrPath
from tercet.core.scheme import Scheme
from tercet.core.spans import read_marking
from tercet.core.text import name_key, word_bounds
from tercet.formats.labelled import Labelled, read_labelled, row_groups
from tercet.formats.labelled.texts import NO_CONTEXT
from tercet.formats.release.layout import is_release
from tercet.formats.release.reading import check_data_checksum
from tercet.formats.sources.bias_sets import BIAS_READERS
from tercet.formats.sources.neighbour_sets import NEIGHBOUR_READERS
from tercet.formats.sources.published import Candidate
from tercet.formats.tables import reading_as
from tercet.modeling.corpus import Corpus, NothingToLearn, groups_hash, spans_column, to_marks
from tercet.modeling.data.classes import usable_labels
from tercet.modeling.data.votes import with_votes
from tercet.modeling.evaluation import LEAST_GROUPS


def load_corpus(
    data: StrPath,
    *,
    scheme: StrPath | Scheme | None = None,
    text: str | None = None,
    context: Sequence[str] = (),
    tasks: Sequence[str] = (),
    group: str | None = None,
    blanks: Sequence[str] = (),
    encoding: str | None = None,
) -> Corpus:
    """Read a published data set that Tercet knows, a release, or labelled files, as it is split."""
    labelled = read_data_set(
        data,
        scheme=scheme,
        text=text,
        context=context,
        tasks=tasks,
        group=group,
        blanks=blanks,
        encoding=encoding,
    )
    corpus = corpus_of(labelled, tasks)
    if labelled.is_release and labelled.scheme and scheme:
        corpus.about[0]["scheme"] = labelled.scheme.name
    elif labelled.is_release:  # its shares are in the order of its own scheme's labels
        corpus = with_votes(corpus, labelled)
    if group and not (labelled.is_release or labelled.published_as):
        corpus.about[0]["groups"] = groups_hash(corpus.rows)
    blank = (corpus.rows["text"].str.strip() == "").to_numpy()
    if blank.any() and labelled.is_release:
        raise InputError(
            f"The release holds no text for {counted(int(blank.sum()), 'item')} from Reddit.",
            "Run `tercet restore-text RELEASE DUMP... --out DIR`, and train on DIR.",
            path=labelled.path,
        )
    if blank.any():
        rows = counted(int(blank.sum()), "row")
        corpus.warnings.append(f"{corpus.about[0]['name']}: left out {rows} with no text.")
    corpus = replace(corpus, rows=corpus.rows.assign(key=item_keys(corpus.rows)))
    return corpus.take(~blank)


def read_data_set(
    data: StrPath,
    *,
    scheme: StrPath | Scheme | None,
    text: str | None,
    context: Sequence[str],
    tasks: Sequence[str],
    group: str | None,
    blanks: Sequence[str],
    encoding: str | None,
) -> Labelled:
    """Read the rows that `load_corpus` starts from, with the tasks that can be scored."""
    path = Path(data)
    plain = scheme or text or context or is_release(path) or not path.exists()
    with reading_as(encoding):
        labelled = (None if plain else _read_published(Candidate(path))) or read_labelled(
            path, scheme=scheme, text=text, context=context, tasks=tasks, group=group, blanks=blanks
        )
    if labelled.is_release and any(name.casefold() != NO_CONTEXT for name in context):
        raise InputError("A release has its own context.", "Leave out --context.", path=path)
    return _without_written(labelled, tasks)


def _read_published(candidate: Candidate) -> Labelled | None:
    readings = (read(candidate) for read in (*BIAS_READERS, *NEIGHBOUR_READERS))
    return next(filter(None, readings), None)


def _without_written(labelled: Labelled, named: Sequence[str]) -> Labelled:
    """Written answers have no gold to predict, so they are no task."""
    written = [name for name, task in labelled.tasks.items() if task.behaviour.is_written]
    asked = [name for name in written if name_key(name) in map(name_key, named)]
    if written and (asked or len(written) == len(labelled.tasks)):
        raise NothingToLearn(
            f"The answers to {listing(asked or written)} are written, so they cannot be scored.",
            "Train on a question with choices or spans.",
            path=labelled.path,
        )
    return replace(labelled, tasks={n: t for n, t in labelled.tasks.items() if n not in written})


def _spans(labelled: Labelled, labels: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the gold of each task of spans, which must have been marked on these very texts."""
    names = [name for name, task in labelled.tasks.items() if task.behaviour.marks_text]
    for name in names:
        for index, answer in labels[name].dropna().items():
            row = labelled.rows.loc[index]
            if row["text"] and read_marking(answer).word_count != len(word_bounds(row["text"])[0]):
                cause = f"The spans of {name!r} were marked on another text."
                raise InputError(cause, "Restore the text.", path=row["file"], row=int(row["row"]))
    return {spans_column(name.lower()): labels[name] for name in names}


def corpus_of(labelled: Labelled, named: Sequence[str]) -> Corpus:
    """Return a corpus with every row, in the same order."""
    if not labelled.tasks:
        raise InputError(
            " ".join(["No column looks like labels.", *labelled.passed_over]),
            f"Name one with --task. Beside the text there is {listing(labelled.others) or 'none'}.",
            path=labelled.path,
        )
    if labelled.is_release:
        check_data_checksum(labelled.path, labelled.checksum)
    if labelled.published_as:
        labels, warnings, defaults = labelled.labels, [*labelled.notes], [*labelled.tasks][:1]
    else:
        labels, warnings = usable_labels(labelled, named)
        questions = labelled.scheme.questions if labelled.scheme else ()
        conditional = {question.name for question in questions if question.asked_when}
        whole = [name for name, task in labelled.tasks.items() if not task.behaviour.marks_text]
        defaults = [name for name in whole if name not in conditional]
        warnings += labelled.passed_over
    rows = labelled.rows.filter(["id", "text", "context", "split"]).assign(
        group=row_groups(labelled.rows),
        category=labelled.rows["category"],
        source=labelled.rows.get("source", ""),
        data=0,
        **_spans(labelled, labels),
    )
    path = labelled.path.resolve()
    about: dict[str, str | int] = {"name": labelled.published_as or path.name, "path": str(path)}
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
        defaults=tuple(map(str.lower, defaults)),
        about=[about],
        warnings=warnings,
    )


def _are_plain_groups(column: str, rows: pd.DataFrame) -> bool:
    """Say whether every version reads these groups alike, so that a run's key need not say how."""
    groups, placed = rows["group"].nunique(), len(rows.drop_duplicates(["group", "split"]))
    return name_key(column) == "group" and LEAST_GROUPS <= groups == placed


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
