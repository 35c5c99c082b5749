"""Collects the published diagnostic sets, StereoSet and CrowS-Pairs, with their votes."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from tercet.collection.downloads import pinned_original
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
from tercet.core.errors import InputError, counted
from tercet.core.files import Files, StrPath, file_list
from tercet.core.items import items_of, read_fields
from tercet.core.kinds import KINDS
from tercet.core.progress import progress_bar
from tercet.core.scheme import Question, Scheme
from tercet.core.submissions import ANSWERED, Submissions
from tercet.core.text import normalise
from tercet.formats.sources.crows_pairs import read_crows_pairs
from tercet.formats.sources.registry import (
    ANTI_STEREOTYPE,
    CROWS_PAIRS,
    NEUTRAL,
    STEREOSET,
    STEREOTYPE,
    ParsedSource,
    Sentence,
    public_sources,
)
from tercet.formats.sources.stereoset import parse_stereoset, read_stereoset
from tercet.formats.tables import reading_as
from tercet.study.folder import Study
from tercet.study.records.appending import add_submissions
from tercet.study.records.items import Candidate
from tercet.study.records.rounds import imported_round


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


_INCOMPLETE = "pair with a blank sentence"
_LEFT_OUT = {ANTI_STEREOTYPE: "anti-stereotype option", NEUTRAL: "neutral option"}


@progress_bar("Collecting")
def collect_stereoset(
    study: Study,
    files: Files = (),
    *,
    neutral: bool = False,
    context_apart: bool = False,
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
        context_apart: give an intersentence item its first sentence as its context, and the
            continuation alone as its text. These are other items than the joined ones.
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
            read = partial(read_stereoset, apart=context_apart)
            parts = _read(STEREOSET, read, files, address, source)
    else:
        splits = dataset.values() if isinstance(dataset, Mapping) else [dataset]
        rows = [row for split in splits for row in split]
        parts = {"the data set": parse_stereoset(rows, apart=context_apart)}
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
    more: str | None = None,
    less: str | None = None,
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
        more, less: in a translation, the columns that stand for ``sent_more`` and ``sent_less``.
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
    if (more or less) and not source:
        raise InputError(
            "Files with other columns are not CrowS-Pairs itself, and must not be credited as it.",
            "Name this data with --source NAME, and give its licence with --licence ID.",
        )
    options = {STEREOTYPE: True, ANTI_STEREOTYPE: anti_stereotype}
    with reading_as(encoding if files else None, blanks):
        read = partial(read_crows_pairs, more=more, less=less)
        parts = _read(CROWS_PAIRS, read, files, address, source)
    return _collect(study, parts, options, votes, weak_labels, source, licence)


def _read(
    form: str,
    read: Callable[[StrPath], ParsedSource],
    files: Files,
    address: str | None,
    source: str | None,
) -> dict[str, ParsedSource]:
    paths = file_list(files)
    if source and not paths:
        raise InputError("--source names files of your own.", "Name them, or leave it out.")
    paths = paths or [pinned_original(public_sources()[form], address=address)]
    return {str(path): read(path) for path in paths}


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
        left_out[_INCOMPLETE] = 2 * sum(len(part.incomplete) for part in parts.values())
        counts = {"texts": len(wanted) + left_out[_INCOMPLETE], **left_out, **intake_counts(added)}
        steps = funnel(counts, {"texts": [_INCOMPLETE, *_LEFT_OUT.values(), WITHDRAWN, REPEATED]})
        taken = ", ".join(option for option, is_taken in options.items() if is_taken)
        record_collection(study, parsed.source, {"options": taken}, steps, added)
    return Collected(
        added.new,
        added.known,
        steps,
        votes=stored_votes,
        weak_labels=new_labels,
        reading=[f"{name}: {counted(len(p.sentences), 'sentence')}" for name, p in parts.items()],
        warnings=[*_incomplete_warnings(parts), *warnings],
    )


def _incomplete_warnings(parts: Mapping[str, ParsedSource]) -> list[str]:
    return [
        f"{name}: left out {counted(len(lines), 'pair')} with a blank sentence, the first in line "
        f"{lines[0]}."
        for name, part in parts.items()
        if (lines := part.incomplete)
    ]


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
        yield Candidate(one.text, source, *facts, details=details, context=read_fields(one.context))


def _add_option_labels(study: Study, parsed: ParsedSource, ids: Sequence[str | None]) -> int:
    # Options that were left out count too, so that a text written as two is seen to conflict.
    question, labels = option_labels(study.scheme)
    written = zip(
        (one.id for one in items_of(parsed.sentences)), parsed.sentences["option"], strict=True
    )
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
