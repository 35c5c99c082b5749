"""Collects from Reddit into a study."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from pathlib import Path

from tercet.collection.funnel import funnel
from tercet.collection.intake import (
    WITHDRAWN,
    Collected,
    checked_labels,
    label_all,
    record_collection,
    take_in,
)
from tercet.collection.reddit import filters
from tercet.collection.reddit.checkpoints import Barrier, Checkpoints, repost_hash
from tercet.collection.reddit.context import (
    CONTEXT_IDS,
    CONTEXT_REASONS,
    DELETED,
    Found,
    context_of,
    posts_around,
    wanted_posts,
)
from tercet.collection.reddit.context_search import in_dumps, on_reddit
from tercet.collection.reddit.deletions import deleted_posts
from tercet.collection.reddit.live import Client, Crawl, LiveReader
from tercet.collection.reddit.markdown import CLEANING_VERSION, Unit
from tercet.collection.reddit.pipeline import POST_REASONS, POSTS, TEXTS, Pipeline
from tercet.collection.reddit.posts import subreddit_name
from tercet.collection.reddit.sample import Copy
from tercet.collection.reddit.scan import Scanned, dump_files, scan_dumps
from tercet.collection.reddit.selection import Quotas, Selection, period
from tercet.collection.reddit.term_lists import find_terms, terms_in_words
from tercet.core.errors import InputError, counted, listing
from tercet.core.files import Files, StrPath, file_list
from tercet.core.items import Item
from tercet.formats.sources.registry import REDDIT, public_sources
from tercet.formats.tables import reading_as
from tercet.study.folder import Study
from tercet.study.records.items import Candidate, read_whole_texts

OVER_QUOTA = "over a quota"
REPOST = "repost"
DELETED_ELSEWHERE = "deleted in another dump"
_STAGES = {
    POSTS: POST_REASONS,
    TEXTS: (
        *filters.TEXT_REASONS,
        OVER_QUOTA,
        DELETED_ELSEWHERE,
        *CONTEXT_REASONS,
        REPOST,
        WITHDRAWN,
    ),
}


def collect_reddit(
    study: Study,
    dumps: Files = (),
    *,
    subreddits: str | Iterable[str] = (),
    terms: StrPath | Iterable[str] | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    unit: Unit = "auto",
    min_words: int = 5,
    max_words: int = 80,
    language: str = "en",
    per_term: int = 50,
    per_subreddit: int | None = None,
    limit: int = 20_000,
    seed: int | None = None,
    weak_labels: Mapping[str, str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    allow_partial: bool = False,
    listings: Iterable[str] = ("top", "new"),
    search: bool = False,
    comments: bool = True,
    expand: int = 0,
    site: str | None = None,
    encoding: str | None = None,
    blanks: Sequence[str] = (),
    with_context: bool = False,
) -> Collected:
    """Collect a seeded sample of the texts that hold a term, from dumps or from the live API.

    A post that any dump marks as deleted, now or in an earlier collection, is not taken. If the
    study has items from such posts, this raises an error whose ``items`` are to be withdrawn.

    Args:
        dumps: files or folders of submissions and comments. With none, the live API is read.
        subreddits: the only ones to take. The live API needs at least one.
        terms: a file, a list, ``"crows-pairs"`` for its swapped words, or ``"none"`` to take
            any text. The default is the targets of the study's StereoSet items.
        since: the first year, month or day to take, in UTC, as in ``"2019-06"``.
        until: the last one.
        unit: ``"sentence"``, ``"post"``, or ``"auto"``: whole posts for jokes, else sentences.
        language: an ISO 639-1 code, or ``"any"``.
        per_term: the most texts for one term in one subreddit.
        per_subreddit: the most for one subreddit, shared evenly among its terms.
        limit: the most in all.
        seed: the study's by default.
        weak_labels: a label, by question, to give every one of the texts.
        workers: how many dumps to scan at once.
        ray: the address of a Ray cluster on which to scan them.
        allow_partial: take what can be read of a truncated or damaged dump.
        listings: for the live API, any of ``top``, ``new``, ``hot`` and ``controversial``.
        search: also search each subreddit for each term.
        comments: read each submission's comments.
        expand: the most further requests for a thread's hidden comments.
        site: the section of ``praw.ini`` that holds the credentials.
        encoding: that of text files which are not UTF-8 or UTF-16, such as ``cp1252``.
        blanks: values that mean an empty cell, such as ``NA``.
        with_context: give each comment its thread's ``title`` and its ``parent`` as context. One
            whose title or parent is missing, deleted or filtered out is dropped.
    """
    labels = checked_labels(study.scheme, weak_labels)
    names = [subreddits] if isinstance(subreddits, str) else subreddits
    wanted = tuple(sorted({subreddit_name(name).lower() for name in names}))
    paths, passed_over = dump_files(file_list(dumps))
    _check_source(bool(paths), wanted, search, ray)
    with reading_as(encoding, blanks):
        found_terms = find_terms(study, terms)
    selection = Selection(
        subreddits=wanted,
        terms=found_terms,
        start=period(since)[0] if since else None,
        end=period(until)[1] if until else None,
        unit=unit,
        min_words=min_words,
        max_words=max_words,
        language=language.lower(),
        quotas=Quotas(per_term if found_terms else None, per_subreddit, limit),
        seed=study.settings.seed if seed is None else seed,
    )
    pipeline, checkpoints = Pipeline(selection), Checkpoints(study)
    settings = {"terms": terms_in_words(terms, found_terms), **selection.in_words()}
    settings |= {"context": "each comment's parent and thread title"} if with_context else {}
    posts = None
    if paths:
        with reading_as(encoding, blanks):
            scanned = scan_dumps(pipeline, paths, checkpoints, workers=workers, ray=ray)
        reading = [_describe(path, one) for path, one in scanned.items()]
        warnings = _faults(scanned, allow_partial)
        if passed_over:
            warnings.append(
                f"These do not look like dumps, and were not read: {listing(passed_over)}."
            )
        settings["read from"] = counted(len(paths), "dump")
        if partial := sum(bool(one.tally.fault) for one in scanned.values()):
            settings["incomplete"] = f"{counted(partial, 'dump')} could be read only in part"
        if with_context:
            needed = _needed_as_context(pipeline)
            with reading_as(encoding, blanks):
                searched = paths if needed else []
                posts = in_dumps(study, selection, searched, needed, workers=workers, ray=ray)
            _check_found(needed, posts)
        return _store(study, pipeline, posts, settings, labels, reading, warnings)
    crawl = Crawl(tuple(dict.fromkeys(listings)), search, comments, expand)
    client = Client(site)
    reader = LiveReader(pipeline, crawl, client, checkpoints)
    reading = ["the live API" + (", from where an earlier run stopped" if reader.resumed else "")]
    warnings = reader.read()
    if with_context:
        posts = on_reddit(study, client, _needed_as_context(pipeline))
    collected = _store(
        study, pipeline, posts, settings | reader.in_words(), labels, reading, warnings
    )
    reader.finish()
    return collected


def _check_source(
    has_dumps: bool, subreddits: tuple[str, ...], search: bool, ray: str | None
) -> None:
    if not has_dumps and not subreddits:
        raise InputError("Nothing was named to read.", "Name dumps, or give --subreddit NAME.")
    if ray and not has_dumps:
        raise InputError("Ray scans dumps, and none was named.", "Name them, or leave out --ray.")
    if search and has_dumps:
        raise InputError("--search is for the live API.", "Leave it out: dumps are read whole.")


def _needed_as_context(pipeline: Pipeline) -> set[str]:
    return wanted_posts(copy for entry in pipeline.sample.drawn() for copy in entry.copies)


def _check_found(needed: set[str], posts: Mapping[str, Found]) -> None:
    if needed and not any(post.startswith("t3_") for post in posts):
        raise InputError(
            "The dumps hold none of the submissions that the comments stand under, and so no "
            "titles. Nothing was collected.",
            "Name the dump of submissions too, or leave out --with-context.",
        )


def _describe(path: Path, one: Scanned) -> str:
    notes = [*one.tally.notes, *["from its checkpoint"] * one.from_checkpoint]
    return f"{path}: {'; '.join([counted(one.posts, 'post'), *notes])}"


def _faults(scanned: Mapping[Path, Scanned], allow_partial: bool) -> list[str]:
    """Return the warnings on the files, or refuse those that are not whole."""
    tallies = {path: one.tally for path, one in scanned.items()}
    incomplete = [
        f"{path} is {tally.fault} after line {tally.lines:,}."
        for path, tally in tallies.items()
        if tally.fault
    ]
    if incomplete and not allow_partial:
        raise InputError(
            f"{' '.join(incomplete)} Nothing was collected.",
            "Download it again, or take what can be read with --allow-partial. Whole files will "
            "not be scanned again.",
        )
    bad_lines = [
        f"{path}: {counted(tally.bad, 'bad line')} left out: "
        + "; ".join(f"line {number} ({cause})" for number, cause in tally.located)
        + ("; …" if tally.bad > len(tally.located) else ".")
        for path, tally in tallies.items()
        if tally.bad
    ]
    return [f"{fault} The rest of it is missing here." for fault in incomplete] + bad_lines


def _store(
    study: Study,
    pipeline: Pipeline,
    posts: Mapping[str, Found] | None,
    settings: Mapping[str, str],
    labels: Mapping[str, str],
    reading: list[str],
    warnings: list[str],
) -> Collected:
    counts = Counter(pipeline.counts)
    with study.store.writing():
        fresh = list(_fresh_copies(study, pipeline, posts, counts))
        added = take_in(study, [_candidate(copy, item) for copy, item in fresh])
        new_labels = label_all(study, added.ids, labels, REDDIT)
        steps = funnel(counts, _STAGES)
        record_collection(study, REDDIT, settings, steps, added)
    return Collected(
        added.new,
        added.known,
        steps,
        weak_labels=new_labels,
        reading=reading,
        warnings=warnings + _shortfalls(pipeline.selection, counts, [copy for copy, _ in fresh]),
    )


def _fresh_copies(
    study: Study, pipeline: Pipeline, posts: Mapping[str, Found] | None, counts: Counter[str]
) -> Iterator[tuple[Copy, Item]]:
    """Yield the origins of each sampled text that is not deleted, withdrawn or a repost.

    The study is consulted only now, so that what it holds cannot change the sample.

    Args:
        posts: those that were found as context, if any is wanted.
    """
    barrier, texts = Barrier(study), read_whole_texts(study)
    in_study = set(map(repost_hash, texts.values()))
    counts[OVER_QUOTA] = counts[TEXTS] - sum(counts[reason] for reason in filters.TEXT_REASONS)
    entries = list(pipeline.sample.drawn())
    sampled = [copy.post for entry in entries for copy in entry.copies]
    for post, found in (posts or {}).items():
        if DELETED in found.reasons.values():
            pipeline.deletions.add(post)
    deleted = deleted_posts(study, pipeline.deletions, [*sampled, *(posts or ())])
    for entry in entries:
        counts[OVER_QUOTA] -= entry.seen
        counts[REPOST] += entry.seen - 1
        standing = [copy for copy in entry.copies if copy.post not in deleted]
        contexts = {
            copy: {} if posts is None else context_of(copy, posts, deleted)
            for copy in standing
            if not barrier.stops(copy)
        }
        items = {c: Item(c.text, one) for c, one in contexts.items() if not isinstance(one, str)}
        if not items:
            reasons = [*map(str, contexts.values()), WITHDRAWN if standing else DELETED_ELSEWHERE]
            counts[reasons[0]] += 1
            continue
        first = next(iter(items.values()))
        # The study's own spelling of a text outranks the earliest.
        known = next((item.id for item in items.values() if item.id in texts), None)
        if not known and repost_hash(first.whole_text) in in_study:
            counts[REPOST] += 1
        else:
            yield from (pair for pair in items.items() if pair[1].id == (known or first.id))


def _candidate(copy: Copy, item: Item) -> Candidate:
    details = {"subreddit": copy.subreddit, "unit": copy.unit, "cleaning": CLEANING_VERSION}
    if copy.time is not None:
        details["created"] = f"{datetime.fromtimestamp(copy.time, UTC):%Y-%m-%d}"
    if item.context:
        details[CONTEXT_IDS] = {name: posts_around(copy)[name] for name in item.context}
    licence, group = public_sources()[REDDIT].licence, f"{REDDIT}:{copy.thread}"
    origin = (REDDIT, copy.post, licence, group, copy.term)
    return Candidate(copy.text, *origin, details=details, context=item.context)


def _shortfalls(selection: Selection, counts: Counter[str], copies: list[Copy]) -> list[str]:
    if not copies:
        return ["No text came through. The funnel shows where they were dropped."]
    warnings = []
    if absent := set(selection.subreddits) - {copy.subreddit.lower() for copy in copies}:
        warnings.append(f"No text came from {listing(sorted(absent))}. Check the spelling.")
    if unmet := set(selection.terms) - {copy.term for copy in copies}:
        warnings.append(
            f"No text was taken for {len(unmet):,} of {counted(len(selection.terms), 'term')}: "
            f"{listing(sorted(unmet), 5)}."
        )
    if counts[filters.UNDATED]:
        undated = counted(counts[filters.UNDATED], "post")
        warnings.append(f"{undated} had no date in seconds or ISO form, and were left out.")
    return warnings
