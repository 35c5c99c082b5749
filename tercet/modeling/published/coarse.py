"""The coarse-grained set of Pujari et al. (2022), rebuilt from its sources as their code does."""

import pandas as pd

from tercet.core.label_columns import Task
from tercet.core.sources.crows_pairs import parse_crows_pairs
from tercet.core.sources.parsed import STEREOTYPE
from tercet.core.sources.stereoset import read_stereoset
from tercet.core.split_files import split_named
from tercet.modeling.corpus import Corpus
from tercet.modeling.published.files import NO_YES, Candidate, published_corpus
from tercet.modeling.published.splitting import split_as_pujari
from tercet.modeling.published.stereoset import find_stereoset

_PAPER_SIZE = 23_900


def read_coarse(candidate: Candidate) -> Corpus | None:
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
        f"{_PAPER_SIZE:,} and do not publish them."
    )
    task = Task("stereotype", NO_YES)
    return published_corpus("coarse", candidate, [*files, table.path], rows, [task], note)
