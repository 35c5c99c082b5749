"""The posts that any dump marks as deleted. They stay out, though another dump holds the text."""

import base64
import zlib
from array import array
from collections.abc import Iterable
from itertools import chain

import numpy as np

from tercet.collection.reddit.context import context_ids
from tercet.core.errors import InputError, counted, listing
from tercet.formats.sources.registry import is_post_id
from tercet.study.folder import Study
from tercet.study.records.collections import read_deletions, remember_deletions
from tercet.study.records.items import read_origins


class DeletedItems(InputError):
    """The study has items whose posts, or whose contexts' posts, are now known to be deleted.

    Attributes:
        items: what to withdraw: the ids of the first kind, and the names of the contexts' posts.
    """

    def __init__(self, items: list[str], to_withdraw: list[str]) -> None:
        super().__init__(
            f"The posts of {counted(len(items), 'item')} in the study have been deleted or "
            f"removed: {listing(items, 5)}. Nothing was collected.",
            "Add --withdraw-deleted to withdraw them for good. Their votes then stop counting.",
        )
        self.items = to_withdraw


class Deletions:
    """Post ids as numbers, since a dump can mark millions. Packed, each takes about a byte."""

    def __init__(self) -> None:
        self._numbers = array("q")
        self._merged: list[str] = []

    def add(self, post: str) -> None:
        self._numbers.append(_number(post))

    def merge(self, packed: Iterable[str]) -> None:
        self._merged += packed

    def packed(self) -> list[str]:
        """Return them as strings. Studies store these, so their form never changes."""
        if not self._numbers:
            return list(self._merged)
        gaps = np.diff(np.unique(self._numbers), prepend=0).astype("<i8")
        return [*self._merged, base64.b64encode(zlib.compress(gaps.tobytes())).decode()]


def deleted_posts(study: Study, found: Deletions, sampled: Iterable[str]) -> set[str]:
    """Remember what a collection found deleted, and return the sampled posts that are.

    Raises `DeletedItems` where all that an item of the study came from is deleted.
    """
    remember_deletions(study, found.packed())
    origins = read_origins(study)
    shown = [set(context_ids(details).values()) for details in origins["details"]]
    named = chain(sampled, origins["source_id"], *shown)
    posts = np.array(list(filter(is_post_id, named)), dtype=object)
    numbers = np.array([_number(post) for post in posts], dtype=np.int64)
    deleted: set[str] = set()
    for packed in read_deletions(study):
        marked = np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<i8").cumsum()
        deleted.update(posts[np.isin(numbers, marked)])
    items, is_own = origins["item"], origins["source_id"].isin(deleted)
    is_gone = is_own | np.array([not deleted.isdisjoint(one) for one in shown], dtype=bool)
    if gone := set(items[is_gone]) - set(items[~is_gone]):
        parents = {p for item, one in zip(items, shown, strict=True) if item in gone for p in one}
        raise DeletedItems(sorted(gone), sorted(gone & set(items[is_own]) | parents & deleted))
    return deleted


def _number(post: str) -> int:
    """Read ``t1_c2715`` as the base-36 number 1c2715."""
    return int(post[1] + post[3:], 36) % (1 << 63)
