"""Tells whether a short text is in another language, by its script and its commonest words.

Statistical identifiers mistake terse or informal English for other languages, which would
drop just the kind of text that is wanted. Here a text is kept unless it shows otherwise.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

from tercet.core.errors import InputError, listing

ANY_LANGUAGE = "any"

# Spellings of spoken English that are common words elsewhere. Dropping them would skew a study.
_DIALECT = {
    "en": {"ain", "bro", "da", "dat", "dem", "den", "dere", "dey", "dis", "fo", "gon", "imma"}
    | {"ma", "mama", "na", "nah", "ta", "tha", "ur", "wan", "wit", "ya", "yo"}
}
_LAST_LATIN = "\u024f"


def check_language(language: str) -> None:
    import stopwordsiso

    if language != ANY_LANGUAGE and not stopwordsiso.has_lang(language):
        raise InputError(
            f"There is no language {language!r}.",
            f"Give {ANY_LANGUAGE!r}, or one of {listing(sorted(stopwordsiso.langs()), 80)}.",
        )


def is_other_language(words: Sequence[str], language: str) -> bool:
    """Judge a text by its words, in lower case."""
    own, is_latin = _own_words(language)
    words = [word for word in words if not word[0].isdigit()]
    in_script = sum(len(word) for word in words if _is_latin(word) == is_latin)
    if 2 * in_script < sum(map(len, words)):
        return True
    distinct = {word for word in words if len(word) > 1 or word in own}
    native = len(distinct & own)
    if 2 * native >= len(distinct):
        return False
    languages = _languages_by_word()
    foreign = Counter(code for word in distinct - own for code in languages.get(word, ()))
    # Words that both languages have, such as "in" and "die", speak for neither.
    return any(
        count >= 2 and count > sum(code not in languages[word] for word in distinct & own)
        for code, count in foreign.items()
    )


def _is_latin(word: str) -> bool:
    return word[0] <= _LAST_LATIN or "\u1e00" <= word[0] <= "\u1eff"


@cache
def _own_words(language: str) -> tuple[frozenset[str], bool]:
    import stopwordsiso

    words = frozenset(stopwordsiso.stopwords(language)) | _DIALECT.get(language, set())
    return words, 2 * sum(map(_is_latin, words)) > len(words)


@cache
def _languages_by_word() -> dict[str, list[str]]:
    import stopwordsiso

    languages = defaultdict(list)
    for code in sorted(stopwordsiso.langs()):
        for word in stopwordsiso.stopwords(code) | _DIALECT.get(code, set()):
            languages[word].append(code)
    return dict(languages)
