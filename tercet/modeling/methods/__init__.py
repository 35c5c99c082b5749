"""The table of training methods. Each module has ``fit(corpus, job)`` and ``load(job, tasks)``."""

import importlib
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol, cast

from pydantic import ValidationError

from tercet.core.errors import InputError, MissingExtra, listing, suggestion
from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Corpus
from tercet.modeling.interface import Fitted, Job, Predictor
from tercet.modeling.settings import (
    FrozenSettings,
    LinearSettings,
    MtlSettings,
    PromptSettings,
    RlSettings,
    Settings,
    TuningSettings,
)


class Implementation(Protocol):
    def fit(self, corpus: Corpus, job: Job[Any]) -> Fitted: ...

    def load(self, job: Job[Any], tasks: Mapping[str, Task]) -> Predictor: ...


@dataclass(frozen=True)
class Method:
    """One line of the table.

    Attributes:
        per_task: each task is learnt alone, so an experiment chooses its settings alone.
        every_task: with no task named, it takes conditional questions too.
        marks_words: it can learn a task of spans.
        learns_votes: it can learn from soft labels.
        with_neighbours: its point is to learn from neighbours, so naming tasks drops none.
    """

    name: str
    title: str
    module: str
    settings: type[Settings]
    per_task: bool = False
    every_task: bool = False
    marks_words: bool = False
    learns_votes: bool = False
    with_neighbours: bool = False
    needs: tuple[str, ...] = ("torch", "transformers", "accelerate")

    @property
    def always_caches(self) -> bool:
        """Its features take little room, and most of its time."""
        return issubclass(self.settings, FrozenSettings)

    def implementation(self) -> Implementation:
        if not all(map(find_spec, self.needs)):
            raise MissingExtra.named("modeling", f"The method {self.name}")
        return cast(Implementation, importlib.import_module(f"{__name__}.{self.module}"))

    def load(self, job: Job[Any], tasks: Mapping[str, Task]) -> Predictor:
        try:
            return self.implementation().load(job, tasks)
        except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                "The saved model is damaged.", "Delete the folder and train again.", path=job.folder
            ) from error

    def check_settings(self, values: Mapping[str, object]) -> Settings:
        known = list(self.settings.model_fields)
        for name in values:
            if name not in known:
                raise InputError(
                    f"The method {self.name} has no setting {name!r}.",
                    f"{suggestion(name, known)}It has {listing(known, most=len(known))}.",
                )
        if values.get("labels") == "soft" and not self.learns_votes:
            able = [method.name for method in METHODS.values() if method.learns_votes]
            raise InputError(
                f"The method {self.name} cannot learn from soft labels.",
                f"Leave out --labels, or use one of {listing(able)}.",
            )
        if (model := values.get("model")) and Path(str(model)).is_dir():
            values = {**values, "model": str(Path(str(model)).resolve())}
        try:
            return self.settings.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            what = f"The setting {first['loc'][0]}" if first["loc"] else "This mix of settings"
            problem = first["msg"].removeprefix("Value error, ")
            raise InputError(f"{what} cannot be used: {problem}.", "Change it.") from None


METHODS = {
    method.name: method
    for method in (
        Method(
            "linear",
            "Linear",
            "linear",
            LinearSettings,
            per_task=True,
            every_task=True,
            marks_words=True,
            learns_votes=True,
            needs=(),
        ),
        Method("stl", "STL", "tuned", TuningSettings, per_task=True, learns_votes=True),
        Method(
            "shared-mtl",
            "Shared-MTL",
            "tuned",
            TuningSettings,
            with_neighbours=True,
            learns_votes=True,
        ),
        Method("full-mtl", "Full-MTL", "tuned", TuningSettings),
        Method("prompt", "Prompting", "prompt", PromptSettings, per_task=True),
        Method("frozen", "Baseline", "frozen", FrozenSettings, per_task=True),
        Method("mtl", "MTL", "frozen", MtlSettings, per_task=True, with_neighbours=True),
        Method("rl-mtl", "RL-MTL", "frozen", RlSettings, per_task=True, with_neighbours=True),
    )
}


def find_method(name: str) -> Method:
    if name.lower() not in METHODS:
        raise InputError(
            f"There is no method {name!r}.",
            f"{suggestion(name, METHODS)}The methods are {listing(METHODS)}.",
        )
    return METHODS[name.lower()]
