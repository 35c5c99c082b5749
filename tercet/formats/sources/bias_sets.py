"""Published sets of biased and stereotyped sentences."""

from pathlib import Path

import numpy as np
import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.core.text import letters_key
from tercet.formats.labelled import Labelled
from tercet.formats.labelled.columns import Task
from tercet.formats.labelled.files import split_files, split_named
from tercet.formats.sources.crows_pairs import parse_crows_pairs
from tercet.formats.sources.published import (
    NO_YES,
    ZERO_ONE,
    Candidate,
    mapped,
    published_set,
    split_as_pujari,
    split_by_group,
)
from tercet.formats.sources.registry import ANTI_STEREOTYPE, NEUTRAL, STEREOTYPE
from tercet.formats.sources.stereoset import read_stereoset
from tercet.formats.tables import read_table

_BABE_LABELS = {"non-biased": "no", "biased": "yes", "no agreement": None}
# Each task sets the stereotypical option against these. The first is the default.
NEGATIVES = {
    "stereotype": (ANTI_STEREOTYPE,),
    "stereotype-vs-unrelated": (NEUTRAL,),
    "stereotype-vs-all": (ANTI_STEREOTYPE, NEUTRAL),
}
_STEREOSET_PAPER_SIZE = 6_113 + 680 + 1_699
_COARSE_PAPER_SIZE = 23_900
_EXPLICIT, _IMPLICIT = "Explicit Stereotype?", "Implicit Stereotypical Association?"
_FINE_CLASSES = ("non-stereotype", "explicit", "implicit")
_ANSWERS = {**ZERO_ONE, "no": "no", "yes": "yes"}


def read_babe(candidate: Candidate) -> Labelled | None:
    files = candidate.files
    if candidate.path.is_dir():
        files = [file for file in files if file.stem.lower().startswith("final_labels")]
    tables = [
        t for file in files if (t := candidate.table(file, "text", "news_link", "label_bias"))
    ]
    if not tables:
        return None
    if len(tables) > 1:
        raise InputError(
            f"There are several files of BABE: {listing(table.path.name for table in tables)}.",
            "Name one of them. final_labels_SG2.csv is the whole set.",
            path=candidate.path,
        )
    table = tables[0]
    texts, links = (table.frame[table.column(name)] for name in ("text", "news_link"))
    keys = texts.map(letters_key)
    articles = links.where(links != "", keys).groupby(keys).transform("min")
    rows = pd.DataFrame(
        {"text": texts, "group": articles, "bias": mapped(table, "label_bias", _BABE_LABELS)}
    )
    rows["category"] = table.frame.get(table.find("topic") or "topic", "")
    rows["split"] = split_by_group(rows, validation=0.08, test=0.2)
    note = "BABE is published without splits. It is split 72/8/20 here, by article."
    return published_set("babe", candidate, [table.path], rows, [Task("bias", NO_YES)], note)


def read_toxicbias(candidate: Candidate) -> Labelled | None:
    if candidate.train_table("comment_text", "bias", "target", "category", "rationale") is None:
        return None
    files = {file: split for split, held in split_files(candidate.path).items() for file in held}
    parts = []
    for file, split in files.items():
        table = candidate.table(file) or read_table(file)
        categories = table.frame[table.column("category")]
        part = {
            "text": table.frame[table.column("comment_text")].str.strip(),
            "split": split,
            "category": categories.mask(categories.str.contains(","), "several"),
            "bias": mapped(table, "bias", {"neutral": "no", "bias": "yes"}),
        }
        parts.append(pd.DataFrame(part))
    tasks = [Task("bias", NO_YES)]
    return published_set("toxicbias", candidate, list(files), pd.concat(parts), tasks)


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


def read_binary_stereoset(candidate: Candidate) -> Labelled | None:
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
        f"by context. That is {size:,} sentences; Tomar et al. have {_STEREOSET_PAPER_SIZE:,} "
        "and do not name their negative class."
    )
    tasks = [Task(name, NO_YES) for name in NEGATIVES]
    return published_set("stereoset", candidate, files, rows, tasks, note)


def read_coarse(candidate: Candidate) -> Labelled | None:
    """Read a folder that holds both StereoSet and CrowS-Pairs, itself or in their own folders."""
    path = candidate.path
    if not path.is_dir() or any(split_named(file.stem) == "train" for file in candidate.files):
        return None
    stereoset = find_stereoset(path / "stereoset") or find_stereoset(path)
    if stereoset is None:
        return None
    pairs = Candidate(path / "crows-pairs") if (path / "crows-pairs").is_dir() else candidate
    if (table := pairs.one_table("sent_more", "sent_less")) is None:
        return None
    source, files = stereoset
    options, crows = read_stereoset(source), parse_crows_pairs(table)
    stereotypes = crows.sentences[crows.sentences["option"] == STEREOTYPE]
    parts = options.sentences.assign(source=options.source), stereotypes.assign(source=crows.source)
    rows = split_as_pujari(pd.concat(parts, ignore_index=True))
    rows["stereotype"] = (rows["option"] == STEREOTYPE).map({True: "yes", False: "no"})
    note = (
        "coarse sets the stereotypes of StereoSet and CrowS-Pairs against StereoSet's other "
        f"options, split 70/15/15 by context. That is {len(rows):,} sentences; Pujari et al. have "
        f"{_COARSE_PAPER_SIZE:,} and do not publish them."
    )
    task = Task("stereotype", NO_YES)
    return published_set("coarse", candidate, [*files, table.path], rows, [task], note)


def read_fine_grained(candidate: Candidate) -> Labelled | None:
    table = candidate.one_table("text", _EXPLICIT, _IMPLICIT, unless="split")
    if table is None:
        return None
    explicit, implicit = (mapped(table, column, _ANSWERS) for column in (_EXPLICIT, _IMPLICIT))
    # Yes to both is implicit: only that gives the paper's counts.
    classes = explicit.map({"no": "non-stereotype", "yes": "explicit"}).where(implicit == "no")
    classes = classes.mask(implicit == "yes", "implicit")
    texts = table.frame[table.column("text")].str.strip()
    rows = pd.DataFrame({"text": texts, "group": texts.map(letters_key), "class": classes})
    binary = dict(zip(_FINE_CLASSES, ("no", "yes", "yes"), strict=True))
    rows = rows.assign(split="test", stereotype=classes.map(binary))
    tasks = [Task("stereotype", NO_YES), Task("class", _FINE_CLASSES)]
    return published_set("fine-grained", candidate, [table.path], rows, tasks)


# Each returns None for data that is not its own. StereoSet is a part of the coarse set.
BIAS_READERS = (read_coarse, read_binary_stereoset, read_toxicbias, read_babe, read_fine_grained)
