"""What a training method is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.errors import InputError
from tercet.core.text import digest
from tercet.formats.labelled.columns import Task
from tercet.formats.release.layout import file_checksum
from tercet.modeling.corpus import Marks, to_labels
from tercet.modeling.settings import Settings

_MODEL_SUFFIXES = (".json", ".safetensors", ".bin", ".model", ".txt")


@cache
def _checksum(path: Path, size: int, changed: int) -> str:
    """Weights are large, so a file is read again only when it has changed."""
    return file_checksum(path)


def folder_revision(folder: Path) -> str:
    """Hash the names and the contents of a model's files."""
    files = [p for p in sorted(folder.iterdir()) if p.suffix in _MODEL_SUFFIXES and p.is_file()]
    sums = [(p.name, _checksum(p, p.stat().st_size, p.stat().st_ctime_ns)) for p in files]
    return f"folder-{digest(repr(sums))}"


MethodSettings = TypeVar("MethodSettings", bound=Settings, covariant=True)


class Diverged(InputError):
    """Training failed under these settings. A search goes on to the next ones."""


@dataclass(frozen=True)
class Answer:
    """One task's predictions. Both arrays have the shape (items, labels).

    Attributes:
        spans: for a task of spans, each item's answer in its stored form.
    """

    probabilities: NDArray[np.float64]
    marks: Marks
    spans: list[str] | None = None

    def stored(self, task: Task) -> list[str]:
        return to_labels(task, self.marks) if self.spans is None else self.spans

    @classmethod
    def likeliest(cls, task: Task, probabilities: NDArray[np.float64]) -> "Answer":
        if task.behaviour.is_set:
            return cls(probabilities, (probabilities > 0.5).astype(np.int8))
        marks = np.eye(len(task.labels), dtype=np.int8)[probabilities.argmax(axis=1)]
        return cls(probabilities, marks)


class Predictor(Protocol):
    """A trained model. Its module's ``load(job, tasks)`` reads back what `save` wrote."""

    def predict(self, items: pd.DataFrame) -> Mapping[str, Answer]:
        """Answer every task for a frame with ``text``, any ``context`` and the `given_columns`."""

    def save(self, folder: Path) -> None:
        """Write the model into a folder, in formats that hold no code."""


@dataclass(frozen=True)
class Job(Generic[MethodSettings]):
    """One use of a method.

    Attributes:
        folder: the run's folder, for checkpoints and the saved model. None keeps nothing.
        cache: a folder for the output of frozen layers, which runs can share.
        revision: when a saved model is loaded, the `Fitted.revision` that it was trained from.
        warnings: collects what the user should know.
    """

    method: str
    settings: MethodSettings
    seed: int = 0
    folder: Path | None = None
    cache: Path | None = None
    trust_remote_code: bool = False
    revision: str | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def saved(self) -> Path:
        """The folder of the saved model."""
        if self.folder is None:
            raise ValueError("this job has no folder")
        return self.folder / "model"


@dataclass(frozen=True)
class Fitted:
    """What a method's ``fit(corpus, job)`` returns. The corpus never holds the test split.

    Attributes:
        chosen: what was chosen on validation, such as the epoch.
        curve: one row per epoch and task: ``epoch``, ``task``, ``loss`` and ``validation_f1``.
        revision: the exact version of the pretrained model.
        earlier_seconds: time spent before the run was resumed.
        episodes, wanted: what an agent did, as in `Run`.
        reserved: groups of validation that training may learn from, so no score may use them.
    """

    predictor: Predictor
    chosen: dict[str, Any]
    curve: list[dict[str, Any]] = field(default_factory=list)
    revision: str | None = None
    earlier_seconds: float = 0.0
    episodes: list[dict[str, Any]] = field(default_factory=list)
    wanted: pd.DataFrame | None = None
    reserved: frozenset[str] = frozenset()
