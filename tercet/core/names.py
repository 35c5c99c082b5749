"""Finds the names of known people, such as a study's annotators, in text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import permutations

from tercet.core.words import Word, runs_on, words_in

Span = tuple[int, int]

# File names run words together: votesAna2.
_NAME_PART = re.compile(r"[A-Z]?[a-z]+(?![^\W\d_A-Z])|[A-Z]+(?![^\W\d_])|\d+|[^\W\d_]+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_WORKER_ID = re.compile(r"(?=.*\d.*[^\W\d])[^\W_]{10,}")
_WIDEST_GAP = 3  # between two words of one name
# These say what someone does, and alone they name nobody.
_ROLES = frozenset(
    {"adjudicator", "admin", "annotator", "coder", "curator", "expert", "gold"}
    | {"judge", "label", "labeler", "labeller", "lead", "model", "rater", "reviewer", "simulated"}
    | {"student", "team", "test", "the", "user", "worker"}
)


def _plain(word: str) -> str:
    """Names are often typed without their accents."""
    return word if word.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", word))


def _words(text: str) -> list[Word]:
    if text.isascii():
        return list(words_in(text))
    return [word._replace(key=_plain(word.key)) for word in words_in(text)]


def _parts(text: str) -> list[Word]:
    return [Word(_plain(part[0].casefold()), *part.span()) for part in _NAME_PART.finditer(text)]


def _keys(words: Iterable[Word]) -> tuple[str, ...]:
    return tuple(word.key for word in words)


def _telling(word: str) -> bool:
    return word not in _ROLES and len(word) >= (5 if word.isdigit() else 2)


class Names:
    """People, each known by their name, or by the part of their address before the @.

    Case, accents and the Unicode form make no difference.
    """

    def __init__(self, names: Iterable[str], ordinary: Iterable[str] = ()) -> None:
        """`ordinary` holds words that name nobody by themselves, such as a scheme's labels."""
        common = {key for one in ordinary for key in _keys(_words(one))}
        self._whole: set[tuple[str, ...]] = set()
        self._single: set[str] = set()
        self._pairs: set[tuple[str, ...]] = set()
        self._worker_ids: set[str] = set()
        unspaced: set[str] = set()
        for name in {unicodedata.normalize("NFC", one).partition("@")[0] for one in names}:
            keys = _keys(_words(name))
            if len(keys) < 2 and not any(map(_telling, keys)):
                continue
            telling = [key for key in keys if _telling(key) and key not in common]
            self._whole |= {keys, _keys(_parts(name))}
            self._single.update(telling)
            self._pairs.update(permutations((key for key in telling if not key.isdigit()), 2))
            if _WORKER_ID.fullmatch(name):
                self._worker_ids.update(keys)
            if len(letters := [char for char in name if runs_on(char)]) > 1:
                unspaced.add(r"[\s·・]?".join(letters))
        self._longest = max(map(len, self._whole), default=1)
        self._starts = {keys[0] for keys in self._whole if keys}
        self._unspaced = re.compile("|".join(sorted(unspaced, reverse=True)) or "(?!)")

    def full_names(self, text: str) -> Iterator[Span]:
        """Yield what cannot be in a text by chance: two words of one name, or a worker id."""
        yield from self._unspaced_names(text)
        if text.isascii() and self._single.isdisjoint(_ASCII_WORD.findall(text.lower())):
            return  # the quick way, for nearly all texts
        before = Word("", 0, 0)
        for word in _words(text):
            if word.key in self._worker_ids:
                yield word.start, word.end
            elif (before.key, word.key) in self._pairs and word.start - before.end <= _WIDEST_GAP:
                yield before.start, word.end
            before = word

    def in_prose(self, text: str) -> Iterator[Span]:
        """Yield whole names, and any one word of a name unless it is in lower case."""
        yield from self.full_names(text)
        yield from self._among(text, _words(text), any_case=False)

    def in_file_name(self, text: str) -> Iterator[Span]:
        """Yield any word of a name, in any case, even where words are run together."""
        yield from self._unspaced_names(text)
        for words in (_words(text), _parts(text)):
            yield from self._among(text, words, any_case=True)

    def _unspaced_names(self, text: str) -> list[Span]:
        return [] if text.isascii() else [one.span() for one in self._unspaced.finditer(text)]

    def _among(self, text: str, words: list[Word], *, any_case: bool) -> Iterator[Span]:
        keys = _keys(words)
        for at, (key, start, end) in enumerate(words):
            if key not in self._starts and key not in self._single:
                continue
            sizes = range(min(self._longest, len(keys) - at), 0, -1)
            size = next((n for n in sizes if keys[at : at + n] in self._whole), 0)
            stands_out = any_case or not text[start:end].islower() or (size and len(key) > 2)
            if size > 1 or (key in self._single and stands_out):
                yield start, words[at + max(size, 1) - 1].end
