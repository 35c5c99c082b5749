"""Turns Reddit's Markdown into plain paragraphs, and cuts them into sentences."""

import html
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from tercet.collection.reddit.posts import Post
from tercet.core.personal import CONTACTS, mask_personal
from tercet.core.text import letters_key, normalise

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# Stands where an address was part of a sentence.
LINK = "[link]"

_ESCAPED_AGAIN = re.compile(r"&(?:amp;){1,4}(?=#?\w{1,10};)|&amp;|&[gl]t;")
_ENTITY = re.compile(r"&#?\w{1,10};")
# Joiners stay: emoji and some scripts need them.
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]{0,20}m|"
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
)
_MARKUP = re.compile(r"[*_`~\[\\|<>^&]|^(?: {4}|\t| *(?:[-+#=]|\d+[.)]))|  \n", re.MULTILINE)
_BLANK_LINE = re.compile(r"\n\s*\n")
_TIGHT_HEADING = re.compile(r"^(#{1,6})(?=[^\W\d]|\*)(?![^\n]*[.!?] *$)", re.MULTILINE)
_SPOILER = re.compile(r">!([^\n]{1,2000}?)!<")
_SPACED_LINK = re.compile(r"\] \((?=https?://)")
_SUPERSCRIPT = re.compile(r"(?<!\^)\^++\(([^()]{0,300})\)|(?<![\d^])\^++(?=[^\s^])")
_FOOTNOTE = re.compile(r"(?<=[^\W\d]|[.,;\"”)])\^\(?\[?\d{1,2}\]?\)?(?!\w)|\[\d{1,2}\]")
_LEFTOVER_MARKS = re.compile(
    r"(?<![\w*])\*{1,3}(?=[\w\"])"
    r"|(?:(?<=\w{4})|(?<=[.!?\"]))\*{1,2}(?![\w*])|~~"
)
_ADDRESS = re.compile(
    r"(?:\bhttps?://|\bwww\.|(?<![\w.@-])(?:[\w-]{1,63}\.){1,4}(?:com|org|net|edu|gov|it|be|ly|uk)/)"
    r"(?:[^\s()<>\[\]]*+\([^\s()]*+\))*+(?:[^\s()<>\[\]]*[^\s()<>\[\].,;:!?\"'”])?",
    re.IGNORECASE,
)
_LINK_ASIDE = re.compile(
    r" ?\((?:[\w ]{0,20}:? ?)\[link\]\)"
    r"|(?:^|(?<=[.!?\"”)]) )(?:[-–] )?\[link\]\.?(?= [A-Z\[]|$)"
)
_TAG = re.compile(
    r"[\[({] ?(?:(?:\w{1,12} )?nsf[wl]\??|long|short|oc|serious|repost|true story|dirty"
    r"|spoilers?|offensive[\w ,]{0,20}"
    r"|(?:x|cross)[- ]?post(?:ed)?\b[^\])}]{0,60}) ?[\])}]|^nsfw\b[ :-]*|[ -]*\bnsfw$",
    re.IGNORECASE,
)
_AFTERTHOUGHT = re.compile(
    r"(?:^|(?<=[.!?\"”] ))[(\[]?(?:(?:(?:\w{1,8} )?edits?|eta|update)(?: ?#?\d{1,2})?"
    r"(?: ?[:;\]]| [–-]|[–-] )|(?-i:EDIT\b|Edit (?:\d|[A-Z]|after\b))|edit(?:\)|\.\.)"
    r"|edit(?:ed)? (?:for|to)\b|(?:sources?|credits?|via) ?:|credits? (?:goes )?to \["
    r"|source\W*$|source\. |(?:i )?(?:hope|sorry if) (?:it|this)\b[\w'’ ]{0,20} repost).*",
    re.IGNORECASE,
)
_OPENING = re.compile(r'^(?:(?i:tl[;:,/ ]? ?dr)\b\W{0,3}?(?=[\w"])|[-–•·>]+ ?(?=[^\W\d]|"))')
_MESSAGE_LINK = re.compile(r"message/compose/?\?(?:.*&)?to=(?!/?r/|(?:%2F)?r%2F)")
_STRESSED = re.compile(r"(?<![\w*])\*{1,2}(\w[^*]{0,80}?)\*{1,2}(?![\w*])")
_LEFT_OUT_BLOCKS = ("blockquote", "table", "heading")


