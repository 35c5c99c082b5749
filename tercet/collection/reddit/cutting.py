"""Cuts a post into the texts that may become items: its sentences, or all of it."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tercet.collection.reddit.markdown import clean_body, clean_title
from tercet.collection.reddit.posts import Post
from tercet.core.text import letters_key

Unit = Literal["auto", "sentence", "post"]

# Part of every origin and checkpoint. Raise it with any change to the text that comes out, and
# keep the old way for `restore`, on which releases of Reddit ids depend.
CLEANING_VERSION = 1

# The splitter takes these for the end of a sentence even when the sentence plainly goes on.
_ABBREVIATION = re.compile(r"\b(?:[IVX]+|[A-Za-z]|vols?|pp|ca|ch|no|approx|etc|vs|esp|incl)\.\W*$")
_ELLIPSIS = ".… "
_AFTER_ASIDE = re.compile(r"(?<=[a-z]{2}[.?!]\) )(?=[A-Z])")
_QUOTED_END = re.compile(r"(?:[?!][\"”')]|\.\.\.|…)\s*$")


class Piece(NamedTuple):
    text: str
    unit: Literal["sentence", "post"]
    in_title: bool = False


def paragraphs_of(post: Post) -> list[str]:
    """Return the cleaned title and paragraphs, without a title that the body repeats."""
    title, body = clean_title(post.title), clean_body(post.body)
    if not title or (body and letters_key(" ".join(body[:3])).startswith(letters_key(title))):
        return body
    if body and _runs_on(title, body[0]):
        return [f"{title.rstrip(_ELLIPSIS)} {body[0].lstrip(_ELLIPSIS)}".strip(), *body[1:]]
    return [title, *body]


def _runs_on(title: str, opening: str) -> bool:
    """Tell whether a title's sentence goes on in the body, as a joke's often does."""
    trails_off = title.endswith(("..", "…"))
    takes_up = opening.startswith(("..", "…"))
    is_lower = opening.lstrip(_ELLIPSIS)[:1].islower()
    return is_lower and (trails_off or (takes_up and title[-1] not in ".?!"))


def cut(post: Post, unit: Unit, language: str, max_words: int) -> list[Piece]:
    """Cut a post. A joke needs its punch line, so by default a short one stays whole."""
    paragraphs = paragraphs_of(post)
    whole = "\n".join(paragraphs)
    is_joke = not post.is_comment and "joke" in post.subreddit.lower()
    if unit == "post" or (unit == "auto" and is_joke and len(whole.split()) <= max_words):
        return [Piece(whole, "post")] if whole else []
    return [
        Piece(sentence, "sentence", in_title=not (number or post.is_comment))
        for number, paragraph in enumerate(paragraphs)
        for sentence in sentences_of(paragraph, language)
    ]


def sentences_of(paragraph: str, language: str) -> Iterator[str]:
    import sentencex

    held = ""
    segments = sentencex.segment(language, paragraph)
    for piece in (part for segment in segments for part in _AFTER_ASIDE.split(segment)):
        if held.strip() and not _goes_on(held, piece):
            yield held.strip()
            held = ""
        held += piece
    if held.strip():
        yield held.strip()


def _goes_on(before: str, piece: str) -> bool:
    start, end = piece.lstrip()[:1], before[-16:]
    if not start or start in ",;:)" or not any(map(str.isalnum, piece)):
        return True
    if start.isdigit() or start.islower():
        return bool(_ABBREVIATION.search(end) or (start.islower() and _QUOTED_END.search(end)))
    return False
