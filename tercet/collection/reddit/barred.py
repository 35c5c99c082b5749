"""Hashes of what was withdrawn, which keep it out when it comes back in another shape."""

from tercet.collection.reddit.sample import Copy, repost_key
from tercet.collection.reddit.terms import words_of
from tercet.core.text import digest, item_id
from tercet.study.collections import read_barred
from tercet.study.folder import Study
from tercet.study.items import read_texts


def post_hash(post: str) -> str:
    return digest(f"post {post}", 20)


def repost_hash(text: str) -> str:
    return digest(f"text {repost_key(words_of(text))}", 20)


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
