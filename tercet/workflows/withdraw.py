"""Erases items from a study and from all that it has made, apart from finished releases."""

import html
import json
import os
import re
import shutil
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from markupsafe import escape

from tercet.annotation.withdrawal import withdraw_from_round_files, withdraw_from_rounds
from tercet.collection.reddit.checkpoints import Checkpoints, post_hash, repost_hash
from tercet.core.errors import CheckFailed, InputError, TercetError, counted, listing
from tercet.core.files import rewriting
from tercet.core.progress import progress_bar
from tercet.core.text import item_id, letters_key, loose_key, normalise
from tercet.formats.release.layout import list_releases, scores_folder
from tercet.formats.sources.registry import REDDIT, post_named
from tercet.release.contents.privacy import held_items
from tercet.release.existing import only_release, partial_folder
from tercet.study.backup import withdraw_from_backups
from tercet.study.folder import Study
from tercet.study.records.collections import bar, read_barred
from tercet.study.records.items import read_origins, read_texts
from tercet.study.records.lineage import find_item
from tercet.study.records.placement import read_corrections
from tercet.study.records.quotations import (
    WITHDRAWN,
    WithdrawnTexts,
    erase_quotations,
    is_distinctive,
    keep_hashes,
    set_searched,
    withdrawn_texts,
)
from tercet.study.records.revisions import erase_items, work_on
from tercet.workflows.agree import agree, save_report

SEARCHED_BYTES = 200_000_000
_LONGEST_PROSE = 1_000_000  # in bytes: a search by hash is slow

_TEXT_SUFFIXES = (".html", ".json", ".jsonl", ".csv", ".tsv", ".md", ".tex", ".txt", ".svg", ".log")


