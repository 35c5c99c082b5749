"""Reads what a release says of its votes: each label's share, and who gave which."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tercet.core.conditions import TIE
from tercet.core.errors import InputError
from tercet.formats.labelled import Labelled
from tercet.formats.release.layout import MANIFEST, file_checksum, record_file
from tercet.formats.release.manifest import read_manifest
from tercet.formats.release.reading import read_record
from tercet.modeling.corpus import Corpus, Floats, Votes


def with_votes(corpus: Corpus, release: Labelled) -> Corpus:
    """Add the shares and the votes to a corpus that has every row of the release."""
    return replace(corpus, shares=_shares(release, corpus), votes=_votes(release.path))


def _shares(release: Labelled, corpus: Corpus) -> dict[str, Floats]:
    """Return `Corpus.shares`, from the release's soft labels.

    A tied item has votes and no gold, and counts. An item on which gold does not ask the
    question does not, even if one person answered it.
    """
    found = {}
    for name, task in release.tasks.items():
        if f"{name}_soft" not in release.others:
            continue
        due = corpus.known(name.lower()) | (release.others[f"{name}_status"] == TIE)
        codes, cells = pd.factorize(release.others[f"{name}_soft"].where(due, ""))
        none = [np.nan] * len(task.labels)
        shares = np.array([json.loads(cell) if cell else none for cell in cells])[codes]
        if not task.behaviour.is_set:  # they are stored rounded
            shares /= shares.sum(axis=1, keepdims=True)
        if not np.isnan(shares).all():
            found[name.lower()] = shares
    return found


def _votes(release: Path) -> dict[str, Votes]:
    """Return `Corpus.votes`. A folder that has only the splits has none."""
    checksums = {name: _checked(release, record_file(name)) for name in ("votes", "attributes")}
    if not checksums["votes"]:
        return {}
    votes = read_record(release, "votes")
    # The soft labels of format 1 are those of the latest votes.
    votes = votes[votes["first" if "first" in votes else "latest"] & ~votes["excluded"]]
    attributes = read_record(release, "attributes") if checksums["attributes"] else None
    kept = ["item", "annotator", "label", "first_pass"]
    return {
        str(question).lower(): Votes(rows[kept], attributes, "".join(checksums.values()))
        for question, rows in votes.groupby("question", observed=True)
    }


def _checked(release: Path, name: str) -> str:
    """Return a file's checksum, which must be the manifest's, or nothing if it is absent."""
    if not (release / name).is_file():
        return ""
    checksum = file_checksum(release / name)
    if (release / MANIFEST).is_file() and read_manifest(release).files.get(name) != checksum:
        raise InputError(
            f"{name} does not match the manifest of this release.",
            "Run `tercet verify` to see what changed, and restore the release from a copy.",
            path=release,
        )
    return checksum
