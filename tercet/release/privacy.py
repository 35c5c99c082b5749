"""Keeps annotators' names, contacts, tokens and local paths out of what a curator wrote."""

import json
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from tercet.core.personal import mask_personal
from tercet.core.scheme import Scheme
from tercet.core.text import normalise

_NAME = "[name]"
_WORD = re.compile(r"[^\W_]+")
# File names run words together: votesAna2.
_NAME_PART = re.compile(r"[A-Z]?[a-z]+(?![^\W\d_A-Z])|[A-Z]+(?![^\W\d_])|\d+|[^\W\d_]+")
# These say what someone does, and alone they name nobody.
_ROLES = frozenset(
    {"adjudicator", "admin", "annotator", "coder", "curator", "expert", "gold"}
    | {"judge", "label", "labeler", "labeller", "lead", "model", "rater", "reviewer", "simulated"}
    | {"student", "team", "test", "the", "user", "worker"}
)
_END = r"""[^\s"'`<>)\]|]"""
_TAIL = rf"(?:{_END}*(?![.,;:!?]){_END})"
_HIDDEN = {
    "[address]": re.compile(
        rf"https?://(?:localhost|127\.|10\.|192\.168\.|0\.0\.0\.0){_TAIL}?"
        rf"|https?://{_END}{{1,500}}?[?&](?:token|key|api_key|secret|pwd|password)={_TAIL}?"
        rf"|https?://[^\s/@]{{1,200}}@{_TAIL}",
        re.IGNORECASE,
    ),
    "[path]": re.compile(
        rf"file://{_TAIL}|(?<![\w/])(?:[A-Za-z]:[\\/]|\\\\(?=\w+\\)|~/){_TAIL}"
        rf"|(?<![\w/:<.\])])/(?!r/)[\w.-]{{1,255}}/{_TAIL}"
    ),
    "[token]": re.compile(
        r"\b(?:hf_[A-Za-z0-9]{20,}|[0-9a-f]{40}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"
        r"|(?:sk-|gh[pos]_)[\w-]{20,}|AKIA[0-9A-Z]{16})(?![\w/])"
    ),
}


def _parts(text: str, pattern: re.Pattern[str]) -> tuple[str, ...]:
    return tuple(part.casefold() for part in pattern.findall(text))


def _telling(word: str) -> bool:
    return word not in _ROLES and len(word) >= (5 if word.isdigit() else 2)


class Masker:
    """Masks text, and counts what it masked so that the curator can be told.

    A person is recognised by their whole name, by the part of their address before the @, and
    by any one word of those. In prose a single word counts unless it is in lower case.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {normalise(name) for name in names}
        short = {name.partition("@")[0] for name in self._names}
        telling = {
            n for n in short if len(_WORD.findall(n)) > 1 or any(map(_telling, _parts(n, _WORD)))
        }
        self._whole = {_parts(name, p) for name in telling for p in (_WORD, _NAME_PART)}
        self._words = {w for name in telling for w in _parts(name, _WORD) if _telling(w)}
        self._longest = max(map(len, self._whole), default=1)
        self._starts = {parts[0] for parts in self._whole}
        # Scripts without case often have no spaces between words either.
        self._unspaced = [w for w in self._words if w.isalpha() and w.upper() == w.lower()]
        self.masked: dict[str, None] = {}

    def prose(self, text: str, place: str) -> str:
        """Mask sentences, such as the guidelines. `place` names them in the warning."""
        result = self._without_names(_without_contacts(text), _WORD, any_case=False)
        return self._noted(text, result, place)

    def name(self, text: str, place: str) -> str:
        """Mask the name of a source or a round, which may have been a file's name."""
        result = text
        if "://" not in text and re.match(r"[/\\~]|[A-Za-z]:[\\/]", text):
            result = re.split(r"[/\\]", text.rstrip("/\\"))[-1]
        result = _without_contacts(result)
        for pattern in (_WORD, _NAME_PART):
            result = self._without_names(result, pattern, any_case=True)
        return self._noted(text, result, place)

    def names(self, cells: pd.Series, place: str) -> pd.Series:
        distinct = cells.dropna().unique()
        return cells.astype(object).map({one: self.name(one, place) for one in distinct})

    def identifiers(self) -> list[str]:
        """Return the names that cannot be in an item by chance: full names and worker ids."""
        return sorted(
            name
            for name in self._names
            if sum(len(w) > 2 and _telling(w) for w in _parts(name, _WORD)) > 1
            or (len(name) >= 10 and name.isalnum() and re.search(r"\d.*[^\W\d]", name))
        )

    def _noted(self, before: str, after: str, place: str) -> str:
        if before != after:
            self.masked[place] = None
        return after

    def _without_names(self, text: str, pattern: re.Pattern[str], *, any_case: bool) -> str:
        for word in self._unspaced:
            text = text.replace(word, _NAME)
        found = list(pattern.finditer(text))
        words = tuple(match[0].casefold() for match in found)
        pieces, done = [], 0
        for at, match in enumerate(found):
            if match.start() < done or not (words[at] in self._starts or words[at] in self._words):
                continue
            sizes = range(min(self._longest, len(words) - at), 0, -1)
            size = next((n for n in sizes if words[at : at + n] in self._whole), 0)
            named = words[at] in self._words and (any_case or not match[0].islower())
            if size > 1 or named or (size and len(words[at]) > 2):
                pieces += [text[done : match.start()], _NAME]
                done = found[at + max(size, 1) - 1].end()
        return "".join(pieces) + text[done:]


def _without_contacts(text: str) -> str:
    for mask, pattern in _HIDDEN.items():
        text = pattern.sub(mask, text)
    return mask_personal(text)


def public_scheme(scheme: Scheme, text: str, masker: Masker) -> str:
    """Return the scheme's file, or where that names someone, the scheme with its prose masked."""
    if masker.prose(text, "the scheme") == text:
        return text
    lines = []
    document = _masked(scheme.model_dump(mode="json", exclude_defaults=True), masker)
    tables = {name: document.pop(name, []) for name in ("questions", "rules")}
    for header, table in [("", document), *((n, t) for n in tables for t in tables[n])]:
        lines += ["", f"[[{header}]]"] if header else []
        lines += [f"{key} = {_toml(value)}" for key, value in table.items()]
    return "\n".join(lines) + "\n"


def _masked(table: dict[str, Any], masker: Masker) -> dict[str, Any]:
    for key, value in table.items():
        if key in ("title", "description", "content_warning", "prompt"):
            table[key] = masker.prose(value, "the scheme")
        elif key == "hints":
            table[key] = {label: masker.prose(hint, "the scheme") for label, hint in value.items()}
        elif key == "columns":
            table[key] = [name for name in value if masker.name(name, "the scheme") == name]
        elif key in ("questions", "rules"):
            table[key] = [_masked(part, masker) for part in value]
    if "questions" in table:
        table["name"] = masker.name(table["name"], "the scheme")
    return table


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