def files_under(folder: Path, *, skipping: Collection[Path] = ()) -> Iterator[Path]:
    """Yield the files of a size to search, without following links or entering hidden folders."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and Path(parent, name) not in skipping
        )
        for path in (Path(parent, name) for name in sorted(names)):
            wanted = path.is_file() and not path.is_symlink() and path not in skipping
            if wanted and path.stat().st_size <= SEARCHED_BYTES:
                yield path


class Traces:
    """The ways in which some items can stand in a file.

    A table's cells are matched by id, so they are found after the store has forgotten the text.
    """

    def __init__(self, ids: Collection[str], texts: Iterable[str], hashes: WithdrawnTexts) -> None:
        self._ids, self._hashes = ids, hashes
        forms = {form.encode() for text in texts for form in _written_forms(text)}
        self._forms = sorted(forms, key=len, reverse=True)

    def are_in(self, path: Path) -> bool:
        try:
            if path.suffix == ".parquet":
                return self._blanked_table(path) is not None
            if path.suffix in (".xlsx", ".ods"):
                with zipfile.ZipFile(path) as book:
                    parts = [one for one in book.infolist() if one.file_size <= SEARCHED_BYTES]
                    return any(self._blanked(book.read(part)) is not None for part in parts)
            content = path.read_bytes()
            is_prose = path.suffix in (*_TEXT_SUFFIXES, ".toml") and len(content) <= _LONGEST_PROSE
            if is_prose and self._hashes.find(content.decode(errors="replace")):
                return True
            return self._blanked(content) is not None
        except (OSError, zipfile.BadZipFile):
            return False

    def erase_from(self, path: Path) -> bool:
        """Write ``[withdrawn]`` in the place of the texts, and tell whether there were any."""
        if path.suffix == ".parquet" and (table := self._blanked_table(path)) is not None:
            with rewriting(path) as scratch:
                pq.write_table(table, scratch)
            return True
        if path.suffix in _TEXT_SUFFIXES and (content := self._blanked(path.read_bytes())):
            with rewriting(path) as scratch:
                scratch.write_bytes(content)
            return True
        return False

    def _blanked(self, content: bytes) -> bytes | None:
        blanked = content
        for form in self._forms:
            if form in blanked:
                whole_words = rb"(?<![A-Za-z])%b(?![A-Za-z])" % re.escape(form)
                blanked = re.sub(whole_words, WITHDRAWN.encode(), blanked)
        return None if blanked == content else blanked

    def _blanked_table(self, path: Path) -> pa.Table | None:
        """Only the column of texts is looked at: a label may read the same as an item."""
        try:
            table = pq.read_table(path)
        except pa.ArrowException:
            return None
        position = table.schema.get_field_index("text")
        cells = table.column(position).to_pylist() if position >= 0 else []
        gone = {cell for cell in cells if isinstance(cell, str) and item_id(cell) in self._ids}
        if not gone:
            return None
        column = table.schema.field(position)
        kept = [WITHDRAWN if isinstance(cell, str) and cell in gone else cell for cell in cells]
        return table.set_column(position, column, pa.array(kept, column.type))


def _written_forms(text: str) -> Iterator[str]:
    for form in (text, normalise(text)):
        yield from (form, form.replace('"', '""'), str(escape(form)))
        yield from (html.escape(form, quote=quote) for quote in (True, False))
        yield from (json.dumps(form, ensure_ascii=plain)[1:-1] for plain in (True, False))


# A short text, or one that many items hold, may be a common phrase and no quotation.
_SHORTEST_QUOTATION, _MOST_QUOTING_ITEMS = 20, 3


@dataclass(frozen=True)
class Withdrawal:
    """What `withdraw` did.

    Attributes:
        items: the ids of the withdrawn items, with their corrected forms and the items that
            held the same words.
        votes: the number of votes that stopped counting.
        files: the reports, runs, checkpoints and backups that the texts were taken out of.
        releases: the versions that hold one of the items. A release never changes.
        warnings: where else the texts remain.
    """

    items: list[str]
    votes: int
    files: list[Path]
    releases: list[str]
    warnings: list[str]


@progress_bar("Withdrawing")
def withdraw(
    study: Study, items: str | Iterable[str], *, everywhere: bool | None = None
) -> Withdrawal:
    """Erase items' texts for good, and keep hashes so that they do not come back.

    The texts go from the database and its log, other items, comments, reasons, reports, runs,
    checkpoints, backups, rounds' files and Label Studio tasks, and so from all later releases.
    It is safe to repeat, and a repeat finishes what a fault left undone.

    Args:
        items: each an item's id or whole text, or a Reddit post's full name or address, which
            stands for all the items from that post.
        everywhere: True withdraws every item that quotes them. False lets their words stay in
            other items, comments and the guidelines. By default quoting items go too, and it
            stops where the text may be a common phrase.

    Raises:
        CheckFailed: all else is done, but Label Studio or a backup could not be changed.
    """
    with only_release(study):  # one that is being built would hold the texts
        with study.store.writing():
            named = _with_corrections(study, _named(study, items))
            keep_hashes(study, read_texts(study, named))
            if everywhere is not None:
                set_searched(study, named, everywhere)
            others = set() if everywhere is False else _holding(study, named, everywhere)
            ids = _with_corrections(study, named | others)
            texts, votes = read_texts(study, ids), work_on(study, ids)["vote"]
            keep_hashes(study, texts)
            _bar(study, texts)
            searched = withdrawn_texts(study, ids)
            quotations = erase_quotations(study, searched)
        shutil.rmtree(partial_folder(study), ignore_errors=True)
        # The files come first: once the store forgets a text, only its hash can be searched for.
        forms = [texts[key] for key in texts if searched.find(texts[key])]
        traces = Traces(ids, [*forms, *quotations], searched)
        files = Checkpoints(study).erase_withdrawn()
        files += [path for path in _own_files(study) if traces.erase_from(path)]
        withdraw_from_round_files(study, ids)
        erase_items(study, ids)
        backups, faults = withdraw_from_backups(study)
    warnings, unreached = withdraw_from_rounds(study, ids)
    files += backups + _rewrite_report(study)
    releases = [path.name for path in list_releases(study.releases) if _holds(study, path, ids)]
    warnings += _left_over(study, traces, texts, releases)
    if unreached or faults:
        keys, left = " ".join(sorted(ids)), "\n".join([*warnings, *unreached, *faults])
        raise CheckFailed(f"Withdrew {keys}.\n{left}", f"Then run `tercet withdraw {keys}`.")
    return Withdrawal(sorted(ids), votes, sorted(set(files)), releases, warnings)


def _named(study: Study, names: str | Iterable[str]) -> set[str]:
    origins, barred = read_origins(study), read_barred(study)
    origins = origins[origins["source"] == REDDIT]
    ids: set[str] = set()
    for name in [names] if isinstance(names, str) else names:
        post = post_named(name) or ""
        found = {*origins["item"][origins["source_id"] == post], *barred.get(post_hash(post), ())}
        ids |= found or {find_item(study, name)}
    if not ids:
        raise InputError("No item was named.", "Give an id, a whole text or a Reddit post.")
    return ids


def _with_corrections(study: Study, ids: set[str]) -> set[str]:
    corrections = read_corrections(study)
    while more := set(corrections[corrections.isin(ids).any(axis=1)].to_numpy().ravel()) - ids:
        ids = ids | more
    return ids


def _holding(study: Study, named: set[str], everywhere: bool | None) -> set[str]:
    """Return the other items that are one of these but for case and punctuation, or quote one."""
    texts, searched = read_texts(study), withdrawn_texts(study, named)
    keys = {loose_key(texts.pop(key)) for key in named if key in texts}
    twins = {key for key, text in texts.items() if loose_key(text) in keys} if keys else set()
    quoting = {
        key: max(len(letters_key(text[one.start : one.end])) for one in found)
        for key, text in texts.items()
        if key not in twins and (found := searched.find(text))
    }
    is_short = any(length < _SHORTEST_QUOTATION for length in quoting.values())
    if (is_short or len(quoting) > _MOST_QUOTING_ITEMS) and not everywhere:
        raise InputError(
            f"The same words stand in {counted(len(quoting), 'other item')}, with "
            f"{counted(work_on(study, quoting)['vote'], 'vote')}: {listing(sorted(quoting))}.",
            "Add --everywhere to withdraw those too, or --item-only if the words may stay there.",
        )
    return twins | set(quoting)


def _bar(study: Study, texts: Mapping[str, str]) -> None:
    """Keep the items' reposts, and all else from their Reddit posts, out of later collections."""
    origins = read_origins(study)
    origins = origins[(origins["source"] == REDDIT) & origins["item"].isin(list(texts))]
    posts = zip(map(post_hash, origins["source_id"]), origins["item"], strict=True)
    bar(study, [*posts, *((repost_hash(text), key) for key, text in texts.items())])


