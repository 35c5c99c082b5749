"""The filters. Each returns None to keep a post or a text, or its reason for dropping it."""

import re
from typing import NamedTuple

from tercet.collection.funnel import Filter
from tercet.collection.reddit.markdown import LINK
from tercet.collection.reddit.posts import Post
from tercet.collection.reddit.selection import ANY_LANGUAGE, Selection, is_other_language
from tercet.collection.reddit.terms import Terms, words_of
from tercet.core.text import spaced_words

# Reddit's own limit is 40,000.
MOST_CHARACTERS = 100_000

OTHER_SUBREDDIT = "other subreddit"
NO_SUBREDDIT = "subreddit not given"
PROFILE = "on a user's own page"
UNDATED = "no date"
OUTSIDE_DATES = "outside the dates"
DELETED = "deleted"
REMOVED = "removed"
DELETED_LATER = "deleted later"
AUTHOR_DELETED = "author deleted"
BOT = "bot"
MODERATION = "moderation"
OVERSIZED = "oversized"
POST_WITHOUT_TERM = "no term in the post"
POST_REASONS = (
    *(OTHER_SUBREDDIT, NO_SUBREDDIT, PROFILE, UNDATED, OUTSIDE_DATES, DELETED, REMOVED),
    *(DELETED_LATER, AUTHOR_DELETED, OVERSIZED, BOT, MODERATION, POST_WITHOUT_TERM),
)

TOO_SHORT = "too short"
TOO_LONG = "too long"
NO_TERM = "no term"
OTHER_LANGUAGE = "other language"
NEEDS_LINK = "needs a link"
SIGNED = "names its author"
FRAGMENT = "fragment"
CITATION = "heading or citation"
TEXT_REASONS = (
    TOO_SHORT,
    TOO_LONG,
    NO_TERM,
    OTHER_LANGUAGE,
    NEEDS_LINK,
    SIGNED,
    FRAGMENT,
    CITATION,
)

_TAKEN_DOWN = re.compile(r"\s*\\?\[ ?(deleted|removed)( by [\w ]+?)? ?\\?\]\s*", re.IGNORECASE)
_BOT_NAME = re.compile(r"(?i:automoderator|.*[_-]bot[_\d-]*|bot[_-].*)|.*[a-z\d](?:Bot|BOT)[_\d-]*")
_BOT_PHRASES = (
    *(" i am a bot ", " i m a bot ", " this action was performed automatically "),
    *(" beep boop ", " bleep bloop ", " this is an automated "),
)
_MODERATION_PHRASES = (
    *(f" {what} has been removed " for what in ("submission", "post", "comment")),
    *(f" your {what} was removed " for what in ("submission", "post", "comment")),
    *(" contact the moderators ", " message the moderators ", " please read our rules "),
    " we have had to remove ",
)
_OWN_NAME = re.compile(r"\b[Mm]y (?:\w+ )?name(?: is|['’]s) (?:[A-Z][\w.-]* )+[A-Z]")
_LONG_WORD = re.compile(r"\b[^\W\d_]{4,}")
_META_TITLE = re.compile(r"\W{0,3}(?:meta|mod post|announcement) ?[\]):|-]", re.IGNORECASE)


class Seen(NamedTuple):
    """A post with its words, which several filters need."""

    post: Post
    words: list[str]


class Text(NamedTuple):
    """A sentence or a whole post, with its words and the best of its terms."""

    text: str
    unit: str
    in_title: bool
    words: list[str]
    term: str | None
    author: str


def record_filters(selection: Selection) -> list[Filter[Post]]:
    """The filters that need not look at a post's words."""

    def subreddit(post: Post) -> str | None:
        name = post.subreddit.lower()
        if selection.subreddits and name not in selection.subreddits:
            return OTHER_SUBREDDIT if name else NO_SUBREDDIT
        return PROFILE if name.startswith("u_") else None  # the name is the user's

    def dates(post: Post) -> str | None:
        if selection.start is None and selection.end is None:
            return None
        if post.created is None:
            return UNDATED
        early = selection.start is not None and post.created < selection.start
        late = selection.end is not None and post.created >= selection.end
        return OUTSIDE_DATES if early or late else None

    return [subreddit, dates, taken_down, _oversized]


