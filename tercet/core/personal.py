"""Finds and masks personal details, for collecting, rounds, audits and releases alike.

Names in prose are found only for people who are known: see `Names`.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from difflib import SequenceMatcher
from itertools import groupby, permutations
from typing import NamedTuple

from tercet.core.text import Word, normalise, runs_on, words_in, words_of

Span = tuple[int, int]

# File names run words together: votesAna2.
_NAME_PART = re.compile(r"[A-Z]?[a-z]+(?![^\W\d_A-Z])|[A-Z]+(?![^\W\d_])|\d+|[^\W\d_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_WORKER_ID = re.compile(r"(?=.*\d.*[^\W\d])[^\W_]{10,}")
_WIDEST_GAP = 3  # between two words of one name
# These say what someone does, and alone they name nobody.
_ROLES = frozenset(
    {"adjudicator", "admin", "annotator", "coder", "curator", "expert", "gold"}
    | {"judge", "label", "labeler", "labeller", "lead", "model", "rater", "reviewer", "simulated"}
    | {"student", "team", "test", "the", "user", "worker"}
)


def _plain(word: str) -> str:
    """Names are often typed without their accents."""
    return word if word.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", word))


def _words(text: str) -> list[Word]:
    if text.isascii():
        return list(words_in(text))
    return [word._replace(key=_plain(word.key)) for word in words_in(text)]


def _parts(text: str) -> list[Word]:
    return [Word(_plain(part[0].casefold()), *part.span()) for part in _NAME_PART.finditer(text)]


def _keys(words: Iterable[Word]) -> tuple[str, ...]:
    return tuple(word.key for word in words)


def _telling(word: str) -> bool:
    return word not in _ROLES and len(word) >= (5 if word.isdigit() else 2)


class Names:
    """People, each known by their name, or by the part of their address before the @.

    Case, accents and the Unicode form make no difference.
    """

    def __init__(self, names: Iterable[str], ordinary: Iterable[str] = ()) -> None:
        """`ordinary` holds words that name nobody by themselves, such as a scheme's labels."""
        common = {key for one in ordinary for key in _keys(_words(one))}
        self._whole: set[tuple[str, ...]] = set()
        self._single: set[str] = set()
        self._pairs: set[tuple[str, ...]] = set()
        self._worker_ids: set[str] = set()
        unspaced: set[str] = set()
        for name in {unicodedata.normalize("NFC", one).partition("@")[0] for one in names}:
            keys = _keys(_words(name))
            if len(keys) < 2 and not any(map(_telling, keys)):
                continue
            telling = [key for key in keys if _telling(key) and key not in common]
            self._whole |= {keys, _keys(_parts(name))}
            self._single.update(telling)
            self._pairs.update(permutations((key for key in telling if not key.isdigit()), 2))
            if _WORKER_ID.fullmatch(name):
                self._worker_ids.update(keys)
            if len(letters := [char for char in name if runs_on(char)]) > 1:
                unspaced.add(r"[\s·・]?".join(letters))
        self._longest = max(map(len, self._whole), default=1)
        self._starts = {keys[0] for keys in self._whole if keys}
        self._unspaced = re.compile("|".join(sorted(unspaced, reverse=True)) or "(?!)")

    def full_names(self, text: str) -> Iterator[Span]:
        """Yield what cannot be in a text by chance: two words of one name, or a worker id."""
        yield from self._unspaced_names(text)
        if text.isascii() and self._single.isdisjoint(words_of(text)):
            return  # the quick way, for nearly all texts
        before = Word("", 0, 0)
        for word in _words(text):
            if word.key in self._worker_ids:
                yield word.start, word.end
            elif (before.key, word.key) in self._pairs and word.start - before.end <= _WIDEST_GAP:
                yield before.start, word.end
            before = word

    def in_prose(self, text: str) -> Iterator[Span]:
        """Yield whole names, and any one word of a name unless it is in lower case."""
        yield from self.full_names(text)
        yield from self._among(text, _words(text), any_case=False)

    def words_in_prose(self, text: str) -> set[str]:
        """Return the keys of the words that `in_prose` finds."""
        return {key for at, end in self.in_prose(text) for key in words_of(text[at:end])}

    def in_file_name(self, text: str) -> Iterator[Span]:
        """Yield any word of a name, in any case, even where words are run together."""
        yield from self._unspaced_names(text)
        for words in (_words(text), _parts(text)):
            yield from self._among(text, words, any_case=True)

    def _unspaced_names(self, text: str) -> list[Span]:
        return [] if text.isascii() else [one.span() for one in self._unspaced.finditer(text)]

    def _among(self, text: str, words: list[Word], *, any_case: bool) -> Iterator[Span]:
        keys = _keys(words)
        for at, (key, start, end) in enumerate(words):
            if key not in self._starts and key not in self._single:
                continue
            sizes = range(min(self._longest, len(keys) - at), 0, -1)
            size = next((n for n in sizes if keys[at : at + n] in self._whole), 0)
            stands_out = any_case or not text[start:end].islower() or (size and len(key) > 2)
            if size > 1 or (key in self._single and stands_out):
                yield start, words[at + max(size, 1) - 1].end


