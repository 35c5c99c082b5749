"""Erases items from a study and from all that it has made, apart from finished releases."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tercet.annotation.rounds.briefing import WITHDRAWN
from tercet.annotation.withdrawal import withdraw_from_rounds
from tercet.collection.reddit.barred import bar, post_hash, read_barred, repost_hash
from tercet.collection.reddit.checkpoints import Checkpoints
from tercet.collection.reddit.posts import post_named
from tercet.core.errors import InputError, TercetError, listing
from tercet.core.progress import progress_bar
from tercet.core.sources.registry import REDDIT
from tercet.core.text import loose_key
from tercet.release.layout import list_releases, scores_folder
from tercet.release.staging import only_release, partial_folder
from tercet.study.folder import STORE_FILE, Study
from tercet.study.items import read_origins, read_texts
from tercet.study.placement import read_corrections
from tercet.study.quotations import blank_quotations
from tercet.study.revisions import erase_items, find_item
from tercet.workflows.agree import agree, save_report
from tercet.workflows.traces import Traces, files_under, is_distinctive

_SHORTEST_QUOTATION = 20


@dataclass(frozen=True)
class Withdrawal:
    """What `withdraw` did.

    Attributes:
        items: the ids of the withdrawn items, with their earlier and corrected forms.
        files: the reports, runs and checkpoints that the texts were taken out of.
        releases: the versions that hold one of the items. A release never changes.
        warnings: where else the texts remain.
    """

    items: list[str]
    files: list[Path]
    releases: list[str]
    warnings: list[str]


@progress_bar("Withdrawing")
def withdraw(study: Study, items: str | Iterable[str]) -> Withdrawal:
    """Erase items' texts for good, and keep hashes so that they are not collected again.

    The texts go from the database and its log, reports, runs, checkpoints, rounds' files and
    Label Studio tasks, and so from all later releases. It is safe to repeat, and a repeat
    finishes what a fault left undone.

    Args:
        items: each an item's id or whole text, or a Reddit post's full name or address, which
            stands for all the items from that post.
    """
    with only_release(study):  # one that is being built would hold the texts
        with study.store.writing():
            ids, texts = _find(study, [items] if isinstance(items, str) else items)
        shutil.rmtree(partial_folder(study), ignore_errors=True)
        # The files come first: once the store forgets a text, it cannot be searched for.
        distinctive = [text for text in texts.values() if is_distinctive(text, study.scheme)]
        traces = Traces(ids, distinctive)
        files = Checkpoints(study).erase_withdrawn()
        files += [path for path in _own_files(study) if traces.erase_from(path)]
        blank_quotations(study, distinctive, WITHDRAWN)
        erase_items(study, ids)
    warnings = withdraw_from_rounds(study, ids)
    files += _rewrite_report(study)
    releases = [path.name for path in list_releases(study.releases) if _holds(path, ids)]
    warnings += _left_over(study, traces, texts, releases)
    return Withdrawal(sorted(ids), sorted(set(files)), releases, warnings)


def _find(study: Study, names: Iterable[str]) -> tuple[set[str], dict[str, str]]:
    """Return the items that are meant and their texts, and bar them from later collections."""
    origins, barred = read_origins(study), read_barred(study)
    origins = origins[origins["source"] == REDDIT]
    ids: set[str] = set()
    for name in names:
        post = post_named(name) or ""
        found = {*origins["item"][origins["source_id"] == post], *barred.get(post_hash(post), ())}
        ids |= found or {find_item(study, name)}
    if not ids:
        raise InputError("No item was named.", "Give an id, a whole text or a Reddit post.")
    corrections = read_corrections(study)
    while more := set(corrections[corrections.isin(ids).any(axis=1)].to_numpy().ravel()) - ids:
        ids |= more
    texts = {key: text for key, text in read_texts(study).items() if key in ids}
    posts = origins.loc[origins["item"].isin(ids), ["source_id", "item"]].itertuples(index=False)
    bar(study, [(post_hash(post), key) for post, key in posts])
    bar(study, [(repost_hash(text), key) for key, text in texts.items()])
    return ids, texts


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


def _holds(release: Path, ids: set[str]) -> bool:
    try:
        tables = (pq.read_table(path, columns=["id"]) for path in release.glob("data/*.parquet"))
        return any(not ids.isdisjoint(table["id"].to_pylist()) for table in tables)
    except (pa.ArrowException, OSError):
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
    keys = set(map(loose_key, texts.values()))
    quotable = [key for key in keys if len(key) >= _SHORTEST_QUOTATION]
    others = {item: loose_key(text) for item, text in read_texts(study).items()} if keys else {}
    if twins := sorted(i for i, k in others.items() if k in keys or any(q in k for q in quotable)):
        warnings.append(
            f"Other items hold the same words: {listing(twins)}. Withdraw them too if need be."
        )
    if short := sorted(
        key for key, text in texts.items() if not is_distinctive(text, study.scheme)
    ):
        warnings.append(
            f"The text of {listing(short)} is too short to search for, so older reports and your "
            "own files were not checked."
        )
    skipping = {study.releases, Checkpoints(study).folder}
    if twins:  # the store and its rounds hold the words for their sake
        skipping.add(study.path / STORE_FILE)
    holders = filter(traces.are_in, files_under(study.path, skipping=skipping))
    if names := [path.relative_to(study.path) for path in holders]:
        warnings.append(f"These files still hold the text: {listing(names)}. Edit or delete them.")
    return warnings
