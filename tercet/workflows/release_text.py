"""Puts the text back into a release that holds Reddit ids in its place."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tercet.collection.reddit.archives import Tally
from tercet.collection.reddit.dumps import read_dump
from tercet.collection.reddit.filters import taken_down
from tercet.collection.reddit.markdown import paragraphs_of, sentences_of
from tercet.collection.reddit.posts import Post
from tercet.collection.reddit.scan import dump_files, workers_that_fit
from tercet.core.errors import InputError, counted
from tercet.core.files import Files, StrPath, file_list
from tercet.core.parallel import run_jobs
from tercet.core.personal import mask_personal
from tercet.core.progress import progress_bar
from tercet.core.text import item_id
from tercet.core.toml import read_prose
from tercet.formats.release.layout import SCHEME
from tercet.formats.release.reading import open_release
from tercet.formats.sources.registry import is_post_id
from tercet.release.existing import staged
from tercet.release.files.writing import write_splits

_MAY_END = re.compile(r"(?<=[^\w\s,])")
_MOST_PIECES = 40


def restore_texts(
    dumps: Files,
    wanted: Iterable[tuple[str, str]],
    *,
    subreddits: Iterable[str] = (),
    workers: int | None = None,
) -> dict[str, str]:
    """Return the text of each wanted item that the dumps hold, by item id.

    An item's id is a hash of its text, so a text that is returned is the right one, and the
    settings under which it was collected need not be known. A post that any dump marks as
    deleted or removed is not restored.

    Args:
        wanted: pairs of a post's full name, such as ``t1_c2715``, and an item id.
        subreddits: where the posts are, if known. It makes the scan several times as fast.
    """
    items: dict[str, set[str]] = defaultdict(set)
    for post, item in wanted:
        items[post].add(item)
    jobs = [(path, dict(items), tuple(subreddits)) for path in dump_files(file_list(dumps))[0]]
    texts: dict[str, dict[str, str]] = defaultdict(dict)
    deleted: set[str] = set()
    with progress_bar("Dumps searched", len(jobs)) as advance:
        finished = run_jobs(_search, jobs, workers=workers or workers_that_fit())
        for done, (_, (found, marked)) in enumerate(finished, start=1):
            for post, of_post in found.items():
                texts[post] |= of_post
            deleted |= marked
            advance(done)
    return dict(sorted(pair for post in texts.keys() - deleted for pair in texts[post].items()))


def _search(
    job: tuple[Path, dict[str, set[str]], tuple[str, ...]],
) -> tuple[dict[str, dict[str, str]], set[str]]:
    """Return the wanted texts by post and item, and the wanted posts that are marked deleted."""
    path, items, subreddits = job
    texts: dict[str, dict[str, str]] = defaultdict(dict)
    deleted, tally = set(), Tally()
    for post in read_dump(path, tally, subreddits=subreddits):
        if not isinstance(post, Post) or post.id not in items:
            continue
        if taken_down(post):
            deleted.add(post.id)
        else:
            missing = set(items[post.id])
            for text in _possible_texts(post):
                if (key := item_id(text)) in missing:
                    texts[post.id][key] = text
                    missing.remove(key)
                    if not missing:
                        break
    if tally.fault:
        cause = f"The file is {tally.fault} after line {tally.lines:,}."
        raise InputError(cause, "Download it again.", path=path)
    return texts, deleted


def _possible_texts(post: Post) -> Iterator[str]:
    paragraphs = paragraphs_of(post)
    yield "\n".join(paragraphs)
    # A text that came by `import` or `collect file` was not cleaned.
    for whole in (post.body, post.title, f"{post.title} {post.body}"):
        yield from (whole.strip(), mask_personal(whole).strip())
    for paragraph in paragraphs:
        yield from sentences_of(paragraph, "en")
    # Another language, or another version of the splitter, may have cut at any other mark.
    for paragraph in paragraphs:
        pieces = _MAY_END.split(paragraph)
        for start in range(len(pieces)):
            for end in range(start + 1, min(start + _MOST_PIECES, len(pieces)) + 1):
                yield "".join(pieces[start:end]).strip()


@dataclass(frozen=True)
class Restored:
    """The outcome of `restore_text`.

    Attributes:
        missing: the ids of the items that no dump holds, or whose posts were deleted.
    """

    path: Path
    restored: int
    missing: list[str]
    warnings: list[str]


def restore_text(
    release: StrPath,
    dumps: Files,
    out: StrPath,
    *,
    subreddits: Sequence[str] = (),
    workers: int | None = None,
) -> Restored:
    """Write the release's splits, with their text, to a new folder that `train` and `audit` read.

    An item's id is the hash of its text, so a restored text is the one that was labelled. Items
    that are not found are left out. The release itself does not change.

    Args:
        subreddits: where the posts are, if known. It makes the scan faster.
    """
    opened, target = open_release(release), Path(out).resolve()
    rows, origins = opened.rows, opened.record("origins")
    wanted = rows.index[rows["text"].isna()]
    if wanted.empty:
        raise InputError("This release holds all its texts.", "Use it as it is.", path=opened.path)
    if target.is_relative_to(opened.path.resolve()):
        raise InputError("A release never changes.", "Name a folder outside it.", path=out)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError("This is not an empty folder.", "Name a new one with --out.", path=out)
    posts = origins[origins["source_id"].map(is_post_id) & origins["item"].isin(wanted)]
    pairs = zip(posts["source_id"], posts["item"], strict=True)
    texts = restore_texts(dumps, pairs, subreddits=subreddits, workers=workers)
    if not texts:
        raise InputError(
            f"The dumps hold none of the {counted(len(wanted), 'withheld text')}.",
            "Give the dumps that hold the posts in the release's records/origins.parquet. A post "
            "that any of them marks as deleted is not restored.",
        )
    rows = rows.assign(text=rows["text"].astype(object).fillna(texts))
    missing = rows.index[rows["text"].isna()]
    with staged(target.with_name(f".{target.name}.partial"), target) as scratch:
        write_splits(scratch, rows.drop(missing), opened.scheme, read_prose(opened.path / SCHEME))
    warning = (
        f"{counted(len(missing), 'item')} could not be restored, and so scores on this folder are "
        "not on the release's own items. Their posts were deleted, or are in other dumps."
    )
    return Restored(target, len(texts), list(missing), [warning] if len(missing) else [])