# Every repeat is bounded, so that a search takes time in proportion to the text.
_EMAIL = r"""
    (?<![\w.%+-]) [\w.%+-]{1,64}
    (?: @ | \ ?[\[(]at[\])]\ ? )
    (?: [\w-]{1,63} (?: \. | \ ?[\[(]dot[\])]\ ? ) ){1,8} [^\W\d_]{2,24} \b
"""
_USER = r"""
    (?: (?:https?://)? (?:\w{1,8}\.)? reddit\.com/u(?:ser)?/
      | (?<![\w/])/u(?:ser)?/ | (?<![^\W_])u/ )
    [a-z0-9_-]{3,30}
  | (?<![\w@]) @ (?!(?:user(?:name)?\d{0,8}|mention|handle|url|email)\b)
    (?!\d{1,4}(?:[ap]m)?\b) [a-z0-9_]{2,30}
"""
# Years, ranges and sums are common in prose, so each form has a mark that they lack.
_PHONE = r"""
    (?<![\w$€£+/=\#-]) (?<!\d[.,])
    (?: \+[1-9] (?: [\ .-]? \(? \d \)? ){7,14}
      | (?:1[\ .-]?)? \([2-9]\d\d\) [\ .-]? \d{3} [\ .-]? \d{4}
      | (?:1[\ .-])? [2-9]\d\d [\ .-] \d{3} [\ .-] \d{4}
      | 1? [2-9]\d\d [2-9]\d\d (?!0000) \d{4}
      | \(? 0[1-9]\d{0,3} \)? [\ -]? \d{3,4} [\ -]? \d{3,4} (?<=[\d\ ()-]{10})
      | 0[1-9] (?: [\ .]\d\d ){4}
      | (?: (?<=call\ ) | (?<=me\ at\ ) | (?<=me\ on\ ) | (?<=phone\ ) | (?<=phone:\ )
          | (?<=number\ is\ ) | (?<=dial\ ) | (?<=tel\.\ ) ) [2-9]\d\d [\ .-] \d{4}
    )
    (?!\w) (?![.,/-]\d)
"""
_END = r"""[^\s"'`<>)\]|]"""
_TAIL = rf"(?:{_END}{{0,2000}}(?![.,;:!?]){_END})"  # the rest of a link or a path
_SITE = r"(?<![A-Za-z0-9./@-]) (?:https?://)? (?:(?:www|m|mobile|web|[a-z]{2}(?:-[a-z]{2})?)\.)?"
_PROFILE = rf"""
    {_SITE}
    (?: (?: (?:twitter|x|facebook|fb|instagram|pinterest|vk|weibo|soundcloud)\.com
          | (?:t|m|fb|wa)\.me | twitch\.tv ) / (?:\#!/)? @?
        (?! (?: about|explore|hashtag|help|home|i|intent|legal|login|p|pin|policies|privacy|reels?
              | search|share|sharer|terms|tos|watch ) (?![\w-]) )
      | linkedin\.com/(?:in|pub)/ | youtube\.com/(?:user|c|channel)/ | snapchat\.com/add/
      | bsky\.app/profile/ | (?:[\w-]{{1,63}}\.){{1,3}} [a-z]{{2,24}} /@ )
    (?=\w) {_TAIL}
"""
_TOKEN = r"""(?-i: \b
    (?: hf_[A-Za-z0-9]{20,200} | [0-9a-f]{40} | eyJ[\w-]{8,999}\.[\w-]{8,9999}\.[\w-]{8,999}
      | (?:sk-|gh[pos]_)[\w-]{20,200} | AKIA[0-9A-Z]{16} ) \b )
"""
_HOME = rf"(?-i: (?<![\w.])/(?:home|Users)/[\w.-]{{1,255}}/ | [A-Za-z]:\\Users\\ ) {_TAIL}?"

