"""What is known of each public source: address, digest, licence, duties and citation."""

import re
from collections.abc import Collection, Mapping
from functools import cache

from pydantic import RootModel

from tercet.core.resources import shipped
from tercet.core.toml import StrictModel, parse_toml, read_prose

STEREOSET = "stereoset"
CROWS_PAIRS = "crows-pairs"
REDDIT = "reddit"

_POST_ID = re.compile(r"t[13]_[a-z0-9]{1,16}")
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


@cache
def public_sources() -> Mapping[str, PublicSource]:
    """Return the registry, by the name that a source has in a study."""
    path = shipped("data") / "sources.toml"
    return parse_toml(read_prose(path), RootModel[dict[str, PublicSource]], path).root
