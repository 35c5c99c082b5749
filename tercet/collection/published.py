"""Collects the published diagnostic sets: StereoSet and CrowS-Pairs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from tercet.collection.download import pinned_original
from tercet.collection.funnel import funnel
from tercet.collection.intake import REPEATED, WITHDRAWN, Collected, intake_counts, take_in
from tercet.collection.source_votes import add_source_votes, question_for_votes
from tercet.collection.weak_labels import add_weak_labels, option_labels
from tercet.core.errors import InputError, counted
from tercet.core.files import StrPath
from tercet.core.sources.crows_pairs import read_crows_pairs
from tercet.core.sources.parsed import ANTI_STEREOTYPE, NEUTRAL, STEREOTYPE, ParsedSource
from tercet.core.sources.registry import CROWS_PAIRS, STEREOSET, public_sources
from tercet.core.sources.stereoset import parse_stereoset, read_stereoset
from tercet.core.text import item_id
from tercet.study.folder import Study
from tercet.study.items import Candidate

Files = StrPath | Iterable[StrPath]

READERS: Mapping[str, Callable[[StrPath], ParsedSource]] = {
    STEREOSET: read_stereoset,
    CROWS_PAIRS: read_crows_pairs,
}
_LEFT_OUT = {ANTI_STEREOTYPE: "anti-stereotype option", NEUTRAL: "neutral option"}


def file_list(files: Files) -> list[StrPath]:
    """Take one path or several, each once."""
    return [files] if isinstance(files, str | os.PathLike) else list(dict.fromkeys(files))


def collect_stereoset(
    study: Study,
    files: Files = (),
    *,
    neutral: bool = False,
    anti_stereotype: bool = False,
    votes: bool = False,
    weak_labels: bool = False,
    dataset: Any = None,
    address: str | None = None,
) -> Collected:
    """Collect StereoSet's stereotypes: filled sentences, and contexts with their continuation.

    Args:
        files: the original JSON, or the Hub's form as Parquet, JSON Lines or a saved folder.
            With none, the pinned original is downloaded, checked and cached.
        neutral: add the unrelated options.
        anti_stereotype: add the anti-stereotype options.
        votes: store the validators' votes, under the question ``label`` or the only one.
        weak_labels: label each item with what it was written as.
        dataset: what ``datasets.load_dataset`` returned, to be read in place of files.
        address: where to download the pinned original, in place of its publisher.
    """
    if dataset is None:
        parts = _read(STEREOSET, files, address)
    else:
        splits = dataset.values() if isinstance(dataset, Mapping) else [dataset]
        parts = {"the data set": parse_stereoset([row for split in splits for row in split])}
    options = {STEREOTYPE: True, ANTI_STEREOTYPE: anti_stereotype, NEUTRAL: neutral}
    return _collect(study, parts, options, votes, weak_labels)


def collect_crows_pairs(
    study: Study,
    files: Files = (),
    *,
    anti_stereotype: bool = False,
    votes: bool = False,
    weak_labels: bool = False,
    address: str | None = None,
) -> Collected:
    """Collect the more stereotypical sentence, ``sent_more``, of each CrowS pair.

    Args:
        files: tables with the published columns. With none, the pinned original is downloaded,
            checked and cached.
        anti_stereotype: add each pair's ``sent_less``.
        votes: store the validators' votes, under the question ``bias_type`` or the only one.
        weak_labels: label each item with what it was written as.
        address: where to download the pinned original, in place of its publisher.
    """
    options = {STEREOTYPE: True, ANTI_STEREOTYPE: anti_stereotype}
    return _collect(study, _read(CROWS_PAIRS, files, address), options, votes, weak_labels)


def _read(source: str, files: Files, address: str | None) -> dict[str, ParsedSource]:
    paths = file_list(files) or [pinned_original(public_sources()[source], address=address)]
    return {str(path): READERS[source](path) for path in paths}


def _collect(
    study: Study,
    parts: Mapping[str, ParsedSource],
    options: Mapping[str, bool],
    votes: bool,
    weak_labels: bool,
) -> Collected:
    parsed = _joined(parts)
    question = question_for_votes(study.scheme, parsed) if votes else None
    wanted = parsed.sentences["option"].map(options).astype(bool)
    chosen = parsed.sentences[wanted]
    stored_votes, new_labels, warnings = 0, 0, []
    with study.store.writing():
        added = take_in(study, list(_candidates(parsed.source, chosen)))
        if question:
            items = dict(zip(chosen["source_id"], added.ids, strict=True))
            stored_votes = add_source_votes(study, parsed, question, items)
            warnings = _vote_warnings(parsed, items)
        if weak_labels:
            new_labels = _add_option_labels(study, parsed, added.ids)
    left_out = parsed.sentences["option"][~wanted].map(_LEFT_OUT).value_counts().to_dict()
    counts = {"texts": len(wanted), **left_out, **intake_counts(added)}
    return Collected(
        added.new,
        added.known,
        funnel(counts, {"texts": [*_LEFT_OUT.values(), WITHDRAWN, REPEATED]}),
        votes=stored_votes,
        weak_labels=new_labels,
        reading=[f"{name}: {counted(len(p.sentences), 'sentence')}" for name, p in parts.items()],
        warnings=warnings,
    )


def _joined(parts: Mapping[str, ParsedSource]) -> ParsedSource:
    for name, part in parts.items():
        if part.sentences.empty:
            raise InputError(
                "There are no sentences.", "Check that this is the right file.", path=name
            )
    return replace(
        next(iter(parts.values())),
        sentences=pd.concat([part.sentences for part in parts.values()], ignore_index=True),
        votes=pd.concat([part.votes for part in parts.values()], ignore_index=True),
    )


def _candidates(source: str, sentences: pd.DataFrame) -> Iterator[Candidate]:
    licence = public_sources()[source].licence
    for one in sentences.itertuples(index=False):
        details = {"option": one.option, "part": one.part}
        if one.swapped:
            details["swapped"] = one.swapped
        facts = (one.source_id, licence, one.group, one.target, one.category)
        yield Candidate(one.text, source, *facts, details=details)


def _add_option_labels(study: Study, parsed: ParsedSource, ids: Sequence[str | None]) -> int:
    # Options that were left out count too, so that a text written as two is seen to conflict.
    question, labels = option_labels(study.scheme)
    written = zip(map(item_id, parsed.sentences["text"]), parsed.sentences["option"], strict=True)
    collected = set(ids)
    triples = ((key, question, labels[option]) for key, option in written if key in collected)
    return add_weak_labels(study, triples, parsed.source)


def _vote_warnings(parsed: ParsedSource, items: Mapping[str, str | None]) -> list[str]:
    voted_on = parsed.votes["source_id"].map(items)
    kept = parsed.votes.assign(item=voted_on).dropna(subset="item")
    warnings = []
    if repeats := int(kept.duplicated(["item", "annotator"]).sum()):
        warnings.append(
            f"In {counted(repeats, 'case')} a validator judged the same text again. "
            "The last vote counts."
        )
    if not parsed.votes["source_id"].isin(list(items)).all():
        warnings.append(
            "Votes on the options that were left out are not stored, so agreement in this study "
            "is not that of the whole source. Add --neutral and --anti-stereotype for all of them."
        )
    return warnings