# These are for what a curator wrote. In a collected sentence they are mostly harmless.
_PATH = rf"""
    file://{_TAIL} | (?<![\w/]) (?: [a-z]:[\\/] | \\\\(?=\w+\\) | ~/ ) {_TAIL}
  | (?<![\w/:<.\])]) / (?!r/) [\w.-]{{1,255}} / {_TAIL}
"""
_PRIVATE_ADDRESS = rf"""
    https?:// (?:localhost|127\.|10\.|192\.168\.|0\.0\.0\.0) {_TAIL}?
  | https?:// {_END}{{1,500}}? [?&] (?:token|key|api_key|secret|pwd|password) = {_TAIL}?
  | https?:// [^\s/@]{{1,200}} @ {_TAIL}
"""
_PASSWORD = r"""
    \b (?: pass(?:word|code|phrase|wd) | pwd | pw | api[\ _-]?key | access\ (?:code|token) ) \b
    (?: (?: \ (?:for|to|of) \ [^\n:=.]{1,40} )?
        [*_`"'\ ]{0,4} (?: [:\uff1a] | (?<![?&]pwd) (?<![?&]password) (?<![?&]api_key) = )
        [*_\s]{0,8} [^\s*_] [^\n]{0,200}
      | [*_`\ ]{0,4} \| \ {0,40} (?=[^\s|]{0,60}\d) [^\s|]{4,200}
      | (?: \ (?:for|to|of) \ [^\n:=.]{1,40}? )? (?:\ is)? [ ]
        (?: [`"'“*] | (?=[^\s\d]{0,60}\d) ) \S{4,200} )
"""
_INVITATION = rf"""
    (?<![\w./@-]) (?:https?://)? (?:[\w-]{{1,63}}\.){{0,2}}
    (?: discord\.gg/ | discord(?:app)?\.com/invite/ | slack\.com/(?:t|join|signup)/
      | chat\.whatsapp\.com/ | (?:t|telegram)\.me/(?:\+|joinchat/) | signal\.group/
      | teams\.(?:microsoft|live)\.com/ | zoom\.us/(?:j|my)/ | meet\.(?:google\.com|jit\.si)/
      | matrix\.to/ | zulipchat\.com/join/ | groupme\.com/join_group/ ) {_TAIL}
"""
_SHARED_FILE = rf"""
    (?<![\w./@-]) (?:https?://)? (?:[\w-]{{1,63}}\.){{0,2}}
    (?: (?:docs|drive|sheets)\.google\.com | forms\.gle | sharepoint\.com | 1drv\.ms
      | onedrive\.live\.com | dropbox\.com | airtable\.com | notion\.(?:so|site) | app\.box\.com )
    / {_TAIL}
"""
_BIBTEX_TYPE = re.compile(r"(?<!\S)@(?=[A-Za-z]+\s*\{)")


