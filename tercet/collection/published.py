"""Collects the published diagnostic sets, StereoSet and CrowS-Pairs, with their votes."""

import hashlib
import io
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from tercet.collection.funnel import funnel
from tercet.collection.intake import (
    REPEATED,
    WITHDRAWN,
    Collected,
    add_weak_labels,
    intake_counts,
    option_labels,
    record_collection,
    take_in,
)
from tercet.collection.reddit.selection import is_other_language
from tercet.collection.reddit.terms import words_of
from tercet.core.errors import InputError, ServiceError, counted
from tercet.core.files import Files, StrPath, file_list, replacing
from tercet.core.kinds import KINDS
from tercet.core.progress import progress_bar
from tercet.core.scheme import Question, Scheme
from tercet.core.submissions import ANSWERED, Submissions
from tercet.core.text import item_id, normalise
from tercet.formats.sources.crows_pairs import read_crows_pairs
from tercet.formats.sources.registry import (
    ANTI_STEREOTYPE,
    CROWS_PAIRS,
    NEUTRAL,
    STEREOSET,
    STEREOTYPE,
    ParsedSource,
    PublicSource,
    Sentence,
    public_sources,
)
from tercet.formats.sources.stereoset import parse_stereoset, read_stereoset
from tercet.formats.tables import reading_as
from tercet.study.folder import Study
from tercet.study.records.appending import add_submissions
from tercet.study.records.items import Candidate
from tercet.study.records.rounds import imported_round

MOST_BYTES = 200_000_000


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("TERCET_CACHE") or platformdirs.user_cache_dir("tercet"))


def pinned_original(source: PublicSource, *, address: str | None = None) -> Path:
    """Return the cached original, after downloading it if it is absent or damaged.

    Args:
        address: where to find the same file, in place of the registry's address.
    """
    kind, _, expected = source.digest.partition(":")
    path = cache_folder() / "sources" / expected[:16] / PurePosixPath(source.address).name
    if path.is_file() and _digest(kind, path.read_bytes()) == expected:
        return path
    address = address or source.address
    mend = f"Try again, or get the file from {source.homepage} and name it on the command line."
    content = _fetch(address, source.title, mend)
    if (found := _digest(kind, content)) != expected:
        raise ServiceError(
            f"{address} did not give the pinned {source.title}: its {kind} is {found}, not "
            f"{expected}. Nothing was kept.",
            mend,
        )
    with replacing(path) as scratch:
        scratch.write_bytes(content)
    return path


def _digest(kind: str, content: bytes) -> str:
    if kind == "git-blob-sha1":
        return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
    return hashlib.new(kind, content).hexdigest()


def _fetch(address: str, title: str, mend: str) -> bytes:
    """Download a file. pooch's own cache is not used, as it cannot check a git blob's digest."""
    import pooch

    class Received(io.BytesIO):
        def write(self, chunk: Any) -> int:
            if self.tell() + len(chunk) > MOST_BYTES:
                raise ServiceError(f"{address} sends far more than {title} holds.", mend)
            advance(self.tell())
            return super().write(chunk)

    with progress_bar(f"Downloading {title}", in_bytes=True) as advance, Received() as content:
        try:
            pooch.HTTPDownloader(timeout=30, chunk_size=1 << 16)(address, content, None)
        except (OSError, ValueError) as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            why = f"status {status}" if status else type(error).__name__
            cause = f"{title} could not be downloaded from {address} ({why})."
            raise ServiceError(cause, mend) from error
        return content.getvalue()


