"""Hashes of what was withdrawn, which keep it out when it comes back in another shape."""

from collections.abc import Iterable

from tercet.collection.reddit.sample import Copy, repost_key
from tercet.collection.reddit.terms import words_of
from tercet.core.text import digest, item_id
from tercet.study.folder import Study
from tercet.study.items import read_texts
from tercet.study.memory import read_checkpoint, save_checkpoint

_KEY = "withdrawn"


def post_hash(post: str) -> str:
    return digest(f"post {post}", 20)


def repost_hash(text: str) -> str:
    return digest(f"text {repost_key(words_of(text))}", 20)


def read_barred(study: Study) -> dict[str, list[str]]:
    """Return the hashes of withdrawn posts and texts, each with the items that it stood for."""
    return dict(read_checkpoint(study, _KEY) or {})


def bar(study: Study, hashes: Iterable[tuple[str, str]]) -> None:
    """Remember hashes, each with a withdrawn item."""
    with study.store.writing():
        barred = read_barred(study)
        for key, item in hashes:
            barred[key] = sorted({*barred.get(key, ()), item})
        save_checkpoint(study, _KEY, barred)


class Barrier:
    """Stops reposts of withdrawn texts, and all else from their posts that is not yet an item."""

    def __init__(self, study: Study) -> None:
        with study.store.reading():
            self._hashes = read_barred(study)
            withdrawn = {item for items in self._hashes.values() for item in items}
            self._items = read_texts(study).keys() - withdrawn if withdrawn else set()

    def stops(self, copy: Copy) -> bool:
        if not self._hashes:
            return False
        barred = post_hash(copy.post) in self._hashes or repost_hash(copy.text) in self._hashes
        return not copy.text or (barred and item_id(copy.text) not in self._items)
