"""``manifest.json``: everything that a release says about itself. The card is made from it."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tercet.core.errors import InputError
from tercet.core.estimates import Estimate
from tercet.formats.release.layout import MANIFEST
from tercet.formats.release.protocol import Protocol, Record

# Format 2 takes soft labels from first answers, which its votes mark, and states its protocol.
# Format 3 adds context, details, spans and written answers. A release with none is still format 2.
FORMAT, PLAIN_FORMAT = 3, 2


class Source(Record):
    """Where some of the items came from, and on what terms."""

    name: str
    title: str
    items: int
    licences: list[str]
    licence_address: str = ""
    homepage: str = ""
    credit: str = ""
    citation: str = ""
    duties: list[str] = []
    share_alike: bool = False
    redistributable: bool = True


class RoundSummary(Record):
    name: str
    via: str
    guidelines: str
    annotators: int
    items: int
    votes: int


class Process(Record):
    """How the labels were made, in numbers. `guidelines` is the version in force."""

    guidelines: str
    annotators: int
    excluded: int
    votes: int
    rulings: int
    rounds: list[RoundSummary]


class LabelCounts(Record):
    """For one question or rule: items by split and label, and by how gold was reached."""

    splits: dict[str, dict[str, int]]
    reached: dict[str, int]


class Agreed(Record):
    """One question's agreement. `annotators` is None where the votes do not say who gave them."""

    items: int
    annotators: int | None
    votes: int
    coefficients: dict[str, Estimate]


class Problem(Record):
    """Something wrong with a release: a gate that it failed, or a flaw that came with the data.

    Attributes:
        items: the ids of the first few items concerned.
    """

    check: str
    count: int
    message: str
    items: list[str] = []


class TaskScore(Record):
    macro_f1: float
    ci: tuple[float, float]
    accuracy: float
    majority_f1: float
    items: int


class Baseline(Record):
    """One run's scores on the test split.

    Attributes:
        submitted: its predictions came from outside, and `method` is the name that they were given.
    """

    method: str
    model: str | None
    seed: int
    data_checksum: str
    scores: dict[str, TaskScore]
    unscored: dict[str, str]
    neighbours: list[str]
    settings: dict[str, Any]
    chosen: dict[str, Any]
    versions: dict[str, str]
    notes: list[str] = []
    context: list[str] = []
    submitted: bool = False

    @property
    def title(self) -> str:
        """The method, with what sets this run apart from others of it."""
        if self.submitted:
            return f"{self.method} (submitted)"
        layers = self.settings.get("train_layers")
        parts = [self.method, self.model, None if layers is None else f"{layers} layers trained"]
        parts += ["without context"] if self.settings.get("without_context") else []
        parts += [f"with {' and '.join(self.neighbours)}"] if self.neighbours else []
        return ", ".join(filter(None, parts))

    def title_among(self, runs: Iterable["Baseline"]) -> str:
        """Add the settings that tell it from namesakes. Only runs of other seeds share this."""
        if self.submitted:
            return self.title
        own, others = self._choices(), [run._choices() for run in runs if run.title == self.title]
        differing = [key for key in sorted(own) if any(one.get(key) != own[key] for one in others)]
        return ", ".join([self.title, *(f"{key}={own[key]}" for key in differing)])

    def _choices(self) -> dict[str, Any]:
        return {**self.settings, "tasks": "+".join(self.scores)}


class Contents(Record):
    """The part of a manifest that the study and the options decide.

    Attributes:
        curator: what the curator wrote for the card.
        splits: the number of items in each split that has any.
        left_out: the number of the study's items that are not released, by reason.
        withheld: the number of items that are released without their text.
        context, details: the number of items that have each field, withheld or not.
        protocol: how the data was made. Format 1 has none.
        cohorts: for each attribute of the annotators, the sizes of the cohorts that may be shown.
        models: the number of items that each model answered.
        agreement: first-pass agreement, over all of the study's votes.
        latest_agreement: the same after second looks and exclusions, where that differs.
        overrides: the gates that failed, and were overridden.
        flaws: what is wrong with imported labels and splits, or with the splits' sizes.
    """

    name: str
    version: str
    description: str
    notice: str
    licence: str
    languages: list[str]
    curator: dict[str, str]
    seed: int
    settings: dict[str, Any]
    splits: dict[str, int]
    imported_splits: int
    left_out: dict[str, int]
    withheld: int
    context: dict[str, int] = {}
    details: dict[str, int] = {}
    labels: dict[str, LabelCounts]
    sources: list[Source]
    process: Process
    protocol: Protocol | None = None
    cohorts: dict[str, dict[str, int]] = {}
    models: dict[str, int] = {}
    agreement: dict[str, Agreed]
    latest_agreement: dict[str, Agreed]
    overrides: list[Problem]
    flaws: list[Problem]

    @property
    def is_simulated(self) -> bool:
        """Under such a notice, nothing speaks of people."""
        return bool(re.search("simulated|model-label", self.notice, re.IGNORECASE))


class Manifest(Contents):
    """A release's manifest.

    Attributes:
        data_checksum: one SHA-256 for the splits' Parquet files. Scores are tied to it.
        previous: the version that ``changes`` counts from.
        files: the SHA-256 of every file but this one and ``SHA256SUMS``.
    """

    format: int
    created: str
    data_checksum: str
    baselines: list[Baseline]
    previous: str | None
    changes: dict[str, int]
    versions: dict[str, str]
    files: Mapping[str, str] = {}


def release_folder(path: Path) -> Path:
    if not (path / MANIFEST).is_file():
        raise InputError(
            f"This is not a release: it has no {MANIFEST}."
            if path.exists()
            else "There is no such release.",
            "Name a folder that `tercet release` wrote, such as releases/1.0.0.",
            path=path,
        )
    return path


def read_manifest(release: Path) -> Manifest:
    """Read a release's manifest, refusing one that is damaged or of a newer format."""
    path = release_folder(release) / MANIFEST
    try:
        document = json.loads(path.read_bytes())
        if document["format"] > FORMAT:
            raise InputError(
                f"The release has format {document['format']}, and this Tercet reads up to "
                f"format {FORMAT}.",
                "Upgrade Tercet to open it.",
                path=path,
            )
        return Manifest.model_validate(document)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(
            "The manifest is damaged.", "Restore the release from a copy.", path=path
        ) from error
