"""What a method learns from: texts with their splits, and a matrix of labels for each task."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import regex
from numpy.typing import NDArray

from tercet.core.errors import InputError
from tercet.core.items import read_fields
from tercet.core.kinds import encode_choices
from tercet.core.spans import read_marking
from tercet.core.text import digest, normalise, runs_on
from tercet.formats.labelled.columns import Task
from tercet.formats.release.layout import SPLITS

Marks = NDArray[np.int8]
Floats = NDArray[np.float64]
Input = str | tuple[str, str]  # a text, or its context and the text

_MARKED_LETTER = regex.compile(r"\pL\pM")
_STRAY_SHARE = 0.01


class NothingToLearn(InputError):
    """A task has no training items, or only one class of them."""


@dataclass(frozen=True)
class Votes:
    """The votes behind one task's shares.

    Attributes:
        given: ``item``, ``annotator``, ``label``, and ``first_pass``, which a tie-break is not.
        attributes: ``annotator``, ``attribute`` and ``value``, where the release has any.
    """

    given: pd.DataFrame
    attributes: pd.DataFrame | None
    checksum: str


@dataclass(frozen=True)
class Corpus:
    """The items of one data set, followed by those of its neighbours.

    Attributes:
        rows: ``id``, ``text``, ``split``, ``group``, ``category`` (for the breakdown of scores),
            ``source``, the loose ``key``, and ``data`` (0 for the target, then 1 and up for the
            neighbours). A plan adds ``also_tested``, for rows whose key is in the test split.
            ``context`` is there if any row has one, and a `spans_column` for each task of spans.
        gold: for each task, shape (rows, labels): 1 where the label holds and 0 where it does
            not. A row that has no label for the task is all -1. For spans, a label holds where
            any span has it.
        defaults: the tasks that a method of the paper takes when none is named.
        about: for each data set, its ``name``, ``path`` and ``checksum``, and any rows
            ``removed`` because they are scored on, or else the ``overlap_kept``. ``groups`` is a
            hash of groups that the checksum does not settle. A zero-shot set comes last, with
            its ``overlap`` and the rows ``removed`` for it.
        zero_shot: another data set, all of it test, on which the target's tasks are scored too.
        shares: for each task that has votes, shape (rows, labels): each label's share of them.
            A row with no vote is all NaN. A tied row has shares and no gold.
        votes: who gave them, where that is known.
    """

    rows: pd.DataFrame
    tasks: dict[str, Task]
    gold: dict[str, Marks]
    defaults: tuple[str, ...] = ()
    about: list[dict[str, str | int]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    zero_shot: "Corpus | None" = None
    shares: dict[str, Floats] = field(default_factory=dict)
    votes: dict[str, Votes] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def texts(self) -> list[str]:
        return list(self.rows["text"].tolist())

    @property
    def context_names(self) -> list[str]:
        """The fields of the rows' context, in the order of the rows that have the most."""
        orders = dict.fromkeys(tuple(read_fields(cell)) for cell in self.rows.get("context", ()))
        return list({name: 0 for order in sorted(orders, key=len, reverse=True) for name in order})

    def without_context(self) -> "Corpus":
        """Keep the rows as they are, with their ids and groups, and hide their context."""
        rows = self.rows.drop(columns="context", errors="ignore")
        other = self.zero_shot and self.zero_shot.without_context()
        return replace(self, rows=rows, zero_shot=other)

    @cached_property
    def fingerprint(self) -> list[object]:
        """All about the data that can change a result."""
        more = ["context", *map(spans_column, self.tasks)]
        return [
            [about["checksum"] for about in self.about],
            [[task.name, task.labels] for task in self.tasks.values()],
            [digest(marks.tobytes().hex()) for marks in self.gold.values()],
            digest("".join(self.rows["id"].tolist())),
            self.rows.groupby(["data", "split"]).size().tolist(),
            *(about["groups"] for about in self.about if "groups" in about),
            *(digest("\n".join(self.rows[name].fillna(""))) for name in more if name in self.rows),
            *([name, name in self.votes and self.votes[name].checksum] for name in self.shares),
        ]

    @cached_property
    def characters(self) -> dict[str, int]:
        """The amount of text in each split."""
        lengths = self.rows["text"].str.len()
        return {split: int(lengths[self.within(split)].sum()) for split in SPLITS}

    def take(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Corpus":
        gold = {name: marks[rows] for name, marks in self.gold.items()}
        shares = {name: held[rows] for name, held in self.shares.items()}
        kept = self.rows.iloc[rows].reset_index(drop=True)
        return replace(self, rows=kept, gold=gold, shares=shares)

    def regrouped(self, groups: "pd.Series[str]") -> "Corpus":
        """Give some rows of one data set other groups, which then count in its fingerprint."""
        if (groups == self.rows["group"][groups.index]).all():
            return self
        rows = self.rows.copy()
        rows.loc[groups.index, "group"] = groups
        return replace(self, rows=rows, about=[{**self.about[0], "groups": groups_hash(rows)}])

    def within(self, *splits: str) -> NDArray[np.bool_]:
        return np.asarray(self.rows["split"].isin(splits))

    def split(self, *splits: str) -> "Corpus":
        return self.take(self.within(*splits))

    def known(self, task: str) -> NDArray[np.bool_]:
        """Mark the rows that have a label for the task."""
        return self.gold[task][:, 0] >= 0

    def voted(self, task: str) -> NDArray[np.bool_]:
        """Mark the rows that have votes for the task."""
        if task not in self.shares:
            return np.zeros(len(self), dtype=bool)
        return ~np.isnan(self.shares[task][:, 0])

    def targets(self, task: str, labels: str) -> tuple[NDArray[np.bool_], Floats]:
        """Mark the rows to learn ``gold`` or ``soft`` labels from, and give every row's labels.

        A row with no votes has its gold as its soft label.
        """
        rows, targets = self.known(task), self.gold[task].astype(float)
        if labels == "soft" and (voted := self.voted(task)).any():
            rows, targets[voted] = rows | voted, self.shares[task][voted]
        return rows, targets

    def only(self, names: Sequence[str]) -> "Corpus":
        """Keep these tasks, and the rows that have a label or votes for one of them."""
        kept = replace(
            self,
            tasks={name: self.tasks[name] for name in names},
            gold={name: self.gold[name] for name in names},
            shares={name: self.shares[name] for name in names if name in self.shares},
            votes={name: self.votes[name] for name in names if name in self.votes},
        )
        return kept.take(np.any([self.known(name) | self.voted(name) for name in names], axis=0))

    def target_tasks(self) -> list[str]:
        """Name the tasks of the first data set, or all tasks if that set's are not among them."""
        first = (self.rows["data"] == 0).to_numpy()
        return [name for name in self.tasks if self.known(name)[first].any()] or list(self.tasks)

    def data_of(self, task: str) -> int:
        """Return the number of the data set that a task comes from."""
        return int(self.rows["data"].to_numpy()[self.known(task)].max(initial=0))

    def sample(
        self, split: str, most: int | None, seed: int, *, spared: Collection[int] = ()
    ) -> "Corpus":
        """Keep at most so many rows of one split in each data set but the `spared`, at random."""
        if most is None:
            return self
        keep = np.ones(len(self), dtype=bool)
        for number in set(self.rows["data"].unique()).difference(spared):
            rows = np.flatnonzero(self.within(split) & (self.rows["data"] == number).to_numpy())
            keep[np.random.default_rng(seed).permutation(rows)[most:]] = False
        return self.take(keep)

    def lone_class(self, task: str, split: str) -> str | None:
        """Say why a split cannot teach or test the task, or return None if it can."""
        marks = self.gold[task][self.within(split) & self.known(task)]
        if not len(marks):
            return f"The {split} split has no label for {task!r}."
        if self.tasks[task].behaviour.marks_text:
            return None if marks.any() else f"The {split} split has no marked word for {task!r}."
        if (marks == marks[0]).all():
            label = to_labels(self.tasks[task], marks[:1])[0]
            return f"The {split} split has only one class for {task!r}: {label!r}."
        return None


def groups_hash(rows: pd.DataFrame) -> str:
    return digest("\n".join(rows["group"].tolist()))


def given_column(task: str) -> str:
    """Name the column of rows that holds a gold label which the model is shown."""
    return f"given:{task}"


def needs_any_script(texts: Sequence[str]) -> bool:
    """Tell whether the words of these texts must be found by `words_of`.

    Runs of letters, digits and underscores are what published English scores rest on. They cut
    a word at a vowel sign, and take a line of Chinese for one word, but a stray text does no harm.
    """
    cut = sum(
        not one.isascii() and bool(runs_on(one) or _MARKED_LETTER.search(one)) for one in texts
    )
    return cut > _STRAY_SHARE * len(texts)


def spans_column(task: str) -> str:
    """Name the column of rows that holds the stored gold of a task of spans."""
    return f"spans:{task}"


def contexts_of(rows: pd.DataFrame) -> list[str]:
    """Return each row's context as a model reads it, with a line for each field."""
    return [
        "\n".join(f"{name}: {normalise(text)}" for name, text in read_fields(cell).items())
        for cell in rows.get("context", [""] * len(rows))
    ]


def inputs_of(rows: pd.DataFrame) -> list[Input]:
    """Return what a language model is given: a text pair where a row has a context."""
    pairs = zip(contexts_of(rows), rows["text"].tolist(), strict=True)
    return [(context, text) if context else text for context, text in pairs]


def word_marks(task: Task, answers: Iterable[str]) -> Marks:
    """Turn stored spans into a matrix with a row for each word of each text."""
    markings = list(map(read_marking, answers))
    marks = np.zeros((sum(one.word_count for one in markings), len(task.labels)), dtype=np.int8)
    first = 0
    for marking in markings:
        for span in marking.spans:
            start = first + span.first_word
            marks[start : start + len(span.words), task.labels.index(span.label)] = 1
        first += marking.word_count
    return marks


def scored_units(
    task: Task, rows: pd.DataFrame, *answers: "pd.Series[str]"
) -> tuple[pd.DataFrame, list[Marks]]:
    """Return what is scored, which is each row or each of its words, and these answers' marks."""
    if not task.behaviour.marks_text:
        return rows, [to_marks(task, one) for one in answers]
    words = [read_marking(answer).word_count for answer in answers[0]]
    return rows.iloc[np.arange(len(rows)).repeat(words)], [word_marks(task, one) for one in answers]


def to_marks(task: Task, labels: "pd.Series[str]") -> Marks:
    """Turn labels in the task's spelling into a matrix such as `Corpus.gold` holds."""
    codes, distinct = pd.factorize(labels)
    patterns = np.full((len(distinct) + 1, len(task.labels)), -1, dtype=np.int8)
    for position, label in enumerate(distinct):
        chosen = task.behaviour.chosen(label)
        patterns[position] = [name in chosen for name in task.labels]
    return np.asarray(patterns[codes])


def to_labels(task: Task, marks: Marks) -> list[str]:
    """Turn a matrix of known labels back into their names."""
    names = np.array(task.labels, dtype=object)
    if not task.behaviour.is_set:
        return list(names[marks.argmax(axis=1)])
    return [encode_choices(names[row == 1]) for row in marks]
