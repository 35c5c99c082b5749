"""Finds and masks user mentions, e-mail addresses and phone numbers, but not names in prose."""

import re
from typing import Literal, NamedTuple, cast

PersonalKind = Literal["user", "email", "phone"]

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
  | (?<![\w@]) @ (?!(?:user(?:name)?\d{0,8}|mention|handle)\b) (?!\d{1,4}(?:[ap]m)?\b)
    [a-z0-9_]{2,30}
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
_PERSONAL = re.compile(
    f"(?P<email>{_EMAIL})|(?P<user>{_USER})|(?P<phone>{_PHONE})",
    re.VERBOSE | re.IGNORECASE,
)
_HINT = re.compile(r"@|u(?:ser)?/|\d[\d .()-]{6}|[\[(]at[\])]", re.IGNORECASE)


class Personal(NamedTuple):
    """One piece of personal data, at ``text[start:end]``."""

    kind: PersonalKind
    start: int
    end: int


def find_personal(text: str) -> list[Personal]:
    """Return the user mentions, e-mail addresses and phone numbers in a text, in order."""
    if not _HINT.search(text):
        return []
    return [
        Personal(cast(PersonalKind, match.lastgroup), *match.span())
        for match in _PERSONAL.finditer(text)
    ]


def mask_personal(text: str) -> str:
    """Write ``[user]``, ``[email]`` or ``[phone]`` in the place of each."""
    if not _HINT.search(text):
        return text
    return _PERSONAL.sub(lambda match: f"[{match.lastgroup}]", text)