def _any_of(**patterns: str) -> re.Pattern[str]:
    named = (f"(?P<{kind}>{pattern})" for kind, pattern in patterns.items())
    return re.compile("|".join(named), re.VERBOSE | re.IGNORECASE)


_CONTACTS = _any_of(email=_EMAIL, user=_USER, phone=_PHONE)
_OTHERS = _any_of(profile=_PROFILE, token=_TOKEN, path=_HOME)
_SECRETS = _any_of(password=_PASSWORD, invitation=_INVITATION, shared_file=_SHARED_FILE)
_PLACES = _any_of(address=_PRIVATE_ADDRESS, path=_PATH)
# Most texts have none of these, and need no search.
_CONTACT_HINT = re.compile(r"@|u(?:ser)?/|\d[\d .()-]{6}|[\[(]at[\])]", re.IGNORECASE)
_OTHER_HINT = re.compile(r"[/\\]|[\w-]{20}")

CONTACTS = ("email", "user", "phone")
KINDS = (*CONTACTS, "profile", "token", "path", "name")
SECRETS = {
    "password": "a password",
    "invitation": "an invitation to a chat or a call",
    "shared_file": "a link to a shared sheet or folder",
}
_MASKS = {"profile": "user", "invitation": "address", "shared_file": "address"}
_MASK = re.compile(r"\[[\w -]{1,30}\]|<[\w -]{1,30}>|\*{3,}|\b[Xx]{3,}\b|@(?:user|USER)\b")
_TELLING_MASK = re.compile(
    r".(?:e-?mail|user|phone|name|address|token|path|link|url)[ _-]?\d*.?", re.IGNORECASE
)
_MOST_MASKED_WORDS = 6


class Personal(NamedTuple):
    """One personal detail or secret, at ``text[start:end]``."""

    kind: str
    start: int
    end: int


def find_personal(
    text: str, names: Names | None = None, *, kinds: Collection[str] = KINDS
) -> list[Personal]:
    """Return the personal details in an item's text, in order.

    They are e-mail addresses, user mentions, phone numbers, links to profiles, tokens, home
    folders, and the full names and worker ids of the people in `names`.
    """
    found = _matches(_CONTACTS, text) if _CONTACT_HINT.search(text) else []
    found += _matches(_OTHERS, text) if _OTHER_HINT.search(text) else []
    found += _named(names.full_names(text)) if names else []
    return _joined(one for one in found if one.kind in kinds) if found else []


def mask_personal(text: str, names: Names | None = None, *, kinds: Collection[str] = KINDS) -> str:
    """Write a mask such as ``[email]`` in the place of all that `find_personal` finds."""
    return _masked(text, find_personal(text, names, kinds=kinds))


def find_secrets(document: str) -> list[Personal]:
    """Return what lets a reader into the team's own places. The kinds are those of `SECRETS`."""
    return _matches(_SECRETS, document)


def mask_document(text: str, names: Names, *, file_name: bool = False) -> str:
    """Mask what a curator wrote: personal details, secrets, local places and parts of names."""
    found = find_secrets(text) + _matches(_PLACES, text)
    found += find_personal(_BIBTEX_TYPE.sub(" ", text))  # @article{ is no user name
    found += _named(names.in_file_name(text) if file_name else names.in_prose(text))
    return _masked(text, _joined(found))


def only_masks(before: str, after: str, names: Names | None = None) -> bool:
    """Tell whether `after` is `before` with masks in the place of personal details.

    A mask that says what it hides, such as ``[name]``, is believed for a few words, since most
    names cannot be found. Any other, such as ``***``, must stand where a detail is found.
    """
    before, after = normalise(before), normalise(after)
    kept, masks = _MASK.split(after), _MASK.findall(after)
    if not masks or not before.startswith(kept[0]):
        return False
    details, start = find_personal(before, names), len(kept[0])
    for number, (mask, rest) in enumerate(zip(masks, kept[1:], strict=True), 1):
        last = number == len(masks)
        end = len(before) - len(rest) if last else before.find(rest, start + 1)
        # What follows the mask, such as a full stop, can stand inside the detail too.
        inside = next((one.end for one in details if one.start < end < one.end), None)
        end = before.find(rest, inside) if inside and not last else end
        if end <= start or not before.startswith(rest, end):
            return False
        hidden = before[start:end]
        found = any(one.start < end and start < one.end for one in details)
        believed = found or _TELLING_MASK.fullmatch(mask)
        if hidden != mask and not (believed and len(hidden.split()) <= _MOST_MASKED_WORDS):
            return False
        start = end + len(rest)
    return True