def question_for_votes(scheme: Scheme, parsed: ParsedSource) -> Question:
    """Return the question that can hold the source's votes, or say which scheme to use."""
    if parsed.votes.empty:
        raise InputError("The file holds no validators' votes.", "Collect it without --votes.")
    found = scheme.find(parsed.question)
    question = scheme.questions[0] if len(scheme.questions) == 1 else found
    if not isinstance(question, Question):
        fault = f"has no question {parsed.question!r}"
    elif question.behaviour.is_set != KINDS[parsed.kind].is_set:
        theirs = parsed.kind
        fault = f"asks {question.name!r} as {question.kind} choice, and they are {theirs} choice"
    elif outside := [one for one in parsed.votes["label"].unique() if not question.canonical(one)]:
        fault = f"has no label {min(outside)!r} for {question.name!r}"
    else:
        return question
    raise InputError(
        f"The study cannot hold the votes of {parsed.source}: its scheme {scheme.name!r} {fault}.",
        f"Leave out --votes, or start a study with `tercet init DIR --scheme {parsed.source}`.",
    )


def add_source_votes(
    study: Study, parsed: ParsedSource, question: Question, items: Mapping[str, str | None]
) -> int:
    """Store the votes on some sentences, given each one's item id by its source id.

    Returns the number that count: one for each item and validator.
    """
    votes = parsed.votes.assign(item=parsed.votes["source_id"].map(items))
    votes = votes.dropna(subset="item").reset_index(drop=True)
    spelling = {label: question.canonical(label) for label in votes["label"].unique()}
    submissions = Submissions(
        votes[["item", "annotator", "source_id"]].assign(status=ANSWERED),
        pd.DataFrame({question.name: votes["label"].map(spelling)}),
    )
    add_submissions(study, imported_round(study, parsed.source), submissions)
    return len(votes.drop_duplicates(["item", "annotator"]))


READERS: Mapping[str, Callable[[StrPath], ParsedSource]] = {
    STEREOSET: read_stereoset,
    CROWS_PAIRS: read_crows_pairs,
}
_LEFT_OUT = {ANTI_STEREOTYPE: "anti-stereotype option", NEUTRAL: "neutral option"}


@progress_bar("Collecting")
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
    source: str | None = None,
    licence: str = "",
    encoding: str | None = None,
) -> Collected:
    """Collect StereoSet's stereotypes: filled sentences, and contexts with their continuation.

    Args:
        files: the original JSON, or the Hub's form as Parquet, JSON Lines or a saved folder.
            With none, the pinned original is downloaded, checked and cached.
        neutral: add the unrelated options.
        anti_stereotype: add the anti-stereotype options.
        votes: store the validators' votes, under the question ``label`` or the only one.
            All three options are then taken, since one alone would skew their agreement.
        weak_labels: label each item with what it was written as.
        dataset: what ``datasets.load_dataset`` returned, to be read in place of files.
        address: where to download the pinned original, in place of its publisher.
        source: a name for files in this format that are not the published data, such as a
            translation. Their texts are then not credited to its authors.
        licence: the licence of such files.
        encoding: that of text files which are not UTF-8 or UTF-16, such as ``cp1252``.
    """
    if dataset is None:
        with reading_as(encoding if files else None):
            parts = _read(STEREOSET, files, address, source)
    else:
        splits = dataset.values() if isinstance(dataset, Mapping) else [dataset]
        parts = {"the data set": parse_stereoset([row for split in splits for row in split])}
    options = {
        STEREOTYPE: True,
        ANTI_STEREOTYPE: anti_stereotype or votes,
        NEUTRAL: neutral or votes,
    }
    return _collect(study, parts, options, votes, weak_labels, source, licence)


