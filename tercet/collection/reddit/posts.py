"""One record type for submissions and comments, from any dump, export or API reply."""

import math
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from tercet.core.text import whole_characters
from tercet.formats.sources.registry import is_post_id, permalink_parts

Record = Mapping[str, Any]

_LAST_SECOND = 253_402_300_799  # of the year 9999


class Post(NamedTuple):
    """A submission or a comment.

    Attributes:
        id: Reddit's full name for it, such as ``t1_c2715``.
        thread: the full name of the submission that it is, or that it stands under.
        parent: the full name of the post that a comment answers, where the source gives it.
        created: seconds since 1970, where the source gives them.
        author: only for the filters. It is never stored.
        removal: who took the post down, as Reddit or the archive words it.
    """

    id: str
    thread: str
    subreddit: str
    created: int | None
    title: str
    body: str
    author: str = ""
    removal: str = ""
    deleted_later: bool = False
    official: bool = False
    parent: str = ""

    @property
    def is_comment(self) -> bool:
        return self.id.startswith("t1_")


class Stub(NamedTuple):
    """Reddit's placeholder for comments that a reply leaves out."""

    children: tuple[str, ...]


def post_from(record: Record) -> Post:
    """Read one record. Raises ValueError, with the cause, for one that is no post."""
    title = _text(record, "title")
    bodies = [key for key in ("selftext", "body", "text") if key in record]
    if not (title or bodies):
        raise ValueError("it has no title, selftext or body")
    link = permalink_parts(_text(record, "permalink", "full_link", "link", "url"))
    is_submission = (title or bodies == ["selftext"]) and not _is_reply(record, link)
    name = _fullname(record, "t3_" if is_submission else "t1_", link)
    thread = _text(record, "link_id", "submission_id", "post_id") or link.get("thread") or name
    meta = record.get("_meta")
    return Post(
        id=name,
        thread=name if name.startswith("t3_") else _prefixed(thread, "t3_"),
        subreddit=subreddit_name(_text(record, "subreddit") or link.get("subreddit", "")),
        created=_seconds(_text(record, "created_utc", "created", "date", "timestamp")),
        title=title if is_submission else "",  # beside a comment it is the thread's
        body=_text(record, *bodies),
        author=_text(record, "author").removeprefix("u/"),
        removal=_text(record, "removed_by_category"),
        deleted_later=isinstance(meta, Mapping) and bool(meta.get("was_deleted_later")),
        official=_text(record, "distinguished").lower() in ("moderator", "admin")
        or _text(record, "stickied").lower() in ("true", "1"),
        parent=_parent(_text(record, "parent_id"), thread),
    )


def _parent(given: str, thread: str) -> str:
    """Some exports leave the kind of post out of the name."""
    return given and _prefixed(given, "t3_" if given == thread.removeprefix("t3_") else "t1_")


def _is_reply(record: Record, link: Mapping[str, str]) -> bool:
    """Tell a comment that stands beside its thread's title from a submission."""
    own = _text(record, "id").removeprefix("t3_")
    thread = _text(record, "submission_id", "post_id").removeprefix("t3_")
    return bool(
        _text(record, "name").startswith("t1_")
        or _text(record, "link_id", "parent_id", "comment_id")
        or (own and thread and own != thread)
        or ("comment" in link and _text(record, "permalink"))
    )


def subreddit_name(name: str) -> str:
    kind, _, name = name.strip().strip("/").rpartition("/")
    return f"u_{name}" if kind.rpartition("/")[2] in ("u", "user") else name


def records_in(reply: object) -> Iterator[Record | Stub]:
    """Walk an API reply: listings, comment trees, and the archives' ``{"data": [...]}``."""
    waiting = [reply]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += reversed(node)
        elif isinstance(node, Mapping):
            data = node.get("data")
            if node.get("kind") == "more" and isinstance(data, Mapping):
                yield Stub(tuple(data.get("children") or ()))
            elif inner := [node[k] for k in ("json", "data", "children", "things") if k in node]:
                waiting += inner
            else:
                yield node
                waiting.append(node.get("replies"))


def _text(record: Record, *keys: str) -> str:
    for key in keys:
        value = record.get(key)
        if isinstance(value, str):
            if value:
                return whole_characters(value)
        elif isinstance(value, int | float):
            return str(value)
    return ""


def _prefixed(name: str, prefix: str) -> str:
    return name if name.startswith(("t1_", "t3_")) else prefix + name


def _fullname(record: Record, prefix: str, link: Mapping[str, str]) -> str:
    own = _prefixed(
        _text(record, *(("comment_id", "id") if prefix == "t1_" else ("id", "post_id"))), prefix
    )
    linked = prefix + link.get("thread" if prefix == "t3_" else "comment", "")
    names = [own, _text(record, "name"), linked]
    if own[3:].isdigit() and "permalink" in record:
        names.reverse()  # a spreadsheet may have turned an id such as 12e4 into 120000
    for name in map(str.strip, names):
        if is_post_id(name):
            return name
    raise ValueError("it has no post id")


def _seconds(value: str) -> int | None:
    if not (value := value.strip()):
        return None
    try:
        number = float(value.replace(",", "."))
    except ValueError:
        try:
            moment = datetime.fromisoformat(value.removesuffix(" UTC"))
        except ValueError:
            return None
        number = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if not math.isfinite(number):
        return None
    number = number / 1000 if number > _LAST_SECOND else number  # milliseconds
    return int(number) if 0 < number <= _LAST_SECOND else None
