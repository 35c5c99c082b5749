"""The votes of published data sets: StereoSet and CrowS-Pairs.

Every vote file passes through here, so the parsers are imported only for a likely one.
"""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tercet.core.errors import InputError
from tercet.core.kinds import split_choices
from tercet.core.submissions import ANSWERED
from tercet.core.text import normalise
from tercet.formats.tables import Table
from tercet.formats.tables.header import is_unnamed
from tercet.formats.votes.codes import coded, repeated
from tercet.formats.votes.file_votes import FileVotes, Request, VoteFile

if TYPE_CHECKING:
    from tercet.formats.sources.registry import ParsedSource


def read_stereoset(file: VoteFile, request: Request) -> FileVotes | None:
    if file.format != "json" and not (
        file.format == "parquet" and file.tables[0].find("sentences")
    ):
        return None
    from tercet.formats.sources import stereoset

    if stereoset.is_stereoset(file.document):
        parsed = stereoset.parse_stereoset(file.document, path=file.path)
    elif file.format == "parquet" and stereoset.is_stereoset([dict(file.tables[0].frame.iloc[0])]):
        parsed = stereoset.read_stereoset(file.path)
    else:
        return None
    return _part(parsed, file.path, "StereoSet", "each sentence is an item, in its context's group")


def read_crows_pairs(table: Table, request: Request) -> FileVotes | None:
    given = request.columns
    if given.annotator or given.annotators or not table.find("annotations", "anon_annotators"):
        return None
    from tercet.formats.sources import crows_pairs

    if not crows_pairs.is_crows_pairs(table):
        return None
    about = "each pair is an item, under its sent_more; a vote is a set of bias types"
    part = _part(crows_pairs.parse_crows_pairs(table), table.path, "CrowS-Pairs", about)
    # One pair is published twice, with two sets of votes, so pairs go by the file's own numbers.
    first = table.frame.columns[0]
    own = table.find("id") or (first if is_unnamed(first) else None)
    ids = table.frame[own] if own else table.frame.index.astype(str).to_series()
    voters = table.frame[table.column("anon_annotators")]
    voted = table.frame[table.column("annotations")] != ""
    sizes = [len(split_choices(normalise(cell))) for cell in voters.where(voted, "")]
    part.rows["id"], part.local_ids = coded(ids.repeat(sizes)), True
    part.rows["row"], part.place = table.frame.index.repeat(sizes), table.place
    part.reading += table.notes
    return part


def _part(parsed: "ParsedSource", path: Path, title: str, about: str) -> FileVotes:
    votes = parsed.votes
    if votes.empty:
        mend = "Give the file as it was published."
        raise InputError(f"This copy of {title} holds no votes.", mend, path=path)
    sentences = parsed.sentences.drop_duplicates("source_id").set_index("source_id")
    voted_on = sentences.loc[votes["source_id"]]
    rows = pd.DataFrame(
        {
            "row": np.arange(len(votes)),
            "id": coded(votes["source_id"].tolist()),
            **{name: coded(voted_on[name].tolist()) for name in ("text", "group", "category")},
            "source": repeated(parsed.source, len(votes)),
            "annotator": coded(votes["annotator"].tolist()),
            "status": repeated(ANSWERED, len(votes)),
        }
    )
    return FileVotes(
        path,
        rows,
        pd.DataFrame({parsed.question: coded(votes["label"].tolist())}),
        lambda row: None if row is None else f"sentence {votes['source_id'].iloc[row]}",
        [f"{title}, with its own validators' votes", about, f"questions: {parsed.question!r}"],
        kinds={parsed.question: parsed.kind},
    )
