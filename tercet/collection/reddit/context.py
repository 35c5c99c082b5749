"""A comment's context: its thread's title, and the post that it answers.

The sample is drawn first, so only the posts that it needs are looked for, and held.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from tercet.collection.reddit import filters
from tercet.collection.reddit.checkpoints import Barrier
from tercet.collection.reddit.markdown import clean_body, clean_title
from tercet.collection.reddit.posts import Post
from tercet.collection.reddit.sample import Copy
from tercet.core.items import LONGEST_CONTEXT, context_fault
from tercet.study.folder import Study
from tercet.study.records.quotations import Withdrawn

TITLE, PARENT = "title", "parent"
CONTEXT_IDS = "context_ids"  # in an origin's details: the post that each field came from

NOT_FOUND = "context not found"
DELETED = "context deleted or removed"
FILTERED = "context filtered out"
TOO_LONG = "context too long"
WITHDRAWN = "context withdrawn"
CONTEXT_REASONS = (NOT_FOUND, DELETED, FILTERED, TOO_LONG, WITHDRAWN)


def field_text(name: str, post: Post) -> str:
    """Return what a post gives as the field ``title`` or ``parent``, cleaned and masked."""
    return clean_title(post.title) if name == TITLE else "\n".join(clean_body(post.body))


def context_ids(details: str) -> dict[str, str]:
    """Return the post behind each field of an item's context, from its origin's details."""
    return dict(json.loads(details).get(CONTEXT_IDS, {})) if CONTEXT_IDS in details else {}


def posts_in_context(origins: pd.DataFrame) -> dict[str, list[tuple[str, str]]]:
    """Return, for each post that stands as context, the items that show it and in which field."""
    posts = defaultdict(list)
    for item, details in zip(origins["item"], origins["details"], strict=True):
        for field, post in context_ids(details).items():
            posts[post].append((item, field))
    return dict(posts)


def posts_around(copy: Copy) -> dict[str, str]:
    """Return the post that each field needs. A text from a submission has no context."""
    return {TITLE: copy.thread, PARENT: copy.parent} if copy.post.startswith("t1_") else {}


class Found(NamedTuple):
    """What a post gives as each field, or the reason why that field cannot be shown."""

    texts: dict[str, str]
    reasons: dict[str, str]


def as_context(post: Post) -> Found:
    names = (PARENT,) if post.is_comment else (TITLE, PARENT)
    if filters.taken_down(post):
        return Found({}, dict.fromkeys(names, DELETED))
    if len(post.title) + len(post.body) > filters.MOST_CHARACTERS:
        return Found({}, dict.fromkeys(names, TOO_LONG))
    found = Found({}, {})
    for name in names:
        text = field_text(name, post)
        # A submission need have no body. A comment with no words of its own explains no reply.
        if filters.objection_as_context(post, text) or (post.is_comment and not text):
            found.reasons[name] = FILTERED
        elif len(text) > LONGEST_CONTEXT:
            found.reasons[name] = TOO_LONG
        else:
            found.texts[name] = text
    return found


def without_withdrawn(study: Study, posts: Mapping[str, Found]) -> dict[str, Found]:
    barrier, withdrawn = Barrier(study), Withdrawn(study)
    kept = {}
    for post, (texts, reasons) in posts.items():
        gone = {
            name: WITHDRAWN
            for name, text in texts.items()
            if barrier.stops_post(post) or withdrawn.bars_as_context(text)
        }
        kept[post] = Found(
            {name: texts[name] for name in texts if name not in gone}, reasons | gone
        )
    return kept


def context_of(copy: Copy, posts: Mapping[str, Found], deleted: set[str]) -> dict[str, str] | str:
    """Return a sampled text's context, or the reason why it is dropped for want of one."""
    context: dict[str, str] = {}
    for name, post in posts_around(copy).items():
        texts, reasons = posts.get(post, Found({}, {}))
        if post in deleted or name not in texts:
            return DELETED if post in deleted else reasons.get(name, NOT_FOUND)
        context |= {name: texts[name]} if texts[name] else {}
    return TOO_LONG if context_fault(context) else context


def wanted_posts(copies: Iterable[Copy]) -> set[str]:
    return {post for copy in copies for post in posts_around(copy).values() if post}
