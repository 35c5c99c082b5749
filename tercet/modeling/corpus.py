"""What a method learns from: texts with their splits, and a matrix of labels for each task."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.errors import InputError
from tercet.core.kinds import encode_choices
from tercet.core.text import digest
from tercet.formats.labelled.columns import Task
from tercet.formats.release.layout import SPLITS

Marks = NDArray[np.int8]


class NothingToLearn(InputError):
    """A task has no training items, or only one class of them."""


@dataclass(frozen=True)
class Corpus:
    """The items of one data set, followed by those of its neighbours.

    Attributes:
        rows: ``id``, ``text``, ``split``, ``group``, ``category`` (for the breakdown of scores),
            ``source``, the loose ``key``, and ``data`` (0 for the target, then 1 and up for the
            neighbours). A plan adds ``also_tested``, for rows whose key is in the test split.
        gold: for each task, shape (rows, labels): 1 where the label holds and 0 where it does
            not. A row that has no label for the task is all -1.
        defaults: the tasks that a method of the paper takes when none is named.
        about: for each data set, its ``name``, ``path`` and ``checksum``, and any rows
            ``removed`` because they are scored on, or else the ``overlap_kept``. ``groups`` is a
            hash of groups that the checksum does not settle. A zero-shot set comes last, with
            its ``overlap`` and the rows ``removed`` for it.
        zero_shot: another data set, all of it test, on which the target's tasks are scored too.
    """

    rows: pd.DataFrame
    tasks: dict[str, Task]
    gold: dict[str, Marks]
    defaults: tuple[str, ...] = ()
    about: list[dict[str, str | int]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    zero_shot: "Corpus | None" = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def texts(self) -> list[str]:
        return list(self.rows["text"].tolist())

    @cached_property
    def fingerprint(self) -> list[object]:
        """All about the data that can change a result."""
        return [
            [about["checksum"] for about in self.about],
            [[task.name, task.labels] for task in self.tasks.values()],
            [digest(marks.tobytes().hex()) for marks in self.gold.values()],
            digest("".join(self.rows["id"].tolist())),
            self.rows.groupby(["data", "split"]).size().tolist(),
            *(about["groups"] for about in self.about if "groups" in about),
        ]

    @cached_property
    def characters(self) -> dict[str, int]:
        """The amount of text in each split."""
        lengths = self.rows["text"].str.len()
        return {split: int(lengths[self.within(split)].sum()) for split in SPLITS}

    def take(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Corpus":
        gold = {name: marks[rows] for name, marks in self.gold.items()}
        return replace(self, rows=self.rows.iloc[rows].reset_index(drop=True), gold=gold)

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

    def only(self, names: Sequence[str]) -> "Corpus":
        """Keep these tasks, and the rows that have a label for one of them."""
        kept = replace(
            self,
            tasks={name: self.tasks[name] for name in names},
            gold={name: self.gold[name] for name in names},
        )
        return kept.take(np.any([self.known(name) for name in names], axis=0))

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
        if (marks == marks[0]).all():
            label = to_labels(self.tasks[task], marks[:1])[0]
            return f"The {split} split has only one class for {task!r}: {label!r}."
        return None


def groups_hash(rows: pd.DataFrame) -> str:
    return digest("\n".join(rows["group"].tolist()))


def given_column(task: str) -> str:
    """Name the column of rows that holds a gold label which the model is shown."""
    return f"given:{task}"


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
