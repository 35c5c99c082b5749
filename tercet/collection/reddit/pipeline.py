"""The one pipeline that every post goes through, from a dump or from the live API."""

from collections import Counter
from typing import Any

from tercet.collection.funnel import first_objection
from tercet.collection.reddit import filters
from tercet.collection.reddit.deletions import Deletions
from tercet.collection.reddit.markdown import cut
from tercet.collection.reddit.posts import Post, Stub
from tercet.collection.reddit.sample import Copy, Sample
from tercet.collection.reddit.selection import ANY_LANGUAGE, Selection
from tercet.collection.reddit.terms import Terms, words_of

POSTS = "posts"
TEXTS = "texts"
BAD_LINE = "bad line"
STUB = "comment stub"
NOTHING_LEFT = "no text of its own"
POST_REASONS = (BAD_LINE, STUB, *filters.POST_REASONS, NOTHING_LEFT)


class Pipeline:
    """Filters, cuts and samples posts, and counts every drop under its reason."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.counts: Counter[str] = Counter()
        self.sample = Sample(selection.quotas, selection.seed)
        self.deletions = Deletions()
        self._terms = Terms(selection.terms) if selection.terms else None
        self._record_filters = filters.record_filters(selection)
        self._wording_filters = filters.wording_filters(self._terms)
        self._text_filters = filters.text_filters(selection)
        self._language = "en" if selection.language == ANY_LANGUAGE else selection.language

    def feed(self, post: Post | Stub) -> None:
        self.counts[POSTS] += 1
        if reason := STUB if isinstance(post, Stub) else self._take(post):
            self.counts[reason] += 1

    def count_dropped(self, reason: str, posts: int) -> None:
        """Count posts that a reader dropped before they got here."""
        self.counts[POSTS] += posts
        self.counts[reason] += posts

    def _take(self, post: Post) -> str | None:
        if reason := first_objection(self._record_filters, post):
            # A record that is dropped for its date may still say that the post is gone.
            if reason != filters.OTHER_SUBREDDIT and filters.taken_down(post):
                self.deletions.add(post.id)
            return reason
        if reason := first_objection(self._wording_filters, filters.seen(post)):
            return reason
        pieces = cut(post, self.selection.unit, self._language, self.selection.max_words)
        self.counts[TEXTS] += len(pieces)
        for piece in pieces:
            words = words_of(piece.text)
            term = self._terms.best(words) if self._terms else None
            text = filters.Text(*piece, words, term, post.author)
            if reason := first_objection(self._text_filters, text):
                self.counts[reason] += 1
            else:
                origin = (post.thread, post.subreddit, term or "", piece.unit, post.parent)
                self.sample.offer(Copy.dated(post.created, post.id, piece.text, *origin), words)
        return None if pieces else NOTHING_LEFT

    def saved(self) -> dict[str, Any]:
        """Return the state as plain JSON values, which `merge` takes."""
        return {
            "counts": dict(self.counts),
            "sample": self.sample.saved(),
            "deletions": self.deletions.packed(),
        }

    def merge(self, saved: dict[str, Any]) -> None:
        self.counts.update(saved["counts"])
        self.sample.merge(saved["sample"])
        self.deletions.merge(saved["deletions"])
