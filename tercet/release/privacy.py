"""Keeps annotators' names, contacts, tokens and local paths out of what a curator wrote."""

import json
import re
from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tercet.core.personal import find_personal, mask_personal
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
_TOKEN = (
    r"hf_[A-Za-z0-9]{20,}|[0-9a-f]{40}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"
    r"|(?:sk-|gh[pos]_)[\w-]{20,}|AKIA[0-9A-Z]{16}"
)
_HOME = r"(?:^|[^\w.])/(?:home|Users)/[\w.-]+/|[A-Za-z]:\\Users\\"
_SPDX = re.compile(r"(?:[A-Z0-9.+-]+|[A-Za-z-]+-[0-9.]+[A-Za-z-]*|LicenseRef-Reddit-Terms)")
_BIBTEX_TYPE = re.compile(r"(?<!\S)(@[A-Za-z]+\s*\{)")
_NAMES_AT_ONCE = 500  # a larger pattern outgrows the memory of the fast matcher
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
    "[token]": re.compile(rf"\b(?:{_TOKEN})(?![\w/])"),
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

    def __init__(self, names: Iterable[str], ordinary: Iterable[str] = ()) -> None:
        """`ordinary` holds words that name nobody by themselves, such as the scheme's."""
        self._names = {normalise(name) for name in names}
        short = {name.partition("@")[0] for name in self._names}
        telling = {
            n for n in short if len(_WORD.findall(n)) > 1 or any(map(_telling, _parts(n, _WORD)))
        }
        self._whole = {_parts(name, p) for name in telling for p in (_WORD, _NAME_PART)}
        self._words = {w for name in telling for w in _parts(name, _WORD) if _telling(w)}
        self._words -= {word for one in ordinary for word in _parts(one, _WORD)}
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

    def licence(self, text: str) -> str:
        """Mask a licence, unless it is an SPDX id: that could hold an annotator's initials."""
        parts = text.split("+")  # an item with several origins has their licences joined
        return text if all(map(_SPDX.fullmatch, parts)) else self.prose(text, "licences")

    def names(self, cells: pd.Series, place: str) -> pd.Series:
        distinct = cells.dropna().unique()
        return cells.astype(object).map({one: self.name(one, place) for one in distinct})

    def facts(self, items: pd.DataFrame) -> pd.DataFrame:
        """Mask what sources say of their texts. A target such as Christian is no one's name."""
        licences = {one: self.licence(one) for one in items["licence"].unique()}
        masked = {"licence": items["licence"].map(licences)}
        for column in ("target", "bias_type"):
            values = items[column].unique().tolist()
            private = list(compress(values, self.holding_details(values)))
            hidden = {one: self._noted(one, _NAME, "sources' targets") for one in private}
            masked[column] = items[column].replace(hidden)
        return items.assign(**masked)

    def holding_details(self, texts: list[str]) -> NDArray[np.bool_]:
        """Mark the texts with a contact, a token, a home folder, a full name or a worker id."""
        found = np.array([bool(find_personal(text)) for text in texts], dtype=bool)
        cells, names = pa.array(texts, pa.large_string()), self._identifiers()
        patterns = [_HOME, rf"\b(?:{_TOKEN})\b"] + [
            rf"(?i)(^|\PL)({'|'.join(names[start : start + _NAMES_AT_ONCE])})(\PL|$)"
            for start in range(0, len(names), _NAMES_AT_ONCE)
        ]
        for pattern in patterns:
            found |= pc.match_substring_regex(cells, pattern).to_numpy(False)
        return found

    def _identifiers(self) -> list[str]:
        """Return patterns for the names that cannot be in a text by chance."""
        patterns = set()
        for name in {name.partition("@")[0] for name in self._names}:
            words = _WORD.findall(name)
            full = sum(len(word) > 2 and word.casefold() in self._words for word in words) > 1
            if full or (len(name) >= 10 and name.isalnum() and re.search(r"\d.*[^\W\d]", name)):
                patterns.add(r"[^\pL\pN]{1,3}".join(words))
        return sorted(patterns)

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
            if size > 1 or named or (size and words[at] in self._words and len(words[at]) > 2):
                pieces += [text[done : match.start()], _NAME]
                done = found[at + max(size, 1) - 1].end()
        return "".join(pieces) + text[done:]


def _without_contacts(text: str) -> str:
    for mask, pattern in _HIDDEN.items():
        text = pattern.sub(mask, text)
    pieces = _BIBTEX_TYPE.split(text)  # @article{ is no user name
    return "".join(part if at % 2 else mask_personal(part) for at, part in enumerate(pieces))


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