def taken_down(post: Post) -> str | None:
    if mark := _TAKEN_DOWN.fullmatch(post.body) or _TAKEN_DOWN.fullmatch(post.title):
        return DELETED if mark[1].lower() == "deleted" else REMOVED
    if post.deleted_later:
        return DELETED_LATER
    if post.removal:
        return DELETED if post.removal in ("deleted", "author") else REMOVED
    return AUTHOR_DELETED if post.author == "[deleted]" else None


def _oversized(post: Post) -> str | None:
    return OVERSIZED if len(post.title) + len(post.body) > MOST_CHARACTERS else None


def seen(post: Post) -> Seen:
    return Seen(post, words_of(f"{post.title} {post.body}"))


def wording_filters(terms: Terms | None) -> list[Filter[Seen]]:
    def term(one: Seen) -> str | None:
        # Looking before the Markdown is parsed spares most posts the parsing.
        return POST_WITHOUT_TERM if terms and not terms.best(one.words) else None

    return [_boilerplate, term]


def _boilerplate(one: Seen) -> str | None:
    post, wording = one.post, f" {' '.join(one.words)} "
    if _BOT_NAME.fullmatch(post.author) or any(phrase in wording for phrase in _BOT_PHRASES):
        return BOT
    if post.official or post.author.endswith("-ModTeam") or _META_TITLE.match(post.title):
        return MODERATION
    return MODERATION if any(phrase in wording for phrase in _MODERATION_PHRASES) else None


def objection_as_context(post: Post, text: str) -> str | None:
    """Judge a post that is to be shown with another. It needs no term, and may be short."""
    shown = Text(text, "post", False, words_of(text), None, post.author)
    return _boilerplate(seen(post)) or _signed(shown)


def text_filters(selection: Selection) -> list[Filter[Text]]:
    def length(one: Text) -> str | None:
        count = len(spaced_words(one.text))
        if count < selection.min_words or not one.words:
            return TOO_SHORT
        too_long = count > selection.max_words or len(one.text) > 20 * selection.max_words
        return TOO_LONG if too_long else None

    def term(one: Text) -> str | None:
        return NO_TERM if selection.terms and not one.term else None

    def language(one: Text) -> str | None:
        wanted = selection.language
        foreign = wanted != ANY_LANGUAGE and is_other_language(one.words, wanted)
        return OTHER_LANGUAGE if foreign else None

    return [length, term, language, _needs_link, _signed, _fragment, _citation]


def _needs_link(one: Text) -> str | None:
    return NEEDS_LINK if LINK in one.text else None


def _signed(one: Text) -> str | None:
    name = " ".join(words_of(one.author))
    signature = len(name) >= 5 and f" {name} " in f" {' '.join(one.words)} "
    return SIGNED if signature or _OWN_NAME.search(one.text) else None


def _fragment(one: Text) -> str | None:
    """Drop what cannot be judged alone: a lead-in, half a quotation, a row of figures."""
    text = one.text
    if text.endswith((":", ",", ";")) or 2 * sum(map(str.isalpha, text)) < len(text):
        return FRAGMENT
    unpaired = (
        (text.count('"') + text.count("“") + text.count("”")) % 2
        or text.count("(") - text.count(":(") > text.count(")")
        or text.count(")") - text.count(":)") - text.count(";)") > text.count("(")
    )
    cut_off = text.startswith(("...", "…")) or text.endswith((" -", "—"))
    return FRAGMENT if one.unit == "sentence" and (unpaired or cut_off) else None


def _citation(one: Text) -> str | None:
    """Drop a line of a reading list. Titles are spared, since many are written this way."""
    if one.unit != "sentence" or one.in_title or one.text.endswith(("?", "!", '"')):
        return None
    words = _LONG_WORD.findall(one.text)
    capitals = sum(map(str.istitle, words))
    is_clause = not {"is", "are", "was", "were", "i", "you", "we"}.isdisjoint(one.words)
    return CITATION if capitals >= max(3, 0.8 * len(words)) and not is_clause else None