@progress_bar("Collecting")
def collect_crows_pairs(
    study: Study,
    files: Files = (),
    *,
    anti_stereotype: bool = False,
    votes: bool = False,
    weak_labels: bool = False,
    address: str | None = None,
    source: str | None = None,
    licence: str = "",
    encoding: str | None = None,
    blanks: Sequence[str] = (),
) -> Collected:
    """Collect the more stereotypical sentence, ``sent_more``, of each CrowS pair.

    Args:
        files: tables with the published columns. With none, the pinned original is downloaded,
            checked and cached.
        anti_stereotype: add each pair's ``sent_less``.
        votes: store the validators' votes, under the question ``bias_type`` or the only one.
        weak_labels: label each item with what it was written as.
        address: where to download the pinned original, in place of its publisher.
        source: a name for files in this format that are not the published data, such as a
            translation. Their texts are then not credited to its authors.
        licence: the licence of such files.
        encoding: that of text files which are not UTF-8 or UTF-16, such as ``cp1252``.
        blanks: values that mean an empty cell, such as ``NA``.
    """
    options = {STEREOTYPE: True, ANTI_STEREOTYPE: anti_stereotype}
    with reading_as(encoding if files else None, blanks):
        parts = _read(CROWS_PAIRS, files, address, source)
    return _collect(study, parts, options, votes, weak_labels, source, licence)


def _read(
    form: str, files: Files, address: str | None, source: str | None
) -> dict[str, ParsedSource]:
    paths = file_list(files)
    if source and not paths:
        raise InputError("--source names files of your own.", "Name them, or leave it out.")
    paths = paths or [pinned_original(public_sources()[form], address=address)]
    return {str(path): READERS[form](path) for path in paths}


def _collect(
    study: Study,
    parts: Mapping[str, ParsedSource],
    options: Mapping[str, bool],
    votes: bool,
    weak_labels: bool,
    source: str | None,
    licence: str,
) -> Collected:
    parsed = _joined(parts)
    question = question_for_votes(study.scheme, parsed) if votes else None
    if source := normalise(source or ""):
        parsed = replace(parsed, source=source)
    elif licence:
        raise InputError("The published data keeps its own licence.", "Give --source NAME too.")
    else:
        _refuse_translations(parts)
        licence = public_sources()[parsed.source].licence
    wanted = parsed.sentences["option"].map(options).astype(bool)
    chosen = parsed.sentences[wanted]
    stored_votes, new_labels, warnings = 0, 0, []
    with study.store.writing():
        added = take_in(study, list(_candidates(parsed.source, licence, chosen)))
        if question:
            items = dict(zip(chosen["source_id"], added.ids, strict=True))
            stored_votes = add_source_votes(study, parsed, question, items)
            warnings = _vote_warnings(parsed, items)
        if weak_labels:
            new_labels = _add_option_labels(study, parsed, added.ids)
        left_out = Counter(_LEFT_OUT[option] for option in parsed.sentences["option"][~wanted])
        counts = {"texts": len(wanted), **left_out, **intake_counts(added)}
        steps = funnel(counts, {"texts": [*_LEFT_OUT.values(), WITHDRAWN, REPEATED]})
        taken = ", ".join(option for option, is_taken in options.items() if is_taken)
        record_collection(study, parsed.source, {"options": taken}, steps, added)
    return Collected(
        added.new,
        added.known,
        steps,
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


def _refuse_translations(parts: Mapping[str, ParsedSource]) -> None:
    """Both sets are in English, so texts in another language are somebody else's work."""
    for name, part in parts.items():
        texts = part.sentences["text"]
        sample = texts.iloc[:: max(len(texts) // 100, 1)]
        if 2 * sum(is_other_language(words_of(text), "en") for text in sample) > len(sample):
            title = public_sources()[part.source].title
            raise InputError(
                f"These texts are not in English, so they are not {title} itself, and "
                "would be credited to the wrong authors.",
                "Name this data with --source NAME, and give its licence with --licence ID.",
                path=name,
            )


def _candidates(source: str, licence: str, sentences: pd.DataFrame) -> Iterator[Candidate]:
    for one in map(Sentence._make, sentences.to_numpy()):
        details: dict[str, object] = {"option": one.option, "part": one.part}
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
    if repeats := int(kept.duplicated(["item", "annotator"]).sum()):
        cases = counted(repeats, "case")
        return [f"In {cases} a validator judged the same text again. The last vote counts."]
    return []
