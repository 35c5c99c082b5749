"""The words of a text in any script, for finding a name or a quotation in it."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import regex

# These scripts put no spaces between words, so each of their characters counts as one.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = rf"[{_UNSPACED}&&[\pL\pM\pN]]\pM*|[[\pL\pM\pN]--{_UNSPACED}]+"
_WORDS = regex.compile(f"({_WORD})", regex.VERSION1)
_ESCAPE = r"\\[nrt]|&#?\w{1,8};|<br ?/?>"
_WORDS_PAST_ESCAPES = regex.compile(f"{_ESCAPE}|({_WORD})", regex.VERSION1)
_ANY_ESCAPE = regex.compile(_ESCAPE)
# Korean has spaces, but writes a particle straight after a name.
_RUNS_ON = regex.compile(rf"{_UNSPACED}|\p{{Hangul}}")


class Word(NamedTuple):
    """The word at ``text[start:end]``. `key` is its `letters_key`: one form, and no case."""

    key: str
    start: int
    end: int


def words_in(text: str, *, past_escapes: bool = False) -> Iterator[Word]:
    """Yield the words. With `past_escapes`, ``&amp;`` and a written ``\\n`` are not words."""
    for match in (_WORDS_PAST_ESCAPES if past_escapes else _WORDS).finditer(text):
        if word := match[1]:
            if word.isascii():
                yield Word(word.lower(), *match.span())
            else:
                folded = unicodedata.normalize("NFKC", word).casefold()
                yield Word("".join(_WORDS.findall(folded)), *match.span())


def has_escapes(text: str) -> bool:
    return bool(_ANY_ESCAPE.search(text))


def runs_on(text: str) -> bool:
    """Tell whether the text is in a script where no space need mark the end of a word."""
    return not text.isascii() and bool(_RUNS_ON.search(text))