def mask_alike(text: str, before: str, after: str) -> str:
    """Mask in `text` the words that stand in `before` where `after` has a mask.

    Each is masked in any case, alone too, unless alone it tells nothing: an initial, a short
    number, the "of" in "Bank of Oslo", a piece of an address, or a word that `after` still has.
    """
    old, new = _words_and_masks(before), _words_and_masks(after)
    steps = SequenceMatcher(None, _keys(old), _keys(new), autojunk=False).get_opcodes()
    for change, start, end, new_start, new_end in steps:
        masks = [word.key for word in new[new_start:new_end] if _MASK.fullmatch(word.key)]
        if change == "replace" and masks:
            hidden = old[start:end]
            telling = _telling_alone(hidden, before, len(masks) == new_end - new_start)
            telling -= set(_keys(new))
            text = _without_words(text, set(_keys(hidden)), telling, masks[0])
    return text


def _telling_alone(hidden: list[Word], text: str, only_masked: bool) -> set[str]:
    """Unless `only_masked`, a word at either end may just have been spelt anew."""
    if len(hidden) == 1:
        return {hidden[0].key}
    addresses = find_personal(text, kinds=CONTACTS)
    words = [w for w in hidden if not any(one.start <= w.start < one.end for one in addresses)]
    if any(text[word.start].isupper() for word in words):
        ends = (words[0], words[-1]) if only_masked else ()
        words = [word for word in words if text[word.start].isupper() or word in ends]
    return set(filter(_telling, _keys(words)))


def _words_and_masks(text: str) -> list[Word]:
    masks = [Word(one[0], *one.span()) for one in _MASK.finditer(text)]
    words = _words(_MASK.sub(lambda one: " " * len(one[0]), text))
    return sorted(masks + words, key=lambda word: word.start)


def _without_words(text: str, hidden: set[str], telling: set[str], mask: str) -> str:
    """Mask runs of `hidden` words, and `telling` ones alone. A find's `kind` is its mask."""
    found = []
    for is_hidden, words in groupby(_words_and_masks(text), lambda word: word.key in hidden):
        run = list(words)
        if is_hidden and (len(run) > 1 or run[0].key in telling):
            found.append(Personal(mask, run[0].start, run[-1].end))
    # With only its first word masked, an address would no longer be found at the gate.
    details = [
        one._replace(kind=f"[{_MASKS.get(one.kind, one.kind)}]")
        for one in find_personal(text)
        if any(one.start < other.end and other.start < one.end for other in found)
    ]
    for kind, start, end in reversed(_joined(details + found)):
        text = text[:start] + kind + text[end:]
    return text


def _matches(pattern: re.Pattern[str], text: str) -> list[Personal]:
    return [Personal(str(match.lastgroup), *match.span()) for match in pattern.finditer(text)]


def _named(spans: Iterable[tuple[int, int]]) -> list[Personal]:
    return [Personal("name", *span) for span in spans]


def _joined(found: Iterable[Personal]) -> list[Personal]:
    """Put them in order, and make one of any that overlap."""
    joined: list[Personal] = []
    for one in sorted(found, key=lambda one: (one.start, -one.end)):
        if joined and one.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(joined[-1].end, one.end))
        else:
            joined.append(one)
    return joined


def _masked(text: str, found: list[Personal]) -> str:
    for kind, start, end in reversed(found):
        text = f"{text[:start]}[{_MASKS.get(kind, kind)}]{text[end:]}"
    return text
