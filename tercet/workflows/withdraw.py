"""Erases items from a study and from all that it has made, apart from finished releases."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tercet.annotation.withdrawal import withdraw_from_round_files, withdraw_from_rounds
from tercet.collection.reddit.checkpoints import Checkpoints, post_hash, repost_hash
from tercet.collection.reddit.context import posts_in_context
from tercet.core.errors import CheckFailed, InputError, TercetError, counted, listing
from tercet.core.items import Item
from tercet.core.personal import mask_personal
from tercet.core.progress import progress_bar
from tercet.core.text import item_id, letters_key, loose_key
from tercet.formats.release.layout import list_releases, scores_folder
from tercet.formats.sources.registry import REDDIT, post_named
from tercet.release.contents.privacy import held_items
from tercet.release.existing import only_release, partial_folder
from tercet.study.backup import erase_from_backups
from tercet.study.folder import Study
from tercet.study.records.collections import bar, read_barred
from tercet.study.records.items import read_origins, read_texts, read_whole_items
from tercet.study.records.lineage import ItemFinder, no_such_item
from tercet.study.records.quotations import (
    erase_quotations,
    is_distinctive,
    keep_hashes,
    set_searched,
    withdrawn_texts,
)
from tercet.study.records.revisions import (
    add_withdrawn_text,
    erase_items,
    register_releases,
    register_withdrawals,
    with_corrections,
    work_on,
)
from tercet.workflows.agree import agree, save_report
from tercet.workflows.withdraw_files import Traces, files_under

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
    study: Study, items: str | Iterable[str], *, everywhere: bool | None = None, reason: str = ""
) -> Withdrawal:
    """Erase items' texts for good, and keep hashes so that they do not come back.

    The texts go from the database and its log, other items and their details, written answers,
    comments, reasons, reports, runs, checkpoints, backups, rounds' files and Label Studio tasks,
    and so from all later releases. It is safe to repeat, and a repeat finishes what a fault left
    undone.

    Args:
        items: each an item's id or whole text, the whole text of a context, or a Reddit post's
            full name or address, which stands for all the items from that post or under it.
        everywhere: True withdraws every item that quotes them or has them as context. False lets
            their words stay in other items, comments and the guidelines. By default those items
            go too, and it stops where the text may be a common phrase.
        reason: why, for the register that `study_status` gives. Personal details in it are masked.

    Raises:
        CheckFailed: all else is done, but Label Studio or a backup could not be changed.
    """
    with only_release(study):  # one that is being built would hold the texts
        with study.store.writing():
            whole = read_whole_items(study)
            named, replies = _named(study, whole, items, everywhere)
            named = with_corrections(study, named)
            keep_hashes(study, read_texts(study, named))
            if everywhere is not None:
                set_searched(study, named, everywhere)
            others, in_context = set[str](), set[str]()
            if everywhere is not False:
                others, in_context = _holding(study, whole, named, replies, everywhere)
            own = with_corrections(study, named | others)
            # These go because their votes were given in that context. Their own words may stay.
            replies = with_corrections(study, replies | in_context) - own
            ids = own | replies
            texts, votes = read_texts(study, own), work_on(study, ids)["vote"]
            keep_hashes(study, read_texts(study, ids))
            set_searched(study, replies, False)
            _bar(study, texts)
            contexts = (text for key in ids & set(whole) for text in whole[key].context.values())
            texts |= {key: text for text in contexts if (key := item_id(text)) in own}
        contexts_shown = {
            text for key in replies & set(whole) for text in whole[key].context.values()
        }
        erasure = erase_texts(study, ids, reason, texts, contexts_shown)
        return replace(finish_withdrawal(study, erasure), votes=votes)


class Erasure(NamedTuple):
    """A withdrawal that has reached the store and the study's own files."""

    ids: set[str]
    texts: Mapping[str, str]
    traces: Traces
    files: list[Path]


def erase_texts(
    study: Study,
    ids: set[str],
    reason: str,
    texts: Mapping[str, str] | None = None,
    contexts: Iterable[str] = (),
) -> Erasure:
    """Erase items whose hashes are kept. It can be part of a larger transaction.

    Args:
        texts: those to search the files for. By default, all the items'.
        contexts: other texts in which they may stand.
    """
    texts = read_texts(study, ids) if texts is None else texts
    searched = withdrawn_texts(study, ids)
    register_withdrawals(study, ids, reason)
    quotations = erase_quotations(study, searched)
    shutil.rmtree(partial_folder(study), ignore_errors=True)
    # The files come first: once the store forgets a text, only its hash can be searched for.
    forms = [text for text in texts.values() if searched.find(text)]
    # A context may quote a text with other punctuation, and reports show it as it is there.
    forms += [text[start:end] for text in contexts for start, end, _ in searched.find(text)]
    traces = Traces(ids, [*forms, *quotations], searched)
    files = Checkpoints(study).erase_withdrawn()
    files += [path for path in _own_files(study) if traces.erase_from(path)]
    withdraw_from_round_files(study, ids)
    erase_items(study, ids)
    return Erasure(ids, texts, traces, files)


