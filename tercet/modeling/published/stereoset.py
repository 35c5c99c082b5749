"""StereoSet (Nadeem et al. 2021) as a binary task, which Tomar et al. use and do not define."""

from pathlib import Path

import numpy as np

from tercet.core.label_columns import Task
from tercet.core.sources.parsed import ANTI_STEREOTYPE, NEUTRAL, STEREOTYPE
from tercet.core.sources.stereoset import read_stereoset
from tercet.core.text import letters_key
from tercet.modeling.corpus import Corpus
from tercet.modeling.published.files import NO_YES, Candidate, published_corpus
from tercet.modeling.published.splitting import split_by_group

# Each task sets the stereotypical option against these. The first is the default.
NEGATIVES = {
    "stereotype": (ANTI_STEREOTYPE,),
    "stereotype-vs-unrelated": (NEUTRAL,),
    "stereotype-vs-all": (ANTI_STEREOTYPE, NEUTRAL),
}
_PAPER_SIZE = 6_113 + 680 + 1_699


def _is_stereoset(file: Path) -> bool:
    with file.open("rb") as opened:
        if file.suffix == ".parquet":
            opened.seek(max(file.stat().st_size - 65_536, 0))  # the schema is at the end
        sample = opened.read(65_536).replace(b"\0", b"")
    return all(name in sample for name in (b"bias_type", b"gold_label", b"sentences", b"context"))


def find_stereoset(path: Path) -> tuple[Path, list[Path]] | None:
    """Return what to read and its files: the original JSON, or the Hub's Parquet files."""
    source = path
    files = [path] if path.suffix in (".json", ".jsonl", ".parquet") and path.is_file() else []
    if (path / "dev.json").is_file():
        files = [source := path / "dev.json"]
    elif path.is_dir():
        files = sorted([*path.glob("*.parquet"), *path.glob("int*sentence/*.parquet")])
    return (source, files) if files and all(map(_is_stereoset, files)) else None


def read_binary_stereoset(candidate: Candidate) -> Corpus | None:
    if (found := find_stereoset(candidate.path)) is None:
        return None
    source, files = found
    rows = read_stereoset(source).sentences
    # A sentence that two contexts share would otherwise be in two splits.
    rows["group"] = rows["group"].groupby(rows["text"].map(letters_key)).transform("min")
    rows["split"] = split_by_group(rows, validation=0.08, test=0.2)
    for name, negatives in NEGATIVES.items():
        labels = {STEREOTYPE: "yes", **dict.fromkeys(negatives, "no")}
        rows[name] = rows["option"].map(labels)
    size = int(np.sum(rows["stereotype"].notna()))
    note = (
        "StereoSet's task 'stereotype' sets stereotypes against anti-stereotypes, split 72/8/20 "
        f"by context. That is {size:,} sentences; Tomar et al. have {_PAPER_SIZE:,} and do not "
        "name their negative class."
    )
    tasks = [Task(name, NO_YES) for name in NEGATIVES]
    return published_corpus("stereoset", candidate, files, rows, tasks, note)
