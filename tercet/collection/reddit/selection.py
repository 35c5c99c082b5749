"""The settings that decide which texts are taken, and the test of their language.

Statistical identifiers mistake terse or informal English for other languages, which would
drop just the kind of text that is wanted. Here a text is kept unless it shows otherwise.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache
from importlib import metadata
from typing import get_args

import tercet
from tercet.collection.reddit.markdown import CLEANING_VERSION, Unit
from tercet.core.errors import InputError, listing
from tercet.core.text import digest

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


_CHECKPOINT_FORMAT = 3
_SHAPING_PACKAGES = ("markdown-it-py", "sentencex", "stopwordsiso")
_SUBREDDIT = re.compile(r"[a-z0-9][a-z0-9_.:-]{0,30}")
_QUOTA_WORDS = ("for a term in a subreddit", "for a subreddit", "in all")
_UNIT_WORDS = {"auto": "sentences, and whole jokes", "sentence": "sentences", "post": "whole posts"}
_PERIOD = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?")


@dataclass(frozen=True)
class Quotas:
    """The most texts to keep: for a term in one subreddit, for a subreddit, and in all."""

    per_term: int | None
    per_subreddit: int | None
    limit: int


@dataclass(frozen=True)
class Selection:
    """Attributes are as in `collect_reddit`. Subreddits are in lower case; times are seconds."""

    subreddits: tuple[str, ...]
    terms: tuple[str, ...]
    start: int | None
    end: int | None
    unit: Unit
    min_words: int
    max_words: int
    language: str
    quotas: Quotas
    seed: int

    def __post_init__(self) -> None:
        check_language(self.language)
        if odd := [name for name in self.subreddits if not _SUBREDDIT.fullmatch(name)]:
            raise InputError(f"{odd[0]!r} is no subreddit's name.", "Write it as in AskHistorians.")
        if self.unit not in get_args(Unit):
            raise InputError(f"There is no unit {self.unit!r}.", f"Use {listing(get_args(Unit))}.")
        if self.min_words > self.max_words:
            raise InputError("--min-words is more than --max-words.", "Change one of them.")
        if self.start is not None and self.end is not None and self.start >= self.end:
            raise InputError("--since is later than --until.", "Change one of them.")
        if any(quota is not None and quota < 1 for quota in astuple(self.quotas)):
            raise InputError("A quota is less than 1.", "Give 1 or more.")

    def in_words(self) -> dict[str, str]:
        """Describe all but the terms, for a release's card."""
        days = []
        if self.start is not None:
            days.append(f"from {datetime.fromtimestamp(self.start, UTC):%Y-%m-%d}")
        if self.end is not None:
            days.append(f"up to {datetime.fromtimestamp(self.end - 1, UTC):%Y-%m-%d}")
        quotas = zip(astuple(self.quotas), _QUOTA_WORDS, strict=True)
        most = ", ".join(f"{quota:,} {words}" for quota, words in quotas if quota)
        return {
            "subreddits": ", ".join(self.subreddits) or "any",
            "dates": " ".join(days) or "any",
            "texts": _UNIT_WORDS[self.unit],
            "length": f"{self.min_words} to {self.max_words} words",
            "language": self.language,
            "sampling": f"at random with seed {self.seed}, at most {most}",
        }

    def fingerprint(self, *more: object) -> str:
        """Name a checkpoint, which is of use only under the very same settings."""
        return digest(repr((_versions(), astuple(self), more)), 24)


@cache
def _versions() -> list[object]:
    packages = map(metadata.version, _SHAPING_PACKAGES)
    return [_CHECKPOINT_FORMAT, CLEANING_VERSION, tercet.__version__, *packages]


def period(given: str | date) -> tuple[int, int]:
    """Return the first second of a year, month or day in UTC, and the first one after it."""
    found = _PERIOD.fullmatch(
        f"{given:%Y-%m-%d}" if isinstance(given, date) else str(given).strip()
    )
    try:
        if not found:
            raise ValueError
        year, month, day = (int(part or 1) for part in found.groups())
        start = datetime(year, month, day, tzinfo=UTC)
        if found[3]:
            end = start + timedelta(days=1)
        else:
            end = (start + timedelta(days=31 if found[2] else 366)).replace(day=1)
    except (ValueError, OverflowError):
        mend = "Write it as 2021, 2021-06 or 2021-06-13."
        raise InputError(f"{given!r} is not a date.", mend) from None
    return int(start.timestamp()), int(end.timestamp())