def clean_title(title: str) -> str:
    """Clean a title, which Reddit shows without Markdown."""
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _unescaped(title))
    return _finished(_STRESSED.sub(r"\1", text))


def clean_body(body: str) -> list[str]:
    """Return the paragraphs of a body, with personal data masked.

    Quotations, code, tables, headings, struck-out words, and notes such as "Edit: …" are left
    out. A link leaves its words.
    """
    text = _unescaped(body).replace("\r\n", "\n").replace("\r", "\n")
    if _MARKUP.search(text):
        text = _SPACED_LINK.sub("](", _TIGHT_HEADING.sub(r"\1 ", _SPOILER.sub(r"\1", text)))
        paragraphs = list(_paragraphs(_parser().parse(text)))
    else:
        paragraphs = _BLANK_LINE.split(text)
    return [done for one in paragraphs if any(map(str.isalnum, done := _finished(one)))]


def _unescaped(text: str) -> str:
    """Dumps escape ``&``, ``<`` and ``>`` once more than the live API does."""
    if "&" not in text:
        return text
    for _ in range(2):
        text = _ESCAPED_AGAIN.sub(lambda m: html.unescape(m[0]) if "t;" in m[0] else "&", text)
    return text


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def _paragraphs(tokens: Sequence["Token"]) -> Iterator[str]:
    left_out = 0
    for token in tokens:
        if token.type.startswith(_LEFT_OUT_BLOCKS):
            left_out += token.nesting
        elif token.type == "inline" and not left_out:
            text = _FOOTNOTE.sub("", _masked("".join(_inline(token.children or []))))
            text = _LEFTOVER_MARKS.sub("", _SUPERSCRIPT.sub(lambda found: found[1] or "", text))
            yield from text.split("\n")


def _inline(tokens: Sequence["Token"]) -> Iterator[str]:
    hidden, names_user = 0, False
    for token in tokens:
        if token.type in ("s_open", "s_close"):
            hidden += token.nesting
        elif token.type in ("link_open", "link_close") and not hidden:
            # The words of a link to somebody's page are mostly their name.
            address = str(token.attrGet("href") or "").removeprefix("mailto:")
            masked = "[user]" if _MESSAGE_LINK.search(address) else _masked(address)
            names_user = masked.startswith(("[user]", "[email]"))
            yield masked[: masked.index("]") + 1] if names_user else ""
        elif hidden or names_user:
            continue
        elif token.type in ("text", "code_inline"):
            yield token.content.replace("\n", " ")
        elif token.type in ("softbreak", "hardbreak"):
            yield " " if token.type == "softbreak" else "\n"


def _unless_within(tag: re.Match[str]) -> str:
    """Between two words, "(short)" is part of the sentence."""
    before, after = tag.string[: tag.start()].rstrip()[-1:], tag.string[tag.end() :].lstrip()[:1]
    return tag[0] if before.isalpha() and after.isalpha() and "nsf" not in tag[0].lower() else " "


def _finished(text: str) -> str:
    text = _masked(normalise(_INVISIBLE.sub("", text)))
    if "/" in text or "www." in text.lower():
        text = _LINK_ASIDE.sub("", _ADDRESS.sub(LINK, text))
    # Taking a tag out may bring the halves of a phone number together.
    text = normalise(_AFTERTHOUGHT.sub("", normalise(_TAG.sub(_unless_within, text))))
    return _masked(_OPENING.sub("", text))


def _masked(text: str) -> str:
    """Mask contacts alone. Links go anyway, and to mask more would change the items' ids."""
    return mask_personal(text, kinds=CONTACTS)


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