def finish_withdrawal(study: Study, erasure: Erasure) -> Withdrawal:
    """Do what must wait for the commit, and say where the texts remain."""
    ids, texts, traces, files = erasure
    study.store.scrub()
    held = {path.name: _held(study, path, ids) for path in list_releases(study.releases)}
    register_releases(study, {key: [name for name in held if key in held[name]] for key in ids})
    releases = [name for name in held if held[name]]
    backups, faults = erase_from_backups(study)
    warnings, unreached = withdraw_from_rounds(study, ids)
    files = [*files, *backups, *_rewrite_report(study)]
    warnings += _left_over(study, traces, texts, releases)
    if unreached or faults:
        keys, left = " ".join(sorted(ids)), "\n".join([*warnings, *unreached, *faults])
        raise CheckFailed(f"Withdrew {keys}.\n{left}", f"Then run `tercet withdraw {keys}`.")
    return Withdrawal(sorted(ids), 0, sorted(set(files)), releases, warnings)


def _named(
    study: Study, items: Mapping[str, Item], names: str | Iterable[str], everywhere: bool | None
) -> tuple[set[str], set[str]]:
    """Return the ids of the texts that are named, and the items whose context is a named post."""
    origins, barred, finder = read_origins(study), read_barred(study), ItemFinder(study)
    origins = origins[origins["source"] == REDDIT]
    contexts = {item_id(text): text for item in items.values() for text in item.context.values()}
    in_context = posts_in_context(origins)
    ids: set[str] = set()
    replies: set[str] = set()
    for name in [names] if isinstance(names, str) else names:
        post = post_named(name) or ""
        found = {*origins["item"][origins["source_id"] == post], *barred.get(post_hash(post), ())}
        shown = [(key, field) for key, field in in_context.get(post, ()) if key in items]
        for text in {items[key].context.get(field, "") for key, field in shown}:
            # A post may say what many others do, and then it goes only from its own replies.
            if is_distinctive(text, study.scheme):
                found.add(add_withdrawn_text(study, text))
        replies |= {key for key, _ in shown}
        bar(study, [(post_hash(post), key) for key in (found | {key for key, _ in shown}) if shown])
        if found or shown:
            ids |= found
        elif key := finder.find(name):
            ids.add(key)
        elif context := contexts.get(item_id(name)) or contexts.get(item_id(mask_personal(name))):
            if everywhere is False:
                raise InputError(
                    "This text stands only as context.",
                    "To take it out of the items that show it, give --everywhere instead.",
                )
            ids.add(add_withdrawn_text(study, context))
        elif key := finder.withdrawn_with(name):
            ids.add(key)
        else:
            raise no_such_item(name)
    if not ids and not replies:
        raise InputError("No item was named.", "Give an id, a whole text or a Reddit post.")
    return ids, replies - ids


def _holding(
    study: Study,
    items: Mapping[str, Item],
    named: set[str],
    replies: set[str],
    everywhere: bool | None,
) -> tuple[set[str], set[str]]:
    """Return the other items that hold a named text: in their own text, and only as context.

    An item that is a named one but for case and punctuation is among the first.
    """
    searched = withdrawn_texts(study, named)
    keys = {items[key].key(loose_key) for key in named if key in items}
    others = {key: item for key, item in items.items() if key not in named}
    twins = {key for key, item in others.items() if keys and item.key(loose_key) in keys}
    texts = {item_id(items[key].text) for key in named if key in items} | named

    @cache
    def quoted(text: str) -> int:
        found = searched.find(text)
        return max((len(letters_key(text[one.start : one.end])) for one in found), default=0)

    @cache
    def as_context(text: str) -> int:
        return len(letters_key(text)) if item_id(text) in texts else quoted(text)

    rest = {key: item for key, item in others.items() if key not in twins}
    in_text = {key: length for key, item in rest.items() if (length := quoted(item.text))}
    in_context = {
        key: length
        for key, item in rest.items()
        if key not in replies and (length := max(map(as_context, item.context.values()), default=0))
    }
    quoting = in_context | in_text
    is_short = any(length < _SHORTEST_QUOTATION for length in quoting.values())
    if (is_short or len(quoting) > _MOST_QUOTING_ITEMS) and not everywhere:
        raise InputError(
            f"The same words stand in {counted(len(quoting), 'other item')}, with "
            f"{counted(work_on(study, quoting)['vote'], 'vote')}: {listing(sorted(quoting))}.",
            "Add --everywhere to withdraw those too"
            + (", or --item-only if the words may stay there." if keys else "."),
        )
    return twins | set(in_text), set(in_context)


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


def _held(study: Study, release: Path, ids: set[str]) -> set[str]:
    try:
        return held_items(study, release, ids)
    except InputError:
        return ids  # it cannot be shown to be free of them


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
