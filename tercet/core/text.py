"""The keys under which texts, labels and names are compared."""

import hashlib
import re
import unicodedata

_NOT_ASCII_ALPHANUMERIC = re.compile(r"[^a-z0-9]+")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_TYPED_SIGN = re.compile(r"-(?<!\w-)(?=\d)|[:;]-?[()](?!\w)")
_SIGN_BY_ENDING = {"-": "\N{MINUS SIGN}", ")": "☺", "(": "☹"}
# Unicode calls these symbols or marks, but they stand for quotes, lost characters and styles.
_MEANINGLESS = "`^\ufffd\ufe0e\ufe0f"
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
    folded = unicodedata.normalize("NFKC", text).casefold()
    signed = _TYPED_SIGN.sub(lambda sign: _SIGN_BY_ENDING[sign[0][-1]], folded)
    return signed.translate(_KEPT) or normalise(text)


def letters_key(text: str) -> str:
    """Return the text's letters and digits without case: a loose key without emoji and signs.

    Its values never change. Studies store hashes of it, by which they know withdrawn texts and
    groups, and published data sets are split by it.
    """
    if text.isascii():
        key = _NOT_ASCII_ALPHANUMERIC.sub("", text.lower())
    else:
        # Marks stay: in many scripts they are the vowels.
        folded = unicodedata.normalize("NFKC", text).casefold()
        key = "".join(char for char in folded if unicodedata.category(char)[0] in "LMN")
    return key or normalise(text)


def label_key(label: str) -> str:
    """Return the key under which ``Yes`` and ``yes ``, or ``1`` and ``1.0``, are one label."""
    key = normalise(label).casefold()
    number = _WHOLE_NUMBER.fullmatch(key)
    return (number[1] or number[2]) if number else key


def name_key(name: str) -> str:
    """Return the key under which ``Worker ID`` and ``worker_id`` are one column or question."""
    return letters_key(name)


def person_key(name: str) -> str:
    """Return the key under which ``Ana`` and ``ana `` are one annotator."""
    return normalise(name).casefold()
