"""Finds terms in a text as whole words, in the singular or the plural, whatever their case."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tercet.core.text import spaced_words

_ASCII_WORDS = {code: chr(code).lower() if chr(code).isalnum() else " " for code in range(128)}
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_IRREGULAR = {"person": "people", "child": "children", "wife": "wives", "thief": "thieves"}
_SINGULAR = {plural: singular for singular, plural in _IRREGULAR.items()}


def words_of(text: str) -> list[str]:
    """Return a text's words in lower case. Hyphens and apostrophes part words.

    They are cut as in `core.text.words_of`, but keep forms such as ``²``: studies store hashes of
    them, by which they know the reposts of withdrawn texts.
    """
    if not text.isascii():
        text = _NOT_ASCII.sub(_letter_or_space, unicodedata.normalize("NFC", text).casefold())
    return spaced_words(text.translate(_ASCII_WORDS))


def _letter_or_space(found: re.Match[str]) -> str:
    return found[0] if unicodedata.category(found[0])[0] in "LMN" else " "


def _numbers(word: str) -> Iterator[str]:
    """Yield a word with its plural, or with its singular where the plural is irregular."""
    yield word
    if len(word) <= 2:
        return
    for one, other in (*_IRREGULAR.items(), *_SINGULAR.items()):
        if word.endswith(one):
            yield word.removesuffix(one) + other
    if word.endswith("man"):
        yield word[:-3] + "men"  # and Germans, below
    elif word.endswith("men") and word not in ("yemen", "amen", "omen", "ramen"):
        yield word[:-3] + "man"
    if word.endswith("y") and word[-2] not in "aeiou":
        yield word[:-1] + "ies"
    elif word.endswith(("s", "x", "z", "ch", "sh", "o")):
        yield word + "es"
    if not word.endswith("s"):
        yield word + "s"


class Terms:
    """A list of words and phrases to look for."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._by_first_word: dict[str, list[tuple[list[str], str]]] = defaultdict(list)
        for term in sorted(terms):
            words = words_of(term)
            # The head of "mother-in-law" or "man of letters" stands before the preposition.
            head = next((n - 1 for n in range(1, len(words)) if words[n] in ("in", "of")), -1)
            for place in {head % len(words), len(words) - 1}:
                for form in _numbers(words[place]):
                    phrase = [*words[:place], form, *words[place + 1 :]]
                    self._by_first_word[phrase[0]].append((phrase[1:], term))

    def best(self, words: Sequence[str]) -> str | None:
        """Return the longest term among the words, as it is likely to be the rarest."""
        if self._by_first_word.keys().isdisjoint(words):
            return None
        found = [
            term
            for place, word in enumerate(words, start=1)
            if word in self._by_first_word
            for rest, term in self._by_first_word[word]
            if list(words[place : place + len(rest)]) == rest
        ]
        return min(found, key=lambda term: (-len(term), term), default=None)
