"""The keys under which texts, labels and names are compared, its words, and its escaping."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import regex

_ASCII_WORD = re.compile("[a-z0-9]+")
_ASCII_SIGNS = bytes(code for code in range(128) if not chr(code).isalnum())
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_TYPED_SIGN = re.compile(r"-(?<!\w-)(?=\d)|[:;]-?[()](?!\w)")
_SIGN_BY_ENDING = {"-": "\N{MINUS SIGN}", ")": "☺", "(": "☹"}
# Unicode calls these symbols or marks, but they stand for quotes, lost characters and styles.
_MEANINGLESS = "`^\ufffd\ufe0e\ufe0f"
_MINUS = re.compile(r"(?<![^\W_])-(?=\d)")
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)[.,]0{1,2}|([+-]?\d+)\.0+")


def normalise(text: str) -> str:
    """Return the text in NFC with its whitespace collapsed."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def whole_characters(text: str) -> str:
    """Replace the halves of emoji that JSON can hold and UTF-8 cannot."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def digest(text: str, length: int = 16) -> str:
    """Return the start of the text's SHA-256 in hexadecimal."""
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:length]


def item_id(text: str) -> str:
    """Return the id of a text: a hash of its NFC form with whitespace collapsed.

    The id is part of the study format and never changes.
    """
    # The leading letter keeps spreadsheets from reading an id such as 12e4 as a number.
    return "t" + digest(normalise(text))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


class _KeptCharacters(dict[int, int | None]):
    """A table for `str.translate` that keeps letters, marks, digits and symbols."""

    def __missing__(self, code: int) -> int | None:
        char = chr(code)
        kept = char == "%" or (unicodedata.category(char)[0] in "LMNS" and char not in _MEANINGLESS)
        return self.setdefault(code, code if kept else None)


_KEPT = _KeptCharacters()


def loose_key(text: str) -> str:
    """Return the text without case, spaces and punctuation, for finding leaks and repeats.

    Emoji and signs count, so ``+1`` is not ``-1``, and ``fine :)`` is not ``fine :(``. Different
    items may share a loose key, so it must never merge them.
    """
    signed = _TYPED_SIGN.sub(lambda sign: _SIGN_BY_ENDING[sign[0][-1]], _folded(text))
    return signed.translate(_KEPT) or normalise(text)


def letters_key(text: str) -> str:
    """Return the text's letters and digits without case: a loose key without emoji and signs.

    Its values never change. Studies store hashes of it, by which they know withdrawn texts and
    groups, and published data sets are split by it.
    """
    if text.isascii():
        key = text.encode().translate(None, _ASCII_SIGNS).lower().decode()
    else:
        # Marks stay: in many scripts they are the vowels.
        key = "".join(char for char in _folded(text) if unicodedata.category(char)[0] in "LMN")
    return key or normalise(text)


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """Return the key under which ``Yes`` and ``yes ``, or ``1`` and ``1.0``, are one label."""
    key = normalise(label).casefold()
    number = _WHOLE_NUMBER.fullmatch(key)
    return (number[1] or number[2]) if number else key


def name_key(name: str) -> str:
    """Return the key under which ``Worker ID`` and ``worker_id`` are one column or question.

    A minus sign counts, so ``mood.1`` is not ``mood.-1``.
    """
    return letters_key(_MINUS.sub("minus", name) if "-" in name else name)


def person_key(name: str) -> str:
    """Return the key under which ``Ana`` and ``ana `` are one annotator."""
    return normalise(name).casefold()


# These scripts put no spaces between words, so each of their characters counts as one.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_CHARACTER = rf"[{_UNSPACED}&&[\pL\pM\pN]]\pM*"
_CHARACTERS = regex.compile(_CHARACTER, regex.VERSION1)
_WORD = rf"{_CHARACTER}|[[\pL\pM\pN]--{_UNSPACED}]+"
_WORDS = regex.compile(f"({_WORD})", regex.VERSION1)
_ASCII_WORDS = re.compile("([A-Za-z0-9]+)")  # the same words, found several times faster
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
            yield Word(_word_key(word), *match.span())


def _word_key(word: str) -> str:
    return word.lower() if word.isascii() else "".join(_WORDS.findall(_folded(word)))


def words_of(text: str) -> list[str]:
    """Return the keys of `words_in`, quickly: the words in any script, in one form and no case."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return list(map(_word_key, _WORDS.findall(text)))


def spaced_words(text: str) -> list[str]:
    """Return the words as a reader counts them, so that ``don't`` is one and keeps its signs.

    As in `words_in`, each character of a script with no spaces is a word.
    """
    return (text if text.isascii() else _CHARACTERS.sub(r" \g<0> ", text)).split()


@lru_cache(maxsize=1024)
def word_bounds(text: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the offsets at which the words of `words_in` start, and those at which they end."""
    gaps_and_words = (_ASCII_WORDS if text.isascii() else _WORDS).split(text)
    edges = tuple(accumulate(map(len, gaps_and_words)))
    return edges[:-1:2], edges[1::2]


def has_escapes(text: str) -> bool:
    return bool(_ANY_ESCAPE.search(text))


def runs_on(text: str) -> bool:
    """Tell whether the text is in a script where no space need mark the end of a word."""
    return not text.isascii() and bool(_RUNS_ON.search(text))


_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&#~$]|(?<=\{)[{%]|(?<=:)/|(?<=www)\.|@")
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"*": "{*}", "κ": r"$\kappa$", "α": r"$\alpha$", "’": "'", "“": "``", "”": "''"}
    | {"−": "$-$", "ε": r"$\varepsilon$"}
)


def in_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _CONTROL.sub(" ", text))


def in_latex(text: str) -> str:
    return _CONTROL.sub(" ", text).translate(_LATEX)
