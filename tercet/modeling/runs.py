"""The result of training, and its folder: ``run.json``, ``predictions.parquet`` and ``model/``."""

import json
import platform
from dataclasses import dataclass, field, fields
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ConfigDict, TypeAdapter

import tercet
from tercet.core.errors import InputError, listing
from tercet.core.files import StrPath, replacing, write_text
from tercet.formats.labelled.columns import Task
from tercet.formats.release.layout import RUN_PREDICTIONS
from tercet.modeling.evaluation import Score
from tercet.modeling.scores.calibration import Calibration

FORMAT = 1
RECORD = "run.json"
_FRAMES = {"predictions": RUN_PREDICTIONS, "answers": "answers.parquet", "wanted": "wanted.parquet"}
_PACKAGES = ("numpy", "pandas", "scikit-learn", "scipy")
_TORCH_PACKAGES = ("torch", "transformers", "accelerate", "peft", "bitsandbytes")


@dataclass(frozen=True)
class Run:
    """One trained model with its scores.

    Attributes:
        scores: for each task that could be scored, on the test split.
        validation: the same on the validation split, on which everything was chosen.
        unscored: for each other task, the reason.
        key: a hash of all that decides the result: data, method, tasks, settings and seed.
        data: the target, its neighbours and any zero-shot set, each with its ``name``, ``path``
            and ``checksum``. All but the target have the rows ``removed`` to prevent leaks.
        tasks: those that the model answers.
        zero_shot: the tasks of a zero-shot set, each under the name that it has in `scores`.
        context: the fields of the context that the model reads, and needs to predict.
        folds: their number, if the scores are pooled from a cross-validation.
        given: the tasks whose gold label the model is shown.
        sizes: for each task, the labelled items in each split.
        chosen: what was chosen on validation.
        curve: ``epoch``, ``task``, ``loss`` and ``validation_f1`` after each epoch.
        revision: the exact version of the pretrained model.
        predictions: one row per evaluated item and task: ``split``, ``task``, ``id``, ``text``,
            ``group``, ``category``, ``gold`` and ``predicted``, and any ``context``.
        answers: what the model said of every evaluated row, before `calibration`: ``part``,
            ``task``, ``row`` (its position in the plan's corpus), ``probabilities`` and
            ``predicted``. Ensembles and folds are scored from it.
        calibration: for each task, what was fitted to the answers on validation.
        episodes: for RL-MTL and its controls, each pass over a neighbour: ``task``, ``episode``,
            ``neighbour``, ``steps``, ``keep_rate``, ``reward`` and ``confirmation``.
        wanted: the neighbours' examples that the agent wants most and least: ``id``, ``text``,
            ``label``, ``task``, ``neighbour`` and ``keep_chance``.
        folder: where the run is saved, if it is.
    """

    __pydantic_config__ = ConfigDict(arbitrary_types_allowed=True)

    scores: dict[str, Score]
    validation: dict[str, Score]
    unscored: dict[str, str]
    method: str
    seed: int
    key: str
    data: list[dict[str, str | int]]
    tasks: dict[str, Task]
    sizes: dict[str, dict[str, int]]
    settings: dict[str, Any]
    chosen: dict[str, Any]
    curve: list[dict[str, Any]]
    revision: str | None
    versions: dict[str, str]
    seconds: float
    warnings: list[str]
    predictions: pd.DataFrame = field(repr=False, compare=False)
    given: dict[str, Task] = field(default_factory=dict)
    zero_shot: dict[str, Task] = field(default_factory=dict)
    context: list[str] = field(default_factory=list)
    folds: int | None = None
    episodes: list[dict[str, Any]] = field(default_factory=list, repr=False)
    wanted: pd.DataFrame | None = field(default=None, repr=False, compare=False)
    answers: pd.DataFrame | None = field(default=None, repr=False, compare=False)
    calibration: dict[str, Calibration] = field(default_factory=dict)
    folder: Path | None = None

    def task(self, name: str) -> Task:
        """Return a task of `scores`."""
        if name not in (known := self.tasks | self.zero_shot):
            raise InputError(f"The run has no task {name!r}.", f"It has {listing(known)}.")
        return known[name]

    @property
    def model(self) -> str | None:
        """The pretrained model's name, if the method uses one."""
        return self.settings.get("model")

    @property
    def data_checksum(self) -> str:
        """The target's checksum. For a release it is the manifest's ``data_checksum``."""
        return str(self.data[0]["checksum"])

    def to_dict(self) -> dict[str, Any]:
        """Return what ``run.json`` holds, which is all but the frames."""
        kept = {f.name for f in fields(self)} - {*_FRAMES, "folder"}
        plain = _ADAPTER.dump_python(self, mode="json", include=kept)
        for split in ("scores", "validation"):  # a score states only the measures that apply
            for name, score in plain[split].items():
                plain[split][name] = {key: one for key, one in score.items() if one is not None}
        return {"format": FORMAT, **plain, "data_checksum": self.data_checksum}

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each task, with its test scores, or with no test those on validation."""
        split, scores = ("test", self.scores) if self.scores else ("validation", self.validation)
        rows = [
            {
                "task": name,
                "split": split,
                "items": score.items,
                "macro_f1": score.macro_f1,
                "low": score.ci[0],
                "high": score.ci[1],
                "accuracy": score.accuracy,
                "majority_f1": score.majority_f1,
                "cross_entropy": score.cross_entropy,
                "manhattan": score.manhattan,
                "members_mean": score.members and score.members.mean,
                "members_sd": score.members and score.members.sd,
            }
            for name, score in scores.items()
        ]
        return pd.DataFrame(rows).dropna(axis=1, how="all")

    def _repr_html_(self) -> str:
        return str(self.to_frame().to_html(index=False, float_format="{:.3f}".format))


_ADAPTER = TypeAdapter(Run)


def versions(*, torch: bool) -> dict[str, str]:
    found = {"tercet": tercet.__version__, "python": platform.python_version()}
    for name in _PACKAGES + (_TORCH_PACKAGES if torch else ()):
        for package in metadata.distributions(name=name):
            found.setdefault(name, package.version)
    return found


def save_run(run: Run, folder: Path) -> None:
    """Write the record last: a folder that has one is finished."""
    for name, file in _FRAMES.items():
        if (frame := getattr(run, name)) is not None:
            with replacing(folder / file) as scratch:
                frame.to_parquet(scratch, index=False)
    write_text(folder / RECORD, json.dumps(run.to_dict(), indent=2, allow_nan=False) + "\n")


def load_run(folder: StrPath) -> Run:
    """Read a finished run's scores, settings and predictions. The model is not loaded."""
    folder = Path(folder)
    if not (folder / RECORD).is_file():
        raise InputError(
            "This is not the folder of a finished run.",
            f"Name the folder that `tercet train` printed. It holds {RECORD}.",
            path=folder,
        )
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["format"] > FORMAT:
            raise InputError(
                f"The run has format {record['format']}, and this Tercet reads up to {FORMAT}.",
                "Upgrade Tercet.",
                path=folder,
            )
        files = {name: folder / file for name, file in _FRAMES.items()}
        frames = {name: pd.read_parquet(file) for name, file in files.items() if file.exists()}
        return _ADAPTER.validate_python({**record, **frames, "folder": folder})
    except (ValueError, LookupError, TypeError, FileNotFoundError) as error:
        raise InputError(
            "The saved run is damaged.", "Delete the folder and train again.", path=folder
        ) from error
