"""Hashes of what was withdrawn, which keep it out when it comes back in another shape."""

from collections.abc import Iterable

from tercet.collection.reddit.sample import repost_key
from tercet.collection.reddit.terms import words_of
from tercet.core.text import digest
from tercet.study.folder import Study
from tercet.study.memory import read_checkpoint, save_checkpoint

_KEY = "withdrawn"


def post_hash(post: str) -> str:
    return digest(f"post {post}", 20)


def repost_hash(text: str) -> str:
    return digest(f"text {repost_key(words_of(text))}", 20)


def read_barred(study: Study) -> dict[str, list[str]]:
    """Return the hashes of withdrawn posts and texts, each with the items that it stood for."""
    return dict(read_checkpoint(study, _KEY) or {})


def bar(study: Study, hashes: Iterable[tuple[str, str | None]]) -> None:
    """Remember hashes, each with its item, or with None for a post that was never collected."""
    with study.store.writing():
        barred = read_barred(study)
        for key, item in hashes:
            barred[key] = sorted({*barred.get(key, ()), *filter(None, [item])})
        save_checkpoint(study, _KEY, barred)