def _own_files(study: Study) -> Iterator[Path]:
    scores = map(scores_folder, list_releases(study.releases))
    for folder in (study.reports, study.runs, *scores):
        # A model's files are its vocabulary and weights, which an edit would break.
        yield from files_under(folder, skipping=set(folder.glob("**/model")))


def _rewrite_report(study: Study) -> list[Path]:
    """Bring the agreement report up to date, since its figures counted the items."""
    path = study.reports / "agreement.html"
    if not path.exists():
        return []
    before = path.read_bytes()
    try:
        save_report(study, agree(study))
    except TercetError:  # no votes are left
        path.unlink()
        return [path]
    return [path] if path.read_bytes() != before else []


def _holds(study: Study, release: Path, ids: set[str]) -> bool:
    try:
        return bool(held_items(study, release, ids))
    except InputError:
        return True  # it cannot be shown to be free of them


def _left_over(
    study: Study, traces: Traces, texts: Mapping[str, str], releases: list[str]
) -> list[str]:
    warnings = []
    if releases:
        warnings.append(
            f"Earlier releases hold the text: {', '.join(releases)}. Make a new release, then "
            "delete those and take down their published copies. Models trained on them may "
            "retain it."
        )
    if short := sorted(
        key for key, text in texts.items() if not is_distinctive(text, study.scheme)
    ):
        warnings.append(
            f"The text of {listing(short)} is too short to search for, so older reports and your "
            "own files were not checked."
        )
    skipping = {study.releases, Checkpoints(study).folder, study.store.path}
    holders = filter(traces.are_in, files_under(study.path, skipping=skipping))
    if names := [path.relative_to(study.path) for path in holders]:
        warnings.append(f"These files still hold the text: {listing(names)}. Edit or delete them.")
    return warnings
