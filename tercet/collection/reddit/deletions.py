"""The posts that any dump marks as deleted. They stay out, though another dump holds the text."""

import base64
import zlib
from array import array
from collections.abc import Iterable

import numpy as np

from tercet.core.errors import InputError, counted, listing
from tercet.formats.sources.registry import is_post_id
from tercet.study.folder import Study
from tercet.study.records.collections import read_deletions, remember_deletions
from tercet.study.records.items import read_origins


class DeletedItems(InputError):
    """The study has items whose posts are now known to be deleted. `items` has their ids."""

    def __init__(self, items: list[str]) -> None:
        super().__init__(
            f"The posts of {counted(len(items), 'item')} in the study have been deleted or "
            f"removed: {listing(items, 5)}. Nothing was collected.",
            "Add --withdraw-deleted to withdraw them for good. Their votes then stop counting.",
        )
        self.items = items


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
    posts = np.array([*sampled, *filter(is_post_id, origins["source_id"])], dtype=object)
    numbers = np.array([_number(post) for post in posts], dtype=np.int64)
    deleted: set[str] = set()
    for packed in read_deletions(study):
        marked = np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<i8").cumsum()
        deleted.update(posts[np.isin(numbers, marked)])
    is_gone = origins["source_id"].isin(deleted)
    if gone := set(origins["item"][is_gone]) - set(origins["item"][~is_gone]):
        raise DeletedItems(sorted(gone))
    return deleted


def _number(post: str) -> int:
    """Read ``t1_c2715`` as the base-36 number 1c2715."""
    return int(post[1] + post[3:], 36) % (1 << 63)
