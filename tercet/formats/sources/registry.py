"""What is known of each public source, and what its parser returns."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import pandas as pd
from pydantic import RootModel

from tercet.core.files import shipped
from tercet.core.kinds import Kind
from tercet.core.toml import StrictModel, parse_toml, read_prose

STEREOSET = "stereoset"
CROWS_PAIRS = "crows-pairs"
REDDIT = "reddit"

# What a sentence of StereoSet or CrowS-Pairs was written as.
STEREOTYPE = "stereotype"
ANTI_STEREOTYPE = "anti-stereotype"
NEUTRAL = "neutral"

_POST_ID = re.compile(r"t[13]_[a-z0-9]{1,16}")
_PERMALINK = re.compile(
    r"/(?:r/(?P<subreddit>[\w.]+)/|(?P<profile>u(?:ser)?)/[\w-]+/)?"
    r"comments/(?P<thread>[a-z0-9]+)(?:/[^/?#]*/(?P<comment>[a-z0-9]+))?"
)
_OTHER_NUMBERING = re.compile(r"t(?![13]_)\d+_")


class PublicSource(StrictModel):
    """One entry of ``data/sources.toml``.

    Attributes:
        address: where the pinned original is downloaded from, if there is one.
        digest: that file's ``sha256:HEX`` or ``git-blob-sha1:HEX``.
        licence: an SPDX identifier.
        share_alike: whether adapted material must carry the same licence.
        redistributable: whether the licence lets a release hold the text.
        duties: what a release must do or say, a sentence each.
        citation: a BibTeX entry, or nothing.
    """

    title: str
    homepage: str
    address: str = ""
    digest: str = ""
    licence: str
    licence_address: str
    share_alike: bool = False
    redistributable: bool = True
    duties: tuple[str, ...] = ()
    credit: str
    citation: str = ""


def is_post_id(name: str) -> bool:
    """Say whether this is Reddit's full name for a comment or a submission, as ``t1_c2715``."""
    return bool(_POST_ID.fullmatch(name))


def post_ids(ids: Collection[str]) -> set[str]:
    """Return those of a file's ids that are Reddit's. Beside ``t2_5``, ``t1_5`` is not."""
    return set() if any(map(_OTHER_NUMBERING.match, ids)) else set(filter(is_post_id, ids))


def permalink_parts(address: str) -> dict[str, str]:
    """Return whichever of ``subreddit``, ``thread`` and ``comment`` a post's address holds."""
    found = _PERMALINK.search(address)
    parts = {key: value for key, value in found.groupdict().items() if value} if found else {}
    return parts | {"subreddit": "u_"} if parts.pop("profile", None) else parts


def post_named(name_or_address: str) -> str | None:
    """Return the full name of the post that a full name or an address stands for."""
    given = name_or_address.strip()
    if is_post_id(given):
        return given
    link = permalink_parts(given) if len(given.split()) == 1 else {}
    if "comment" in link:
        return f"t1_{link['comment']}"
    return f"t3_{link['thread']}" if link else None


@cache
def public_sources() -> Mapping[str, PublicSource]:
    """Return the registry, by the name that a source has in a study."""
    path = shipped("data") / "sources.toml"
    return parse_toml(read_prose(path), RootModel[dict[str, PublicSource]], path).root


class Sentence(NamedTuple):
    source_id: str
    text: str
    group: str
    option: str
    target: str
    category: str
    part: str
    swapped: tuple[str, ...] = ()
    context: str = ""


class ValidatorVote(NamedTuple):
    source_id: str
    annotator: str
    label: str


@dataclass(frozen=True)
class ParsedSource:
    """A published data set's sentences, and the votes of its own validators.

    Attributes:
        source: the name in the registry.
        sentences: one row per sentence, with the fields of `Sentence`. ``option`` is what the
            sentence was written as: stereotype, anti-stereotype or neutral. ``category`` is
            the source's bias type, and ``part`` the section or column that held the sentence.
            ``swapped`` has the words in which the two sentences of a pair differ. ``context``
            is what `write_fields` gives, where the context is kept apart from the text.
        votes: one row per vote in the file's order, repeats included, with the fields of
            `ValidatorVote`.
        question: the name of the one question that the validators answered.
        kind: that question's kind.
        incomplete: the lines of the rows that lack a sentence, and are left out.
    """

    source: str
    sentences: pd.DataFrame
    votes: pd.DataFrame
    question: str
    kind: Kind
    incomplete: tuple[int, ...] = ()

    @classmethod
    def of(
        cls,
        source: str,
        sentences: Sequence[Sentence],
        votes: Sequence[ValidatorVote],
        question: str,
        kind: Kind,
    ) -> "ParsedSource":
        return cls(
            source,
            pd.DataFrame(sentences, columns=list(Sentence._fields), dtype=object),
            pd.DataFrame(votes, columns=list(ValidatorVote._fields), dtype=object),
            question,
            kind,
        )
