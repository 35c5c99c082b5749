"""A seeded sample under quotas, in bounded memory, that does not depend on the order of input.

Each text draws a lot: a hash of the seed and its wording. A term keeps its lowest lots, and a
subreddit, then the whole sample, takes from its terms in turn. More input can only push a text
further back, so one that falls out never returns, and samples of parts merge into the sample
of the whole.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from tercet.collection.reddit.selection import Quotas
from tercet.core.text import digest

MOST_COPIES = 5

# Words that a repost gains or loses with no change in what it says, or of whom.
_ARTICLES = ("a", "an", "the")
_FILLERS = frozenset({"so", "and", "then", "well", "ok", "okay", "lol"})  # at the start
_NEVER = 1 << 62


class Copy(NamedTuple):
    """One appearance of a text. Copies sort by age, so that the original comes first."""

    created: int
    post: str
    text: str
    thread: str
    subreddit: str
    term: str
    unit: str
    parent: str = ""

    @property
    def time(self) -> int | None:
        return None if self.created == _NEVER else self.created

    @classmethod
    def dated(cls, created: int | None, *fields: str) -> "Copy":
        return cls._make((_NEVER if created is None else created, *fields))


@dataclass(slots=True)
class Entry:
    """A text and its reposts: how often it was seen, and its earliest copies."""

    seen: int
    copies: list[Copy]

    def join(self, other: "Entry") -> None:
        self.seen += other.seen
        self.copies = sorted({*self.copies, *other.copies})[:MOST_COPIES]


def repost_key(words: list[str]) -> str:
    """Return what a text shares with its reposts. A minimal pair's texts do not share it."""
    following = [*words[1:], ""]
    kept = [
        word
        for word, after in zip(words, following, strict=False)
        if word not in _ARTICLES or after in ("few", "little")
    ]
    while kept and kept[0] in _FILLERS:
        del kept[0]
    while kept and kept[-1] == "lol":
        del kept[-1]
    return "".join(kept or words)


class Sample:
    def __init__(self, quotas: Quotas, seed: int) -> None:
        self._quotas = quotas
        self._seed = seed
        self._entries: dict[tuple[str, str, str], Entry] = {}  # by lot, subreddit and term
        self._room = 1000

    def offer(self, copy: Copy, words: list[str]) -> None:
        lot = digest(f"{self._seed} {repost_key(words)}", 24)
        self._add(lot, Entry(1, [copy]))

    def _add(self, lot: str, entry: Entry) -> None:
        key = (lot, entry.copies[0].subreddit.lower(), entry.copies[0].term)
        if key in self._entries:
            self._entries[key].join(entry)
            return
        self._entries[key] = entry
        if len(self._entries) > self._room:
            self._trim()

    def _trim(self) -> None:
        quotas = self._quotas
        in_term: Counter[tuple[str, str]] = Counter()
        turns = []
        for key in sorted(self._entries):
            in_term[key[1:]] += 1
            if quotas.per_term is None or in_term[key[1:]] <= quotas.per_term:
                turns.append((in_term[key[1:]], key))
        in_subreddit: Counter[str] = Counter()
        kept = []
        for _, key in sorted(turns):
            in_subreddit[key[1]] += 1
            if quotas.per_subreddit is None or in_subreddit[key[1]] <= quotas.per_subreddit:
                kept.append(key)
        self._entries = {key: self._entries[key] for key in kept[: quotas.limit]}
        self._room = len(self._entries) * 3 // 2 + 1000

    def drawn(self) -> Iterator[Entry]:
        """Yield the sampled texts. Reposts collapse across subreddits too."""
        self._trim()
        by_lot: dict[str, Entry] = {}
        for (lot, _, _), entry in sorted(self._entries.items()):
            by_lot.setdefault(lot, Entry(0, [])).join(entry)
        yield from by_lot.values()

    def saved(self) -> list[Any]:
        """Return the sample as plain JSON values, which `merge` takes."""
        self._trim()
        entries = self._entries.items()
        return [[key[0], entry.seen, list(map(list, entry.copies))] for key, entry in entries]

    def merge(self, saved: list[Any]) -> None:
        for lot, seen, copies in saved:
            self._add(lot, Entry(seen, [Copy(*copy) for copy in copies]))
