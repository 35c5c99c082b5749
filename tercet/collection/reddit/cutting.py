"""Cuts a post into the texts that may become items: its sentences, or all of it."""

import re
from collections.abc import Iterator
from typing import Literal

from tercet.collection.reddit.markdown import clean_body, clean_title
from tercet.collection.reddit.posts import Post
from tercet.core.text import loose_key

Unit = Literal["auto", "sentence", "post"]

# Part of every origin and checkpoint. Raise it with any change to the text that comes out.
CLEANING_VERSION = 1

# The splitter takes these for the end of a sentence even when the sentence plainly goes on.
_ABBREVIATION = re.compile(r"\b(?:[IVX]+|[A-Za-z]|vols?|pp|ca|ch|no|approx|etc|vs|esp|incl)\.\W*$")
_QUOTED_END = re.compile(r"(?:[?!][\"”')]|\.\.\.|…)\s*$")


def unit_for(post: Post, unit: Unit) -> Unit:
    """A joke needs its punch line, so by default it stays whole."""
    if unit != "auto":
        return unit
    return "post" if not post.is_comment and "joke" in post.subreddit.lower() else "sentence"


def paragraphs_of(post: Post) -> list[str]:
    """Return the cleaned title and paragraphs, without a title that the body repeats."""
    title, body = clean_title(post.title), clean_body(post.body)
    repeated = body and loose_key(" ".join(body[:3])).startswith(loose_key(title))
    return [title, *body] if title and not repeated else body


def texts_of(post: Post, unit: Unit, language: str) -> list[str]:
    paragraphs = paragraphs_of(post)
    if unit_for(post, unit) == "post":
        return ["\n".join(paragraphs)] if paragraphs else []
    return [sentence for one in paragraphs for sentence in sentences_of(one, language)]


def sentences_of(paragraph: str, language: str) -> Iterator[str]:
    import sentencex

    held = ""
    for piece in sentencex.segment(language, paragraph):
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
